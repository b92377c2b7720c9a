from playwright.sync_api import expect

from tests.browser.steps import follow, press
from tests.support.chromium import drop
from tests.support.client import files_of
from tests.support.data import write_subjects


def test_an_upload_resumes_by_content_in_the_background_and_its_dataset_is_edited(page, app, tmp_path):
    directory = write_subjects(tmp_path / "study", [1, 2], n_runs=2)
    held_requests = []
    page.route("**/import", lambda route: held_requests.append(route))
    with page.expect_request("**/import"):
        drop(page, directory)
    press(page, "Stop")
    [upload] = app.get(f"{app.project}/uploads")
    app.send(upload, 0, b"other content", 400)

    with page.expect_request("**/import"):
        drop(page, directory)
    follow(page, "History")
    background = page.get_by_role("region", name="Uploads")
    expect(background).to_contain_text("Uploading study: 100%")
    held_requests[-1].continue_()
    follow(page, "Open the dataset")
    assert files_of(app.data_dir / "uploads" / upload["id"] / "uploaded") == files_of(directory)

    press(page, "Change the subject name")
    page.get_by_role("textbox", name="Name").fill("sub-1")
    press(page, "Save")
    expect(page.get_by_role("link", name="sub-1", exact=True)).to_be_visible()
    press(page, "Rename a condition")
    page.get_by_label("New name").fill("face")
    page.get_by_role("dialog").get_by_role("button", name="Rename").click()
    expect(page.get_by_label("condition of sample 0")).to_have_value("face")

    (tmp_path / "ages.csv").write_text("Exported on Monday\nCode,Years\n1,31\n7,40\n")
    page.get_by_label("Table to join").set_input_files(tmp_path / "ages.csv")
    expect(page.get_by_role("button", name="Join", exact=True)).to_be_disabled()
    page.get_by_label("Header row").fill("2")
    page.get_by_role("combobox", name="Column of subject").click()
    page.get_by_role("option", name="Code").click()
    expect(page.get_by_role("dialog")).to_contain_text("matches 4 of 8 samples")
    press(page, "Join")
    page.get_by_label("Years of sample 1").fill("32")
    page.keyboard.press("Enter")
    undo_edit = page.get_by_role("button", name="Undo: “Years” of sample 1")
    undo_edit.wait_for()
    undo_edit.click()
    expect(page.get_by_label("Years of sample 1")).to_have_value("31")
    press(page, "Undo the join")
    press(page, "Delete")
    expect(page.get_by_label("Years of sample 1")).to_have_count(0)
    expect(page.get_by_label("condition of sample 0")).to_have_value("face")
