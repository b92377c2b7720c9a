"""Each finding of the design check fires on its own scenario, alone, and none on a clean design."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.ndimage import gaussian_filter

import decodelab
from decodelab.analysis.checks import draft_plan
from decodelab.design.association import association
from tests.support.arrays import experiment, plan_of
from tests.support.data import real


def findings_of(dataset, **settings):
    return {finding.code: finding for finding in plan_of(dataset, make=draft_plan, **settings).findings}


def sorted_by(key):
    """Puts each run's trials into the order of `key`."""
    return lambda table, rng: table.assign(
        onset=10 * pd.Series(key(table, rng)).groupby(table["run"]).rank(method="first")
    )


def is_a(table):
    return table["condition"] == "a"


def unequal_shares(table, _rng):
    is_early, nth = table["run"] <= 4, table.groupby("run").cumcount()
    return table.assign(condition=np.where((nth < 2) == is_early, "b", "a"))


def one_class_a_run(table, _rng):
    return table.assign(condition=np.where(table["run"] % 2, "a", "b"))


def with_trial_counts(table, _rng):
    return table.assign(n_trials=np.where(is_a(table), 5, 20))


def with_slow_responses(table, _rng):
    return table.assign(rt=table["rt"] + 150 * is_a(table))


def with_a_preferred_hand(table, rng):
    return table.assign(hand=np.where(is_a(table) ^ (rng.random(len(table)) < 0.15), "left", "right"))


def fold(run, tested=None):
    rows = np.arange(96)
    return {"train": rows[rows // 12 != run].tolist(), "test": rows[rows // 12 == run][:tested].tolist()}


alternating = sorted_by(lambda table, _: table.groupby(["run", "condition"]).cumcount() + 0.5 * is_a(table))
SCENARIOS = {
    "unequal_estimability": (
        with_trial_counts,
        {},
        "“a” is estimated with 4.0 times the variance of “b”, as a sample has 5",
    ),
    "fixed_order": (alternating, {}, "same order in each of 8 runs"),
    "goes_with_time": (sorted_by(lambda table, rng: is_a(table) + 0.8 * rng.standard_normal(96)), {}, "the time"),
    "goes_with_run": (one_class_a_run, {"design": {"folds": "stratified"}}, "Each run has only one class"),
    "goes_with_run ": (unequal_shares, {}, "shares differ"),
    "goes_with_column": (with_slow_responses, {}, "The class goes with “rt”"),
    "goes_with_column ": (with_a_preferred_hand, {}, "The class goes with “hand”"),
    "uneven_testing": (None, {"design": {"table": [*map(fold, [0, 0, 0, 1, 2])]}}, "tested 3 times, and others once"),
    "circular_roi": (
        None,
        {"regions": {"kind": "roi", "labels": "all", "origin": "same_data"}, "images": {"all": np.ones(20)}},
        "these data",
    ),
}


@pytest.mark.parametrize("code", SCENARIOS)
def test_a_finding_fires_alone_on_its_scenario(code):
    change, settings, words = SCENARIOS[code]
    found = findings_of(experiment(change), **settings)
    found.pop("unequal_classes", None)
    assert list(found) == [code.strip()]
    assert words in found[code.strip()].message
    assert code == "circular_roi" or (found[code.strip()].samples and found[code.strip()].folds)


def test_clean_designs_show_nothing():
    """Three checks may each err in one design of 200."""
    found = [findings_of(experiment(seed=seed)) for seed in range(100)]
    assert sum(map(bool, found)) <= 4
    for settings in [{"target": "rt"}, {"similarity": {}}, {"design": {"folds": "stratified"}}]:
        assert findings_of(experiment(), **settings) == {}


def test_the_trials_of_a_block_count_once():
    def in_blocks(table, rng):
        blocks = rng.permuted([list("ab")] * 8, axis=1).ravel()
        return table.assign(condition=blocks.repeat(6), motion=rng.standard_normal(16).repeat(6))

    found = [findings_of(experiment(in_blocks, seed)) for seed in range(40)]
    assert sum(map(bool, found)) <= 2


def test_a_table_that_is_sorted_by_condition_says_nothing_of_order():
    table = pd.DataFrame({"condition": list("aaaabbbb") * 6, "run": np.arange(6).repeat(8)})
    patterns = np.random.default_rng(0).standard_normal((48, 5))
    assert findings_of(decodelab.from_arrays(patterns, table)) == {}
    assert findings_of(decodelab.from_arrays(patterns, table.assign(condition=list("abcd") * 12))) == {}
    found = findings_of(decodelab.from_arrays(patterns, table.assign(condition=list("ab") * 24)))
    assert "if the table is in order of time" in found["fixed_order"].message


def test_columns_that_describe_conditions_or_stimuli_are_no_confounds():
    def described(table, _rng):
        picture = table["condition"] + table.groupby(["run", "condition"]).cumcount().astype(str)
        return table.assign(code=1 + is_a(table), kind=table["condition"].str.upper(), picture=picture, note="")

    assert findings_of(experiment(described)) == {}


def test_a_confound_with_missing_values_is_found_unless_it_is_regressed_out():
    def with_misses(table, rng):
        return with_slow_responses(table, rng).assign(rt=lambda own: own["rt"].mask(own.index % 7 == 0))

    assert findings_of(experiment(with_misses))["goes_with_column"].columns == ["rt"]
    assert findings_of(experiment(with_slow_responses), confounds=["rt"]) == {}


def test_too_few_runs():
    def betas(n_runs):
        table = pd.DataFrame({"condition": list("ab") * n_runs, "run": np.arange(n_runs).repeat(2)})
        return decodelab.from_arrays(np.random.default_rng(0).standard_normal((2 * n_runs, 5)), table)

    assert "only 16 ways" in findings_of(betas(5))["too_few_runs"].message
    assert findings_of(betas(6)) == {}


def test_crossnobis_settles_unequal_estimability_and_other_distances_do_not():
    dataset = experiment(with_trial_counts)
    assert findings_of(dataset)["unequal_estimability"].offer == "crossnobis"
    assert findings_of(dataset, similarity={}) == {}
    assert "unequal_estimability" in findings_of(dataset, similarity={"distance": "euclidean"})


def test_the_purpose_sets_the_advice_and_a_warning_can_be_acknowledged():
    dataset = experiment(with_slow_responses)
    [usual], [lenient], [accepted] = (
        findings_of(dataset, **settings).values()
        for settings in [{}, {"purpose": "prediction"}, {"acknowledged": ["goes_with_column"]}]
    )
    assert (usual.severity, usual.is_acknowledged, usual.offer) == ("warning", False, "controls")
    assert (lenient.severity, lenient.message) == ("note", usual.message)
    assert "new data" in lenient.remedy
    assert (accepted.severity, accepted.is_acknowledged) == ("warning", True)


def smooth_experiment(seed, effect):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"condition": list("ab") * 8, "run": np.arange(8).repeat(2)})
    shape = (16, 16, 12)
    signal = effect * gaussian_filter(np.random.default_rng(99).standard_normal(shape), 0.8)
    patterns = gaussian_filter(rng.standard_normal((16, *shape)), (0, 0.8, 0.8, 0.8))
    patterns[::2] += signal
    return decodelab.from_arrays(patterns, table), stats.ttest_rel(patterns[::2], patterns[1::2]).statistic


