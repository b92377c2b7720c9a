"""Estimate the patterns of one run. Runs are processed separately, so that nothing leaks between them."""

import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from decodelab.datasets.regressors import Regressor, describe_regressors
from decodelab.findings import make_input_error
from decodelab.io.first_level.events import Event
from decodelab.io.images.masks import read_mask
from decodelab.io.images.volumes import Volume, Volumes
from decodelab.io.options import Estimation
from decodelab.io.residuals import ResidualSource, Series
from decodelab.limits import MAX_ARRAY_VALUES
from decodelab.utils.arrays import allocate_on_disk

type FloatArray = NDArray[np.float64]

_SLAB_VOXELS = 20_000
# Raw intensities are many times their variation. Data that are not have lost their mean.
_MIN_MEAN_TO_DEVIATION = 3


@dataclass(frozen=True)
class Run:
    image: Volumes
    volumes: range
    tr_seconds: float
    start_seconds: float
    """The acquisition time of the first volume."""
    trials: list[Event]
    unnamed: list[Event]
    """Events without a condition, which are modelled but give no samples."""
    confounds: pd.DataFrame
    non_steady_volumes: list[int]
    """Indices within the run of the volumes that `confounds` removes."""

    @property
    def times(self) -> FloatArray:
        return self.start_seconds + self.tr_seconds * np.arange(len(self.volumes))

    @property
    def conditions(self) -> list[str]:
        return sorted({trial.condition for trial in self.trials})


def select_window(trial: Event, run: Run, settings: Estimation) -> NDArray[np.bool_]:
    """Return which volumes are averaged for a trial, shape (n_volumes,). All are False outside the run."""
    start, half = trial.onset + settings.delay_seconds, run.tr_seconds / 2
    length = (
        max(settings.window_seconds or trial.duration, run.tr_seconds)
        if settings.method == "window"
        else run.tr_seconds
    )
    times = run.times.round(6)
    is_selected = (times > round(start - half, 6)) & (times <= round(start + length - half, 6))
    is_selected[run.non_steady_volumes] = False
    return is_selected


