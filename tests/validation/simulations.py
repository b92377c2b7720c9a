"""Simulations after Hebart, Görgen and Haynes (2015) and Haufe et al. (2014), for the tests and the manual's figures.

Patterns have the axis of samples first. Each analysis is read back from its result folder.
"""

import nibabel as nib
import numpy as np
import pandas as pd
from scipy.ndimage import convolve

import decodelab

N_RUNS = 8
SHAPE = (64, 64, 16)
LETTER_SLICE = 7
"""The eighth."""
SIGNAL_SD = 0.8

_INDICES = np.moveaxis(np.indices(SHAPE), 0, -1)
BRAIN = np.linalg.norm((_INDICES - (31.5, 31.5, 7.5)) / (31, 31, 7.7), axis=-1) < 1

_LETTERING = """
    #####.####..#####
    ..#...#...#...#..
    ..#...#...#...#..
    ..#...#...#...#..
    ..#...#...#...#..
    ..#...#...#...#..
    ..#...####....#..
"""
_STROKES = np.array([list(line) for line in _LETTERING.split()]) == "#"
LETTERS = np.zeros(SHAPE, bool)
LETTERS[6:57, 21:42, LETTER_SLICE] = np.kron(_STROKES[::-1].T, np.ones((3, 3), bool))
# A sphere of radius 2 is a cube of 27 voxels.
N_LETTER_VOXELS_IN_SPHERE = convolve(LETTERS.astype(int), np.ones((3, 3, 3), int), mode="constant")

ELIMINATION = {"method": "rfe", "path": [3000, 300], "keep": [25, 50]}
SIGNAL_SDS = [0.8, 0.6, 0.4, 0.3, 0.2, 0.1, 0.0]
THIRD = LETTERS.sum() // 3
WIDE_SD = 3
VOXEL_KINDS = np.repeat(["signal and shared noise", "shared noise", "neither"], 8)
HAS_SIGNAL = VOXEL_KINDS == "signal and shared noise"
HAS_SHARED_NOISE = VOXEL_KINDS != "neither"
CATEGORIES = ["bottle", "cat", "chair", "face", "house", "scissors", "scrambledpix", "shoe"]


def sample_table(n_per_run_and_class):
    conditions = np.repeat(["a", "b"], n_per_run_and_class)
    return pd.DataFrame([(name, run + 1) for run in range(N_RUNS) for name in conditions], columns=["condition", "run"])


SAMPLES = sample_table(3)
IS_A = (SAMPLES["condition"] == "a").to_numpy()
MANY_SAMPLES = sample_table(25)


def letter_volumes(seed=0):
    rng = np.random.default_rng(seed)
    volumes = rng.standard_normal((len(SAMPLES), *SHAPE), np.float32)
    volumes[IS_A] += LETTERS * rng.normal(0, SIGNAL_SD, SHAPE)
    return volumes * BRAIN


def write_volumes(folder, volumes):
    """Gives the setting `data`."""
    data = {"path": folder / "betas.nii", "samples": folder / "samples.tsv", "mask": folder / "mask.nii"}
    affine = np.diag([3.0, 3, 3, 1])
    nib.save(nib.Nifti1Image(np.moveaxis(volumes, 0, -1), affine), data["path"])
    nib.save(nib.Nifti1Image(BRAIN.astype(np.uint8), affine), data["mask"])
    SAMPLES.to_csv(data["samples"], sep="\t", index=False)
    return data


def difference_of_means(patterns, samples=SAMPLES):
    is_a = (samples["condition"] == "a").to_numpy()
    return patterns[is_a].mean(axis=0) - patterns[~is_a].mean(axis=0)


def searchlight(data, out, centres=BRAIN):
    regions = {"kind": "searchlight", "radius": 2, "centres": "centres"}
    _run(out, images={"centres": centres}, data=data, regions=regions)
    return _map(out, "accuracy")


def whole_brain(data, out):
    """The accuracy, and the map of weights."""
    _run(out, data=data, measures=["accuracy", "weights"])
    return _scores(out, "accuracy").item(), _map(out, "weights")


