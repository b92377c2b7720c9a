"""Computing a plan's chunks on this computer's cores."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from decodelab import pipeline
from decodelab.analysis.plan import Plan
from decodelab.io.source import DataPaths
from decodelab.local.overwriting import write_over
from decodelab.results.outputs import Outputs
from decodelab.results.summary import Summary

type OnProgress = Callable[[int, int], None]

# Starting worker processes takes about this long.
_SECONDS_WORTH_PROCESSES = 5


def carry_out(
    plan: Plan, data: DataPaths | None, folder: Path, workers: int, on_progress: OnProgress | None
) -> Summary:
    started = time.time()
    return write_over(
        folder, lambda draft: pipeline.assemble(plan, _computed(plan, workers, on_progress), draft, data, started)
    )


def _computed(plan: Plan, workers: int, on_progress: OnProgress | None) -> Iterator[Outputs]:
    chunks = pipeline.divide(plan, workers)
    # The kernels release the GIL, whereas scikit-learn spends most of its time in Python.
    suits_threads = plan.methods[0].releases_gil and not any(measure.per_voxel for measure in plan.measures)
    is_worth_it = len(chunks) > 1 and (suits_threads or plan.core_seconds > _SECONDS_WORTH_PROCESSES)
    parallel = Parallel(
        workers if is_worth_it else 1, prefer="threads" if suits_threads else "processes", return_as="generator"
    )
    _ = plan.source.all_patterns  # smoothed once, and not by each worker
    with threadpool_limits(1):
        for chunk, outputs in zip(chunks, parallel(delayed(pipeline.compute)(plan, c) for c in chunks), strict=True):
            yield outputs
            if on_progress:
                on_progress(chunk.stop, len(plan.regions))
