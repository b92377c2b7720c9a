"""Cross-classification, regression, nested searches and edited designs, from the builder to the result."""

import json

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.browser.steps import (
    choose,
    download,
    open_dataset,
    painted,
    plotted,
    press_run,
    probe_agrees_with,
    start_analysis,
)
from tests.support.client import eventually
from tests.support.data import SIGNAL, write_image, write_rois, write_study

UNUSED, TRAIN, TEST = 0, 1, 2


def read(result, name):
    return pd.read_csv(result / name, sep="\t", keep_default_na=False)


def analysis_in(result):
    return json.loads((result / "analysis.json").read_text())


@pytest.fixture
def two_contexts(tmp_path):
    folder = write_study(tmp_path / "contexts", "ABAB", effect=0.5)
    table = pd.read_csv(folder / "samples.tsv", sep="\t")
    table.assign(context=np.resize(["seen", "seen", "imagined", "imagined"], len(table))).to_csv(
        folder / "samples.tsv", sep="\t", index=False
    )
    return folder


def test_cross_classification(page, app, two_contexts, tmp_path):
    open_dataset(page, app, two_contexts)
    start_analysis(page, "A", "B")
    page.get_by_text("Carry over").click()
    expect(page.get_by_text("Choose the samples to train on.")).to_be_visible()
    choose(page, "Train on: values", "seen")
    choose(page, "Test on: values", "imagined")
    page.get_by_label("Both directions").check()
    page.get_by_label("Radius").fill("2")
    expect(page.get_by_text("trained on “seen” and tested on “imagined”, and the other way round")).to_be_visible()
    expect(page.locator(".annotation-text")).to_have_text(
        ["seen to imagined", "imagined to seen", "within seen", "within imagined"]
    )
    press_run(page)

    result = download(page, tmp_path)
    choose(page, "Set", "imagined to seen")
    page.reload()
    assert painted(page).any()
    assert probe_agrees_with(page, result / "sets/imagined to seen/accuracy.nii.gz")
    [bars] = plotted(page, "Sets side by side")
    assert bars["y"][0] == pytest.approx(np.mean(bars["y"][1:3]), abs=1e-4)
    assert float(page.get_by_test_id("probe").inner_text().split("%")[0]) == pytest.approx(50 + bars["y"][2], abs=0.01)

    page.get_by_role("link", name="Clone and edit").click()
    expect(page.get_by_role("heading", name="Does the pattern carry over")).to_be_visible()
    page.get_by_text("Tell apart", exact=True).click()
    expect(page.get_by_text("It is tested with each run held out in turn")).to_be_visible()


def test_regression_on_a_value_given_to_each_condition(page, app, study, tmp_path):
    open_dataset(page, app, study)
    page.get_by_role("link", name="New analysis").click()
    page.get_by_text("Predict a value").click()
    page.get_by_role("button", name="Add a column").click()
    page.get_by_label("Name of the column").fill("contrast")
    for condition, value in zip("ABC", ["0.1", "0,4", "1"], strict=True):
        page.get_by_role("dialog").get_by_label(condition, exact=True).fill(value)
    page.get_by_role("button", name="Save").click()
    expect(
        page.get_by_text("A linear support vector regression (C = 1, epsilon = 0.1) learns to predict “contrast”")
    ).to_be_visible()
    page.get_by_text("ROIs", exact=True).click()
    page.get_by_label("ROI image: file").set_input_files(write_rois(tmp_path / "rois.nii.gz"))
    page.get_by_text(", measures and test").click()
    choose(page, "Model", "Ridge regression")
    choose(page, "Measures", "Mean squared error", "Activation pattern")
    page.get_by_role("button", name="Model settings").click()
    page.get_by_label("Values to try: Penalty").fill("1, 100 10000")
    expect(page.get_by_text("nested cross-validation chooses alpha among 3 settings, by correlation")).to_be_visible()
    press_run(page)

    result = download(page, tmp_path)
    assert analysis_in(result)["tuning"] == {"alpha": [1, 100, 10000]}
    predictions = read(result, "predictions.tsv").query("region == 3")
    dots = plotted(page, "Predicted against true")[1]
    assert dots["x"] == [0.1, 0.4, 1] * 6
    np.testing.assert_allclose(dots["y"], predictions["predicted"])
    assert len(plotted(page, "Chosen settings")[0]["z"][0]) == 6
    page.get_by_role("tab", name="Voxel maps").click()
    assert painted(page).any()
    assert probe_agrees_with(page, result / "pattern.nii.gz")


