"""The rows and columns of an RDM."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from decodelab.design.design import Design, Mask


@dataclass(frozen=True)
class Items:
    names: list[str]
    of_sample: NDArray[np.intp]
    """For each of the design's samples."""

    @classmethod
    def of(cls, design: Design, between: str) -> Items:
        if between == "conditions":
            return cls(design.classes, design.labels)
        order = np.argsort(design.labels, kind="stable")
        return cls([f"{design.classes[design.labels[at]]} #{design.samples[at]}" for at in order], np.argsort(order))

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def pairs(self) -> tuple[NDArray[np.intp], ...]:
        """An RDM's cells are the upper triangle, row by row."""
        return np.triu_indices(len(self), 1)

    @property
    def n_cells(self) -> int:
        return len(self) * (len(self) - 1) // 2

    def means(self, side: Mask) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """The items that some samples have, and the (item, sample) weights that give their means."""
        present = np.unique(self.of_sample[side])
        members = (present[:, None] == self.of_sample) & side
        return present, members / members.sum(axis=1, keepdims=True)
