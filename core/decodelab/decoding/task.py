"""What has to be learnt in every region, as the general path and the fast paths both see it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from decodelab.decoding.problem import Problem
from decodelab.decoding.steps.chain import Features, Steps
from decodelab.decoding.steps.scaling import Patterns
from decodelab.design.design import Design
from decodelab.regions.base import Block

type Decisions = NDArray[np.float64]
"""(region, prediction, output). An output is a pair of classes, or the target."""


@dataclass(frozen=True)
class Stage:
    """Problems that see the same features."""

    fold: int
    """The one that the steps are fitted in."""
    samples: NDArray[np.intp]
    """The positions in the design that its problems use."""
    is_trained: NDArray[np.bool_]
    """Which of `samples` some problem trains on."""
    problems: list[Problem]


@dataclass(frozen=True)
class Task:
    design: Design
    steps: Steps
    sizes: tuple[float, ...]
    """How much each stage of selection keeps."""
    fits_pairs: bool
    """Whether each pair of classes gets a model of its own."""
    relabellings: tuple[Design, ...] = ()
    """To be solved in place of `design`, whose folds they have. Their predictions follow one another."""

    @property
    def labellings(self) -> tuple[Design, ...]:
        return self.relabellings or (self.design,)

    @property
    def n_voxels(self) -> int:
        return self.steps.source.regions.typical_size

    @property
    def is_searchlight(self) -> bool:
        return not self.steps.source.regions.names

    @property
    def shares_voxels(self) -> bool:
        """Whether overlapping regions can have a voxel's steps done once for all of them."""
        return self.is_searchlight and self.steps.treat_voxels_apart

    @property
    def n_problems(self) -> int:
        return len(self.labellings) * self.design.n_folds * (len(self.design.pairs) if self.fits_pairs else 1)

    @cached_property
    def n_train(self) -> int:
        """The most training samples of any problem."""
        counts = np.sort(self.design.train_counts, axis=1)
        return int((counts[:, -2:] if self.fits_pairs else counts).sum(axis=1).max())

    @property
    def n_stages(self) -> int:
        return self.design.n_folds if self.steps.differ_between_folds else 1

    @cached_property
    def n_stage_samples(self) -> int:
        design = self.design
        return int((design.train | design.test).sum(axis=1).max() if self.n_stages > 1 else design.is_used.sum())

    def read_shared(self, block: Block) -> tuple[Patterns, NDArray[np.uint32]]:
        """Each voxel once, since neighbouring spheres share most of theirs, and the block's voxels as its columns."""
        from decodelab.kernels.neighbours import renumber

        used, voxels = renumber(block.voxels, self.steps.source.all_patterns.shape[1])
        return self.steps.read(used), voxels

    def scaled(self, patterns: Patterns, stage: Stage) -> Patterns:
        """The stage's samples after steps that `treat_voxels_apart`."""
        scaled = self.steps.scaled(patterns, self.design.folds[stage.fold].train)
        return scaled if len(stage.samples) == len(scaled) else scaled[stage.samples]

    def features(self, patterns: Patterns, voxels: NDArray[Any], stage: Stage) -> Features:
        """Of all of the design's samples."""
        return self.steps.features(patterns, voxels, self.design, stage.fold, self.sizes)

    def unsolved(self, n_regions: int) -> Decisions:
        return np.full(
            (n_regions, len(self.labellings) * len(self.design.prediction_folds), len(self.design.pairs) or 1), np.nan
        )

    def as_outputs(self, problem: Problem, scores: NDArray[np.float64]) -> tuple[slice, NDArray[np.float64]]:
        """Which outputs a model gives, and their values. The last axis of `scores` is its classes, or has length 1."""
        if problem.pair is not None:
            return slice(problem.pair, problem.pair + 1), scores
        with np.errstate(invalid="ignore"):  # an infinite score leaves NaN
            return slice(None), np.tensordot(scores, self.design.sides, (-1, 1))

    def store(self, decisions: Decisions, problem: Problem, scores: NDArray[np.float64]) -> None:
        outputs, values = self.as_outputs(problem, scores)
        decisions[..., problem.first_prediction : problem.first_prediction + len(problem.test), outputs] = values

    @cached_property
    def stages(self) -> list[Stage]:
        folds = range(self.design.n_folds)
        return [self.stage_of([fold]) for fold in folds] if self.n_stages > 1 else [self.stage_of(list(folds))]

    def stage_of(self, folds: list[int]) -> Stage:
        design = self.design
        is_trained = np.any(design.train[folds], axis=0)
        samples = np.flatnonzero(is_trained | design.test[folds].any(axis=0))
        problems = [
            problem
            for number in range(len(self.labellings))
            for fold in folds
            for problem in self._problems(number, fold, samples)
        ]
        return Stage(folds[0], samples, is_trained[samples], problems)

    def _problems(self, labelling: int, fold: int, samples: NDArray[np.intp]) -> list[Problem]:
        design, predictions = self.labellings[labelling], self.design.prediction_folds
        train, test = np.flatnonzero(design.train[fold, samples]), np.flatnonzero(design.test[fold, samples])
        labels, weights = design.labels[samples[train]], design.class_weights(fold)[design.strata[samples[train]]]
        first_prediction = labelling * len(predictions) + int(np.searchsorted(predictions, fold))
        problem = Problem(train, labels, weights, test, first_prediction, None if design.classes else 0)
        return problem.by_pair(len(design.classes)) if self.fits_pairs else [problem]
