"""The images of a result."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import nibabel as nib
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from decodelab.analysis.plan import Plan
from decodelab.geometry.grid import Grid
from decodelab.io.images.brainvoyager import write_vmp
from decodelab.results.outputs import Outputs, key
from decodelab.results.tables import write_table

type Position = tuple[float, float, float]
"""In mm."""


def write_maps(plan: Plan, outputs: Outputs, folder: Path) -> None:
    grid, regions = plan.dataset.grid, plan.regions
    for number, result in enumerate(plan.sets):
        (folder / result.folder).mkdir(parents=True, exist_ok=True)
        for measure in plan.measures_of(result):
            values, path = outputs[key(number, measure.name)], folder / result.folder / f"{measure.name}.nii.gz"
            paint = regions.paint_voxels if measure.per_voxel else regions.paint
            if not measure.cells or (measure.per_voxel and values.shape[1] == 1):
                grid.make_image(volume := paint(values.ravel())).to_filename(path)
                if grid.kind == "brainvoyager":
                    write_vmp(path.with_name(f"{measure.name}.vmp"), grid, volume, measure.label)
            elif measure.per_voxel or not regions.names:
                _write_volumes(grid, paint, values, path)
                cells = pd.DataFrame({"volume": range(values.shape[1])} | measure.cells(result.design))
                write_table(cells, volumes_table(path))


def volumes_table(image: Path) -> Path:
    """Says what each volume of a 4D image is."""
    return image.with_name(image.name.replace(".nii.gz", "_volumes.tsv"))


def _write_volumes(
    grid: Grid, paint: Callable[[NDArray[Any]], NDArray[np.float32]], values: NDArray[Any], path: Path
) -> None:
    """Many volumes would not fit into memory, so they are put together on disk."""
    with TemporaryFile(dir=path.parent) as scratch:
        volumes = np.memmap(scratch, np.float32, shape=(*grid.shape, values.shape[1]), order="F")
        for cell, column in enumerate(values.T):
            volumes[..., cell] = paint(column)
        grid.make_image(volumes).to_filename(path)


def read_at(path: Path, mm: Position) -> NDArray[np.float64]:
    """Each volume's value at a position; NaN off the grid."""
    image: Any = nib.load(path, keep_file_open=True)
    if (index := Grid(shape=image.shape[:3], affine=image.affine.tolist()).find_index(mm)) is None:
        return np.full(image.shape[3:] or 1, np.nan)
    return np.asarray(image.dataobj[*index.tolist()], np.float64).ravel()


def read_volume(path: Path, volume: int) -> nib.Nifti1Image:
    image: Any = nib.load(path)
    return image.slicer[..., volume] if image.ndim == 4 else image
