"""The methods paragraph for a paper, and the works that it cites."""
