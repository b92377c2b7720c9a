"""The quick SVM solver: coordinate descent. It suits training samples that are few beside the voxels."""

from typing import Any

import numpy as np

from decodelab.kernels.compiler import in_place, inlined
from decodelab.kernels.lanes import LaneArray, Lanes, maximum, minimum, total, width_of, zero_of
from decodelab.kernels.problems import Vector, least, rounding_error

# The largest change of a decision value in the last sweep, in units of the margin. LIBSVM stops at 1e-3.
_TOLERANCE = 2e-4
# Overshooting a little saves a fifth of the sweeps on smooth data. From 1.4 on, the bias begins to oscillate.
_RELAXATION = 1.2
# C binds most multipliers where its product with K's diagonal is below this.
_BINDING = 8


@in_place
def descend(
    gram: LaneArray,
    uncentred_diagonal: Lanes,
    signs: Vector,
    targets: Vector,
    costs: Vector,
    copies: int,
    most_sweeps: int,
    beta: LaneArray,
    vectors: LaneArray,
) -> Lanes:
    """Solve the dual into `beta`, and return 1 in the lanes whose solution can be trusted, else 0.

    `gram` is centred, with rho = trace / n² added to every entry. That makes the objective an augmented Lagrangian
    for the constraint sum(beta) = 0, whose multiplier is the bias. So a sweep minimises over each multiplier in turn,
    within its box, and then the bias moves by rho * sum(beta).
    """
    n, zero = len(signs) // copies, zero_of(gram)
    multipliers, low, high, aims, fitted, stride = (
        vectors[0],
        vectors[1],
        vectors[2],
        vectors[3],
        vectors[4],
        vectors[5],
    )
    rho = mean_diagonal = zero
    size, least_cost = uncentred_diagonal, least(costs)
    for i in range(n):
        fitted[i], stride[i] = zero, _RELAXATION / gram[i, i]
        rho += gram[0, i] * (1 / n)
        mean_diagonal += gram[i, i] * (1 / n)
        size = maximum(size, gram[i, i])
    for k in range(n * copies):
        multipliers[k], aims[k] = zero, zero + targets[k]
        low[k], high[k] = minimum(zero, signs[k] * costs[k]), maximum(zero, signs[k] * costs[k])
    # With small patterns or a small C, decision values never reach the margin and the tolerance must shrink too.
    tolerance = minimum(mean_diagonal * least_cost, 1) * _TOLERANCE
    # Where C binds, few multipliers are free, and these few must take up all that is left of sum(beta).
    leverage = maximum(rho, minimum(mean_diagonal, _BINDING / least_cost))

    settled = beta_sum = bias = next_fitted = zero
    for _ in range(most_sweeps):
        change = zero
        for i in range(n):
            at = np.uint32(copies * i)
            step = _move(multipliers, low, high, at, (aims[at] - bias - next_fitted) * stride[i])
            largest = abs(step)
            if copies == 2:
                second = _move(
                    multipliers, low, high, at + 1, (aims[at + 1] - bias - next_fitted - gram[i, i] * step) * stride[i]
                )
                step, largest = step + second, maximum(largest, abs(second))
            change, beta_sum = maximum(change, largest * gram[i, i]), beta_sum + step
            # The next sample waits for this, so it does not take the way through memory.
            following = np.uintp(i + 1 if i + 1 < n else 0)
            next_fitted = fitted[following] + gram[i, following] * step
            for j in range(n):
                fitted[j] += gram[i, j] * step
        bias += rho * beta_sum
        settled = maximum(change, abs(leverage * beta_sum)) <= tolerance
        if total(settled) == width_of(gram):
            break
    for i in range(n):
        beta[i] = multipliers[i] if copies == 1 else multipliers[2 * i] + multipliers[2 * i + 1]
    # Large terms cancel each other beyond what float32 can resolve, whether in K beta or earlier, in centring K.
    return settled * (rounding_error(beta, n, size) <= 2 * tolerance)


@inlined
def _move(multipliers: LaneArray, low: LaneArray, high: LaneArray, k: Any, wanted: Lanes) -> Lanes:
    """Returns the step that its box allows."""
    before = multipliers[k]
    step = minimum(maximum(wanted, low[k] - before), high[k] - before)
    multipliers[k] = before + step
    return step
