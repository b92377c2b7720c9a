"""What a path provides."""

from abc import ABC, abstractmethod

from decodelab.decoding.task import Decisions
from decodelab.regions.base import Block


class SolverPath(ABC):
    name: str
    regions_at_once = 1
    """Chunks start at multiples of this, so that a region has the same company however a job is divided."""
    releases_gil = False

    @abstractmethod
    def decide(self, block: Block) -> Decisions:
        """A fast path leaves NaN rather than a solution that it cannot vouch for."""

    @abstractmethod
    def seconds_per_region(self) -> float:
        """A rough estimate for one core, to size chunks and to tell the user."""
