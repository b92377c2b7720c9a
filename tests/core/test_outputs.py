"""Measures beyond counts, the files of sets and details, and their figures."""

import json

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import linear_model, metrics, svm

import decodelab
from decodelab.analysis.catalogue import MEASURES
from decodelab.analysis.file import AnalysisFile
from decodelab.results.panels.details import detail_panels
from tests.support.arrays import analysis_of, patterns_of, plan_of, predictions_of, study_of
from tests.support.data import GRID, MASK, SIGNAL, refusal_of, run, scores_of, write_image, write_rois

UNSCALED = {"scaling": {"method": "none"}}


def table(path):
    return pd.read_csv(path, sep="\t", keep_default_na=False)


def test_regression_measures():
    names = ["correlation", "fisher_z", "squared_error", "explained_variance"]
    plan = plan_of(study_of("aaaaa", effect=0.5), target="value", measures=names)
    predictions = predictions_of(plan)
    true, predicted, folds = predictions.true, predictions.predicted[0], predictions.folds
    z = np.mean([np.arctanh(stats.pearsonr(true[folds == fold], predicted[folds == fold])[0]) for fold in range(6)])
    error, guesses = metrics.mean_squared_error(true, predicted), [true[folds != fold].mean() for fold in folds]
    expected = [np.tanh(z), z, error, 100 * (1 - error / metrics.mean_squared_error(true, guesses))]
    assert [scores_of(plan, name)[0] for name in names] == pytest.approx(expected)


def test_a_target_that_shifts_by_run_is_not_predicted_from_noise():
    shifted = np.repeat(np.random.default_rng(0).normal(0, 2, 8), 8) + np.random.default_rng(1).normal(0, 1, 64)
    dataset = study_of("a" * 8, n_runs=8, n_voxels=4000, effect=0, shifted=shifted)
    scores = scores_of(
        plan_of(dataset, roi_size=100, target="shifted", model={"kind": "ridge", "alpha": 1000}), "correlation"
    )
    assert abs(scores.mean()) < 3 * stats.sem(scores)


def test_several_targets_are_predicted_each_by_itself():
    dataset = study_of("aaaa", other=np.random.default_rng(0).random(24))
    plan = plan_of(dataset, target=["value", "other"])
    alone = [scores_of(plan_of(dataset, target=name), "correlation")[0] for name in ("value", "other")]
    together = np.tanh(np.arctanh(alone).mean())
    assert [scores_of(plan, "correlation", result_set=number)[0] for number in range(3)] == pytest.approx(
        [together, *alone]
    )


def test_roc_signed_values_and_bias():
    plan = plan_of(
        study_of("aaabbbbb", n_runs=5, effect=0.25), measures=["roc", "signed_decision_values", "response_bias"]
    )
    predictions = predictions_of(plan)
    is_first, values = predictions.true == 0, predictions.decisions[0, :, 0]
    false_alarms, hits, _ = metrics.roc_curve(is_first, values)
    expected = [100 * hits[false_alarms <= rate / 100 + 1e-9].max() for rate in range(0, 101, 2)]
    np.testing.assert_allclose(scores_of(plan, "roc")[0], expected)
    assert scores_of(plan, "signed_decision_values")[0] == pytest.approx(np.where(is_first, values, -values).mean())
    z_hits, z_false_alarms = stats.norm.ppf([np.mean(values[is_first] > 0), np.mean(values[~is_first] > 0)])
    assert scores_of(plan, "response_bias")[0] == pytest.approx((z_false_alarms**2 - z_hits**2) / 2)


def test_pairwise_matrices_hold_the_scores_of_each_pair_by_itself():
    dataset = study_of("aabbcc", effect=0.3)
    plan = plan_of(dataset, classes=list("abc"), measures=["pairwise_matrix", "auc_matrix"], **UNSCALED)
    pairs = plan_of(dataset, classes=list("abc"), sets="all_pairs", measures=["accuracy", "auc"], **UNSCALED)
    for matrix, measure in [("pairwise_matrix", "accuracy"), ("auc_matrix", "auc")]:
        ab, ac, bc = (scores_of(pairs, measure, result_set=number)[0] for number in (1, 2, 3))
        np.testing.assert_allclose(scores_of(plan, matrix)[0], [np.nan, ab, ac, ab, np.nan, bc, ac, bc, np.nan])


