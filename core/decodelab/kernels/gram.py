"""Gram matrices: the dot products of all pairs of samples over a region's voxels."""

import numpy as np
from numpy.typing import NDArray

from decodelab.kernels import WIDTH
from decodelab.kernels.compiler import inlined, kernel, subroutine
from decodelab.kernels.lanes import LaneArray, Lanes, as_lanes, lane_array, lane_storage, spread, transpose

type Regions = tuple[NDArray[np.intp], NDArray[np.uint32], NDArray[np.intp], NDArray[np.uint32]]
"""A block's starts and voxels, and their `changes`."""

_ROWS_AT_ONCE = 8
# A Gram matrix is summed anew once this little is left of the largest that it was updated from.
_LEAST_SHARE_LEFT = 0.1


@kernel
def centred_voxel_rows(patterns: NDArray[np.float32], reference: NDArray[np.intp]) -> NDArray[np.float32]:
    """Turn (sample, voxel) into (voxel, sample), less each voxel's mean over any `reference` samples.

    A large mean would use up float32's digits in a Gram matrix. Rows are padded with zeros to whole lanes.
    """
    n_samples, n_voxels = patterns.shape
    means = np.zeros(n_voxels)
    for sample in reference:
        for voxel in range(n_voxels):
            means[voxel] += patterns[sample, voxel]
    n_tiles = -(-n_samples // WIDTH)
    rows = lane_storage((n_voxels, n_tiles)).reshape(n_voxels, n_tiles * WIDTH)
    for voxel in range(n_voxels):
        mean = np.float32(means[voxel] / max(1, len(reference)))
        for sample in range(n_samples):
            rows[voxel, sample] = patterns[sample, voxel] - mean
    return rows


@kernel
def energies_of(rows: NDArray[np.float32]) -> NDArray[np.float64]:
    """What each voxel adds to the trace of a Gram matrix."""
    energies = np.zeros(len(rows))
    for voxel in range(len(rows)):
        for sample in range(rows.shape[1]):
            energies[voxel] += np.float64(rows[voxel, sample]) ** 2
    return energies


@kernel
def changes(
    starts: NDArray[np.intp], voxels: NDArray[np.uint32], n_voxels: int
) -> tuple[NDArray[np.intp], NDArray[np.uint32]]:
    """For region r, the voxels that the one before it lacks (list 2r) and those that only that has (list 2r + 1)."""
    bounds, changed = np.zeros(2 * len(starts) - 1, np.intp), np.empty(2 * len(voxels) + 1, np.uint32)
    last_in, count = np.full(n_voxels, -2, np.int32), np.uintp(0)
    for region in range(len(starts) - 1):
        for voxel in voxels[starts[region] : starts[region + 1]]:
            changed[count] = voxel
            count += np.uintp(last_in[voxel] != region - 1)
            last_in[voxel] = region
        bounds[2 * region + 1] = count
        for voxel in voxels[starts[max(region - 1, 0)] : starts[region]]:
            changed[count] = voxel
            count += np.uintp(last_in[voxel] != region)
        bounds[2 * region + 2] = count
    return bounds, changed[:count]


@kernel
def lane_grams(
    rows: NDArray[np.float32], energies: NDArray[np.float64], regions: Regions, first: int, out: NDArray[np.float32]
) -> None:
    """Fill (batch, sample, sample, lane) `out` with the Gram matrices of the regions from `first` on."""
    for batch, gram in enumerate(as_lanes(out)):
        slide(rows, energies, regions, first + batch * WIDTH, len(gram), gram)


@subroutine
def slide(
    rows: NDArray[np.float32], energies: NDArray[np.float64], regions: Regions, first: int, n: int, gram: LaneArray
) -> None:
    """Write the Gram matrices of `WIDTH` regions over the first `n` samples. Spare lanes repeat the last region.

    Neighbouring spheres share most voxels. So each takes its neighbour's sums, adds what it gains and subtracts what
    it loses. While summing, the lanes hold samples; a transposition then puts the regions there.
    """
    starts, voxels, bounds, changed = regions
    tiles, squares = as_lanes(rows.reshape(len(rows), -1, WIDTH)), lane_array((_ROWS_AT_ONCE, 2, WIDTH))
    is_fresh = _where_to_start_afresh(energies, regions, first)
    for tile in range(tiles.shape[1]):
        for top in range(tile * WIDTH, n, _ROWS_AT_ONCE):
            for lane in range(WIDTH):
                region = min(first + lane, len(starts) - 2)
                if is_fresh[lane]:
                    own = _gram_rows(rows, tiles, voxels, starts[region], starts[region + 1], top, tile)
                    for row in range(_ROWS_AT_ONCE):
                        squares[row, 0, lane] = own[row]
                else:
                    gained = _gram_rows(rows, tiles, changed, bounds[2 * region], bounds[2 * region + 1], top, tile)
                    lost = _gram_rows(rows, tiles, changed, bounds[2 * region + 1], bounds[2 * region + 2], top, tile)
                    for row in range(_ROWS_AT_ONCE):
                        squares[row, 0, lane] = squares[row, 0, lane - 1] + (gained[row] - lost[row])
            for i in range(top, min(top + _ROWS_AT_ONCE, n)):
                transpose(squares[i - top])
                for j in range(tile * WIDTH, min((tile + 1) * WIDTH, i + 1)):
                    gram[i, j] = gram[j, i] = squares[i - top, 0, j - tile * WIDTH]


@subroutine
def _where_to_start_afresh(energies: NDArray[np.float64], regions: Regions, first: int) -> NDArray[np.bool_]:
    """Where that is less work, or where the rounding of what was subtracted would weigh on the rest."""
    starts, voxels, bounds, changed = regions
    is_fresh, trace, largest = np.ones(WIDTH, np.bool_), 0.0, 0.0
    for region in range(first, min(first + WIDTH, len(starts) - 1)):
        gained, lost, end = bounds[2 * region], bounds[2 * region + 1], bounds[2 * region + 2]
        if region > first and end - gained < starts[region + 1] - starts[region]:
            trace += _sum_at(energies, changed, gained, lost) - _sum_at(energies, changed, lost, end)
            is_fresh[region - first] = trace <= _LEAST_SHARE_LEFT * largest
        if is_fresh[region - first]:
            trace = largest = _sum_at(energies, voxels, starts[region], starts[region + 1])
        largest = max(largest, trace)
    return is_fresh


@inlined
def _sum_at(values: NDArray[np.float64], voxels: NDArray[np.uint32], start: int, stop: int) -> float:
    total = 0.0
    for at in range(start, stop):
        total += values[voxels[np.uintp(at)]]
    return total


@inlined
def _gram_rows(
    rows: NDArray[np.float32], tiles: LaneArray, voxels: NDArray[np.uint32], start: int, stop: int, i: int, tile: int
) -> tuple[Lanes, ...]:
    """One tile of the rows from `i` on, over some of `voxels`. `tiles` is `rows` seen as lanes.

    The sums stay in registers while the voxels pass by, so these need not be copied together, as they must for BLAS.
    """
    a = b = c = d = e = f = g = h = spread(0)
    for at in range(start, stop):
        voxel = voxels[np.uintp(at)]
        values = tiles[voxel, tile]
        a += values * rows[voxel, i]
        b += values * rows[voxel, i + 1]
        c += values * rows[voxel, i + 2]
        d += values * rows[voxel, i + 3]
        e += values * rows[voxel, i + 4]
        f += values * rows[voxel, i + 5]
        g += values * rows[voxel, i + 6]
        h += values * rows[voxel, i + 7]
    return a, b, c, d, e, f, g, h


@kernel
def double_grams(
    rows: NDArray[np.floating], starts: NDArray[np.intp], voxels: NDArray[np.uint32], regions: NDArray[np.intp]
) -> NDArray[np.float64]:
    """(region, sample, sample), from (voxel, sample) `rows`."""
    grams = np.empty((len(regions), rows.shape[1], rows.shape[1]))
    for at, region in enumerate(regions):
        patterns = np.empty((starts[region + 1] - starts[region], rows.shape[1]))
        for position, voxel in enumerate(voxels[starts[region] : starts[region + 1]]):
            for sample in range(rows.shape[1]):
                patterns[position, sample] = rows[voxel, sample]
        np.dot(patterns.T, patterns, grams[at])
    return grams
