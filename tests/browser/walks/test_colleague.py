"""A month later, somebody else finds a job, understands it, changes its radius, compares and downloads."""

import json
import re
import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.browser.accessibility import check_screen
from tests.browser.steps import choose, download, follow, log_in, plotted, press, press_run, probe_agrees_with
from tests.support.server import Server


@pytest.fixture
def app(tmp_path):
    with Server(tmp_path, accounts=True, workers=1) as server:
        yield server


def test_a_past_job_is_found_understood_changed_and_compared(page, app, study, refusals, tmp_path):
    dataset = app.upload(study)
    for classes in (["A", "B"], ["B", "C"]):
        app.until_ended(app.submit(dataset, classes=classes, regions={"kind": "searchlight", "radius": 1.5}))
    page.goto(f"{app.origin}/jobs")
    log_in(page, "admin")
    page.get_by_role("link", name="A vs B").click()
    press(page, "Edit the notes")
    page.get_by_role("textbox", name="Notes").fill("For figure 2")
    press(page, "Save")
    expect(page.get_by_role("dialog")).to_be_hidden()
    app.put(f"{app.project}/members/{app.invite('colleague', with_project=False).id}", {"role": "editor"})
    with closing(sqlite3.connect(app.data_dir / "decodelab.db")) as database, database:
        database.execute("UPDATE job SET created_at = datetime(created_at, '-31 days')")
    press(page, "The administrator")
    page.get_by_role("menuitem", name="Log out").click()
    log_in(page, "colleague")
    follow(page, "History")
    refusals.clear()  # of not being logged in

    names = page.get_by_role("row").get_by_role("link")
    choose(page, "Person", "The administrator")
    page.get_by_role("textbox", name="Search").fill("FIGURE")
    expect(names).to_have_text([re.compile("^A vs B")])
    check_screen(page)
    names.click()
    expect(page.get_by_text("For figure 2")).to_be_visible()
    page.get_by_role("button", name="Star A vs B").click()
    for tab, text in [
        ("Checks", "Run with the controls"),
        ("Methods", "less than 1.5 voxels from its centre"),
        ("Settings", "Leave one run out"),
        ("Log", "520"),
        ("Files", "accuracy.nii.gz"),
        ("Design", "learns to tell “A” and “B” apart"),
    ]:
        page.get_by_role("tab", name=tab).click()
        expect(page.get_by_role("tabpanel")).to_contain_text(text)
        check_screen(page)
    assert len(plotted(page, "Design matrix")[0]["z"]) == 12

    follow(page, "Clone and edit")
    expect(page.get_by_label("Radius")).to_have_value("1.5")
    page.get_by_label("Radius").fill("3")
    press_run(page)
    press(page, "Compare")
    page.get_by_role("menuitem", name="A vs B").click()
    differences = page.get_by_role("region", name="Settings that differ").get_by_role("row")
    expect(differences).to_have_text(["SettingLeftRight", "Radius1.53"])
    probes = page.get_by_test_id("probe")
    expect(probes).to_have_count(2)
    before = probes.first.inner_text()
    page.locator("canvas").last.click(position={"x": 130, "y": 140})
    expect(probes.first).not_to_have_text(before)
    assert len({text.partition(" at ")[2] for text in probes.all_inner_texts()}) == 1
    check_screen(page)
    for side, radius in enumerate([1.5, 3]):
        result = download(page, tmp_path, side)
        assert json.loads((result / "analysis.json").read_text())["regions"]["radius"] == radius
        assert probe_agrees_with(page, result / "accuracy.nii.gz", side)
    assert refusals == []

    follow(page, "History")
    page.get_by_label("Compare B vs C").check()
    page.get_by_text("Starred").click()
    expect(names).to_have_count(1)
    page.get_by_label("Compare A vs B").check()
    press(page, "Compare")
    expect(differences).to_have_text(["SettingLeftRight", "Class 1BA", "Class 2CB"])

    page.get_by_role("link", name="B vs C").click()
    press(page, "Delete this job")
    press(page, "Delete")
    expect(names).to_have_count(2)
    follow(page, "Members and trash")
    expect(page.get_by_role("button", name="Restore B vs C")).to_be_visible()
    check_screen(page)
    page.get_by_role("button", name="Restore B vs C").click()
    expect(page.get_by_text("It is empty.")).to_be_visible()
    follow(page, "History")
    expect(names).to_have_count(3)
