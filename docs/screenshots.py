"""Takes the manual's pictures: `uv run python -m docs.screenshots`."""

from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Page, expect

from tests.browser.steps import follow, plotted, press, press_run, start_analysis
from tests.support.chromium import chromium
from tests.support.formats import write_series
from tests.support.server import Server

IMAGES = Path(__file__).with_name("images")
PATIENCE_MS = 300_000


def take(page: Page, name: str, height: int = 860) -> None:
    expect(page.locator(".mantine-Loader-root, [aria-busy=true]")).to_have_count(0, timeout=PATIENCE_MS)
    page.wait_for_function("() => [...document.images].every(image => image.naturalWidth)")
    page.mouse.move(0, 0)
    clip = {"x": 0, "y": 0, "width": 1280, "height": height}
    page.screenshot(path=IMAGES / f"{name}.png", animations="disabled", clip=clip)


def of_the_tutorial(page: Page) -> None:
    page.get_by_test_id("drop-zone").wait_for()
    take(page, "project", 540)
    press(page, "Open the example study")
    page.get_by_test_id("viewer").wait_for()
    take(page, "dataset")
    start_analysis(page, "face", "house")
    plotted(page, "Design matrix")
    page.get_by_text("Expected time for all").wait_for()
    take(page, "builder")
    press_run(page)
    page.get_by_role("link", name="Group test").wait_for()
    expect(page.get_by_role("article").get_by_role("img")).to_have_count(12)
    take(page, "study")
    follow(page, "Group test")
    press_run(page)
    page.get_by_test_id("probe").wait_for()
    take(page, "map")
    press(page, "Slices for a paper")
    page.get_by_role("img", name="Slices:").wait_for()
    take(page, "slices")
    page.keyboard.press("Escape")
    page.get_by_role("tab", name="Methods").click()
    page.get_by_role("dialog").wait_for(state="detached")
    take(page, "methods")


def of_the_history(page: Page, server: Server) -> None:
    first = server.get(f"{server.project}/jobs")["jobs"][0]
    server.patch(f"/jobs/{first['id']}", notes="The analysis as it was preregistered")
    server.put(f"/jobs/{first['id']}/star")
    conditions = server.get(server.subject(first["dataset"]))["conditions"]
    server.until_ended(server.submit(first["dataset"], classes=conditions, regions={"kind": "searchlight"}))
    follow(page, "History")
    expect(page.get_by_role("row").get_by_role("link")).to_have_count(3)
    take(page, "history", 480)


if __name__ == "__main__":
    with TemporaryDirectory() as folder, Server(Path(folder)) as server, chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 860}, reduced_motion="reduce")
        page.set_default_timeout(PATIENCE_MS)
        page.goto(server.address)
        of_the_tutorial(page)
        of_the_history(page, server)
        page.goto(f"{server.origin}/uploads/{server.upload(write_series(Path(folder, 'simulated')))['id']}")
        plotted(page, "Design matrix of the GLM")
        take(page, "import")
