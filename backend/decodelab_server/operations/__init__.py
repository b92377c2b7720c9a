"""Keeping an installation in order: tidying, checking, backing up and restoring."""