def test_a_fold_that_cannot_define_a_measure_gets_nan():
    dataset = study_of("ab", n_runs=4, effect=0.3)
    plan = plan_of(dataset, design={"only": {"sample": list(range(7))}}, measures=["accuracy", "dprime"], per_fold=True)
    assert np.isnan(scores_of(plan, "dprime_by_fold")[0]).tolist() == [False, False, False, True]
    assert np.average(scores_of(plan, "accuracy_by_fold")[0], weights=[2, 2, 2, 1]) == pytest.approx(
        scores_of(plan, "accuracy")[0]
    )


def test_the_pattern_finds_the_signal_where_the_weights_also_show_the_noise():
    """Haufe et al.'s example: the second voxel holds only the noise of the first."""
    dataset = study_of("ab" * 50, n_runs=4, n_voxels=2, effect=0)
    dataset.patterns[:] = 0.1 * dataset.patterns + 3 * np.random.default_rng(1).standard_normal((400, 1))
    dataset.patterns[::2, 0] += 2
    plan = plan_of(dataset, design={"folds": "none"}, model={"kind": "lda", "shrinkage": 1e-6})
    weights, pattern = scores_of(plan, "weights")[:, 0], scores_of(plan, "pattern")[:, 0]
    assert weights[0] > 0
    assert weights[1] / weights[0] == pytest.approx(-1, abs=0.1)
    assert pattern[0] > 0
    assert pattern[1] / pattern[0] == pytest.approx(0, abs=0.3)


def test_weights_are_the_mean_of_the_folds_with_a_volume_for_each_pair():
    dataset = study_of("aabbcc", n_runs=3, effect=0.5)
    patterns, labels = patterns_of(dataset), dataset.samples
    folds = [(labels["run"] != run).to_numpy() for run in dataset.runs]
    plan = plan_of(dataset, classes=list("abc"), measures=["weights"], per_fold=True, **UNSCALED)
    theirs = [
        svm.SVC(kernel="linear", tol=1e-6).fit(patterns[train], labels["condition"][train]).coef_ for train in folds
    ]
    np.testing.assert_allclose(scores_of(plan, "weights"), np.mean(theirs, axis=0).T, atol=1e-4)
    np.testing.assert_allclose(scores_of(plan, "weights_by_fold"), np.vstack(theirs).T, atol=1e-4)

    plan = plan_of(dataset, target="value", model={"kind": "ridge"}, measures=["weights"], **UNSCALED)
    theirs = [linear_model.Ridge().fit(patterns[train], labels["value"][train].astype(float)).coef_ for train in folds]
    np.testing.assert_allclose(scores_of(plan, "weights")[:, 0], np.mean(theirs, axis=0), atol=1e-6)


@pytest.mark.parametrize("kind", ["svm", "logistic", "lda", "nearest_centroid", "svr", "nu_svr", "ridge"])
@pytest.mark.parametrize("steps", [{"selection": [{"method": "f", "keep": 5}]}, {"pca": {"components": 4}}], ids=str)
def test_weights_reproduce_the_decision_values_through_any_steps(kind, steps):
    dataset = study_of("aaabbb", effect=0.5)
    question = {"target": "value"} if kind in ("svr", "nu_svr", "ridge") else {}
    plan = plan_of(
        dataset,
        model={"kind": kind},
        design={"folds": "last_run"},
        measures=["weights"],
        **question,
        **steps,
        **UNSCALED,
    )
    bias = predictions_of(plan).decisions[0, :, 0] - patterns_of(dataset)[-6:] @ scores_of(plan, "weights")[:, 0]
    assert np.ptp(bias) < 2e-3


def test_a_searchlight_maps_the_weight_of_each_centre_in_its_own_sphere():
    dataset = study_of(n_voxels=9)
    spheres = plan_of(dataset, regions={"kind": "searchlight", "radius": 2}, measures=["weights"])
    rois = plan_of(dataset, roi_size=3, measures=["weights"])
    np.testing.assert_allclose(scores_of(spheres, "weights")[1::3], scores_of(rois, "weights")[1::3])


def test_roi_means_as_features_and_mean_activation():
    dataset = study_of("aabb", n_voxels=24, effect=0.6)
    means = dataset.patterns.reshape(24, 6, 4).mean(axis=2)
    regions = {"kind": "roi", "labels": "rois", "features": "means"}
    across = predictions_of(plan_of(dataset, roi_size=4, regions=regions)).decisions
    np.testing.assert_allclose(
        across, predictions_of(plan_of(decodelab.from_arrays(means, dataset.samples))).decisions, atol=1e-5
    )
    by_class = pd.DataFrame(means).groupby(dataset.samples["condition"]).mean().T
    np.testing.assert_allclose(scores_of(plan_of(dataset, roi_size=4), "mean_activation"), by_class, atol=1e-6)


