"""Loading and validation of GLM residuals, from which the noise covariance of voxels is estimated."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from decodelab.datasets.residuals import ResidualRun, Residuals
from decodelab.findings import InputError, make_input_error
from decodelab.io.images.volumes import Volumes
from decodelab.limits import MAX_RESIDUAL_VALUES
from decodelab.utils.arrays import allocate_on_disk

type Series = NDArray[np.float32]
"""Shape (n_volumes, n_voxels)."""

_BLOCK_VOXELS = 4096


@dataclass(frozen=True)
class ResidualSource:
    """The location of one run's residuals, before they are read."""

    name: str
    samples: list[int]
    n_volumes: int
    dof: float
    regressors: NDArray[np.floating] | None
    """Shape (n_volumes, len(samples))."""
    read: Callable[[NDArray[np.intp]], Series]
    """Reads the series at the given flat voxel indices."""
    images: list[Volumes] = field(default_factory=list)
    design_file: Path | None = None
    """A separate design matrix file, whose hash belongs in the provenance."""


def make_residual_source(
    volumes: list[tuple[Volumes, list[int]]], samples: list[int], dof: float, regressors: NDArray[np.floating] | None
) -> ResidualSource:
    """`volumes` pairs each image with the indices of the volumes to read from it."""
    n_volumes = sum(len(indices) for _, indices in volumes)

    def read(voxels: NDArray[np.intp]) -> Series:
        series = allocate_on_disk((n_volumes, len(voxels)))
        for row, volume in enumerate(volume for image, indices in volumes for volume in image.iter_volumes(indices)):
            series[row] = volume[voxels]
        return series

    return ResidualSource(
        volumes[0][0].path.name, samples, n_volumes, dof, regressors, read, [image for image, _ in volumes]
    )


def make_residuals_error(message: str) -> InputError:
    return make_input_error("bad_residuals", message, "Use the residuals of the same model as the patterns.")


def load_residuals(sources: list[ResidualSource], voxels: NDArray[np.intp], n_samples: int) -> Residuals:
    """Read all runs at `voxels` into a disk-backed array, shape (n_voxels, n_volumes of all runs)."""
    ends = np.cumsum([run.n_volumes for run in sources]).tolist()
    if ends[-1] * len(voxels) > MAX_RESIDUAL_VALUES:
        raise make_input_error("too_large", f"There are over {MAX_RESIDUAL_VALUES:,} residuals.", "Use a smaller mask.")
    values, runs = allocate_on_disk((len(voxels), ends[-1])), []
    regressors = np.zeros((n_samples, max(run.n_volumes for run in sources)), np.float32)
    for run, end in zip(sources, ends, strict=True):
        if run.dof < 1 or (run.regressors is not None and len(run.regressors) != run.n_volumes):
            raise make_residuals_error(
                f"{run.name} has {run.n_volumes} volumes, which does not fit the model of its run."
            )
        runs.append(ResidualRun(samples=run.samples, start=end - run.n_volumes, stop=end, dof=run.dof))
        series = run.read(voxels)
        for start in range(0, len(voxels), _BLOCK_VOXELS):
            block = series[:, start : start + _BLOCK_VOXELS]
            if not np.isfinite(block).all():
                raise make_residuals_error(f"{run.name} is NaN or infinite within the mask.")
            values[start : start + _BLOCK_VOXELS, runs[-1].times] = block.T
        if run.images:
            _require_no_effects(run, series)
        if run.regressors is not None:
            regressors[run.samples, : run.n_volumes] = run.regressors.T
    return Residuals(runs, values, regressors if all(run.regressors is not None for run in sources) else None)


def _require_no_effects(run: ResidualSource, series: Series) -> None:
    """By chance, k regressors explain k / n of a time series. Of their own residuals they explain almost 0."""
    subset = np.asarray(series[:, :: max(1, series.shape[1] // 500)], np.float64)
    subset = subset[:, subset.any(axis=0)]
    design = np.ones((run.n_volumes, 1)) if run.regressors is None else run.regressors
    if subset.size:
        explained = ((design @ np.linalg.lstsq(design, subset)[0]) ** 2).sum(axis=0) / (subset**2).sum(axis=0)
        if np.median(explained) < (0.5 if run.regressors is None else 0.5 * design.shape[1] / run.n_volumes):
            return
    raise make_residuals_error(f"{run.name} is empty, or still holds what the model explains.")
