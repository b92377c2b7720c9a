"""Datasets, and the images that their analyses refer to."""