def test_several_classes_in_named_regions_get_their_confusion_matrix_unasked(study, tmp_path):
    whole = {"kind": "wholebrain"}
    untested = {"train": {"condition": ["A", "B", "C"]}, "test": {"condition": ["A", "B"]}}
    for name, classes, settings, has_matrix in [
        ("three", "ABC", {"regions": whole}, True),
        ("two", "AB", {"regions": whole}, False),
        ("spheres", "ABC", {}, False),
        ("one untested", "ABC", {"regions": whole, "design": untested, "measures": ["accuracy"]}, False),
    ]:
        assert ("confusion_matrix.tsv" in run(study, tmp_path / name, classes, **settings).files) == has_matrix, name


def test_cubes_around_chosen_centres_take_voxels_from_the_whole_mask(study, tmp_path):
    cubes = {"kind": "searchlight", "radius": 2, "shape": "cube"}
    centres = np.zeros(GRID.shape, bool)
    centres[:, 4, :] = centres[0, 0, 0] = True
    run(study, tmp_path / "all", regions=cubes, measures=["auc_pooled", "n_voxels"])
    run(
        study,
        tmp_path / "some",
        regions=cubes | {"centres": str(write_image(tmp_path / "centres.nii", centres))},
        measures=["auc_pooled", "n_voxels"],
    )
    everywhere, some, sizes = (
        nib.load(tmp_path / f"{name}.nii.gz").get_fdata()
        for name in ("all/auc_pooled", "some/auc_pooled", "some/n_voxels")
    )
    np.testing.assert_array_equal(some[centres & MASK], everywhere[centres & MASK])
    neighbours = np.lib.stride_tricks.sliding_window_view(np.pad(MASK, 1), (3, 3, 3)).sum(axis=(3, 4, 5))
    np.testing.assert_array_equal(sizes, np.where(centres & (neighbours > 0), neighbours, np.nan))
    assert np.isfinite(some[~MASK]).any()


def test_sets_get_folders_whatever_their_names_and_are_replaced_whole(study, tmp_path):
    sets = {"../up": ["A", "B"], "a/b": ["A", "C"], "A:B": ["B", "C"]}
    summary = run(study, tmp_path / "out", None, sets=sets)
    assert [result.folder for result in summary.sets] == ["", "sets/_up/", "sets/a_b/", "sets/A_B (2)/"]
    maps = [nib.load(tmp_path / "out" / result.folder / "accuracy.nii.gz").get_fdata() for result in summary.sets]
    np.testing.assert_allclose(maps[0], np.mean(maps[1:], axis=0), atol=1e-4)
    assert decodelab.run(tmp_path / "out/analysis.json", tmp_path / "again") == summary

    analysis = {"data": {"path": study}, "classes": ["A", "B"], "regions": {"kind": "wholebrain"}}
    files = decodelab.run(analysis, tmp_path / "out", overwrite=True).files
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == files


def test_tables_name_each_set_and_the_overall_rows_leave_out_the_references(tmp_path):
    dataset = study_of("abab", context=["x", "x", "y", "y"], effect=0.3)
    design = {"train": {"context": "x"}, "test": {"context": "y"}, "both_directions": True}
    decodelab.run(analysis_of(design=design), tmp_path, dataset=dataset)
    predictions, scores = table(tmp_path / "predictions.tsv"), table(tmp_path / "scores.tsv").set_index("set")["value"]
    assert predictions["set"].value_counts().to_dict() == {
        "": 24,
        "x to y": 12,
        "y to x": 12,
        "within x": 12,
        "within y": 12,
    }
    hits = (predictions["true"] == predictions["predicted"]).groupby(predictions["set"]).mean()
    np.testing.assert_allclose(100 * hits[scores.index], scores)
    design = table(tmp_path / "design.tsv").set_index("sample")
    assert all(
        design.filter(regex=f"^fold_{row.fold}:").loc[row.sample].item() == "test" for row in predictions.itertuples()
    )


