"""Folds, contexts, subsamples and sets, alone and together."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from decodelab.analysis.checks import draft_plan
from tests.support.arrays import plan_of, study_of
from tests.support.data import refusal_of, scores_of

TWO_CONTEXTS = {"conditions": "abab", "context": ["seen", "seen", "imagined", "imagined"]}
ACROSS = {"train": {"context": "seen"}, "test": {"context": "imagined"}}


def design_of(dataset, **design):
    return plan_of(dataset, design=design).designs[0]


def values_by_fold(dataset, design, side, column="run"):
    cells = dataset.samples[column].to_numpy()[design.samples]
    return [sorted(set(cells[fold])) for fold in getattr(design, side)]


def codes_of(plan):
    return {finding.code: finding.severity for finding in plan.findings}


@pytest.mark.parametrize(
    ("design", "tested"),
    [
        ({"folds": "leave_k_runs_out"}, [list(pair) for pair in combinations(range(1, 6), 2)]),
        ({"folds": "odd_even"}, [[1, 3, 5], [2, 4]]),
        ({"folds": "odd_even", "only": {"run": [1, 2, 4, 5]}}, [[1, 5], [2, 4]]),
        ({"folds": "last_run"}, [[5]]),
        ({"group": "Session"}, [[1, 2], [3, 4, 5]]),
    ],
    ids=str,
)
def test_which_runs_are_held_out(design, tested):
    dataset = study_of(n_runs=5, session=["9"] * 4 + ["10"] * 6)
    built = design_of(dataset, **design)
    assert values_by_fold(dataset, built, "test") == tested
    np.testing.assert_array_equal(built.train, ~built.test)


def test_stratified_folds_keep_people_whole_and_groups_even():
    dataset = study_of("a", n_runs=20)
    dataset.samples.loc[8:, "condition"] = "b"
    design = design_of(dataset, folds="stratified", repeats=3)
    assert design.test_counts.tolist() == [[2, 3]] * 12
    assert design.test.sum(axis=0).tolist() == [3] * 20
    assert len({fold.tobytes() for fold in design.test}) == 12
    np.testing.assert_array_equal(design.test, design_of(dataset, folds="stratified", repeats=3).test)
    assert not np.array_equal(design.test, design_of(dataset, folds="stratified", repeats=3, seed=1).test)


def test_splitting_a_run_needs_an_acknowledgement():
    dataset, design = study_of("ab" * 8, n_runs=1), {"folds": "stratified", "group": "sample"}
    assert "Samples of one run" in refusal_of(design_of, dataset, **design)
    assert codes_of(plan_of(dataset, design=design | {"allow_shared_runs": True})) == {"run_on_both_sides": "warning"}


def test_blocks_keep_their_gap_in_the_order_of_time():
    onsets = [*range(0, 24, 2), *range(1, 24, 2)]
    dataset = study_of("a" * 12 + "b" * 12, n_runs=1, onset=onsets)
    design = design_of(dataset, folds="blocks", n_folds=3, gap=2, order="onset")
    assert [sorted(np.compress(fold, onsets)) for fold in design.test] == np.arange(24).reshape(3, 8).tolist()
    assert sorted(np.compress(design.train[1], onsets)) == [*range(6), *range(18, 24)]


def test_all_data_gives_only_weights_and_patterns():
    plan = plan_of(study_of(), design={"folds": "none"})
    assert (plan.analysis.measures, plan.designs[0].train.all(), plan.designs[0].test.any()) == (
        ["pattern", "weights"],
        True,
        False,
    )
    assert "needs test samples" in refusal_of(plan_of, study_of(), design={"folds": "none"}, measures=["accuracy"])


def test_directions_are_reported_apart_and_together_beside_the_scores_within():
    dataset = study_of(**TWO_CONTEXTS, effect=0, n_voxels=30)
    is_seen = (dataset.samples["context"] == "seen").to_numpy()
    signs = np.where(dataset.samples["condition"] == "a", 1, -1)
    dataset.patterns[:] += 3 * (signs * np.where(is_seen, 1, -1))[:, None]  # reversed in the other context
    plan = plan_of(dataset, design=ACROSS | {"both_directions": True})
    scores = {result.name: scores_of(plan, "accuracy", result_set=number)[0] for number, result in enumerate(plan.sets)}
    assert scores == {"": 0, "seen to imagined": 0, "imagined to seen": 0, "within seen": 100, "within imagined": 100}
    assert [result.is_reference for result in plan.sets] == [False, False, False, True, True]
    assert plan.findings == []


@pytest.mark.parametrize("folds", ["leave_one_run_out", "none"])
def test_each_set_scores_as_it_does_by_itself(folds):
    dataset = study_of(**TWO_CONTEXTS, effect=0.3)
    settings = {"measures": ["signed_decision_values"]}
    plan = plan_of(dataset, design=ACROSS | {"folds": folds, "both_directions": True}, **settings)
    alone = [
        ACROSS | {"folds": folds, "within_context": False},
        {"train": {"context": "imagined"}, "folds": folds},
        {"only": {"context": "seen"}},
        {"train": {"context": "imag*"}, "test": {"context": "IMAGINED"}},
    ]
    for number, design in enumerate(alone, 1):
        expected = scores_of(plan_of(dataset, design=design, **settings), "signed_decision_values")
        assert scores_of(plan, "signed_decision_values", result_set=number) == pytest.approx(expected)
    assert codes_of(plan) == ({"run_on_both_sides": "warning"} if folds == "none" else {})


def test_contexts_in_runs_of_their_own():
    dataset = study_of(n_runs=4, context=["seen"] * 6 + ["imagined"] * 2)
    plan = plan_of(dataset, design=ACROSS)
    assert [result.label for result in plan.sets] == ["seen to imagined", "within seen"]
    assert codes_of(plan) == {"no_reference": "note", "too_few_runs": "note"}
    assert values_by_fold(dataset, plan.sets[0].design, "train") == [[1, 2, 3]]


def test_a_generalisation_matrix():
    dataset = study_of("ababab", effect=0, n_voxels=40, time=[-1, -1, 2, 2, 10, 10])
    signs, is_late = np.where(dataset.samples["condition"] == "a", 3, -3), dataset.samples["time"] == "10"
    dataset.patterns[:] += (signs * np.where(is_late, -1, 1))[:, None]
    plan = plan_of(dataset, design={"generalise_over": "time"})
    cells = {
        (s.cell.trained, s.cell.tested): scores_of(plan, "accuracy", result_set=n)[0]
        for n, s in enumerate(plan.sets)
        if s.cell
    }
    assert list(cells)[:3] == [("-1", "-1"), ("-1", "2"), ("-1", "10")]
    assert list(cells.values()) == [100, 100, 0, 100, 100, 0, 0, 0, 100]
    assert plan.decoders[0].solver.n_folds == 3 * 6  # a model is fitted once for all times that it is tested on


@given(st.integers(0, 2**16), st.booleans(), st.integers(1, 12))
def test_subsamples_are_balanced_and_use_the_samples_evenly(seed, within, n_draws):
    rng = np.random.default_rng(seed)
    conditions, hands = (
        ["a", "b", "a", "b", *rng.choice(["a", "a", "b"], 6)],
        ["l", "l", "r", "r", *rng.choice(["l", "r"], 6)],
    )
    dataset = study_of(conditions, n_runs=3, hand=hands)
    settings = {"balance": "subsample", "subsamples": n_draws, "seed": seed} | (
        {"balance_within": "hand"} if within else {}
    )
    design, table = design_of(dataset, **settings), dataset.samples
    assert design.n_folds == 3 * n_draws
    for run, draws in enumerate(design.train.reshape(3, n_draws, -1), 1):
        assert not draws[:, table["run"] == run].any()
        for _, level in table[table["run"] != run].groupby("hand" if within else lambda _: 0):
            for _, cell in level.groupby("condition"):
                assert (draws[:, cell.index].sum(axis=1) == level["condition"].value_counts().min()).all()
                assert np.ptp(draws[:, cell.index].sum(axis=0)) <= 1


def test_a_subsample_takes_from_every_run():
    design = design_of(study_of("aaaaaab", n_runs=4), balance="subsample", subsamples=30)
    assert (design.train.reshape(-1, 4, 7).sum(axis=2).max(axis=1) == 2).all()
    assert len({fold.tobytes() for fold in design.train}) > 100


def test_balancing_within_a_confound_stops_it_being_decoded():
    dataset = study_of("aaaabbbb", n_runs=8, n_voxels=200, effect=0, hand="lllrlrrr")
    dataset.patterns[:] += 4 * (dataset.samples["hand"] == "l").to_numpy()[:, None]
    balanced = {"balance": "subsample", "balance_within": "hand", "balance_test": True}
    model = {"model": {"kind": "nearest_centroid"}, "roi_size": 10}
    assert scores_of(plan_of(dataset, **model), "accuracy").mean() == 75
    assert scores_of(plan_of(dataset, design=balanced, **model), "accuracy").mean() == pytest.approx(50, abs=4)


def test_all_options_compose():
    dataset = study_of("aabc" * 2, n_runs=4, context=["seen"] * 4 + ["imagined"] * 4, effect=2)
    design = ACROSS | {"both_directions": True, "balance": "subsample", "subsamples": 2, "folds": "odd_even"}
    plan = plan_of(dataset, classes=list("abc"), sets="all_pairs", design=design, tuning={"C": [0.1, 1]})
    assert len(plan.sets) == 1 + 3 * 5
    assert plan.sets[7].name == "a vs c, seen to imagined"
    assert [fold.number for design in plan.designs for fold in design.folds] == list(range(3 * 4 * 2 * 2))
    assert all((np.ptp(design.train_counts, axis=1) == 0).all() for design in plan.designs)
    assert scores_of(plan, "balanced_accuracy") > 90


def test_named_comparisons_are_those_run_alone_and_the_overall_result_is_their_mean():
    dataset, grouped = study_of("abcd", effect=0.3), {"x": ["a", "b"], "y": ["c", "d"]}
    plan = plan_of(dataset, sets={"first": ["b", "a"], "grouped": grouped})
    alone = [scores_of(plan_of(dataset, classes=classes), "accuracy")[0] for classes in (["b", "a"], grouped)]
    assert [scores_of(plan, "accuracy", result_set=number)[0] for number in range(3)] == [np.mean(alone), *alone]
    with_other_chance = plan_of(dataset, sets={"two": ["a", "b"], "three": ["a", "b", "c"]})
    assert [result.name for result in with_other_chance.sets] == ["two", "three"]


def test_added_columns_give_conditions_contexts_and_values():
    dataset = study_of(["a seen", "b seen", "a imagined", "b imagined"])
    columns = {"context": {"* seen": "seen", "* imagined": "imagined"}, "level": {"a *": 1, "b seen": "2,5"}}
    across = plan_of(dataset, columns=columns, classes={"a": ["a *"], "b": ["b *"]}, design=ACROSS).sets[0].design
    assert values_by_fold(dataset, across, "test", "condition")[0] == ["a imagined", "b imagined"]
    plan = plan_of(dataset, columns=columns, target="level")
    assert plan.designs[0].labels[:3].tolist() == [1, 2.5, 1]
    assert plan.findings[0].message == "Left out: 6 samples with no value of “level”."


@pytest.mark.parametrize("cells", [["0,5", "1,250"], ["0.5", "1.250"], [".5", "1,25"], ["5E-1", "+1.25"]])
def test_numbers_as_people_write_them(cells):
    assert plan_of(study_of(level=cells), target="LEVEL").designs[0].labels[:2].tolist() == [0.5, 1.25]


def test_a_sample_without_a_context_is_not_counted_among_the_rest():
    dataset = study_of("ababa", context=["seen", "Seen", "imagined", "imagined", "n/a"])
    plan = plan_of(dataset, design={"train": {"context": "seen"}, "within_context": False})
    assert (plan.designs[0].train_counts[0].tolist(), plan.designs[0].test_counts[0].tolist()) == ([5, 5], [1, 1])
    assert codes_of(plan) == {"missing_value": "warning"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"design": {"train": {"contxt": "seen"}}}, "No column is called “contxt”. Did you mean “context”?"),
        ({"design": {"train": {"context": "sen"}}}, "No value of “context” is called “sen”. Did you mean “seen”?"),
        ({"design": {"train": {"condition": "a"}}}, "no training sample of “b”"),
        ({"design": {"train": {"context": "*"}}}, "nothing to test on"),
        ({"design": {"train": {"context": "*"}, "test": {"context": "seen"}, "folds": "none"}}, "same pattern"),
        ({"design": {"folds": "leave_k_runs_out", "k": 6}}, "at least 7 levels"),
        ({"design": {"folds": "stratified", "repeats": 20_000}}, "the limits are"),
        ({"design": {"folds": "blocks", "n_folds": 5}}, "cannot be cut into 5 blocks"),
        ({"design": {"group": "gappy"}}, "“gappy” has no value in sample 1 (“b”, run 1)"),
        ({"design": {"balance": "subsample", "balance_within": "value"}}, "No level of “value”"),
        ({"design": {"only": {"condition": "a"}}}, "No sample of “b” is left"),
        ({"design": {"table": "/etc/design.tsv"}}, "cannot be named by a path here"),
        ({"design": {"table": [{"train": [], "test": []}]}}, "no training sample"),
        ({"target": "context"}, "“context” is “seen” in sample 0, which is not a number"),
        ({"target": "thousands"}, "decimal mark or a thousands separator"),
        ({"target": "value", "design": {"balance": "subsample"}}, "no classes to subsample"),
        ({"target": "gappy"}, "does not vary"),
        ({"columns": {"Run": {"a": 1}}}, "already a column"),
    ],
    ids=str,
)
def test_what_cannot_be_built_is_refused_with_its_cause(settings, message):
    dataset = study_of(**TWO_CONTEXTS, gappy=["1", ""], thousands=["1,250", "900"])
    assert message in refusal_of(plan_of, dataset, **settings)


def test_a_shared_problem_is_one_finding_that_points_at_the_folds_of_all_comparisons():
    plan = plan_of(study_of("aabc", n_runs=3), classes=list("abc"), sets="all_pairs", make=draft_plan)
    [finding] = [each for each in plan.findings if each.code != "too_few_runs"]
    assert (finding.code, finding.folds) == ("unequal_classes", list(range(6)))
