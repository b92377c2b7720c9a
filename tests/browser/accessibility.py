"""The check that every screen gets: axe-core in both colour schemes, and nothing wider than the window."""

from pathlib import Path

from playwright.sync_api import expect

AXE = Path(__file__).parents[2] / "frontend/node_modules/axe-core/axe.min.js"

# A plot is one labelled image, whose thousands of parts would take long to go through.
VIOLATIONS = """options => axe.run({exclude: ".plot-container"}, {resultTypes: ["violations"], ...options})
    .then(({violations}) => violations.flatMap(({nodes}) => nodes.map(node => [node.html, node.failureSummary])))"""


def check_screen(page):
    expect(page.locator("[aria-label=Loading], .mantine-Button-loader")).to_have_count(0)
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE.read_text(encoding="utf-8"))
    for scheme, options in [("dark", {"runOnly": ["color-contrast", "link-in-text-block"]}), ("light", {})]:
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("html")).to_have_attribute("data-mantine-color-scheme", scheme)
        page.wait_for_function("() => !document.getAnimations().some(each => each instanceof CSSTransition)")
        violations = page.evaluate(VIOLATIONS, options)
        assert not violations, f"{scheme}: {violations}"
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), "The page scrolls sideways"
