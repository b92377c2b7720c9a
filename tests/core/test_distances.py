from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rsatoolbox.data import Dataset as TheirDataset
from rsatoolbox.rdm import calc_rdm
from scipy import linalg, stats
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.covariance import oas
from sklearn.svm import SVC

import decodelab
from decodelab import pipeline
from decodelab.analysis.checks import draft_plan
from decodelab.decoding.steps import whitening
from decodelab.similarity.paths import CovariancePath, KernelPath
from tests.support.arrays import patterns_of, plan_of, predictions_of, study_of
from tests.support.data import refusal_of, scores_of
from tests.support.glms import correlated_noise, glms_of

SEARCHLIGHT = {"kind": "searchlight", "radius": 2.3}


def similarity_of(dataset, classes="abcd", design=None, measures=(), settings=None, **similarity):
    chosen = {"classes": list(classes), "design": design or {}, "measures": list(measures), "similarity": similarity}
    return plan_of(dataset, **chosen | (settings or {}))


def rdm_of(dataset, **options):
    return scores_of(similarity_of(dataset, **options), "rdm")[0]


def rsatoolbox_rdm(dataset, method, noise=None):
    descriptors = {name: dataset.samples[name].to_numpy() for name in ("condition", "run")}
    folds = "run" if method == "crossnobis" else None
    theirs = TheirDataset(patterns_of(dataset), obs_descriptors=descriptors)
    return calc_rdm(theirs, method, "condition", noise=noise, cv_descriptor=folds).dissimilarities[0]


def shrunk_covariance(noise, dof, shrinkage=None):
    """By scikit-learn, from as many independent rows as there are degrees of freedom."""
    _, spreads, axes = np.linalg.svd(noise, full_matrices=False)
    rows = np.zeros((dof, noise.shape[1]))
    rows[: len(spreads)] = (spreads[:, None] * axes)[:dof]
    deviations = np.sqrt((rows**2).mean(axis=0))
    shrunk = oas(rows / deviations, assume_centered=True)[0]
    if shrinkage:
        shrunk = (1 - shrinkage) * (rows / deviations).T @ (rows / deviations) / dof + shrinkage * np.eye(len(shrunk))
    return shrunk * np.outer(deviations, deviations)


def with_patterns(dataset, patterns, rows=slice(None)):
    return decodelab.from_arrays(patterns[rows], dataset.samples[["condition", "run"]].iloc[rows])


@pytest.mark.parametrize("distance", ["correlation", "euclidean"])
def test_distances_of_all_runs_are_rsatoolboxs(distance):
    dataset = study_of("abcd")
    ours = rdm_of(dataset, distance=distance, design={"folds": "none"})
    np.testing.assert_allclose(ours, rsatoolbox_rdm(dataset, distance), rtol=1e-9)


@pytest.mark.parametrize("n_voxels", [12, 300], ids=["few voxels", "more voxels than volumes"])
@pytest.mark.parametrize("shrinkage", [None, 0.3, 1])
@pytest.mark.parametrize("distance", ["crossnobis", "mahalanobis"])
def test_whitened_distances_are_rsatoolboxs_given_the_same_noise(distance, shrinkage, n_voxels, monkeypatch):
    monkeypatch.setattr(whitening, "_SLAB_VALUES", 240 * 70)
    glms = glms_of("abcd", shape=(n_voxels,))
    noise = shrunk_covariance(glms.dataset.residuals.values.T.astype(float), glms.dofs.sum(), shrinkage)
    design = {} if distance == "crossnobis" else {"folds": "none"}
    ours = rdm_of(glms.dataset, distance=distance, shrinkage=shrinkage, design=design)
    np.testing.assert_allclose(ours, rsatoolbox_rdm(glms.dataset, distance, np.linalg.inv(noise)), rtol=1e-5)


@pytest.mark.parametrize("n_voxels", [5, 40])
def test_noise_from_patterns_is_that_of_each_folds_training_runs(n_voxels):
    dataset = study_of("abcd", n_voxels=n_voxels)
    by_run = patterns_of(dataset).reshape(6, 4, -1)
    expected = []
    for run, test in enumerate(by_run):
        train = np.delete(by_run, run, axis=0)
        noise = train - train.mean(axis=0) - train.mean(axis=1, keepdims=True) + train.mean(axis=(0, 1))
        precision, means = np.linalg.inv(shrunk_covariance(noise.reshape(20, -1), 12)), train.mean(axis=0)
        expected.append([(means[i] - means[j]) @ precision @ (test[i] - test[j]) for i, j in combinations(range(4), 2)])
    np.testing.assert_allclose(rdm_of(dataset), np.mean(expected, axis=0) / n_voxels, rtol=1e-8)


