"""Whatever goes wrong is explained, and loses nothing."""

import pytest
from playwright.sync_api import expect

from tests.browser.accessibility import check_screen
from tests.browser.steps import follow, log_in, press, press_run, start_analysis
from tests.support.chromium import drop
from tests.support.data import MASK, write_image, write_spm
from tests.support.server import Server


@pytest.fixture(scope="module")
def shared_app(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("lab"), accounts=True, workers=1) as server:
        yield server


@pytest.fixture
def page(page):
    log_in(page, "admin")
    expect(page.get_by_test_id("drop-zone")).to_be_visible()
    return page


def test_the_wrong_folder_and_a_broken_one(page, tmp_path):
    (tmp_path / "anat").mkdir()
    write_image(tmp_path / "anat/T1w.nii", MASK)
    drop(page, tmp_path / "anat")
    expect(page.get_by_role("alert")).to_contain_text("T1w.nii is a single image")
    check_screen(page)
    with page.expect_popup() as manual:
        follow(page, "What to drop")
    expect(manual.value.get_by_role("heading", level=1)).to_have_text("Preparing data")
    manual.value.close()
    press(page, "Dismiss")
    expect(page.get_by_role("alert")).to_have_count(0)

    folder = write_spm(tmp_path / "glm", [["a*bf(1)", "b*bf(1)"]] * 2)
    (folder / "beta_0002.nii").unlink()
    drop(page, folder)
    expect(page.get_by_role("alert")).to_contain_text("lacks: beta_0002.nii (“b”, run 1)")
    expect(page.get_by_role("heading", name="Datasets")).to_have_count(0)


def test_a_single_run(page, tmp_path):
    advice = "one “Subject/Session” for each scanner run"
    drop(page, write_spm(tmp_path / "glm", [["a*bf(1)", "b*bf(1)"]]))
    expect(page.get_by_role("status")).to_contain_text(advice)
    check_screen(page)
    follow(page, "New analysis")
    press(page, "Choose all")
    expect(page.get_by_role("alert")).to_contain_text(advice)
    expect(page.get_by_role("button", name="Run", exact=True)).to_be_disabled()
    check_screen(page)


def upload_until_offline(page, folder):
    """Two of its three files arrive."""
    held = []
    page.route("**/files/2?*", lambda route: held.append(route), times=1)
    with page.expect_response("**/files/0?*"), page.expect_response("**/files/1?*"):
        drop(page, folder)
    page.context.set_offline(True)
    held.pop().abort("internetdisconnected")
    expect(page.get_by_role("status")).to_contain_text("This goes on by itself")


def test_a_closed_laptop_during_an_upload(page, study):
    page.clock.install()
    upload_until_offline(page, study)
    check_screen(page)
    for _ in range(60):
        with page.expect_event("requestfailed", lambda request: request.method == "PUT"):
            page.clock.fast_forward("01:00")
    page.context.set_offline(False)
    expect(page.get_by_role("heading", name="3 conditions by 6 runs")).to_be_visible()


@pytest.mark.parametrize("ending", ["stopped", "reloaded"])
def test_an_upload_that_was_given_up_goes_on_with_what_is_missing(page, study, ending):
    upload_until_offline(page, study)
    page.route("**/files/2?*", lambda route: route.abort())
    page.context.set_offline(False)
    press(page, "Stop") if ending == "stopped" else page.reload()
    expect(page.get_by_role("heading", name="“study” is not complete")).to_be_visible()
    page.unroute_all()

    sent = []
    page.on("request", lambda request: request.method == "PUT" and sent.append(request.url.split("/")[-1]))
    drop(page, study)
    expect(page.get_by_role("heading", name="3 conditions by 6 runs")).to_be_visible()
    assert sent == ["2?offset=0"]


def test_a_reload_the_back_button_and_an_expired_login_keep_the_settings(page, app, study):
    description = page.get_by_text("learns to tell “A” and “C” apart")
    drop(page, study)
    start_analysis(page, "A", "C")
    page.get_by_label("Radius").fill("2.5")
    expect(description).to_contain_text("radius 2.5")
    page.reload()
    expect(description).to_contain_text("radius 2.5")
    page.go_back()
    expect(page.get_by_role("heading", name="3 conditions by 6 runs")).to_be_visible()
    page.go_forward()
    expect(description).to_contain_text("radius 2.5")

    app.add_admin()  # which ends all logins
    app.log_in(app.origin, username="admin")
    press_run(page)
    expect(page.get_by_role("heading", name="Log in")).to_be_visible()
    check_screen(page)
    log_in(page, "admin")
    expect(description).to_contain_text("radius 2.5")
    press_run(page)
    expect(page.get_by_test_id("headline")).to_contain_text("Accuracy peaks")

    page.go_back()
    expect(page.get_by_text("starting from")).to_be_visible()
    expect(description).to_contain_text("radius 2.5")
    page.go_back()
    follow(page, "New analysis")
    expect(page.get_by_text("Choose two conditions or more.")).to_be_visible()
    assert app.get(f"{app.project}/jobs")["total"] == 1
