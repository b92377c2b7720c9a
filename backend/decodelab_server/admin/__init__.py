"""What administrators see and set. They see who has which projects, but not what is in them."""
