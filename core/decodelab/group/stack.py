"""All subjects' scores over the regions that all of them have."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from decodelab.findings import Finding, make_input_error
from decodelab.geometry.grid import Grid
from decodelab.geometry.smoothing import smooth_maps
from decodelab.group.plan import GroupPlan
from decodelab.group.scores import Scores
from decodelab.group.template import Placed, Resampler, common_grid
from decodelab.group.zeros import remove_zero_background
from decodelab.inference.nulls import Maps
from decodelab.io.images.orientation import require_orientation
from decodelab.phrases import format_count
from decodelab.results.significance import Voxels
from decodelab.utils.arrays import allocate_on_disk

_ROWS_AT_ONCE = 64
_MUCH_LOST = 0.2


@dataclass(frozen=True)
class Stack:
    maps: Maps
    """Each subject's `rows_used` in turn. Where two analyses are compared, their difference."""
    true: Maps
    """(subject, region)"""
    voxels: Voxels | None = None
    coverage: NDArray[np.float32] | None = None
    """Over the whole grid: how many subjects have a score there."""
    findings: tuple[Finding, ...] = ()


def stack_scores(plan: GroupPlan) -> Stack:
    starts = np.cumsum([0, *plan.rows_used])
    if not plan.region_names:
        return _of_maps(plan, starts)
    first, *minus = [
        np.vstack([_of_rois(own, n, plan.region_names) for own, n in zip(source.values(), plan.rows_used, strict=True)])
        for source in plan.sources
    ]
    maps = first - minus[0] if minus else first
    return Stack(maps, maps[starts[:-1]])


def _of_rois(scores: Scores, n_rows: int, names: list[str]) -> Maps:
    rows = scores.rows(n_rows)[:, [scores.region_names.index(name) for name in names]]
    return np.where(np.isnan(rows), rows[0], rows)


def _placed(scores: Scores) -> Placed:
    space = scores.space()
    assert space
    return Placed(scores.grid, scores.voxels(), space)


def _of_maps(plan: GroupPlan, starts: NDArray[np.intp]) -> Stack:
    """One subject is in memory at a time, so each is placed anew for the grid, for the coverage and for its maps."""
    settings = plan.settings
    mask = plan.images[settings.mask] if settings.mask else None
    resolved = [remove_zero_background(source, mask) for source in plan.sources]
    findings = [finding for _, source_findings in resolved for finding in source_findings]
    plan = replace(plan, sources=[source for source, _ in resolved])
    if not all(len(scores.voxels()) for source in plan.sources for scores in source.values()):
        raise make_input_error("empty_mask", "A subject has no score within the mask.", "Check the mask's space.")
    grid = common_grid(map(_placed, plan.sources[0].values()), settings.voxel_mm)
    for name, scores in (item for source in plan.sources for item in source.items()):
        if grid.describe_difference(scores.grid):
            require_orientation(scores.grid, f"the map of {name}")
    coverage = _coverage(plan, grid)
    in_mask = np.ones(grid.size, bool)
    if mask:
        in_mask = mask.resample(grid, np.arange(grid.size), mask.mask) > 0
    shared = np.flatnonzero((coverage == len(plan.subjects)) & in_mask)
    if not len(shared):
        message = "No voxel has a score in every subject" + " and lies in the mask" * bool(settings.mask) + "."
        raise make_input_error(
            "empty_mask", message, "Check each subject's overlay on the template, and leave out the odd ones."
        )

    maps = _resampled(plan, starts, grid, shared)
    lost = int(((coverage > len(plan.subjects) / 2) & in_mask).sum()) - len(shared)
    return Stack(maps, maps[starts[:-1]], Voxels(grid, shared), coverage, (*findings, *_of_coverage(len(shared), lost)))


def _coverage(plan: GroupPlan, grid: Grid) -> NDArray[np.float32]:
    coverage = np.zeros(grid.size, np.float32)
    for name in plan.subjects:
        covered = np.concatenate([Resampler(_placed(source[name]), grid).covered for source in plan.sources])
        coverage += np.bincount(covered, minlength=grid.size) == len(plan.sources)
    return coverage


def _resampled(plan: GroupPlan, starts: NDArray[np.intp], grid: Grid, shared: NDArray[np.intp]) -> Maps:
    maps, fwhm_mm = allocate_on_disk((int(starts[-1]), len(shared))), plan.settings.smoothing_mm
    for sign, source in zip((1, -1), plan.sources, strict=False):
        for scores, start, n_rows in zip(source.values(), starts, plan.rows_used, strict=False):
            resample, rows = Resampler(_placed(scores), grid), scores.rows(n_rows)
            columns = np.searchsorted(resample.covered, shared)
            for first in range(0, n_rows, _ROWS_AT_ONCE):
                own = resample(rows[first : first + _ROWS_AT_ONCE])
                own = smooth_maps(grid, resample.covered, own, fwhm_mm) if fwhm_mm else own
                maps[start + first : start + first + len(own)] += sign * own[:, columns]
    return maps


def _of_coverage(n_shared: int, n_lost: int) -> Iterator[Finding]:
    if n_lost:
        yield Finding(
            severity="warning" if n_lost > _MUCH_LOST * (n_shared + n_lost) else "note",
            code="low_coverage",
            message=f"Not tested: {format_count(n_lost, 'voxel')} that most subjects cover, but not all.",
            remedy="The coverage map shows where.",
        )
