import re

import nibabel as nib
import numpy as np
from playwright.sync_api import expect

from decodelab.datasets.simulation import Effect, write_simulated_betas
from decodelab.geometry.grid import Grid
from tests.browser.steps import download, painted, position_of, press_run, probe_agrees_with, start_analysis
from tests.support.client import eventually


def test_the_viewer_shows_the_right_values_on_the_right_side(page, tmp_path):
    # One slice, stored from right to left, with a signal at the front of the head's right side.
    grid = Grid(shape=(30, 20, 1), affine=[[-3, 0, 0, 45], [0, 3, 0, -30], [0, 0, 3, 0], [0, 0, 0, 1]])
    mask, signal = np.ones(grid.shape, bool), np.zeros(grid.shape, bool)
    mask[25:, :5], signal[2:8, 12:18] = False, True
    write_simulated_betas(tmp_path / "slice", grid, mask, ["A", "B"], 20, [Effect(signal, "AB", 3)])
    page.get_by_label("Folder").set_input_files(tmp_path / "slice")
    start_analysis(page, "A", "B")
    page.get_by_label("Radius").fill("2")
    press_run(page)
    accuracy = download(page, tmp_path) / "accuracy.nii.gz"
    values = nib.load(accuracy).get_fdata()

    def painted_at(threshold):
        page.get_by_label("Threshold value").fill(str(threshold))
        expect(page.get_by_test_id("colour-bar")).to_contain_text(re.compile(f"^{threshold}%"))
        return painted(page)

    everything, best = painted_at(0), painted_at(100)
    assert abs(best.sum() / everything.sum() - (values == 100).sum() / mask.sum()) < 0.01
    rows, columns = np.nonzero(best)
    assert columns.min() > best.shape[1] / 2
    assert rows.max() < best.shape[0] / 2

    rows, columns = np.nonzero(everything)
    for x, y in [(0.85, 0.2), (0.52, 0.62), (0.3, 0.27), (0.05, 0.93)]:
        before = page.url
        position = {"x": columns.min() + x * np.ptp(columns), "y": rows.min() + y * np.ptp(rows)}
        page.locator("canvas").click(position=position)
        expect(page).not_to_have_url(before)
        assert probe_agrees_with(page, accuracy)
    expect(page.get_by_test_id("probe")).to_contain_text("No value at −39, −27, 0 mm")

    page.reload()
    expect(page.get_by_test_id("probe")).to_contain_text("No value at −39, −27, 0 mm")
    expect(page.get_by_label("Threshold value")).to_have_value("100")
    page.get_by_role("table", name="Peaks").get_by_role("button").first.click()
    expect(page.get_by_test_id("probe")).to_contain_text("100%")

    x, y, z = position_of(page)
    for key in ("ArrowLeft", "ArrowLeft", "ArrowDown", "PageUp"):
        page.locator("canvas").press(key)
    eventually(lambda: position_of(page) == [x - 6, y - 3, z])
    assert probe_agrees_with(page, accuracy)

    page.get_by_role("combobox", name="Colour map").click()
    page.get_by_role("option", name="Viridis").click()
    eventually(lambda: not painted(page).any())
