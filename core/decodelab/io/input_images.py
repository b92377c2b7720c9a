"""Images that settings refer to: ROIs, searchlight centres, localisers and voxel rankings."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from decodelab.datasets.dataset import Dataset
from decodelab.findings import make_input_error
from decodelab.geometry.grid import MNI, SCANNER, TALAIRACH, Grid
from decodelab.io.files import compute_file_hash
from decodelab.io.images import open_image
from decodelab.io.images.masks import INTEGER_TOLERANCE, binarize_mask, require_regions
from decodelab.io.images.orientation import get_orientation_remedy, has_default_origin, require_orientation
from decodelab.limits import MAX_INPUT_IMAGE_VALUES, MAX_ROIS
from decodelab.settings import setting

Origin = Literal["unsaid", "independent", "same_data"]


def make_origin_setting(label: str) -> Any:
    return setting(
        "unsaid",
        label,
        "Voxels that were chosen with the tested samples give high scores even in noise.",
        options={"unsaid": "Not said", "independent": "Independent", "same_data": "These data"},
        option_help={"independent": "Anatomy, an atlas, or samples that are not tested here."},
    )


@dataclass(frozen=True)
class InputImage:
    name: str
    digest: str
    grid: Grid
    volumes: NDArray[np.float32]
    """Shape (n_volumes, grid.size)."""
    roi_names: list[str] | None = None
    """Set if each volume is the mask of a named ROI."""
    source: InputImage | None = None
    """The image that this one was warped from, which may hold more labels."""

    def is_on(self, grid: Grid) -> bool:
        return grid == self.grid or not grid.describe_difference(self.grid)

    def resample(self, grid: Grid, voxels: NDArray[np.intp], volume: NDArray[np.generic]) -> NDArray[np.float32]:
        """Resample a volume of this image by nearest neighbour.

        Parameters
        ----------
        grid, voxels
            The target grid, and flat indices into it, shape (n_voxels,).
        volume
            Values on this image's grid, shape (self.grid.size,).

        Returns
        -------
        ndarray of shape (n_voxels,)
            NaN outside this image's field of view.
        """
        self.require_same_space(grid)
        if self.is_on(grid):
            return volume[voxels].astype(np.float32)
        return self.grid.sample_nearest(grid.compute_positions(voxels), volume)

    def require_same_space(self, grid: Grid) -> None:
        """Raise `InputError` unless the headers determine which voxel of this image lies at each voxel of `grid`."""
        if self.is_on(grid):
            # Equal grids match by index, unless only this image has a second form that contradicts the match.
            if self.grid.orientation_fault == "contradictory" != grid.orientation_fault:
                require_orientation(self.grid, self.name)
            return
        if grid.kind == "features":
            raise make_input_error(
                "no_geometry",
                f"The data have no geometry, so {self.name} cannot be resampled to them.",
                "Analyse them as one region (whole brain).",
            )
        if self.roi_names and self.grid.kind == "brainvoyager" != grid.kind:
            raise make_input_error(
                "other_space",
                f"{self.name} holds voxel indices of a VMR, which do not give positions in these data.",
                "Use VOIs in Talairach or MNI coordinates, or export them as NIfTI.",
            )
        require_orientation(self.grid, self.name)
        require_orientation(grid, "the data")
        if not self.roi_names and has_default_origin(self.grid) and not has_default_origin(grid):
            raise make_input_error(
                "bad_orientation",
                f"The affine in the header of {self.name} holds only a voxel size: unlike the data's, it puts the "
                "corner voxel at (0, 0, 0) mm. The position of its voxels is needed here.",
                get_orientation_remedy("identity"),
            )

    def require_matching_space_code(self, dataset: Dataset, remedy: str) -> None:
        """Raise `InputError` if one of image and data is in a template's space and the other in the scanner's.

        A dataset's declared space outranks its header's code, since ANTs labels all of its output as scanner space.
        """
        data_code, template_codes = dataset.grid.space_code, (TALAIRACH, MNI)
        is_declared_in_template = bool(dataset.space and not dataset.space.has_warp)
        if self.is_on(dataset.grid):
            return
        if self.grid.space_code == SCANNER and data_code in template_codes:
            conflict = f"{self.name} is in the scanner's space and the data are in a template's"
        elif self.grid.space_code in template_codes and data_code == SCANNER and not is_declared_in_template:
            conflict = f"{self.name} is in a template's space and the data are in the scanner's"
        else:
            return
        raise make_input_error("other_space", f"According to their headers, {conflict}.", remedy)

    @cached_property
    def single_volume(self) -> NDArray[np.float32]:
        if self.roi_names:
            return self.volumes.max(axis=0)
        if len(self.volumes) != 1:
            raise make_input_error("not_3d", f"{self.name} holds {len(self.volumes)} volumes.", "Use a 3D image.")
        return self.volumes[0]

    @cached_property
    def mask(self) -> NDArray[np.bool_]:
        """The non-zero voxels. A probability map is refused."""
        return binarize_mask(self.single_volume, self.grid.shape, self.name)

    @cached_property
    def label_volume(self) -> NDArray[np.int32]:
        """The integer label of each voxel; 0 where the value is not finite."""
        values = np.nan_to_num(self.single_volume, posinf=0, neginf=0)
        rounded = np.rint(values)
        if np.abs(values - rounded).max() > INTEGER_TOLERANCE or np.abs(rounded).max() >= 2**24:
            raise make_input_error(
                "not_labels",
                f"{self.name} holds values other than whole numbers, as a probability map or an interpolated mask "
                "does, so its labels are undefined.",
                "Threshold it into a mask of 0 and 1. If it was resampled, repeat that with nearest-neighbour "
                "interpolation.",
            )
        labels = rounded.astype(np.int32)
        require_regions(labels, self.grid.shape, self.name)
        return labels

    @cached_property
    def labels(self) -> NDArray[np.int32]:
        """The non-zero labels in ascending order."""
        labels = np.unique(self.label_volume[self.label_volume != 0])
        if not 0 < len(labels) <= MAX_ROIS:
            raise make_input_error(
                "not_labels",
                f"{self.name} holds {len(labels):,} different labels; there must be between 1 and {MAX_ROIS:,}.",
                "Check that it is a mask or an atlas.",
            )
        return labels


type InputImages = Mapping[str, InputImage]
"""By their reference in the settings: a path in a file, an id over HTTP."""


def read_input_image(path: Path) -> InputImage:
    image = open_image(path)
    if image.n_volumes * image.grid.size > MAX_INPUT_IMAGE_VALUES:
        raise make_input_error(
            "too_large",
            f"{path.name} holds more than {MAX_INPUT_IMAGE_VALUES:,} values.",
            "Check that it is the right image.",
        )
    volumes = np.stack([*image.iter_volumes(list(range(image.n_volumes)))])
    digest = " ".join(map(compute_file_hash, image.files))
    return InputImage(path.name, digest, image.grid, volumes, image.labels if path.suffix.lower() == ".voi" else None)
