"""Sterner peers than nilearn: LIBSVM alone, a sparse product, and the core's own arithmetic."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.svm import _libsvm
from threadpoolctl import threadpool_limits

import decodelab
from benchmarks.methods import plan_of
from benchmarks.timing import timed
from benchmarks.workloads import EIGHT_CLASSES, PAPER, TRIALS
from decodelab.analysis.plan import Plan
from decodelab.kernels import WIDTH
from decodelab.kernels.cholesky import factorise
from decodelab.kernels.compiler import kernel
from decodelab.kernels.gram import centred_voxel_rows, changes, energies_of, lane_grams
from decodelab.kernels.lanes import as_lanes, lane_storage, spread, total
from decodelab.warm_up import warm_up

_N_SUMS = 12


def measure(scratch: Path) -> Iterator[str]:
    warm_up()
    yield "| Peer | Workload | DecodeLab, per sphere | Peer | Ratio |"
    yield "| --- | --- | --: | --: | --: |"
    with threadpool_limits(1):
        cases: list[tuple[str, Callable[[Plan], float], str]] = [("LIBSVM alone", _libsvm_alone, "svm")]
        for number, workload in enumerate([PAPER, EIGHT_CLASSES, replace(TRIALS, n_voxels=5_000)]):
            analysis = workload.write(scratch / str(number))
            for name, peer, kind in [*cases, ("Sparse naive Bayes", _sparse_product, "naive_bayes")]:
                own = analysis | {"model": {"kind": kind}}
                ours = timed(partial(decodelab.run, own, scratch / "out", workers=1, overwrite=True), 1)
                ours, theirs = ours / workload.n_voxels, peer(plan_of(own))
                times = f"{ours * 1e6:,.1f} µs | {theirs * 1e6:,.1f} µs"
                yield f"| {name} | {workload.name} | {times} | {theirs / ours:.1f}× |"
        yield from _shares_of_peak(plan_of(analysis))


def _libsvm_alone(plan: Plan) -> float:
    """Only its training and predicting, on kernels that lie ready and without scikit-learn's checks."""
    design, problems = plan.designs[0], []
    for number in np.random.default_rng(0).choice(len(plan.regions), 2_000 // len(design.samples)).tolist():
        patterns = plan.dataset.patterns[:, plan.regions.block(range(number, number + 1))[0]].astype(np.float64)
        gram = patterns @ patterns.T
        for fold in design.folds:
            kernels = (gram[np.ix_(side, fold.train)] for side in (fold.train, fold.test))
            problems.append((*kernels, design.labels[fold.train].astype(np.float64)))
    _libsvm.set_verbosity_wrap(0)
    started = time.process_time()
    for trained, tested, labels in problems:
        model = _libsvm.fit(trained, labels, kernel="precomputed")
        _libsvm.predict(tested, *model[:7], kernel="precomputed")
    return (time.process_time() - started) / len(problems) * design.n_folds


def _sparse_product(plan: Plan) -> float:
    """Each voxel's log densities in all folds, summed over all spheres at once. Nothing is read or written."""
    design, patterns = plan.designs[0], plan.dataset.patterns.astype(np.float64)
    block = plan.regions.block(range(len(plan.regions)))
    spheres = csr_array((np.ones(len(block.voxels)), block.voxels.astype(np.int32), block.starts))
    started = time.process_time()
    for fold in design.folds:
        by_class = [patterns[fold.train & (design.labels == label)] for label in range(len(design.classes))]
        terms = [(patterns[fold.test] - own.mean(0)) ** 2 / own.var(0) + np.log(own.var(0)) for own in by_class]
        np.argmin([spheres @ own.T for own in terms], axis=0)
    return (time.process_time() - started) / len(block)


def _shares_of_peak(plan: Plan) -> Iterator[str]:
    n_steps, n, n_train = 20_000_000, len(plan.dataset.samples), int(plan.designs[0].train[0].sum())
    peak = n_steps * _N_SUMS * WIDTH / timed(partial(_multiply_and_add, n_steps))
    yield f"\n| Kernel, at {n} samples | Multiply-adds a second | Of the core's {peak / 1e9:.0f} billion |"
    yield "| --- | --: | --: |"

    block, grams = plan.regions.block(range(2400, 2400 + WIDTH)), lane_storage((1, n, n))
    rows = centred_voxel_rows(plan.dataset.patterns, np.arange(n))
    spheres = block.starts, block.voxels, *changes(block.starts, block.voxels, len(rows))
    slide = partial(lane_grams, rows, energies_of(rows), spheres, 0, grams)
    slide()
    grams[0] += 10 * np.eye(n)[..., None]
    copies = [grams[0].copy() for _ in range(5)]
    of_kernels = {
        "Cholesky factorisation": n_train**3 / 6 * WIDTH / timed(lambda: _factorise(copies.pop(), n_train), 5),
        "Gram matrices, counting what sliding saves": len(block.voxels) * n * (n + 1) / 2 / timed(slide, 5),
    }
    for name, rate in of_kernels.items():
        yield f"| {name} | {rate / 1e9:.0f} billion | {rate / peak:.0%} |"


@kernel
def _factorise(floats: NDArray[np.float32], n: int) -> None:
    factorise(as_lanes(floats), n)


@kernel
def _multiply_and_add(n_steps: int) -> float:
    """Enough independent sums to keep every unit busy, and nothing to load."""
    factor = spread(1 - 1 / n_steps)
    a, b, c, d, e, f = spread(1), spread(2), spread(3), spread(4), spread(5), spread(6)
    g, h, i, j, k, m = spread(7), spread(8), spread(9), spread(10), spread(11), spread(12)
    for _ in range(n_steps):
        a, b, c, d, e, f = (
            a * factor + 1,
            b * factor + 1,
            c * factor + 1,
            d * factor + 1,
            e * factor + 1,
            f * factor + 1,
        )
        g, h, i, j, k, m = (
            g * factor + 1,
            h * factor + 1,
            i * factor + 1,
            j * factor + 1,
            k * factor + 1,
            m * factor + 1,
        )
    return total(a + b + c + d + e + f + g + h + i + j + k + m)
