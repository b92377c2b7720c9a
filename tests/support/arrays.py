"""Studies in memory, with white noise along one axis of voxels."""

import numpy as np
import pandas as pd

import decodelab
from decodelab import pipeline
from decodelab.analysis.model import Analysis
from decodelab.io.arrays import make_image_from_array


def study_of(conditions="ab", n_runs=6, n_voxels=20, effect=1.0, seed=0, **columns):
    """Each run has `conditions`. Each condition has a pattern, and so has the column `value`.

    A further column is given for one run, or for all.
    """
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        [(name, run + 1) for run in range(n_runs) for name in conditions], columns=["condition", "run"]
    )
    table["value"] = rng.standard_normal(len(table)).round(3)
    for name, cells in columns.items():
        table[name] = np.resize(list(cells), len(table))
    means = rng.standard_normal((len(conditions), n_voxels))[pd.factorize(table["condition"])[0]]
    signal = means + 0.6 * np.outer(table["value"], rng.standard_normal(n_voxels))
    return decodelab.from_arrays(effect * signal + rng.standard_normal(signal.shape), table)


def experiment(change=None, seed=0, n_voxels=20, signal=lambda table: 0, noise=lambda table: 1):
    """8 runs of 6 + 6 trials in random order, with a reaction time and a hand that have nothing to do with them.

    `change` alters the table. `signal` and `noise` give each trial's size of one fixed pattern, and of its noise.
    """
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {"condition": rng.permuted([list("ab") * 6] * 8, axis=1).ravel(), "run": np.arange(96) // 12 + 1}
    )
    table["onset"], table["hand"] = 10 * (table.index % 12), rng.choice(["left", "right"], 96)
    table["rt"] = rng.normal(600, 100, 96).round()
    table = change(table, rng) if change else table
    patterns = np.reshape(signal(table), (-1, 1)) * rng.standard_normal(n_voxels)
    return decodelab.from_arrays(
        patterns + np.reshape(noise(table), (-1, 1)) * rng.standard_normal((96, n_voxels)), table
    )


def patterns_of(dataset):
    return dataset.patterns.astype(float)


def analysis_of(**settings):
    question = {} if "target" in settings or isinstance(settings.get("sets"), dict) else {"classes": ["a", "b"]}
    return question | {"regions": {"kind": "wholebrain"}} | settings


def plan_of(dataset, roi_size=None, images=None, make=pipeline.plan, **settings):
    """With `roi_size`, the voxels are cut into ROIs of that many."""
    images = dict(images or {})
    if roi_size:
        images["rois"] = np.arange(len(dataset.voxels)) // roi_size + 1
        settings = {"regions": {"kind": "roi", "labels": "rois"}} | settings
    images = {name: make_image_from_array(name, array, dataset.grid) for name, array in images.items()}
    return make(Analysis.model_validate(analysis_of(**settings)), dataset, images)


def predictions_of(plan, regions=range(1)):
    return plan.decoders[0].apply(plan.regions.block(regions))
