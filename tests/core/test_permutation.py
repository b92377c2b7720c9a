"""Tests of one subject. Each ROI of white noise is an experiment of its own."""

from math import comb

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import decodelab
from decodelab import pipeline
from decodelab.design.relabelling import Shuffles
from decodelab.results.outputs import key, null_key, p_key
from tests.support.arrays import analysis_of, plan_of, study_of
from tests.support.data import MASK, SIGNAL, refusal_of, run, write_study
from tests.support.glms import glms_of
from tests.support.levels import holds_level

TEST = {"kind": "permutation", "count": 39}
# The study, the analysis and the measure.
ANALYSES = {
    "svm": ({"n_runs": 8}, {}, "accuracy"),
    "three classes": ({"conditions": "abc"}, {"classes": list("abc"), "measures": ["auc"]}, "auc"),
    "unequal classes": (
        {"conditions": "aab"},
        {"design": {"balance": "subsample", "subsamples": 2}},
        "balanced_accuracy",
    ),
    "regression": ({"conditions": "abc"}, {"target": "value", "model": {"kind": "ridge"}}, "correlation"),
    "crossnobis": ({"n_runs": 8}, {"similarity": {}}, "mean_distance"),
}


def null_of(plan, measure):
    return pipeline.compute(plan, range(len(plan.regions)))[null_key(0, measure)]


def p_of(plan, measure):
    null = null_of(plan, measure)
    return (null >= null[:, :1] - 1e-5).mean(axis=1)


@pytest.mark.parametrize("name", ANALYSES)
def test_the_level_holds_and_an_effect_is_found(name):
    study, settings, measure = ANALYSES[name]
    null, planted = (
        p_of(plan_of(study_of(**study, n_voxels=8 * n_rois, effect=effect), 8, test=TEST, **settings), measure)
        for effect, n_rois in [(0, 200), (3, 20)]
    )
    assert holds_level(null <= 0.05)
    assert (planted <= 0.05).mean() >= 0.75


def test_model_fits_are_tested_by_mixing_up_the_models_rows():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"condition": list("abcdef") * 4, "run": np.repeat([1, 2, 3, 4], 6)})
    table["size"] = [1, 2, 4, 7, 11, 16] * 4
    similarity = {"models": [{"kind": "number", "column": "size"}]}

    def is_significant(effect):
        # The conditions differ in both cases, but only with an effect as the model says.
        means = np.tile(rng.standard_normal((6, 2400)), (4, 1)) + effect * np.outer(table["size"], np.ones(2400))
        dataset = decodelab.from_arrays(means + rng.standard_normal(means.shape), table)
        return p_of(plan_of(dataset, 8, classes=list("abcdef"), similarity=similarity, test=TEST), "model_fit_size")

    assert holds_level(is_significant(0) <= 0.05)
    assert (is_significant(1) <= 0.05).mean() > 0.9


def test_distinctness_is_tested_by_flipping_runs():
    def is_significant(effect, n_rois):
        dataset = glms_of("ab", (40,) * 7, (4 * n_rois,), effect).dataset
        return p_of(plan_of(dataset, 4, manova={}, test=TEST), "distinctness") <= 0.05

    assert holds_level(is_significant(0, 300))
    assert is_significant(2, 20).mean() > 0.9


def test_blocks_are_exchanged_whole_since_their_trials_share_noise():
    rng = np.random.default_rng(0)
    order = np.concatenate([rng.permutation(list("aabb")) for _ in range(4)]).repeat(4)
    table = pd.DataFrame({"condition": order, "run": np.arange(len(order)) // 16 + 1})
    noise = rng.standard_normal((16, 6000)).repeat(4, axis=0) + 0.5 * rng.standard_normal((len(order), 6000))
    dataset = decodelab.from_arrays(noise, table)

    def is_significant(exchange):
        test = TEST | {"exchange": exchange}
        return p_of(plan_of(dataset, 30, test=test), "accuracy") <= 0.05

    assert holds_level(is_significant("auto"))
    assert is_significant("samples").mean() > 0.15


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"classes": list("abc"), "solver": "general"},
        {"selection": [{"method": "weight", "keep": 3}]},
        {"tuning": {"C": [0.01, 1]}},
        {"model": {"kind": "lda"}},
        {"similarity": {}},
    ],
    ids=str,
)
def test_a_relabelling_scores_as_an_analysis_of_those_labels_does(settings):
    dataset = study_of("abcabc" if "classes" in settings else "abab", n_runs=4, n_voxels=18, effect=0.4)
    measure = "mean_distance" if "similarity" in settings else "accuracy"
    plan = plan_of(dataset, 6, test=TEST | {"count": 3}, **settings)
    [[permuter]] = plan.permuters
    labellings, runs = pd.DataFrame(permuter.labellings()).to_numpy(), dataset.samples["run"].to_numpy()
    for scores, labels in zip(null_of(plan, measure).T, labellings, strict=True):
        table = pd.DataFrame({"condition": np.array(list("abc"))[labels], "run": runs})
        assert pd.crosstab(table["condition"], table["run"]).eq(2).all(axis=None)
        again = plan_of(decodelab.from_arrays(dataset.patterns, table), 6, **settings)
        np.testing.assert_allclose(scores, pipeline.compute(again, range(3))[key(0, measure)], rtol=1e-4, atol=1e-5)


