"""Single precision in the lanes against double, where that is hard; and the kernels on other processors."""

import os
import subprocess
import sys

import numpy as np
import pytest

from decodelab.kernels import WIDTH
from decodelab.kernels.gram import centred_voxel_rows, changes, energies_of, lane_grams
from decodelab.kernels.lanes import lane_storage
from decodelab.pace import slowness
from tests.support.data import plan_for, scores_of, write_study

UNSCALED = {"scaling": {"method": "none"}}


@pytest.mark.parametrize("odd_voxels", [1, 1e5, 0], ids=["usual", "huge", "constant"])
@pytest.mark.parametrize("n_samples", [5, 16, 37])
def test_sliding_leaves_nothing_of_the_voxels_that_a_sphere_has_lost(study, n_samples, odd_voxels):
    block = plan_for(study, regions={"kind": "searchlight", "radius": 2.5}).regions.block(range(100, 190))
    patterns = np.random.default_rng(0).standard_normal((n_samples, block.voxels.max() + 1), np.float32)
    patterns[:, block[40]] *= odd_voxels
    grams = lane_storage((6, n_samples, n_samples))
    rows = centred_voxel_rows(patterns, np.arange(0))
    spheres = block.starts, block.voxels, *changes(block.starts, block.voxels, len(rows))
    lane_grams(rows, energies_of(rows), spheres, 0, grams)
    for region, voxels in enumerate(block):
        exact = patterns[:, voxels].astype(float) @ patterns[:, voxels].T
        np.testing.assert_allclose(grams[region // WIDTH, ..., region % WIDTH], exact, rtol=0, atol=2e-6 * exact.max())


@pytest.mark.parametrize(
    "model",
    [{}, {"kernel": "rbf"}, {"kind": "logistic"}, {"kind": "lda"}, *({"kind": k} for k in ("ridge", "svr", "nu_svr"))],
    ids=str,
)
@pytest.mark.parametrize(
    ("data", "radius", "settings"),
    [
        ({"conditions": "AB" * 6}, 3, {}),
        ({"conditions": "AAAB" * 2, "fwhm_voxels": 4}, 2, {}),
        ({"conditions": "AB" * 3, "scale": 0.02}, 3, UNSCALED),
        ({"conditions": "AB" * 3, "scale": 30}, 2, UNSCALED),
    ],
    ids=["as many trials as voxels", "smooth and unequal", "tiny", "huge"],
)
def test_predictions_in_lanes_are_those_of_double_precision(tmp_path, model, data, radius, settings):
    is_regression = model.get("kind") in ("ridge", "svr", "nu_svr")
    question = {"classes": None, "target": "sample"} if is_regression else {}
    regions = {"kind": "searchlight", "radius": radius}
    plan = plan_for(write_study(tmp_path, effect=0.1, **data), model=model, regions=regions, **question, **settings)
    path, block = plan.decoders[0].path, plan.regions.block(range(160, 240))
    assert path._in_lanes
    single = path.decide(block)
    path._in_lanes = False
    double = path.decide(block)
    assert np.isfinite(single).mean() > 0.99
    if is_regression:
        assert np.nanmax(np.abs(single - double)) < 0.005 * np.std(plan.designs[0].labels)
    else:
        # For huge betas, a radial kernel has nothing but ties.
        assert np.mean((single * double < 0) & (np.abs(double) > 1e-6)) <= 0.001


def test_a_processor_without_wide_vectors_gives_the_same_map(study, tmp_path):
    script = "from tests.support.data import *; import sys; "
    script += "np.save(sys.argv[2], scores_of(plan_for(sys.argv[1]), 'accuracy'))"
    plain = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script, study, tmp_path / "scores.npy"], env=plain, check=True)
    assert np.mean(np.load(tmp_path / "scores.npy") == scores_of(plan_for(study), "accuracy")) > 0.995


def test_the_expected_time_is_corrected_by_a_try(study, monkeypatch):
    """With a clock that only the computing moves, by 1 ms a region."""
    plan, clock = plan_for(study), [0.0]
    monkeypatch.setattr("decodelab.pace.time.thread_time", lambda: clock[0])
    monkeypatch.setattr("decodelab.pipeline.compute", lambda _, regions: clock.insert(0, clock[0] + len(regions) / 1e3))
    assert slowness(plan) * plan.core_seconds == pytest.approx(len(plan.regions) / 1e3)
