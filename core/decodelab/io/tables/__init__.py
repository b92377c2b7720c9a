"""Tables that users bring: `text` reads any of them, and the others know what their columns mean."""
