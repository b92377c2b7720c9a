"""The steps inside a fold, nested searches, and that nothing learns from test samples."""

from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nilearn.image import smooth_img
from scipy import stats
from sklearn import decomposition, feature_selection, linear_model, model_selection, preprocessing, svm
from sklearn.pipeline import Pipeline

import decodelab
from decodelab.analysis.catalogue import MODELS
from decodelab.geometry.smoothing import smooth_maps
from tests.support.arrays import patterns_of, plan_of, predictions_of, study_of
from tests.support.data import GRID, MASK, refusal_of, scores_of

UNSCALED = {"scaling": {"method": "none"}}


def features_of(dataset, fold=0, **settings):
    """What the model of that fold sees."""
    decoder = plan_of(dataset, **settings).decoders[0]
    voxels = np.arange(len(dataset.voxels))
    return decoder.steps.features(decoder.steps.read(voxels), voxels, decoder.design, fold, decoder.candidates[0].sizes)


STEPS = st.fixed_dictionaries(
    {},
    optional={
        "smoothing_mm": st.just(2),
        "confounds": st.sampled_from([["rt"], ["rt", "run"]]),
        "remove": st.sampled_from(["sample_mean", "common_pattern"]),
        "scaling": st.fixed_dictionaries(
            {"method": st.sampled_from(["z", "minmax", "minmax_global", "mean", "none"])},
            optional={"clip": st.just([-1, 1])},
        ),
        "pca": st.sampled_from([{"components": 6}, {"min_variance": 0.03}]),
        "selection": st.lists(
            st.fixed_dictionaries(
                {"method": st.sampled_from(["f", "u", "weight", "rfe"]), "keep": st.sampled_from([0.7, 5, [3, 5]])}
            ),
            max_size=2,
        ),
    },
)


@settings(max_examples=60)
@given(STEPS, st.sampled_from(list(MODELS)), st.booleans(), st.booleans(), st.integers(0, 99))
def test_by_default_test_samples_never_change_a_fitted_model(steps, kind, is_tuned, is_searchlight, seed):
    """All but one of the held-out samples get other patterns, labels and confounds. Its prediction must stay."""
    dataset = study_of("aaabb", n_runs=4, n_voxels=12, effect=0.5, seed=seed, rt=np.random.default_rng(seed).random(20))
    question = {"target": "value"} if MODELS[kind].predicts == "values" else {}
    tuning = {"C": [0.01, 1]} if is_tuned and "C" in MODELS[kind].model_fields else {}
    regions = {"kind": "searchlight", "radius": 20} if is_searchlight else {"kind": "wholebrain"}
    analysis = {"model": {"kind": kind}, "tuning": tuning, "regions": regions, "design": {"folds": "last_run"}}

    patterns, samples = dataset.patterns.copy(), [dict(sample) for sample in dataset.info.samples]
    patterns[16:] = 20 * np.random.default_rng(seed).standard_normal((4, 12)) + 7
    for row, condition in zip(range(16, 20), "bbaa", strict=True):
        samples[row] |= {"condition": condition, "value": str(row / 4), "rt": "9"}
    changed = replace(dataset, patterns=patterns, info=dataset.info.model_copy(update={"samples": samples}))

    before, after = (predictions_of(plan_of(data, **analysis, **question, **steps)) for data in (dataset, changed))
    np.testing.assert_array_equal(after.fits.choices, before.fits.choices)
    np.testing.assert_allclose(after.decisions[0, 0], before.decisions[0, 0], atol=3e-3)


def test_that_property_fails_when_asked_to_and_the_result_says_so():
    for asked in ({"scaling": {"fit": "all"}}, {"scaling": {"fit": "run"}}, {"pca": {"components": 3, "fit": "all"}}):
        dataset = study_of("aabb")
        plan = plan_of(dataset, **asked)
        before = predictions_of(plan).decisions[0, 0]
        dataset.patterns[1] += np.arange(20)
        assert predictions_of(plan).decisions[0, 0] != pytest.approx(before, abs=0.01)
        assert [finding.code for finding in plan.findings] == ["fitted_on_test"]


