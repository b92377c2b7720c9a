"""Dot products of patterns in many overlapping regions, plain or whitened by the noise of a few samples."""

import numpy as np
from numpy.typing import NDArray

from decodelab.kernels import WIDTH
from decodelab.kernels.compiler import kernel, subroutine
from decodelab.kernels.gram import Regions, energies_of, slide
from decodelab.kernels.lanes import LaneArray, Lanes, as_lanes, lane_array, lane_storage, maximum, spread

type Floats = NDArray[np.float32]


@kernel
def voxel_rows(noise: NDArray[np.float64], patterns: NDArray[np.float64], scales: NDArray[np.float64]) -> Floats:
    """From (voxel, noise) and (pattern, voxel): each voxel's noise and scaled patterns, padded to whole lanes."""
    (n_voxels, n_noise), n_patterns = noise.shape, len(patterns)
    rows = lane_storage((n_voxels, -(-(n_noise + n_patterns) // WIDTH))).reshape(n_voxels, -1)
    for voxel in range(n_voxels):
        for column in range(n_noise):
            rows[voxel, column] = noise[voxel, column]
        for column in range(n_patterns):
            rows[voxel, n_noise + column] = patterns[column, voxel] * scales[voxel]
    return rows


@kernel
def pattern_products(
    rows: Floats, n_noise: int, n_train: int, n_test: int, shrinkage: float, regions: Regions
) -> tuple[Floats, Floats]:
    """Of Z Σ⁻¹ Zᵀ: (training pattern, test pattern, region), and the diagonal. A `shrinkage` of 0 is the oracle's.

    The axis of regions is padded to whole lanes.

    Each voxel's row holds its standardised noise R and then the patterns Z; Σ = ρ I + (1 − ρ) Rᵀ R. By Woodbury's
    identity, ρ Z Σ⁻¹ Zᵀ = Z Zᵀ − Z Rᵀ (R Rᵀ + c I)⁻¹ R Zᵀ with c = ρ / (1 − ρ). That is what remains of the Gram
    matrix of both once its first columns are eliminated, so no matrix of voxels by voxels is ever made.
    """
    width, n_regions, first_test = rows.shape[1], len(regions[0]) - 1, n_noise + n_train
    n_groups, n = -(-n_regions // WIDTH), first_test + n_test
    cross, squares = lane_storage((n_train, n_test, n_groups)), lane_storage((n_train + n_test, n_groups))
    cross_lanes, square_lanes = as_lanes(cross), as_lanes(squares)
    # The spare row and column keep a matrix's rows from sharing a cache set.
    gram, energies = lane_array((n + 3, width + 1)), energies_of(rows)
    for group in range(n_groups):
        slide(rows, energies, regions, group * WIDTH, n, gram)
        rho = _eliminate_noise(gram, n_noise, n, shrinkage) if n_noise else spread(1)
        for i in range(n_train + n_test):
            square_lanes[i, group] = gram[n_noise + i, n_noise + i] / rho
        for j in range(n_test):
            for i in range(n_train):
                cross_lanes[i, j, group] = gram[first_test + j, n_noise + i] / rho
    return cross.reshape(n_train, n_test, -1), squares.reshape(n_train + n_test, -1)


@subroutine
def _eliminate_noise(gram: LaneArray, n_noise: int, n: int, shrinkage: float) -> Lanes:
    """The first steps of an LDLᵀ factorisation, in place and four rows at a time. Returns ρ."""
    rho = spread(shrinkage)
    if not shrinkage:
        n_voxels = squares = spread(0)
        for i in range(n_noise):
            n_voxels += gram[i, i]
            squares += gram[i, i] * gram[i, i]
            for j in range(i):
                squares += gram[i, j] * gram[i, j] * 2
        total = maximum(squares + n_voxels * n_voxels, 1)
        rho = total / maximum((squares - n_voxels) * (n_noise + 1), total)
    for i in range(n_noise):
        gram[i, i] += rho / maximum(1 - rho, 1e-8)

    factors, inverse_pivots = lane_array((n_noise,)), lane_array((n_noise,))
    for j in range(n):
        n_done = min(j, n_noise)
        for k in range(n_done):
            factors[k] = gram[j, k] * inverse_pivots[k]
        for i in range(j, n, 4):
            a = b = c = d = spread(0)
            for k in range(n_done):
                a += gram[i, k] * factors[k]
                b += gram[i + 1, k] * factors[k]
                c += gram[i + 2, k] * factors[k]
                d += gram[i + 3, k] * factors[k]
            for offset, row_sum in enumerate((a, b, c, d)):
                gram[i + offset, j] -= row_sum
        if j < n_noise:
            inverse_pivots[j] = 1 / gram[j, j]
    return rho


@kernel
def sums_and_squares(values: Floats, regions: Regions) -> NDArray[np.float64]:
    """(2, region), from a value for each voxel."""
    starts, voxels = regions[:2]
    sums = np.zeros((2, len(starts) - 1))
    for region in range(len(starts) - 1):
        total = squares = 0.0
        for voxel in voxels[starts[region] : starts[region + 1]]:
            total += np.float64(values[voxel])
            squares += np.float64(values[voxel]) ** 2
        sums[0, region], sums[1, region] = total, squares
    return sums


@kernel
def to_angles(
    cross: Floats,
    squares: Floats,
    rows: Floats,
    means: Floats,
    mean_sums: NDArray[np.float64],
    centres: bool,
    regions: Regions,
) -> None:
    """Turn `cross` into 1 − cosine, or with `centres` into 1 − correlation.

    The products are of patterns less their voxels' `means`, which are put back in double precision. `mean_sums` are
    their `sums_and_squares`.
    """
    starts, voxels = regions[:2]
    n_train, n, n_regions = len(cross), len(squares), len(starts) - 1
    tiles, sums = as_lanes(rows.reshape(len(rows), -1, WIDTH)), lane_storage((2, rows.shape[1] // WIDTH))
    sum_tiles, flat = as_lanes(sums), sums.reshape(2, -1)
    with_means, totals = np.empty((n, n_regions)), np.empty((n, n_regions))
    for region in range(n_regions):
        own = voxels[starts[region] : starts[region + 1]]
        level, root = centres * mean_sums[0, region] / len(own), np.sqrt(len(own))
        for tile in range(tiles.shape[1]):
            plain = weighted = spread(0)
            for voxel in own:
                plain += tiles[voxel, tile]
                weighted += tiles[voxel, tile] * means[voxel]
            sum_tiles[0, tile], sum_tiles[1, tile] = plain, weighted
        of_means = mean_sums[1, region] - level * mean_sums[0, region]
        for i in range(n):
            with_means[i, region] = flat[1, i] - level * flat[0, i] + of_means / 2
            totals[i, region] = centres * flat[0, i] / root
    inverse_lengths = 1 / np.sqrt(squares[:, :n_regions] + 2 * with_means - totals * totals)
    for i in range(n_train):
        for j in range(n_train, n):
            for r in range(n_regions):
                whole = cross[i, j - n_train, r] + with_means[i, r] + with_means[j, r] - totals[i, r] * totals[j, r]
                cross[i, j - n_train, r] = 1 - whole * inverse_lengths[i, r] * inverse_lengths[j, r]
