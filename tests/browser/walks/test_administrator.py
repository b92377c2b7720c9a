"""An administrator installs the wheel, invites a colleague, backs the server up and restores it."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from tests.browser.accessibility import check_screen
from tests.browser.steps import choose, download, follow, log_in, press, press_run, probe_agrees_with, start_analysis
from tests.support.installing import FIRST_JOB_SECONDS, build_wheel, install
from tests.support.server import Server

THEIR_PASSWORD = "their own password"


@pytest.fixture
def app(tmp_path):
    with Server(tmp_path, accounts=True, workers=1, command=install(tmp_path, build_wheel(tmp_path))) as server:
        yield server


def run_the_example(page):
    press(page, "Open the example study")
    start_analysis(page, "face", "house")
    page.get_by_text("Only this one").click()
    press_run(page)
    expect(page.get_by_test_id("headline")).to_contain_text("peaks at 100%", timeout=1000 * FIRST_JOB_SECONDS)
    return page.url


def invite(page, theirs):
    follow(page, "Administration")
    press(page, "Invite")
    page.get_by_label("Full name").fill("A <i>colleague</i>")
    page.get_by_label("Username").fill("colleague")
    check_screen(page)
    press(page, "Make the link")
    theirs.goto(page.get_by_label("Secret").input_value())
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)
    check_screen(page)

    theirs.get_by_role("textbox", name="New password").fill(THEIR_PASSWORD)
    check_screen(theirs)
    press(theirs, "Save and log in")
    expect(theirs.get_by_text("You are in no project yet.")).to_be_visible()
    press(theirs, "New project")
    theirs.get_by_role("textbox", name="Name").fill("Their project")
    press(theirs, "Create")
    expect(theirs.get_by_role("heading", name="Their project")).to_be_visible()


def test_from_a_wheel_to_a_restored_server(page, new_page, app, postgresql, tmp_path):
    log_in(page, "admin", "wrong")
    expect(page.get_by_role("alert")).to_contain_text("The username or the password is wrong.")
    log_in(page, "admin")
    job = run_the_example(page)
    accuracy = (download(page, tmp_path / "before") / "accuracy.nii.gz").read_bytes()

    invite(page, theirs := new_page())
    theirs.goto(job)
    expect(theirs.get_by_role("alert")).to_contain_text("a project of which you are no member")
    follow(page, "Members and trash")
    choose(page, "Add a member", "A <i>colleague")
    expect(page.get_by_role("combobox", name="Role of A <i>")).to_have_value("Viewer")
    check_screen(page)

    assert app.run("backup", tmp_path / "backup").returncode == 0
    for each in (page, theirs):
        each.goto("about:blank")
    app.stop()
    shutil.rmtree(app.data_dir)
    app.settings["database_url"] = postgresql.new_database()
    assert app.run("restore", tmp_path / "backup").stdout == "All stored files are intact.\n"
    app.start()

    elsewhere = new_page()
    elsewhere.goto(job)
    log_in(elsewhere, "colleague", THEIR_PASSWORD)
    restored = download(elsewhere, tmp_path / "after") / "accuracy.nii.gz"
    assert (restored.read_bytes() == accuracy, probe_agrees_with(elsewhere, restored)) == (True, True)
    expect(elsewhere.get_by_role("button", name="switch project")).to_have_text("My project")
    expect(elsewhere.get_by_role("link", name=re.compile("Clone|New analysis|Administration"))).to_have_count(0)

    page.goto(f"{app.origin}/admin")
    page.get_by_label("Quota of Their project").press_sequentially("2,5")
    page.get_by_label("Active: A <i>").click()
    expect(page.get_by_label("Active: A <i>")).not_to_be_checked()
    assert 2.5 in [project["quota_gb"] for project in app.get("/admin/status")["projects"]]
    follow(elsewhere, "History")
    expect(elsewhere.get_by_role("heading", name="Log in")).to_be_visible()
