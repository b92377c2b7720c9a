import cvmanova
import numpy as np
import pytest
from scipy import stats

import decodelab
from decodelab.datasets.edits import Edits, apply_edits
from tests.support.arrays import analysis_of, plan_of, study_of
from tests.support.data import refusal_of, scores_of
from tests.support.glms import glms_of

FACTORS = {"hand": "lllrrr", "finger": "123123"}


def theirs(glms, contrasts, voxels=slice(None), shrinkage=0.0):
    series = [own[:, voxels] for own in glms.series]
    everything = [np.arange(series[0].shape[1])]
    found = cvmanova.cv_manova_region(series, glms.designs, contrasts, glms.dofs, everything, lambda_=shrinkage)
    return found[0][:, 0, 0]


@pytest.mark.parametrize("shrinkage", [0, 0.2])
@pytest.mark.parametrize("lengths", [(60,) * 4, (50, 80, 65)], ids=["equal runs", "unequal runs"])
def test_main_effects_and_interactions_are_cvmanovas(lengths, shrinkage):
    glms = glms_of("abcdef", lengths, **FACTORS)
    plan = plan_of(glms.dataset, classes=list("abcdef"), manova={"factors": list(FACTORS), "shrinkage": shrinkage})
    expected = theirs(glms, cvmanova.contrasts([2, 3])[0], shrinkage=shrinkage)
    for effect, value in zip(["hand", "finger", "hand_x_finger"], expected, strict=True):
        assert scores_of(plan, f"distinctness_{effect}") == pytest.approx(value, rel=1e-5)
        assert scores_of(plan, f"standardised_distinctness_{effect}") == pytest.approx(value / 12**0.5, rel=1e-5)


def test_a_class_of_several_conditions_is_their_mean():
    glms = glms_of("abcdef")
    plan = plan_of(glms.dataset, classes={"first": ["a", "b"], "second": ["d", "e"]}, manova={})
    assert scores_of(plan, "distinctness") == pytest.approx(theirs(glms, [np.c_[[1.0, 1, 0, -1, -1]]]), rel=1e-5)


def test_each_sphere_is_cvmanovas():
    glms = glms_of("abc", shape=(6, 4, 3))
    plan = plan_of(glms.dataset, classes=list("abc"), manova={}, regions={"kind": "searchlight", "radius": 2})
    columns = np.arange(72).reshape(6, 4, 3).ravel(order="F")
    expected = [theirs(glms, cvmanova.contrasts([3])[0], columns[own])[0] for own in plan.regions.block(range(72))]
    np.testing.assert_allclose(scores_of(plan, "distinctness"), expected, rtol=1e-4)


def test_distinctness_is_zero_on_noise_and_finds_only_the_planted_effect():
    pattern = np.random.default_rng(0).standard_normal(3000)
    glms = glms_of("abcdef", (40,) * 3, (3000,), means=np.outer([1, 1, 1, 0, 0, 0], pattern), **FACTORS)
    plan = plan_of(glms.dataset, roi_size=10, classes=list("abcdef"), manova={"factors": list(FACTORS)})
    assert (scores_of(plan, "distinctness_hand") > 0).mean() > 0.95
    for effect in ("finger", "hand_x_finger"):
        values = scores_of(plan, f"distinctness_{effect}")
        assert abs(values.mean()) < 3 * stats.sem(values)


def test_a_run_that_lacks_a_cell_is_left_out_with_a_warning():
    glms = glms_of("abc")
    plan = plan_of(apply_edits(glms.dataset, Edits(excluded={10: "no trials"})), classes=list("abc"), manova={})
    glms.series.pop(), glms.designs.pop()
    assert scores_of(plan, "distinctness") == pytest.approx(theirs(glms, cvmanova.contrasts([3])[0]), rel=1e-5)
    assert "run 4" in str(plan.findings[0])


def test_voxels_that_copy_each_other_give_no_number(tmp_path):
    dataset = glms_of("ab").dataset
    dataset.residuals.values[1] = 0.3 * dataset.residuals.values[0] + dataset.residuals.values[2]
    summary = decodelab.run(analysis_of(manova={}), tmp_path, dataset=dataset)
    assert summary.measures[0].scores == [None]
    assert "Shrinkage helps" in str(summary.findings[-1])


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"design": {"folds": "none"}}, "one of them held out"),
        ({"design": {"group": "sample", "allow_shared_runs": True}}, "holds out whole runs"),
        ({"manova": {"factors": ["hand"]}}, "the same value"),
        ({"manova": {"factors": ["hand", "finger"]}, "classes": list("abd")}, "every combination"),
        ({"measures": ["mean_distance"]}, "not for a MANOVA"),
    ],
)
def test_what_cannot_be_computed_is_refused_with_its_cause(settings, cause):
    assert cause in refusal_of(plan_of, glms_of("abcdef", **FACTORS).dataset, **{"manova": {}} | settings)


def test_it_is_said_what_a_dataset_lacks():
    assert "Write residuals" in refusal_of(plan_of, study_of(), manova={})
    assert "can take 146" in refusal_of(plan_of, glms_of(shape=(200,)).dataset, manova={})
    dataset = glms_of().dataset
    residuals = {run: dataset.residuals.values[:, own.times].T for run, own in enumerate(dataset.residuals.runs, 1)}
    without_designs = decodelab.from_arrays(dataset.patterns, dataset.samples, residuals=residuals)
    assert "design matrix" in refusal_of(plan_of, without_designs, manova={})


@pytest.mark.parametrize(
    "settings", [{"scaling": {"method": "minmax"}}, {"model": {"kind": "lda"}}, {"smoothing_mm": 4}]
)
def test_settings_that_a_manova_would_ignore_are_refused(settings, tmp_path):
    analysis = analysis_of(manova={}, **settings)
    assert "has no effect" in refusal_of(decodelab.run, analysis, tmp_path, dataset=glms_of().dataset)
