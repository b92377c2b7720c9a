"""The built-in methods of feature selection."""

from collections.abc import Iterator
from math import isqrt
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from decodelab.decoding.problem import Loss, Problem, not_converged
from decodelab.decoding.steps.selection import Indices, Selection, Training, count_of
from decodelab.io.input_images import Origin, make_origin_setting
from decodelab.settings import Count, Name, OneOrMore, setting

type Scores = NDArray[np.float64]


class FTest(Selection, frozen=True, title="F test"):
    """Keeps the voxels that, each by itself, differ most between the classes or follow the target best."""

    method: Literal["f"]

    def rank(self, training: Training) -> Scores:
        return _explained_share(training.patterns, training.labels, training.is_regression)


class RankTest(Selection, frozen=True, title="Mann-Whitney U"):
    """Like the F test but on ranks, so that outliers count less. Kruskal-Wallis for several classes."""

    method: Literal["u"]

    seconds_per_value: ClassVar[float] = 1e-7

    def rank(self, training: Training) -> Scores:
        from scipy.stats import rankdata

        labels = rankdata(training.labels) if training.is_regression else training.labels
        return _explained_share(rankdata(training.patterns, axis=0), labels, training.is_regression)


class Weight(Selection, frozen=True, title="SVM weights"):
    """Keeps the voxels with the largest weights in a linear SVM (C = 1)."""

    method: Literal["weight"]

    def rank(self, training: Training) -> Scores:
        return _squared_weights(training)

    def seconds(self, n_samples: int, n_features: int) -> float:
        return _fit_seconds(n_samples, n_features)


class External(Selection, frozen=True, title="Ranking image"):
    """Keeps the voxels with the highest values in an image. It must not come from the samples that are tested."""

    method: Literal["external"]
    images: OneOrMore[Name] = setting(
        ...,
        "Ranking images",
        "One volume for all folds, or one for each held-out part, in the order of the folds.",
        control="images",
    )
    origin: Origin = make_origin_setting("Origin of the ranking")

    def rank(self, training: Training) -> NDArray[np.float32]:
        return training.read_images(self.images)[training.features]

    def wording(self) -> str:
        return "selection by a ranking image"


class RecursiveElimination(Selection, frozen=True, title="Recursive elimination"):
    """Trains a linear SVM (C = 1), drops the voxels with the smallest weights, and repeats."""

    method: Literal["rfe"]
    path: OneOrMore[Annotated[Count, Field(ge=1)]] | None = setting(
        None,
        "Sizes on the way",
        "The numbers of voxels to pass through. By default each step drops the square root of what is left.",
        control="numbers",
    )

    def rank(self, training: Training) -> Scores:
        return _squared_weights(training)

    def choose(self, training: Training, size: float) -> Indices:
        kept = np.arange(training.patterns.shape[1])
        for count in self._steps(len(kept), count_of(size, len(kept))):
            kept = kept[super().choose(training.of_features(kept), count)]
        return kept

    def seconds(self, n_samples: int, n_features: int) -> float:
        counts = self._steps(n_features, count_of(self.keep[0], n_features))
        return sum(_fit_seconds(n_samples, count) for count in counts)

    def wording(self) -> str:
        return "recursive elimination"

    def _steps(self, n_features: int, target: int) -> list[int]:
        counts = {*(self.path or _by_square_roots(n_features)), *(count_of(size, n_features) for size in self.keep)}
        return sorted((count for count in counts if target <= count < n_features), reverse=True)


def _by_square_roots(count: int) -> Iterator[int]:
    while count := count - isqrt(count):
        yield count


def _explained_share(patterns: NDArray[np.float64], labels: NDArray[Any], is_regression: bool) -> Scores:
    """R², which ranks as F does. Rounded, so that ties between ranks do not depend on the order of summing."""
    regressors = (labels - labels.mean())[:, None] if is_regression else labels[:, None] == np.unique(labels)
    centred = patterns - patterns.mean(axis=0)
    explained = (((regressors / np.linalg.norm(regressors, axis=0)).T @ centred) ** 2).sum(axis=0)
    total = (centred**2).sum(axis=0)
    return np.round(explained / np.where(total > 0, total, np.inf), 12)


def _squared_weights(training: Training) -> Scores:
    """Summed over the pairs of classes."""
    from decodelab.kernels.svm import solve_multipliers

    labels, patterns = training.labels, training.patterns - training.patterns.mean(axis=0)
    whole = Problem(np.arange(len(labels)), labels, training.weights, np.arange(0), 0, 0)
    if training.is_regression:
        problems = Loss(cost=1, epsilon=0.1).for_targets(labels).pack([whole])
    else:
        problems = Loss(cost=1).pack(whole.by_pair(labels.max() + 1))
    multipliers = solve_multipliers(patterns @ patterns.T, problems)
    if np.isnan(multipliers).any():
        raise not_converged()
    return ((multipliers @ patterns) ** 2).sum(axis=0)


def _fit_seconds(n_samples: int, n_features: int) -> float:
    return 5e-5 + 3e-9 * n_samples * n_features + 1.5e-7 * n_samples**2 + 1.5e-10 * n_samples**3
