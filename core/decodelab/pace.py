"""How long a plan takes on this computer. Its own estimate knows neither the processor nor how hard the data are."""

import time
from math import ceil
from threading import Lock

from threadpoolctl import threadpool_limits

from decodelab import pipeline
from decodelab.analysis.plan import Plan

_SECONDS_A_TRY, _MOST_SECONDS_A_TRY = 0.08, 0.7
_MOST_COPIED_VALUES = 20_000_000
_PLACES = (0.5, 0.15, 0.4, 0.65, 0.9)
_ONE_AT_A_TIME = Lock()


def slowness(plan: Plan) -> float:
    """The time that some of its regions take, over what was expected. 1 if even a few would take too long to try."""
    at_once, n_regions = max(method.regions_at_once for method in plan.methods), len(plan.regions)
    size = min(n_regions, at_once * ceil(_SECONDS_A_TRY / (at_once * plan.seconds_per_region)))
    copies_data = plan.analysis.smoothing_mm or plan.analysis.subjects == "together"
    n_copied = len(plan.dataset.samples) * len(plan.dataset.voxels) * bool(copies_data)
    if size * plan.seconds_per_region > _MOST_SECONDS_A_TRY or n_copied > _MOST_COPIED_VALUES:
        return 1
    seconds = list[float]()
    with _ONE_AT_A_TIME, threadpool_limits(1):
        for place in _PLACES:
            first, started = int(place * (n_regions - size)), time.thread_time()
            pipeline.compute(plan, range(first, first + size))
            seconds.append(time.thread_time() - started)
            # The first try does not count, as it also loads kernels and prepares the folds.
            if sum(seconds[1:]) > _MOST_SECONDS_A_TRY:
                break
    return sum(seconds[1:]) / len(seconds[1:]) / (size * plan.seconds_per_region)
