"""Result folders. `folder` writes one, `summary` says what it holds, and `panels` shows it."""
