"""The general path: any scikit-learn estimator, fitted region by region and fold by fold."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from decodelab.decoding.paths.base import SolverPath
from decodelab.decoding.problem import Problem
from decodelab.decoding.task import Decisions, Task
from decodelab.regions.base import Block

type Values = NDArray[np.float64]


class GeneralPath(SolverPath):
    name = "scikit-learn"

    def __init__(self, task: Task, make_estimator: Callable[[], Any], seconds_per_fit: float) -> None:
        self._task = task
        self._make_estimator = make_estimator
        self._seconds_per_fit = seconds_per_fit

    def decide(self, block: Block) -> Decisions:
        return np.stack([self.decide_region(voxels) for voxels in block])

    def decide_region(self, voxels: NDArray[np.uint32]) -> Values:
        from sklearn import config_context

        # What is undefined stays NaN. The settings have been checked already.
        with np.errstate(divide="ignore", invalid="ignore"), config_context(skip_parameter_validation=True):
            return self._decide_region(voxels)

    def _decide_region(self, voxels: NDArray[np.uint32]) -> Values:
        task = self._task
        decisions: Values = task.unsolved(1)[0]
        patterns = task.steps.read(voxels)
        for stage in task.stages:
            features = task.features(patterns, voxels, stage).values[stage.samples]
            for problem in stage.problems:
                estimator = fit(self._make_estimator(), features, problem)
                task.store(decisions, problem, _scores(estimator, features[problem.test], problem))
        return decisions

    def seconds_per_region(self) -> float:
        task = self._task
        return task.n_stages * task.steps.seconds(task.n_voxels) + task.n_problems * self._seconds_per_fit


def fit(estimator: Any, features: Values, problem: Problem) -> Any:
    weights = {"sample_weight": problem.weights} if takes_weights(estimator) else {}
    estimator.fit(features[problem.train], problem.labels, **weights)
    return estimator


def takes_weights(estimator: Any) -> bool:
    return "sample_weight" in inspect.signature(estimator.fit).parameters


def _scores(estimator: Any, features: Values, problem: Problem) -> Values:
    """(sample, class), higher for the likelier; or (sample, 1) for a pair or a target."""
    if problem.labels.dtype.kind == "f":
        return np.reshape(estimator.predict(features), (-1, 1))
    for method in ("decision_function", "predict_joint_log_proba", "predict_proba"):
        if hasattr(estimator, method):
            scores = getattr(estimator, method)(features)
            break
    else:
        scores = (estimator.predict(features)[:, None] == np.unique(problem.labels)).astype(float)
    if scores.ndim == 1:  # scikit-learn's way with two classes: for the second, which in a pair's problem is True
        scores = np.column_stack([np.zeros(len(scores)), scores])
    return scores if problem.pair is None else scores[:, 1:] - scores[:, :1]
