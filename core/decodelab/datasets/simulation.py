"""Simulated betas that behave like real ones: smooth noise, a mean for each voxel and an offset for each run."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from decodelab.geometry.grid import Grid


@dataclass(frozen=True)
class Effect:
    """Within `where`, each of `conditions` has a pattern of its own, of this size relative to the noise."""

    where: NDArray[np.bool_]
    conditions: Sequence[str]
    size: float


def write_simulated_betas(
    directory: Path,
    grid: Grid,
    mask: NDArray[np.bool_],
    conditions: Sequence[str],
    n_runs: int,
    effects: Sequence[Effect] = (),
    *,
    fwhm_voxels: float = 1.6,
    scale: float = 1.0,
    seed: int = 0,
) -> None:
    """Write `betas.nii`, `samples.tsv` and `mask.nii`. A condition that is listed twice has two trials in each run."""
    rng = np.random.default_rng(seed)

    def generate_noise() -> NDArray[np.float32]:
        smooth = gaussian_filter(rng.standard_normal(grid.shape, np.float32), fwhm_voxels / 2.355)
        return smooth / smooth.std()

    baseline = 3 * generate_noise()
    means = {condition: baseline.copy() for condition in conditions}
    for effect in effects:
        for condition in effect.conditions:
            means[condition] += effect.size * effect.where * generate_noise()

    table = pd.DataFrame(
        [(name, run + 1) for run in range(n_runs) for name in conditions], columns=["condition", "run"]
    )
    betas = np.empty((*grid.shape, len(table)), np.float32, order="F")
    for run in range(n_runs):
        offset = 0.5 * generate_noise()
        for position, condition in enumerate(conditions):
            betas[..., run * len(conditions) + position] = scale * mask * (means[condition] + offset + generate_noise())

    directory.mkdir(parents=True, exist_ok=True)
    grid.make_image(betas).to_filename(directory / "betas.nii")
    grid.make_image(mask.astype(np.uint8)).to_filename(directory / "mask.nii")
    table.to_csv(directory / "samples.tsv", sep="\t", index_label="volume")
