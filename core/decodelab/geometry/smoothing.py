"""Gaussian smoothing within the mask."""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from decodelab.geometry.grid import Grid

_FWHM_PER_SIGMA = np.sqrt(8 * np.log(2))


def smooth_maps(grid: Grid, voxels: NDArray[np.intp], maps: NDArray[np.float32], fwhm_mm: float) -> NDArray[np.float32]:
    """Smooth `maps`, shape (n_maps, n_voxels). Weights are normalised within `voxels`, so the edge keeps its level."""
    sigma = fwhm_mm / _FWHM_PER_SIGMA / grid.voxel_mm

    def filter_values(values: NDArray[np.float32] | float) -> NDArray[np.float32]:
        volume = np.nan_to_num(grid.unmask(voxels, values), copy=False)
        return gaussian_filter(volume, sigma, mode="constant").ravel(order="F")[voxels]

    weights = filter_values(1)
    smoothed = np.empty(maps.shape, np.float32)
    for row, values in enumerate(maps):
        smoothed[row] = filter_values(values) / weights
    return smoothed
