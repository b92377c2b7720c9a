"""Null distributions: rows of maps, of which the first is the true one. They may be too many for memory."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Maps = NDArray[np.float32]
"""(row, region)"""


class Null(ABC):
    is_two_sided = False
    """Then its values lie around 0, and count by their size."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]: ...

    @abstractmethod
    def part(self, rows: slice, regions: slice) -> Maps: ...


@dataclass(frozen=True)
class Stored(Null):
    by_region: NDArray[np.float32]
    """(region, row)"""

    @property
    def shape(self) -> tuple[int, int]:
        return self.by_region.shape[1], len(self.by_region)

    def part(self, rows: slice, regions: slice) -> Maps:
        return np.asarray(self.by_region[regions, rows]).T


@dataclass(frozen=True)
class Weighted(Null):
    """Each row is a weighted sum of maps: a mean of some, or one with signs, or a contrast between subjects."""

    weights: Any
    """(row, map), dense or sparse."""
    maps: Maps
    is_two_sided: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        return self.weights.shape[0], self.maps.shape[1]

    def part(self, rows: slice, regions: slice) -> Maps:
        return self.weights[rows] @ np.ascontiguousarray(self.maps[:, regions])


def resampled_rows(n_rows: list[int], count: int, seed: int) -> NDArray[np.int32]:
    """(resampling, subject): one of each subject's maps, which lie one after another. The first has the true ones."""
    picks = np.random.default_rng(seed).integers(n_rows, size=(count, len(n_rows)), dtype=np.int32)
    picks[0] = 0
    picks += np.cumsum([0, *n_rows[:-1]], dtype=np.int32)
    return picks
