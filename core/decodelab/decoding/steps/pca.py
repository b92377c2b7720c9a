"""Principal component analysis."""

from math import ceil
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import model_validator

from decodelab.design.design import Mask
from decodelab.settings import Number, Settings, setting

# Components below this share of the variance are float32's rounding.
_NOISE_FLOOR = 1e-12


class Pca(Settings, frozen=True):
    components: Number | None = setting(
        None, "Components", "How many to keep. A value below 1 is a share of the number of voxels.", gt=0, le=10**6
    )
    min_variance: Number | None = setting(
        None,
        "Or their least share of variance",
        "Keeps each component whose own share exceeds this, such as 0.01; the first in any case.",
        ge=0,
        lt=1,
    )
    fit: Literal["train", "all"] = setting(
        "train",
        "Components are estimated from",
        "With all samples, test samples influence the model, though not through their classes.",
        options={"train": "Training", "all": "All samples"},
    )

    @model_validator(mode="after")
    def _has_one_criterion(self) -> Self:
        if (self.components is None) == (self.min_variance is None):
            raise ValueError("give either a number of components or their least share of variance")
        if self.components and self.components > 1 and self.components % 1:
            raise ValueError("a number of components must be whole")
        return self

    def axes(self, patterns: NDArray[np.float64], train: Mask) -> NDArray[np.float64]:
        """(component, voxel). Each one's largest entry is positive, so that the order of samples does not matter."""
        fitted = patterns[train] if self.fit == "train" else patterns
        _, spreads, axes = np.linalg.svd(fitted - fitted.mean(axis=0), full_matrices=False)
        shares = spreads**2 / ((spreads**2).sum() or 1)
        count = int(np.sum(shares > max(self.min_variance or 0, _NOISE_FLOOR)))
        if self.components:
            wanted = self.components * (patterns.shape[1] if self.components < 1 else 1)
            count = min(count, ceil(round(wanted, 9)))
        axes = axes[: max(count, 1)]
        return axes * np.sign(np.take_along_axis(axes, np.abs(axes).argmax(axis=1, keepdims=True), axis=1))
