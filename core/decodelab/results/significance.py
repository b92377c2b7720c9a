"""The files and the words of a test, whether of one subject or of a group."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from decodelab.geometry.grid import Grid
from decodelab.inference.corrections import Inference, Neighbours, Values, clusters_of, neighbours_of
from decodelab.phrases import format_count
from decodelab.results.summary import Cluster, Tested
from decodelab.results.tables import write_table

_MOST_CLUSTERS_SHOWN = 200
CORRECTED = {
    "tfce": "family-wise corrected by TFCE",
    "cluster_mass": "family-wise corrected by cluster mass",
    "maximum": "family-wise corrected by the maximum statistic",
    "bonferroni": "Bonferroni–Holm corrected",
    "fdr": "corrected for the false discovery rate",
}
CITED_FOR = {
    "tfce": "Smith and Nichols 2009",
    "cluster_mass": "Bullmore et al. 1999",
    "maximum": "Nichols and Holmes 2002",
    "bonferroni": "Holm 1979",
    "fdr": "Benjamini and Hochberg 1995",
}
CORRECTING = ", p values were "
_MAXIMA = {"tfce": "Largest TFCE score", "cluster_mass": "Largest cluster mass", "maximum": "Largest z"}
_LIMITS = {
    "cluster_mass": " A significant cluster holds an effect somewhere, not in each of its voxels.",
    "tfce": " A significant voxel may owe that to its neighbours.",
    "fdr": " Some of what is significant is expected to be false.",
}


@dataclass(frozen=True)
class Voxels:
    """Where the values of a map lie."""

    grid: Grid
    numbers: NDArray[np.intp]

    @cached_property
    def neighbours(self) -> Neighbours:
        return neighbours_of(self.grid, self.numbers)

    def write(self, values: NDArray[np.floating], path: Path) -> None:
        self.grid.make_image(self.grid.unmask(self.numbers, values)).to_filename(path)


def write_test(
    stem: Path,
    values: Values,
    inference: Inference,
    alpha: float,
    meaning: str,
    voxels: Voxels | None,
    label_at: Callable[[int], str] = lambda _voxel: "",
) -> Tested:
    """The files' names start as `stem` does. Without `voxels`, the regions are named ones."""

    def path(ending: str) -> Path:
        return stem.with_name(f"{stem.name}_{ending}")

    is_significant = inference.p_corrected <= alpha * (1 + 1e-9)
    n_significant, n_tested = int(is_significant.sum()), int(np.isfinite(inference.p).sum())
    level = f"p ≤ {alpha:g}" + f", {CORRECTED[inference.correction]}" * (n_tested > 1)
    tested = Tested(outcome="", meaning=meaning, alpha=alpha, n_significant=n_significant)
    if n_tested > 1:
        tested.meaning += _LIMITS.get(inference.correction, "")
    if inference.maxima is not None and n_tested > 1:
        tested.maxima_label = _MAXIMA[inference.correction]
        write_table(pd.DataFrame({"value": inference.maxima}), path("maxima.tsv"))
    if not voxels:
        tested.p, tested.p_corrected = (finite_or_none(own) for own in (inference.p, inference.p_corrected))
        if len(values) == 1 and n_tested:
            tested.outcome = (
                f"p = {inference.p[0]:.2g}, which is {'' if n_significant else 'not '}significant at {alpha:g}."
            )
        else:
            tested.outcome = f"Significant in {n_significant} of {format_count(n_tested, 'ROI')} ({level})."
        return tested

    maps = {"statistic": inference.statistic, "p": inference.p, "p_corrected": inference.p_corrected}
    for ending, own in (maps | {"significant": np.where(is_significant, values, np.nan)}).items():
        voxels.write(own, path(f"{ending}.nii.gz"))
    clusters = _clusters(values, inference, is_significant, voxels, label_at)
    write_table(_cluster_table(clusters), path("clusters.tsv"))
    tested.clusters = clusters[:_MOST_CLUSTERS_SHOWN]
    found = f"Significant in {format_count(len(clusters), 'cluster')} of {format_count(n_significant, 'voxel')} in all"
    tested.outcome = f"{found if clusters else 'Significant nowhere'} ({level})."
    return tested


def correction_sentence(correction: str, alpha: float, cluster_p: float, regions: str) -> str:
    """For a methods paragraph."""
    forming = f", with clusters formed at p ≤ {cluster_p:g}" * (correction == "cluster_mass")
    how = f"{CORRECTED[correction]} ({CITED_FOR[correction]}){forming}"
    return f"Across {regions}{CORRECTING}{how}, and counted as significant at p ≤ {alpha:g}."


def finite_or_none(values: Values) -> list[float | None]:
    return [value if np.isfinite(value) else None for value in values.tolist()]


def _clusters(
    values: Values,
    inference: Inference,
    is_significant: NDArray[np.bool_],
    voxels: Voxels,
    label_at: Callable[[int], str],
) -> list[Cluster]:
    """The largest first. Opposite signs never share one."""
    clusters, statistic = [], inference.statistic
    for side in (statistic >= 0, statistic < 0):
        inside = np.flatnonzero(is_significant & side)
        inside = inside[np.argsort(-np.abs(statistic[inside]), kind="stable")]
        table = pd.DataFrame({"voxel": inside, "p": inference.p_corrected[inside]})
        by_cluster = table.groupby(clusters_of(inside, voxels.neighbours))
        for peak, size, p in zip(by_cluster["voxel"].first(), by_cluster.size(), by_cluster["p"].min(), strict=True):
            clusters.append(
                Cluster(
                    n_voxels=size,
                    volume_mm3=round(size * abs(np.linalg.det(voxels.grid.affine)), 3),
                    value=values[peak],
                    statistic=statistic[peak],
                    mm=voxels.grid.compute_positions(voxels.numbers[[peak]])[0].round(2).tolist(),
                    p_corrected=p,
                    label=label_at(peak),
                )
            )
    return sorted(clusters, key=lambda cluster: (-cluster.n_voxels, -abs(cluster.statistic)))


def _cluster_table(clusters: list[Cluster]) -> pd.DataFrame:
    rows = [cluster.model_dump() | dict(zip("xyz", cluster.mm, strict=True)) for cluster in clusters]
    return pd.DataFrame(rows, columns=["n_voxels", "volume_mm3", "value", "statistic", *"xyz", "p_corrected", "label"])
