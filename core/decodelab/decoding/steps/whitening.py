"""Whitening by a shrunk noise covariance.

Each voxel is divided by its noise's standard deviation. The correlations C that remain are shrunk towards none:
Σ = ρ I + (1 − ρ) C. Unless ρ is given, it is the oracle approximation of Chen et al. (2010).
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Values = NDArray[np.float64]

_SLAB_VALUES = 2**23


def oracle_shrinkage(squared_correlations: Any, n_voxels: Any, dof: float) -> Any:
    """From the sum of squares of all of C. For arrays of regions too."""
    excess = (dof + 1) * (squared_correlations - n_voxels)
    total = squared_correlations + n_voxels**2
    return total / np.maximum(excess, total)


def standardised(noise: Values, dof: float) -> tuple[Values, Values]:
    """(voxel, observation) rows of length 1, and each voxel's 1 / SD. A voxel without noise counts for nothing."""
    lengths = np.sqrt(np.einsum("vt,vt->v", noise, noise))
    inverse = np.divide(1, lengths, out=np.zeros(len(lengths)), where=lengths > 0)
    return noise * inverse[:, None], inverse * np.sqrt(dof)


class Whitener:
    """Multiplies by the symmetric Σ^(−1/2), so that each feature still belongs to its voxel."""

    def __init__(
        self, noise: Callable[[slice], Values], shape: tuple[int, int], dof: float, shrinkage: float | None
    ) -> None:
        """`noise` gives (voxel, observation) for some of the voxels. A whole brain is read in slabs."""
        n_voxels, n_observations = shape
        self._is_wide = n_voxels > n_observations
        step = max(1, _SLAB_VALUES // max(n_observations, 1)) if self._is_wide else n_voxels
        self._starts, self._step = range(0, n_voxels, step), step

        def read(start: int) -> tuple[Values, Values]:
            return standardised(noise(slice(start, start + step)), dof)

        self._read = cache(read) if len(self._starts) == 1 else read
        # With R as the rows, C = R Rᵀ has the eigenvalues of Rᵀ R. The smaller of the two is decomposed.
        slabs = (self._read(start)[0] for start in self._starts)
        products: Any = sum(rows.T @ rows if self._is_wide else rows @ rows.T for rows in slabs)
        spreads, self._axes = np.linalg.eigh(products)
        rho = shrinkage or float(oracle_shrinkage((spreads**2).sum(), max(spreads.sum(), 1), dof))
        self._floor, self._roots = np.sqrt(rho), np.sqrt(rho + (1 - rho) * spreads.clip(0))

    def __call__(self, patterns: NDArray[np.floating]) -> Values:
        """(sample, voxel)"""
        if not self._is_wide:
            return (patterns * self._read(0)[1]) @ (self._axes / self._roots) @ self._axes.T
        whitened, along = patterns.astype(np.float64), np.zeros((len(patterns), len(self._axes)))
        for start in self._starts:
            rows, scales = self._read(start)
            whitened[:, start : start + self._step] *= scales
            along += whitened[:, start : start + self._step] @ rows
        # (1 / floor − 1 / root) / eigenvalue, in a form that holds where the eigenvalue is 0.
        excess = (1 - self._floor**2) / (self._floor * self._roots * (self._floor + self._roots))
        along = along @ (self._axes * excess) @ self._axes.T
        whitened /= self._floor
        for start in self._starts:
            whitened[:, start : start + self._step] -= along @ self._read(start)[0].T
        return whitened
