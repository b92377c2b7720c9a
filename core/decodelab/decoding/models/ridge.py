"""Ridge regression."""

from typing import Any, ClassVar, Literal

from decodelab.decoding.models.base import BuiltIn
from decodelab.decoding.paths.base import SolverPath
from decodelab.decoding.paths.dual import FastRidge
from decodelab.decoding.problem import Loss
from decodelab.decoding.task import Task
from decodelab.settings import Number, Predicts, setting


class Ridge(BuiltIn, frozen=True, title="Ridge regression"):
    """Predicts a number by least squares, with a penalty on large weights."""

    kind: Literal["ridge"]
    alpha: Number = setting(
        1, "Penalty (alpha)", "Larger values give a simpler model.", depth="advanced", ge=1e-6, le=1e12
    )

    predicts: ClassVar[Predicts] = "values"

    @property
    def is_linear(self) -> bool:
        return True

    def wording(self) -> str:
        return "a ridge regression"

    def estimator(self) -> Any:
        from sklearn.linear_model import Ridge

        return Ridge(self.alpha)

    def seconds_per_fit(self, n_samples: int, n_features: int) -> float:
        return 6e-4 + n_samples * n_features * (5e-9 + 3e-11 * min(n_samples, n_features))

    def fast_path(self, task: Task) -> SolverPath | None:
        return FastRidge(task, Loss(1 / self.alpha)) if FastRidge.pays_off(task) else None
