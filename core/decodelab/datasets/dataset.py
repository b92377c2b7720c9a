"""One subject's data: masked patterns with their sample table, and its directory on disk."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from blake3 import blake3
from natsort import natsorted
from numpy.typing import NDArray
from pydantic import BaseModel

from decodelab.datasets.manifest import ManifestEntry
from decodelab.datasets.regressors import Regressor
from decodelab.datasets.residuals import ResidualRun, Residuals
from decodelab.findings import Finding, InputError
from decodelab.geometry.grid import Grid
from decodelab.geometry.space import Space

MASK_FILE = "mask.nii.gz"
BACKGROUND_FILE = "background.nii.gz"

Holds = Literal["patterns", "distances", "maps"]
"""The last two were computed elsewhere: an RDM in each run with a row in each sample, or a true map and its nulls."""


class OmittedRegressor(BaseModel):
    """A regressor of the GLM that gives no sample."""

    name: str
    run: int | str
    reason: str


class DatasetInfo(BaseModel):
    """The metadata of a dataset, stored as `dataset.json`."""

    format_version: Literal[1] = 1
    source: str
    subject: str = ""
    simulated: bool = False
    grid: Grid
    n_voxels: int
    samples: list[dict[str, int | str]]
    """Each has `condition`, `run` and `file`, and any other columns of a table as text."""
    fingerprints: list[str]
    """A hash of each sample's pattern, by which duplicates are detected."""
    regressors: list[Regressor] = []
    """One for each sample, where the GLM's design matrix is known."""
    excluded: dict[int, str] = {}
    """The rows that no analysis uses, each with its reason."""
    left_out: list[OmittedRegressor] = []
    findings: list[Finding] = []
    residual_runs: list[ResidualRun] = []
    holds: Holds = "patterns"
    input_hashes: dict[str, str]
    entities: dict[str, str] = {}
    """The entities that all samples share, such as `session`, `task` and `space`. Those that vary are columns."""
    manifest: list[ManifestEntry] = []

    @property
    def marks(self) -> list[str]:
        """The hashes of the first pattern, and of its file, which another mask leaves the same."""
        return [*self.fingerprints[:1], *filter(None, [self.input_hashes.get(str(self.samples[0]["file"]))])]

    @property
    def n_residual_volumes(self) -> int:
        return sum(run.n_volumes for run in self.residual_runs)


def compute_fingerprint(pattern: NDArray[np.float32]) -> str:
    return blake3(pattern.view(np.uint8).data).hexdigest()[:16]


@dataclass(frozen=True)
class Dataset:
    info: DatasetInfo
    patterns: NDArray[np.float32]
    """Shape (n_samples, n_voxels)."""
    voxels: NDArray[np.intp]
    """The flat grid index of each column of `patterns`, ascending."""
    anatomy: Callable[[], tuple[Grid, NDArray[np.float32]]] | None = None
    """Reads a volume that shows the brain better than the mean pattern does."""
    residuals: Residuals | None = None
    space: Space | None = None
    """Set if it is declared or discovered. Like edits, it is not stored in the dataset's directory."""

    @property
    def grid(self) -> Grid:
        return self.info.grid

    @cached_property
    def samples(self) -> pd.DataFrame:
        return pd.DataFrame(self.info.samples)

    @cached_property
    def conditions(self) -> list[str]:
        return list(self.samples["condition"].unique())

    @cached_property
    def runs(self) -> list[int | str]:
        return natsorted(self.samples["run"].unique().tolist())

    @cached_property
    def participant(self) -> dict[str, str]:
        """The columns that are constant over all samples, such as those from a table of participants."""
        columns = self.samples.drop(columns=["condition", "run", "file", "volume"], errors="ignore").astype(str)
        return {str(name): cells.iloc[0] for name, cells in columns.items() if cells.nunique() == 1}

    def save(self, directory: Path) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        (directory / "dataset.json").write_text(self.info.model_dump_json(), encoding="utf-8")
        np.save(directory / "patterns.npy", self.patterns)
        np.save(directory / "voxels.npy", self.voxels)
        if self.residuals:
            self.residuals.save(directory)
        self.grid.make_image(self.grid.unmask(self.voxels, 1)).to_filename(directory / MASK_FILE)
        self.save_background(directory)

    def save_background(self, directory: Path) -> None:
        grid, background = self._read_background()
        grid.make_image(background).to_filename(directory / BACKGROUND_FILE)

    @classmethod
    def load(cls, directory: Path) -> Dataset:
        info = DatasetInfo.model_validate_json((directory / "dataset.json").read_bytes())
        residuals = Residuals.load(directory, info.residual_runs) if info.residual_runs else None
        return cls(
            info, np.load(directory / "patterns.npy", mmap_mode="r"), np.load(directory / "voxels.npy"), None, residuals
        )

    def _read_background(self) -> tuple[Grid, NDArray[np.float32]]:
        if self.anatomy:
            with suppress(InputError):  # no number depends on the background
                return self.anatomy()
        return self.grid, self.grid.unmask(self.voxels, self.patterns.mean(axis=0))
