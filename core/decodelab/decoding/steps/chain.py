"""The steps of a fold, in their order: confounds, removal, whitening, scaling, PCA, selection."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from decodelab.decoding.source import Source
from decodelab.decoding.steps.noise import Noise, PatternNoise, ResidualNoise
from decodelab.decoding.steps.nuisance import Removal, removed_direction, without_confounds
from decodelab.decoding.steps.pca import Pca
from decodelab.decoding.steps.scaling import Patterns, Scaling
from decodelab.decoding.steps.selection import Indices, Selection, Training
from decodelab.design.design import Design, Mask


@dataclass(frozen=True)
class Features:
    """What the model sees of a region in one fold."""

    values: NDArray[np.float64]
    """(sample, feature)"""
    kept: Indices
    """The voxels that were selected, or with `axes` the components."""
    axes: NDArray[np.float64] | None
    n_voxels: int

    def to_voxels(self, weights: NDArray[np.float64]) -> NDArray[np.float64]:
        """From (output, feature) to (output, voxel)."""
        if self.axes is not None:
            return weights @ self.axes[self.kept]
        spread = np.zeros((len(weights), self.n_voxels))
        spread[:, self.kept] = weights
        return spread


@dataclass(frozen=True)
class Steps:
    source: Source
    samples: NDArray[np.intp]
    """The design's."""
    confounds: NDArray[np.float64] | None
    removal: Removal
    noise: Noise | None
    scaling: Scaling
    pca: Pca | None
    selection: list[Selection]

    @property
    def treat_voxels_apart(self) -> bool:
        """Then overlapping regions can share them, and a large region can be read in pieces."""
        mixes_voxels = self.removal != "nothing" or self.noise or self.pca or self.selection
        return self.scaling.treats_voxels_apart and not mixes_voxels

    @property
    def see_labels(self) -> bool:
        return bool(self.selection) or isinstance(self.noise, PatternNoise)

    @property
    def differ_between_folds(self) -> bool:
        is_fitted = self.confounds is not None or self.removal == "common_pattern" or self.see_labels
        return is_fitted or self.scaling.differs_between_folds or bool(self.pca and self.pca.fit == "train")

    def read(self, voxels: NDArray[Any]) -> Patterns:
        return self.source.patterns(self.samples, voxels)

    def scaled(self, patterns: Patterns, train: Mask) -> Patterns:
        """After the steps up to scaling, but for whitening."""
        return self._scale(self._cleaned(patterns, train), train)

    def _scale(self, patterns: Patterns, train: Mask) -> Patterns:
        return self.scaling.apply(patterns, train, self.source.runs[self.samples], self._whole_range)

    def _cleaned(self, patterns: Patterns, train: Mask) -> Patterns:
        if self.confounds is not None:
            patterns = without_confounds(patterns, self.confounds, train)
        if self.removal != "nothing":
            direction = removed_direction(self.removal, patterns, train)
            patterns = (patterns - np.outer(patterns @ direction, direction)).astype(np.float32)
        return patterns

    def features(
        self, patterns: Patterns, voxels: NDArray[Any], design: Design, fold: int, sizes: tuple[float, ...]
    ) -> Features:
        """After all steps. `sizes` says how much each stage of selection keeps."""
        train = design.folds[fold].train
        cleaned: Any = self._cleaned(patterns, train)
        if self.noise:
            cleaned = self.noise.whitened(cleaned, voxels, design, fold)
        values, axes = self._scale(cleaned, train).astype(np.float64), None
        if self.pca:
            axes = self.pca.axes(values, train)
            values = values @ axes.T
        kept = np.arange(values.shape[1])
        if self.selection:
            training = Training(
                patterns=values[train],
                labels=design.labels[train],
                weights=design.class_weights(fold)[design.strata[train]],
                is_regression=not design.classes,
                features=kept,
                read_images=partial(self.source.ranking, split=design.folds[fold].split, voxels=voxels),
            )
            for stage, size in zip(self.selection, sizes, strict=True):
                training = training.of_features(stage.choose(training, size))
            values, kept = values[:, training.features], training.features
        return Features(values, kept, axes, len(voxels))

    def seconds(self, n_voxels: int) -> float:
        """A rough estimate for `features`."""
        n = len(self.samples)
        pca = 3e-5 + 5e-10 * n * n_voxels * (min(n, n_voxels) + 10) if self.pca else 0
        return (
            3e-5
            + 3e-9 * n * n_voxels
            + self._whitening_seconds(n_voxels)
            + pca
            + sum(stage.seconds(n, n_voxels) for stage in self.selection)
        )

    def _whitening_seconds(self, n_voxels: int) -> float:
        if not self.noise:
            return 0
        n = len(self.samples)
        small, large = sorted([n_voxels, self.noise.n_observations if isinstance(self.noise, ResidualNoise) else n])
        fitting = 1e-4 + 6e-8 * small**2 + 1e-10 * small**3 + small * large * (5e-9 + 1.5e-11 * small)
        is_shared = isinstance(self.noise, ResidualNoise) and self.differ_between_folds
        return fitting / (len(set(self.source.runs)) if is_shared else 1) + 6e-11 * n * n_voxels * small

    @cached_property
    def _whole_range(self) -> tuple[float, float] | None:
        return self.source.value_range(self.samples) if self.scaling.needs_whole_range else None