@pytest.mark.parametrize("distance", ["correlation", "spearman", "cosine", "euclidean"])
def test_other_distances_compare_training_runs_with_the_test_run(distance):
    dataset = study_of("abcd")
    by_run = patterns_of(dataset).reshape(6, 4, -1)
    prepared = (lambda x: stats.rankdata(x, axis=1)) if distance == "spearman" else np.asarray
    metric = {"spearman": "correlation", "euclidean": "sqeuclidean"}.get(distance, distance)
    folds = [cdist(prepared(np.delete(by_run, r, 0).mean(axis=0)), prepared(by_run[r]), metric) for r in range(6)]
    mean = np.mean(folds, axis=0) / (20 if distance == "euclidean" else 1)
    np.testing.assert_allclose(rdm_of(dataset, distance=distance), squareform(mean + mean.T, checks=False) / 2)


def test_samples_of_one_run_are_compared_only_if_no_run_is_held_out():
    dataset = study_of("ab", n_runs=3)
    order = [0, 2, 4, 1, 3, 5]
    expected, runs = pdist(patterns_of(dataset)[order], "correlation"), np.array(order)[:, None] // 2
    settings = {"classes": "ab", "distance": "correlation", "between": "samples"}
    np.testing.assert_allclose(rdm_of(dataset, **settings), np.where(pdist(runs) > 0, expected, np.nan))
    np.testing.assert_allclose(rdm_of(dataset, **settings, design={"folds": "none"}), expected)
    plan = similarity_of(dataset, **settings, design={"folds": "none"})
    assert [finding.code for finding in plan.findings] == ["pairs_within_runs"]


def test_conditions_missing_from_runs_use_the_folds_that_have_them():
    whole = study_of("abcd")
    kept = [row for row in range(24) if row not in (2, 6) and (row % 4 != 3 or row == 3)]
    dataset = with_patterns(whole, whole.patterns, kept)
    table = pd.DataFrame(patterns_of(dataset)).set_index([dataset.samples["run"], dataset.samples["condition"]])
    folds = []
    for run in range(3, 7):
        train, test = table.drop(run).groupby("condition").mean(), table.loc[run]
        folds.append((train.loc["a"] - train.loc["c"]) @ (test.loc["a"] - test.loc["c"]) / 20)
    plan = similarity_of(dataset, noise="identity")
    [rdm] = scores_of(plan, "rdm")
    assert rdm[1] == pytest.approx(np.mean(folds))
    assert np.isnan(rdm).tolist() == [False, False, True, False, True, True]  # "d" is in one run only
    assert scores_of(plan, "mean_distance") == pytest.approx(np.nanmean(rdm))
    assert "3 pairs" in str(plan.findings[0])


def test_distances_across_contexts_multiply_the_differences_of_both():
    dataset = study_of("abab", context="xxyy")
    design = {"train": {"context": "x"}, "test": {"context": "y"}}
    plan = similarity_of(dataset, "ab", design, noise="identity")
    differences = -np.diff(patterns_of(dataset).reshape(6, 2, 2, -1), axis=2)[:, :, 0]
    assert [result.name for result in plan.sets] == ["", "within x", "within y"]
    for number, (first, second) in enumerate([(0, 1), (0, 0), (1, 1)]):
        products = differences[:, first] @ differences[:, second].T / 20
        assert scores_of(plan, "mean_distance", result_set=number) == pytest.approx(
            products[~np.eye(6, dtype=bool)].mean()
        )


@pytest.mark.parametrize("source", ["patterns", "residuals"])
def test_crossnobis_has_a_mean_of_zero_on_correlated_noise(source):
    rng, n_regions, size = np.random.default_rng(1), 600, 20
    noise = [np.hstack([correlated_noise(rng, n, (size,)) for _ in range(n_regions)]) for n in (24, *[12] * 6)]
    residuals = {run: series - series.mean(axis=0) for run, series in enumerate(noise[1:], 1)}
    samples = study_of("abcd").samples[["condition", "run"]]
    dataset = decodelab.from_arrays(noise[0], samples, residuals=residuals if source == "residuals" else None)
    plan = similarity_of(dataset, settings={"roi_size": size})
    distances = scores_of(plan, "mean_distance")
    assert plan.noise == source
    assert abs(distances.mean()) < 3 * stats.sem(distances)
    assert 0.4 < (distances < 0).mean() < 0.65


