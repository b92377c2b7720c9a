"""p values from a null distribution, and their correction for testing many regions."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from decodelab.findings import make_input_error
from decodelab.geometry.grid import Grid
from decodelab.inference.nulls import Maps, Null
from decodelab.inference.settings import Correction, CorrectionChoice

type Values = NDArray[np.float64]
type Neighbours = NDArray[np.int32]

# Scores that differ by less than this share of a region's largest are tied: float32 sums differ by their order.
TIE = 2e-6
_VALUES_AT_ONCE = 2**22


@dataclass(frozen=True)
class Inference:
    """For each region; NaN where its score is undefined."""

    statistic: Values
    p: Values
    p_corrected: Values
    correction: Correction
    maxima: Values | None = None
    """Of each row, for a correction of the family-wise error by resampling."""


def chosen_correction(choice: CorrectionChoice, usual: Correction, *, has_neighbours: bool) -> Correction:
    if choice == "auto":
        return usual if has_neighbours or usual == "bonferroni" else "maximum"
    if choice in ("tfce", "cluster_mass") and not has_neighbours:
        raise make_input_error("bad_correction", "ROIs form no clusters.", "Correct by the maximum statistic, or FDR.")
    return choice


def require_reachable(cluster_p: float, n_rows: int) -> None:
    if cluster_p * n_rows < 1 - 1e-9:
        message = f"No voxel can reach the cluster-forming p of {cluster_p:g}: the smallest p is {1 / n_rows:.2g}."
        raise make_input_error(
            "bad_correction", message, "Correct by TFCE or the maximum statistic, or use more relabellings."
        )


def neighbours_of(grid: Grid, voxels: NDArray[np.intp]) -> Neighbours:
    """The six that share a face, as places in `voxels`."""
    place, indices = np.full(np.add(grid.shape, 2), -1, np.int32), grid.unravel_voxels(voxels) + 1
    place[*indices.T] = np.arange(len(voxels))
    return np.column_stack([place[*(indices + step).T] for step in [*np.eye(3, dtype=int), *-np.eye(3, dtype=int)]])


def adjusted(statistic: Values, p: Values, correction: Correction) -> Inference:
    """By Holm's steps, or by those of Benjamini and Hochberg."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    n, ranks, corrected = len(order), np.arange(1, len(order) + 1), np.full(len(p), np.nan)
    if correction == "fdr":
        corrected[order] = np.minimum.accumulate((p[order] * n / ranks)[::-1])[::-1]
    else:
        corrected[order] = np.maximum.accumulate(p[order] * (n + 1 - ranks))
    return Inference(statistic, p, np.minimum(corrected, 1), correction)


def infer(
    null: Null, correction: Correction, neighbours: Neighbours | None, cluster_p: float, *, has_one_scale: bool
) -> Inference:
    """Each region is z-scored over all rows, the true one among them, so that noisy regions do not rule the maxima.

    Scores that have one scale, as accuracies do, all take the median spread. A strong effect widens its own null
    distribution, and would otherwise score lower than noise.
    """
    scales = _Scales.of(null, cluster_p if correction == "cluster_mass" else None, has_one_scale)
    [true_z] = scales.z(null.part(slice(1), slice(None)), undefined=0)
    statistic = np.where(np.isnan(scales.p), np.nan, true_z)
    if correction in ("fdr", "bonferroni"):
        return adjusted(statistic, scales.p, correction)
    enhanced = _enhanced_rows(null, scales, true_z, correction, neighbours)
    true = next(enhanced)
    maxima = np.array([true.max(), *(row.max() for row in enhanced)])
    n_reaching = len(maxima) - np.searchsorted(np.sort(maxima), true - 1e-5 * np.abs(true))
    return Inference(
        statistic, scales.p, np.where(np.isnan(scales.p), np.nan, n_reaching / len(maxima)), correction, maxima
    )


def clusters_of(voxels: NDArray[np.intp], neighbours: Neighbours) -> NDArray[np.intp]:
    """For each of `voxels`, a number that it shares with those that it is connected to."""
    from decodelab.kernels.clusters import last_heads, merge_tree

    return last_heads(merge_tree(voxels, neighbours)[0]).astype(np.intp)


@dataclass(frozen=True)
class _Scales:
    p: Values
    centres: NDArray[np.float32]
    inverse_spreads: NDArray[np.float32]
    cluster_floors: NDArray[np.float32]
    """In z."""

    @classmethod
    def of(cls, null: Null, cluster_p: float | None, has_one_scale: bool) -> _Scales:
        n_rows, n_regions = null.shape
        p, centres, spreads, floors = np.zeros((4, n_regions))
        step = max(1, _VALUES_AT_ONCE // n_rows)
        for regions in (slice(start, start + step) for start in range(0, n_regions, step)):
            values = np.array(null.part(slice(None), regions).T, order="C")
            values = np.abs(values, out=values) if null.is_two_sided else values
            is_undefined, true = np.isnan(values), values[:, :1].copy()
            if is_undefined.any():  # a relabelling without a score counts as a tie
                values = np.nan_to_num(np.where(is_undefined, true, values))
            tie = TIE * np.maximum(values.max(axis=1), -values.min(axis=1))
            p[regions] = np.where(is_undefined[:, 0], np.nan, (values >= true - tie[:, None]).mean(axis=1))
            centres[regions] = 0 if null.is_two_sided else values.mean(axis=1, dtype=np.float64)
            values -= centres[regions, None].astype(np.float32)
            spread = np.sqrt(np.einsum("vr,vr->v", values, values, dtype=np.float64) / n_rows)
            spreads[regions] = np.where((spread > tie) & ~is_undefined[:, 0], spread, np.inf)
            if cluster_p:
                below = n_rows - 1 - int(cluster_p * n_rows + 1e-9)
                values.partition(below, axis=1)
                floors[regions] = values[:, below] + tie
        if has_one_scale and (varies := np.isfinite(spreads)).any():
            spreads[varies] = np.median(spreads[varies])
        return cls(p, *(own.astype(np.float32) for own in (centres, 1 / spreads, floors.clip(0) / spreads)))

    def z(self, maps: Maps, undefined: Maps | float) -> Maps:
        z = (maps - self.centres) * self.inverse_spreads
        np.copyto(z, undefined, where=np.isnan(z))
        return z


def _enhanced_rows(
    null: Null, scales: _Scales, true_z: Maps, correction: Correction, neighbours: Neighbours | None
) -> Iterator[Values]:
    """Here too, a relabelling without a score counts as a tie."""
    n_rows, n_regions = null.shape
    step = max(1, _VALUES_AT_ONCE // n_regions)
    for start in range(0, n_rows, step):
        for z in np.ascontiguousarray(scales.z(null.part(slice(start, start + step), slice(None)), true_z)):
            if correction == "maximum":
                yield np.abs(z) if null.is_two_sided else z
                continue
            assert neighbours is not None
            enhanced = np.zeros(n_regions)
            for side in (z, -z) if null.is_two_sided else (z,):
                inside = np.flatnonzero(side > scales.cluster_floors)
                if correction == "tfce":
                    inside = inside[np.argsort(-side[inside])]
                enhanced[inside] = _enhanced(side[inside], inside, correction, neighbours)
            yield enhanced


def _enhanced(heights: Maps, voxels: NDArray[np.intp], correction: Correction, neighbours: Neighbours) -> Values:
    from decodelab.kernels.clusters import merge_tree, tfce

    if correction == "tfce":
        return tfce(heights, *merge_tree(voxels, neighbours))
    clusters = clusters_of(voxels, neighbours)
    return np.bincount(clusters, heights)[clusters].astype(np.float64)
