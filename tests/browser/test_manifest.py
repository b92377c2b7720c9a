from playwright.sync_api import expect

from tests.browser.accessibility import check_screen
from tests.browser.steps import choose, press
from tests.support.chromium import drop
from tests.support.layouts import write_files


def test_a_manifest_is_corrected_and_stored_with_the_dataset(page, tmp_path):
    for subject in ("sub-01", "sub-02"):
        for run in (1, 2, 3):
            start = f"{subject}/func/{subject}_task-faces_run-{run}"
            series = (f"{start}_space-{space}_desc-preproc_bold.nii.gz" for space in ("T1w", "MNI152"))
            write_files(tmp_path / "study", *series, f"{start}_events.tsv", f"{start}_desc-confounds_timeseries.tsv")
    misnamed = "sub-02/func/sub-02_task-faces_run-4_events.tsv"
    (tmp_path / "study" / misnamed.replace("run-4", "run-3")).rename(tmp_path / "study" / misnamed)
    drop(page, tmp_path / "study")
    import_button = page.get_by_role("button", name="Import", exact=True)
    expect(page.get_by_role("alert")).to_contain_text("differ in their space")
    expect(import_button).to_be_disabled()

    choose(page, "Space", "T1w")
    expect(page.get_by_role("row", name="sub-01 3 6")).to_contain_text("Ready")
    expect(page.get_by_role("alert")).to_contain_text("run-4_events.tsv have no time series")
    expect(import_button).to_be_disabled()
    press(page, f"Correct {misnamed}")
    page.get_by_role("dialog").get_by_label("Run", exact=True).fill("3")
    check_screen(page)
    press(page, "Apply")
    third_run = page.get_by_role("rowgroup", name="Run 3")
    expect(page.get_by_role("heading", name="6 samples of sub-02")).to_be_visible()
    expect(third_run).to_contain_text(f"{misnamed}Corrected")
    check_screen(page)

    import_button.click()
    page.get_by_role("region", name="Subjects").get_by_role("link", name="sub-02").click()
    expect(third_run).to_contain_text(f"{misnamed}Corrected")
    press(page, "3 unused files")
    expect(page.get_by_text("Another space is selected (3)")).to_be_visible()
