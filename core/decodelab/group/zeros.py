"""Separation of zero scores from the zero background, in maps that were imported without their analysis mask."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import binary_dilation, binary_fill_holes
from scipy.stats import binom

from decodelab.findings import Finding
from decodelab.group.scores import Scores
from decodelab.io.input_images import InputImage
from decodelab.phrases import format_count

_MIN_SUBJECTS_ON_GRID = 3
_IN_SLICE_NEIGHBOURS = np.array([[0, 1, 0], [1, 1, 1], [0, 1, 0]])[..., None]

type _Mask = NDArray[np.bool_]
"""Shape (grid.size,)."""


def remove_zero_background(
    subjects: dict[str, Scores], mask: InputImage | None
) -> tuple[dict[str, Scores], list[Finding]]:
    """Restrict each map that `has_ambiguous_zeros` to the voxels in which it has scores.

    With `mask`, which is in the template's space, these are its voxels. Otherwise they are inferred, and the finding
    counts the zeros on either side.
    """
    ambiguous = {name: scores for name, scores in subjects.items() if scores.has_ambiguous_zeros}
    if not ambiguous:
        return subjects, []
    nonzero = {name: _find_nonzero(scores) for name, scores in ambiguous.items()}
    coverage: dict[str, _Mask] = {}
    for names in _group_by_grid(ambiguous):
        first, is_nonzero = ambiguous[names[0]], np.array([nonzero[name] for name in names])
        if mask:
            # A mask may exceed the analysed volume, where every subject is 0.
            is_analysed = is_nonzero.any(axis=0) if len(names) >= _MIN_SUBJECTS_ON_GRID else True
            coverage |= {name: _resample_mask(mask, ambiguous[name]) & is_analysed for name in names}
        else:
            coverage |= zip(names, _infer_coverage(is_nonzero, first.grid.shape), strict=True)
    restricted = subjects | {name: _restrict_voxels(scores, coverage[name]) for name, scores in ambiguous.items()}
    if mask:
        return restricted, []
    kept_count = sum(int((coverage[name] & ~nonzero[name]).sum()) for name in ambiguous)
    dropped_count = sum(int((~coverage[name])[scores.voxels()].sum()) for name, scores in ambiguous.items())
    finding = Finding(
        severity="warning",
        code="inferred_mask",
        message=f"The maps of {format_count(len(ambiguous), 'subject')} have 0 both as a score and outside the "
        f"analysis mask, which was inferred from them: {kept_count:,} zeros count as scores, and {dropped_count:,} "
        "as outside.",
        remedy="Give the analysis mask as “Small-volume mask” (mask), or put it beside the maps as mask.nii.",
    )
    return restricted, [finding]


def _find_nonzero(scores: Scores) -> _Mask:
    is_nonzero = np.zeros(scores.grid.size, bool)
    is_nonzero[scores.voxels()] = scores.rows(scores.n_rows).any(axis=0)
    return is_nonzero


def _group_by_grid(subjects: dict[str, Scores]) -> list[list[str]]:
    """Group the subjects in whom a voxel index is the same position in the template."""
    groups, warped = defaultdict[str, list[str]](list), []
    for name, scores in subjects.items():
        if (space := scores.space()) and space.has_warp:
            warped.append([name])
        else:
            peers = (first for first in groups if not scores.grid.describe_difference(subjects[first].grid))
            groups[next(peers, name)].append(name)
    return [*groups.values(), *warped]


def _resample_mask(mask: InputImage, scores: Scores) -> _Mask:
    voxels, space = np.arange(scores.grid.size), scores.space()
    if space and space.has_warp:
        return mask.grid.sample_nearest(space.to_template(scores.grid.compute_positions(voxels)), mask.mask) > 0
    return mask.resample(scores.grid, voxels, mask.mask) > 0


def _infer_coverage(is_nonzero: NDArray[np.bool_], shape: tuple[int, int, int]) -> list[_Mask]:
    """Return each subject's analysis mask from where the maps are not 0, shape (n_subjects, grid.size).

    A zero is a score if it is adjacent to or enclosed by the subject's other scores, and the voxel is not 0 in more
    subjects than chance explains. Without other subjects on the grid, only enclosed zeros are scores.
    """
    volumes = [row.reshape(shape, order="F") for row in is_nonzero]
    enclosed = [binary_fill_holes(volume, _IN_SLICE_NEIGHBOURS) for volume in volumes]
    if len(volumes) < _MIN_SUBJECTS_ON_GRID:
        return [volume.ravel(order="F") for volume in enclosed]
    zero_counts = (~is_nonzero).sum(axis=0)
    is_in_most = zero_counts < len(volumes) / 2
    zero_rate = zero_counts[is_in_most].mean() / len(volumes) if is_in_most.any() else 0
    max_zero_count = min(binom.isf(0.05 / max(1, int(is_in_most.sum())), len(volumes), zero_rate), len(volumes) - 1)
    near = [filled | binary_dilation(filled, np.ones((3, 3, 3))) for filled in enclosed]
    return [
        row | (volume.ravel(order="F") & (zero_counts <= max_zero_count))
        for row, volume in zip(is_nonzero, near, strict=True)
    ]


def _restrict_voxels(scores: Scores, coverage: _Mask) -> Scores:
    is_kept = coverage[scores.voxels()]
    voxels = scores.voxels()[is_kept]
    return replace(
        scores, voxels=lambda: voxels, rows=lambda count: scores.rows(count)[:, is_kept], has_ambiguous_zeros=False
    )
