"""Voxel grids, spaces, and the transforms between them."""
