"""Maps on one grid in the template's space."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product

import nibabel as nib
import numpy as np
from nibabel.affines import from_matvec
from numpy.typing import NDArray
from scipy.sparse import csr_array

from decodelab.findings import make_input_error
from decodelab.geometry.grid import ALIGNED, MNI, Grid
from decodelab.geometry.space import Space
from decodelab.inference.nulls import Maps
from decodelab.limits import MAX_TEMPLATE_VOXELS


@dataclass(frozen=True)
class Placed:
    """A subject's mask, and its relation to the template."""

    grid: Grid
    voxels: NDArray[np.intp]
    space: Space


def common_grid(subjects: Iterable[Placed], voxel_mm: float | None) -> Grid:
    """Return the subjects' grid if they share one, and otherwise their bounding box with a voxel at the origin."""
    grids, corners, is_warped, template = [], [], False, ""
    for subject in subjects:
        points = subject.grid.compute_positions(subject.voxels[:: 1 + len(subject.voxels) // 3000])
        points = subject.space.to_template(points)
        corners += [np.nanmin(points, axis=0), np.nanmax(points, axis=0)]
        grids.append(subject.grid)
        is_warped, template = is_warped or subject.space.has_warp, subject.space.template
    if not (is_warped or voxel_mm or any(map(grids[0].describe_difference, grids))):
        return grids[0]
    size = voxel_mm or round(float(np.median([grid.voxel_mm.prod() ** (1 / 3) for grid in grids])), 1)
    low, high = np.floor(np.min(corners, axis=0) / size) - 3, np.ceil(np.max(corners, axis=0) / size) + 3
    if np.prod(high - low + 1) > MAX_TEMPLATE_VOXELS:
        message = f"The maps would have over {MAX_TEMPLATE_VOXELS:,} voxels in the template."
        raise make_input_error("too_large", message, "Choose larger voxels, and check the transforms.")
    affine, code = from_matvec(size * np.eye(3), low * size), MNI if is_mni_template(template) else ALIGNED
    return Grid(shape=(high - low + 1).astype(int).tolist(), affine=affine.tolist(), space_code=code)


def is_mni_template(template: str) -> bool:
    return "mni" in template.casefold()


class Resampler:
    """Trilinear interpolation within a subject's mask. A point is covered if the mask has half of its weight."""

    def __init__(self, subject: Placed, target: Grid) -> None:
        self._weights: csr_array | None = None
        self.covered = subject.voxels
        if subject.space.has_warp or target.describe_difference(subject.grid):
            points = subject.space.to_data(target.compute_positions(np.arange(target.size)))
            coordinates = np.nan_to_num(subject.grid.from_mm(points), nan=-9)
            near = np.flatnonzero(((coordinates > -1) & (coordinates < subject.grid.shape)).all(axis=1))
            weights = _compute_trilinear_weights(coordinates[near], subject)
            is_covered = (sums := weights.sum(axis=1)) >= 0.5
            self.covered = near[is_covered]
            self._weights = csr_array(weights[is_covered] / sums[is_covered, None], dtype=np.float32)

    def __call__(self, maps: Maps) -> Maps:
        """Return the maps at the covered voxels, shape (n_maps, n_covered)."""
        return maps if self._weights is None else (self._weights @ maps.T).T


def _compute_trilinear_weights(coordinates: NDArray[np.float64], subject: Placed) -> csr_array:
    """Return the weights, shape (n_points, n_voxels of the subject)."""
    columns = np.full(np.add(subject.grid.shape, 2), -1)
    columns[*(subject.grid.unravel_voxels(subject.voxels) + 1).T] = np.arange(len(subject.voxels))
    below, corners = np.floor(coordinates).astype(np.intp), np.array(list(product((0, 1), repeat=3)))
    weights = np.array([(1 - np.abs(below + corner - coordinates)).prod(axis=1) for corner in corners])
    corner_columns = np.array([columns[*(below + corner + 1).T] for corner in corners])
    is_used = corner_columns >= 0
    return csr_array(
        (weights[is_used], (np.nonzero(is_used)[1], corner_columns[is_used])), (len(coordinates), len(subject.voxels))
    )


def template_background(template: str, grid: Grid, fallback: NDArray[np.float32]) -> nib.Nifti1Image:
    """Return an MNI brain for an MNI template, and otherwise `fallback` on `grid`."""
    return load_mni_background() if is_mni_template(template) else grid.make_image(np.nan_to_num(fallback))


def load_mni_background() -> nib.Nifti1Image:
    from nilearn.datasets import load_mni152_template

    image = load_mni152_template(resolution=2)
    return nib.Nifti1Image(np.rint(255 * image.get_fdata().clip(0, 1)).astype(np.uint8), image.affine)
