"""People, and how a request shows whose it is."""
