"""What the solvers share: many problems on one Gram matrix K, each with multipliers beta that sum to 0.

A solver takes `grams` as (batch, sample, sample, lane) in float32, or as (region, sample, sample) in float64. It writes
the decision values of those `regions` into `decisions`, but leaves NaN where it cannot vouch for them.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decodelab.kernels.compiler import in_place, inlined
from decodelab.kernels.lanes import LaneArray, Lanes, choose, in_lane, rounding_of, width_of, zero_of

type Indices = NDArray[np.intp]
type Vector = NDArray[np.float64]

LOOSEST_TOLERANCE = 1e-3
"""In units of the margin, as LIBSVM's is."""


class Problems(NamedTuple):
    """One for each fold and pair of classes, padded to equal length."""

    n_train: Indices
    train: Indices
    signs: Vector
    targets: Vector
    costs: Vector
    """These three have `copies` entries for each training sample."""
    copies: int
    budget: Vector
    """0 for none."""
    n_test: Indices
    test: Indices
    first_prediction: Indices
    pair: Indices


@inlined
def unpack(problems: Problems, problem: int) -> tuple[Indices, Vector, Vector, Vector]:
    n = problems.n_train[problem]
    m = n * problems.copies
    return (
        problems.train[problem, :n],
        problems.signs[problem, :m],
        problems.targets[problem, :m],
        problems.costs[problem, :m],
    )


@inlined
def is_open(problems: Problems, problem: int, region: int, decisions: NDArray[np.float64]) -> bool:
    return np.isnan(decisions[region, problems.first_prediction[problem], problems.pair[problem]])


@inlined
def least(costs: Vector) -> float:
    """Numba's own `min` allocates."""
    smallest = costs[0]
    for i in range(len(costs)):
        smallest = min(smallest, costs[i])
    return smallest


@inlined
def trains_alike(problems: Problems, problem: int, other: int) -> bool:
    is_alike = other >= 0 and problems.n_train[problem] == problems.n_train[other]
    for i in range(problems.n_train[problem] if is_alike else 0):
        is_alike &= problems.train[problem, i] == problems.train[other, i]
    return is_alike


@in_place
def centre(gram: LaneArray, train: Indices, centred: LaneArray, means: LaneArray) -> Lanes:
    """Write K for the training samples as if their mean pattern were removed, plus trace / n² in every entry.

    Neither changes the solution, since sum(beta) = 0. Together they replace K's largest eigenvalue by a typical one.
    `means` receives each sample's dot product with the mean pattern. Returns the mean diagonal before centring.
    """
    n = len(train)
    share = 1 / n
    grand_mean = mean_diagonal = zero_of(gram)
    for i in range(n):
        row_sum = zero_of(gram)
        for j in range(n):
            centred[i, j] = gram[np.uintp(train[i]), np.uintp(train[j])]
            row_sum += centred[i, j]
        means[i] = row_sum * share
        grand_mean += means[i] * share
        mean_diagonal += centred[i, i] * share
    shift = grand_mean + (mean_diagonal - grand_mean) * share
    for i in range(n):
        row_shift = shift - means[i]
        for j in range(n):
            centred[i, j] = centred[i, j] - means[j] + row_shift
    return mean_diagonal


@in_place
def rounding_error(beta: LaneArray, n: int, size: Lanes) -> Lanes:
    """About how far rounding moves K beta, if K's diagonal had this `size` before or after centring."""
    squares = zero_of(beta) + 1
    for i in range(n):
        squares += (beta[i] * size) * (beta[i] * size)
    return 4 * rounding_of(beta) * sqrt(squares)


@in_place
def balance(beta: LaneArray, n: int) -> None:
    """Removing what is left of sum(beta) is the same as removing the mean pattern from each training sample."""
    excess = zero_of(beta)
    for i in range(n):
        excess += beta[i] * (1 / n)
    for i in range(n):
        beta[i] -= excess


@inlined
def project(gram: LaneArray, sample: int, train: Indices, beta: LaneArray) -> Lanes:
    value = zero_of(gram)
    for j in range(len(train)):
        value += gram[np.uintp(sample), np.uintp(train[j])] * beta[j]
    return value


@in_place
def store(
    gram: LaneArray,
    problems: Problems,
    problem: int,
    beta: LaneArray,
    bias: Lanes,
    trusted: Lanes,
    regions: Indices,
    decisions: NDArray[np.float64],
) -> None:
    """A test sample's decision value is its row of K times beta, plus the bias."""
    train = problems.train[problem, : problems.n_train[problem]]
    for i in range(problems.n_test[problem]):
        value = choose(trusted, project(gram, problems.test[problem, i], train, beta) + bias, np.nan)
        write(gram, value, regions, problems.first_prediction[problem] + i, problems.pair[problem], decisions)


@inlined
def write(
    gram: LaneArray, value: Lanes, regions: Indices, prediction: int, pair: int, decisions: NDArray[np.float64]
) -> None:
    for lane in range(min(width_of(gram), len(regions))):
        decisions[regions[lane], prediction, pair] = in_lane(value, lane)
