"""The contract that every model keeps, and each model against scikit-learn's own."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn import covariance, linear_model, naive_bayes, neighbors, svm
from sklearn.multiclass import OneVsOneClassifier

from decodelab import pipeline
from decodelab.analysis.catalogue import MODELS
from decodelab.analysis.model import Analysis
from tests.support.arrays import patterns_of, plan_of, predictions_of, study_of
from tests.support.data import decisions_of, plan_for, refusal_of, scores_of, write_study

VARIANTS = [
    *({"kind": kind} for kind in MODELS),
    {"kind": "svm", "kernel": "rbf"},
    {"kind": "svm", "kernel": "poly", "coef0": 1},
    {"kind": "svm", "penalty": "l1"},
    {"kind": "logistic", "penalty": "l1"},
    {"kind": "lda", "shrinkage": 0.3},
    {"kind": "svr", "kernel": "rbf"},
    {"kind": "nu_svr", "kernel": "poly", "degree": 1},
]


def name_of(model):
    return "-".join(map(str, model.values()))


every_model = pytest.mark.parametrize("model", VARIANTS, ids=name_of)


def question(model, classes="abc"):
    return {"target": "value"} if MODELS[model["kind"]].predicts == "values" else {"classes": list(classes)}


@every_model
def test_at_chance_on_noise_with_unequal_classes(model):
    """Each of 30 ROIs is an independent draw."""
    dataset = study_of("aaabbc", n_runs=5, n_voxels=30 * 8, effect=0)
    measure = "fisher_z" if "target" in question(model) else "balanced_accuracy"
    plan = plan_of(dataset, roi_size=8, model=model, measures=[measure], **question(model))
    scores = scores_of(plan, measure)
    assert abs(scores.mean() - plan.chance) < 3 * scores.std() / np.sqrt(len(scores))


@every_model
@pytest.mark.parametrize("regions", [{"kind": "wholebrain"}, {"kind": "searchlight", "radius": 12}], ids=str)
def test_far_above_chance_on_signal(model, regions):
    plan = plan_of(study_of("aabbcc", effect=1.5), regions=regions, model=model, **question(model))
    assert scores_of(plan, plan.main_measure.name, range(1)) > (0.7 if plan.analysis.target else 80)


@every_model
@pytest.mark.parametrize("solver", ["auto", "general"])
def test_indifferent_to_the_order_of_samples(model, solver):
    dataset = study_of("aaabbcc", effect=0.5)
    order = np.random.default_rng(1).permutation(len(dataset.samples))
    info = dataset.info.model_copy(update={"samples": [dataset.info.samples[row] for row in order]})
    settings = {"model": model, "solver": solver} | question(model)
    before, after = (
        predictions_of(plan_of(data, **settings))
        for data in (dataset, replace(dataset, info=info, patterns=dataset.patterns[order]))
    )
    by_sample = np.argsort(order[after.design.prediction_samples])
    np.testing.assert_allclose(after.decisions[0, by_sample], before.decisions[0], atol=2e-3)


@every_model
@pytest.mark.parametrize(
    ("data", "settings"),
    [
        ({"conditions": "AABBBCC"}, {}),
        (
            {"conditions": "AABBCC", "scale": 0.05},
            {"scaling": {"method": "none"}, "regions": {"kind": "searchlight", "radius": 4}},
        ),
        (
            {"conditions": "ABC" * 3, "fwhm_voxels": 3},
            {"scaling": {"method": "minmax", "fit": "run"}, "design": {"balance": "none"}},
        ),
        ({"conditions": "AABBCC"}, {"pca": {"components": 6}, "selection": [{"method": "f", "keep": 4}]}),
    ],
    ids=["default", "small betas", "smooth", "steps"],
)
def test_the_fast_path_agrees_with_the_general_one(tmp_path, model, data, settings):
    added = {"columns": {"value": {"A": 10, "B": 11.5, "C": 14}}}
    folder = write_study(tmp_path, effect=0.5, n_runs=4, **data)
    plan = plan_for(folder, **({"classes": None} | question(model, "ABC")), model=model, **added, **settings)
    fast, general = (decisions_of(plan, range(150, 162), path) for path in ("path", "general_path"))
    assert np.abs(fast - general).max() <= 0.005 * np.ptp(general)


def left_out_in_turn(dataset, predict):
    patterns, table = patterns_of(dataset), dataset.samples
    labels = {"classes": table["condition"].to_numpy(str), "values": table["value"].to_numpy(float)}
    folds = [(table["run"] == run).to_numpy() for run in dataset.runs]
    return np.concatenate(
        [predict(patterns[~test], {k: v[~test] for k, v in labels.items()}, patterns[test]) for test in folds]
    )


def by_pooled_covariance(train, labels, test):
    means = np.array([train[labels == name].mean(axis=0) for name in "abc"])
    residuals = train - means[np.searchsorted(list("abc"), labels)]
    weights = np.linalg.solve(covariance.ledoit_wolf(residuals, assume_centered=True)[0], means.T)
    return test @ weights - np.diag(means @ weights) / 2


def by_correlation(train, labels, test):
    return np.arctanh(np.corrcoef(test, [train[labels == name].mean(axis=0) for name in "abc"])[: len(test), -3:])


def by_naive_bayes(train, labels, test):
    return naive_bayes.GaussianNB(priors=[1 / 3] * 3).fit(train, labels).predict_log_proba(test)


@pytest.mark.parametrize("n_voxels", [5, 60])
@pytest.mark.parametrize("regions", [{"kind": "wholebrain"}, {"kind": "searchlight", "radius": 100}], ids=str)
@pytest.mark.parametrize(
    ("kind", "reference"),
    [("lda", by_pooled_covariance), ("correlation", by_correlation), ("naive_bayes", by_naive_bayes)],
)
def test_decision_values_are_the_textbooks(kind, reference, regions, n_voxels):
    dataset = study_of("aaabbcc", n_voxels=n_voxels, effect=0.5)
    plan = plan_of(dataset, classes=list("abc"), model={"kind": kind}, scaling={"method": "none"}, regions=regions)
    scores = left_out_in_turn(dataset, lambda train, labels, test: reference(train, labels["classes"], test))
    np.testing.assert_allclose(
        predictions_of(plan).decisions[0], scores[:, [0, 0, 1]] - scores[:, [1, 2, 2]], atol=1e-4
    )


L1 = {"intercept_scaling": 100, "tol": 1e-5, "max_iter": 10**6}


@pytest.mark.parametrize(
    ("model", "estimator"),
    [
        ({"kernel": "rbf"}, svm.SVC(gamma="auto")),
        (
            {"kernel": "poly", "degree": 2, "gamma": 0.1, "coef0": 2},
            svm.SVC(kernel="poly", degree=2, gamma=0.1, coef0=2),
        ),
        ({"penalty": "l1", "C": 0.1}, svm.LinearSVC(penalty="l1", C=0.1, **L1)),
        ({"kind": "logistic", "C": 3}, linear_model.LogisticRegression(alpha=1 / 3, tol=1e-9, max_iter=1000)),
        (
            {"kind": "logistic", "penalty": "l1"},
            linear_model.LogisticRegression(l1_ratio=1, solver="saga", tol=1e-6, max_iter=10**5),
        ),
        ({"kind": "nearest_centroid"}, neighbors.NearestCentroid()),
        ({"kind": "knn", "k": 5}, neighbors.KNeighborsClassifier(5)),
        ({"kind": "svr", "epsilon": 0.3, "C": 0.2}, svm.SVR(kernel="linear", epsilon=0.3, C=0.2, tol=1e-6)),
        ({"kind": "svr", "kernel": "rbf"}, svm.SVR(gamma="auto", tol=1e-6)),
        ({"kind": "nu_svr", "nu": 0.3}, svm.NuSVR(kernel="linear", nu=0.3, tol=1e-6)),
        ({"kind": "nu_svr", "C": 0.01}, svm.NuSVR(kernel="linear", C=0.01, tol=1e-6)),
        ({"kind": "ridge", "alpha": 20}, linear_model.Ridge(20)),
    ],
    ids=str,
)
def test_predictions_are_scikit_learns(model, estimator):
    dataset, model = study_of("aaabbb", n_voxels=10, effect=0.4), {"kind": "svm"} | model
    predicts = MODELS[model["kind"]].predicts
    ours = predictions_of(plan_of(dataset, model=model, scaling={"method": "none"}, **question(model, "ab")))
    theirs = left_out_in_turn(dataset, lambda train, labels, test: estimator.fit(train, labels[predicts]).predict(test))
    if predicts == "values":
        np.testing.assert_allclose(ours.predicted[0], theirs, atol=2e-3)
    else:
        assert np.array(["a", "b"])[ours.predicted[0]].tolist() == theirs.tolist()


def test_logistic_regression_votes_one_against_one_and_gives_probabilities():
    dataset, estimator = study_of("aabbcc", effect=0.6), linear_model.LogisticRegression(tol=1e-9, max_iter=1000)
    settings = {"model": {"kind": "logistic"}, "scaling": {"method": "none"}}
    three = predictions_of(plan_of(dataset, classes=list("abc"), **settings))
    voting = OneVsOneClassifier(estimator)
    theirs = left_out_in_turn(dataset, lambda train, labels, test: voting.fit(train, labels["classes"]).predict(test))
    assert np.array(list("abc"))[three.predicted[0]].tolist() == theirs.tolist()
    np.testing.assert_allclose(three.probabilities.sum(axis=-1), 1)

    dataset = study_of("aabb", effect=0.3)
    theirs = left_out_in_turn(
        dataset, lambda train, labels, test: estimator.fit(train, labels["classes"]).predict_proba(test)
    )
    np.testing.assert_allclose(predictions_of(plan_of(dataset, **settings)).probabilities[0], theirs, atol=1e-5)


def test_naive_bayes_probabilities_are_its_posteriors():
    dataset = study_of("aabbcc", n_voxels=4, effect=0.5)
    ours = predictions_of(plan_of(dataset, classes=list("abc"), model={"kind": "naive_bayes"})).probabilities[0]
    theirs = left_out_in_turn(dataset, lambda train, labels, test: by_naive_bayes(train, labels["classes"], test))
    np.testing.assert_allclose(ours, np.exp(theirs), atol=1e-5)


def test_tied_neighbours_go_to_the_nearest_and_not_to_the_first_class():
    dataset = study_of("aaabbb", effect=0)
    one, two = (predictions_of(plan_of(dataset, model={"kind": "knn", "k": k})).predicted for k in (1, 2))
    np.testing.assert_array_equal(one, two)


@pytest.mark.parametrize("kind", [kind for kind, model in MODELS.items() if model.predicts == "classes"])
def test_constant_voxels_and_two_runs_break_no_model(kind):
    dataset = study_of("aabb" if kind in ("knn", "naive_bayes") else "ab", n_runs=2, effect=0)
    dataset.patterns[dataset.samples["condition"] == "a"] += 8 * (-1) ** np.arange(20)
    dataset.patterns[dataset.samples["condition"] == "b"] -= 8 * (-1) ** np.arange(20)
    dataset.patterns[:, :8] = 3
    plan = plan_of(dataset, model={"kind": kind}, regions={"kind": "searchlight", "radius": 4})
    accuracy = scores_of(plan, "accuracy")
    assert accuracy[0] == 50 or np.isnan(accuracy[0])
    assert accuracy[10:].mean() > 90


def test_a_model_is_refused_where_it_cannot_be_trained():
    dataset = study_of("ab", n_runs=2)
    assert "two training samples of each class" in refusal_of(plan_of, dataset, model={"kind": "naive_bayes"})
    assert "would learn nothing" in refusal_of(plan_of, study_of(), target="value", model={"epsilon": 5})
    assert "more than k = 3 training samples" in refusal_of(plan_of, dataset, model={"kind": "knn"})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": {"kind": "ridge"}}, "predicts values, not classes"),
        ({"model": {"gamma": 2}}, "“gamma” has no effect with this “kernel”"),
        ({"model": {"kernel": "rbf", "penalty": "l1"}}, "“penalty” has no effect"),
        ({"tuning": {"gamma": [1, 2]}}, "can vary “C” here, not “gamma”"),
        ({"tuning": {"C": [1, -1]}}, "“C” cannot be -1"),
        ({"target": "value"}, "exactly one of"),
    ],
)
def test_settings_that_do_not_go_together(settings, message):
    with pytest.raises(ValueError, match=message):
        Analysis.model_validate({"classes": ["a", "b"], "regions": {"kind": "wholebrain"}} | settings)


def test_an_undefined_score_stays_nan(tmp_path):
    plan = plan_of(study_of("ab"), model={"kind": "correlation"}, regions={"kind": "searchlight", "radius": 1})
    summary = pipeline.assemble(plan, [pipeline.compute(plan, range(len(plan.regions)))], tmp_path, None, 0)
    assert summary.headline == "Accuracy is undefined everywhere."
    assert summary.findings[-1].code == "undefined_scores"
