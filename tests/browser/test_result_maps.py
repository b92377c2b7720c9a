"""Maps of another tool, from the import to a group test with a FreeSurfer atlas."""

import nibabel as nib
import numpy as np
from playwright.sync_api import expect

from tests.browser.steps import choose, press, press_run
from tests.support.data import GRID, MASK, SIGNAL, write_image


def test_one_of_several_maps_is_tested_in_its_own_unit_and_labelled(page, app, tmp_path):
    random = np.random.default_rng(0)
    for number in range(6):
        (directory := tmp_path / f"maps/sub-{number}").mkdir(parents=True)
        for prefix, effect in [("", 0), ("w", 30), ("sw", 0)]:
            write_image(directory / f"{prefix}res_accuracy.nii", MASK * random.normal(50 + effect * SIGNAL, 1))
    nib.MGHImage(SIGNAL.astype(np.uint8), np.array(GRID.affine)).to_filename(tmp_path / "atlas.mgz")
    (tmp_path / "atlas.xml").write_text(
        '<atlas><header><type>Probabilistic</type></header><data><label index="0">Insula</label></data></atlas>'
    )
    page.goto(f"{app.origin}/uploads/{app.upload(tmp_path / 'maps')['id']}")
    page.get_by_label("These are maps of results").check()
    page.get_by_label("Only paths that contain").fill("wres")
    expect(page.get_by_text("Needs a choice")).to_have_count(0)
    press(page, "Import")
    page.get_by_role("link", name="Group test").click()
    page.get_by_text("Normalised to a template").click()
    choose(page, "Test", "t test")
    page.get_by_label("Scores: chance level").fill("0.5")
    expect(page.get_by_text("the chance level is a proportion")).to_be_visible()
    page.get_by_label("Atlas for labels: file").set_input_files(tmp_path / "atlas.mgz")
    expect(page.get_by_role("combobox", name="Atlas for labels")).to_have_value("atlas.mgz (1 ROI)")
    page.get_by_label("Names of its labels: file").set_input_files(tmp_path / "atlas.xml")
    expect(page.get_by_text("1 name: Insula")).to_be_visible()
    page.get_by_label("Scores: chance level").fill("50")
    press_run(page)
    expect(page.get_by_test_id("headline")).to_contain_text("Significant in 1 cluster")
    expect(page.get_by_role("cell", name="Insula").first).to_be_visible()
