import re

from playwright.sync_api import expect

from tests.browser.steps import press_run, start_analysis
from tests.support.chromium import drop
from tests.support.client import eventually
from tests.support.data import write_study


def test_a_running_job_shows_progress_and_can_be_cancelled_found_and_deleted(page, tmp_path):
    drop(page, write_study(tmp_path / "study", "ABCDE"))
    start_analysis(page, *"ABCDE")
    page.get_by_role("button", name="Model settings").click()
    page.get_by_text("General", exact=True).click()
    press_run(page)
    stage = page.get_by_text(re.compile(r"Computing: [1-9]"))
    first = stage.inner_text()
    eventually(lambda: stage.inner_text() != first)
    expect(page.get_by_test_id("viewer")).to_have_attribute("aria-busy", "false")
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("This job was cancelled.")).to_be_visible()

    page.get_by_role("button", name="Rename").click()
    page.get_by_role("textbox", name="Name").fill("too slow")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="too slow")).to_be_visible()
    page.get_by_role("link", name="History").click()
    page.get_by_role("textbox", name="Search").fill("quick")
    expect(page.get_by_text("No job matches.")).to_be_visible()
    page.get_by_role("textbox", name="Search").fill("SLOW")
    page.get_by_role("link", name="too slow").click()
    page.get_by_role("button", name="Delete this job").click()
    page.get_by_role("button", name="Delete", exact=True).click()
    expect(page.get_by_text("No jobs yet.")).to_be_visible()


def test_without_the_token_the_page_says_where_to_get_it(browser, app):
    page = browser.new_page()
    page.goto(f"{app.origin}/?token=wrong")
    expect(page.get_by_role("alert")).to_contain_text("Open the address that DecodeLab printed.")
    page.close()
