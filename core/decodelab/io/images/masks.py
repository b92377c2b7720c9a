"""Conversion of mask images to boolean arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from decodelab.findings import make_input_error
from decodelab.io.images.volumes import Volume, Volumes

INTEGER_TOLERANCE = 1e-3
"""SPM stores integers with a scale factor, which leaves a rounding error."""

_MIN_PROBABILITY_LEVELS = 8
_MAX_PROBABILITY_VALUE = 255
_MIN_VOXELS_PER_LEVEL = 8


def read_mask(image: Volumes) -> NDArray[np.bool_]:
    """Return the finite, non-zero voxels of a 3D mask, shape (grid.size,) with x fastest.

    Raises
    ------
    InputError
        If the image is 4D or a probability map.
    """
    return binarize_mask(image.read_single_volume(), image.grid.shape, image.path.name)


def binarize_mask(volume: Volume, shape: tuple[int, int, int], file_name: str) -> NDArray[np.bool_]:
    """Return the finite, non-zero voxels of a flat volume. Binary images and label images are accepted."""
    values = np.nan_to_num(volume, posinf=0, neginf=0)
    levels = np.unique(values[values != 0])
    if len(levels) <= 1:
        return values != 0
    rounded = np.rint(values)
    has_fractions = np.abs(levels - np.rint(levels)).max() > INTEGER_TOLERANCE or not rounded.any()
    if has_fractions or _is_integer_probability_map(rounded.reshape(shape, order="F"), np.unique(np.rint(levels))):
        raise make_input_error(
            "not_labels",
            f"{file_name} is not a binary mask: it holds {len(levels):,} different non-zero values from "
            f"{levels[0]:.3g} to {levels[-1]:.3g}, as a probability map or an interpolated mask does.",
            "Threshold it into a mask of 0 and 1. If it was resampled, repeat that with nearest-neighbour "
            "interpolation.",
        )
    return rounded != 0


def require_regions(labels: NDArray[np.int32], shape: tuple[int, int, int], file_name: str) -> None:
    """Refuse a probability map in whole percent as a label image. `labels` is flat, with x fastest."""
    levels = np.unique(labels[labels != 0])
    # Regions of single voxels, or of single rows in an array, also differ from their neighbours.
    is_scattered = min(shape) > 1 and np.count_nonzero(labels) >= _MIN_VOXELS_PER_LEVEL * len(levels)
    if is_scattered and _is_integer_probability_map(labels.reshape(shape, order="F"), levels, max_equal_share=0.25):
        raise make_input_error(
            "not_labels",
            f"{file_name} is not a label image: its values from {levels[0]} to {levels[-1]} change from voxel to "
            "voxel, as those of a probability map do.",
            "Use the atlas's image of labels, such as FSL's maxprob, or threshold the map into a mask of 0 and 1.",
        )


def _is_integer_probability_map(volume: NDArray[Any], levels: NDArray[Any], max_equal_share: float = 0.5) -> bool:
    """Detect probabilities stored as 0-100 or 0-255: most adjacent voxels differ, unlike in an atlas."""
    if len(levels) < _MIN_PROBABILITY_LEVELS or levels[0] < 0 or levels[-1] > _MAX_PROBABILITY_VALUE:
        return False
    pair_count = equal_count = 0
    for axis in range(3):
        slices = np.moveaxis(volume, axis, 0)
        lower = np.minimum(slices[:-1], slices[1:])
        is_unsaturated = (lower > 0) & (lower < levels[-1])
        pair_count += int(is_unsaturated.sum())
        equal_count += int((is_unsaturated & (slices[:-1] == slices[1:])).sum())
    return equal_count < pair_count * max_equal_share
