"""Real time series, to an RDM and the fit of a model."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from scipy.spatial.distance import pdist, squareform
from scipy.stats import spearmanr

from tests.browser.accessibility import check_screen
from tests.browser.steps import add_column, choose, download, follow, plotted, press, press_run
from tests.support.chromium import drop
from tests.support.data import real

KINDS = dict.fromkeys(["bottle", "cat", "chair", "face", "scissors", "shoe"], "object")
KINDS |= {"house": "place", "scrambledpix": "texture"}


def test_runs_become_an_rdm_and_a_model_fit(page, refusals, tmp_path):
    drop(page, real("haxby_slice/runs"))
    expect(page.get_by_role("heading", name="96 samples")).to_be_visible()
    assert np.shape(plotted(page, "Design matrix of the GLM")[0]["z"]) == (121, 8 + 6 + 5)
    check_screen(page)
    press(page, "Import")

    expect(page.get_by_text("1,452 volumes of the GLM")).to_be_visible()
    follow(page, "New analysis")
    page.get_by_text("Similarity (RSA)").click()
    page.get_by_text("Choose all").click()
    page.get_by_text("Whole brain", exact=True).click()
    add_column(page, "kind", KINDS)
    press(page, "Add a model RDM")
    choose(page, "Column of categories", "kind")
    expect(page.get_by_text("compared with “kind”")).to_be_visible()
    check_screen(page)
    assert refusals == []
    press_run(page)

    [rdm] = plotted(page, "RDM")
    expect(page.get_by_text("estimated from the GLM's residuals")).to_be_visible()
    distances = squareform(np.array(rdm["z"], float), checks=False)
    model = pdist(pd.factorize(pd.Series(KINDS)[sorted(KINDS)])[0][:, None], "hamming")
    fit = pd.read_csv(download(page, tmp_path) / "scores.tsv", sep="\t", index_col="measure")["value"]["model_fit_kind"]
    assert fit == pytest.approx(spearmanr(distances, model).statistic)
    assert (distances.min() > 0, fit > 0.5) == (True, True)
    check_screen(page)
