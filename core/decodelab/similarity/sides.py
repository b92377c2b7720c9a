"""The two sides of a fold, whose patterns are multiplied with each other, and the distances that follow."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from decodelab.design.design import Design
from decodelab.similarity.items import Items
from decodelab.similarity.settings import Distance

type Values = NDArray[np.float64]
type Indices = NDArray[np.intp]
type Crossed = NDArray[np.floating]
"""(training pattern, test pattern, region): dot products for the crossnobis distance, and else the distances."""

# With fewer, t has no mean.
_LEAST_DOF_OF_T = 2


@dataclass(frozen=True)
class Sides:
    train_items: Indices
    test_items: Indices
    weights: Values
    """(pattern, sample): the training items' means, the test items' means, and any `single_samples`."""
    single_samples: NDArray[np.intp]
    """(2, sample): the item and the run of each test sample that is also a pattern by itself."""
    distance: Distance

    @classmethod
    def of(cls, design: Design, fold: int, items: Items, distance: Distance, runs: Indices | None) -> Sides:
        """With `runs`, t values can be had. A fold that tests nothing has its training samples on both sides."""
        train, test = design.train[fold], design.test[fold]
        test = test if test.any() else train
        (train_items, train_means), (test_items, test_means) = items.means(train), items.means(test)
        singles = np.empty((2, 0), np.intp)
        if runs is not None:
            singles = np.array([items.of_sample[test], runs[test]])
            test_means = np.vstack([test_means, np.flatnonzero(test)[:, None] == np.arange(len(test))])
        if distance == "crossnobis" and len(train_items):
            # Only differences within a side count. What its patterns share, such as a run's offset, would cost digits.
            train_means, test_means = train_means - train_means.mean(axis=0), test_means - test_means.mean(axis=0)
        return cls(train_items, test_items, np.vstack([train_means, test_means]), singles, distance)

    @property
    def n_train(self) -> int:
        return len(self.train_items)

    @cached_property
    def cells(self) -> tuple[Indices, Indices]:
        """The rows and the columns of the RDM that `distances` fills."""
        if self.distance == "crossnobis":
            return self._shared[0], self._shared[0]
        return self.train_items, self.test_items

    def distances(self, crossed: Crossed) -> NDArray[np.floating]:
        """(row, column, region), not yet divided by the number of voxels."""
        if self.distance != "crossnobis":
            return crossed
        products = crossed[np.ix_(*self._shared[1:])]
        same = np.einsum("iir->ir", products)
        return same[:, None] + same - products - products.transpose(1, 0, 2)

    def from_products(self, products: NDArray[np.floating], squares: NDArray[np.floating]) -> Crossed:
        """`squares` are of the training and then the test patterns."""
        train, test = squares[: self.n_train, None], squares[self.n_train :]
        if self.distance in ("euclidean", "mahalanobis"):
            return train + test - 2 * products
        with np.errstate(divide="ignore", invalid="ignore"):
            return products if self.distance == "crossnobis" else 1 - products / np.sqrt(train * test)

    def t_values(self, crossed: Crossed) -> Iterator[tuple[int, int, Values]]:
        """For pairs of items: the t test between their test samples, projected on their training means' difference."""
        projections = crossed[:, len(self.test_items) :].astype(np.float64)
        for (first, second), (samples, basis, dof) in self.t_tests.items():
            rows = np.searchsorted(self.train_items, [first, second])
            projected = projections[rows[0], samples] - projections[rows[1], samples]
            fitted = basis.T @ projected
            yield first, second, fitted[-1] / np.sqrt(((projected - basis @ fitted) ** 2).sum(axis=0) / dof)

    @cached_property
    def t_tests(self) -> dict[tuple[int, int], tuple[Indices, Values, int]]:
        """A pair's samples; an orthonormal basis of their runs and, last, of the item within runs; and the dof."""
        tests = {}
        items, runs = self.single_samples
        for first, second in combinations(self._shared[0].tolist(), 2):
            samples = np.flatnonzero((items == first) | (items == second))
            in_run = runs[samples, None] == np.unique(runs[samples])
            in_run = in_run / np.sqrt(in_run.sum(axis=0))
            is_first = 1.0 * (items[samples] == first)
            contrast, dof = is_first - in_run @ (is_first @ in_run), len(samples) - in_run.shape[1] - 1
            if dof >= _LEAST_DOF_OF_T and (length := np.linalg.norm(contrast)) > 1e-6:
                tests[first, second] = samples, np.c_[in_run, contrast / length], dof
        return tests

    @cached_property
    def _shared(self) -> tuple[Indices, Indices, Indices]:
        """The items on both sides, and their places on each."""
        return np.intersect1d(self.train_items, self.test_items, return_indices=True)
