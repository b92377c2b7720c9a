"""Ridge and logistic regression for many regions, from their Gram matrices K."""

from math import exp

import numpy as np
from numpy.typing import NDArray

from decodelab.kernels.cholesky import factorise, room_for_system, row_times, solve
from decodelab.kernels.compiler import kernel, subroutine
from decodelab.kernels.lanes import LaneArray, Lanes, as_lanes, maximum, minimum, total, width_of, zero_of, zeros_as
from decodelab.kernels.problems import (
    LOOSEST_TOLERANCE,
    Indices,
    Problems,
    balance,
    centre,
    is_open,
    least,
    rounding_error,
    store,
    unpack,
)

_MOST_STEPS = 40
# Newton's method doubles its digits with each step, so the error after one this small is far smaller.
_LAST_STEP = 3e-3
# Beyond these log odds a sample has no influence, and its penalty would overflow.
_CERTAIN = 60


@kernel
def solve_ridges(
    grams: NDArray[np.floating], regions: Indices, problems: Problems, decisions: NDArray[np.float64], is_logistic: bool
) -> None:
    """A sample's penalty is 1 / cost. Logistic regression is Newton's method, whose steps are ridge regressions."""
    batches, most = as_lanes(grams), problems.train.shape[1]
    centred, system, vectors = (
        zeros_as(batches, (most, most | 1)),
        room_for_system(batches, most),
        zeros_as(batches, (5, most)),
    )
    means, beta, penalties, fitted, scratch = vectors[0], vectors[1], vectors[2], vectors[3], vectors[4]
    width, zero = width_of(batches), zero_of(batches)
    for batch in range(len(batches)):
        gram, own = batches[batch], regions[batch * width :]
        for problem in range(len(problems.pair)):
            if not is_open(problems, problem, own[0], decisions):
                continue
            train, signs, targets, costs = unpack(problems, problem)
            n, size = len(train), centre(gram, train, centred, means)
            bias = change = zero
            for i in range(n):
                fitted[i] = zero
            for _ in range(_MOST_STEPS):
                for i in range(n):
                    beta[i], penalties[i] = zero + targets[i], zero + 1 / costs[i]
                    if is_logistic:
                        odds = exp(minimum(maximum(signs[i] * fitted[i], -_CERTAIN), _CERTAIN))
                        beta[i] = fitted[i] + signs[i] * (1 + 1 / odds)
                        penalties[i] = penalties[i] * (2 + odds + 1 / odds)
                bias, change = _solve_ridge(centred, penalties, beta, n, system, scratch), zero
                for i in range(n if is_logistic else 0):
                    before, fitted[i] = fitted[i], row_times(centred, i, beta, n) + bias
                    change = maximum(change, abs(fitted[i] - before))
                if total(change >= _LAST_STEP) == 0:
                    break
            balance(beta, n)
            for i in range(n):  # back from the centred patterns
                bias -= means[i] * beta[i]
            unit = minimum(size * least(costs), 1)
            trusted = (change <= _LAST_STEP) * (rounding_error(beta, n, size) <= LOOSEST_TOLERANCE * unit)
            store(gram, problems, problem, beta, bias, trusted, own, decisions)


@subroutine
def _solve_ridge(
    gram: LaneArray, penalties: LaneArray, x: LaneArray, n: int, system: LaneArray, bias_response: LaneArray
) -> Lanes:
    """Overwrite x with the beta of (K + diag(penalties)) beta + bias = x and sum(beta) = 0. Returns the bias."""
    zero = zero_of(gram)
    for i in range(n):
        for j in range(i):
            system[i, j] = gram[i, j]
        system[i, i], bias_response[i] = gram[i, i] + penalties[i], zero + 1
    factorise(system, n)
    solve(system, x, n)
    solve(system, bias_response, n)
    excess = effect = zero
    for i in range(n):
        excess += x[i]
        effect += bias_response[i]
    for i in range(n):
        x[i] -= excess / effect * bias_response[i]
    return excess / effect
