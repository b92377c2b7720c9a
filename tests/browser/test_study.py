import re

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from tests.browser.steps import (
    choose,
    download,
    open_dataset,
    plotted,
    press,
    press_run,
)
from tests.support.data import MASK, SIGNAL, write_image, write_participants, write_subjects
from tests.support.transforms import write_spm


def test_space_is_declared_and_checked_by_eye_for_maps_of_another_tool(page, app, tmp_path):
    rng = np.random.default_rng(0)
    (folder := tmp_path / "maps").mkdir()
    field = write_spm(tmp_path)[0].read_bytes()
    for number in range(6):
        write_image(folder / f"sub-{number}_accuracy.nii", np.where(MASK, rng.normal(50 + 30 * SIGNAL, 1), np.nan))
        (tmp_path / f"y_sub-{number}.nii").write_bytes(field)
    page.goto(f"{app.origin}/uploads/{app.upload(folder)['id']}")
    page.get_by_label("These are maps of results").check()
    press(page, "Import")
    page.get_by_role("link", name="Group test").click()
    page.get_by_label("Scores: chance level").fill("50")
    choose(page, "Test", "t test")
    expect(page.get_by_text("do not all declare one template")).to_be_visible()

    page.get_by_text(re.compile("^Each subject.s own$")).click()
    page.get_by_label("Transforms: file").set_input_files(tmp_path / "y_anatomy.nii")
    expect(page.get_by_text("These files match no subject")).to_be_visible()
    page.get_by_label("Transforms: file").set_input_files(sorted(tmp_path.glob("y_sub-*")))
    press(page, "Remove the transforms of sub-3")
    expect(page.get_by_text("Without transforms: sub-3.")).to_be_visible()
    page.get_by_label("Transform files of sub-3").set_input_files(tmp_path / "y_anatomy.nii")
    expect(page.get_by_role("row", name="sub-3")).to_contain_text("y_anatomy.nii SPM deformation field")
    expect(page.get_by_text("Every subject has its transforms.")).to_be_visible()
    press(page, "Check sub-0 on the template")
    expect(page.locator("canvas")).to_be_visible()
    press_run(page)
    expect(page.get_by_test_id("headline")).to_contain_text("Significant in 1 cluster")


def test_groups_are_decoded_from_pooled_subjects(page, app, tmp_path):
    folder = write_subjects(tmp_path / "data", range(1, 9), n_runs=2)
    open_dataset(page, app, folder)
    page.get_by_label("Table to join").set_input_files(write_participants(tmp_path / "people.csv", range(1, 9)))
    page.get_by_role("button", name="Join", exact=True).click()
    expect(page.get_by_label("group of sample 0")).to_have_value("control")
    page.get_by_text("Normalised to a template").click()
    expect(page.get_by_role("button", name="Check sub-01 on the template")).to_be_visible()
    page.get_by_role("link", name="New analysis").click()
    page.get_by_text("Pooled", exact=True).click()
    choose(page, "Classes are", "group")
    page.get_by_text("Choose all").click()
    page.get_by_text("Whole brain", exact=True).click()
    assert len(plotted(page, "Design matrix")[0]["z"]) == 32
    press_run(page)
    expect(page.get_by_test_id("headline")).to_contain_text("Chance is 50%")
    assert set(pd.read_csv(download(page, tmp_path) / "predictions.tsv", sep="\t")["true"]) == {"control", "patient"}
