"""The k-nearest-neighbours classifier."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from decodelab.decoding.models.base import BuiltIn
from decodelab.decoding.paths.base import SolverPath
from decodelab.decoding.paths.gram import ClosedForm, Grams
from decodelab.decoding.problem import Problem
from decodelab.decoding.task import Task
from decodelab.design.design import Design
from decodelab.settings import Count, setting

type Values = NDArray[np.float64]

# Far below one vote of any number of neighbours.
_TIE_BREAK = 1e-7


class NearestNeighbours(BuiltIn, frozen=True, title="k nearest neighbours"):
    """The training samples nearest to a sample vote on its class."""

    kind: Literal["knn"]
    k: Count = setting(3, "Neighbours (k)", "How many vote.", depth="advanced", ge=1, le=1000)

    def wording(self) -> str:
        return "a nearest-neighbour classifier"

    def obstacle(self, design: Design) -> str | None:
        fewest = design.train.sum(axis=1).min()
        return f"needs more than k = {self.k} training samples, and a fold has {fewest}" if fewest <= self.k else None

    def estimator(self) -> Any:
        return _Neighbours(self.k)

    def seconds_per_fit(self, n_samples: int, n_features: int) -> float:
        return 1e-4 + 1e-10 * n_samples**2 * n_features

    def fast_path(self, task: Task) -> SolverPath:
        return ClosedForm(task, self._scores, n_solves=0.3)

    def _scores(self, grams: Grams, problem: Problem) -> Values:
        squares = grams.squares(problem.test)[..., None] + grams.squares(problem.train)[:, None]
        return _votes(squares - 2 * grams.between(problem.test, problem.train), problem.labels, problem.weights, self.k)


class _Neighbours:
    """scikit-learn's takes no class weights, and gives a tie to the first class."""

    def __init__(self, k: int) -> None:
        self._k = k

    def fit(self, patterns: Values, labels: NDArray[np.intp], sample_weight: Values) -> Self:
        self._patterns, self._labels, self._weights = patterns, labels, sample_weight
        return self

    def decision_function(self, patterns: Values) -> Values:
        from scipy.spatial.distance import cdist

        return _votes(cdist(patterns, self._patterns, "sqeuclidean"), self._labels, self._weights, self._k)


def _votes(distances: Values, labels: NDArray[np.intp], weights: Values, k: int) -> Values:
    """Each class's weighted share of the k nearest. Of tied classes, that with the nearest sample wins."""
    members = labels[:, None] == np.arange(labels.max() + 1)
    is_near = distances <= np.partition(distances, k - 1, axis=-1)[..., k - 1 : k]
    nearest = np.stack([distances[..., of_class].min(axis=-1) for of_class in members.T], axis=-1)
    remoteness = nearest / np.maximum(nearest.sum(axis=-1, keepdims=True), np.finfo(float).tiny)
    return is_near @ (members * weights[:, None]) / k - _TIE_BREAK * remoteness
