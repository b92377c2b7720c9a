"""Compile the kernels before anyone waits for them."""

from importlib import import_module
from threading import Thread
from typing import Any

import numpy as np

from decodelab import pipeline
from decodelab.analysis.model import Analysis
from decodelab.datasets.dataset import Dataset, DatasetInfo
from decodelab.geometry.grid import Grid
from decodelab.inference.corrections import clusters_of, infer, neighbours_of
from decodelab.inference.nulls import Stored
from decodelab.inference.prevalence import prevalence


def warm_up_in_background() -> None:
    import_module("numba")  # two threads that import one large package can find it half done
    Thread(target=warm_up, daemon=True).start()


def warm_up() -> None:
    """Run tiny analyses that call every kernel. After the first time, this only loads them from the cache."""
    samples = [{"condition": condition, "run": run, "file": ""} for run in (1, 2) for condition in "abc"]
    grid = Grid(shape=(2, 2, 2), affine=np.eye(4).tolist())
    info = DatasetInfo(source="", grid=grid, n_voxels=8, samples=samples, fingerprints=list("123456"), input_hashes={})
    dataset = Dataset(info, np.random.default_rng(0).standard_normal((6, 8), np.float32), np.arange(8))
    model = {"kind": "number", "column": "sample"}
    variants: list[dict[str, Any]] = [
        {},
        {"regions": {"kind": "wholebrain"}},
        {"selection": [{"method": "weight", "keep": 2}]},
        {"classes": list("abc"), "similarity": {"distance": "correlation", "models": [model], "comparison": "kendall"}},
    ]
    for regions in ({"kind": "searchlight"}, {"kind": "wholebrain"}):
        variants += [{"model": {"kind": kind}, "regions": regions} for kind in ("logistic", "lda")]
    variants += [{"model": {"kind": "knn", "k": 1}, "classes": list("abc")}, {"model": {"penalty": "l1"}}]
    for settings in variants:
        analysis = {"classes": ["a", "b"], "regions": {"kind": "searchlight"}} | settings
        plan = pipeline.plan(Analysis.model_validate(analysis), dataset)
        pipeline.compute(plan, range(len(plan.regions)))
    neighbours = neighbours_of(grid, dataset.voxels)
    infer(Stored(np.ascontiguousarray(dataset.patterns.T)), "tfce", neighbours, 0, has_one_scale=True)
    clusters_of(dataset.voxels, neighbours)
    prevalence(dataset.patterns, [3, 3], 2, 0.05, 0)
