import pytest
from playwright.sync_api import expect

from tests.browser.accessibility import check_screen
from tests.browser.steps import log_in, press, press_run, start_analysis
from tests.support.chromium import drop
from tests.support.client import Client
from tests.support.faults import frozen
from tests.support.server import Server


@pytest.fixture
def app(tmp_path):
    with Server(tmp_path, accounts=True, workers=1, lease_seconds=2) as server:
        yield server


def test_a_failed_job_is_retried_and_a_token_is_made(page, app, study):
    log_in(page, "admin")
    drop(page, study)
    start_analysis(page, "A", "B")
    [patterns] = app.data_dir.glob("subjects/*/patterns.npy")
    with frozen(app):
        press_run(page)
        expect(page.get_by_role("alert")).to_contain_text("No worker is alive.")
        aside = patterns.rename(patterns.with_name("aside"))
    expect(page.get_by_role("alert")).to_contain_text("This job failed.")
    check_screen(page)
    aside.rename(patterns)
    press(page, "Retry")
    expect(page.get_by_test_id("headline")).to_contain_text("Accuracy peaks")

    press(page, "The administrator")
    page.get_by_role("menuitem", name="Password and API tokens").click()
    check_screen(page)
    press(page, "New token")
    page.get_by_label("What it is for").fill("My script")
    press(page, "Create")
    assert Client().connect(app.origin, page.get_by_label("Secret").input_value()).id == app.id
