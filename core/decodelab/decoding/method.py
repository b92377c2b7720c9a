"""What answers one comparison in every region: a decoder, a similarity analysis or a MANOVA."""

from abc import ABC, abstractmethod
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from decodelab.design.design import Design
from decodelab.regions.base import Block


class Outcome(Protocol):
    """What a method found in a block of regions. Measures are computed from it."""

    @property
    def block(self) -> Block: ...

    def of_folds(self, folds: NDArray[np.intp]) -> Self: ...


class Method(ABC):
    design: Design

    @abstractmethod
    def apply(self, block: Block) -> Outcome: ...

    @property
    @abstractmethod
    def solver_name(self) -> str: ...

    @property
    @abstractmethod
    def seconds_per_region(self) -> float:
        """A rough estimate for one core, to size chunks and to tell the user."""

    @property
    @abstractmethod
    def values_per_region(self) -> int:
        """The most numbers that are held at once."""

    @property
    def regions_at_once(self) -> int:
        """Chunks start at multiples of this, so that a region has the same company however a job is divided."""
        return 1

    @property
    def releases_gil(self) -> bool:
        return False
