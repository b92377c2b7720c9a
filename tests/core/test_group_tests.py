"""Group tests of scores in memory, where a hundred experiments are quick."""

import numpy as np
import pytest
from scipy import stats

from decodelab.geometry.grid import Grid
from decodelab.geometry.space import Space
from decodelab.group.plan import plan_group
from decodelab.group.scores import Scores
from decodelab.group.settings import GroupTest
from decodelab.group.stack import stack_scores
from decodelab.group.testing import effect_of, inference_of, null_of
from decodelab.inference.prevalence import prevalence
from decodelab.results.summary import Described
from tests.support.data import refusal_of
from tests.support.levels import holds_level

GRID = Grid(shape=(4, 3, 3), affine=np.eye(4).tolist())
PLANTED = np.arange(36) < 12
N = 12
AGES = np.arange(N) ** 1.3
QUESTIONS = {
    "chance": ({"kind": "chance"}, np.ones(N)),
    "difference": ({"kind": "difference", "minus": {"path": "other"}}, -np.ones(N)),
    "groups": ({"kind": "groups", "column": "half"}, np.arange(N) < N / 2),
    "three groups": ({"kind": "groups", "column": "third"}, np.arange(N) % 3 == 0),
    "covariate": ({"kind": "covariate", "column": "age"}, AGES / 10),
}


def subjects_with(maps, is_of_rois=False):
    """`maps` is (subject, row, region)."""
    return {
        f"sub-{number}": Scores(
            measure=Described(name="accuracy", label="Accuracy", help="", unit="%", chance=50),
            set_name="",
            is_distance=False,
            grid=GRID,
            region_names=list(map(str, range(36))) * is_of_rois,
            n_rows=len(own),
            voxels=lambda: np.arange(36),
            rows=lambda count, own=own: own[:count].astype(np.float32),
            participant={"half": "ab"[number >= N / 2], "third": "abc"[number % 3], "age": str(AGES[number])},
            inputs=[],
            space=lambda: Space("MNI"),
        )
        for number, own in enumerate(maps)
    }


def outcome(sources, templates=("MNI",), **settings):
    test = GroupTest.model_validate({"scores": {"path": "study"}, "count": 100, "prevalence": False} | settings)
    plan = plan_group(test, sources, {}, set(templates))
    stack = stack_scores(plan)
    return effect_of(plan, stack), inference_of(plan, stack, null_of(plan, stack))


@pytest.mark.parametrize(
    ("question", "method", "correction"),
    [
        *(("chance", "resampling", correction) for correction in ("cluster_mass", "tfce", "maximum")),
        *(("chance", method, "auto") for method in ("permutation", "t")),
        *(("difference", "permutation", correction) for correction in ("cluster_mass", "tfce")),
        ("difference", "t", "fdr"),
        *((question, method, "auto") for question in ("groups", "covariate") for method in ("permutation", "t")),
        ("three groups", "auto", "auto"),
    ],
)
def test_the_level_holds_and_an_effect_is_found(question, method, correction):
    rng, (asked, weights) = np.random.default_rng(0), QUESTIONS[question]
    is_of_rois = correction not in ("cluster_mass", "tfce")

    def is_significant(effect):
        # Accuracies are skewed, which only resampling has to stand.
        noise = rng.gamma(4, 0.5, (2, N, 16, 36)) - 2 if method == "resampling" else rng.standard_normal((2, N, 1, 36))
        maps = 50 + noise
        maps[0, :, 0] += effect * np.outer(weights, PLANTED)
        sources = [subjects_with(own, is_of_rois) for own in maps[: 1 + (question == "difference")]]
        settings = {"question": asked, "method": method, "correction": correction}
        settings |= {"cluster_p": 0.05} if correction == "cluster_mass" else {}
        return outcome(sources, **settings, seed=int(rng.integers(999)))[1].p_corrected <= 0.05

    assert holds_level([is_significant(0).any() for _ in range(100 if is_of_rois else 60)])
    found = is_significant(6)
    assert found[PLANTED].mean() > 0.9
    assert found[~PLANTED].mean() < 0.15


def test_exact_p_values_and_effects_are_scipys():
    maps = 50.4 + np.random.default_rng(1).standard_normal((N, 1, 36))
    subjects, scores = [subjects_with(maps, is_of_rois=True)], maps[:, 0]
    exact = {"n_resamples": np.inf, "axis": 0}

    effect, flipped = outcome(subjects, method="permutation", count=5000)
    expected = stats.permutation_test(
        [scores - 50], np.mean, permutation_type="samples", alternative="greater", **exact
    )
    np.testing.assert_allclose(effect, scores.mean(axis=0), rtol=1e-6)
    np.testing.assert_allclose(flipped.p, expected.pvalue, atol=1.1 / 2**N)

    effect, shuffled = outcome(subjects, question=QUESTIONS["groups"][0], count=5000)
    expected = stats.permutation_test(np.split(scores, 2), lambda a, b, axis: a.mean(axis) - b.mean(axis), **exact)
    np.testing.assert_allclose(effect, expected.statistic, atol=1e-5)
    np.testing.assert_allclose(shuffled.p, expected.pvalue, atol=1e-9)

    effect, _ = outcome(subjects, question=QUESTIONS["covariate"][0])
    np.testing.assert_allclose(effect, np.polyfit(AGES, scores, 1)[0], atol=1e-5)


@pytest.mark.parametrize("n_regions", [3, 300])
def test_a_region_without_a_score_in_one_subject_has_no_prevalence_and_changes_no_other(n_regions):
    maps = 50 + np.random.default_rng(0).standard_normal((N, 16, n_regions), np.float32)
    maps[:, 0, 1] += 6
    maps[5, :, 0] = np.nan
    found, without = (prevalence(np.vstack(own), [16] * N, 1000, 0.05, 0) for own in (maps, maps[..., 1:]))
    assert without.bound[0] > 0.5
    for name in ("p", "p_corrected", "majority_p_corrected", "bound", "bound_uncorrected"):
        np.testing.assert_array_equal(getattr(found, name), [np.nan, *getattr(without, name)])


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "no relabelled scores"),
        ({"method": "t", "templates": [None]}, "declare one template"),
        ({"method": "t", "templates": ["MNI", "Talairach"]}, "declare one template"),
        ({"method": "t", "correction": "tfce"}, "no null maps"),
        ({"method": "t", "subjects": ["sub-1", "sub-2"]}, "3 subjects or more"),
        ({"question": {"kind": "covariate", "column": "half"}}, "must hold different numbers"),
        ({"question": {"kind": "groups", "column": "sex"}}, "No subject has a value of “sex”"),
    ],
)
def test_what_cannot_be_tested_is_refused(settings, cause):
    assert cause in refusal_of(outcome, [subjects_with(np.ones((N, 1, 36)))], **settings)
