"""The numbers that all comparisons of an analysis read: patterns after smoothing, residuals, and ranking images."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from decodelab.datasets.dataset import Dataset
from decodelab.datasets.residuals import ResidualRun
from decodelab.decoding.steps.scaling import Patterns
from decodelab.geometry.smoothing import smooth_maps
from decodelab.io.input_images import InputImages
from decodelab.regions.base import Regions


@dataclass(frozen=True)
class Source:
    dataset: Dataset
    regions: Regions
    images: InputImages
    smoothing_mm: float

    @cached_property
    def all_patterns(self) -> Patterns:
        dataset, fwhm_mm = self.dataset, self.smoothing_mm
        patterns = smooth_maps(dataset.grid, dataset.voxels, dataset.patterns, fwhm_mm) if fwhm_mm else dataset.patterns
        return self.regions.features(patterns)

    def patterns(self, samples: NDArray[np.intp], voxels: NDArray[Any]) -> Patterns:
        everything = np.asarray(self.all_patterns)  # a memory map is slow to index
        return np.stack([everything[sample].take(voxels) for sample in samples])

    def residuals(self, voxels: NDArray[Any], runs: list[ResidualRun]) -> NDArray[np.float64]:
        """(voxel, time), with these runs one after another."""
        rows = self._all_residuals[voxels]
        return np.concatenate([rows[:, run.times] for run in runs], axis=1, dtype=np.float64)

    @cached_property
    def _all_residuals(self) -> NDArray[np.float32]:
        assert self.dataset.residuals
        return self.regions.features(np.asarray(self.dataset.residuals.values).T).T

    @cached_property
    def runs(self) -> NDArray[np.intp]:
        """A number for each sample's run."""
        return np.unique(self.dataset.samples["run"].to_numpy(), return_inverse=True)[1]

    def value_range(self, samples: NDArray[np.intp]) -> tuple[float, float]:
        """Over the voxels of all regions."""
        used = self.regions.used_features
        rows = (self.all_patterns[sample, used] for sample in samples)
        extremes = np.array([(row.min(), row.max()) for row in rows])
        return float(extremes.min()), float(extremes.max())

    def ranking(self, references: list[str], split: int, voxels: NDArray[Any]) -> NDArray[np.float32]:
        volumes = [(self.images[name], volume) for name in references for volume in self.images[name].volumes]
        image, volume = volumes[split if len(volumes) > 1 else 0]
        if self.regions.features_are_voxels:
            return image.resample(self.dataset.grid, self.dataset.voxels[voxels], volume)
        return self.regions.features(image.resample(self.dataset.grid, self.dataset.voxels, volume)[None])[0, voxels]
