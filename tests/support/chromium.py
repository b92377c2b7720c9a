"""The installed Chromium, with WebGL in software."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

NAMES = ("chromium", "chromium-browser", "google-chrome", "/Applications/Chromium.app/Contents/MacOS/Chromium")


def find_chromium():
    return os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, NAMES)), None)


@contextmanager
def chromium():
    assert find_chromium(), "Chromium is missing: run `make test`, or set CHROMIUM to its path"
    with sync_playwright() as playwright:
        flags = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-quic"]
        flags += ["--disable-gpu-rasterization", "--disable-gpu-compositing"]  # slow where the GPU is software
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=flags)
        yield browser
        browser.close()


def drop(page, path):
    """Drop a folder or file as the operating system does, which Playwright's own API cannot."""
    box = page.get_by_test_id("drop-zone").bounding_box()
    event = {
        "x": box["x"] + 30,
        "y": box["y"] + 30,
        "data": {"items": [], "files": [str(path)], "dragOperationsMask": 1},
    }
    session = page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": step, **event})
