"""One model with fixed settings in one design: the fastest path that suits, with the general one behind it."""

from dataclasses import dataclass

import numpy as np

from decodelab.decoding.models.base import Model
from decodelab.decoding.paths.general import GeneralPath
from decodelab.decoding.steps.chain import Steps
from decodelab.decoding.task import Decisions, Task
from decodelab.design.design import Design
from decodelab.regions.base import Block


@dataclass(frozen=True)
class Candidate:
    """Settings that a nested search can choose."""

    model: Model
    sizes: tuple[float, ...]
    """How much each stage of selection keeps."""
    choices: dict[str, float]
    """What sets it apart from the other candidates."""

    def task(self, design: Design, steps: Steps, relabellings: tuple[Design, ...] = ()) -> Task:
        return Task(design, steps, self.sizes, self.model.fits_pairs and bool(design.classes), relabellings)


class Solver:
    def __init__(
        self,
        design: Design,
        steps: Steps,
        candidate: Candidate,
        wants_speed: bool,
        relabellings: tuple[Design, ...] = (),
    ) -> None:
        task, model = candidate.task(design, steps, relabellings), candidate.model
        self.n_folds = design.n_folds
        self.general_path = GeneralPath(task, model.estimator, model.seconds_per_fit(task.n_train, task.n_voxels))
        self.path = (model.fast_path(task) if wants_speed else None) or self.general_path

    def decide(self, block: Block) -> Decisions:
        decisions = self.path.decide(block)
        for region in np.flatnonzero(~np.isfinite(decisions).all(axis=(1, 2))).tolist():
            if self.path is not self.general_path:
                decisions[region] = self.general_path.decide_region(block[region])
            # One undefined decision leaves the whole region without a score.
            if not np.isfinite(decisions[region]).all():
                decisions[region] = np.nan
        return decisions
