"""One model to fit, and the same as the kernels take it."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from decodelab.findings import InputError, make_input_error

if TYPE_CHECKING:
    from decodelab.kernels.problems import Problems


@dataclass(frozen=True)
class Problem:
    """Samples are positions among those of its stage."""

    train: NDArray[np.intp]
    labels: NDArray[Any]
    """Of the training samples: class numbers or target values; in a pair's problem, whether it is the first class."""
    weights: NDArray[np.float64]
    test: NDArray[np.intp]
    first_prediction: int
    pair: int | None
    """None if one model scores all classes."""

    def by_pair(self, n_classes: int) -> list[Problem]:
        problems = []
        for pair, (first, second) in enumerate(combinations(range(n_classes), 2)):
            own = (self.labels == first) | (self.labels == second)
            is_first = self.labels[own] == first
            problems.append(
                Problem(self.train[own], is_first, self.weights[own], self.test, self.first_prediction, pair)
            )
        return problems


@dataclass(frozen=True)
class Loss:
    cost: float
    epsilon: float | None = None
    """Only support vector regression has one."""
    nu: float = 0
    offset: float = 0
    unit: float = 1
    """The solvers' tolerances suit a margin of 1, so they get targets less `offset` and divided by this."""

    def pack(self, problems: list[Problem]) -> Problems:
        """With `epsilon`, each sample has two multipliers: to be predicted above target − ε, and below target + ε."""
        from decodelab.kernels.problems import Problems

        copies, sizes = 1 if self.epsilon is None else 2, np.array([len(problem.train) for problem in problems])
        labels = _padded([problem.labels for problem in problems]).repeat(copies, axis=1)
        if labels.dtype == bool:
            signs = targets = np.where(labels, 1.0, -1.0)
        else:
            signs = np.resize([1.0, -1.0], labels.shape)
            targets = (labels - self.offset - (self.epsilon or 0) * signs) / self.unit
        # An error that is not squared shrinks with the unit less than the weights' penalty does.
        cost = float(self.cost if self.epsilon is None else self.cost / self.unit)
        return Problems(
            n_train=sizes,
            train=_padded([problem.train for problem in problems]),
            signs=signs,
            targets=targets,
            costs=cost * _padded([problem.weights for problem in problems]).repeat(copies, axis=1),
            copies=copies,
            budget=cost * self.nu * sizes,
            n_test=np.array([len(problem.test) for problem in problems]),
            test=_padded([problem.test for problem in problems]),
            first_prediction=np.array([problem.first_prediction for problem in problems]),
            pair=np.array([problem.pair or 0 for problem in problems]),
        )

    def for_targets(self, targets: NDArray[np.float64]) -> Loss:
        return replace(self, offset=targets.mean(), unit=targets.std() or 1)


def not_converged() -> InputError:
    return make_input_error(
        "not_converged",
        "The model does not converge: for patterns of this size, C is very large.",
        "Use z-scaling, or a smaller C.",
    )


def _padded(rows: list[NDArray[Any]]) -> NDArray[Any]:
    table = np.zeros((len(rows), max(map(len, rows))), rows[0].dtype)
    for padded, row in zip(table, rows, strict=True):
        padded[: len(row)] = row
    return table
