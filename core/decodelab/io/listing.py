"""A subject's samples and files as a reader lists them, before any voxel is read."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from decodelab.datasets.dataset import Holds, OmittedRegressor
from decodelab.datasets.manifest import Role
from decodelab.datasets.regressors import Regressor
from decodelab.findings import Finding
from decodelab.io.images.volumes import Volumes
from decodelab.io.options import ChoiceNeededError, ImportOptions
from decodelab.io.residuals import ResidualSource

RUN_COLUMN_REMEDY = "Estimate a pattern for each condition in each scanner run, and say which run each is."


@dataclass(frozen=True)
class Sample:
    image: Volumes
    volume: int
    columns: dict[str, int | str]

    def __str__(self) -> str:
        return self.image.path.name + "".join(
            f", {name} {value}" for name, value in self.image.get_source_columns(self.volume).items()
        )


@dataclass(frozen=True)
class SideFile:
    """A file that describes samples and holds none, such as a design matrix or an events table."""

    path: Path
    role: Role
    run: int | str | None = None
    """None if it applies to all runs."""


@dataclass(frozen=True)
class Listing:
    source: str
    samples: list[Sample]
    side_files: list[SideFile]
    single_run_remedy: str = RUN_COLUMN_REMEDY
    masks: list[Volumes] = field(default_factory=list)
    """The dataset's mask is their intersection."""
    keeps_zeros: bool = False
    """Whether 0 is a value even without a mask. In most packages it marks a voxel that was not analysed."""
    anatomy: Path | None = None
    left_out: list[OmittedRegressor] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    options: tuple[str, ...] = ()
    """The import options that apply to these files."""
    columns: list[str] = field(default_factory=list)
    """The table columns that those options can name."""
    confounds: list[str] = field(default_factory=list)
    """The columns that a time series could be corrected for."""
    design_matrix: Callable[[], pd.DataFrame] | None = None
    """Builds the design matrix of the first run, if patterns are to be estimated."""
    residuals: Callable[[], list[ResidualSource]] | None = None
    regressors: Callable[[], list[Regressor]] = list
    """These two are called once the patterns are read."""
    holds: Holds = "patterns"
    data_role: Role = "betas"
    """The role in the manifest of the files that hold the samples."""


type SubjectListings = dict[str, Callable[[], Listing]]
"""By subject. A subject is listed on demand, so that its errors do not stop the others."""


def find_regressor_runs(design: NDArray[np.floating], row_runs: NDArray[np.intp]) -> list[set[int]]:
    """Return for each column of `design`, shape (n_volumes, n_regressors), the runs in which it is not zero."""
    return [set(row_runs[np.abs(column) > 1e-6 * np.abs(column).max(initial=0)].tolist()) for column in design.T]


def require_amplitude(options: ImportOptions, basis_set: str) -> None:
    if options.basis != "column":
        raise ChoiceNeededError(
            "no_amplitude",
            f"The model's basis set is “{basis_set}”, in which no single beta is a condition's amplitude.",
            "Take each basis function as a sample (basis: column), or model the data with the canonical HRF.",
            {"basis": "column"},
        )
