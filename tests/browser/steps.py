"""What users do and see, in a line each."""

import io
import re
import zipfile

import nibabel as nib
import numpy as np
from PIL import Image
from playwright.sync_api import expect

from tests.support.client import PASSWORD


def start_analysis(page, *conditions):
    page.get_by_role("link", name="New analysis").click()
    for condition in conditions:
        page.get_by_text(condition, exact=True).click()
    expect(page.get_by_text("Regions", exact=True)).to_be_visible()


def choose(page, label, *options):
    """In a list that drops down."""
    page.get_by_role("combobox", name=label, exact=True).first.click()
    for option in options:
        page.get_by_role("option", name=re.compile(f"^{re.escape(option)}")).first.click()
    page.keyboard.press("Escape")


def open_dataset(page, app, folder):
    page.goto(f"{app.origin}/datasets/{app.upload(folder)['id']}")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def log_in(page, username, password=PASSWORD):
    page.get_by_label("Username").fill(username)
    page.get_by_role("textbox", name="Password").fill(password)
    press(page, "Log in")


def press_run(page):
    press(page, "Run")


def add_column(page, name, values):
    page.get_by_role("button", name="Add a column with a value").click()
    page.get_by_label("Name of the column").fill(name)
    for condition, value in values.items():
        page.get_by_role("dialog").get_by_label(condition, exact=True).fill(value)
    press(page, "Save")
    expect(page.get_by_role("dialog")).to_be_hidden()


def plotted(page, label):
    """The traces of a figure, once it is drawn, with Plotly's typed arrays as lists."""
    plot = page.get_by_role("img", name=label)
    expect(plot.locator(".main-svg").first).to_be_visible()
    return plot.evaluate(
        """plot => plot._fullData.map(({name, x, y, z, text}) =>
            ({name, x: x && [...x], y: y && [...y], text, z: z?.map(row => [...row])}))"""
    )


def painted(page):
    """Where the viewer shows the orange-to-yellow colour map, as (row, column) of the canvas."""
    expect(page.get_by_test_id("probe")).to_be_visible()
    pixels = np.asarray(Image.open(io.BytesIO(page.locator("canvas").screenshot())).convert("RGB"))
    return (pixels[..., 0] > 240) & (pixels[..., 1] > 110) & (pixels[..., 2] < 20)


def saved(link):
    with link.page.expect_download() as started:
        link.click()
    return started.value


def download(page, folder, side=0):
    archive = saved(page.get_by_role("link", name="Download").nth(side))
    zipfile.ZipFile(archive.path()).extractall(folder)
    return folder / archive.suggested_filename.removesuffix(".zip")


def _probe(page, side):
    text = page.get_by_test_id("probe").nth(side).inner_text()
    value, position = text.replace("−", "-").removesuffix(" mm").split(" at ")
    return value, [float(mm) for mm in position.split(",")]


def position_of(page):
    return _probe(page, 0)[1]


def probe_agrees_with(page, path, side=0):
    """Whether the value and position under the cursor are those of this image."""
    value, position = _probe(page, side)
    image = nib.load(path)
    index = nib.affines.apply_affine(np.linalg.inv(image.affine), position)
    stored = image.get_fdata()[*np.rint(index).astype(int)]
    shown = np.nan if value == "No value" else float(value.removesuffix("%"))
    return np.allclose(index, np.rint(index), atol=0.05) and np.isclose(shown, stored, atol=0.006, equal_nan=True)
