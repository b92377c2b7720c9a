"""Positive definite systems, in the first `n` rows and columns of a matrix. What is not definite becomes NaN."""

from math import sqrt

import numpy as np

from decodelab.kernels.compiler import inlined, subroutine
from decodelab.kernels.lanes import LaneArray, Lanes, by_kind, zero_of, zeros_as

type Four = tuple[Lanes, Lanes, Lanes, Lanes]

_TILE = 4
# Beyond this, LAPACK makes up for the cost of calling it. It cannot take lanes.
_MOST_BY_TILES = 64


@subroutine
def room_for_system(like: LaneArray, n: int) -> LaneArray:
    """An odd number of columns keeps the rows of a tile from sharing a place in the cache."""
    return zeros_as(like, (n + _TILE, (n + _TILE) | 1))


@subroutine
def factorise(matrix: LaneArray, n: int) -> None:
    """Overwrite the lower triangle with L of L Lᵀ, whose diagonal is stored as its reciprocal."""
    if n <= _MOST_BY_TILES:
        _by_tiles(matrix, n)
    else:
        _of_large(matrix, n)


def _of_large(matrix: LaneArray, n: int) -> None: ...


@subroutine
def _by_tiles(matrix: LaneArray, n: int) -> None:
    """The sixteen sums of a tile stay in registers, and need only eight loads for each sixteen products."""
    zero = zero_of(matrix)
    for i in range(n, n + -n % _TILE):
        for j in range(i + 1):
            matrix[i, j] = zero + (i == j) * 1.0
    for top in range(0, n, _TILE):
        for left in range(0, top + 1, _TILE):
            a = b = c = d = (zero, zero, zero, zero)
            for k in range(left):
                others = matrix[left, k], matrix[left + 1, k], matrix[left + 2, k], matrix[left + 3, k]
                a, b = _plus(a, matrix[top, k], others), _plus(b, matrix[top + 1, k], others)
                c, d = _plus(c, matrix[top + 2, k], others), _plus(d, matrix[top + 3, k], others)
            for row, sums in enumerate((a, b, c, d)):
                for column in range(_TILE if left < top else row + 1):
                    i, j = top + row, left + column
                    rest = matrix[i, j] - sums[column]
                    for k in range(left, j):
                        rest -= matrix[i, k] * matrix[j, k]
                    matrix[i, j] = 1 / sqrt(rest) if i == j else rest * matrix[j, j]


@inlined
def _plus(sums: Four, factor: Lanes, others: Four) -> Four:
    a, b, c, d = others
    return sums[0] + factor * a, sums[1] + factor * b, sums[2] + factor * c, sums[3] + factor * d


def _by_lapack(matrix: LaneArray, n: int) -> None:
    try:
        factor = np.linalg.cholesky(matrix[:n, :n])
    except Exception:  # Numba can catch nothing narrower
        matrix[0, 0] = np.nan
        return
    for i in range(n):
        for j in range(i):
            matrix[i, j] = factor[i, j]
        matrix[i, i] = 1 / factor[i, i]


by_kind(_of_large, lambda matrix, n: _by_tiles(matrix, n), _by_lapack)


@subroutine
def solve(factor: LaneArray, x: LaneArray, n: int) -> None:
    """Overwrite x with the solution of L Lᵀ x = x."""
    for i in range(n):
        x[i] = (x[i] - row_times(factor, i, x, i)) * factor[i, i]
    for done in range(n):
        i = n - 1 - done
        known = x[i] = x[i] * factor[i, i]
        for j in range(i):
            x[j] -= factor[i, j] * known


@inlined
def row_times(matrix: LaneArray, i: int, x: LaneArray, n: int) -> Lanes:
    """In two sums, as each addition must wait for the one before."""
    even = odd = zero_of(matrix)
    for j in range(n // 2):
        even += matrix[i, 2 * j] * x[2 * j]
        odd += matrix[i, 2 * j + 1] * x[2 * j + 1]
    return even + odd + matrix[i, n - 1] * x[n - 1] if n % 2 else even + odd
