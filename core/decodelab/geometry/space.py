"""The template that subjects share, and the mapping between it and one subject's data."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import nibabel as nib
import numpy as np
from nibabel.affines import apply_affine
from numpy.typing import NDArray
from scipy.ndimage import map_coordinates

from decodelab.findings import InputError
from decodelab.geometry.grid import Grid

type Points = NDArray[np.float64]
"""Shape (n_points, 3), in mm. NaN where a mapping is undefined."""

_MAX_ITERATIONS = 100
_TOLERANCE_MM = 0.01
_EDGE_TOLERANCE_VOXELS = 0.01


@dataclass(frozen=True)
class Warp:
    """A deformation field: for each voxel of `grid`, its position in another space.

    A subject's warp maps template points to data points, which is the direction that resamples data to the template.
    """

    grid: Grid
    positions: NDArray[np.float32]
    """Shape (3, x, y, z), in mm."""

    def __call__(self, points: Points) -> Points:
        """Map points by trilinear interpolation. Points outside `grid` become NaN."""
        indices = self.grid.from_mm(points)
        return np.where(self._contains(indices, _EDGE_TOLERANCE_VOXELS)[:, None], self._interpolate(indices), np.nan)

    def map_inverse(self, targets: Points) -> Points:
        """Return the points of `grid` that map to `targets`; NaN where there is none."""
        points = self._solve(targets)
        return np.where(self._contains(self.grid.from_mm(points), _EDGE_TOLERANCE_VOXELS)[:, None], points, np.nan)

    @cached_property
    def affine(self) -> NDArray[np.float64]:
        """The least-squares affine approximation, shape (4, 4)."""
        indices = self.grid.unravel_voxels(np.arange(0, self.grid.size, 1 + 2 * (self.grid.size // 40_000)))
        targets = self.positions[:, *indices.T].T
        is_finite = np.isfinite(targets).all(axis=1)
        sources = np.c_[self.grid.to_mm(indices), np.ones(len(indices))]
        return np.vstack([np.linalg.lstsq(sources[is_finite], targets[is_finite])[0].T, [0, 0, 0, 1]])

    def to_image(self) -> nib.Nifti1Image:
        """Return the field in the layout of SPM's y_*.nii, shape (x, y, z, 1, 3)."""
        return self.grid.make_image(np.moveaxis(self.positions, 0, -1)[:, :, :, None])

    def _solve(self, targets: Points) -> Points:
        """Invert by damped fixed-point iteration. Outside `grid`, the field is extrapolated with `affine`."""
        inverse_affine = np.linalg.inv(self.affine)
        mm_per_index = (self.affine @ self.grid.affine)[:3, :3]
        points, pending = apply_affine(inverse_affine, targets), np.arange(len(targets))
        for iteration in range(_MAX_ITERATIONS):
            indices = self.grid.from_mm(points[pending])
            errors = targets[pending] - self._interpolate(indices) - (indices - self._clip(indices)) @ mm_per_index.T
            distances = np.linalg.norm(errors, axis=1)
            points[pending[~np.isfinite(distances)]] = np.nan
            is_pending = np.isfinite(distances) & (distances >= _TOLERANCE_MM)
            pending = pending[is_pending]
            if not len(pending):
                break
            damping = 0.7 if iteration < _MAX_ITERATIONS / 3 else 0.3
            points[pending] += damping * errors[is_pending] @ inverse_affine[:3, :3].T
        points[pending] = np.nan
        return points

    def _contains(self, indices: Points, margin: float) -> NDArray[np.bool_]:
        return ((indices >= -margin) & (indices <= np.array(self.grid.shape) - 1 + margin)).all(axis=1)

    def _clip(self, indices: Points) -> Points:
        return np.clip(indices, 0, np.array(self.grid.shape) - 1)

    def _interpolate(self, indices: Points) -> Points:
        coordinates = self._clip(np.nan_to_num(indices)).T
        return np.column_stack(
            [map_coordinates(component, coordinates, np.float64, 1, "nearest") for component in self.positions]
        )


class DisplacementWarp(Warp):
    """A warp with ITK's boundary rule: points over half a voxel outside `grid` are not displaced."""

    def __call__(self, points: Points) -> Points:
        indices = self.grid.from_mm(points)
        displacements = self._interpolate(indices) - self.grid.to_mm(self._clip(indices))
        return points + np.where(self._contains(indices, 0.5)[:, None], displacements, 0)

    def map_inverse(self, targets: Points) -> Points:
        return self._solve(targets)


class Space:
    """A subject's relation to a template.

    Parameters
    ----------
    template
        The template's name.
    load_warp
        Reads the warp from template to data, on first use. None if the data are in the template's space.
    """

    def __init__(self, template: str, load_warp: Callable[[], Warp] | None = None) -> None:
        self.template = template
        self._load_warp = load_warp
        self.loaded_warp: Warp | None = None

    @property
    def has_warp(self) -> bool:
        return self._load_warp is not None

    @property
    def warp(self) -> Warp | None:
        if self._load_warp and not self.loaded_warp:
            self.loaded_warp = self._load_warp()
        return self.loaded_warp

    def preload(self) -> None:
        """Read the warp while its files exist. An unusable one fails only the analyses that need it."""
        with suppress(InputError):
            _ = self.warp

    def to_data(self, points: Points) -> Points:
        return self.warp(points) if self.warp else points

    def to_template(self, points: Points) -> Points:
        return self.warp.map_inverse(points) if self.warp else points