class EstimatedRun(Volumes):
    """A volume for each condition or trial, computed when it is read."""

    def __init__(self, run: Run, settings: Estimation, as_t_values: bool, masks: list[Volumes]) -> None:
        n_patterns = len(run.conditions if settings.method == "glm_run" else run.trials)
        super().__init__(run.image.path, run.image.grid, n_patterns, run.image.files)
        self.run, self._settings, self._as_t_values, self._masks = run, settings, as_t_values, masks
        self._fitted: tuple[NDArray[np.intp], Series, FloatArray] | None = None
        self._autocorrelations: list[FloatArray] = []
        self.regressors: list[Regressor] = []
        """Set for a GLM once its volumes have been read."""

    def get_source_columns(self, volume: int) -> dict[str, int | str]:
        return {}

    @cached_property
    def design(self) -> pd.DataFrame:
        """The design matrix, with the patterns' regressors first. For LSS it is that of `glm_run`, for residuals."""
        run = self.run
        if not self._settings.is_glm:
            return self._nuisance
        if self._settings.method == "glm_trial":
            return self._build_design(
                {f"{trial.condition} ({number})": [trial] for number, trial in enumerate(run.trials, 1)}
            )
        return self._build_design(
            {name: [trial for trial in run.trials if trial.condition == name] for name in run.conditions}
        )

    def iter_volumes(self, numbers: list[int]) -> Iterator[Volume]:
        designs = self._build_separate_designs() if self._settings.method == "glm_separate" else []
        voxels, series = self._read_series()
        patterns = np.empty((self.n_volumes, len(voxels)), np.float32)
        residuals = allocate_on_disk((len(series), len(voxels))) if self._settings.is_glm else None
        for start in range(0, len(voxels), _SLAB_VOXELS):
            slab = slice(start, start + _SLAB_VOXELS)
            values = self._convert_unit(series[:, slab].astype(np.float64))
            if residuals is None:
                patterns[:, slab] = self._windows @ _regress_out(self._nuisance, values)
                continue
            estimates, residuals[:, slab] = self._fit(self.design, values, 0 if designs else self.n_volumes)
            patterns[:, slab] = [self._fit(design, values, 1)[0][0] for design in designs] or estimates
        if residuals is not None:
            self._fitted = voxels, residuals, self._whiten_regressors(designs)
            self.regressors = self._describe_regressors(designs)
        for number in numbers:
            yield self.grid.unmask(voxels, patterns[number]).ravel(order="F")

    def get_residuals(self, samples: list[int]) -> ResidualSource:
        """Return the residuals of a GLM whose volumes have been read. `samples` are their rows in the dataset."""
        assert self._fitted
        run_voxels, residuals, regressors = self._fitted

        def read(voxels: NDArray[np.intp]) -> Series:
            if len(run_voxels) == len(voxels):
                return residuals
            columns = np.searchsorted(run_voxels, voxels)
            return np.take(residuals, columns, axis=1, out=allocate_on_disk((len(residuals), len(voxels))), mode="clip")

        dof = len(residuals) - int(np.linalg.matrix_rank(self.design.to_numpy()))
        return ResidualSource(self.path.name, samples, len(residuals), dof, regressors, read)

    def _describe_regressors(self, separate_designs: list[pd.DataFrame]) -> list[Regressor]:
        if separate_designs:
            return [
                regressor for design in separate_designs for regressor in describe_regressors(design.to_numpy(), [0])
            ]
        counts = Counter(trial.condition for trial in self.run.trials)
        n_trials = [counts[name] for name in self.run.conditions] if self._settings.method == "glm_run" else None
        return describe_regressors(self.design.to_numpy(), list(range(self.n_volumes)), n_trials)

    def _whiten_regressors(self, separate_designs: list[pd.DataFrame]) -> FloatArray:
        """Return a regressor for each pattern, whitened with the median of the voxels' AR(1) coefficients."""
        columns = [design.iloc[:, :1] for design in separate_designs] or [self.design.iloc[:, : self.n_volumes]]
        regressors = np.hstack(columns)
        regressors[1:] -= np.median(np.concatenate(self._autocorrelations)) * regressors[:-1]
        return regressors

    def _read_series(self) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
        """Return the voxels in the masks that vary, and their series, shape (n_volumes, n_voxels)."""
        inside = np.ones(self.grid.size, bool)
        for mask in self._masks:
            inside &= read_mask(mask)
        voxels = np.flatnonzero(inside)
        if len(voxels) * len(self.run.volumes) > MAX_ARRAY_VALUES:
            raise make_input_error(
                "too_large", f"{self.path.name} has over {MAX_ARRAY_VALUES:,} values.", "Add a brain mask."
            )
        series = np.empty((len(self.run.volumes), len(voxels)), np.float32)
        for row, volume in enumerate(self.run.image.iter_volumes(list(self.run.volumes))):
            series[row] = volume[voxels]
        usable = np.isfinite(series).all(axis=0) & (series.max(axis=0) > series.min(axis=0))
        if not usable.any():
            raise make_input_error(
                "empty_image", f"No voxel of {self.path.name} varies over time.", "Check the file and the mask."
            )
        voxels, series = voxels[usable], series if usable.all() else series[:, usable]
        if self._settings.unit == "percent":
            subset = series[:, :: max(1, len(voxels) // 2000)].astype(np.float64)
            if np.quantile(subset.mean(axis=0) / subset.std(axis=0), 0.9) < _MIN_MEAN_TO_DEVIATION:
                message = f"{self.path.name} has had its mean removed, so it cannot be put into percent of that."
                raise make_input_error("no_mean", message, "Choose another unit (estimation.unit).")
        return voxels, series

    def _convert_unit(self, series: FloatArray) -> FloatArray:
        if self._settings.unit == "percent":
            mean = series.mean(axis=0)
            return 100 * (series / np.maximum(mean, 1e-3 * series.std(axis=0)) - 1)
        if self._settings.unit == "z":
            deviation = _regress_out(self._nuisance, series).std(axis=0)
            return (series - series.mean(axis=0)) / np.where(deviation > 0, deviation, 1)
        return series

    def _fit(self, design: pd.DataFrame, series: FloatArray, n_patterns: int) -> tuple[FloatArray, FloatArray]:
        """Return the estimates of the first `n_patterns` regressors, and the residuals."""
        from nilearn.glm.first_level import run_glm

        patterns, residuals = np.empty((n_patterns, series.shape[1])), np.empty_like(series)
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            labels, results = run_glm(series, design.to_numpy(), noise_model=self._settings.noise)
            if design is self.design:
                self._autocorrelations.append(labels.astype(float))
            for label, result in results.items():
                is_member = labels == label
                errors = (
                    np.sqrt(np.outer(np.diag(result.cov)[:n_patterns], result.dispersion)) if self._as_t_values else 1
                )
                patterns[:, is_member], residuals[:, is_member] = (
                    result.theta[:n_patterns] / errors,
                    result.whitened_residuals,
                )
        return patterns, residuals

    @cached_property
    def _windows(self) -> FloatArray:
        windows = np.array([select_window(trial, self.run, self._settings) for trial in self.run.trials])
        return windows / windows.sum(axis=1, keepdims=True)

    @cached_property
    def _nuisance(self) -> pd.DataFrame:
        from nilearn.glm.first_level import make_first_level_design_matrix

        model = {"cosine": "cosine", "linear": "polynomial", "none": None}[self._settings.drift]
        with warnings.catch_warnings(action="ignore"):
            drift = make_first_level_design_matrix(
                self.run.times, drift_model=model, high_pass=1 / self._settings.cutoff_seconds
            )
        return pd.concat([self.run.confounds, drift.reset_index(drop=True)], axis=1)

    def _build_separate_designs(self) -> list[pd.DataFrame]:
        """Return for each trial a design with its regressor, and one for the other trials of each condition."""
        designs = []
        for trial in self.run.trials:
            others = {
                name: [other for other in self.run.trials if other.condition == name and other is not trial]
                for name in self.run.conditions
            }
            designs.append(
                self._build_design({f"{trial.condition} at {trial.onset:g} s": [trial]} | others, n_patterns=1)
            )
        return designs

    def _build_design(self, groups: dict[str, list[Event]], n_patterns: int | None = None) -> pd.DataFrame:
        named = [(name, events) for name, events in [*groups.items(), ("other events", self.run.unnamed)] if events]
        regressors = [(name, self._convolve_events(events)) for name, events in named]
        columns = [pd.Series(values[:, 0], name=name) for name, values in regressors]
        if self._settings.derivative:
            columns += [pd.Series(values[:, 1], name=f"{name}, derivative") for name, values in regressors]
        design = pd.concat([*columns, self._nuisance], axis=1)
        self._require_estimable(design, n_patterns or len(groups))
        return design

    def _convolve_events(self, events: list[Event]) -> FloatArray:
        from nilearn.glm.first_level import compute_regressor

        timing = np.array([(event.onset, event.duration, 1) for event in events]).T
        with warnings.catch_warnings(action="ignore"):
            return compute_regressor(
                timing, "spm + derivative" if self._settings.derivative else "spm", self.run.times
            )[0]

    def _require_estimable(self, design: pd.DataFrame, n_patterns: int) -> None:
        """Confounds may repeat each other, but no pattern's regressor may be a sum of other ones."""
        matrix = design.to_numpy()
        if matrix.shape[1] >= len(matrix):
            message = f"The model of {self.path.name} has {matrix.shape[1]} regressors for {len(matrix)} volumes."
            raise make_input_error("not_estimable", message, "Use fewer confounds, or least squares separate (LSS).")
        matrix = matrix / np.maximum(np.linalg.norm(matrix, axis=0), 1e-12)
        is_estimable = np.diag(np.linalg.pinv(matrix, rcond=1e-8) @ matrix)[:n_patterns] > 1 - 1e-6
        if not is_estimable.all():
            name = design.columns[int(is_estimable.argmin())]
            message = f"In {self.path.name}, “{name}” cannot be told from the other regressors."
            raise make_input_error(
                "not_estimable", message, "Check for events at the same time, and make one of them baseline."
            )


def _regress_out(nuisance: pd.DataFrame, series: FloatArray) -> FloatArray:
    regressors = nuisance.to_numpy()
    return series - regressors @ (np.linalg.pinv(regressors) @ series)
