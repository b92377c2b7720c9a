"""Distances between patterns, their comparison with models, and cross-validated MANOVA."""
