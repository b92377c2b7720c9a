"""The Celery worker: claim a chunk, call the core, record the outcome."""
