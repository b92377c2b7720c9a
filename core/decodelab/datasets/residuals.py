"""The residuals of a GLM, from which the noise covariance of voxels is estimated."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel


class ResidualRun(BaseModel):
    samples: list[int]
    """The rows of the dataset that were estimated in it."""
    start: int
    stop: int
    """Its interval on the concatenated time axis of all runs."""
    dof: float

    @property
    def n_volumes(self) -> int:
        return self.stop - self.start

    @property
    def times(self) -> slice:
        return slice(self.start, self.stop)


@dataclass(frozen=True)
class Residuals:
    runs: list[ResidualRun]
    values: NDArray[np.float32]
    """Shape (n_voxels, n_volumes), so that a voxel is contiguous in the file."""
    regressors: NDArray[np.float32] | None
    """(sample, time within its run), where the design matrix is known."""

    def select_runs(self, samples: NDArray[np.intp]) -> list[ResidualRun]:
        return [run for run in self.runs if np.isin(run.samples, samples).any()]

    def save(self, directory: Path) -> None:
        np.save(directory / "residuals.npy", self.values)
        if self.regressors is not None:
            np.save(directory / "regressors.npy", self.regressors)

    @classmethod
    def load(cls, directory: Path, runs: list[ResidualRun]) -> Residuals:
        path = directory / "regressors.npy"
        regressors = np.load(path, mmap_mode="r") if path.is_file() else None
        return cls(runs, np.load(directory / "residuals.npy", mmap_mode="r"), regressors)
