"""The local maxima of a map."""

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy.ndimage import find_objects, maximum_filter, uniform_filter

from decodelab.geometry.grid import Grid

_MIN_DISTANCE_MM = 16
_MAX_PEAKS = 10


class Peak(BaseModel):
    value: float
    mm: list[float]


def find_peaks(volume: NDArray[np.float32], grid: Grid) -> list[Peak]:
    """The highest local maxima that keep their distance from each other.

    Accuracies come in steps and form plateaus. Of equal voxels, that with the highest surroundings comes first.
    """
    [box] = find_objects(np.isfinite(volume).view(np.uint8))
    corner, volume = [side.start for side in box], np.ascontiguousarray(volume[box])
    filled = np.nan_to_num(volume, nan=float(np.nanmin(volume)))
    indices = np.argwhere(volume == maximum_filter(filled, size=3))
    values, surroundings = (
        volume[*indices.T],
        uniform_filter(filled, size=5, mode="constant", cval=filled.min())[*indices.T],
    )
    order = np.lexsort((-surroundings, -values))
    values, positions = values[order], grid.to_mm(indices[order] + corner)
    peaks: list[Peak] = []
    while len(values) and len(peaks) < _MAX_PEAKS:
        peaks.append(Peak(value=values[0], mm=positions[0].round(2).tolist()))
        is_far = np.linalg.norm(positions - positions[0], axis=1) >= _MIN_DISTANCE_MM
        values, positions = values[is_far], positions[is_far]
    return peaks
