"""The fast path of classifiers with an L1 penalty, for which dot products do not suffice."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from decodelab.decoding.estimators.centred import INTERCEPT_FEATURE
from decodelab.decoding.paths.base import SolverPath
from decodelab.decoding.task import Decisions, Stage, Task
from decodelab.kernels import WIDTH
from decodelab.regions.base import Block


class SparsePath(SolverPath):
    name = "fast L1 solver"

    def __init__(self, task: Task, cost: float, *, is_logistic: bool) -> None:
        self._task, self._cost, self._is_logistic = task, float(cost), is_logistic
        self.releases_gil = task.shares_voxels
        self.regions_at_once = WIDTH if task.shares_voxels else 1

    def decide(self, block: Block) -> Decisions:
        task = self._task
        decisions = task.unsolved(len(block))
        if task.shares_voxels:
            patterns, voxels = task.read_shared(block)
            for stage in task.stages:
                self._solve(task.scaled(patterns, stage), Block(block.starts, voxels), stage, decisions)
            return decisions
        for region, voxels in enumerate(block):
            patterns = task.steps.read(voxels)
            for stage in task.stages:
                features = task.features(patterns, voxels, stage).values[stage.samples]
                whole = Block(np.array([0, features.shape[1]]), np.arange(features.shape[1], dtype=np.uint32))
                self._solve(features, whole, stage, decisions[region : region + 1])
        return decisions

    def _solve(self, features: NDArray[np.floating[Any]], block: Block, stage: Stage, decisions: Decisions) -> None:
        from decodelab.kernels.sparse import solve_sparse

        for problem in stage.problems:
            mean = features[problem.train].mean(axis=0, dtype=np.float64)
            trained, tested = (
                np.vstack([(features[samples] - mean).T, np.full(len(samples), INTERCEPT_FEATURE)])
                for samples in (problem.train, problem.test)
            )
            signed = np.ascontiguousarray(trained * np.where(problem.labels, 1, -1))
            costs, values = self._cost * problem.weights, np.full((len(block), len(problem.test)), np.nan)
            solve_sparse(signed, tested.copy("C"), costs, block.starts, block.voxels, self._is_logistic, values)
            self._task.store(decisions, problem, values[..., None])

    def seconds_per_region(self) -> float:
        task, n = self._task, self._task.n_train
        n_chosen = min(0.6 * n, task.n_voxels)
        per_step = 1e-6 + 2.5e-10 * n * task.n_voxels + 1e-10 * n * n_chosen**2 + 3e-9 * n_chosen**2
        if task.shares_voxels:
            return task.n_problems * (5 + n_chosen) * per_step
        per_problem = 5e-5 + 5e-9 * n * task.n_voxels + 3 * (2 + n_chosen) * per_step
        return task.n_stages * task.steps.seconds(task.n_voxels) + task.n_problems * per_problem
