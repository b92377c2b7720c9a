"""Resumable uploads, on their way to becoming datasets."""
