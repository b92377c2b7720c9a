"""Affine resampling of volumes between grids."""

import numpy as np
from nibabel.affines import apply_affine
from numpy.typing import NDArray
from scipy.ndimage import affine_transform

from decodelab.geometry.grid import Grid
from decodelab.geometry.mappings import Affine

# Text matrices are rounded, so a shift by whole voxels leaves tiny weights on the neighbours.
_NEGLIGIBLE_WEIGHT = 1e-3


def measure_displacement_mm(grid: Grid, affine: Affine) -> float:
    """Return the largest distance by which `affine`, in world coordinates, moves the central half of `grid`."""
    corners = grid.to_mm((np.indices((2, 2, 2)).reshape(3, -1).T / 2 + 0.25) * grid.shape)
    return float(np.linalg.norm(apply_affine(affine, corners) - corners, axis=1).max())


def resample_volume(
    volume: NDArray[np.float32], source: Grid, target: Grid, index_affine: Affine
) -> NDArray[np.float32]:
    """Interpolate a volume trilinearly.

    Parameters
    ----------
    volume
        Shape (source.size,). Values that are not finite are missing.
    index_affine
        Maps voxel indices of `target` to those of `source`.

    Returns
    -------
    Shape (target.size,). NaN where a missing value or a voxel outside `source` would contribute.
    """

    def interpolate(values: NDArray[np.generic]) -> NDArray[np.float32]:
        array = values.astype(np.float32).reshape(source.shape, order="F")
        resampled = affine_transform(array, index_affine, output_shape=target.shape, order=1, mode="grid-constant")
        return resampled.ravel(order="F")

    is_finite = np.isfinite(volume)
    weights, sums = interpolate(is_finite), interpolate(np.where(is_finite, volume, 0))
    return np.divide(sums, weights, out=np.full_like(sums, np.nan), where=weights > 1 - _NEGLIGIBLE_WEIGHT)
