"""A sphere or a cube around every voxel of the mask, or around chosen centres."""

from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from decodelab.datasets.dataset import Dataset
from decodelab.findings import Finding, make_input_error
from decodelab.geometry.grid import Grid
from decodelab.io.images.orientation import require_orientation
from decodelab.io.input_images import InputImage
from decodelab.limits import MAX_SPHERE_VOXELS
from decodelab.regions.base import Block, Regions
from decodelab.regions.definitions import SHARE_OF_RADIUS, ImageReference
from decodelab.settings import Number, Settings, setting


class Searchlight(Settings, frozen=True, title="Searchlight"):
    """A small sphere moves through the brain, and its score is written to its centre."""

    kind: Literal["searchlight"]
    radius: Number = setting(
        4, "Radius", "A voxel belongs to a sphere if it is less than this far from the centre.", gt=0, le=100
    )
    unit: Literal["voxels", "mm"] = setting(
        "voxels",
        "Unit",
        "Millimetres give a true sphere where voxels are not cubes.",
        options={"voxels": "voxels", "mm": "mm"},
    )
    shape: Literal["sphere", "cube"] = setting(
        "sphere",
        "Searchlight shape",
        "A cube holds the voxels that are less than the radius away along each axis.",
        options={"sphere": "Sphere", "cube": "Cube"},
        depth="advanced",
    )
    centres: ImageReference | None = setting(
        None,
        "Searchlight centres",
        "A mask of where to put centres. Their spheres still take voxels from the whole of the data's mask.",
        control="image",
        depth="advanced",
    )


def sphere_offsets(grid: Grid, settings: Searchlight) -> NDArray[np.intp]:
    """(n, 3) steps from a centre to the voxels of its sphere that an image on this grid can hold, x fastest."""
    is_cube = settings.shape == "cube"
    metric = np.eye(3)
    if settings.unit == "mm":
        if grid.orientation_fault in ("identity", "unit"):  # the other faults leave the voxel size intact
            require_orientation(grid, "the data")
        metric = np.diag(grid.voxel_mm) if is_cube else np.array(grid.affine)[:3, :3]
    reach = (settings.radius * np.linalg.norm(np.linalg.inv(metric), axis=1)).astype(np.intp)
    reach = np.minimum(reach, np.array(grid.shape) - 1)
    # A sphere fills half of the box around it, so a much larger box need not be looked into.
    if np.prod(2 * reach + 1) <= 10 * MAX_SPHERE_VOXELS:
        offsets = np.indices(2 * reach + 1).reshape(3, -1, order="F").T - reach
        distances = np.linalg.norm(offsets @ metric.T, np.inf if is_cube else 2, axis=1)
        offsets = offsets[distances < settings.radius * SHARE_OF_RADIUS]
        if len(offsets) <= MAX_SPHERE_VOXELS:
            return offsets
    raise make_input_error(
        "too_large",
        f"A {settings.shape} of radius {settings.radius:g} {settings.unit} holds over {MAX_SPHERE_VOXELS:,} voxels.",
        "Check the radius and its unit. Usual radii are 2 to 5 voxels.",
    )


class Spheres(Regions):
    def __init__(self, dataset: Dataset, settings: Searchlight, centres: InputImage | None = None) -> None:
        self._dataset = dataset
        offsets = sphere_offsets(dataset.grid, settings)
        # In a flat volume with a border, no sphere wraps around to the other side.
        self._border = np.abs(offsets).max(axis=0)
        self._shape = dataset.grid.shape + 2 * self._border
        self._strides = np.array([1, self._shape[0], self._shape[0] * self._shape[1]])
        self._offsets = offsets @ self._strides
        self.centres = self._centres_in(centres) if centres else dataset.voxels
        self.typical_size = len(offsets)
        self.n_painted_voxels = len(self.centres)
        if self.typical_size == 1:
            self.findings = [
                Finding(
                    severity="warning",
                    code="one_voxel_sphere",
                    message=f"A sphere of radius {settings.radius:g} {settings.unit} holds its centre voxel only.",
                    remedy="Choose a larger radius to decode from patterns.",
                )
            ]

    def __len__(self) -> int:
        return len(self.centres)

    def block(self, regions: range) -> Block:
        from decodelab.kernels.neighbours import neighbours

        return Block(*neighbours(self._lookup, self._padded_centres[regions.start : regions.stop], self._offsets))

    def number_at(self, mm: tuple[float, float, float]) -> int | None:
        """Of the sphere with that centre."""
        if (index := self._dataset.grid.find_index(mm)) is None:
            return None
        found = np.flatnonzero(self._padded_centres == (index + self._border) @ self._strides)
        return int(found[0]) if len(found) else None

    def paint(self, values: NDArray[Any]) -> NDArray[np.float32]:
        return self._dataset.grid.unmask(self.centres, values)

    def own_voxels(self, regions: range, values: NDArray[Any]) -> NDArray[Any]:
        """Each centre's value in its own sphere; NaN for a centre outside the mask."""
        block = self.block(regions)
        centres = self._lookup[self._padded_centres[regions.start : regions.stop]]
        own = np.full((len(block), *values.shape[1:]), np.nan)
        own[centres >= 0] = values[block.voxels == np.repeat(centres, block.sizes)]
        return own

    def paint_voxels(self, values: NDArray[Any]) -> NDArray[np.float32]:
        return self.paint(values)

    def _centres_in(self, image: InputImage) -> NDArray[np.intp]:
        """The image's voxels whose sphere holds any data."""
        grid = self._dataset.grid
        centres = np.flatnonzero(image.resample(grid, np.arange(grid.size), image.mask) > 0)
        padded, is_empty = self._padded(centres), np.ones(len(centres), bool)
        for offset in sorted(self._offsets, key=abs):
            is_empty[is_empty] = self._lookup[padded[is_empty] + offset] < 0
        if is_empty.all():
            raise make_input_error(
                "no_centres",
                f"No voxel of {image.name} lies within reach of the data's mask.",
                "Check that it belongs to this participant, and to the same space.",
            )
        return centres[~is_empty]

    def _padded(self, voxels: NDArray[np.intp]) -> NDArray[np.intp]:
        return (self._dataset.grid.unravel_voxels(voxels) + self._border) @ self._strides

    @cached_property
    def _padded_centres(self) -> NDArray[np.intp]:
        return self._padded(self.centres)

    @cached_property
    def _lookup(self) -> NDArray[np.int32]:
        lookup = np.full(self._shape.prod(), -1, np.int32)
        lookup[self._padded(self._dataset.voxels)] = np.arange(len(self._dataset.voxels))
        return lookup
