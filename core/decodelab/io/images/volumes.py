"""The interface of all images: volumes on a grid."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from decodelab.findings import make_input_error
from decodelab.geometry.grid import Grid
from decodelab.io.files import make_damaged_file_error, translate_read_errors
from decodelab.io.images.orientation import describe_orientation_fault, get_orientation_remedy
from decodelab.limits import MAX_GRID_VOXELS, MAX_IMAGE_VALUES, MAX_VOLUMES

type Volume = NDArray[np.float32]
"""Flat, with x fastest."""


class Volumes(ABC):
    tr_seconds: float | None = None
    labels: list[str] | None = None
    """The label of each volume, if the format stores labels."""

    def __init__(self, path: Path, grid: Grid, n_volumes: int, files: list[Path] | None = None) -> None:
        self.path, self.grid, self.n_volumes, self.files = path, grid, n_volumes, files or [path]
        if min(*grid.shape, n_volumes) < 1 or not 0 < abs(np.linalg.det(np.nan_to_num(grid.affine, posinf=0))) < 1e9:
            raise make_damaged_file_error(path)
        if not np.isfinite(grid.affine).all():
            raise make_damaged_file_error(path)
        if grid.size > MAX_GRID_VOXELS or n_volumes > MAX_VOLUMES or grid.size * n_volumes > MAX_IMAGE_VALUES:
            raise make_input_error(
                "too_large",
                f"{path.name} has {n_volumes:,} × {grid}; the limits are {MAX_GRID_VOXELS:,} voxels, "
                f"{MAX_VOLUMES:,} volumes and {MAX_IMAGE_VALUES:,} values.",
                "Use images at the resolution of the functional data.",
            )

    @abstractmethod
    def iter_volumes(self, indices: list[int]) -> Iterator[Volume]:
        """Yield the volumes at `indices`. Unless they ascend, a compressed file is decompressed again for each."""

    def get_source_columns(self, volume: int) -> dict[str, int | str]:
        """Return the sample table's columns that locate `volume` within the file."""
        return {"volume": volume} if self.n_volumes > 1 else {}

    def require_3d(self) -> Self:
        if self.n_volumes != 1:
            raise make_input_error("not_3d", f"{self.path.name} holds {self.n_volumes} volumes.", "Use a 3D image.")
        return self

    def read_single_volume(self) -> Volume:
        return next(self.require_3d().iter_volumes([0]))


class ArrayVolumes(Volumes):
    """An image whose library reads the whole file at once. The array is loaded on demand and not cached."""

    def __init__(self, path: Path, grid: Grid, n_volumes: int, load: Callable[[], NDArray[Any]]) -> None:
        """`load` returns an array of shape (x, y, z, n_volumes) or (grid.size, n_volumes)."""
        super().__init__(path, grid, n_volumes)
        self._load = load

    def iter_volumes(self, indices: list[int]) -> Iterator[Volume]:
        with translate_read_errors(self.path):
            array = self._load()
            for index in indices:
                yield np.asarray(array[..., index], np.float32).reshape(self.grid.size, order="F")


def require_grid(grid: Grid, other: Grid, name: str, reference: str) -> None:
    """Raise `InputError` unless `other`, the grid of the file `name`, equals `grid`, that of `reference`."""
    if difference := grid.describe_difference(other):
        message = f"{name} is on another grid than {reference}: it has {difference}."
        for fault, file_name in [(other.orientation_fault, name), (grid.orientation_fault, reference)]:
            if fault:  # reslicing by a faulty header would hide the fault
                message = f"{message} {describe_orientation_fault(fault, file_name)}"
                raise make_input_error("unequal_grids", message, get_orientation_remedy(fault))
        raise make_input_error(
            "unequal_grids",
            message,
            f"Reslice it onto the grid of {reference} (in SPM: Coregister: Reslice; nearest neighbour for a mask).",
        )


def make_surface_data_error(path: Path) -> Exception:
    return make_input_error("surface_data", f"{path.name} holds surface data, which cannot be read.", "Use volumes.")
