"""The analyses that are timed, on simulated betas in a brain-shaped mask."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from nilearn.datasets import load_mni152_brain_mask
from numpy.typing import NDArray
from scipy.ndimage import distance_transform_edt

from decodelab.datasets.simulation import write_simulated_betas
from decodelab.geometry.grid import Grid


@dataclass(frozen=True)
class Workload:
    name: str
    scaling: str = "none"
    n_voxels: int = 120_000
    n_classes: int = 2
    n_runs: int = 8
    n_trials: int = 1
    radius: float = 4
    fwhm_voxels: float = 1.6
    scale: float = 1
    n_extra_trials: int = 0
    """Of the first class."""

    @property
    def classes(self) -> list[str]:
        return [f"class {number + 1}" for number in range(self.n_classes)]

    @property
    def settings(self) -> dict[str, Any]:
        regions = {"kind": "searchlight", "radius": self.radius}
        return {"classes": self.classes, "regions": regions, "scaling": {"method": self.scaling}}

    def write(self, folder: Path, seed: int = 0) -> dict[str, Any]:
        """Write the data, and return the analysis."""
        grid, mask = brain(self.n_voxels)
        conditions = self.classes * self.n_trials + self.classes[:1] * self.n_extra_trials
        write_simulated_betas(
            folder, grid, mask, conditions, self.n_runs, fwhm_voxels=self.fwhm_voxels, scale=self.scale, seed=seed
        )
        return {"data": {"path": str(folder)}} | self.settings


PAPER = Workload("Paper: 2 classes × 8 runs, unscaled")
PAPER_SCALED = Workload("Paper, default scaling", "z")
EIGHT_CLASSES = Workload("8 classes × 12 runs, unscaled", n_voxels=30_000, n_classes=8, n_runs=12)
TRIALS = Workload("2 classes × 10 runs × 10 trials, unscaled", n_voxels=30_000, n_runs=10, n_trials=10)
SMALL = Workload("1,000 voxels, 2 classes × 12 runs, default scaling", "z", n_voxels=1_000, n_runs=12)
LARGE_DESIGN = Workload("", n_voxels=100, n_classes=20, n_runs=100)
LARGE_WHOLE_BRAIN = Workload("", "z", n_voxels=200_000, n_runs=10, n_trials=20)
WORKLOADS = [
    PAPER,
    PAPER_SCALED,
    Workload("Paper, noise of FWHM 3", fwhm_voxels=3),
    Workload("Paper, radius 2", radius=2),
    Workload("Paper, betas × 0.05", scale=0.05),
    Workload("Paper, betas × 100", scale=100),
    EIGHT_CLASSES,
    Workload("8 classes × 12 runs, default scaling", "z", n_voxels=30_000, n_classes=8, n_runs=12),
    Workload("3 classes × 5 runs × 3 trials, radius 3, default scaling", "z", 30_000, 3, 5, 3, radius=3),
    TRIALS,
]
_USUAL = Workload("", "z", n_voxels=10_000)
SHAPES = [
    replace(_USUAL, name="3 classes × 4 runs", n_classes=3, n_runs=4),
    replace(_USUAL, name="2 × 40 runs", n_runs=40),
    replace(_USUAL, name="12 × 10", n_classes=12, n_runs=10),
    replace(_USUAL, name="40 × 6", n_classes=40, n_runs=6),
    replace(_USUAL, name="2 × 6, with 7 trials against 2", n_runs=6, n_trials=2, n_extra_trials=5),
    replace(_USUAL, name="2 × 10 × 10 trials", n_runs=10, n_trials=10),
    replace(_USUAL, name="2 × 10 × 50: 1,000 trials", n_runs=10, n_trials=50),
    replace(_USUAL, name="2 × 8 × 3, radius 2", n_trials=3, radius=2),
    replace(_USUAL, name="2 × 8 × 3, radius 6", n_trials=3, radius=6),
    replace(_USUAL, name="2 × 8 × 3, FWHM 4", n_trials=3, fwhm_voxels=4),
    replace(_USUAL, name="2 × 8 × 3, unscaled × 0.001", scaling="none", n_trials=3, scale=0.001),
    replace(_USUAL, name="2 × 8 × 3, unscaled × 1,000", scaling="none", n_trials=3, scale=1000),
]


@cache
def brain(n_voxels: int) -> tuple[Grid, NDArray[np.bool_]]:
    """A solid brain of `n_voxels`, so that spheres are clipped at its surface only."""
    template = load_mni152_brain_mask(resolution=int(120 / n_voxels ** (1 / 3)))
    depth = distance_transform_edt(template.get_fdata())
    mask = np.zeros(depth.size, bool)
    mask[np.argsort(depth, axis=None, kind="stable")[-n_voxels:]] = True
    return Grid(shape=template.shape, affine=template.affine.tolist()), mask.reshape(template.shape)
