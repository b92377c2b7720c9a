"""The voxel grid of an image. Voxels are numbered with x fastest, as in a NIfTI file."""

from math import prod
from typing import Any, Literal

import nibabel as nib
import numpy as np
from nibabel.affines import apply_affine, voxel_sizes
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel

# NIfTI's codes for what the millimetres of an image refer to.
SCANNER, ALIGNED, TALAIRACH, MNI = 1, 2, 3, 4

OrientationFault = Literal["missing", "identity", "contradictory", "unit"]

# Headers hold float32, and packages round differently.
_POSITION_TOLERANCE_MM = 0.01


class Grid(BaseModel, frozen=True):
    shape: tuple[int, int, int]
    affine: list[list[float]]
    space_code: int = ALIGNED
    """NIfTI's sform code, which is copied to result maps."""
    kind: Literal["image", "brainvoyager", "features"] = "image"
    """`features` is a list without coordinates."""
    orientation_fault: OrientationFault | None = None
    """Why the header's affine is unreliable, if it is."""

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def voxel_mm(self) -> NDArray[np.float64]:
        return voxel_sizes(np.array(self.affine))

    def to_mm(self, indices: NDArray[Any]) -> NDArray[np.float64]:
        return apply_affine(np.array(self.affine), indices)

    def from_mm(self, points: ArrayLike) -> NDArray[np.float64]:
        """Return fractional voxel indices, shape (..., 3)."""
        return apply_affine(np.linalg.inv(self.affine), points)

    def find_index(self, mm: tuple[float, float, float]) -> NDArray[np.intp] | None:
        """Return the index of the nearest voxel, or None outside the grid."""
        index = np.rint(self.from_mm(mm)).astype(np.intp)
        return None if (index < 0).any() or (index >= self.shape).any() else index

    def sample_nearest(self, points: NDArray[np.float64], volume: NDArray[np.generic]) -> NDArray[np.float32]:
        """Sample a flat volume at `points` in mm by nearest neighbour. Points outside the grid give NaN."""
        coordinates = np.nan_to_num(self.from_mm(points), nan=-9)
        # Slightly over 0.5, so that floating-point error does not break ties.
        indices = np.floor(coordinates + 0.5001).astype(np.intp)
        is_inside = ((indices >= 0) & (indices < self.shape)).all(axis=1)
        nearest = np.ravel_multi_index(tuple(indices.T), self.shape, mode="clip", order="F")
        return np.where(is_inside, volume[nearest], np.nan).astype(np.float32)

    def unravel_voxels(self, voxels: NDArray[np.intp]) -> NDArray[np.intp]:
        """Return the indices of flat voxel numbers, shape (n_voxels, 3)."""
        return np.column_stack(np.unravel_index(voxels, self.shape, order="F"))

    def compute_positions(self, voxels: NDArray[np.intp]) -> NDArray[np.float64]:
        """Return the positions in mm of flat voxel numbers, shape (n_voxels, 3)."""
        return self.to_mm(self.unravel_voxels(voxels))

    def describe_difference(self, other: Grid) -> str | None:
        """Describe how `other` differs from this grid. Return None if it does not."""
        if other.shape != self.shape:
            return f"{other} instead of {self}"
        corners = np.indices((2, 2, 2)).reshape(3, -1).T * self.shape
        shift = np.linalg.norm(other.to_mm(corners) - self.to_mm(corners), axis=1).max()
        return (
            None if shift < _POSITION_TOLERANCE_MM else f"as many voxels, but they lie up to {shift:.2f} mm elsewhere"
        )

    def unmask(self, voxels: NDArray[np.intp], values: NDArray[Any] | float) -> NDArray[np.float32]:
        """Return a 3D array with `values` at `voxels`, and NaN elsewhere."""
        flat = np.full(self.size, np.nan, np.float32)
        flat[voxels] = values
        return flat.reshape(self.shape, order="F")

    def make_image(self, volume: NDArray[Any]) -> nib.Nifti1Image:
        image_class: Any = nib.Nifti1Image if max(volume.shape) < 2**15 else nib.Nifti2Image
        image = image_class(volume, np.array(self.affine))
        image.set_sform(image.affine, code=self.space_code)
        image.header.set_xyzt_units("mm")
        return image

    def __str__(self) -> str:
        if self.kind == "features":
            return f"{self.size:,} features without geometry"
        sizes = " × ".join(f"{size:.3g}" for size in self.voxel_mm)
        return f"{' × '.join(map(str, self.shape))} voxels of {sizes} mm"


def make_feature_grid(n_features: int) -> Grid:
    return Grid(shape=(n_features, 1, 1), affine=np.eye(4).tolist(), kind="features")
