"""All predictions of one comparison, with settings chosen by nested cross-validation where there is a choice."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from decodelab.decoding.fits import Fits
from decodelab.decoding.measures.base import Measure
from decodelab.decoding.method import Method
from decodelab.decoding.paths.base import SolverPath
from decodelab.decoding.predictions import Predictions
from decodelab.decoding.solver import Candidate, Solver
from decodelab.decoding.steps.chain import Steps
from decodelab.decoding.task import Decisions
from decodelab.design.design import Design, require_size
from decodelab.kernels import WIDTH
from decodelab.regions.base import Block


@dataclass(frozen=True)
class Decoder(Method):
    design: Design
    steps: Steps
    candidates: list[Candidate]
    """Of equally good ones, the last is chosen."""
    criterion: Measure
    wants_speed: bool

    def apply(self, block: Block) -> Predictions:
        fitted, fitted_fold = self._merged
        choices = self._choose(block) if self.is_nested else np.zeros((len(block), fitted.n_folds), np.intp)
        fits = Fits(self.design, self.steps, self.candidates, block, choices[:, fitted_fold])
        if not len(fitted.prediction_folds):
            return Predictions(self.design, np.empty((len(block), 0, len(fitted.pairs) or 1)), fits)

        first, *others = np.unique(choices).tolist() if self.is_nested else [0]
        decisions = self._solvers[first].decide(block)
        for candidate in others:
            is_chosen = choices[:, fitted.prediction_folds, None] == candidate
            np.copyto(decisions, self._solvers[candidate].decide(block), where=is_chosen)
        return Predictions(self.design, self._of_all_folds(decisions), fits)

    def solver_for(self, labels: NDArray[Any]) -> Solver:
        """For several rows of labels at once, which share every dot product. No step may see labels."""
        fitted = self._merged[0]
        relabelled = tuple(fitted.with_labels(row) for row in labels)
        return Solver(fitted, self.steps, self.candidates[0], self.wants_speed, relabelled)

    def apply_to_labels(self, block: Block, labels: NDArray[Any], solver: Solver) -> Iterator[Predictions]:
        """`solver` is that for `labels`."""
        for row, decisions in zip(labels, np.split(solver.decide(block), len(labels), axis=1), strict=True):
            yield Predictions(self.design.with_labels(row), self._of_all_folds(np.ascontiguousarray(decisions)))

    def _of_all_folds(self, decisions: Decisions) -> Decisions:
        return decisions[:, self._fitted_predictions] if self._merged[0].n_folds < self.design.n_folds else decisions

    @property
    def is_nested(self) -> bool:
        return len(self.candidates) > 1

    @cached_property
    def solver(self) -> Solver:
        """Of the last candidate, which stands for all in estimates."""
        return self._solver(self._merged[0], self.candidates[-1])

    @property
    def path(self) -> SolverPath:
        return self.solver.path

    @property
    def solver_name(self) -> str:
        return self.path.name

    @property
    def releases_gil(self) -> bool:
        return self.path.releases_gil

    @property
    def regions_at_once(self) -> int:
        """Inner folds have fewer samples, and may suit a path that the outer ones do not."""
        return WIDTH if self.is_nested and self.path.releases_gil else self.path.regions_at_once

    @cached_property
    def seconds_per_region(self) -> float:
        inner = self._solver(self.inner_design, self.candidates[-1]).path.seconds_per_region() if self.is_nested else 0
        return len(self.candidates) * (inner + self.path.seconds_per_region() + 7e-9 * self.values_per_region)

    @property
    def values_per_region(self) -> int:
        inner = len(self.inner_design.prediction_folds) if self.is_nested else 0
        return (inner + len(self.design.prediction_folds)) * (len(self.design.pairs) or 1)

    @cached_property
    def inner_designs(self) -> list[Design]:
        """For each fold that is fitted: its training samples, leaving out one group at a time."""
        fitted, groups = self._merged[0], self.design.groups
        require_size(sum(len(set(groups[fold.train])) for fold in fitted.folds), len(groups))
        return [
            replace(
                fitted,
                folds=[
                    replace(fold, train=fold.train & (groups != group), test=fold.train & (groups == group))
                    for group in np.unique(groups[fold.train])
                ],
            )
            for fold in fitted.folds
        ]

    @cached_property
    def inner_design(self) -> Design:
        """All inner folds in one, so that they can share their Gram matrices."""
        return replace(self.design, folds=[fold for design in self.inner_designs for fold in design.folds])

    def _choose(self, block: Block) -> NDArray[np.intp]:
        """(region, fitted fold)"""
        scores = np.empty((len(self.candidates), len(block), len(self.inner_designs)))
        ends = np.cumsum([len(design.prediction_folds) for design in self.inner_designs])
        for candidate, solver in enumerate(self._inner_solvers):
            by_fold = np.split(solver.decide(block), ends[:-1], axis=1)
            for fold, (design, decisions) in enumerate(zip(self.inner_designs, by_fold, strict=True)):
                scores[candidate, :, fold] = self.criterion.evaluate(Predictions(design, decisions))
        # A size beyond a region's voxels is no real choice, unless all are.
        largest = np.array([max(candidate.sizes, default=0) for candidate in self.candidates])
        scores[(largest[:, None] > block.sizes) & (largest[:, None] > largest.min())] = np.nan
        scores = np.nan_to_num(scores.round(9), nan=-np.inf)
        return len(scores) - 1 - scores[::-1].argmax(axis=0)

    @cached_property
    def _merged(self) -> tuple[Design, NDArray[np.intp]]:
        return self.design.merged()

    @cached_property
    def _fitted_predictions(self) -> NDArray[np.intp]:
        """Where each of the design's predictions is among those of the merged folds."""
        fitted, fitted_fold = self._merged
        numbers = np.cumsum(fitted.test).reshape(fitted.test.shape) - 1
        return numbers[fitted_fold[self.design.prediction_folds], self.design.prediction_samples]

    @cached_property
    def _solvers(self) -> list[Solver]:
        return [*(self._solver(self._merged[0], candidate) for candidate in self.candidates[:-1]), self.solver]

    @cached_property
    def _inner_solvers(self) -> list[Solver]:
        return [self._solver(self.inner_design, candidate) for candidate in self.candidates]

    def _solver(self, design: Design, candidate: Candidate) -> Solver:
        return Solver(design, self.steps, candidate, self.wants_speed)
