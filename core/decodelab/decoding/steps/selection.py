"""What a method of feature selection provides. Its docstring is its help text in the builder."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, field_validator

from decodelab.settings import Number, OneOrMore, Settings, setting

type Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Training:
    """A fold's training samples in one region. Test samples never get here."""

    patterns: NDArray[np.float64]
    """(sample, feature)"""
    labels: NDArray[Any]
    """Class numbers from 0, or the target's values if `is_regression`."""
    weights: NDArray[np.float64]
    is_regression: bool
    features: Indices
    """The places in the region of the features that earlier stages have left."""
    read_images: Callable[[list[str]], NDArray[np.float32]]
    """The values, over the whole region, of the ranking images' volume for this fold."""

    def of_features(self, kept: Indices) -> Training:
        return replace(self, patterns=self.patterns[:, kept], features=self.features[kept])


class Selection(Settings, frozen=True):
    method: str
    keep: OneOrMore[Annotated[Number, Field(gt=0, le=10**9)]] = setting(
        ...,
        "Keep",
        "A number of voxels, or a share below 1. Among several, nested cross-validation chooses.",
        control="numbers",
    )

    seconds_per_value: ClassVar[float] = 3e-9

    @field_validator("keep")
    @classmethod
    def _are_counts_or_shares(cls, sizes: list[float]) -> list[float]:
        if max(sizes) >= 1 and any(size % 1 for size in sizes):
            raise ValueError("give whole numbers of voxels, or only shares below 1")
        return sorted(set(sizes))

    @abstractmethod
    def rank(self, training: Training) -> NDArray[Any]:
        """A score for each feature. The highest are kept."""

    def choose(self, training: Training, size: float) -> Indices:
        """The features to keep, ascending. Of equal ones, the first are kept; NaN ranks last."""
        best_first = np.argsort(-np.asarray(self.rank(training), np.float64), kind="stable")
        return np.sort(best_first[: count_of(size, len(best_first))])

    def seconds(self, n_samples: int, n_features: int) -> float:
        """A rough estimate for one region and fold."""
        return 3e-5 + self.seconds_per_value * n_samples * n_features

    def wording(self) -> str:
        """As in "selection by F test"."""
        return f"selection by {self.model_config.get('title') or self.method}"


def count_of(size: float, n_features: int) -> int:
    return int(size) if size >= 1 else max(1, int(round(size * n_features, 9) + 0.5))