def test_selection_and_tuning_stay_at_chance_on_noise():
    dataset = study_of("aabb", n_voxels=40 * 50, effect=0)
    plan = plan_of(dataset, roi_size=50, selection=[{"method": "f", "keep": [2, 10]}], tuning={"C": [0.01, 1]})
    scores = scores_of(plan, "accuracy")
    assert abs(scores.mean() - 50) < 3 * stats.sem(scores)


@pytest.mark.parametrize("fit", ["train", "all", "run"])
@pytest.mark.parametrize("method", ["z", "minmax", "minmax_global", "mean"])
def test_scalings(method, fit):
    dataset = study_of("aabb")
    patterns, runs = patterns_of(dataset), dataset.samples["run"].to_numpy()

    def scale(rows, by):
        if method == "minmax":
            return preprocessing.MinMaxScaler().fit(by).transform(rows)
        if method == "minmax_global":
            return (rows - by.min()) / (by.max() - by.min())
        return stats.zmap(rows, by, ddof=1) if method == "z" else rows - by.mean(axis=0)

    by = {"train": lambda _: runs != 1, "all": lambda _: runs > 0, "run": lambda run: runs == run}[fit]
    expected = np.vstack([scale(patterns[runs == run], patterns[by(run)]) for run in dataset.runs])
    ours = features_of(dataset, scaling={"method": method, "fit": fit, "clip": [-1, 0.9]}).values
    np.testing.assert_allclose(ours, expected.clip(-1, 0.9), atol=1e-5)


def test_pca_is_scikit_learns():
    dataset = study_of("aabb")
    patterns = patterns_of(dataset)
    theirs = decomposition.PCA().fit(patterns[4:])
    np.testing.assert_allclose(
        features_of(dataset, pca={"components": 0.22}, **UNSCALED).axes, theirs.components_[:5], atol=1e-6
    )
    above = np.sum(theirs.explained_variance_ratio_ > 0.05)
    assert len(features_of(dataset, pca={"min_variance": 0.05}, **UNSCALED).axes) == above
    assert len(features_of(dataset, pca={"components": 500}, **UNSCALED).axes) == 19


@pytest.mark.parametrize(
    ("method", "question", "score"),
    [
        ("f", {"classes": list("abc")}, lambda x, table: feature_selection.f_classif(x, table["condition"])[0]),
        ("f", {"target": "value"}, lambda x, table: feature_selection.f_regression(x, table["value"].astype(float))[0]),
        (
            "u",
            {"classes": list("abc")},
            lambda x, table: stats.kruskal(*(x[table["condition"] == c] for c in "abc"))[0],
        ),
        ("u", {"target": "value"}, lambda x, table: abs(stats.spearmanr(table["value"].astype(float), x)[0][0, 1:])),
        (
            "u",
            {"classes": {"one": ["a"], "two": ["b", "c"]}},
            lambda x, table: stats.mannwhitneyu(x[table["condition"] == "a"], x[table["condition"] != "a"])[1] * -1,
        ),
        (
            "weight",
            {"classes": list("abc")},
            lambda x, table: (
                svm.SVC(kernel="linear", class_weight="balanced").fit(x, table["condition"]).coef_ ** 2
            ).sum(axis=0),
        ),
    ],
)
def test_filters_rank_as_their_statistics_do(method, question, score):
    dataset = study_of("aabbbc", n_voxels=30, effect=0.4)
    train = (dataset.samples["run"] != 1).to_numpy()
    theirs = np.argsort(-score(patterns_of(dataset)[train], dataset.samples[train]).round(9), kind="stable")[:8]
    assert features_of(
        dataset, selection=[{"method": method, "keep": 0.25}], **question, **UNSCALED
    ).kept.tolist() == sorted(theirs)


