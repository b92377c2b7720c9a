"""Linear classifiers with an L1 penalty, whose weights are 0 for all but a few voxels.

They minimise sum(|w|) + sum(cost[i] * loss(margin[i])), with the logistic loss or the squared hinge. While the set of
voxels with a weight and their signs stay the same, that is smooth, and Newton's method solves it. A voxel leaves the
set when its weight reaches 0, and the one whose gradient most exceeds the penalty's joins it.
"""

from math import exp, log1p

import numpy as np
from numpy.typing import NDArray

from decodelab.kernels import WIDTH
from decodelab.kernels.cholesky import factorise, room_for_system, solve
from decodelab.kernels.compiler import inlined, kernel, subroutine

type Values = NDArray[np.float64]

# Of the gradient, in units of the penalty's.
_TOLERANCE = 1e-5
_STEPS_PER_SAMPLE = 100
# This keeps a singular Hessian factorisable. A step along a direction without curvature then ends at a weight of 0.
_LIFT = 1e-10


@kernel
def solve_sparse(
    signed: Values,
    tested: Values,
    costs: Values,
    starts: NDArray[np.intp],
    voxels: NDArray[np.uint32],
    is_logistic: bool,
    decisions: Values,
) -> None:
    """Fill (region, test sample) `decisions` wherever it converges.

    `signed` is (voxel, training sample), times each sample's sign. Its last row is the intercept's constant, as is
    that of `tested`. A region starts from its neighbour's solution, which differs by only a few voxels.
    """
    n, constant = len(costs), np.uint32(len(signed) - 1)
    chosen, weights, signs = np.empty(n + 2, np.uint32), np.empty(n + 2), np.empty(n + 2)
    system, vectors, last_seen = room_for_system(signed, n + 2), np.empty((7, n + 2)), np.full(len(signed), -1)
    k = 0
    for region in range(len(decisions)):
        own = np.append(voxels[starts[region] : starts[region + 1]], constant)
        for voxel in own:
            last_seen[voxel] = region
        for at in range(k - 1, -1, -1):
            if region % WIDTH == 0 or last_seen[chosen[at]] != region:
                k = _remove(at, k, chosen, weights, signs)
        k, converged = _minimise(signed, own, costs, is_logistic, chosen, weights, signs, k, system, vectors)
        for sample in range(tested.shape[1] if converged else 0):
            decisions[region, sample] = 0
            for at in range(k):
                decisions[region, sample] += weights[at] * tested[chosen[at], sample]


@subroutine
def _minimise(
    signed: Values,
    voxels: NDArray[np.uint32],
    costs: Values,
    is_logistic: bool,
    chosen: NDArray[np.uint32],
    weights: Values,
    signs: Values,
    k: int,
    system: Values,
    vectors: Values,
) -> tuple[int, bool]:
    """Improves the first `k` of `chosen`, `weights` and `signs`. Returns their new number, and whether it converged."""
    n = len(costs)
    margins, pull, curvature, shift, weighted = vectors[0], vectors[1], vectors[2], vectors[3], vectors[4]
    descent, step = vectors[5], vectors[6]
    may_join = True
    for _ in range(_STEPS_PER_SAMPLE * (n + 10)):
        _combine(signed, chosen, weights, k, margins)
        for i in range(n):
            if is_logistic:
                wrong = 1 / (1 + exp(min(margins[i], 700)))
                pull[i], curvature[i] = costs[i] * wrong, costs[i] * wrong * (1 - wrong)
            else:
                pull[i], curvature[i] = 2 * costs[i] * max(1 - margins[i], 0), 2 * costs[i] * (margins[i] < 1)
        error = 0.0
        for at in range(k):
            descent[at] = _dot(signed, chosen[at], pull) - signs[at]
            error = max(error, abs(descent[at]))
        if (may_join or error < _TOLERANCE) and k < len(chosen):
            best, strongest = voxels[0], 0.0
            for voxel in voxels:
                gradient = _dot(signed, voxel, pull)
                if abs(gradient) > abs(strongest):
                    best, strongest = voxel, gradient
            if abs(strongest) > 1 + max(_TOLERANCE, 1.01 * error):
                chosen[k], weights[k], signs[k] = best, 0, np.sign(strongest)
                descent[k] = strongest - signs[k]
                k += 1
            elif error < _TOLERANCE:
                return k, True

        for at in range(k):
            size = 0.0
            for i in range(n):
                weighted[i] = signed[chosen[at], i] * curvature[i]
                size += signed[chosen[at], i] ** 2
            for other in range(at + 1):
                system[at, other] = _dot(signed, chosen[other], weighted)
            system[at, at] += _LIFT * (system[at, at] + 1e-6 * size)
            step[at] = descent[at]
        factorise(system, k)
        solve(system, step, k)

        length, leaving, gain, penalty = 1.0, -1, 0.0, 0.0
        for at in range(k):
            gain, penalty = gain + descent[at] * step[at], penalty + signs[at] * step[at]
            if signs[at] * (weights[at] + length * step[at]) < 0:
                length, leaving = -weights[at] / step[at], at
        if not gain >= 0:
            break
        _combine(signed, chosen, step, k, shift)
        before = _loss(margins, shift, 0, costs, is_logistic)
        while _loss(margins, shift, length, costs, is_logistic) + length * (penalty + 1e-4 * gain) > before * (
            1 + 1e-13
        ):
            length, leaving = length / 2, -1
        for at in range(k):
            weights[at] += length * step[at]
        may_join = leaving < 0
        if leaving >= 0:
            k = _remove(leaving, k, chosen, weights, signs)
    return 0, False


@inlined
def _remove(at: int, k: int, chosen: NDArray[np.uint32], weights: Values, signs: Values) -> int:
    chosen[at], weights[at], signs[at] = chosen[k - 1], weights[k - 1], signs[k - 1]
    return k - 1


@inlined
def _dot(signed: Values, voxel: np.uint32, vector: Values) -> float:
    value = 0.0
    for i in range(signed.shape[1]):
        value += signed[voxel, i] * vector[i]
    return value


@inlined
def _combine(signed: Values, chosen: NDArray[np.uint32], weights: Values, k: int, out: Values) -> None:
    for i in range(signed.shape[1]):
        out[i] = 0
    for at in range(k):
        for i in range(signed.shape[1]):
            out[i] += weights[at] * signed[chosen[at], i]


@subroutine
def _loss(margins: Values, shift: Values, length: float, costs: Values, is_logistic: bool) -> float:
    loss = 0.0
    for i in range(len(costs)):
        margin = margins[i] + length * shift[i]
        loss += costs[i] * (max(-margin, 0) + log1p(exp(-abs(margin))) if is_logistic else max(1 - margin, 0) ** 2)
    return loss
