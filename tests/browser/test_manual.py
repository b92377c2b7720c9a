from playwright.sync_api import expect

from tests.browser.accessibility import check_screen
from tests.browser.steps import follow, open_dataset


def test_a_settings_help_opens_its_passage(page, app, study):
    open_dataset(page, app, study)
    follow(page, "New analysis")
    page.get_by_text(", measures and test").click()
    with page.expect_popup() as opened:
        follow(page, "Models")
    expect(opened.value.get_by_role("heading", name="Models", exact=True)).to_be_in_viewport()
    check_screen(opened.value)


def test_the_manual_is_read_and_searched_without_a_login(new_page, app, refusals):
    page = new_page()
    page.goto(f"{app.origin}/manual/tutorial")
    contents = page.get_by_role("navigation", name="Manual").get_by_role("link")
    expect(contents.first).to_be_visible()
    check_screen(page)
    for link in contents.all():
        link.click()
        expect(link).to_have_attribute("aria-current", "page")
        expect(page.get_by_role("article").get_by_role("heading", level=1)).to_be_visible()
        page.wait_for_function("() => [...document.images].every(image => image.naturalWidth)")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url

    page.get_by_role("searchbox").fill("smallest P")
    contents.first.click()
    expect(page.get_by_role("heading", name="The smallest p")).to_be_in_viewport()
    assert refusals == []
