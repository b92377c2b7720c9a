"""The example extension, installed as a package, from the builder to the result."""

import json
import os
import subprocess

import pandas as pd
import pytest
from playwright.sync_api import expect
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import recall_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline

import decodelab
from tests.browser.steps import choose, download, open_dataset, press_run, start_analysis
from tests.support.data import write_study
from tests.support.server import Server


@pytest.fixture
def app(tmp_path, request):
    """Beside the example, there is a package whose model cannot be imported."""
    site, example = tmp_path / "site", request.config.rootpath / "examples/extension"
    subprocess.run([os.environ.get("UV", "uv"), "pip", "install", "--target", site, example], check=True)
    (site / "broken-1.dist-info").mkdir()
    (site / "broken-1.dist-info/METADATA").write_text("Name: broken\nVersion: 1\n")
    (site / "broken-1.dist-info/entry_points.txt").write_text("[decodelab.models]\nbroken = missing:Model\n")
    with Server(tmp_path, workers=1, extension=site) as server:
        yield server


def test_an_installed_model_measure_and_selection_appear_and_run(page, app, tmp_path):
    folder = write_study(tmp_path / "study", "ABC", effect=0.8)
    open_dataset(page, app, folder)
    start_analysis(page, "A", "B", "C")
    page.get_by_text("Whole brain").click()
    page.get_by_text(", measures and test").click()
    choose(page, "Model", "Random forest")
    page.get_by_label("Trees", exact=True).fill("15")
    choose(page, "Measures", "Worst class")
    page.get_by_role("button", name="Scaling, PCA").click()
    choose(page, "Scaling", "None")
    page.get_by_role("button", name="Add a stage").click()
    choose(page, "Feature selection, stage 1", "Variance")
    page.get_by_label("Keep", exact=True).fill("30")
    expect(page.get_by_text("selection by Variance (keeping 30)")).to_be_visible()
    press_run(page)
    result = download(page, tmp_path)

    dataset = decodelab.read_dataset(folder)
    steps = make_pipeline(SelectKBest(lambda x, _: x.var(axis=0), k=30), RandomForestClassifier(15, random_state=0))
    true, runs = dataset.samples["condition"].to_numpy(str), dataset.samples["run"]
    weights = {"randomforestclassifier__sample_weight": [1.0] * 18}
    shares = cross_val_predict(
        steps, dataset.patterns, true, groups=runs, cv=LeaveOneGroupOut(), method="predict_proba", params=weights
    )
    predicted = pd.read_csv(result / "predictions.tsv", sep="\t")["predicted"]
    assert (shares[range(18), predicted.map("ABC".index)] == shares.max(axis=1)).all()
    worst = pd.read_csv(result / "scores.tsv", sep="\t", index_col="measure")["value"]["worst_class"]
    assert worst == pytest.approx(100 * recall_score(true, predicted, average=None).min())
    assert json.loads((result / "provenance.json").read_text())["versions"]["decodelab-example"] == "1.0"
    assert "The extension missing:Model is left out" in app.log.read_text()
