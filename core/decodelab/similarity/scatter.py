"""Sums of products of voxels over time, for one region after another."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Values = NDArray[np.float64]


class SlidingScatter:
    """Neighbouring spheres share most of their voxels, so only the rows and columns of new voxels are computed."""

    def __init__(
        self, read: Callable[[NDArray[Any]], Values], lengths: list[int], uses: NDArray[np.bool_], capacity: int
    ) -> None:
        """`read` gives (voxel, time). Time has stretches of `lengths`, and `uses` (sum, stretch) picks each sum's."""
        ends = np.cumsum(lengths)
        self._read, self._uses = read, uses.astype(np.float64)
        self._stretches = [slice(end - length, end) for end, length in zip(ends, lengths, strict=True)]
        self._voxels = np.empty(0, np.intp)
        self._series = np.empty((capacity, ends[-1]))
        self._sums = np.empty((len(uses), capacity, capacity))

    def of(self, voxels: NDArray[Any]) -> tuple[NDArray[np.intp], Values]:
        """The voxels in some order, and (sum, voxel, voxel) in that order. The next call overwrites them."""
        n = len(voxels)
        placed = np.full(n, -1)
        placed[: len(self._voxels)] = self._voxels[:n]
        free = np.flatnonzero(~np.isin(placed, voxels))
        placed[free] = np.setdiff1d(voxels, placed)
        self._voxels, series = placed, self._series[:n]
        series[free] = new = self._read(placed[free])
        products = np.tensordot(self._uses, [new[:, times] @ series[:, times].T for times in self._stretches], 1)
        self._sums[:, free, :n] = products
        self._sums[:, :n, free] = products.transpose(0, 2, 1)
        return placed, self._sums[:, :n, :n]
