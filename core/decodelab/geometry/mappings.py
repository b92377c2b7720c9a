"""Point mappings, and their composition into one `Warp`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Protocol

import numpy as np
from nibabel.affines import apply_affine, from_matvec
from numpy.typing import NDArray

from decodelab.geometry.grid import Grid
from decodelab.geometry.space import Points, Warp

type Affine = NDArray[np.float64]
"""Shape (4, 4)."""

_MIN_FIELD_SPACING_MM = 1.5
_INVERTED_FIELD_SPACING_MM = 2.5
_LINEAR_SPACING_MM = 4
_MAX_BOX_LENGTH = 128


class PointMapping(Protocol):
    @property
    def affine(self) -> Affine:
        """The mapping if it is linear, and otherwise its approximation."""

    def __call__(self, points: Points) -> Points: ...

    def map_inverse(self, targets: Points) -> Points: ...


@dataclass(frozen=True)
class LinearMapping:
    affine: Affine

    def __call__(self, points: Points) -> Points:
        return apply_affine(self.affine, points)

    def map_inverse(self, targets: Points) -> Points:
        return apply_affine(np.linalg.inv(self.affine), targets)


@dataclass(frozen=True)
class _InvertedMapping:
    original: PointMapping

    @property
    def affine(self) -> Affine:
        return np.linalg.inv(self.original.affine)

    def __call__(self, points: Points) -> Points:
        return self.original.map_inverse(points)

    def map_inverse(self, targets: Points) -> Points:
        return self.original(targets)


def invert_mappings(mappings: Sequence[PointMapping]) -> list[PointMapping]:
    """Return the sequence of mappings that undoes `mappings`."""
    return [_invert_mapping(mapping) for mapping in reversed(mappings)]


def _invert_mapping(mapping: PointMapping) -> PointMapping:
    if isinstance(mapping, LinearMapping):
        return LinearMapping(np.linalg.inv(mapping.affine))
    return mapping.original if isinstance(mapping, _InvertedMapping) else _InvertedMapping(mapping)


def compose_affines(mappings: Sequence[PointMapping]) -> Affine:
    """Return the affine approximation of `mappings`, applied first to last."""
    return reduce(lambda total, mapping: mapping.affine @ total, mappings, np.eye(4))


def compute_scale_factor(affine: Affine) -> float:
    """Return the largest factor by which `affine` stretches or shrinks any direction: 1 if rigid, inf if singular."""
    if not np.isfinite(affine).all():
        return np.inf
    scales = np.linalg.svd(affine[:3, :3], compute_uv=False)
    return float(max(scales.max(), 1 / scales.min())) if scales.min() > 1e-9 else np.inf


def compute_voxel_centres(grid: Grid) -> NDArray[np.float32]:
    """Return the position of each voxel in mm, shape (3, x, y, z)."""
    affine = np.array(grid.affine, np.float32)
    return np.tensordot(affine[:3, :3], np.indices(grid.shape, np.float32), 1) + affine[:3, 3, None, None, None]


def compose_warp(mappings: Sequence[PointMapping], data_grid: Grid) -> Warp:
    """Sample a sequence of mappings from template to data as one field.

    Parameters
    ----------
    mappings
        Applied first to last.
    data_grid
        Bounds the field, unless the first nonlinear mapping has a grid on the template's side.
    """
    domain = _choose_domain(mappings, data_grid)
    points = domain.compute_positions(np.arange(domain.size))
    for mapping in mappings:
        points = mapping(points)
    return Warp(domain, np.ascontiguousarray(points.T.reshape(3, *domain.shape, order="F"), np.float32))


def _choose_domain(mappings: Sequence[PointMapping], data_grid: Grid) -> Grid:
    for index, mapping in enumerate(mappings):
        if isinstance(mapping, Warp):
            strides = np.ceil(_MIN_FIELD_SPACING_MM / mapping.grid.voxel_mm - 1e-3).clip(1, 1000).astype(int)
            affine = np.linalg.inv(compose_affines(mappings[:index])) @ mapping.grid.affine @ np.diag([*strides, 1])
            return Grid(shape=(-(-np.array(mapping.grid.shape) // strides)).tolist(), affine=affine.tolist())
        if isinstance(mapping, _InvertedMapping):
            return _create_bounding_grid(compose_affines(mappings), data_grid, _INVERTED_FIELD_SPACING_MM)
    return _create_bounding_grid(compose_affines(mappings), data_grid, _LINEAR_SPACING_MM)


def _create_bounding_grid(template_to_data: Affine, data_grid: Grid, spacing_mm: float) -> Grid:
    data_corners = data_grid.to_mm(np.indices((2, 2, 2)).reshape(3, -1).T * data_grid.shape)
    corners = apply_affine(np.linalg.inv(template_to_data), data_corners)
    margin = max(2 * data_grid.voxel_mm.max(), 10)
    low, high = corners.min(axis=0) - margin, corners.max(axis=0) + margin
    spacings = np.maximum(spacing_mm, (high - low) / _MAX_BOX_LENGTH)
    shape = (np.ceil((high - low) / spacings) + 1).astype(int)
    return Grid(shape=shape.tolist(), affine=from_matvec(np.diag(spacings), low).tolist())
