"""Several subjects' results together, for a study and for a group test."""
