import json

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from tests.browser.steps import choose, download, open_dataset, painted, plotted, press_run, start_analysis
from tests.support.data import MASK, write_image, write_rois, write_study


def test_every_setting_reaches_the_result_and_a_draft_survives_a_reload(page, app, study, tmp_path):
    open_dataset(page, app, study)
    start_analysis(page, "B", "A")
    page.get_by_text("Group conditions into classes").click()
    page.get_by_label("Name of class 2").fill("<b>rest</b>")
    page.get_by_role("combobox", name="Conditions of class 2").fill("C*")
    page.keyboard.press("Enter")
    page.get_by_text("ROIs", exact=True).click()
    expect(page.get_by_role("button", name="Run")).to_be_disabled()
    page.get_by_label("ROI image: file").set_input_files(write_image(tmp_path / "wrong.nii", ~MASK))
    expect(page.get_by_role("alert")).to_contain_text("No ROI of wrong.nii lies within")
    page.get_by_label("ROI image: file").set_input_files(write_rois(tmp_path / "rois.nii.gz"))
    expect(page.get_by_text("Class weights make up for it.")).to_be_visible()
    page.get_by_text(", measures and test").click()
    page.get_by_text("Leave", exact=True).click()
    choose(page, "Measures", "Confusion matrix")
    page.get_by_role("button", name="Model settings").click()
    page.get_by_label("Cost of errors (C)", exact=True).fill("0.5")
    page.get_by_role("button", name="Scaling, PCA").click()
    choose(page, "Scaling", "None")

    page.reload()
    expect(page.get_by_text("(C = 0.5) learns to tell “B” and “<b>rest</b>” apart, from the unscaled")).to_be_visible()
    expect(page.locator(".legendtext").last).to_have_text("<b>rest</b>")
    press_run(page)
    result = download(page, tmp_path)
    analysis = json.loads((result / "analysis.json").read_text())
    assert analysis["classes"] == {"B": ["B"], "<b>rest</b>": ["A", "C*"]}
    assert (analysis["design"]["balance"], analysis["model"]["C"], analysis["scaling"]["method"]) == (
        "none",
        0.5,
        "none",
    )

    choose(page, "Region in detail", "ROI 7")
    page.reload()
    stored = pd.read_csv(result / "confusion_matrix.tsv", sep="\t").query("region == 7")["value"]
    np.testing.assert_allclose(np.ravel(plotted(page, "Confusion matrix")[0]["z"]), stored)
    for tab, text in [("Settings", "rois.nii.gz"), ("Log", "fast SVM solver"), ("Files", "predictions.tsv")]:
        page.get_by_role("tab", name=tab).click()
        expect(page.get_by_role("tabpanel")).to_contain_text(text)


def test_an_error_blocks_run_and_points_at_its_cells(page, app, tmp_path):
    folder = write_study(tmp_path / "study", "ABC", n_runs=3)
    table = pd.read_csv(folder / "samples.tsv", sep="\t")
    table.query("condition != 'C' or run == 2").to_csv(folder / "samples.tsv", sep="\t", index=False)
    open_dataset(page, app, folder)
    start_analysis(page, "A", "C")
    expect(page.get_by_role("alert")).to_contain_text("no training sample of “C” in fold 2 (which tests run 2)")
    expect(page.get_by_role("button", name="Run")).to_be_disabled()
    veil = plotted(page, "Design matrix")[-1]
    assert [[cell is None for cell in row] for row in veil["z"]] == [[0, 0, 0], [0, 0, 0], [0, 1, 0], [0, 0, 0]]

    page.get_by_text("C", exact=True).first.click()
    page.get_by_text("B", exact=True).click()
    expect(page.get_by_role("button", name="Run")).to_be_enabled()


def test_a_searchlight_shows_each_measure_and_the_confusion_at_the_cursor(page, app, study):
    job = app.submit(app.upload(study), classes=["A", "B", "C"], measures=["accuracy", "n_voxels", "confusion_matrix"])
    page.goto(f"{app.origin}/jobs/{job['id']}")
    assert plotted(page, "Confusion matrix")[0]["z"] == (100 * np.eye(3)).tolist()
    held = []
    page.route("**/n_voxels.nii.gz", lambda route: held.append(route))
    page.get_by_role("combobox", name="Measure").click()
    with page.expect_request("**/n_voxels.nii.gz"):
        page.get_by_role("option", name="Number of voxels").click()
    expect(page.get_by_test_id("colour-bar")).to_contain_text("27")
    # The accuracy under the cursor must not pass for a number of voxels while the new map is on its way.
    expect(page.get_by_test_id("probe")).to_have_count(0)
    held[0].continue_()
    assert painted(page).any()
