"""Linear discriminant analysis with a shrunk, pooled within-class covariance."""

from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray

from decodelab.decoding.models.base import BuiltIn
from decodelab.decoding.models.prototypes import averaging
from decodelab.decoding.paths.base import SolverPath
from decodelab.decoding.paths.dual import FastDiscriminant
from decodelab.decoding.task import Task
from decodelab.settings import Number, setting

type Values = NDArray[np.float64]

_LEAST_SHRINKAGE = 1e-6


class Lda(BuiltIn, frozen=True, title="Linear discriminant analysis"):
    """Compares class means after allowing for how the voxels' noise is correlated."""

    kind: Literal["lda"]
    shrinkage: Number | None = setting(
        None,
        "Shrinkage",
        "Pulls the noise covariance towards independence; above 0, and up to 1. If empty, Ledoit and Wolf's estimate.",
        depth="advanced",
        ge=_LEAST_SHRINKAGE,
        le=1,
    )

    gives_log_odds: ClassVar[bool] = True

    @property
    def is_linear(self) -> bool:
        return True

    def wording(self) -> str:
        return "a shrunk linear discriminant"

    def estimator(self) -> Any:
        return _Discriminant(self.shrinkage)

    def fast_path(self, task: Task) -> SolverPath:
        return FastDiscriminant(task, self.shrinkage)


class _Discriminant:
    """scikit-learn's shrinks each class's covariance by itself, and needs voxels² of memory."""

    def __init__(self, shrinkage: float | None) -> None:
        self._shrinkage = shrinkage

    def fit(self, patterns: Values, labels: NDArray[np.intp], sample_weight: Values) -> Self:
        self._centre = patterns.mean(axis=0)
        means = averaging(labels).T @ (patterns - self._centre)
        residuals = patterns - self._centre - means[labels]
        a, b = _shrunk(residuals @ residuals.T, patterns.shape[1], self._shrinkage)
        _, spreads, axes = np.linalg.svd(residuals, full_matrices=False)
        self.coef_ = means / a + (means @ axes.T * (1 / (a + b * spreads**2) - 1 / a)) @ axes
        self._intercepts = np.log(np.bincount(labels, sample_weight)) - (means * self.coef_).sum(axis=1) / 2
        return self

    def decision_function(self, patterns: Values) -> Values:
        return (patterns - self._centre) @ self.coef_.T + self._intercepts


def _shrunk(residual_gram: Values, n_features: int, shrinkage: float | None) -> tuple[float, float]:
    """a and b of the estimate a I + b RᵀR (Ledoit and Wolf 2004), from R Rᵀ. Without any residuals it is I."""
    n, squares = len(residual_gram), np.diag(residual_gram)
    variance, squared_norm = squares.sum() / (n * n_features), (residual_gram**2).sum() / n**2
    error, distance = ((squares**2).mean() - squared_norm) / n, squared_norm - n_features * variance**2
    # Two residuals that mirror each other give no estimate of the error.
    share = shrinkage or (error / distance if distance > error >= _LEAST_SHRINKAGE * distance else 1)
    return share * variance if variance > 0 else 1, (1 - share) / n
