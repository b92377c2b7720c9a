"""Where an estimate of the noise comes from: a GLM's residuals, or the scatter of each fold's training patterns."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import null_space, orth

from decodelab.datasets.residuals import ResidualRun
from decodelab.decoding.source import Source
from decodelab.decoding.steps.whitening import Values, Whitener
from decodelab.design.design import Design
from decodelab.findings import make_input_error

NoiseSource = Literal["residuals", "patterns", "identity"]

NOISE_LABELS = {"auto": "The best at hand", "residuals": "The GLM's residuals", "patterns": "The patterns' scatter"}
NOISE_HELP = {
    "auto": "The GLM's residuals if the dataset has them, else the patterns' scatter. The result says which.",
    "residuals": "Of all runs. They give far more observations of the noise than the patterns do.",
    "patterns": "Around the mean of their class, within each fold's training runs only.",
}
HOW_TO_GET_RESIDUALS = (
    "Import the time series and let a GLM estimate betas, or import the first level together with its residuals: "
    "Res images (SPM: Write residuals), stats/res4d (FSL), errts (AFNI), or a file residuals_run-1.nii for each run."
)
# With fewer degrees of freedom, the inverse of a voxel's variance has no finite variance itself.
_LEAST_DOF = 5


def choose_noise(choice: str, source: Source, designs: list[Design]) -> NoiseSource:
    """The same for all comparisons. `auto` is the first that can be had of residuals, patterns and none."""
    if choice in ("auto", "residuals"):
        if source.dataset.residuals and not source.smoothing_mm:
            return "residuals"
        if choice == "residuals":
            if source.dataset.residuals:
                raise make_input_error(
                    "no_residuals", "The residuals are not smoothed as the patterns are.", "Do not smooth."
                )
            raise make_input_error("no_residuals", "This dataset has no residuals.", HOW_TO_GET_RESIDUALS)
    if choice in ("auto", "patterns"):
        noises = (PatternNoise(source, design.samples) for design in designs)
        dof = min(
            noise.dof(design, fold)
            for noise, design in zip(noises, designs, strict=True)
            for fold in range(design.n_folds)
        )
        if dof >= _LEAST_DOF:
            return "patterns"
        if choice == "patterns":
            raise make_input_error(
                "too_little_noise",
                f"The training patterns leave {dof} degrees of freedom for the noise, which takes {_LEAST_DOF}.",
                "Use more conditions or runs, or the GLM's residuals, or no noise estimate.",
            )
    return "identity"


def noise_for(kind: NoiseSource, source: Source, design: Design, shrinkage: float | None) -> Noise | None:
    if kind == "residuals":
        assert source.dataset.residuals
        return ResidualNoise(source, source.dataset.residuals.select_runs(design.samples), shrinkage)
    return PatternNoise(source, design.samples, shrinkage) if kind == "patterns" else None


@dataclass(frozen=True)
class ResidualNoise:
    """Of all runs. That biases no distance: turning one run's noise over leaves it as it is, and turns the distance."""

    source: Source
    runs: list[ResidualRun]
    shrinkage: float | None
    _last: dict[bytes, Whitener] = field(default_factory=dict)
    """A region's folds come one after another, and share it."""

    @cached_property
    def dof(self) -> float:
        return sum(run.dof for run in self.runs)

    @cached_property
    def n_observations(self) -> int:
        return sum(run.n_volumes for run in self.runs)

    def of_voxels(self, voxels: NDArray[Any]) -> Values:
        return self.source.residuals(voxels, self.runs)

    def whitened(self, patterns: NDArray[np.floating], voxels: NDArray[Any], _design: Design, _fold: int) -> Values:
        if not (whitener := self._last.get(key := voxels.tobytes())):
            shape = len(voxels), self.n_observations
            whitener = Whitener(lambda slab: self.of_voxels(voxels[slab]), shape, self.dof, self.shrinkage)
            self._last.clear()
            self._last[key] = whitener
        return whitener(patterns)


@dataclass(frozen=True)
class PatternNoise:
    """From the training samples alone. With the test samples in it, pure noise would look distinct."""

    source: Source
    samples: NDArray[np.intp]
    shrinkage: float | None = None
    _bases: dict[bytes, Values] = field(default_factory=dict)

    def dof(self, design: Design, fold: int) -> int:
        return int(np.subtract(*self._explained(design, fold).shape))

    def contrasts(self, design: Design, fold: int) -> Values:
        """(dof, sample): orthonormal combinations of the training samples, in which only noise is left."""
        contrasts = np.zeros((self.dof(design, fold), len(self.samples)))
        contrasts[:, design.train[fold]] = null_space(self._explained(design, fold).T).T
        return contrasts

    def whitened(self, patterns: NDArray[np.floating], _voxels: NDArray[Any], design: Design, fold: int) -> Values:
        explained, train = self._explained(design, fold), design.train[fold]

        def noise(slab: slice) -> Values:
            own = patterns[train, slab].astype(np.float64)
            return without_rounding((own - explained @ (explained.T @ own)).T, own.T)

        return Whitener(noise, (patterns.shape[1], len(explained)), self.dof(design, fold), self.shrinkage)(patterns)

    def _explained(self, design: Design, fold: int) -> Values:
        """An orthonormal basis of the class means, and of the run means unless they take over half of what is left."""
        train = design.train[fold]
        labels = design.labels[train]
        if (key := train.tobytes() + labels.tobytes()) not in self._bases:
            runs = self.source.runs[self.samples[train]]
            own = labels[:, None] == np.unique(labels) if design.classes else np.c_[np.ones(len(labels)), labels]
            without, with_runs = orth(1.0 * own), orth(1.0 * np.c_[own, runs[:, None] == np.unique(runs)])
            is_affordable = 2 * (len(labels) - with_runs.shape[1]) >= len(labels) - without.shape[1]
            self._bases[key] = with_runs if is_affordable else without
        return self._bases[key]


type Noise = ResidualNoise | PatternNoise


def without_rounding(noise: Values, patterns: Values) -> Values:
    """Both have a row for each voxel. What rounding leaves of one that does not scatter must not pass for noise."""
    scatter, size = (np.einsum("vs,vs->v", rows, rows) for rows in (noise, patterns))
    noise[scatter < 1e-13 * size] = 0
    return noise