def test_elimination_after_a_filter_is_scikit_learns():
    dataset = study_of("aabb", n_voxels=30, effect=0.4)
    patterns, labels = patterns_of(dataset)[4:], dataset.samples["condition"][4:]
    first = feature_selection.SelectKBest(k=12).fit(patterns, labels).get_support(indices=True)
    second = feature_selection.RFE(svm.SVC(kernel="linear"), n_features_to_select=4, step=2).fit(
        patterns[:, first], labels
    )
    stages = [{"method": "f", "keep": 12}, {"method": "rfe", "keep": 4, "path": [10, 8, 6]}]
    assert features_of(dataset, selection=stages, **UNSCALED).kept.tolist() == first[second.support_].tolist()


def test_a_ranking_image_for_each_fold():
    dataset = study_of("aab", n_runs=3, n_voxels=5)
    images = {f"fold {run}": np.roll([9, -20, np.nan, 1, 0], run) for run in range(3)}
    selection = [{"method": "external", "images": list(images), "keep": 2}]
    plan = plan_of(
        dataset,
        images=images,
        selection=selection,
        design={"balance": "subsample"},
        per_fold=True,
        measures=["selection_frequency"],
    )
    kept = scores_of(plan, "selection_frequency_by_fold")[:, ::10].T
    assert [np.flatnonzero(fold).tolist() for fold in kept] == [[0, 3], [1, 4], [0, 2]]
    np.testing.assert_allclose(
        scores_of(plan, "selection_frequency")[:, 0], np.array([2, 1, 1, 1, 1]) * 100 / 3, rtol=1e-6
    )
    selection[0]["images"].pop()
    assert "2 volumes, but the design holds out 3 parts" in refusal_of(
        plan_of, dataset, images=images, selection=selection
    )


@pytest.mark.parametrize("regions", [{"kind": "wholebrain"}, {"kind": "searchlight", "radius": 30}], ids=str)
@pytest.mark.parametrize("sizes", [[20], [3, 8]])
def test_a_nested_search_is_scikit_learns(sizes, regions):
    dataset, costs = study_of("aaabbb", n_runs=5, effect=0.35), [0.003, 0.03, 0.3]
    selection = [{"method": "f", "keep": sizes}] if len(sizes) > 1 else []
    plan = plan_of(
        dataset, selection=selection, tuning={"C": costs[::-1]}, regions=regions, scaling={"method": "minmax"}
    )
    ours, patterns, table = predictions_of(plan), patterns_of(dataset), dataset.samples

    steps = [
        ("scale", preprocessing.MinMaxScaler()),
        ("keep", feature_selection.SelectKBest()),
        ("svm", svm.SVC(kernel="linear", tol=1e-6)),
    ]
    search = model_selection.GridSearchCV(
        Pipeline(steps),
        {"keep__k": sizes, "svm__C": costs},
        cv=model_selection.LeaveOneGroupOut(),
        refit=lambda results: int(
            np.flatnonzero(np.isclose(results["mean_test_score"], results["mean_test_score"].max()))[-1]
        ),
    )
    for fold, run in enumerate(dataset.runs):
        train = (table["run"] != run).to_numpy()
        search.fit(patterns[train], table["condition"][train] == "a", groups=table["run"][train])
        assert ours.fits.choices[0, fold] == search.best_index_
        np.testing.assert_allclose(
            ours.decisions[0, ours.folds == fold, 0], search.decision_function(patterns[~train]), atol=2e-3
        )
    chosen = [list(plan.decoders[0].candidates[choice].choices.values()) for choice in ours.fits.choices[0]]
    np.testing.assert_allclose(scores_of(plan, "chosen", range(1))[0], np.ravel(chosen))


def test_a_size_beyond_the_region_is_no_choice():
    plan = plan_of(study_of(effect=3), selection=[{"method": "f", "keep": [5, 10, 21]}])
    assert scores_of(plan, "chosen").max() == 10


