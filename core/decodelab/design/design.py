"""A design: the samples of one comparison, by folds."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from decodelab.findings import make_input_error
from decodelab.limits import MAX_DESIGN_CELLS, MAX_FOLDS

type Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class FoldSet:
    """Folds that are reported together. Those of a reference set stay out of the overall result."""

    name: str = ""
    is_reference: bool = False


@dataclass(frozen=True)
class Fold:
    train: Mask
    test: Mask
    name: str = ""
    """What it tests, as in "run 3"."""
    split: int = 0
    """Folds that hold out the same samples, for other contexts or subsamples, share this number."""
    set: FoldSet = FoldSet()
    number: int = 0
    """Its place among all folds of the analysis, from 0."""


@dataclass(frozen=True)
class Design:
    name: str
    """Empty if it is an analysis's only comparison."""
    classes: list[str]
    """Empty in a regression."""
    target: str
    samples: NDArray[np.intp]
    """The rows of the dataset that may take part. The other arrays follow this order."""
    labels: NDArray[Any]
    """Each sample's position in `classes`, or its value of the target."""
    groups: NDArray[np.intp]
    """What nested cross-validation leaves out in turn."""
    folds: list[Fold]
    weighs_classes: bool

    @property
    def n_folds(self) -> int:
        return len(self.folds)

    @cached_property
    def train(self) -> Mask:
        """(fold, sample)"""
        return np.array([fold.train for fold in self.folds])

    @cached_property
    def test(self) -> Mask:
        """(fold, sample). Predictions are numbered fold by fold, and within a fold by sample."""
        return np.array([fold.test for fold in self.folds])

    @cached_property
    def prediction_folds(self) -> NDArray[np.intp]:
        return np.nonzero(self.test)[0]

    @cached_property
    def prediction_samples(self) -> NDArray[np.intp]:
        return np.nonzero(self.test)[1]

    @cached_property
    def is_used(self) -> Mask:
        return np.any(self.train | self.test, axis=0)

    @cached_property
    def pairs(self) -> list[tuple[int, int]]:
        """The pairs of classes that vote. A positive decision value is a vote for the first of a pair."""
        return list(combinations(range(len(self.classes)), 2))

    @cached_property
    def sides(self) -> NDArray[np.float64]:
        """(pair, class): 1 for a pair's first class and -1 for its second."""
        first, second = np.transpose(self.pairs)
        return np.eye(len(self.classes))[first] - np.eye(len(self.classes))[second]

    @cached_property
    def strata(self) -> NDArray[np.intp]:
        """Each sample's class. A regression has one."""
        return self.labels if self.classes else np.zeros(len(self.samples), np.intp)

    @cached_property
    def train_counts(self) -> NDArray[np.intp]:
        """(fold, class)"""
        return self._counts(self.train)

    @cached_property
    def test_counts(self) -> NDArray[np.intp]:
        """(fold, class)"""
        return self._counts(self.test)

    @property
    def has_equal_test_classes(self) -> bool:
        return bool(np.ptp(self.test_counts.sum(axis=0)) == 0)

    @property
    def regressors(self) -> NDArray[np.float64]:
        """(sample, regressor): an indicator for each class, or the target."""
        return np.eye(len(self.classes))[self.labels] if self.classes else self.labels[:, None]

    def class_weights(self, fold: int) -> NDArray[np.float64]:
        counts = self.train_counts[fold]
        return counts.sum() / (len(counts) * counts) if self.weighs_classes else np.ones(len(counts))

    def with_labels(self, labels: NDArray[Any]) -> Design:
        """It shares what follows from the folds alone, as there may be thousands of these."""
        design = replace(self, labels=labels)
        shared = ("train", "test", "prediction_folds", "prediction_samples", "pairs")
        design.__dict__.update({name: getattr(self, name) for name in shared})
        return design

    def of_folds(self, folds: Iterable[int]) -> Design:
        return replace(self, folds=[self.folds[fold] for fold in folds])

    def without_unused_samples(self) -> Design:
        used = self.is_used
        folds = [replace(fold, train=fold.train[used], test=fold.test[used]) for fold in self.folds]
        return replace(
            self, samples=self.samples[used], labels=self.labels[used], groups=self.groups[used], folds=folds
        )

    def merged(self) -> tuple[Design, NDArray[np.intp]]:
        """One fold for all those that fit the same model, and for each fold here its position there."""
        position_of: dict[tuple[int, bytes], int] = {}
        positions = [
            position_of.setdefault((fold.split, fold.train.tobytes()), len(position_of)) for fold in self.folds
        ]
        folds: dict[int, Fold] = {}
        for position, fold in zip(positions, self.folds, strict=True):
            folds[position] = replace(fold, test=fold.test | folds.get(position, fold).test)
        return replace(self, folds=list(folds.values())), np.array(positions)

    def _counts(self, side: Mask) -> NDArray[np.intp]:
        return (side @ np.eye(len(self.classes) or 1, dtype=np.float32)[self.strata]).astype(np.intp)


def samples_of(designs: Iterable[Design]) -> NDArray[np.intp]:
    """The rows of the dataset that any of them has."""
    return np.unique(np.concatenate([design.samples for design in designs]))


def require_size(n_folds: int, n_samples: int) -> None:
    if n_folds > MAX_FOLDS or n_folds * n_samples > MAX_DESIGN_CELLS:
        raise make_input_error(
            "too_large",
            f"The design would have {n_folds:,} folds of {n_samples:,} samples; "
            f"the limits are {MAX_FOLDS:,} folds and {MAX_DESIGN_CELLS:,} cells.",
            "Use fewer repeats, sets or levels, or stratified folds.",
        )