@pytest.mark.parametrize("effect", [0, 0.5, 1.5, 2.5])
@pytest.mark.parametrize(
    ("code", "image", "settings"),
    [
        ("circular_ranking", np.abs, {"selection": [{"method": "external", "images": "map", "keep": 50}]}),
        (
            "circular_roi",
            np.array,
            {"regions": {"kind": "roi", "rois": [{"kind": "top", "name": "top", "image": "map"}]}},
        ),
        ("circular_roi", lambda t: t > 2.5, {"regions": {"kind": "roi", "labels": "map"}}),
    ],
)
def test_an_image_from_the_same_data_is_told_from_an_independent_one(code, image, settings, effect):
    for seed in range(3):
        (dataset, own), (_, independent) = (smooth_experiment(2 * seed + session, effect) for session in (0, 1))
        if effect < 1:  # a strong effect hides the noise that gives an image away
            assert list(findings_of(dataset, images={"map": image(own)}, **settings)) == [code]
        assert findings_of(dataset, images={"map": image(independent)}, **settings) == {}


def test_the_association_is_the_analysis_of_variance_and_holds_its_level():
    rng, classes, one = np.random.default_rng(0), np.arange(30) % 3, np.zeros(30, int)
    values = rng.standard_normal((30, 1)) + 0.5 * classes[:, None]
    reference = stats.f_oneway(*(values[classes == label, 0] for label in range(3))).pvalue
    assert association(values, np.eye(3)[classes], one).p == pytest.approx(reference)
    runs = np.arange(30) // 6
    p = [association(np.eye(4)[rng.integers(4, size=30)], np.eye(3)[classes], runs).p for _ in range(1000)]
    assert 0.025 < np.mean(np.less(p, 0.05)) < 0.075


@pytest.mark.parametrize("name", ["spm12_haxby_12runs", "haxby_slice/runs", "afni/haxby_12runs"])
def test_haxbys_design_is_clean(name):
    assert findings_of(decodelab.read_dataset(real(name)), classes=["face", "house", "cat", "shoe"]) == {}
