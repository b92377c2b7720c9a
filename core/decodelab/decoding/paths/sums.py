"""The fast path of models whose scores follow from sums over voxels. All spheres take one sparse product."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from decodelab.decoding.paths.base import SolverPath
from decodelab.decoding.problem import Problem
from decodelab.decoding.task import Decisions, Task
from decodelab.regions.base import Block

type Values = NDArray[np.float64]
type Summed = Callable[[Values], Values]
"""From (voxel, ...) terms to their (region, ...) sums."""


class VoxelSums(SolverPath):
    name = "sums over voxels"
    releases_gil = True

    def __init__(self, task: Task, score: Callable[[Values, Problem, Summed], Values]) -> None:
        """`score` gives (region, test sample, class) from (sample, voxel) patterns."""
        self._task = task
        self._score = score

    def decide(self, block: Block) -> Decisions:
        from scipy.sparse import csr_array

        task = self._task
        decisions = task.unsolved(len(block))
        patterns, voxels = task.read_shared(block)
        membership = csr_array((np.ones(len(voxels)), voxels.astype(np.intp), block.starts))

        def summed(terms: Values) -> Values:
            return (membership @ terms.reshape(len(terms), -1)).reshape(len(block), *terms.shape[1:])

        for stage in task.stages:
            scaled = task.scaled(patterns, stage).astype(np.float64)
            for problem in stage.problems:
                with np.errstate(divide="ignore", invalid="ignore"):  # what is undefined stays NaN
                    task.store(decisions, problem, self._score(scaled, problem, summed))
        return decisions

    def seconds_per_region(self) -> float:
        task, design = self._task, self._task.design
        n_sums = (2 * design.n_folds + len(design.prediction_folds)) * len(design.classes)
        return len(task.labellings) * (3e-6 + 5e-10 * n_sums * task.n_voxels + 3e-8 * int(design.train.sum()))