def test_comparisons_with_steps_from_a_preset(page, app, study, tmp_path):
    open_dataset(page, app, study)
    start_analysis(page, "A", "B")
    page.get_by_text("Add another comparison").click()
    second = page.get_by_role("group", name="Comparison 2")
    for condition in "CA":
        second.get_by_text(condition, exact=True).click()
    second.get_by_label("Name of the comparison").fill("50% <i>#2")
    page.get_by_text("Whole brain").click()
    page.get_by_role("button", name="Presets").click()
    page.get_by_role("menuitem", name="TDT 3.999").click()
    page.get_by_role("button", name="Scaling, PCA").click()
    page.get_by_role("button", name="Add a stage").click()
    choose(page, "Feature selection, stage 1", "Ranking image")
    page.get_by_label("Ranking images: file").set_input_files(write_image(tmp_path / "t.nii", 2.5 * SIGNAL))
    page.get_by_label("Keep", exact=True).fill("40")
    page.get_by_role("button", name="Add a stage").click()
    page.get_by_label("Keep", exact=True).last.fill("0,25")
    expect(page.get_by_text("(keeping 40) and selection by F test (keeping 25%)")).to_be_visible()
    press_run(page)

    result = download(page, tmp_path)
    analysis = analysis_in(result)
    assert analysis["selection"] == [
        {"method": "external", "keep": [40], "images": ["inputs/1/t.nii"], "origin": "unsaid"},
        {"method": "f", "keep": [0.25]},
    ]
    assert (analysis["scaling"], analysis["measures"]) == (
        {"method": "minmax_global", "fit": "all"},
        ["accuracy_minus_chance"],
    )
    assert read(result, "scores.tsv")["set"].tolist() == ["", "A vs B", "50% <i>#2"]
    choose(page, "Set", "50%")
    page.get_by_role("tab", name="Voxel maps").click()
    assert painted(page).any()
    assert probe_agrees_with(page, result / "sets/50_ _i__2/selection_frequency.nii.gz")
    page.get_by_role("tab", name="Settings").click()
    expect(page.get_by_role("row", name="Ranking images")).to_contain_text("t.nii")


def drag(page, start, end=None):
    """From one (row, fold) of the design matrix to another."""
    rows, folds = np.shape(roles(page))
    box = page.locator('.nsewdrag[data-subplot="xy"]').bounding_box()
    for (row, fold), then in [(start, page.mouse.down), (end or start, page.mouse.up)]:
        page.mouse.move(box["x"] + (fold + 0.5) / folds * box["width"], box["y"] + (row + 0.5) / rows * box["height"])
        then()


def roles(page):
    return plotted(page, "Design matrix")[0]["z"]


def shows(page, expected):
    return eventually(lambda: np.array_equal(roles(page), expected))


def test_an_edited_design(page, app, tmp_path):
    open_dataset(page, app, write_study(tmp_path / "study", "ABAB", n_runs=3))
    start_analysis(page, "A", "B")
    page.get_by_text("Whole brain").click()
    expect(page.get_by_text("of the whole mask")).to_be_visible()
    page.get_by_role("button", name="Edit").click()
    original = np.array(roles(page))
    design = original.copy()

    page.get_by_label("Paint with").get_by_text("Unused").click()
    drag(page, (11, 1), (10, 0))
    design[10:, :2] = UNUSED
    assert shows(page, design)
    page.get_by_label("Paint with").get_by_text("Train").click()
    drag(page, (0, 0))
    drag(page, (1, 0))
    expect(page.get_by_role("alert")).to_contain_text("Samples of one run are both trained on and tested in fold 1")
    expect(page.get_by_role("button", name="Run", exact=True)).to_be_disabled()
    for _ in range(2):
        page.get_by_role("button", name="Undo").click()
    assert shows(page, design)
    page.get_by_role("button", name="Redo").click()
    page.get_by_role("application").focus()
    for key in ("ArrowDown", "ArrowDown", "Space"):
        page.keyboard.press(key)
    design[:2, 0] = TRAIN
    assert shows(page, design)
    page.get_by_role("region", name="Edited design").get_by_label("Allow a run on both sides").click()
    expect(page.get_by_text("Acknowledged, as the report will say.")).to_be_visible()

    with page.expect_download() as exported:
        page.get_by_role("button", name="Export").click()
    table = pd.read_csv(exported.value.path(), sep="\t").drop(columns="fold_3")
    page.get_by_role("button", name="Discard edits").click()
    assert shows(page, original)
    table.replace("unused", "none").to_csv(tmp_path / "mine.csv", sep=";", index=False)
    page.get_by_label("Design table").set_input_files(tmp_path / "mine.csv")
    expect(page.get_by_role("alert")).to_contain_text("mine.csv, line 12: “fold_1” is “none”")
    table.to_csv(tmp_path / "mine.csv", sep=";", index=False)
    page.get_by_label("Design table").set_input_files(tmp_path / "mine.csv")
    assert shows(page, design[:, :2])
    page.reload()
    press_run(page)

    result = download(page, tmp_path)
    pd.testing.assert_frame_equal(read(result, "design.tsv"), table)
    assert analysis_in(result)["design"]["allow_shared_runs"]
    expect(page.get_by_text("Acknowledged, as the report will say.")).to_be_visible()
    page.get_by_role("tab", name="Design").click()
    assert shows(page, design[:, :2])
