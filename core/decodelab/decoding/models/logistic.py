"""Logistic regression."""

from typing import Any, ClassVar, Literal

from decodelab.decoding.models.base import BuiltIn, cost_setting, penalty_setting
from decodelab.decoding.paths.base import SolverPath
from decodelab.decoding.paths.dual import FastRidge
from decodelab.decoding.paths.sparse import SparsePath
from decodelab.decoding.problem import Loss
from decodelab.decoding.task import Task
from decodelab.settings import Number


class Logistic(BuiltIn, frozen=True, title="Logistic regression"):
    """A linear boundary, like the SVM's, that also gives the probability of each class."""

    kind: Literal["logistic"]
    C: Number = cost_setting()
    penalty: Literal["l2", "l1"] = penalty_setting()

    fits_pairs: ClassVar[bool] = True
    gives_log_odds: ClassVar[bool] = True

    @property
    def is_linear(self) -> bool:
        return True

    def wording(self) -> str:
        return f"an {self.penalty.upper()} logistic regression"

    def estimator(self) -> Any:
        from sklearn.linear_model import LogisticRegression

        from decodelab.decoding.estimators.centred import Centred

        if self.penalty == "l1":
            sparse = {"l1_ratio": 1, "solver": "newton-cd", "fit_intercept": False}
            return Centred(LogisticRegression(alpha=1 / self.C, tol=1e-7, max_iter=1_000, **sparse))
        return Centred(LogisticRegression(alpha=1 / self.C, solver="newton-cg", tol=1e-7, max_iter=1_000))

    def seconds_per_fit(self, n_samples: int, n_features: int) -> float:
        if self.penalty == "l1":
            return 5e-3 + 1e-8 * n_samples**2 * n_features
        return 2e-3 + 6e-8 * n_samples * n_features

    def fast_path(self, task: Task) -> SolverPath | None:
        if self.penalty == "l1":
            return SparsePath(task, self.C, is_logistic=True)
        return FastRidge(task, Loss(self.C)) if FastRidge.pays_off(task) else None
