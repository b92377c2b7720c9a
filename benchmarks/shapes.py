"""The main models at shapes that no kernel was tuned to, beside nilearn, with the worst gap first."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.methods import METHODS, plan_of, time_peer, with_method
from benchmarks.workloads import SHAPES
from decodelab import pipeline
from decodelab.kernels import WIDTH
from decodelab.warm_up import warm_up

_MODELS = ["SVM, linear", "Logistic, L2", "LDA", "Ridge", "Naive Bayes", "Correlation"]
_SECONDS_EACH, _PLACES = 0.6, (0.2, 0.5, 0.8)


def measure(scratch: Path) -> Iterator[str]:
    warm_up()
    yield f"| Classes × runs × trials | {' | '.join(_MODELS)} |"
    yield "| --- |" + " --: |" * len(_MODELS)
    methods, rows = {name: (settings, peer) for name, settings, peer in METHODS}, {}
    for number, shape in enumerate(SHAPES):
        analysis = shape.write(scratch / str(number))
        rows[shape.name] = [_ratio(with_method(analysis, methods[name][0]), methods[name][1]) for name in _MODELS]
    for name in sorted(rows, key=lambda name: min(rows[name])):
        yield f"| {name} | {' | '.join(f'{ratio:,.{int(ratio < 10)}f}×' for ratio in rows[name])} |"


def _ratio(analysis: dict[str, Any], peer: list[Any]) -> float:
    """On three stretches of spheres, since the whole of a slow map would take hours."""
    plan = plan_of(analysis)
    size = int(np.clip(_SECONDS_EACH / len(_PLACES) / plan.seconds_per_region, plan.methods[0].regions_at_once, 1600))
    size -= size % WIDTH * (size > WIDTH)
    with threadpool_limits(1):
        pipeline.compute(plan, range(1))
        started = time.process_time()
        for first in (int(place * len(plan.regions)) for place in _PLACES):
            pipeline.compute(plan, range(first, first + size))
    ours = (time.process_time() - started) / (size * len(_PLACES))
    # A few centres would drown in the scatter of nilearn's set-up. Only the SVM of many trials is too slow for more.
    is_slow = len(plan.dataset.samples) > 500 and plan.analysis.model.kind == "svm"
    return time_peer(analysis, peer, 5 if is_slow else 30) / ours
