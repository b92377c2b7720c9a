"""The waits before any work is done: a server's start, a new installation's first job, the queue and the page."""

import os
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

from playwright.sync_api import Page

from benchmarks.timing import timed
from benchmarks.workloads import PAPER, SMALL
from tests.support.chromium import chromium
from tests.support.client import eventually
from tests.support.server import Server

_SCRIPT_BYTES = """() => performance.getEntriesByType("resource").filter(({name}) => /\\.(js|css)$/.test(name))
    .reduce((sum, {encodedBodySize}) => sum + encodedBodySize, 0)"""


def measure(scratch: Path) -> Iterator[str]:
    yield "| Wait | |\n| --- | --: |"
    SMALL.write(scratch / "small")
    PAPER.write(scratch / "paper")
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 800}, reduced_motion="reduce")
        started = time.perf_counter()
        with patch.dict(os.environ, NUMBA_CACHE_DIR=str(scratch / "cache")), Server(scratch / "new") as server:
            page.goto(server.address)
            page.get_by_test_id("drop-zone").wait_for()
            yield f"| `decodelab serve` to a usable page | {time.perf_counter() - started:.1f} s |"
            yield f"| Scripts and styles that this page loads | {page.evaluate(_SCRIPT_BYTES) / 1e6:.2f} MB |"
            _finished(server, server.upload(scratch / "small"), SMALL.settings)
            yield f"| … and on to a first result, with no kernel compiled yet | {time.perf_counter() - started:.1f} s |"

        with Server(scratch / "used") as server:
            page.goto(server.address)
            page.get_by_test_id("drop-zone").wait_for()
            dataset = server.upload(scratch / "paper")
            jobs = [_finished(server, dataset, PAPER.settings) for _ in range(6)]
            yield f"| A job's submission to its start, with idle workers | {median(map(_queued, jobs[1:])):.2f} s |"
            opened = timed(lambda: _open_map(page, f"{server.origin}/jobs/{jobs[0]['id']}"))
            yield f"| Opening a finished job of 120,000 voxels to its painted map | {opened:.1f} s |"
            yield f"| Scripts and styles that this page loads | {page.evaluate(_SCRIPT_BYTES) / 1e6:.2f} MB |"


def _finished(server: Any, dataset: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    address = f"/jobs/{server.submit(dataset, **settings)['id']}"
    eventually(lambda: server.get(address)["state"] == "done", seconds=300)
    return server.get(address)


def _queued(job: dict[str, Any]) -> float:
    return (datetime.fromisoformat(job["started_at"]) - datetime.fromisoformat(job["created_at"])).total_seconds()


def _open_map(page: Page, address: str) -> None:
    page.goto(address)
    page.get_by_test_id("probe").wait_for()
    page.evaluate("() => new Promise(painted => requestAnimationFrame(() => requestAnimationFrame(painted)))")
