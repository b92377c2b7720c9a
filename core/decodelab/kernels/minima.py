"""The largest minimum over subjects, for many resamplings of their maps."""

import numpy as np
from numpy.typing import NDArray

from decodelab.kernels.compiler import kernel


@kernel
def largest_minima(
    maps: NDArray[np.float32], reaches: NDArray[np.uint64], picks: NDArray[np.int32]
) -> NDArray[np.float32]:
    """For each row of `picks`: the maximum over voxels of the minimum over those rows of `maps`.

    `reaches` has a bit for each voxel of each map, which says whether it reaches some floor. Only voxels that do so in
    every picked map are looked at, and few do. The result is −∞ if none does.
    """
    largest, common = np.full(len(picks), -np.inf, np.float32), np.empty(reaches.shape[1], np.uint64)
    for draw, rows in enumerate(picks):
        common[:] = ~np.uint64(0)
        for row in rows:
            for word in range(len(common)):
                common[word] &= reaches[row, word]
        for word, bits in enumerate(common):
            voxel = 64 * word
            while bits:
                if bits & np.uint64(1):
                    lowest = np.float32(np.inf)
                    for row in rows:
                        lowest = min(lowest, maps[row, voxel])
                        if lowest <= largest[draw]:
                            break
                    largest[draw] = max(largest[draw], lowest)
                bits >>= np.uint64(1)
                voxel += 1
    return largest
