"""A newcomer, from the example study to a corrected group figure and its methods paragraph."""

import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

from decodelab.results.maps import read_at
from tests.browser.accessibility import check_screen
from tests.browser.steps import (
    choose,
    download,
    follow,
    painted,
    plotted,
    press,
    press_run,
    probe_agrees_with,
    saved,
    start_analysis,
)
from tests.support.client import eventually

PLANTED_MM = np.array([(40, -52, -18), (-27, -46, -9)])


def test_the_example_study_leads_to_a_corrected_figure_and_its_methods(page, refusals, tmp_path):
    check_screen(page)
    page.get_by_role("button", name="Open the example study").click()
    expect(page.get_by_text("These data are simulated.").first).to_be_visible()
    check_screen(page)
    start_analysis(page, "face", "house")
    expect(page.get_by_text("Smallest p")).to_be_visible()
    page.get_by_text(", measures and test").click()
    page.get_by_label("Relabellings").fill("15")
    page.get_by_label("Radius", exact=True).fill("2.5")
    expect(page.get_by_text("Expected time for all")).to_be_visible()
    check_screen(page)
    press_run(page)
    expect(page.get_by_role("article")).to_have_count(12)
    expect(page.get_by_role("link", name="Group test")).to_be_visible(timeout=240_000)
    check_screen(page)

    page.get_by_role("link", name="Group test").click()
    page.get_by_role("button", name="Advanced: Resampling").click()
    page.get_by_label("Resamplings", exact=True).fill("2000")
    page.get_by_label("Resamplings for prevalence").fill("100000")
    expect(page.get_by_text("by 2,000 means")).to_be_visible()
    page.reload()
    expect(page.get_by_text("by 2,000 means")).to_be_visible()
    check_screen(page)
    press_run(page)
    rows = page.get_by_role("table", name="Clusters").get_by_role("button")
    expect(rows.first).to_be_visible()
    result = download(page, tmp_path)
    clusters = pd.read_csv(result / "accuracy_clusters.tsv", sep="\t")
    expect(rows).to_have_count(len(clusters))
    assert len(clusters) == 2
    assert np.linalg.norm(clusters[["x", "y", "z"]].to_numpy()[:, None] - PLANTED_MM, axis=2).min(axis=0).max() < 16
    assert 0.002 < painted(page).mean() < 0.1
    check_screen(page)

    press(page, "Slices for a paper")
    figure = Image.open(saved(page.get_by_role("link", name="PNG")).path())
    assert figure.width >= 2100  # 180 mm at 300 dots an inch
    red, _, blue = np.asarray(figure.convert("RGB")).T
    assert 0.005 < np.mean((red > 240) & (blue < 20)) < 0.1
    check_screen(page)
    page.keyboard.press("Escape")

    page.get_by_role("tab", name="Methods").click()
    expect(page.get_by_text(re.compile("A searchlight .* The accuracy of 12 subjects was tested"))).to_be_visible()
    check_screen(page)
    page.get_by_role("tab", name="Map").click()

    rows.last.click()
    expect(page.get_by_test_id("probe")).to_contain_text(rows.last.inner_text())
    assert probe_agrees_with(page, result / "accuracy.nii.gz")

    at_peak = read_at(result / "subjects.nii.gz", tuple(clusters.iloc[-1][["x", "y", "z"]])).tolist()
    eventually(lambda: plotted(page, "Each subject")[0]["y"] == pytest.approx(at_peak))

    follow(page, "Back to the study")
    expect(page.get_by_role("article")).to_have_count(12)
    assert refusals == []
    page.get_by_role("link", name="Clone and edit").click()
    page.get_by_text("ROIs", exact=True).click()
    choose(page, "ROI image of sub-01", "example-rois.nii.gz")
    expect(page.get_by_role("button", name="Run 1 of 12")).to_be_enabled()
    page.get_by_label("The same for all subjects").check()
    press_run(page)
    page.get_by_role("link", name="Group test").click()
    press_run(page)
    expect(page.get_by_test_id("headline")).to_contain_text("Significant in 2 of 4 ROIs")

    page.get_by_role("link", name="Clone and edit").click()
    choose(page, "Question", "Groups differ")
    choose(page, "Column of groups", "group")
    press_run(page)
    expect(page.get_by_test_id("headline")).to_contain_text("Significant in 1 of 4 ROIs")
    check_screen(page)

    press(page, "Compare")
    page.get_by_role("menuitem").first.click()
    differences = page.get_by_role("region", name="Settings that differ")
    expect(differences.get_by_role("row", name="Question")).to_have_text("QuestionAbove chanceGroups differ")
