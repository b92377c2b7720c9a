"""SVMs for many regions, from their Gram matrices K.

With targets y, the dual is: minimise betaᵀ K beta / 2 - yᵀ beta, with sum(beta) = 0 and each beta[i] between 0 and
sign[i] * cost[i]. In classification the targets are the signs. A regression has two such `multipliers` for each
sample, whose sum is its beta. Nu regression adds a budget: signsᵀ multipliers = budget.
"""

import numpy as np
from numpy.typing import NDArray

from decodelab.kernels.cholesky import room_for_system
from decodelab.kernels.compiler import in_place, kernel
from decodelab.kernels.lanes import LaneArray, Lanes, as_lanes, choose, minimum, total, width_of, zero_of, zeros_as
from decodelab.kernels.problems import (
    Indices,
    Problems,
    Vector,
    balance,
    centre,
    is_open,
    project,
    store,
    trains_alike,
    unpack,
)
from decodelab.kernels.svm_descent import descend
from decodelab.kernels.svm_interior import N_VECTORS, solve_interior

_FAR = 1e30


@kernel
def solve_svms(
    grams: NDArray[np.floating],
    regions: Indices,
    problems: Problems,
    decisions: NDArray[np.float64],
    sweeps: int | None,
) -> None:
    """Coordinate descent gets so many `sweeps`, and the interior-point method takes over where they do not suffice."""
    batches, most, copies = as_lanes(grams), problems.train.shape[1], problems.copies
    centred, system = zeros_as(batches, (most, most | 1)), room_for_system(batches, most)
    vectors, width = zeros_as(batches, (N_VECTORS + 2, most * copies)), width_of(batches)
    beta, scratch = vectors[-1], vectors[-2]
    for batch in range(len(batches)):
        gram, own, lead_of_descent = batches[batch], regions[batch * width :], 0
        size, last_centred = zero_of(batches), -1
        for problem in range(len(problems.pair)):
            if not is_open(problems, problem, own[0], decisions):
                continue
            train, signs, targets, costs = unpack(problems, problem)
            if not trains_alike(problems, problem, last_centred):  # as relabellings do
                size, last_centred = centre(gram, train, centred, scratch), problem
            budget, trusted = problems.budget[problem], zero_of(batches)
            # Where descent fails more often than not, these regions' other folds and pairs will be as hard.
            if sweeps is not None and lead_of_descent >= 0:
                trusted = descend(centred, size, signs, targets, costs, copies, sweeps, beta, vectors)
                if budget:  # a solution that stays within it is also the solution with it
                    trusted = trusted * (_spent(beta, len(train)) <= budget)
            lead_of_descent += 1 if total(trusted) == width else -1
            if total(trusted) < width:
                trusted = solve_interior(centred, size, signs, targets, costs, budget, copies, beta, system, vectors)
                if total(trusted) == 0:
                    break
            balance(beta, len(train))
            bias = _bias(gram, train, signs, targets, costs, budget, beta, scratch)
            store(gram, problems, problem, beta, bias, trusted, own, decisions)


@kernel
def solve_multipliers(gram: NDArray[np.float64], problems: Problems) -> NDArray[np.float64]:
    """(problem, sample): beta, from which the weights follow. NaN if a problem does not converge."""
    found, most, copies = np.zeros((len(problems.pair), len(gram))), problems.train.shape[1], problems.copies
    centred, system, vectors = np.empty((most, most)), room_for_system(gram, most), np.empty((N_VECTORS, most * copies))
    for problem in range(len(problems.pair)):
        (train, signs, targets, costs), beta = unpack(problems, problem), np.empty(most)
        size, budget = centre(gram, train, centred, beta), problems.budget[problem]
        converged = solve_interior(centred, size, signs, targets, costs, budget, copies, beta, system, vectors)
        for i, sample in enumerate(train):
            found[problem, sample] = beta[i] if converged else np.nan
    return found


@in_place
def _spent(beta: LaneArray, n: int) -> Lanes:
    """The least that a regression spends. Its two multipliers of a sample could both grow."""
    spent = zero_of(beta)
    for i in range(n):
        spent += abs(beta[i])
    return spent


@in_place
def _bias(
    gram: LaneArray,
    train: Indices,
    signs: Vector,
    targets: Vector,
    costs: Vector,
    budget: float,
    beta: LaneArray,
    on_margin: LaneArray,
) -> Lanes:
    """Sample i would lie on its margin with the bias `on_margin[i]`.

    The hinge loss falls with a slope of the positive samples' total cost, and bends up by cost[i] at each of those.
    So the best bias is a weighted quantile. A budget sets two of them, the edges of the tube.
    """
    copies, positive_cost = len(signs) // len(train), 0.0
    for sample in range(len(train)):
        fitted = project(gram, train[sample], train, beta)
        for i in range(copies * sample, copies * (sample + 1)):
            on_margin[i] = targets[i] - fitted
            positive_cost += costs[i] * (signs[i] > 0)
    if budget:
        return (_quantile(on_margin, costs, budget) + _quantile(on_margin, costs, 2 * positive_cost - budget)) * 0.5
    return _quantile(on_margin, costs, positive_cost)


@in_place
def _quantile(values: LaneArray, costs: Vector, level: float) -> Lanes:
    """The value at which the costs of those up to it reach `level`.

    Where they reach it exactly, as when every multiplier is at a bound, this takes the midpoint, as LIBSVM does.
    """
    n = len(costs)
    flat = level * 2e-6  # above the rounding of a sum of costs, below any true difference of two such sums
    low = high = zero_of(values) + _FAR
    for i in range(n):
        excess = zero_of(values) - level
        for j in range(n):
            excess += (values[j] <= values[i]) * costs[j]
        low = choose(excess <= -flat, low, minimum(low, values[i]))
        high = choose(excess <= flat, high, minimum(high, values[i]))
    return (low + high) * 0.5