@given(st.lists(st.integers(1, 2), min_size=1, max_size=4), st.booleans(), st.integers(0, 99))
def test_all_labellings_are_drawn_once_where_they_are_few(halves, merges_mirrors, seed):
    labels = np.concatenate([[0, 1] * half for half in halves])
    strata = np.repeat(range(len(halves)), np.multiply(halves, 2))
    rows = Shuffles(labels, strata, 2000, seed, merges_mirrors).rows
    assert len(rows) == np.prod([comb(2 * half, half) for half in halves]) // (1 + merges_mirrors)
    assert rows[0].tolist() == labels.tolist()
    assert len(np.unique(rows ^ rows[:, :1] if merges_mirrors else rows, axis=0)) == len(rows)
    assert all(np.bincount(strata, row).tolist() == halves for row in rows)


@pytest.mark.parametrize("kind", ["binomial", "chi_square"])
def test_tests_of_counts(kind):
    settings = {"test": {"kind": kind}}

    def outputs(effect):
        dataset = study_of("ab" * 30, n_runs=2, n_voxels=2000, effect=effect)
        return pipeline.compute(plan_of(dataset, 5, design={"folds": "last_run"}, **settings), range(400))

    null = outputs(0)
    assert holds_level(null[p_key(0, "accuracy")] <= 0.05)
    assert (outputs(2)[p_key(0, "accuracy")] <= 0.05).mean() > 0.95
    if kind == "binomial":
        n_correct = np.rint(0.6 * null[key(0, "accuracy")])
        np.testing.assert_allclose(null[p_key(0, "accuracy")], stats.binom.sf(n_correct - 1, 60, 0.5))
    assert "permutation test" in refusal_of(plan_of, study_of("ab" * 30), **settings)


def test_a_searchlight_is_significant_where_the_signal_is(tmp_path):
    summary = run(write_study(tmp_path / "study", n_runs=8), tmp_path / "out", test={"kind": "permutation"})
    p, corrected = (nib.load(tmp_path / f"out/accuracy_{name}.nii.gz").get_fdata() for name in ("p", "p_corrected"))
    assert np.nanmin(p) == 1 / 128
    assert (corrected[SIGNAL] <= 0.05).all()
    assert (corrected[8:][MASK[8:]] > 0.05).all()
    [cluster] = summary.measures[0].test.clusters
    assert cluster.n_voxels == (corrected <= 0.05).sum()
    assert cluster.mm[0] > 0


def test_a_strong_effect_is_not_outscored_by_noise_for_widening_its_own_null(tmp_path):
    dataset = study_of(n_runs=8, n_voxels=80, effect=np.r_[np.full(50, 20), np.zeros(30)])
    analysis = analysis_of(regions={"kind": "roi", "labels": "rois"}, test={"kind": "permutation"})
    summary = decodelab.run(analysis, tmp_path, dataset=dataset, images={"rois": np.arange(80) // 10 + 1}, workers=1)
    assert [p <= 0.05 for p in summary.measures[0].test.p_corrected] == [True] * 5 + [False] * 3


def test_too_few_runs_are_said_before_the_run():
    plan = plan_of(study_of(n_runs=4), test=TEST)
    assert any("p cannot fall below 0.125" in finding.message for finding in plan.findings)


def test_the_mean_distance_is_tested_beside_a_model_that_comes_from_a_column():
    dataset = study_of("abcd", kind="xxyy")
    settings = {"classes": list("abcd"), "test": {"kind": "permutation", "count": 19}}
    nulls = [
        pipeline.compute(plan_of(dataset, similarity={"models": models}, **settings), range(1))[
            null_key(0, "mean_distance")
        ]
        for models in ([{"kind": "category", "column": "kind"}], [])
    ]
    np.testing.assert_array_equal(*nulls)


SHARED_CONDITION = {
    "classes": {"one": ["a"], "other": ["b", "c"]},
    "design": {"train": {"condition": ["a", "b"]}, "test": {"condition": ["a", "c"]}},
}


def test_the_level_holds_where_training_and_test_share_a_condition():
    settings = SHARED_CONDITION | {"test": TEST | {"count": 19}, "model": {"kind": "lda"}}
    noise = study_of("abc", 8, 8 * 100, effect=0)
    patterns = noise.patterns[:, : 8 * 10] + 3 * (noise.samples[["condition"]] == "a").to_numpy()
    signal = decodelab.from_arrays(patterns, noise.samples[["condition", "run"]])
    null, planted = (p_of(plan_of(dataset, 8, **settings), "accuracy") for dataset in (noise, signal))
    assert holds_level(null <= 0.05)
    assert holds_level(null <= 0.5, 0.5)
    assert (planted <= 0.05).mean() >= 0.75


@pytest.mark.parametrize("design", [{}, {"both_directions": True}, {"folds": "odd_even"}])
def test_a_permutation_with_a_shared_condition_scores_as_an_analysis_of_those_conditions(design):
    dataset = study_of("abc", n_voxels=8 * 5)
    settings = SHARED_CONDITION | {"design": SHARED_CONDITION["design"] | design}
    plan = plan_of(dataset, 8, test=TEST, **settings)
    null, donors = null_of(plan, "accuracy"), pd.DataFrame(plan.permuters[0][0].labellings()).to_numpy()
    assert len(np.unique(donors, axis=0)) == 40
    for row in (0, 1, 39):
        table = dataset.samples[["run"]].assign(condition=dataset.samples["condition"].to_numpy()[donors[row]])
        assert (table.groupby("run")["condition"].nunique() == 3).all()
        permuted = plan_of(decodelab.from_arrays(dataset.patterns, table), 8, **settings)
        np.testing.assert_allclose(null[:, row], pipeline.compute(permuted, range(5))[key(0, "accuracy")], rtol=1e-6)
