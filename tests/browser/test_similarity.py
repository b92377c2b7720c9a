"""Similarity analyses and MANOVA, from the builder to the result."""

import json
import re

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from scipy.spatial.distance import squareform
from scipy.stats import spearmanr

from tests.browser.steps import (
    add_column,
    choose,
    download,
    open_dataset,
    painted,
    plotted,
    press,
    press_run,
    probe_agrees_with,
    start_analysis,
)
from tests.support.data import SIGNAL
from tests.support.glms import CONDITIONS, write_glms, write_rdms


def test_from_conditions_to_a_model_fit_map(page, app, tmp_path):
    open_dataset(page, app, write_glms(tmp_path / "study"))
    expect(page.get_by_text("160 volumes of the GLM")).to_be_visible()
    start_analysis(page, *CONDITIONS)
    page.get_by_text("Similarity (RSA)").click()
    page.get_by_label("Radius").fill("2")
    add_column(page, "animacy", dict(zip(CONDITIONS, ["animal", "animal", "thing", "thing"], strict=True)))
    press(page, "Add a model RDM")
    choose(page, "Column of categories", "animacy")
    press(page, "Add a model RDM")
    choose(page, "Model RDM 2", "Painted")
    press(page, "Paint")
    page.get_by_role("button", name="cat and cup").click()
    page.get_by_label("Distance to paint").fill("0.5")
    page.get_by_role("button", name="pen and dog").click()
    expect(page.get_by_role("button", name="dog and pen: 0.5")).to_be_visible()
    press(page, "Save")
    expect(page.get_by_text("estimated from the GLM's residuals")).to_be_visible()
    animacy, own = [0, 1, 1, 1, 1, 0], [1, 0, 1, 1, 0.5, 1]
    assert plotted(page, "How the models agree")[0]["z"][0][1] == pytest.approx(spearmanr(animacy, own).statistic)
    press_run(page)

    result = download(page, tmp_path)
    assert painted(page).any()
    assert probe_agrees_with(page, result / "model_fit_animacy.nii.gz")
    assert np.median(nib.load(result / "model_fit_animacy.nii.gz").get_fdata()[SIGNAL]) > 0.8
    assert json.loads((result / "analysis.json").read_text())["scaling"]["method"] == "none"
    expect(page.get_by_text("estimated from the GLM's residuals")).to_be_visible()

    before = plotted(page, "RDM")[0]["z"]
    page.locator("canvas").click(position={"x": 500, "y": 190})
    position = page.get_by_test_id("probe").inner_text().split(" at ")[1]
    expect(page.get_by_role("region", name="RDM").get_by_text(position)).to_be_visible()
    shown = plotted(page, "RDM")[0]["z"]
    fit = float(page.get_by_test_id("probe").inner_text().split(" at ")[0].replace("−", "-"))
    assert shown[0][1] != before[0][1]
    assert spearmanr(squareform(np.array(shown, float), checks=False), animacy).statistic == pytest.approx(
        fit, abs=0.006
    )

    page.get_by_role("link", name="Clone and edit").click()
    expect(page.get_by_text("compared with “animacy” and “painted”")).to_be_visible()
    page.get_by_text("MANOVA", exact=True).click()
    add_column(page, "size", dict(zip(CONDITIONS, ["small", "large", "large", "small"], strict=True)))
    choose(page, "Factors", "animacy", "size")
    expect(page.get_by_text("each effect of “animacy” and “size”")).to_be_visible()
    press_run(page)
    expect(page.get_by_test_id("headline")).to_contain_text("Pattern distinctness for “animacy” peaks")
    [bars] = plotted(page, "Pattern distinctness")
    assert bars["y"][0] > 5 * max(bars["y"][1:])


def test_uploaded_rdms_of_several_subjects_get_a_noise_ceiling(page, app, tmp_path):
    rdms, model = write_rdms(tmp_path)
    open_dataset(page, app, rdms)
    page.get_by_role("link", name="New analysis").click()
    page.get_by_label("Model RDMs: file").set_input_files(model)
    expect(page.get_by_text("compared with “theory”")).to_be_visible()
    press_run(page)
    scores = pd.read_csv(download(page, tmp_path) / "scores.tsv", sep="\t")
    page.get_by_role("tab", name="Scores").click()
    for figure in ("RDM", "MDS", "Dendrogram"):
        assert plotted(page, figure)
    lower, upper = scores.query("measure.str.startswith('noise_ceiling')")["value"]
    expect(page.get_by_text(f"noise ceiling: {lower:.2f} to {upper:.2f}")).to_be_visible()
    assert plotted(page, re.compile("^Model fit$"))[1]["y"] == pytest.approx(
        scores.query("subject.notna() & measure == 'model_fit_theory'")["value"].tolist()
    )

    page.get_by_role("link", name="Clone and edit").click()
    page.get_by_text("MANOVA", exact=True).click()
    expect(page.get_by_text("This dataset holds RDMs, and no patterns.")).to_be_visible()
