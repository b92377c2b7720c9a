"""The fast paths of models that are a weighted sum of their training samples: they hand Gram matrices to kernels."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from decodelab.decoding.paths.gram import GramPath, Grams
from decodelab.decoding.problem import Loss
from decodelab.decoding.task import Decisions, Task
from decodelab.kernels import WIDTH
from decodelab.regions.base import Block

if TYPE_CHECKING:
    from decodelab.kernels.problems import Problems

type Floats = NDArray[np.floating[Any]]
type Kernel = Callable[[Floats, Floats], Floats]
"""From (..., sample, sample) dot products and the number of features to its own."""

# The lanes' matrices take 64 bytes for each pair of samples. Those that are factorised must stay in the cache.
_MOST_LANE_SAMPLES, _MOST_LANE_TRAINING = 1500, 500
_BATCH_BYTES = 2**19


class Batch(NamedTuple):
    grams: Floats
    n_features: Floats
    """These two with a last axis of lanes in float32, or without one in float64."""
    regions: NDArray[np.intp]


class DualPath(GramPath):
    """Spheres are solved in lanes, and again in double precision where single cannot be trusted. ROIs only thus."""

    def __init__(self, task: Task, loss: Loss, *, kernel: Kernel | None = None, centres: bool = True) -> None:
        super().__init__(task, centres=centres)
        self._kernel = kernel
        self._loss = loss if task.design.classes else loss.for_targets(task.design.labels)
        fits = task.n_stage_samples <= _MOST_LANE_SAMPLES and task.n_train <= _MOST_LANE_TRAINING
        self._in_lanes = self._shares_voxels and fits
        self.regions_at_once = WIDTH if self._in_lanes else 1

    @abstractmethod
    def _call_kernel(self, batch: Batch, problems: Problems, decisions: Decisions) -> None: ...

    @abstractmethod
    def _n_factorisations(self, *, in_lanes: bool) -> float:
        """As many as would take as long as a problem does."""

    def decide(self, block: Block) -> Decisions:
        decisions = self._decide_in_lanes(block) if self._in_lanes else super().decide(block)
        return decisions if self._task.design.classes else decisions * self._loss.unit + self._loss.offset

    def _decide_in_lanes(self, block: Block) -> Decisions:
        from decodelab.kernels.gram import centred_voxel_rows, changes, double_grams, energies_of, lane_grams
        from decodelab.kernels.lanes import lane_storage

        task = self._task
        decisions, sizes = task.unsolved(len(block)), block.sizes.astype(np.float64)
        lane_sizes = np.pad(sizes, (0, -len(sizes) % WIDTH), "edge").astype(np.float32).reshape(-1, WIDTH)
        patterns, voxels = task.read_shared(block)
        spheres = block.starts, voxels, *changes(block.starts, voxels, patterns.shape[1])
        for stage, problems in zip(task.stages, self._problems, strict=True):
            n = len(stage.samples)
            rows = centred_voxel_rows(task.scaled(patterns, stage), np.flatnonzero(stage.is_trained & self._centres))
            energies, storage = energies_of(rows), lane_storage((max(1, _BATCH_BYTES // (4 * WIDTH * n**2)), n, n))
            for regions in _batches(np.arange(len(block)), WIDTH * len(storage)):
                n_features = lane_sizes[regions[0] // WIDTH :][: len(storage)]
                lane_grams(rows, energies, spheres, regions[0], grams := storage[: len(n_features)])
                self._solve_batch(Batch(grams, n_features, regions), problems, decisions)
            is_left = np.isnan(decisions[:, problems.first_prediction, problems.pair]).any(axis=1)
            for regions in _batches(np.flatnonzero(is_left), max(1, _BATCH_BYTES // (8 * n**2))):
                products = double_grams(rows, block.starts, voxels, regions)
                self._solve_batch(Batch(products, sizes[regions], regions), problems, decisions)
        return decisions

    def _solve(self, grams: Grams, stage: int, decisions: Decisions) -> None:
        batch = Batch(grams.products, grams.n_features.ravel().copy(), np.arange(len(grams.products)))
        self._solve_batch(batch, self._problems[stage], decisions)

    def _solve_batch(self, batch: Batch, problems: Problems, decisions: Decisions) -> None:
        if self._kernel:
            products = np.moveaxis(batch.grams, (1, 2), (-2, -1))
            with np.errstate(over="ignore"):  # such lanes are left to double precision
                products[:] = self._kernel(products, batch.n_features[..., None, None])
        self._call_kernel(batch, problems, decisions)

    def _seconds_per_problem(self) -> float:
        n = self._task.n_train
        return self._n_factorisations(in_lanes=False) * (5e-7 + 6e-9 * n**2 + 1e-11 * n**3)

    def seconds_per_region(self) -> float:
        if not self._in_lanes:
            return super().seconds_per_region()
        task, n, n_stage = self._task, self._task.n_train, self._task.n_stage_samples
        per_gram = 3e-7 + n_stage * task.n_voxels * (1e-10 + 3e-12 * n_stage) + 3e-9 * bool(self._kernel) * n_stage**2
        per_problem = self._n_factorisations(in_lanes=True) * (2e-9 * n + 2e-10 * n**2 + 1e-12 * n**3)
        return 1e-6 + task.n_stages * per_gram + task.n_problems * per_problem

    @cached_property
    def _problems(self) -> list[Problems]:
        return [self._loss.pack(stage.problems) for stage in self._task.stages]


class FastSvm(DualPath):
    name = "fast SVM solver"

    def _call_kernel(self, batch: Batch, problems: Problems, decisions: Decisions) -> None:
        from decodelab.kernels.svm import solve_svms

        solve_svms(batch.grams, batch.regions, problems, decisions, self._sweeps if batch.grams.ndim == 4 else None)

    @property
    def _sweeps(self) -> int:
        """Coordinate descent gets as many as the interior-point method would cost.

        With a kernel, decision values stay far within the margin, and its tolerance would be too coarse for them.
        """
        n = self._task.n_train
        return 100 + n if n < min(100, self._task.n_voxels) and not self._kernel else 0

    def _n_factorisations(self, *, in_lanes: bool) -> float:
        # Coordinate descent slows down as the training samples approach the voxels in number.
        is_sure = not (in_lanes and self._sweeps)
        return 10 if is_sure else min(20, 1.5 + 25 * self._task.n_train / self._task.n_voxels)


class FastRidge(DualPath):
    """With classes, it is logistic regression."""

    name = "fast ridge solver"

    @staticmethod
    def pays_off(task: Task) -> bool:
        """With far more samples than voxels, scikit-learn has the smaller system."""
        return task.n_train <= max(_MOST_LANE_TRAINING, 2 * task.n_voxels)

    def _call_kernel(self, batch: Batch, problems: Problems, decisions: Decisions) -> None:
        from decodelab.kernels.ridge import solve_ridges

        solve_ridges(batch.grams, batch.regions, problems, decisions, bool(self._task.design.classes))

    def _n_factorisations(self, *, in_lanes: bool) -> float:
        return 8 if self._task.design.classes else 1


class FastDiscriminant(DualPath):
    name = "fast LDA solver"

    def __init__(self, task: Task, shrinkage: float | None) -> None:
        super().__init__(task, Loss(1))
        self._shrinkage = float(shrinkage or 0)

    def _call_kernel(self, batch: Batch, problems: Problems, decisions: Decisions) -> None:
        from decodelab.kernels.lda import solve_discriminants

        solve_discriminants(*batch, problems, decisions, len(self._task.design.classes), self._shrinkage)

    def _n_factorisations(self, *, in_lanes: bool) -> float:
        return 1 + len(self._task.design.classes) / 4


def _batches(regions: NDArray[np.intp], size: int) -> list[NDArray[np.intp]]:
    return [regions[start : start + size] for start in range(0, len(regions), size)]
