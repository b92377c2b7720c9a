"""Voxels that were chosen with the very samples that are tested (Kriegeskorte et al. 2009).

Nothing in an image says how it was made. But one from these data agrees with their noise, which no other can.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import binary_dilation

from decodelab.analysis.audit.audited import Audited
from decodelab.decoding.steps.selections import External
from decodelab.design.association import means_within
from decodelab.design.relabelling import is_constant_within
from decodelab.findings import Finding
from decodelab.regions.definitions import TopRoi
from decodelab.regions.rois import NamedRegions, Roi, region_label

type Values = NDArray[np.float64]
type Voxels = NDArray[np.intp]

_MOST_VOXELS, _FEWEST_VOXELS = 2000, 200
_FEWEST_IN_ROI, _MOST_ROIS = 20, 20
_MOST_COMPARISONS = 30
# Of correlations, beyond what the data's own reliability allows an independent image.
_MARGIN = 0.25
_REMEDY = (
    "Voxels that were chosen with the tested samples give high scores even in noise. "
    "Use anatomy or other runs, or let “Feature selection” choose within each fold."
)
_IF_NOT = " If it is independent, say so as its origin."


def of_rois(audited: Audited) -> Finding | None:
    settings, regions = audited.plan.placed_regions, audited.plan.regions
    if not isinstance(settings, Roi) or settings.origin == "independent" or not audited.design.test.any():
        return None
    if settings.origin == "same_data":
        return audited.finding("circular_roi", "The ROIs were made from these data.", _REMEDY)
    if len(audited.plan.designs) > _MOST_COMPARISONS:
        return None
    for roi in settings.rois:
        if isinstance(roi, TopRoi) and (message := _of_map(audited, str(roi.image))):
            return audited.finding("circular_roi", message, _REMEDY + _IF_NOT)
    if isinstance(regions, NamedRegions) and len(regions) <= _MOST_ROIS and len(audited.design.classes) <= 2:
        for name, voxels in zip(regions.names, regions.voxels, strict=True):
            if _is_thresholded(audited, voxels):
                message = f"The edge of “{region_label(name)}” follows these samples' own contrast, as if made from it."
                return audited.finding("circular_roi", message, _REMEDY + _IF_NOT)
    return None


def of_rankings(audited: Audited) -> Finding | None:
    """One volume for each fold is meant to come from that fold's training samples."""
    stages = [stage for stage in audited.plan.analysis.selection if isinstance(stage, External)]
    for stage in stages if audited.design.test.any() else []:
        if stage.origin == "same_data":
            return audited.finding("circular_ranking", "The ranking was made from these data.", _REMEDY)
        if stage.origin == "unsaid" and len(stage.images) == 1 and (message := _of_map(audited, stage.images[0])):
            return audited.finding("circular_ranking", message, _REMEDY + _IF_NOT)
    return None


def _of_map(audited: Audited, reference: str) -> str | None:
    dataset, image = audited.plan.dataset, audited.plan.source.images[reference]
    values = image.resample(dataset.grid, dataset.voxels, image.volumes[0])
    voxels = _some(np.flatnonzero(np.isfinite(values) & (values != 0)))
    is_odd = np.unique(audited.runs, return_inverse=True)[1] % 2 == 1
    if len(image.volumes) > 1 or len(voxels) < _FEWEST_VOXELS or not is_odd.any():
        return None
    patterns, labels = _patterns(audited, voxels), audited.design.regressors
    # Of the signed effects. That of their size would be lower, but grows faster than this formula lets it.
    halves = max(0, _correlation(*(_effects(patterns[half], labels[half]).ravel() for half in (is_odd, ~is_odd))))
    reliability, effects = 2 * halves / (1 + halves), _effects(patterns, labels)
    statistics = [np.linalg.norm(effects, axis=0), *effects[: int(len(effects) <= 2)]]
    agreement = max(abs(_correlation(values[voxels], statistic)) for statistic in statistics)
    if agreement > max(0.5, np.sqrt(reliability) + _MARGIN * (1 - reliability)):
        return (
            f"{image.name} seems to be made from these data: it agrees with their own contrast "
            f"(r = {agreement:.2f}) far better than their odd and even runs do (r = {halves:.2f})."
        )
    return None


def _is_thresholded(audited: Audited, inside: Voxels) -> bool:
    """Whether the contrast is all but everywhere higher inside than just outside, and only just."""
    dataset = audited.plan.dataset
    around = binary_dilation(dataset.grid.unmask(dataset.voxels[inside], 1) == 1).ravel(order="F")[dataset.voxels]
    around[inside] = False
    if min(len(inside), around.sum()) < _FEWEST_IN_ROI:
        return False
    within, without = (
        np.abs(_effects(_patterns(audited, _some(voxels)), audited.design.regressors)[0])
        for voxels in (inside, np.flatnonzero(around))
    )
    share_higher = np.searchsorted(np.sort(without), within).mean() / len(without)
    return bool(share_higher > 0.93 and np.quantile(within, 0.25) < 2 * np.quantile(without, 0.95))


def _some(voxels: Voxels) -> Voxels:
    return voxels[:: max(1, -(-len(voxels) // _MOST_VOXELS))]


def _patterns(audited: Audited, voxels: Voxels) -> Values:
    """Less each run's mean and scaled, as a t map is."""
    patterns = np.asarray(audited.plan.dataset.patterns)[np.ix_(audited.design.samples, voxels)].astype(np.float64)
    runs = np.unique(audited.runs, return_inverse=True)[1]
    if not is_constant_within(audited.design.labels, runs):
        patterns -= means_within(patterns, runs)[runs]
    return patterns / np.maximum(patterns.std(axis=0), 1e-30)


def _effects(patterns: Values, labels: Values) -> Values:
    """(class, voxel): each one's departure from the mean, or the slope on a target."""
    return (labels - labels.mean(axis=0)).T @ patterns


def _correlation(first: NDArray[np.floating], second: NDArray[np.floating]) -> float:
    with np.errstate(invalid="ignore", divide="ignore"):
        return float(np.nan_to_num(np.corrcoef(first, second)[0, 1]))
