"""Classifiers that compare a sample with each class's mean pattern."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from decodelab.decoding.models.base import BuiltIn
from decodelab.decoding.paths.base import SolverPath
from decodelab.decoding.paths.gram import ClosedForm, Grams
from decodelab.decoding.paths.sums import Summed, VoxelSums
from decodelab.decoding.problem import Problem
from decodelab.decoding.task import Task

type Values = NDArray[np.float64]

_MOST_CORRELATED = 0.99999
# A pattern whose variance over the voxels is a smaller share of its mean square is flat but for rounding.
_FLAT = 1e-13


def averaging(labels: NDArray[np.intp]) -> Values:
    """(sample, class): multiplying by it gives class means."""
    members = labels[:, None] == np.arange(labels.max() + 1)
    return members / members.sum(axis=0)


def fisher_z(correlations: Values) -> Values:
    """Finite at ±1, as in TDT."""
    return np.arctanh(np.clip(correlations, -_MOST_CORRELATED, _MOST_CORRELATED))


class NearestCentroid(BuiltIn, frozen=True, title="Nearest centroid"):
    """Chooses the class whose mean pattern is nearest."""

    kind: Literal["nearest_centroid"]

    @property
    def is_linear(self) -> bool:
        return True

    def wording(self) -> str:
        return "a nearest-centroid classifier"

    def estimator(self) -> Any:
        return _ByDistance()

    def seconds_per_fit(self, n_samples: int, n_features: int) -> float:
        return 1e-4 + 1e-8 * n_samples * n_features

    def fast_path(self, task: Task) -> SolverPath:
        return _fastest_path(task, _Moments.closeness, centres=True)


class Correlation(BuiltIn, frozen=True, title="Correlation classifier"):
    """Chooses the class whose mean pattern correlates best with the sample."""

    kind: Literal["correlation"]

    def wording(self) -> str:
        return "a correlation classifier"

    def estimator(self) -> Any:
        return _ByCorrelation()

    def seconds_per_fit(self, n_samples: int, n_features: int) -> float:
        return 1e-4 + 1e-8 * n_samples * n_features

    def fast_path(self, task: Task) -> SolverPath:
        return _fastest_path(task, _Moments.correlations, centres=False)


class _ClassMeans:
    def fit(self, patterns: Values, labels: NDArray[np.intp]) -> Self:
        self.coef_ = averaging(labels).T @ patterns
        return self


class _ByDistance(_ClassMeans):
    def decision_function(self, patterns: Values) -> Values:
        return np.column_stack([-((patterns - mean) ** 2).sum(axis=1) / 2 for mean in self.coef_])


class _ByCorrelation(_ClassMeans):
    def decision_function(self, patterns: Values) -> Values:
        return fisher_z(_standardised(patterns) @ _standardised(self.coef_).T)


def _standardised(patterns: Values) -> Values:
    centred = patterns - patterns.mean(axis=1, keepdims=True)
    return centred / _length((centred**2).sum(axis=1), (patterns**2).sum(axis=1))[:, None]


def _length(centred_squares: Values, squares: Values) -> Values:
    return np.sqrt(np.where(centred_squares > _FLAT * squares, centred_squares, np.nan))


class _Moments(NamedTuple):
    """Sums over each region's voxels, which broadcast to (region, test sample, class)."""

    products: Values
    mean_squares: Values
    mean_sums: Values
    test_squares: Values
    test_sums: Values
    n: Values

    @classmethod
    def of_grams(cls, grams: Grams, problem: Problem) -> Self:
        to_means, train, test = averaging(problem.labels), problem.train, problem.test
        return cls(
            grams.between(test, train) @ to_means,
            (grams.between(train, train) @ to_means * to_means).sum(axis=1, keepdims=True),
            grams.sums(train)[:, None] @ to_means,
            grams.squares(test)[..., None],
            grams.sums(test)[..., None],
            grams.n_features,
        )

    @classmethod
    def of_voxels(cls, patterns: Values, problem: Problem, summed: Summed) -> Self:
        means, tested = (
            (patterns[problem.train].T @ averaging(problem.labels))[:, None],
            patterns[problem.test].T[..., None],
        )
        return cls(*map(summed, (tested * means, means**2, means, tested**2, tested, np.ones((len(means), 1, 1)))))

    def closeness(self) -> Values:
        return self.products - self.mean_squares / 2

    def correlations(self) -> Values:
        test_length = _length(self.test_squares - self.test_sums**2 / self.n, self.test_squares)
        mean_length = _length(self.mean_squares - self.mean_sums**2 / self.n, self.mean_squares)
        return fisher_z((self.products - self.test_sums * self.mean_sums / self.n) / (test_length * mean_length))


def _fastest_path(task: Task, score: Callable[[_Moments], Values], *, centres: bool) -> SolverPath:
    """Dot products cost more than sums over voxels, but serve all relabellings and any number of classes."""
    paths: list[SolverPath] = [ClosedForm(task, lambda *given: score(_Moments.of_grams(*given)), centres=centres)]
    if task.shares_voxels:
        paths.append(VoxelSums(task, lambda *given: score(_Moments.of_voxels(*given))))
    return min(paths, key=lambda path: path.seconds_per_region())
