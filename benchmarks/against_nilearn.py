"""CPU time per sphere, beside nilearn's SearchLight with the same estimator, folds and data."""

import time
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
import pandas as pd
from nilearn.decoding import SearchLight
from numpy.typing import NDArray
from sklearn.model_selection import LeaveOneGroupOut
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import decodelab
from benchmarks.workloads import PAPER_SCALED, SMALL, WORKLOADS, Workload
from decodelab.warm_up import warm_up

_PEER_CENTRES = 150


def measure(scratch: Path) -> Iterator[str]:
    warm_up()
    decodelab.run(SMALL.write(scratch / "warm-up"), scratch / "warmed-up")  # imports what writes a result
    yield "| Workload | Spheres | DecodeLab | nilearn | Ratio | Equal scores |"
    yield "| --- | --: | --: | --: | --: | --: |"
    for number, workload in enumerate(WORKLOADS):
        folder, out = scratch / f"data-{number}", scratch / f"out-{number}"
        analysis = workload.write(folder)
        started = time.process_time()
        decodelab.run(analysis, out, workers=1)
        ours = (time.process_time() - started) / workload.n_voxels

        theirs, scores = time_nilearn(folder, workload.radius, _svm(workload), "condition", _PEER_CENTRES)
        equal = np.isclose(_load(out / "accuracy.nii.gz").get_fdata(), 100 * scores)[np.isfinite(scores)].mean()
        yield (
            f"| {workload.name} | {workload.n_voxels:,} | {ours * 1e6:,.1f} µs | {theirs * 1e3:.1f} ms "
            f"| {theirs / ours:,.0f}× | {equal:.1%} |"
        )
    yield _per_relabelling(scratch)


def _per_relabelling(scratch: Path) -> str:
    workload = replace(PAPER_SCALED, n_voxels=50_000)
    analysis = workload.write(scratch / "permuted") | {"test": {"kind": "permutation"}}
    started = time.process_time()
    decodelab.run(analysis, scratch / "permuted-out", workers=1)
    ours = (time.process_time() - started) / workload.n_voxels / 2 ** (workload.n_runs - 1)
    theirs, _ = time_nilearn(scratch / "permuted", workload.radius, _svm(workload), "condition", _PEER_CENTRES)
    cells = f"{workload.n_voxels:,} | {ours * 1e6:.2f} µs | {theirs * 1e3:.1f} ms | {theirs / ours:,.0f}×"
    return f"| Default scaling, all 128 labellings with TFCE; for each | {cells} | |"


def _svm(workload: Workload) -> Any:
    estimator = SVC(kernel="linear", break_ties=True)
    if workload.scaling == "none":
        return estimator
    # StandardScaler divides by n and DecodeLab by n - 1, for which this C makes up exactly.
    n_train = workload.n_classes * workload.n_trials * (workload.n_runs - 1)
    return make_pipeline(StandardScaler(), estimator.set_params(C=(n_train - 1) / n_train))


def time_nilearn(
    folder: Path, radius: float, estimator: Any, labels: str | dict[str, float], n_centres: int, **options: Any
) -> tuple[float, NDArray[np.float64]]:
    """The CPU time per sphere, and a map of scores at random centres. `labels` names a column, or maps conditions."""
    mask, samples = _load(folder / "mask.nii"), pd.read_csv(folder / "samples.tsv", sep="\t")
    targets = samples[labels] if isinstance(labels, str) else samples["condition"].map(labels)

    def timed(count: int) -> tuple[float, NDArray[np.float64]]:
        centres = np.zeros(mask.shape, np.uint8)
        centres[*np.random.default_rng(0).choice(np.argwhere(mask.get_fdata()), count, replace=False).T] = 1
        searchlight = SearchLight(
            mask,
            process_mask_img=nib.Nifti1Image(centres, mask.affine),
            radius=(radius - 0.001) * mask.header.get_zooms()[0],  # nilearn includes the boundary
            estimator=estimator,
            **{"cv": LeaveOneGroupOut()} | options,
        )
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):  # of an estimator that is not its own
            started = time.process_time()
            searchlight.fit(_load(folder / "betas.nii"), targets.to_numpy(), groups=samples["run"])
            return time.process_time() - started, np.where(centres, searchlight.scores_, np.nan)

    # nilearn's reading and set-up would weigh on these few centres, so they are taken off its time.
    set_up = min(timed(1)[0] for _ in range(2))
    seconds, scores = timed(1 + n_centres)
    return (seconds - set_up) / n_centres, scores


def _load(path: Path) -> Any:
    return nib.load(path)
