"""Scaling, and clipping after it."""

from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator

from decodelab.design.design import Mask
from decodelab.settings import Number, Settings, setting

type Patterns = NDArray[np.float32]
"""(sample, voxel)"""


def _ascending(limits: tuple[float, float]) -> tuple[float, float]:
    if limits[0] >= limits[1]:
        raise ValueError("the lower limit must come first")
    return limits


class Scaling(Settings, frozen=True):
    method: Literal["z", "minmax", "minmax_global", "mean", "none"] = setting(
        "z",
        "Scaling",
        "How voxels are made comparable.",
        options={
            "z": "z-score each voxel",
            "minmax": "Each voxel from 0 to 1",
            "minmax_global": "All voxels together from 0 to 1",
            "mean": "Subtract each voxel's mean",
            "none": "None",
        },
        option_help={
            "z": "Gives each voxel mean 0 and standard deviation 1, so the unit of the betas does not matter.",
            "minmax": "Maps each voxel's lowest value to 0 and its highest to 1.",
            "minmax_global": "TDT's automatic scaling. Results then depend on the most extreme voxel.",
            "mean": "Within each run, this removes run offsets. Results depend on the unit of the betas.",
            "none": "Results depend on the unit of the betas.",
        },
    )
    fit: Literal["train", "all", "run"] = setting(
        "train",
        "Scaling is estimated from",
        "No choice uses the classes, but only with the training samples can test samples not influence the model.",
        options={"train": "Training", "all": "All samples", "run": "Each run"},
    )
    clip: Annotated[tuple[Number, Number], AfterValidator(_ascending)] | None = setting(
        None, "Clip", "After scaling, values beyond these limits are set to them.", control="range"
    )

    @property
    def differs_between_folds(self) -> bool:
        return self.method != "none" and self.fit == "train"

    @property
    def needs_whole_range(self) -> bool:
        return self.method == "minmax_global" and self.fit == "all"

    @property
    def treats_voxels_apart(self) -> bool:
        return self.method != "minmax_global" or self.needs_whole_range

    def apply(
        self, patterns: Patterns, train: Mask, runs: NDArray[Any], whole_range: tuple[float, float] | None
    ) -> Patterns:
        """`whole_range` is that of all regions, if `needs_whole_range`."""
        if whole_range:
            scaled = _divided(patterns - np.float32(whole_range[0]), np.ptp(whole_range))
        elif self.method == "none":
            scaled = patterns
        elif self.fit == "run":
            scaled = np.empty_like(patterns)
            for in_run in runs == np.unique(runs)[:, None]:
                scaled[in_run] = self._scale(patterns[in_run], in_run[in_run])
        else:
            scaled = self._scale(patterns, train if self.fit == "train" else np.ones_like(train))
        return np.clip(scaled, *self.clip) if self.clip else scaled

    def _scale(self, patterns: Patterns, reference: Mask) -> Patterns:
        if self.method in ("minmax", "minmax_global"):
            axis = 0 if self.method == "minmax" else None
            fitted = patterns[reference]
            return _divided(patterns - fitted.min(axis), np.ptp(fitted, axis))
        centred = patterns - patterns.mean(axis=0, where=reference[:, None], dtype=np.float64).astype(np.float32)
        if self.method == "mean":
            return centred
        fitted = centred[reference]
        return _divided(centred, np.sqrt(np.einsum("sv,sv->v", fitted, fitted, dtype=np.float64) / (len(fitted) - 1)))


def _divided(patterns: Patterns, spread: Any) -> Patterns:
    patterns /= np.where(spread > 0, spread, 1).astype(np.float32)
    return patterns
