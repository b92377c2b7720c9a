"""What the folds learnt in a block of regions. Fast paths keep no models, so these are fitted again on demand."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from decodelab.decoding.paths.general import fit
from decodelab.decoding.solver import Candidate
from decodelab.decoding.steps.chain import Features, Steps
from decodelab.decoding.steps.scaling import Patterns
from decodelab.design.design import Design
from decodelab.regions.base import Block

type Values = NDArray[np.float64]


@dataclass(frozen=True)
class Fits:
    design: Design
    steps: Steps
    candidates: list[Candidate]
    block: Block
    choices: NDArray[np.intp]
    """(region, fold): the candidate that was used."""

    def of_folds(self, design: Design, folds: NDArray[np.intp]) -> Fits:
        return replace(self, design=design, choices=self.choices[:, folds])

    @cached_property
    def share_kept(self) -> Values:
        """(voxel of the block, 1): the share of folds whose selection kept it."""
        counts = np.zeros((len(self.block.voxels), 1))
        for rows, _, _, _, features in self._refitted_steps():
            counts[rows][features.kept] += 1
        return counts / self.design.n_folds

    @cached_property
    def weights_and_patterns(self) -> Values:
        """(2, voxel of the block, output), as the mean of the folds.

        A pattern (Haufe et al. 2014) is each voxel's slope on the model's value, among the samples it was trained on.
        """
        design = self.design
        sums = np.zeros((2, len(self.block.voxels), len(design.pairs) or 1))
        for rows, fold, candidate, patterns, features in self._refitted_steps():
            task = candidate.task(design, self.steps)
            stage, weights = task.stage_of([fold]), np.empty((features.values.shape[1], sums.shape[2]))
            for problem in stage.problems:
                coefficients = np.atleast_2d(
                    fit(candidate.model.estimator(), features.values[stage.samples], problem).coef_
                )
                if problem.pair is None and len(coefficients) == 1:  # scikit-learn's way with two classes
                    coefficients = np.vstack([0 * coefficients, coefficients])
                outputs, values = task.as_outputs(problem, coefficients.T)
                weights[:, outputs] = values
            sums[0, rows] += features.to_voxels(weights.T).T
            for output, classes in enumerate(design.pairs or [(0,)]):
                train = design.train[fold] & np.isin(design.strata, classes)
                sums[1, rows, output] += _slopes(patterns[train], features.values[train] @ weights[:, output])
        return sums / design.n_folds

    @cached_property
    def sample_means(self) -> Values:
        """(region, sample): the mean over its voxels, before any step."""
        everything = np.asarray(self.steps.source.all_patterns)
        starts, voxels = self.block.starts[:-1], self.block.voxels
        sums = [np.add.reduceat(everything[row].take(voxels), starts, dtype=np.float64) for row in self.design.samples]
        return np.transpose(sums) / self.block.sizes[:, None]

    def _refitted_steps(self) -> Iterator[tuple[slice, int, Candidate, Patterns, Features]]:
        """For each region and fold: the region's rows among the block's voxels, and what its model sees."""
        for region, voxels in enumerate(self.block):
            patterns = self.steps.read(voxels)
            for fold, choice in enumerate(self.choices[region]):
                candidate = self.candidates[choice]
                features = self.steps.features(patterns, voxels, self.design, fold, candidate.sizes)
                yield slice(*self.block.starts[region : region + 2]), fold, candidate, patterns, features


def _slopes(patterns: Patterns, values: Values) -> Values:
    centred = values - values.mean()
    return centred @ patterns / (centred @ centred or np.nan)
