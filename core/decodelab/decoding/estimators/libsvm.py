"""LIBSVM, through scikit-learn, guarded against two effects of rounding.

LIBSVM keeps dot products in float32, so the patterns are centred first. And where every multiplier is at a bound,
any bias in an interval is optimal and LIBSVM means to take the midpoint. With class weights, it often leaves one
multiplier a rounding error short of its bound, and then takes the interval's end: all samples get one class.
"""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.svm import SVC, SVR, NuSVR

from decodelab.decoding.problem import not_converged

type Values = NDArray[np.float64]
type Kernel = Callable[[Values, Values], Values]

_MAX_STEPS = 50_000_000
_TOLERANCE = 1e-5


class _Machine:
    def __init__(self, cost: float, kernel: Kernel | None = None) -> None:
        self._cost = cost
        self._kernel = kernel

    def _fit(self, machine: Any, patterns: Values, labels: NDArray[Any], weights: Values | None) -> Values:
        """Returns the training samples' values without the bias."""
        self._mean = np.zeros(patterns.shape[1]) if self._kernel else patterns.mean(axis=0)
        self._patterns = patterns - self._mean
        gram = self._products(patterns)
        self._row_means = gram.mean(axis=0) - gram.mean() / 2
        machine.set_params(kernel="precomputed", C=self._cost, max_iter=_MAX_STEPS)
        # As sum(beta) = 0, centring the kernel changes only the bias.
        if machine.fit(gram - self._row_means - self._row_means[:, None], labels, sample_weight=weights).fit_status_:
            raise not_converged()
        self._beta = np.zeros(len(patterns))
        self._beta[machine.support_] = machine.dual_coef_[0]
        self._bias = machine.intercept_[0] - self._row_means @ self._beta
        return gram @ self._beta

    def _products(self, patterns: Values) -> Values:
        return self._kernel(patterns, self._patterns) if self._kernel else (patterns - self._mean) @ self._patterns.T

    def _values(self, patterns: Values) -> Values:
        return self._products(patterns) @ self._beta + self._bias

    @property
    def coef_(self) -> Values:
        return self._beta @ self._patterns


class SupportVectorClassifier(_Machine):
    def fit(self, patterns: Values, is_first: NDArray[np.bool_], sample_weight: Values) -> Self:
        fitted = self._fit(SVC(tol=_TOLERANCE), patterns, is_first, sample_weight)
        share_of_bound = np.abs(self._beta) / (self._cost * sample_weight)
        at_upper = share_of_bound > 1 - 1e-9
        if at_upper.any() and np.all(at_upper | (share_of_bound < 1e-9)):
            on_margin = np.where(is_first, 1, -1) - fitted
            bounds_from_above = at_upper == is_first
            self._bias = (on_margin[bounds_from_above].min() + on_margin[~bounds_from_above].max()) / 2
        return self

    def decision_function(self, patterns: Values) -> Values:
        return self._values(patterns)


class SupportVectorRegression(_Machine):
    def __init__(self, cost: float, kernel: Kernel | None = None, *, epsilon: float = 0, nu: float = 0) -> None:
        super().__init__(cost, kernel)
        self._machine = NuSVR(nu=nu) if nu else SVR(epsilon=epsilon)

    def fit(self, patterns: Values, targets: Values) -> Self:
        self._fit(self._machine.set_params(tol=_TOLERANCE * (targets.std() or 1)), patterns, targets, None)
        return self

    def predict(self, patterns: Values) -> Values:
        return self._values(patterns)
