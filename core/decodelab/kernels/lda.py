"""Shrunk linear discriminants for many regions, from their Gram matrices K.

With the residuals R around the class means, the covariance is estimated as a I + b RᵀR. By Woodbury's identity its
inverse is (I − b Rᵀ (a I + b R Rᵀ)⁻¹ R) / a, and R Rᵀ follows from K. So a class's weights, that inverse times its
mean, are again a sum of the training samples with multipliers beta.
"""

import numpy as np
from numpy.typing import NDArray

from decodelab.kernels.cholesky import factorise, room_for_system, solve
from decodelab.kernels.compiler import kernel, subroutine
from decodelab.kernels.lanes import LaneArray, Lanes, as_lanes, choose, minimum, width_of, zero_of, zeros_as
from decodelab.kernels.problems import (
    LOOSEST_TOLERANCE,
    Indices,
    Problems,
    is_open,
    project,
    rounding_error,
    unpack,
    write,
)

# An estimate below this is the rounding of 0: in single precision, and in double.
_LEAST_SHARES = (1e-3, 1e-6)


@kernel
def solve_discriminants(
    grams: NDArray[np.floating],
    n_features: NDArray[np.floating],
    regions: Indices,
    problems: Problems,
    decisions: NDArray[np.float64],
    n_classes: int,
    shrinkage: float,
) -> None:
    """A problem's targets are its classes, and its costs their weights. A `shrinkage` of 0 is to be estimated."""
    batches, most = as_lanes(grams), problems.train.shape[1]
    system, beta, scratch = room_for_system(batches, most), zeros_as(batches, (most,)), zeros_as(batches, (n_classes,))
    to_means, between = zeros_as(batches, (most, n_classes)), zeros_as(batches, (n_classes, n_classes))
    scores, zero = zeros_as(batches, (problems.test.shape[1], n_classes)), zero_of(batches)
    for batch in range(len(batches)):
        gram, own = batches[batch], regions[batch * width_of(batches) :]
        for problem in range(len(problems.pair)):
            if not is_open(problems, problem, own[0], decisions):
                continue
            train, _, targets, weights = unpack(problems, problem)
            n, labels, shares, priors = len(train), targets.astype(np.uintp), np.zeros(n_classes), np.zeros(n_classes)
            for i in range(n):
                shares[labels[i]] += 1
                priors[labels[i]] += weights[i]
            for label in range(n_classes):
                shares[label] = 1 / shares[label]
            size = _residual_gram(gram, train, labels, shares, to_means, between, system)
            a, b, trusted = _shrunk(system, n, as_lanes(n_features)[batch], shrinkage)
            for i in range(n):
                for j in range(i + 1):
                    system[i, j] = b * system[i, j]
                system[i, i] += a
            factorise(system, n)

            for label in range(n_classes):
                for i in range(n):
                    beta[i] = to_means[i, label] - between[labels[i], label]
                solve(system, beta, n)
                for other in range(n_classes):
                    scratch[other] = zero
                for i in range(n):
                    scratch[labels[i]] += beta[i] * shares[labels[i]]
                bias = zero + np.log(priors[label])
                for i in range(n):
                    beta[i] = (shares[label] * (labels[i] == label) - b * (beta[i] - scratch[labels[i]])) / a
                    bias -= 0.5 * to_means[i, label] * beta[i]
                trusted = trusted * (rounding_error(beta, n, size) <= LOOSEST_TOLERANCE)
                for i in range(problems.n_test[problem]):
                    scores[i, label] = project(gram, problems.test[problem, i], train, beta) + bias

            for i in range(problems.n_test[problem]):
                pair = 0
                for first in range(n_classes):
                    for second in range(first + 1, n_classes):
                        value = choose(trusted, scores[i, first] - scores[i, second], np.nan)
                        write(gram, value, own, problems.first_prediction[problem] + i, pair, decisions)
                        pair += 1


@subroutine
def _residual_gram(
    gram: LaneArray,
    train: Indices,
    labels: NDArray[np.uintp],
    shares: NDArray[np.float64],
    to_means: LaneArray,
    between: LaneArray,
    out: LaneArray,
) -> Lanes:
    """Write the dot products of samples with class means, `between` these, and R Rᵀ. Returns K's mean diagonal."""
    n, zero = len(train), zero_of(gram)
    size = zero
    for label in range(len(shares)):
        for i in range(n):
            to_means[i, label] = zero
        for other in range(len(shares)):
            between[label, other] = zero
    for i in range(n):
        size += gram[train[i], train[i]] * (1 / n)
        for j in range(n):
            to_means[j, labels[i]] += gram[np.uintp(train[i]), np.uintp(train[j])] * shares[labels[i]]
    for i in range(n):
        for label in range(len(shares)):
            between[labels[i], label] += to_means[i, label] * shares[labels[i]]
    for i in range(n):
        for j in range(i + 1):
            of_means = to_means[i, labels[j]] + to_means[j, labels[i]] - between[labels[i], labels[j]]
            out[i, j] = gram[np.uintp(train[i]), np.uintp(train[j])] - of_means
    return size


@subroutine
def _shrunk(residual_gram: LaneArray, n: int, n_features: Lanes, shrinkage: float) -> tuple[Lanes, Lanes, Lanes]:
    """a and b (Ledoit and Wolf 2004), and whether they can be trusted. Without any residuals the estimate is I."""
    zero, is_single = zero_of(residual_gram), width_of(residual_gram) > 1
    trace = zero
    for i in range(n):
        trace += residual_gram[i, i]
    # In units of the trace, as squares could overflow.
    on_diagonal = off_diagonal = zero
    per_trace = 1 / trace
    for i in range(n):
        on_diagonal += (residual_gram[i, i] * per_trace) * (residual_gram[i, i] * per_trace)
        for j in range(i):
            off_diagonal += (residual_gram[i, j] * per_trace) * (residual_gram[i, j] * per_trace)
    squared_norm = on_diagonal + 2 * off_diagonal
    error, distance = on_diagonal - squared_norm * (1 / n), squared_norm - 1 / n_features
    share = zero + shrinkage if shrinkage else choose(distance <= 0, 1, minimum(error / distance, 1))
    # Two residuals that mirror each other give no estimate of the error.
    is_known = (zero + 1) * (share >= _LEAST_SHARES[0 if is_single else 1]) if not shrinkage else zero + 1
    share, is_flat = choose(is_known, share, 1), (zero + 1) * (trace <= 0)
    a = choose(is_flat, 1, share * trace / (n * n_features))
    return a, (1 - share) * (1 / n), is_known * (1 - is_flat) if is_single else zero + 1
