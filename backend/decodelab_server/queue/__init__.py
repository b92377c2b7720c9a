"""The queue. The database is the truth about work; the broker only wakes workers."""
