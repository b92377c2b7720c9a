"""The voxels in which a map from another tool has scores. TDT writes 0 outside its mask, where 0 is also a score."""

import warnings
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pymatreader import read_mat

from decodelab.findings import Finding, InputError
from decodelab.io.discovery import FileIndex
from decodelab.io.files import translate_read_errors
from decodelab.io.images import get_image_stem
from decodelab.io.images.masks import read_mask
from decodelab.io.images.volumes import ArrayVolumes, Volume, Volumes
from decodelab.io.listing import SideFile
from decodelab.io.matrix_files import require_self_contained
from decodelab.limits import MAX_HEADER_BYTES
from decodelab.phrases import format_count

AMBIGUOUS_ZEROS = "ambiguous_zeros"
"""The code of the finding on a dataset that keeps all zeros, so that the group test must separate them."""

# With this many permutations, a voxel that is 0 in all maps is outside the mask.
_MIN_MAPS_FOR_COVERAGE = 10
_MAX_DISCRETE_LEVELS = 1000


@dataclass(frozen=True)
class MapMask:
    image: Volumes
    findings: list[Finding] = field(default_factory=list)
    side_files: list[SideFile] = field(default_factory=list)


def find_map_mask(images: list[Volumes], mask: Volumes | None, file_index: FileIndex) -> MapMask:
    """Return the mask of one subject's maps.

    Parameters
    ----------
    images : list of Volumes
        The observed map first, then any permuted ones.
    mask : Volumes or None
        The mask image that was found for them, on their grid.
    """
    observed = images[0]
    volume = next(observed.iter_volumes([0]))
    is_finite = np.isfinite(volume)
    is_nonzero = is_finite & (volume != 0)

    def build_mask(values: NDArray[np.bool_]) -> Volumes:
        return ArrayVolumes(observed.path, observed.grid, 1, lambda: values[:, None])

    if tdt_result := _read_tdt_mask(observed, is_nonzero, file_index):
        return MapMask(build_mask(tdt_result[1]), side_files=[SideFile(tdt_result[0], "mask")])
    if not _has_zero_background(volume, observed.grid.shape):
        return MapMask(build_mask(is_finite))
    # Warping or smoothing can spread a map beyond its mask. A mask that the map mostly exceeds is an ROI.
    if mask and (read_mask(mask) & is_nonzero).sum() > is_nonzero.sum() / 2:
        return MapMask(mask)
    if sum(image.n_volumes for image in images) >= _MIN_MAPS_FOR_COVERAGE:
        return MapMask(build_mask(is_finite & _find_nonzero_voxels(images)))

    name, zero_count = file_index.get_relative_path(observed.path), int(is_finite.sum() - is_nonzero.sum())
    if _is_zero_attainable(volume[is_nonzero]):
        finding = Finding(
            severity="note",
            code=AMBIGUOUS_ZEROS,
            message=f"{name} is 0 in {format_count(zero_count, 'voxel')}. Some are scores, and some lie outside the "
            "analysis mask, which is not among the files.",
            remedy="Put the mask beside the maps as mask.nii, or give the group test a mask.",
        )
        return MapMask(build_mask(is_finite), [finding])
    message = f"{name} is 0 in {format_count(zero_count, 'voxel')}, which count as outside its mask."
    return MapMask(build_mask(is_nonzero), [Finding(severity="note", code="no_mask", message=message)])


def _read_tdt_mask(
    image: Volumes, is_nonzero: NDArray[np.bool_], file_index: FileIndex
) -> tuple[Path, NDArray[np.bool_]] | None:
    """Read `results.mask_index` from the MAT file that TDT saves under the name of each map."""
    path = image.path.with_name(f"{get_image_stem(image.path)}.mat")
    if path not in file_index.list_siblings(image.path) or path.stat().st_size > MAX_HEADER_BYTES:
        return None
    # Any other MAT file of that name, such as SPM's orientation file, is no error.
    with suppress(InputError), translate_read_errors(path), warnings.catch_warnings(action="ignore"):
        require_self_contained(path)
        indices = np.ravel(read_mat(path, variable_names=["results"])["results"]["mask_index"]).astype(np.intp) - 1
        mask = np.zeros(image.grid.size, bool)
        mask[indices] = True
        if indices.min() >= 0 and mask[is_nonzero].all():
            return path, mask
    return None


def _has_zero_background(volume: Volume, shape: tuple[int, int, int]) -> bool:
    """Return whether zeros fill a corner of the grid, or are far more frequent than any other value."""
    is_zero = (volume == 0).reshape(shape, order="F")
    if any(is_zero[corner].all() for corner in product((slice(2), slice(-2, None)), repeat=3)):
        return True
    finite = volume[np.isfinite(volume)]
    level_counts = np.unique(finite[finite != 0], return_counts=True)[1]
    return bool(is_zero.sum() > max(3 * level_counts.max(initial=0), 0.05 * len(finite)))


def _is_zero_attainable(nonzero_scores: Volume) -> bool:
    """Return whether the scores lie on a few levels, of which those next to 0 are frequent."""
    levels = np.unique(nonzero_scores.round(4))
    if not 1 < len(levels) <= min(_MAX_DISCRETE_LEVELS, len(nonzero_scores) / 2):
        return False
    step = np.median(np.diff(levels))
    return bool((np.abs(nonzero_scores) < 1.5 * step).mean() >= 0.01)


def _find_nonzero_voxels(images: list[Volumes]) -> NDArray[np.bool_]:
    is_nonzero = np.zeros(images[0].grid.size, bool)
    for image in [image for image in images if image.grid.shape == images[0].grid.shape][: 5 * _MIN_MAPS_FOR_COVERAGE]:
        for volume in image.iter_volumes(list(range(min(image.n_volumes, 5 * _MIN_MAPS_FOR_COVERAGE)))):
            is_nonzero |= np.nan_to_num(volume) != 0
    return is_nonzero
