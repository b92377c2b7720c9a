import numpy as np
import pandas as pd
from PIL import Image
from playwright.sync_api import expect

from tests.browser.steps import open_dataset, plotted, press, press_run, start_analysis
from tests.support.data import write_study


def write_confounded(folder):
    """A is answered more slowly than B, and has a quarter of its trials."""
    table = pd.read_csv(write_study(folder, n_runs=8) / "samples.tsv", sep="\t")
    is_a = table["condition"] == "A"
    times = np.random.default_rng(0).normal(600, 20, len(table)).round() + 200 * is_a
    table.assign(rt=times, n_trials=20 - 15 * is_a).to_csv(folder / "samples.tsv", sep="\t", index=False)
    return folder


def saved(page, path, control):
    with page.expect_download() as started:
        control.click()
    started.value.save_as(path)
    return path


def test_from_a_confounded_design_through_its_control_to_the_report(page, app, browser, tmp_path):
    open_dataset(page, app, write_confounded(tmp_path / "data"))
    start_analysis(page, "A", "B")
    confound, variance = (
        page.get_by_role("status").filter(has_text=words) for words in ("goes with “rt”", "4.0 times")
    )
    confound.hover()
    page.wait_for_function("() => document.querySelector('.js-plotly-plot').data.at(-1).name === 'veil'")
    variance.get_by_role("button", name="Acknowledge").click()
    expect(variance).to_contain_text("Acknowledged")
    press_run(page)

    expect(page.get_by_test_id("probe")).to_be_visible()
    page.get_by_role("tab", name="Checks").click()
    plotted(page, "Scatter of each sample")
    press(page, "Run the controls")
    expect(page.get_by_text("the same analysis gives 100% on “rt”")).to_be_visible()
    above_chance = plotted(page, "Controls")[0]["x"]
    assert (above_chance[0], above_chance[2], len(above_chance)) == (50, 50, 5)
    press(page, "Save: Controls")
    assert "“rt”: 100%" in saved(page, tmp_path / "controls.svg", page.get_by_text("SVG, to edit")).read_text()
    press(page, "Save: Controls")
    assert Image.open(saved(page, tmp_path / "controls.png", page.get_by_text("PNG, at print"))).width == 2720

    page.get_by_role("tab", name="Methods").click()
    expect(page.get_by_text("the same analysis was run on “rt”")).to_be_visible()
    page.get_by_role("tab", name="Map").click()
    press(page, "Slices for a paper")
    page.get_by_text("Coronal").click()
    assert "y = " in saved(page, tmp_path / "slices.svg", page.get_by_role("link", name="SVG")).read_text()
    page.wait_for_function("() => document.querySelector('img[alt^=Slices]').naturalWidth === 2127")
    page.keyboard.press("Escape")
    report = saved(page, tmp_path / "report.html", page.get_by_role("link", name="Report"))

    with browser.new_context(offline=True) as offline:
        paper, faults = offline.new_page(), []
        paper.on("pageerror", lambda error: faults.append(error))
        paper.on("console", lambda line: faults.append(line.text))
        paper.goto(report.as_uri())
        assert plotted(paper, "Controls")[0]["x"] == above_chance
        assert len(plotted(paper, "Samples by folds")[0]["z"]) == 16
        expect(paper.get_by_text("Acknowledged before the run")).to_be_visible()
        expect(paper.get_by_role("cell", name="A vs B, searchlight")).to_be_visible()
        assert (
            "chance" in saved(paper, tmp_path / "chart.svg", paper.get_by_role("button", name="SVG").first).read_text()
        )
        assert Image.open(saved(paper, tmp_path / "slices.png", paper.get_by_role("link", name="PNG"))).width == 2127
        assert paper.pdf(format="A4").count(b"/Type /Page\n") in range(3, 8)
        assert faults == []


def test_the_builder_answers_a_finding_in_one_click_and_remembers_the_purpose(page, app, tmp_path):
    open_dataset(page, app, write_confounded(tmp_path / "data"))
    dataset = page.url
    start_analysis(page, "A", "B")
    press(page, "Add the controls")
    expect(page.get_by_role("button", name="Add the controls")).to_be_hidden()
    page.get_by_text(", measures and test").click()
    expect(page.get_by_label("Same-analysis controls")).to_be_checked()
    press_run(page)
    page.get_by_role("link", name="Use crossnobis").click()
    expect(page.get_by_text("The crossnobis distance is taken")).to_be_visible()
    press(page, "Start over")
    press(page, "Use crossnobis")
    expect(page.get_by_text("The crossnobis distance is taken between “A” and “B”")).to_be_visible()
    expect(page.get_by_text("4.0 times")).to_be_hidden()
    press_run(page)
    expect(page.get_by_test_id("headline")).to_contain_text("Mean distance peaks")

    page.goto(dataset)
    start_analysis(page, "A", "B")
    page.get_by_text("Prediction", exact=True).click()
    expect(page.get_by_text("The model may use that.")).to_have_count(2)
    press(page, "Start over")
    expect(page.get_by_label("Prediction")).to_be_checked()
