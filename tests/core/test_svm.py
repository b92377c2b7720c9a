"""The fast path against the general one, both against plain scikit-learn, and the exact solver against duality."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

from decodelab import pipeline
from decodelab.decoding.estimators import libsvm
from decodelab.decoding.paths import gram
from decodelab.decoding.paths.dual import FastSvm
from decodelab.decoding.predictions import Predictions
from decodelab.decoding.problem import Loss, Problem
from decodelab.kernels.svm import solve_svms
from tests.support.data import plan_for, refusal_of, scores_of, write_study

UNSCALED = {"scaling": {"method": "none"}}


def radius(radius):
    return {"regions": {"kind": "searchlight", "radius": radius}}


@pytest.mark.parametrize(
    ("data", "settings"),
    [
        ({}, radius(4)),
        ({}, radius(4) | UNSCALED),
        ({"fwhm_voxels": 3}, {}),
        ({}, radius(1)),
        ({"scale": 0.05}, UNSCALED),
        ({"scale": 1e-3}, UNSCALED),
        ({"scale": 100}, radius(3) | UNSCALED),
        ({}, {"model": {"C": 0.001}}),
        ({"conditions": "AAB", "scale": 0.02}, UNSCALED),
        ({"conditions": "AAB", "scale": 0.2}, UNSCALED | {"design": {"balance": "none"}}),
        ({"conditions": "AABCD", "n_runs": 4}, {"classes": "ABCD"}),
        ({"conditions": "AB" * 4}, {}),
        ({"conditions": "AB" * 8}, {}),
        ({"n_runs": 2}, {}),
    ],
    ids=str,
)
def test_the_fast_path_agrees_with_the_general_one(tmp_path, data, settings):
    plan = plan_for(write_study(tmp_path, effect=0.5, **data), **settings)
    block = plan.regions.block(range(150, 250))
    fast, general = plan.decoders[0].path.decide(block), plan.decoders[0].solver.general_path.decide(block)
    assert isinstance(plan.decoders[0].path, FastSvm)
    assert np.abs(fast - general).max() < 0.01 * np.abs(general).max()
    is_decided = np.abs(general) > 1e-6 * np.abs(general).max()  # with one voxel, the best model can be "always 0"
    assert np.mean(((fast > 0) == (general > 0))[is_decided]) >= 0.999


@pytest.mark.parametrize("solver", ["auto", "general"])
@pytest.mark.parametrize("scaling", ["z", "none"])
@pytest.mark.parametrize("conditions", ["AB", "AAAB", "ABBCD"])
def test_predictions_are_scikit_learns(tmp_path, conditions, scaling, solver):
    classes = sorted(set(conditions))
    settings = {"scaling": {"method": scaling}, "solver": solver, "model": {"C": 0.5}}
    plan = plan_for(write_study(tmp_path, conditions, effect=0.5), classes, **settings)
    block = plan.regions.block(range(100, 124))
    ours = Predictions(plan.designs[0], plan.decoders[0].path.decide(block)).predicted

    n_train = 5 * len(conditions)
    with_n_minus_1 = FunctionTransformer(lambda scaled: scaled * np.sqrt((n_train - 1) / n_train))
    scalers = [StandardScaler(), with_n_minus_1] if scaling == "z" else []
    reference = make_pipeline(*scalers, SVC(kernel="linear", C=0.5, class_weight="balanced", break_ties=True, tol=1e-6))
    samples = plan.dataset.samples
    for voxels, predicted in zip(block, ours, strict=True):
        patterns = plan.dataset.patterns[:, voxels].astype(float)
        theirs = cross_val_predict(
            reference, patterns, samples["condition"], groups=samples["run"], cv=LeaveOneGroupOut()
        )
        assert np.array(classes)[predicted].tolist() == theirs.tolist()


@given(st.integers(0, 2**32), st.integers(4, 70), st.integers(1, 40), st.integers(-4, 2), st.booleans())
def test_the_exact_solver_is_optimal_where_libsvm_would_take_hours(seed, n, n_voxels, exponent, has_copies):
    """No step in any direction may lower the primal objective, which is convex."""
    rng = np.random.default_rng(seed)
    patterns = rng.standard_normal((n, n_voxels)) * 10.0**exponent
    if has_copies:
        patterns[-1] = patterns[0]
    is_first = np.arange(n) < rng.integers(1, n)
    costs = np.where(is_first, rng.uniform(0.2, 5), 1)
    # Testing on the origin and the unit vectors reveals the bias and the weights.
    everything = np.vstack([patterns, np.zeros(n_voxels), np.eye(n_voxels)])
    problem = Problem(np.arange(n), is_first, costs, np.arange(n, len(everything)), 0, 0)
    decisions = np.full((n_voxels + 1, 1), np.nan)
    solve_svms((everything @ everything.T)[None], np.arange(1), Loss(1).pack([problem]), decisions[None], None)
    solution = np.append(decisions[1:, 0] - decisions[0, 0], decisions[0, 0])

    def objective(solutions):
        weights, bias = solutions[:, :-1], solutions[:, -1:]
        losses = np.maximum(0, 1 - np.where(is_first, 1, -1) * (weights @ patterns.T + bias))
        return (weights**2).sum(axis=1) / 2 + losses @ costs

    steps = rng.standard_normal((500, n_voxels + 1)) * np.abs(solution) * np.logspace(-4, 0, 500)[:, None]
    assert objective(solution[None])[0] <= objective(solution + steps).min() * (1 + 1e-4)


@pytest.mark.parametrize("seed", [20980, 47644])
def test_the_exact_solver_gets_out_of_a_circle(seed):
    """These are the two of the first 60,000 seeds on which Mehrotra's steps alone never arrive."""
    rng, n = np.random.default_rng(seed), 22
    patterns, labels = rng.standard_normal((n, 8)) @ rng.standard_normal((8, 8)), np.arange(n) % 2 == 0
    problems = Loss(1).pack([Problem(np.arange(n), labels, np.ones(n), np.arange(n), 0, 0)])
    decisions = np.full((1, n, 1), np.nan)
    solve_svms((patterns @ patterns.T)[None], np.arange(1), problems, decisions, None)
    expected = SVC(kernel="linear", tol=1e-8).fit(patterns, labels).decision_function(patterns)
    np.testing.assert_allclose(decisions.ravel(), expected, atol=1e-4)


