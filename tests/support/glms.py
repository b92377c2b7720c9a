"""Simulated time series with their GLMs, and simulated RDMs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform

import decodelab
from tests.support.data import GRID, MASK, SIGNAL, write_image

CONDITIONS = ["cat", "dog", "cup", "pen"]


@dataclass
class Glms:
    series: list
    designs: list
    dataset: object

    @property
    def dofs(self):
        return np.array([len(design) - design.shape[1] for design in self.designs])


def correlated_noise(rng, n_rows, shape):
    """Neighbours along the first axis go together, and voxels differ in variance."""
    white = rng.standard_normal((n_rows, *shape))
    return (white + 0.8 * np.roll(white, 1, axis=1)) * np.linspace(0.5, 3, np.prod(shape)).reshape(shape)


def glms_of(conditions="abc", lengths=(60,) * 4, shape=(12,), effect=0.5, seed=0, means=None, **columns):
    rng = np.random.default_rng(seed)
    means = effect * rng.standard_normal((len(conditions), np.prod(shape))) if means is None else means
    series, designs, betas, residuals = [], [], [], []
    for length in lengths:
        design = np.c_[rng.gamma(0.5, size=(length, len(conditions))), np.linspace(-1, 1, length), np.ones(length)]
        own = design[:, : len(conditions)] @ means + correlated_noise(rng, length, shape).reshape(length, -1)
        fitted = np.linalg.lstsq(design, own)[0]
        series.append(own), designs.append(design), betas.append(fitted[: len(conditions)])
        residuals.append((own - design @ fitted).reshape(length, *shape))
    runs = range(1, len(lengths) + 1)
    table = pd.DataFrame({"condition": list(conditions) * len(runs), "run": np.repeat(runs, len(conditions))})
    table = table.assign(**{name: list(cells) * len(runs) for name, cells in columns.items()})
    dataset = decodelab.from_arrays(
        np.vstack(betas).reshape(-1, *shape),
        table,
        residuals=dict(zip(runs, residuals, strict=True)),
        designs=dict(zip(runs, designs, strict=True)),
    )
    return Glms(series, designs, dataset)


def write_glms(folder):
    """Betas with a table, residuals and designs. In `SIGNAL`, the first two conditions differ from the others."""
    pattern = np.random.default_rng(1).standard_normal(GRID.shape) * SIGNAL
    dataset = (glms := glms_of(CONDITIONS, (40,) * 4, GRID.shape, means=np.outer([1, 1, -1, -1], pattern))).dataset
    folder.mkdir()
    write_image(folder / "betas.nii", dataset.patterns.T.reshape(*GRID.shape, -1, order="F"))
    write_image(folder / "mask.nii", MASK)
    dataset.samples[["condition", "run"]].to_csv(folder / "samples.csv", index=False)
    for number, (run, design) in enumerate(zip(dataset.residuals.runs, glms.designs, strict=True), 1):
        residuals = dataset.residuals.values[:, run.times].reshape(*GRID.shape, -1, order="F")
        write_image(folder / f"residuals_run-{number}.nii", residuals)
        table = pd.DataFrame(design, columns=[*CONDITIONS, "drift", "constant"]).iloc[:, ::-1]
        table.to_csv(folder / f"design_run-{number}.tsv", sep="\t", index=False)
    return folder


def write_rdm(path, distances, names):
    pd.DataFrame(squareform(distances), list(names), list(names)).to_csv(path)
    return path


def write_rdms(folder, n_conditions=7):
    """A folder of three subjects' RDMs, each with its rows in another order; and a model."""
    rng, names = np.random.default_rng(0), np.array([f"item {number}" for number in range(n_conditions)])
    points = rng.standard_normal((n_conditions, 3))
    (folder / "rdms").mkdir()
    for subject in (1, 2, 3):
        order = rng.permutation(n_conditions)
        own = points + 0.4 * rng.standard_normal(points.shape)
        write_rdm(folder / f"rdms/sub-0{subject}.csv", pdist(own[order]), names[order])
    return folder / "rdms", write_rdm(folder / "theory.csv", pdist(points), names)
