"""Long names, other scripts, many conditions and subjects, and no mouse."""

import numpy as np
from playwright.sync_api import expect

from tests.browser.accessibility import check_screen
from tests.browser.steps import follow, open_dataset, plotted, press, press_run, start_analysis
from tests.support.data import write_study, write_subjects

LONG = "a_name_without_any_spaces_that_somebody_typed_into_SPM_years_ago_final_v2_really_final"
NAMES = ["顔写真（正面）", "وجوه مألوفة", "Здания в городской среде", LONG, *(f"object {n}" for n in range(36))]  # noqa: RUF001


def test_forty_conditions_with_long_names_in_other_scripts(page, app, tmp_path):
    open_dataset(page, app, write_study(tmp_path / f"第二回_{LONG}", NAMES, n_runs=3))
    expect(page.get_by_role("row", name=LONG).first.get_by_role("cell").last).to_be_in_viewport()
    check_screen(page)
    follow(page, "New analysis")
    press(page, "Choose all")
    page.get_by_text("Whole brain", exact=True).click()
    expect(page.get_by_text("learns to tell")).to_contain_text(f"“{NAMES[0]}”, “{NAMES[1]}”")
    check_screen(page)
    press_run(page)
    assert np.shape(plotted(page, "Confusion matrix")[0]["z"]) == (40, 40)
    assert page.get_by_role("region", name="Confusion matrix").bounding_box()["width"] > 1200
    check_screen(page)
    follow(page, "Project")
    expect(page.get_by_role("link", name="40 classes")).to_be_visible()
    check_screen(page)


def test_a_hundred_subjects_leave_the_run_button_in_view(page, app, tmp_path):
    open_dataset(page, app, write_subjects(tmp_path / "study", range(1, 101), n_runs=2))
    expect(page.get_by_role("heading", name="2 conditions by 2 runs")).to_be_in_viewport()
    start_analysis(page, "A", "B")
    expect(page.get_by_role("region", name="100 subjects")).to_contain_text("All have the same design.")
    expect(page.get_by_role("button", name="Run", exact=True)).to_be_in_viewport()
    check_screen(page)


def tab_to(page, target):
    for _ in range(40):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    raise AssertionError(f"The Tab key does not reach {target}")


def test_the_keyboard_alone_leads_from_a_dataset_to_a_value_in_its_map(page, app, study):
    open_dataset(page, app, study)
    for role, name, key in [
        ("button", "Skip to the content", "Enter"),
        ("link", "New analysis", "Enter"),
        ("checkbox", "A", "Space"),
        ("checkbox", "C", "Space"),
        ("button", "Run", "Enter"),
    ]:
        expect(target := page.get_by_role(role, name=name, exact=True)).to_be_enabled()
        tab_to(page, target)
        page.keyboard.press(key)
    expect(page.get_by_role("heading", level=1)).to_contain_text("A vs C")
    before = page.get_by_test_id("probe").inner_text()
    tab_to(page, page.get_by_role("application", name="Brain slices"))
    page.keyboard.press("ArrowLeft")
    expect(page.get_by_test_id("probe")).not_to_have_text(before)
