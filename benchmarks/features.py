"""Each feature from start to result: through Python, the command line and the page, beside the builder's estimate."""

import json
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from playwright.sync_api import Page
from scipy.spatial import KDTree

import decodelab
from benchmarks.methods import with_method
from benchmarks.timing import command, timed
from benchmarks.workloads import Workload, brain
from decodelab.warm_up import warm_up
from tests.support.chromium import chromium
from tests.support.server import Server

_SMALL = Workload("1,000 voxels", "z", 1_000, n_classes=4, n_runs=6)
_LARGE = Workload("2 mm brain", "z", 200_000, n_classes=4, n_runs=8)
_N_ROIS = 400
_TWO: dict[str, Any] = {"classes": ["class 1", "class 2"]}
_ATLAS = {"regions": {"kind": "roi", "labels": "atlas"}}
_SIDES = {"side": {"class 1": "a", "class 2": "a", "class 3": "b", "class 4": "b"}}
_CROSSED = {"x": ["class 1", "class 3"], "y": ["class 2", "class 4"]}
_MODEL = {"models": [{"kind": "category", "column": "side"}]}
_FEATURES: dict[str, dict[str, Any]] = {
    "Searchlight, 4 classes": {},
    "Scaled from 0 to 1 in each run": _TWO | {"scaling": {"method": "minmax", "fit": "run"}},
    "Smoothed, a confound removed": _TWO | {"smoothing_mm": 4, "confounds": ["sample"]},
    "Two runs left out": _TWO | {"design": {"folds": "leave_k_runs_out"}},
    "Across contexts": {
        "classes": _CROSSED,
        "columns": _SIDES,
        "design": {"train": {"side": "a"}, "both_directions": True},
    },
    "All pairs": {"sets": "all_pairs"},
    "Nested choice of C": _TWO | {"tuning": {"C": [0.01, 1]}, "scaling": {"method": "none"}},
    "Regression": {"target": "level", "model": {"kind": "ridge"}},
    "Crossnobis and a model": {"similarity": _MODEL, "columns": _SIDES, "scaling": {"method": "none"}},
    "Permutation test, 31 relabellings": _TWO | {"test": {"kind": "permutation", "count": 31}},
    "400 ROIs": _ATLAS,
    "400 ROIs, 127 relabellings": _TWO | _ATLAS | {"test": {"kind": "permutation", "count": 127}},
    "400 ROIs, F filter": _ATLAS | {"selection": [{"method": "f", "keep": 0.2}]},
    "Whole brain with its pattern": {"regions": {"kind": "wholebrain"}, "measures": ["accuracy", "pattern"]},
    "Controls": _TWO | {"controls": {}},
}


def measure(scratch: Path) -> Iterator[str]:
    warm_up()
    yield f"| Wall time, once | {_SMALL.name}: Python | {_LARGE.name}: Python | Command line | Page | Expected |"
    yield "| --- | --: | --: | --: | --: | --: |"
    small, large = (_write(workload, scratch / workload.name) for workload in (_SMALL, _LARGE))
    out, file = scratch / "out", scratch / "analysis.json"
    with Server(scratch / "server") as server, chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 800}, reduced_motion="reduce")
        page.goto(server.address)
        page.get_by_test_id("drop-zone").wait_for()
        dataset = server.upload(Path(large["data"]["path"]))
        atlas = server.send_image(dataset, _atlas_of(large)).json()["id"]
        decodelab.run(small, out)
        for name, settings in _FEATURES.items():
            analyses = [_with_atlas(with_method(each, settings), str(_atlas_of(each))) for each in (small, large)]
            file.write_text(json.dumps(analyses[1]))
            seconds = [timed(partial(decodelab.run, each, out, overwrite=True), 1) for each in analyses]
            seconds.append(timed(partial(command, "run", file, "--out", out, "--overwrite"), 1))
            analysis = {key: value for key, value in _with_atlas(analyses[1], atlas).items() if key != "data"}
            expected = _expected(server, dataset, analysis)
            seconds.append(_in_page(page, server, dataset, analysis))
            yield f"| {name} | {' | '.join(f'{each:.1f} s' for each in [*seconds, expected])} |"

        decodelab.run(small, small_out := scratch / "small-out")
        image = scratch / "slices.png"
        exports: dict[str, tuple[Callable[[Path], object], list[Any], str]] = {
            "Report": (decodelab.write_report, ["report", out], "Report"),
            "Slices": (partial(decodelab.write_montage, out=image), ["montage", out, "--out", image], "PNG"),
        }
        yield f"| Download | | | | {timed(partial(_save, page, 'Download'), 1):.1f} s | |"
        for name, (write, arguments, link) in exports.items():
            if name == "Slices":
                page.get_by_role("button", name="Slices for a paper").click()
            actions: list[Callable[[], object]] = [
                partial(write, small_out),
                partial(write, out),
                partial(command, *arguments),
                partial(_save, page, link),
            ]
            yield f"| {name} | {' | '.join(f'{timed(action):.1f} s' for action in actions)} | |"


def _write(workload: Workload, folder: Path) -> dict[str, Any]:
    analysis, (grid, mask) = workload.write(folder), brain(workload.n_voxels)
    inside, labels = np.argwhere(mask), np.zeros(mask.shape, np.int16)
    labels[mask] = KDTree(np.random.default_rng(0).choice(inside, _N_ROIS, replace=False)).query(inside)[1] + 1
    grid.make_image(labels).to_filename(_atlas_of(analysis))
    return analysis


def _atlas_of(analysis: dict[str, Any]) -> Path:
    return Path(analysis["data"]["path"] + " atlas.nii.gz")


def _with_atlas(analysis: dict[str, Any], reference: str) -> dict[str, Any]:
    return analysis | {"regions": {"kind": "roi", "labels": reference}} if "labels" in analysis["regions"] else analysis


def _expected(server: Any, dataset: dict[str, Any], analysis: dict[str, Any]) -> float:
    preview, slowness = (server.post(f"{server.subject(dataset)}/{name}", analysis) for name in ("preview", "slowness"))
    return preview["expected_seconds"] * slowness


def _in_page(page: Page, server: Any, dataset: dict[str, Any], analysis: dict[str, Any]) -> float:
    """From “Run” to the headline. A cancelled job carries the settings into the builder."""
    job = server.submit(dataset, **analysis)
    server.post(f"/jobs/{job['id']}/cancel")
    page.goto(f"{server.origin}/datasets/{dataset['id']}/analyse?from={job['id']}")
    page.locator(".heatmaplayer image").first.wait_for()
    page.wait_for_timeout(2000)  # a user looks at the design
    started = time.perf_counter()
    page.get_by_role("button", name="Run", exact=True).click()
    page.get_by_test_id("headline").wait_for(timeout=600_000)
    return time.perf_counter() - started


def _save(page: Page, link: str) -> None:
    with page.expect_download() as started:
        page.get_by_role("link", name=link, exact=True).click()
    started.value.path()
