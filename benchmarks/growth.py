"""Time and memory at ten times the usual size, in one process on one core."""

import os
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import decodelab
from benchmarks.timing import megabytes_at_peak
from benchmarks.workloads import Workload
from decodelab.warm_up import warm_up

_USUAL = Workload("", "z", n_voxels=20_000)
_TRIALS = replace(_USUAL, n_voxels=2_000, n_trials=2)


def measure(scratch: Path) -> Iterator[str]:
    warm_up()
    yield "| Ten times the | From | CPU time | Peak memory | The method needs |"
    yield "| --- | --- | --: | --: | --- |"

    def row(what: str, usual: str, analyses: list[dict[str, Any]], needs: str) -> str:
        (short, small), (long, large) = (_cost(each, scratch / f"{what} {at}") for at, each in enumerate(analyses))
        return f"| {what} | {usual} | {short:.1f} to {long:.1f} s | {small:,} to {large:,} MB | {needs} |"

    def written(*workloads: Workload) -> list[dict[str, Any]]:
        return [each.write(scratch / f"{each.n_voxels} {each.n_trials} {each.n_runs}") for each in workloads]

    permuted: dict[str, Any] = {"test": {"kind": "permutation", "count": 15}}
    voxels = [each | permuted for each in written(_USUAL, replace(_USUAL, n_voxels=200_000))]
    yield row("Voxels", "20,000, with 16 labellings", voxels, "10×")
    yield row("Samples", "32, in 2,000 voxels", written(_TRIALS, replace(_TRIALS, n_trials=20)), "100× to 1,000×")
    [twelve_runs] = written(replace(_USUAL, n_voxels=5_000, n_runs=12))
    counts = [twelve_runs | {"test": {"kind": "permutation", "count": count}} for count in (100, 1000)]
    yield row("Relabellings", "100, in 5,000 voxels", counts, "10×")
    for n_subjects in (10, 100):
        for number in range(n_subjects):
            replace(_USUAL, n_voxels=5_000).write(scratch / f"study {n_subjects}/sub-{number:03}", seed=number)
    studies = [_USUAL.settings | {"data": {"path": str(scratch / f"study {n}")}} for n in (10, 100)]
    yield row("Subjects", "10, of 5,000 voxels", studies, "10×")


def _cost(analysis: dict[str, Any], out: Path) -> tuple[float, int]:
    """Seconds and megabytes, in a process that has done nothing else. Linux only."""
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        return fresh.submit(_run, analysis, out).result()


def _run(analysis: dict[str, Any], out: Path) -> tuple[float, int]:
    warm_up()
    started = time.process_time()
    decodelab.run(analysis, out, workers=1)
    return time.process_time() - started, megabytes_at_peak(os.getpid())
