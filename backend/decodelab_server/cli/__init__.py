"""The `decodelab` command. Each subcommand imports what it needs, which keeps `--help` quick."""
