"""Projects: who may see and change what, their quotas and their trash."""
