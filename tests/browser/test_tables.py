import numpy as np
from playwright.sync_api import expect

from tests.browser.steps import choose, press
from tests.support.chromium import drop
from tests.support.data import write_image
from tests.support.formats import pattern


def test_sorted_table_asks_for_its_volume_column_and_base(page, tmp_path):
    (directory := tmp_path / "betas").mkdir()
    write_image(directory / "betas.nii", np.stack([pattern(value) for value in range(6)], axis=-1))
    (directory / "trials.csv").write_text("Beta,condition,run\n1,face,1\n3,face,2\n2,house,1\n4,house,2\n")
    drop(page, directory)
    expect(page.get_by_text("there are 6 volumes in betas.nii")).to_be_visible()
    choose(page, "Column of volumes", "Beta")
    expect(page.get_by_text("it may count from 0 or from 1")).to_be_visible()
    choose(page, "First volume", "0")
    expect(page.get_by_role("heading", name="4 samples")).to_be_visible()
    press(page, "Import")
    expect(page.get_by_role("heading", name="2 conditions by 2 runs")).to_be_visible()
