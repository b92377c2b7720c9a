"""Searchlights, ROIs and the whole brain: each is just lists of a dataset's voxels."""
