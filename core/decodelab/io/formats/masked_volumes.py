"""Volumes that are stored as a matrix of samples by the voxels of a mask."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from decodelab.geometry.grid import Grid
from decodelab.io.files import translate_read_errors
from decodelab.io.images.volumes import Volume, Volumes


class MaskedVolumes(Volumes):
    """Yields NaN outside the mask.

    Parameters
    ----------
    voxels
        The voxel number on `grid` of each matrix column.
    load
        Returns the matrix, shape (n_volumes, len(voxels)).
    """

    def __init__(
        self, path: Path, grid: Grid, voxels: NDArray[np.intp], n_volumes: int, load: Callable[[], NDArray[Any]]
    ) -> None:
        super().__init__(path, grid, n_volumes)
        self._voxels, self._load = voxels, load

    def iter_volumes(self, numbers: list[int]) -> Iterator[Volume]:
        with translate_read_errors(self.path):
            matrix = self._load()
            for number in numbers:
                yield self.grid.unmask(self._voxels, matrix[number]).ravel(order="F")