def test_confounds_are_regressed_out_with_the_training_slopes():
    rt = np.random.default_rng(0).normal(600, 50, 24).round()
    dataset = study_of("aabb", rt=rt, hand="lrrlr")
    patterns, confounds = patterns_of(dataset), np.column_stack([rt, dataset.samples["hand"] == "l"])
    fitted = linear_model.LinearRegression().fit(confounds[4:], patterns[4:])
    expected = patterns - fitted.predict(confounds) + patterns[4:].mean(axis=0)
    np.testing.assert_allclose(features_of(dataset, confounds=["rt", "hand"], **UNSCALED).values, expected, atol=1e-5)


def test_a_confound_that_carries_the_signal_takes_it_along():
    rt = np.tile([1, 0], 40) + np.random.default_rng(0).normal(0, 0.5, 80)
    dataset = study_of("ab" * 5, n_runs=8, n_voxels=300, effect=0, rt=rt)
    dataset.patterns[:] += 3 * rt[:, None]
    assert scores_of(plan_of(dataset, roi_size=10), "accuracy").mean() > 75
    assert scores_of(plan_of(dataset, roi_size=10, confounds=["rt"]), "accuracy").mean() == pytest.approx(50, abs=4)
    assert plan_of(dataset, confounds=["condition"]).findings[0].code == "confounded"


@pytest.mark.parametrize(
    ("removal", "is_uniform", "is_removed"),
    [
        ("sample_mean", True, True),
        ("sample_mean", False, False),
        ("common_pattern", False, True),
        ("common_pattern", True, False),
    ],
)
def test_each_removal_does_what_its_help_says(removal, is_uniform, is_removed):
    dataset = study_of("aabb", n_voxels=600, effect=0)
    sensitivity, is_first = (
        np.random.default_rng(1).uniform(0, 20, 600),
        (dataset.samples["condition"] == "a").to_numpy(),
    )
    dataset.patterns[:] += sensitivity + is_first[:, None] * (1 if is_uniform else 0.2 * sensitivity)
    accuracy = scores_of(plan_of(dataset, roi_size=100, remove=removal), "accuracy").mean()
    assert accuracy == pytest.approx(50, abs=10) if is_removed else accuracy > 70


def test_smoothing_is_nilearns_inside_the_mask_and_does_not_fade_at_its_edge(study):
    dataset = decodelab.read_dataset(study)

    def blur(values):
        padded = np.pad(np.nan_to_num(GRID.unmask(dataset.voxels, values)), 8)
        return smooth_img(nib.Nifti1Image(padded, np.array(GRID.affine)), 6).get_fdata()[8:-8, 8:-8, 8:-8][MASK]

    ours = GRID.unmask(dataset.voxels, smooth_maps(GRID, dataset.voxels, dataset.patterns, 6)[3])[MASK]
    np.testing.assert_allclose(ours, blur(dataset.patterns[3]) / blur(1), atol=1e-5)
    plan = plan_of(dataset, classes=["A", "B"], smoothing_mm=6)
    np.testing.assert_array_equal(plan.source.all_patterns, smooth_maps(GRID, dataset.voxels, dataset.patterns, 6))


@pytest.mark.parametrize(
    ("n_runs", "settings", "message"),
    [
        (2, {"tuning": {"C": [1, 2]}}, "leaves a class without training samples"),
        (4, {"confounds": ["rt"]}, "“rt” is “0.4s” in sample 2, which is not a number"),
        (4, {"measures": ["selection_frequency"]}, "needs feature selection"),
        (4, {"model": {"kernel": "rbf"}, "measures": ["weights"]}, "needs a linear model"),
        (4, {"measures": ["probabilities"]}, "needs logistic regression"),
        (4, {"measures": ["squared_error"]}, "is for predicting values"),
        (4, {"target": "value", "measures": ["correlation"]}, "three or more test samples"),
        (4, {"scaling": {"fit": "run"}, "design": {"only": {"sample": list(range(7))}}}, "Run 4 has one sample"),
    ],
)
def test_what_cannot_be_computed_is_refused(n_runs, settings, message):
    assert message in refusal_of(plan_of, study_of(n_runs=n_runs, rt=["0.5", "0.6", "0.4s"]), **settings)