def test_crossnobis_ignores_run_offsets_and_each_voxels_unit():
    dataset, rng = study_of("abcd"), np.random.default_rng(0)
    changed = (patterns_of(dataset) + rng.normal(0, 10, (6, 20)).repeat(4, axis=0)) * rng.uniform(0.01, 100, 20)
    np.testing.assert_allclose(rdm_of(with_patterns(dataset, changed)), rdm_of(dataset), rtol=1e-4)


@given(st.integers(0, 1000), st.sampled_from(["crossnobis", "correlation", "mahalanobis"]))
def test_the_order_of_samples_does_not_matter(seed, distance):
    dataset = study_of("abcd", n_voxels=6)
    shuffled = with_patterns(dataset, dataset.patterns, np.random.default_rng(seed).permutation(24))
    np.testing.assert_allclose(rdm_of(shuffled, distance=distance), rdm_of(dataset, distance=distance))


@pytest.mark.parametrize(("conditions", "design"), [("ab", {"folds": "odd_even"}), ("aaabbb", {})])
def test_linear_discriminant_t_is_a_t_test_on_projected_test_patterns(conditions, design):
    dataset = study_of(conditions, n_runs=8, effect=0.3)
    plan = similarity_of(dataset, "ab", design, ["ldt"], noise="identity")
    patterns, is_a, values = patterns_of(dataset), plan.designs[0].labels == 0, []
    for fold in plan.designs[0].folds:
        projected = patterns @ (patterns[fold.train & is_a].mean(axis=0) - patterns[fold.train & ~is_a].mean(axis=0))
        test = stats.ttest_rel if design else stats.ttest_ind
        values.append(test(projected[fold.test & is_a], projected[fold.test & ~is_a]).statistic)
    assert scores_of(plan, "ldt") == pytest.approx(np.mean(values))


def test_linear_discriminant_t_follows_students_distribution_on_noise():
    dataset = study_of("aaaabbbb", n_runs=3, n_voxels=6000, effect=0)
    plan = similarity_of(dataset, "ab", {"folds": "last_run"}, ["ldt"], {"roi_size": 10})
    assert stats.kstest(scores_of(plan, "ldt"), stats.t(6).cdf).pvalue > 0.01


def hard_volumes(conditions="abcde", n_runs=6):
    """With a large mean in each voxel, run offsets, a voxel that does not vary, and one far larger than the rest."""
    rng, table = np.random.default_rng(0), study_of(conditions, n_runs).samples[["condition", "run"]]
    shape = (18, 4, 3)
    signal = rng.standard_normal((5, *shape))[pd.factorize(table["condition"])[0]]
    offsets = 3 * rng.standard_normal((n_runs, *shape))[table["run"] - 1]
    patterns = signal + offsets + correlated_noise(rng, len(table), shape) + rng.uniform(0, 1000, shape)
    patterns[:, 9, 1, 1], patterns[:, 3, 2, 1] = 7, 3000 * signal[:, 3, 2, 1] + rng.standard_normal(len(table))
    return decodelab.from_arrays(patterns, table)


