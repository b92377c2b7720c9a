"""From many subjects' betas to a corrected group map."""

import json
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import decodelab
from benchmarks.timing import command, peak_megabytes, timed
from benchmarks.workloads import Workload
from tests.support.server import Server

TEST = {"test": {"kind": "permutation", "count": 128}}
SMALL, LARGE = Workload("", "z", n_voxels=5_000), Workload("", "z", n_voxels=50_000)


def measure(scratch: Path) -> Iterator[str]:
    yield "| 128 labellings, once | Through | Study | Group test | In all | A worker's peak memory |"
    yield "| --- | --- | --: | --: | --: | --: |"
    on_server = {"API, 2 workers": _on_server}
    all_ways = on_server | {"Python": _in_python, "Command line": _by_command}
    for n_subjects, workload, ways in [(6, SMALL, all_ways), (20, LARGE, on_server)]:
        (home := scratch / str(n_subjects)).mkdir()
        for number in range(n_subjects):
            workload.write(home / f"betas/sub-{number:02}", seed=number)
        for way, run in ways.items():
            study, group, memory = run(home, workload.settings | TEST)
            times = " | ".join(f"{seconds:.1f} s" for seconds in (study, group, study + group))
            yield f"| {n_subjects} subjects × {workload.n_voxels:,} voxels | {way} | {times} | {memory} |"


def _on_server(home: Path, settings: dict[str, Any]) -> tuple[float, float, str]:
    with Server(home, workers=2) as server:
        dataset = f"/datasets/{server.upload(home / 'betas')['id']}"
        server.put(f"{dataset}/space", {"template": "MNI152", "is_in_template": True})

        def finish(path: str, body: dict[str, Any]) -> tuple[str, float]:
            started, job = time.perf_counter(), server.post(path, body)
            while (state := server.get(f"/jobs/{job['id']}")["state"]) in ("queued", "running"):
                time.sleep(0.25)
            assert state == "done"
            return job["id"], time.perf_counter() - started

        study, of_study = finish(f"{dataset}/jobs", {"analysis": settings})
        _, of_group = finish(f"{server.project}/group-tests", {"test": {"scores": {"path": study}}})
        return of_study, of_group, f"{peak_megabytes(server):,} MB"


def _in_python(home: Path, settings: dict[str, Any]) -> tuple[float, float, str]:
    study = partial(decodelab.run, _analysis(home, settings), home / "python")
    group = partial(decodelab.run_group, {"scores": {"path": str(home / "python")}}, home / "python group")
    return timed(study, 1), timed(group, 1), ""


def _by_command(home: Path, settings: dict[str, Any]) -> tuple[float, float, str]:
    (home / "analysis.json").write_text(json.dumps(_analysis(home, settings)))
    (home / "group.json").write_text(json.dumps({"scores": {"path": "command"}}))
    study = partial(command, "run", home / "analysis.json", "--out", home / "command")
    group = partial(command, "group", home / "group.json", "--out", home / "command group")
    return timed(study, 1), timed(group, 1), ""


def _analysis(home: Path, settings: dict[str, Any]) -> dict[str, Any]:
    return settings | {"data": {"path": str(home / "betas"), "space": {"template": "MNI152"}}}