@pytest.mark.parametrize("kind", ["searchlight", "wholebrain"])
@pytest.mark.parametrize("scaling", ["z", "none"])
def test_a_test_sample_influences_no_other_prediction_of_its_fold(study, scaling, kind):
    plan = plan_for(study, regions={"kind": kind}, scaling={"method": scaling})
    block = plan.regions.block(range(min(32, len(plan.regions))))
    before = plan.decoders[0].path.decide(block)
    plan.dataset.patterns[0] += 5
    np.testing.assert_allclose(plan.decoders[0].path.decide(block)[:, 1], before[:, 1], atol=2e-3)


def test_a_huge_mean_and_constant_voxels_change_nothing(study):
    for settings in ({}, UNSCALED):
        plan = plan_for(study, **settings)
        block, patterns = plan.regions.block(range(64)), plan.dataset.patterns
        patterns[:, :40] = 0
        before = plan.decoders[0].path.decide(block)
        patterns += 1000
        np.testing.assert_allclose(plan.decoders[0].path.decide(block), before, atol=0.01)


def test_an_outlying_image_does_not_spoil_the_quick_solver(study):
    plan = plan_for(study, regions={"kind": "searchlight", "radius": 3}, **UNSCALED)
    plan.dataset.patterns[0] *= 1000
    block = plan.regions.block(range(100, 164))
    # The first fold does not train on that image, and its second prediction is of an ordinary one.
    np.testing.assert_allclose(
        plan.decoders[0].path.decide(block)[:, 1], plan.decoders[0].solver.general_path.decide(block)[:, 1], atol=0.01
    )


@pytest.mark.filterwarnings("ignore:Solver terminated early")
def test_a_problem_beyond_both_solvers_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(libsvm, "_MAX_STEPS", 100_000)
    plan = plan_for(write_study(tmp_path, "AB" * 4, effect=0, scale=1e7), **radius(1.2), **UNSCALED)
    assert "does not converge" in refusal_of(pipeline.compute, plan, range(100, 116))


def test_a_region_without_any_variance_scores_chance(study):
    plan = plan_for(study)
    plan.dataset.patterns[:] = 3
    assert scores_of(plan, "accuracy", range(32)).tolist() == [50] * 32


def test_a_large_region_gives_the_same_in_slabs(study, monkeypatch):
    plan = plan_for(study, regions={"kind": "wholebrain"})
    monkeypatch.setattr(gram, "_SLAB_VALUES", 1000)
    block = plan.regions.block(range(1))
    np.testing.assert_allclose(
        plan.decoders[0].path.decide(block), plan.decoders[0].solver.general_path.decide(block), atol=1e-4
    )


def test_what_a_fast_path_leaves_unsolved_goes_to_the_general_one(study, monkeypatch):
    plan = plan_for(study)
    expected = scores_of(plan, "accuracy", range(16))
    monkeypatch.setattr(plan.decoders[0].path, "decide", lambda block: np.full((len(block), 12, 1), np.nan))
    np.testing.assert_array_equal(scores_of(plan, "accuracy", range(16)), expected)
