"""scikit-learn's iterative linear classifiers, on centred patterns and never unconverged."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from decodelab.decoding.problem import not_converged

type Values = NDArray[np.float64]

# The intercept of an L1 model is the weight of a constant feature. A large constant makes its penalty negligible.
INTERCEPT_FEATURE = 100


class Centred:
    """An estimator that fits no intercept of its own gets the constant feature."""

    def __init__(self, estimator: Any) -> None:
        self._estimator = estimator

    def fit(self, patterns: Values, is_first: NDArray[np.bool_], sample_weight: Values) -> Self:
        self._mean, n_features = patterns.mean(axis=0), patterns.shape[1]
        if self._estimator.get_params().get("solver") in ("newton-cg", "newton-cholesky"):
            has_small_hessian = 2 * n_features < len(patterns)
            self._estimator.set_params(solver="newton-cholesky" if has_small_hessian else "newton-cg")
        self._estimator.fit(self._features(patterns), is_first, sample_weight=sample_weight)
        if np.max(self._estimator.n_iter_) >= self._estimator.max_iter:
            raise not_converged()
        self.coef_ = self._estimator.coef_[0, :n_features]
        return self

    def decision_function(self, patterns: Values) -> Values:
        return self._features(patterns) @ self._estimator.coef_[0] + self._estimator.intercept_

    def _features(self, patterns: Values) -> Values:
        centred = patterns - self._mean
        if self._estimator.fit_intercept:
            return centred
        return np.column_stack([centred, np.full(len(patterns), INTERCEPT_FEATURE)])
