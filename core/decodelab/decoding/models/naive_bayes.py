"""Gaussian naive Bayes."""

from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from decodelab.decoding.models.base import BuiltIn
from decodelab.decoding.paths.base import SolverPath
from decodelab.decoding.paths.sums import Summed, VoxelSums
from decodelab.decoding.problem import Problem
from decodelab.decoding.task import Task
from decodelab.design.design import Design


class NaiveBayes(BuiltIn, frozen=True, title="Gaussian naive Bayes"):
    """Takes each voxel as independent, with a mean and a variance for each class. It also detects unequal noise."""

    kind: Literal["naive_bayes"]

    gives_log_odds: ClassVar[bool] = True

    def wording(self) -> str:
        return "a Gaussian naive Bayes classifier"

    def obstacle(self, design: Design) -> str | None:
        return "needs two training samples of each class for a variance" if design.train_counts.min() == 1 else None

    def estimator(self) -> Any:
        from sklearn.naive_bayes import GaussianNB

        # So little that it matters only where a voxel is constant in a class.
        return GaussianNB(var_smoothing=1e-15)

    def fast_path(self, task: Task) -> SolverPath | None:
        return VoxelSums(task, _log_likelihoods) if task.shares_voxels else None


def _log_likelihoods(patterns: NDArray[np.float64], problem: Problem, summed: Summed) -> NDArray[np.float64]:
    priors = np.log(np.bincount(problem.labels, problem.weights))
    return summed(np.stack([_log_densities(patterns, problem, label) for label in range(len(priors))], -1)) + priors


def _log_densities(patterns: NDArray[np.float64], problem: Problem, label: int) -> NDArray[np.float64]:
    """(voxel, test sample); NaN where the class has no variance."""
    own = patterns[problem.train[problem.labels == label]]
    variance = np.where(np.ptp(own, axis=0) > 0, own.var(axis=0), np.nan)
    return -((patterns[problem.test] - own.mean(axis=0)) ** 2 / variance + np.log(variance)).T / 2
