"""Fast paths for models that see the patterns only through their dot products."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from decodelab.decoding.paths.base import SolverPath
from decodelab.decoding.problem import Problem
from decodelab.decoding.task import Decisions, Stage, Task
from decodelab.regions.base import Block

type Values = NDArray[np.float64]

_SLAB_VALUES = 2**22
_BATCH_VALUES = 2**18


@dataclass(frozen=True)
class Grams:
    """The dot products of a stage's samples, in each of several regions."""

    products: Values
    """(region, sample + 1, sample + 1). The last sample is a pattern of ones."""

    def between(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Values:
        return self.products[:, rows[:, None], columns]

    def squares(self, samples: NDArray[np.intp]) -> Values:
        return self.products[:, samples, samples]

    def sums(self, samples: NDArray[np.intp]) -> Values:
        return self.products[:, -1, samples]

    @property
    def n_features(self) -> Values:
        """(region, 1, 1)"""
        return self.products[:, -1:, -1:]


class GramPath(SolverPath):
    def __init__(self, task: Task, *, centres: bool = True) -> None:
        """`centres` removes each voxel's mean first, which saves digits, for a model that this does not change."""
        self._task = task
        self._centres = centres
        self.releases_gil = self._shares_voxels = task.shares_voxels

    @abstractmethod
    def _solve(self, grams: Grams, stage: int, decisions: Decisions) -> None: ...

    @abstractmethod
    def _seconds_per_problem(self) -> float: ...

    def decide(self, block: Block) -> Decisions:
        decisions = self._task.unsolved(len(block))
        for stage, regions, grams in self._of_spheres(block) if self._shares_voxels else self._of_each_region(block):
            self._solve(grams, stage, decisions[regions])
        return decisions

    def seconds_per_region(self) -> float:
        task, n = self._task, self._task.n_stage_samples
        per_gram = 5e-7 + n * task.n_voxels * (3e-10 + 1.5e-11 * n)
        if not self._shares_voxels:
            per_gram += 2e-5 + task.steps.seconds(task.n_voxels)
        return task.n_stages * per_gram + task.n_problems * self._seconds_per_problem()

    def _of_spheres(self, block: Block) -> Iterator[tuple[int, slice, Grams]]:
        from decodelab.kernels.gram import double_grams

        task = self._task
        patterns, voxels = task.read_shared(block)
        for number, stage in enumerate(task.stages):
            rows = np.ascontiguousarray(self._extended(task.scaled(patterns, stage), stage).T)
            batch = max(1, _BATCH_VALUES // rows.shape[1] ** 2)
            for first in range(0, len(block), batch):
                regions = np.arange(first, min(first + batch, len(block)))
                yield number, slice(first, first + batch), Grams(double_grams(rows, block.starts, voxels, regions))

    def _of_each_region(self, block: Block) -> Iterator[tuple[int, slice, Grams]]:
        task, steps = self._task, self._task.steps
        for region, voxels in enumerate(block):
            # Slab by slab, so that a whole brain needs little memory. A region of one slab is read only once.
            n_slabs = -(-len(voxels) * len(steps.samples) // _SLAB_VALUES) if steps.treat_voxels_apart else 1
            slabs = np.array_split(voxels, n_slabs)
            whole = [steps.read(voxels)] if n_slabs == 1 else None
            for number, stage in enumerate(task.stages):
                products = np.zeros((len(stage.samples) + 1,) * 2)
                for slab, patterns in zip(slabs, whole or map(steps.read, slabs), strict=True):
                    features = self._extended(task.features(patterns, slab, stage).values[stage.samples], stage)
                    products += features @ features.T
                yield number, slice(region, region + 1), Grams(products[None])

    def _extended(self, features: NDArray[np.floating], stage: Stage) -> Values:
        extended = np.ones((len(features) + 1, features.shape[1]))
        extended[:-1] = features
        if self._centres:
            extended[:-1] -= features[stage.is_trained].mean(axis=0, dtype=np.float64)
        return extended


class ClosedForm(GramPath):
    """For a model that array operations solve, for many regions at once."""

    name = "closed form"

    def __init__(
        self, task: Task, score: Callable[[Grams, Problem], Values], *, n_solves: float = 0, centres: bool = True
    ) -> None:
        """`score` gives (region, test sample, class), or one column. It solves `n_solves` linear systems."""
        super().__init__(task, centres=centres)
        self._score = score
        self._n_solves = n_solves

    def _solve(self, grams: Grams, stage: int, decisions: Decisions) -> None:
        with np.errstate(divide="ignore", invalid="ignore"):  # what is undefined stays NaN
            for problem in self._task.stages[stage].problems:
                self._task.store(decisions, problem, self._score(grams, problem))

    def _seconds_per_problem(self) -> float:
        n = self._task.n_train
        overhead = 0 if self._shares_voxels else 5e-5 * (1 + self._n_solves)
        return overhead + 3e-7 + 2e-9 * n**2 + self._n_solves * (7e-7 + 5e-9 * n**2 + 3e-11 * n**3)