def elimination(data, out):
    """The accuracy, the percent of folds that kept each voxel, and the size that each fold chose."""
    _run(out, data=data, selection=[ELIMINATION])
    return _scores(out, "accuracy").item(), _map(out, "selection_frequency"), _table(out, "chosen")["value"].to_numpy()


def fading_patterns(n_repeats, seed=0):
    """The letters' voxels alone, drawn anew for each of `SIGNAL_SDS`: sample, repeat, signal, voxel."""
    rng = np.random.default_rng(seed)
    patterns = rng.standard_normal((len(SAMPLES), n_repeats, len(SIGNAL_SDS), LETTERS.sum()), np.float32)
    patterns[IS_A] += rng.normal(0, np.array(SIGNAL_SDS)[:, None], patterns.shape[1:])
    return patterns


def two_rois(patterns, out):
    """Accuracies by repeat, signal and ROI."""
    return _in_rois(patterns, [THIRD, 2 * THIRD], out, "accuracy")


def unequal_variance_patterns(n_repeats, sizes, seed=0):
    """Sample, repeat, and the voxels of one region after another."""
    patterns = np.random.default_rng(seed).standard_normal((len(SAMPLES), n_repeats, sum(sizes)), np.float32)
    patterns[IS_A] *= WIDE_SD
    return patterns


def accuracy_by_size(patterns, sizes, out, **settings):
    return _in_rois(patterns, sizes, out, "accuracy", **settings)


def crossnobis_by_size(patterns, sizes, out):
    return _in_rois(patterns, sizes, out, "mean_distance", similarity={"distance": "crossnobis"})


def correlated_noise_patterns(seed=0):
    rng = np.random.default_rng(seed)
    patterns = rng.standard_normal((len(MANY_SAMPLES), len(VOXEL_KINDS)))
    patterns += np.outer(rng.standard_normal(len(MANY_SAMPLES)), HAS_SHARED_NOISE)
    patterns += np.outer(MANY_SAMPLES["condition"] == "a", HAS_SIGNAL)
    return patterns.astype(np.float32)


def weights_and_pattern(patterns, out):
    _run(out, decodelab.from_arrays(patterns, MANY_SAMPLES), measures=["weights", "pattern"])
    return _map(out, "weights").ravel(), _map(out, "pattern").ravel()


def haxby_confusions(folder, out, **settings):
    """In percent, with a row for each true category."""
    _run(out, data={"path": folder}, classes=CATEGORIES, measures=["confusion_matrix"], **settings)
    cells = _table(out, "confusion_matrix")
    return cells.pivot(index="true", columns="predicted", values="value").loc[CATEGORIES, CATEGORIES]


def _in_rois(patterns, sizes, out, measure, **settings):
    """Cuts the last axis into ROIs of `sizes`, at every place along the axes between it and the samples."""
    places = patterns.shape[1:-1]
    voxel_counts = np.tile(sizes, np.prod(places))
    labels = np.repeat(np.arange(len(voxel_counts)) + 1, voxel_counts).reshape(patterns.shape[1:])
    regions = {"kind": "roi", "labels": "rois"}
    _run(out, decodelab.from_arrays(patterns, SAMPLES), {"rois": labels}, regions=regions, **settings)
    return _scores(out, measure).reshape(*places, len(sizes))


def _run(out, dataset=None, images=None, **settings):
    analysis = {"classes": ["a", "b"], "regions": {"kind": "wholebrain"}} | settings
    # Starting further processes would take longer than these analyses do.
    decodelab.run(analysis, out, dataset=dataset, images=images, workers=1)


def _map(out, measure):
    return nib.load(out / f"{measure}.nii.gz").get_fdata()


def _table(out, name):
    return pd.read_csv(out / f"{name}.tsv", sep="\t")


def _scores(out, measure):
    scores = _table(out, "scores")
    return scores[scores["measure"] == measure].sort_values("region")["value"].to_numpy()
