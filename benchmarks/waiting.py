"""What users wait for, through Python, the command line and the page; and the workers' memory."""

import json
import re
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from playwright.sync_api import Page

import decodelab
from benchmarks.timing import REPEATS, command, peak_megabytes, timed
from benchmarks.workloads import EIGHT_CLASSES, LARGE_DESIGN, LARGE_WHOLE_BRAIN, PAPER, PAPER_SCALED, SMALL, Workload
from tests.browser.steps import choose
from tests.support.chromium import chromium
from tests.support.server import Server


def measure(scratch: Path) -> Iterator[str]:
    yield "| Wall time, median of 3 | Python | Command line | API, 1 worker | API, 2 workers | Page, *Run* to map |"
    yield "| --- | --: | --: | --: | --: | --: |"
    (scratch / "one").mkdir()
    with Server(scratch, workers=2) as server, Server(scratch / "one", workers=1) as lone, chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 800}, reduced_motion="reduce")
        page.goto(server.address)
        page.get_by_test_id("drop-zone").wait_for()

        for number, workload in enumerate([SMALL, PAPER, PAPER_SCALED, EIGHT_CLASSES]):
            folder, out, file = (scratch / f"{name}-{number}" for name in ("waiting", "result", "analysis"))
            analysis = workload.write(folder)
            file.write_text(json.dumps(analysis))
            dataset = server.upload(folder)
            seconds = [
                timed(partial(decodelab.run, analysis, out, overwrite=True)),
                timed(partial(command, "run", file, "--out", out, "--overwrite")),
                timed(partial(_job, lone, lone.upload(folder), workload.settings)),
                timed(partial(_job, server, dataset, workload.settings)),
                median(_run_to_map(page, server, dataset, workload) for _ in range(REPEATS)),
            ]
            yield f"| {workload.name} | {' | '.join(f'{value:.2f} s' for value in seconds)} |"

        yield "\n| Also | |\n| --- | --: |"
        yield f"| A worker's peak memory after these jobs, mapped data included | {peak_megabytes(server):,} MB |"
        yield f"| `decodelab --help` | {timed(partial(command, '--help')):.2f} s |"
        inspect = partial(command, "inspect", scratch / "waiting-1")
        yield f"| `decodelab inspect`, paper workload | {timed(inspect):.2f} s |"

        LARGE_DESIGN.write(scratch / "design")
        redraw = _redraw(page, server, server.upload(scratch / "design"))
        yield f"| Design inspector, 2,000 samples × 100 folds, change to redraw | {redraw:.2f} s |"

        LARGE_WHOLE_BRAIN.write(scratch / "large")
        dataset = server.upload(scratch / "large")
        whole_brain = partial(_job, server, dataset, LARGE_WHOLE_BRAIN.settings | {"regions": {"kind": "wholebrain"}})
        yield f"| Whole brain, 400 samples × 200,000 voxels, default scaling | {timed(whole_brain):.1f} s |"
        yield f"| A worker's peak memory after importing and decoding that | {peak_megabytes(server):,} MB |"


def _job(server: Any, dataset: dict[str, Any], settings: dict[str, Any]) -> None:
    assert server.until_ended(server.submit(dataset, **settings))["state"] == "done"


def _open_builder(page: Page, server: Any, dataset: dict[str, Any]) -> None:
    page.evaluate("id => localStorage.removeItem('builder:' + id)", dataset["id"])
    page.goto(f"{server.origin}/datasets/{dataset['id']}/analyse")
    page.get_by_text("Choose all").click()
    page.locator(".heatmaplayer image").first.wait_for()


def _run_to_map(page: Page, server: Any, dataset: dict[str, Any], workload: Workload) -> float:
    _open_builder(page, server, dataset)
    if workload.scaling == "none":
        page.get_by_role("button", name="Scaling, PCA").click()
        choose(page, "Scaling", "None")
    page.wait_for_timeout(1000)  # a user looks at the design
    started = time.perf_counter()
    page.get_by_role("button", name="Run").click()
    page.wait_for_function("() => document.querySelector('[data-testid=probe]')")
    page.evaluate("() => new Promise(painted => requestAnimationFrame(() => requestAnimationFrame(painted)))")
    seconds = time.perf_counter() - started
    job_id = re.findall(r"/jobs/([\w-]+)", page.url)[0]
    assert server.get(f"/jobs/{job_id}/files/provenance.json")["solver"] == "fast SVM solver"
    return seconds


def _redraw(page: Page, server: Any, dataset: dict[str, Any]) -> float:
    _open_builder(page, server, dataset)
    script = """label => new Promise(done => {
        const started = performance.now();
        document.querySelector(".js-plotly-plot").once("plotly_afterplot", () => done(performance.now() - started));
        label.click();
    })"""
    seconds = []
    for name in LARGE_DESIGN.classes[:REPEATS]:
        page.wait_for_timeout(500)
        seconds.append(page.locator("label", has_text=re.compile(f"^{name}$")).evaluate(script) / 1000)
    return median(seconds)
