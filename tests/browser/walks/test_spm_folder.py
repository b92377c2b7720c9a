"""A real SPM first level: a confusion matrix, and then a searchlight with a permutation test."""

import json

import nibabel as nib
import numpy as np
from playwright.sync_api import expect

from tests.browser.accessibility import check_screen
from tests.browser.steps import download, follow, painted, plotted, press_run, start_analysis
from tests.support.chromium import drop
from tests.support.data import real, run

COUNT_CLICKS = "window.clicks = 0; addEventListener('pointerdown', () => clicks++, true)"


def test_eight_clicks_give_a_confusion_matrix_and_a_map(page, app, refusals, tmp_path):
    folder = real("spm12_haxby_12runs")
    assert "token" not in page.url
    page.evaluate(f"() => {{ {COUNT_CLICKS} }}")
    drop(page, folder)
    expect(page.get_by_role("heading", name="8 conditions by 12 runs")).to_be_visible()
    check_screen(page)

    follow(page, "New analysis")
    page.get_by_text("Choose all").click()
    page.get_by_text("Whole brain", exact=True).click()
    press_run(page)
    [matrix] = plotted(page, "Confusion matrix")
    assert np.shape(matrix["z"]) == (8, 8)
    assert np.allclose(np.sum(matrix["z"], axis=1), 100)
    expect(page.get_by_test_id("headline")).to_contain_text(f"Accuracy is {np.mean(np.diag(matrix['z'])):.1f}%")
    check_screen(page)

    start_analysis(page, "face", "house")
    assert plotted(page, "Design matrix")[0]["z"] == (1 + np.eye(12)).repeat(2, axis=0).tolist()
    press_run(page)
    expect(page.get_by_test_id("headline")).to_contain_text("Accuracy peaks at 100%")
    assert painted(page).mean() > 0.1
    assert page.evaluate("clicks") == 8

    follow(page, "Add a permutation test")
    expect(page.get_by_text("1,001 of 2,048")).to_be_visible()
    press_run(page)
    expect(page.get_by_role("table", name="Clusters")).to_be_visible()
    check_screen(page)
    assert refusals == []

    app.restart()
    page.goto(f"{app.origin}/jobs")
    page.get_by_role("link", name="face vs house").first.click()
    result = download(page, tmp_path)
    run(folder, tmp_path / "expected", ["face", "house"], regions={"kind": "searchlight"}, solver="general")
    ours, expected = (nib.load(path / "accuracy.nii.gz").get_fdata() for path in (result, tmp_path / "expected"))
    assert np.isclose(ours, expected)[np.isfinite(expected)].mean() > 0.99
    assert json.loads((result / "provenance.json").read_text())["solver"] == "fast SVM solver"
    assert np.nanmin(nib.load(result / "accuracy_p_corrected.nii.gz").get_fdata()) < 0.01
