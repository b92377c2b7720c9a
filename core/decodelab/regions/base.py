"""What every kind of region offers to the rest of the pipeline."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from decodelab.findings import Finding


@dataclass(frozen=True)
class Block:
    """Some regions' voxels, as columns of the features."""

    starts: NDArray[np.intp]
    voxels: NDArray[np.uint32]

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, region: int) -> NDArray[np.uint32]:
        return self.voxels[self.starts[region] : self.starts[region + 1]]

    def __iter__(self) -> Iterator[NDArray[np.uint32]]:
        return (self[region] for region in range(len(self)))

    @property
    def sizes(self) -> NDArray[np.intp]:
        return np.diff(self.starts)


class Regions(ABC):
    names: Sequence[str] = ()
    """Named regions are few, and their scores and predictions are written as tables too."""
    findings: Sequence[Finding] = ()
    features_are_voxels = True
    typical_size: int
    n_painted_voxels: int
    """How many values `own_voxels` gives for all regions together."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def block(self, regions: range) -> Block: ...

    @abstractmethod
    def paint(self, values: NDArray[Any]) -> NDArray[np.float32]:
        """A volume, from a value for each region."""

    @abstractmethod
    def own_voxels(self, regions: range, values: NDArray[Any]) -> NDArray[Any]:
        """Of `values`, with a row for each voxel of these regions' block, the rows that go into a map."""

    @abstractmethod
    def paint_voxels(self, values: NDArray[Any]) -> NDArray[np.float32]:
        """A volume, from what `own_voxels` gave for all regions."""

    def features(self, patterns: NDArray[np.float32]) -> NDArray[np.float32]:
        """The columns that blocks refer to, from patterns over the dataset's voxels."""
        return patterns

    @property
    def used_features(self) -> NDArray[Any] | slice:
        return slice(None)
