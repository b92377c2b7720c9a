"""What a result hands over to a paper: the report, and slices at print resolution."""