@pytest.mark.parametrize(
    ("path", "similarity", "settings"),
    [
        (KernelPath, {}, {}),
        (KernelPath, {"shrinkage": 0.01}, {"confounds": ["sample"]}),
        (KernelPath, {"shrinkage": 1}, {"design": {"folds": "odd_even"}, "measures": ["ldt"]}),
        (KernelPath, {"noise": "identity"}, {}),
        (KernelPath, {"distance": "mahalanobis"}, {}),
        (KernelPath, {"distance": "euclidean", "between": "samples"}, {}),
        (KernelPath, {"distance": "correlation"}, {}),
        (KernelPath, {"distance": "correlation"}, {"scaling": {"method": "z"}}),
        (KernelPath, {"distance": "cosine"}, {"design": {"folds": "none"}}),
        (CovariancePath, {"shrinkage": 0.001}, {}),
        (CovariancePath, {"noise": "residuals"}, {}),
        (CovariancePath, {"noise": "residuals", "distance": "mahalanobis"}, {"design": {"folds": "none"}}),
    ],
)
def test_fast_paths_agree_with_the_general_one(path, similarity, settings):
    has_residuals = similarity.get("noise") == "residuals"
    dataset = glms_of("abcde", shape=(9, 4, 3)).dataset if has_residuals else hard_volumes()
    settings = settings | {"regions": SEARCHLIGHT, "measures": ["rdm", *settings.get("measures", [])]}
    fast, general = (
        similarity_of(dataset, "abcde", settings=settings | {"solver": solver}, **similarity)
        for solver in ("auto", "general")
    )
    assert fast.methods[0].solver_name == path.name
    for measure in settings["measures"]:
        ours, theirs = (scores_of(plan, measure).reshape(len(plan.regions), -1) for plan in (fast, general))
        size = np.nanmax(np.abs(theirs), axis=1, keepdims=True) if measure == "rdm" else 10 * (1 + np.abs(theirs))
        np.testing.assert_allclose(ours / size, theirs / size, atol=1e-4)


def test_a_map_does_not_depend_on_how_the_job_is_divided():
    plan = similarity_of(hard_volumes(), settings={"regions": SEARCHLIGHT})
    in_chunks = np.concatenate([scores_of(plan, "mean_distance", chunk) for chunk in pipeline.divide(plan, 4)])
    np.testing.assert_array_equal(in_chunks, scores_of(plan, "mean_distance"))


def test_a_classifier_can_use_the_same_whitening():
    glms = glms_of("ab", lengths=(40,) * 6)
    noise = shrunk_covariance(glms.dataset.residuals.values.T.astype(float), glms.dofs.sum())
    deviations = np.sqrt(np.diag(noise))
    whitened = patterns_of(glms.dataset) / deviations @ np.linalg.inv(linalg.sqrtm(noise / np.outer(*[deviations] * 2)))
    theirs = SVC(kernel="linear", tol=1e-9).fit(whitened[:10], [1, 0] * 5).decision_function(whitened[10:])
    plan = plan_of(glms.dataset, whitening="auto", scaling={"method": "none"}, design={"folds": "last_run"})
    np.testing.assert_allclose(predictions_of(plan).decisions.ravel(), theirs, atol=2e-3)


@pytest.mark.parametrize("question", [{}, {"target": "value"}])
def test_whitening_by_patterns_does_not_see_the_test_run(question):
    dataset = study_of("abab")
    changed = dataset.patterns.copy()
    changed[-1] += 50
    datasets = dataset, decodelab.from_arrays(changed, dataset.samples.drop(columns="file"))
    plans = [plan_of(each, whitening="patterns", design={"folds": "last_run"}, **question) for each in datasets]
    np.testing.assert_allclose(*(predictions_of(plan).decisions[0, :3] for plan in plans), atol=1e-6)


def test_with_too_few_patterns_the_default_does_not_whiten_and_says_so():
    dataset = study_of("ab", n_runs=4)
    assert [finding.code for finding in similarity_of(dataset, "ab").findings] == ["no_noise_estimate"]
    assert rdm_of(dataset, classes="ab") == rdm_of(dataset, classes="ab", noise="identity")
    assert "2 degrees of freedom" in refusal_of(similarity_of, dataset, "ab", noise="patterns")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"design": {"folds": "none"}}, "needs runs to be held out"),
        ({"noise": "residuals"}, "has no residuals"),
        ({"measures": ["ldt"]}, "odd and even runs"),
        ({"measures": ["ldt"], "distance": "cosine"}, "goes with crossnobis"),
        ({"measures": ["accuracy"]}, "not for a similarity analysis"),
        ({"measures": ["weights"]}, "not for a similarity analysis"),
        ({"measures": ["model_fit"]}, "needs a model RDM"),
        ({"distance": "given"}, "holds patterns"),
        ({"design": {"group": "sample"}}, "both trained on and tested"),
    ],
)
def test_what_cannot_be_computed_is_refused_with_its_cause(options, cause):
    assert cause in refusal_of(similarity_of, study_of("abcd"), **options)


def test_a_clean_design_has_no_findings():
    assert not similarity_of(study_of("abcd"), settings={"make": draft_plan}).findings