@pytest.mark.parametrize("where", ["searchlight", "roi"])
@pytest.mark.parametrize("predicts", ["classes", "values"])
def test_every_measure_is_written_and_has_its_figure(study, tmp_path, predicts, where):
    few = np.zeros(GRID.shape, bool)
    few[1:3, 4, 3] = True
    regions = {"kind": "roi", "labels": str(write_rois(tmp_path / "rois.nii"))}
    if where == "searchlight":
        regions = {"kind": where, "radius": 2, "centres": str(write_image(tmp_path / "few.nii", few & SIGNAL))}
    measures = [measure for measure in MEASURES.values() if measure.predicts in (None, predicts)]
    question = {"classes": {"<b>A": ["A"], "=B": ["B"]}, "model": {"kind": "logistic"}}
    if predicts == "values":
        question = {"classes": None, "target": "level", "columns": {"level": {"A": 1, "B": 2, "C": 4}}}
    analysis = {"data": {"path": study}, "regions": regions, "measures": [m.name for m in measures], "per_fold": True}
    summary = decodelab.run(analysis | question | {"selection": [{"method": "f", "keep": [4, 8]}]}, tmp_path / "out")

    [result] = summary.sets
    written = {each.name for each in [*result.measures, *result.details, *result.voxel_maps]}
    assert {measure.name for measure in measures} | {"chosen", "weights_by_fold"} <= written
    assert result.voxel_maps[0].name == "pattern"
    place = tuple(GRID.to_mm(np.array([2, 4, 3]))) if where == "searchlight" else 0
    figures = list(detail_panels(tmp_path / "out", summary, result, None, place))
    assert [panel.title for panel in figures] == [detail.label for detail in result.details]
    assert not any("<b>" in json.dumps(json.loads(panel.figure.to_json())) for panel in figures)
    if where == "searchlight":
        assert list(detail_panels(tmp_path / "out", summary, result, None, (0, 0, 0))) == []


def test_a_generalisation_figure_has_training_levels_as_rows(tmp_path):
    dataset = study_of("abab", time=[1, 1, 2, 2], effect=0.3)
    summary = decodelab.run(
        analysis_of(design={"generalise_over": "time"}, measures=["signed_decision_values"]), tmp_path, dataset=dataset
    )
    scores = table(tmp_path / "scores.tsv").set_index("set")["value"]
    matrix = next(detail_panels(tmp_path, summary, summary.sets[0], "signed_decision_values", 0)).figure
    np.testing.assert_allclose(matrix.data[0].z, [scores[["1 to 1", "1 to 2"]], scores[["2 to 1", "2 to 2"]]])
    assert matrix.layout.yaxis.title.text == "Trained on"


@pytest.mark.parametrize(
    ("case", "preset"),
    [
        ("tdt_searchlight_defaults", "tdt_3999"),
        ("tdt_searchlight_svr", "tdt_3999"),
        ("tdt_roi_svr_unscaled", "tdt_2015"),
    ],
)
def test_presets_are_the_settings_that_match_tdt(case, preset, request):
    spelt_out = json.loads((request.config.rootpath / "tests/validation/cases" / case / "analysis.json").read_text())
    short = {name: value for name, value in spelt_out.items() if name not in ("scaling", "model")} | {"preset": preset}
    assert (
        AnalysisFile.model_validate(short).as_json()
        == AnalysisFile.model_validate(spelt_out | {"design": {"balance": "none"}}).as_json()
    )


def test_arguments_that_could_have_no_effect_are_refused(tmp_path):
    table = {"condition": ["A", "B"], "run": [1, 1]}
    assert "only with residuals" in refusal_of(decodelab.from_arrays, np.eye(2), table, designs={1: np.eye(2)})
    assert "“workers” is -5" in refusal_of(decodelab.run, {}, tmp_path, workers=-5)


def test_epochs_as_arrays_with_time_windows_as_rois(tmp_path):
    rng = np.random.default_rng(0)
    epochs, trials = rng.standard_normal((40, 8, 6)), {"condition": ["a", "b"] * 20, "run": np.repeat([1, 2, 3, 4], 10)}
    epochs[::2, :, 4] += 3
    dataset, windows = decodelab.from_arrays(epochs, trials), np.tile([1, 1, 2, 2, 3, 3], (8, 1))
    analysis = analysis_of(regions={"kind": "roi", "labels": "windows"}, measures=["accuracy", "pattern"])
    summary = decodelab.run(analysis, tmp_path, dataset=dataset, images={"windows": windows})
    assert summary.measures[0].scores[2] == 100
    assert max(summary.measures[0].scores[:2]) < 75
    assert nib.load(tmp_path / "pattern.nii.gz").get_fdata()[:, :, 0].mean(axis=0).argmax() == 4

    assert "has 40 rows" in refusal_of(decodelab.from_arrays, epochs[1:], trials)
    assert "“windows” has the shape (6, 8)" in refusal_of(
        decodelab.run, analysis, tmp_path / "x", dataset=dataset, images={"windows": windows.T}
    )
    epochs[3, 2, 1] = np.nan
    assert "at (3, 2, 1)" in refusal_of(decodelab.from_arrays, epochs, trials)
