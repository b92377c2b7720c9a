"""Similarity searchlights beside rsatoolbox, and MANOVA beside cvmanova, on one core."""

import contextlib
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import cvmanova
import numpy as np
from numpy.typing import NDArray
from rsatoolbox.data import Dataset as TheirDataset
from rsatoolbox.data.noise import prec_from_measurements, prec_from_residuals
from rsatoolbox.rdm import calc_rdm
from rsatoolbox.util.searchlight import get_searchlight_RDMs
from scipy.ndimage import gaussian_filter
from threadpoolctl import threadpool_limits

import decodelab
from benchmarks.timing import timed
from benchmarks.workloads import Workload, brain
from decodelab.datasets.dataset import Dataset
from decodelab.regions.searchlight import Searchlight, Spheres
from decodelab.warm_up import warm_up

type Regions = list[NDArray[np.uint32]]
type Peer = Callable[[Dataset, Regions], object]

_N_VOLUMES = 120
_USUAL = Workload("8 conditions × 12 runs", n_voxels=30_000, n_classes=8, n_runs=12)
_SHAPES = [
    _USUAL,
    Workload("4 conditions × 6 runs, radius 3", n_voxels=30_000, n_classes=4, n_runs=6, radius=3),
    Workload("40 conditions × 6 runs", n_voxels=3_000, n_classes=40, n_runs=6),
    Workload("4 conditions × 8 runs × 10 trials", n_voxels=1_000, n_classes=4, n_runs=8, n_trials=10),
]
_WITH_GLM = replace(_USUAL, name=f"{_USUAL.name} of {_N_VOLUMES} volumes", n_voxels=2_000)


@dataclass(frozen=True)
class Case:
    name: str
    settings: dict[str, Any]
    peer: Peer
    n_peer_spheres: int


def measure(scratch: Path) -> Iterator[str]:
    warm_up()
    yield "| Searchlight | Data | DecodeLab, per sphere | Peer | Ratio |"
    yield "| --- | --- | --- | --- | --- |"
    model = {"models": [{"kind": "number", "column": "sample"}]}
    correlation = Case("Correlation", {"similarity": {"distance": "correlation"} | model}, _correlation, 2_000)
    crossnobis = Case("Crossnobis, noise from patterns", {"similarity": model}, _crossnobis, 100)
    for number, workload in enumerate(_SHAPES):
        analysis = workload.write(scratch / f"data-{number}")
        for case in (correlation, crossnobis):
            yield _row(case, workload, analysis, decodelab.read_dataset(analysis["data"]["path"]), scratch)

    glms = _Glms(_WITH_GLM)
    for case in (
        Case("Crossnobis, noise from residuals", {"similarity": model}, _crossnobis_of_residuals, 10),
        Case("Cross-validated MANOVA", {"manova": {}}, glms.manova, 50),
    ):
        yield _row(case, _WITH_GLM, _WITH_GLM.settings, glms.dataset, scratch)


def _row(case: Case, workload: Workload, analysis: dict[str, Any], dataset: Dataset, scratch: Path) -> str:
    spheres = Spheres(dataset, Searchlight(kind="searchlight", radius=workload.radius))
    chosen = np.random.default_rng(0).choice(len(spheres), min(case.n_peer_spheres, len(spheres)), replace=False)
    regions = [spheres.block(range(at, at + 1))[0] for at in chosen]
    held = None if "data" in analysis else dataset
    with threadpool_limits(1):
        run = partial(decodelab.run, analysis | case.settings, scratch / "out", dataset=held, workers=1, overwrite=True)
        ours = timed(run) / len(spheres)
        with contextlib.redirect_stderr(io.StringIO()), contextlib.redirect_stdout(io.StringIO()):
            theirs = timed(partial(case.peer, dataset, regions)) / len(regions)
    return f"| {case.name} | {workload.name} | {1e3 * ours:.3g} ms | {1e3 * theirs:.3g} ms | {theirs / ours:.3g}× |"


def _correlation(dataset: Dataset, regions: Regions) -> None:
    get_searchlight_RDMs(dataset.patterns, np.arange(len(regions)), regions, _columns(dataset)["condition"])


def _crossnobis(dataset: Dataset, regions: Regions) -> None:
    """With one noise estimate from all runs, where we make one in each fold."""
    columns = _columns(dataset)
    for voxels in regions:
        own = TheirDataset(dataset.patterns[:, voxels], obs_descriptors=columns)
        calc_rdm(own, "crossnobis", "condition", noise=prec_from_measurements(own, "condition"), cv_descriptor="run")


def _crossnobis_of_residuals(dataset: Dataset, regions: Regions) -> None:
    assert dataset.residuals
    columns = _columns(dataset)
    for voxels in regions:
        own = TheirDataset(dataset.patterns[:, voxels], obs_descriptors=columns)
        noise = prec_from_residuals(dataset.residuals.values[voxels].T)
        calc_rdm(own, "crossnobis", "condition", noise=noise, cv_descriptor="run")


def _columns(dataset: Dataset) -> dict[str, NDArray[Any]]:
    return {name: dataset.samples[name].to_numpy() for name in ("condition", "run")}


class _Glms:
    """Smooth noise in a brain, and a GLM of it in each run."""

    def __init__(self, workload: Workload) -> None:
        rng, (grid, mask), n = np.random.default_rng(0), brain(workload.n_voxels), workload.n_classes
        voxels, runs = np.flatnonzero(mask.ravel(order="F")), range(1, workload.n_runs + 1)
        self._designs = [np.c_[rng.gamma(0.5, size=(_N_VOLUMES, n)), np.ones(_N_VOLUMES)] for _ in runs]
        noise = (gaussian_filter(rng.standard_normal((*mask.shape, _N_VOLUMES)), (0.68, 0.68, 0.68, 0)) for _ in runs)
        self._series = [own.reshape(-1, _N_VOLUMES, order="F")[voxels].T for own in noise]
        betas = [np.linalg.lstsq(*run)[0] for run in zip(self._designs, self._series, strict=True)]
        flat = decodelab.from_arrays(
            np.vstack([own[:n] for own in betas]),
            {"condition": workload.classes * len(runs), "run": np.repeat(runs, n)},
            residuals={run: self._series[at] - self._designs[at] @ betas[at] for at, run in enumerate(runs)},
            designs=dict(zip(runs, self._designs, strict=True)),
        )
        self.dataset = replace(flat, info=flat.info.model_copy(update={"grid": grid}), voxels=voxels)
        self._contrasts, self._dofs = cvmanova.contrasts([n])[0], np.full(len(runs), _N_VOLUMES - n - 1)

    def manova(self, _dataset: Dataset, regions: Regions) -> None:
        cvmanova.cv_manova_region(self._series, self._designs, self._contrasts, self._dofs, regions)
