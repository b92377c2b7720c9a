"""Cross-validated MANOVA (Allefeld and Haynes 2014).

With B as a run's betas projected on an effect, X as its regressors and E as the training runs' residual sums of
squares and products, a fold's pattern distinctness is

    trace(Σ_train Bᵀ · Xᵀ_test X_test B_test · E⁻¹) · (dof_train − voxels − 1) / volumes_train.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from decodelab.datasets.residuals import ResidualRun, Residuals
from decodelab.decoding.method import Method
from decodelab.decoding.source import Source
from decodelab.design.design import Design, Mask
from decodelab.regions.base import Block
from decodelab.similarity.effects import Effects
from decodelab.similarity.scatter import SlidingScatter

type Values = NDArray[np.float64]

# If the others predict all but this share of a voxel's noise, what is left is the rounding of float32.
_LEAST_OWN_VARIANCE = 1e-11


@dataclass(frozen=True)
class Distinctness:
    block: Block
    terms: list[Values | None]
    """For each fold that has a whole run on each side: (region, effect, test run, run). Their sum is its value."""
    tested: Mask
    """(fold, run)"""
    signs: Values
    """Of each run. Without an effect, each is as likely turned over."""

    def of_folds(self, folds: NDArray[np.intp]) -> Distinctness:
        return replace(self, terms=[self.terms[fold] for fold in folds], tested=self.tested[folds])

    @cached_property
    def values(self) -> Values:
        """(region, effect)"""
        folds = zip(self.terms, self.tested, strict=True)
        return np.mean(
            [terms @ self.signs @ self.signs[tested] for terms, tested in folds if terms is not None], axis=0
        )

    @property
    def standardised(self) -> Values:
        return self.values / np.sqrt(self.block.sizes[:, None])


@dataclass(frozen=True)
class ManovaMethod(Method):
    design: Design
    source: Source
    residuals: Residuals
    effects: Effects
    shrinkage: float

    def apply(self, block: Block) -> Distinctness:
        folds, (train, test) = np.flatnonzero(self.is_defined).tolist(), self.sides
        lengths = [run.n_volumes for run in self.runs]
        sliding = SlidingScatter(
            lambda voxels: self.source.residuals(voxels, self.runs), lengths, train[folds], int(block.sizes.max())
        )
        used = np.unique(block.voxels)
        patterns = self.source.patterns(self.design.samples, used).T.astype(np.float64)
        shape = len(block), len(self.effects.projections)
        terms = {fold: np.full((*shape, test[fold].sum(), len(self.runs)), np.nan) for fold in folds}
        for region, own in enumerate(block):
            voxels, scatters = sliding.of(own)
            betas = self._cell_means @ patterns[np.searchsorted(used, voxels)].T
            for fold, scatter in zip(folds, scatters, strict=True):
                if (weighed := self._solved(scatter, betas[test[fold]].reshape(-1, len(voxels)))) is not None:
                    products = (betas @ weighed).reshape(*betas.shape[:2], -1, betas.shape[1])
                    correction = (self.training_dof[fold] - len(voxels) - 1) / (train[fold] @ lengths)
                    traces = np.einsum("lecd,kcld->elk", self._weights[test[fold]], products)
                    terms[fold][region] = traces * train[fold] * (correction / test[fold].sum())
        return Distinctness(block, [terms.get(fold) for fold in range(len(test))], test, np.ones(len(self.runs)))

    def _solved(self, scatter: Values, betas: Values) -> Values | None:
        """E⁻¹ Bᵀ; None if some voxels' noise is only a copy or a mixture of others'."""
        variances, shrunk = scatter.diagonal(), (1 - self.shrinkage) * scatter
        np.fill_diagonal(shrunk, variances)
        try:
            factor = cho_factor(shrunk.T, lower=True, overwrite_a=True, check_finite=False)
        except LinAlgError:
            return None
        is_regular = (factor[0].diagonal() ** 2 > _LEAST_OWN_VARIANCE * variances).all()
        return cho_solve(factor, betas.T, check_finite=False) if is_regular else None

    @cached_property
    def all_runs(self) -> list[ResidualRun]:
        return self.residuals.select_runs(self.design.samples[self.design.is_used])

    @cached_property
    def runs(self) -> list[ResidualRun]:
        """Those that have every cell."""
        return [run for run in self.all_runs if self.members(run).any(axis=1).all()]

    def members(self, run: ResidualRun) -> Mask:
        """(cell, sample)"""
        is_own = np.isin(self.design.samples, run.samples) & self.design.is_used
        return (np.arange(len(self.effects.cells))[:, None] == self.effects.of_sample) & is_own

    @cached_property
    def shares(self) -> Values:
        """(side, fold, run): how much of each run trains and is tested."""
        in_run = np.array([self.members(run).any(axis=0) for run in self.runs]).reshape(-1, len(self.design.samples))
        return 1.0 * np.array([self.design.train, self.design.test]) @ in_run.T / in_run.sum(axis=1)

    @cached_property
    def sides(self) -> Mask:
        return self.shares == 1

    @cached_property
    def is_defined(self) -> Mask:
        return np.asarray(self.sides.any(axis=2).all(axis=0))

    @cached_property
    def training_dof(self) -> Values:
        return self.sides[0] @ np.array([run.dof for run in self.runs])

    @cached_property
    def _cell_means(self) -> Values:
        """(run, cell, sample)"""
        members = np.array([self.members(run) for run in self.runs])
        return members / members.sum(axis=2, keepdims=True)

    @cached_property
    def _weights(self) -> Values:
        """(run, effect, cell, cell): Xᵀ X within each effect. A cell's regressor is the sum of its samples'."""
        assert self.residuals.regressors is not None
        of_samples, projections = self.residuals.regressors[self.design.samples], self.effects.projections
        of_cells = [self.members(run) @ of_samples.astype(np.float64) for run in self.runs]
        return np.array([projections @ (regressors @ regressors.T) @ projections for regressors in of_cells])

    @property
    def solver_name(self) -> str:
        return "sliding covariance"

    @cached_property
    def seconds_per_region(self) -> float:
        regions, n_volumes = self.source.regions, sum(run.n_volumes for run in self.runs)
        n, share_new = regions.typical_size, 1 if regions.names else 0.25
        per_fold = 4e-5 + n**2 * (2e-9 + 7e-12 * n)
        return 1e-4 + self.design.n_folds * per_fold + 3e-11 * share_new * n**2 * n_volumes

    @property
    def values_per_region(self) -> int:
        return int(self.sides[1].sum()) * len(self.runs) * len(self.effects.projections)
