import csv
import json

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from blake3 import blake3

import decodelab
from decodelab import pipeline
from decodelab.results.figures.design import design_figure
from decodelab.results.maps import read_at
from decodelab.results.peaks import find_peaks
from tests.support.data import GRID, MASK, SIGNAL, plan_for, refusal_of, run, scores_of, write_rois, write_study


def test_a_searchlight_finds_the_signal_on_the_input_grid(study, tmp_path):
    summary = run(study, tmp_path)
    image = nib.load(tmp_path / "accuracy.nii.gz")
    accuracy = image.get_fdata()
    assert image.get_data_dtype() == np.float32
    np.testing.assert_array_equal(image.affine, GRID.affine)
    np.testing.assert_array_equal(np.isfinite(accuracy), MASK)
    assert accuracy[SIGNAL].mean() > 95
    assert summary.measures[0].peaks[0].mm[0] > 5
    assert summary.headline.startswith("Accuracy peaks at 100%")
    assert summary.files == sorted(path.name for path in tmp_path.iterdir())


@pytest.mark.parametrize("conditions", ["AB", "AAAB", "ABC"])
def test_noise_decodes_at_chance(tmp_path, conditions):
    scores = []
    for seed in range(12):
        plan = plan_for(write_study(tmp_path, conditions, effect=0, seed=seed), sorted(set(conditions)))
        scores.append(scores_of(plan, plan.main_measure.name).mean())
    assert np.mean(scores) == pytest.approx(plan.chance, abs=2.5)


@pytest.mark.parametrize("n_workers", [1, 3, 50])
def test_results_do_not_depend_on_how_the_work_is_divided(study, n_workers):
    plan = plan_for(study, "ABC", measures=["auc_pooled"])
    chunks = [scores_of(plan, "auc_pooled", chunk) for chunk in pipeline.divide(plan, n_workers)]
    assert len(chunks) > 1
    np.testing.assert_array_equal(np.concatenate(chunks), scores_of(plan, "auc_pooled"))


def test_roi_tables_agree_with_each_other_and_with_the_map(study, tmp_path):
    regions = {"kind": "roi", "labels": str(write_rois(tmp_path / "rois.nii"))}
    out = tmp_path / "out"
    run(study, out, "CA", regions=regions, measures=["confusion_matrix", "n_voxels"])
    scores, predictions, confusion, design = (
        pd.read_csv(out / f"{name}.tsv", sep="\t") for name in ("scores", "predictions", "confusion_matrix", "design")
    )
    assert list(scores) == ["subject", "set", "region", "measure", "value"]
    assert list(predictions) == ["subject", "set", "region", "fold", "sample", "true", "predicted", "decision_value"]

    accuracy = scores[scores["measure"] == "accuracy"].set_index("region")["value"]
    hits = (predictions["true"] == predictions["predicted"]).groupby(predictions["region"]).mean()
    np.testing.assert_allclose(accuracy, 100 * hits)
    np.testing.assert_allclose(accuracy, confusion.query("true == predicted").groupby("region")["value"].mean())
    assert accuracy[3] == 100
    assert (nib.load(out / "accuracy.nii.gz").get_fdata()[SIGNAL] == 100).all()

    assert ((predictions["decision_value"] > 0) == (predictions["predicted"] == "C")).all()
    assert predictions["true"].tolist() == ["ABC"[sample % 3] for sample in predictions["sample"]]
    assert design.query("fold_2 == 'test'")["sample"].tolist() == [3, 5]


def test_a_searchlights_confusion_matrices_lie_row_by_row(study, tmp_path):
    run(study, tmp_path, measures=["sensitivity", "confusion_matrix"])
    matrices = nib.load(tmp_path / "confusion_matrix.nii.gz").get_fdata()
    sensitivity = nib.load(tmp_path / "sensitivity.nii.gz").get_fdata()
    np.testing.assert_allclose(matrices[..., 1], 100 - sensitivity, atol=1e-4)
    matrix = read_at(tmp_path / "confusion_matrix.nii.gz", GRID.to_mm(np.array([9, 4, 3])))
    np.testing.assert_array_equal(matrix.ravel(), matrices[9, 4, 3])
    assert np.isnan(read_at(tmp_path / "confusion_matrix.nii.gz", (900, 0, 0))).all()


def test_a_result_records_its_inputs_and_runs_again_from_its_own_analysis_file(study, tmp_path):
    first = run(study, tmp_path / "first", "BA")
    analysis = json.loads((tmp_path / "first/analysis.json").read_text())
    assert list(analysis["classes"].items()) == [("B", ["B"]), ("A", ["A"])]
    assert (analysis["model"], analysis["measures"]) == (
        {"kind": "svm", "kernel": "linear", "C": 1, "penalty": "l2"},
        ["accuracy"],
    )
    hashes = json.loads((tmp_path / "first/provenance.json").read_text())["input_blake3"]
    assert hashes == {path.name: blake3(path.read_bytes()).hexdigest() for path in study.iterdir()}
    assert decodelab.run(tmp_path / "first/analysis.json", tmp_path / "second") == first


def test_nothing_is_overwritten_unasked_and_never_a_users_own_file(study, tmp_path):
    run(study, tmp_path / "out", measures=["auc"])
    assert "holds a result" in refusal_of(run, study, tmp_path / "out")
    assert "holds other files" in refusal_of(run, study, tmp_path)

    (tmp_path / "out/notes.txt").write_text("mine")
    analysis = {"data": {"path": study}, "classes": ["A", "B"], "regions": {"kind": "wholebrain"}}
    summary = decodelab.run(analysis, tmp_path / "out", overwrite=True)
    assert {path.name for path in (tmp_path / "out").iterdir()} == {*summary.files, "notes.txt"}


def test_users_text_stays_text_in_spreadsheets_and_plots(tmp_path):
    names = ["=1+1", "-1", "<b>a\tb</b>"]
    folder = write_study(tmp_path / "study", names)
    run(folder, tmp_path / "out", names, regions={"kind": "wholebrain"})
    with (tmp_path / "out/predictions.tsv").open(newline="") as file:
        assert {row["true"] for row in csv.DictReader(file, delimiter="\t")} == {"'=1+1", "-1", "<b>a\tb</b>"}
    plan = plan_for(folder, names)
    assert "<b>" not in json.dumps(json.loads(design_figure(plan.designs, plan.dataset.samples).to_json()))


def test_the_peak_of_a_plateau_is_its_middle():
    volume = np.where(MASK, 50, np.nan).astype(np.float32)
    volume[1:6, 2:7, 1:6], volume[10, 4, 3] = 90, 70
    first, second, *_ = find_peaks(volume, GRID)
    assert (first.value, first.mm) == (90, GRID.to_mm(np.array([3, 4, 3])).tolist())
    assert (second.value, second.mm) == (70, GRID.to_mm(np.array([10, 4, 3])).tolist())
