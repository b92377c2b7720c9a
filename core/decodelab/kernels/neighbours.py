"""Lists of voxels for many regions at once."""

import numpy as np
from numpy.typing import NDArray

from decodelab.kernels.compiler import kernel


@kernel
def neighbours(
    lookup: NDArray[np.int32], centres: NDArray[np.intp], offsets: NDArray[np.intp]
) -> tuple[NDArray[np.intp], NDArray[np.uint32]]:
    """The mask voxels at `offsets` from each centre: where each centre's list starts, and all lists in a row.

    `lookup` is a flat, padded volume with each mask voxel's number, and -1 elsewhere.
    """
    starts = np.zeros(len(centres) + 1, np.intp)
    voxels = np.empty(len(centres) * len(offsets), np.uint32)
    count = np.uintp(0)  # unsigned indices need no check for being negative
    for region, centre in enumerate(centres):
        for offset in offsets:
            voxel = lookup[np.uintp(centre + offset)]
            voxels[count] = voxel
            count += np.uintp(voxel >= 0)
        starts[region + 1] = count
    return starts, voxels[:count]


@kernel
def renumber(voxels: NDArray[np.uint32], n_voxels: int) -> tuple[NDArray[np.intp], NDArray[np.uint32]]:
    """What `np.unique(voxels, return_inverse=True)` returns, without sorting."""
    position = np.zeros(n_voxels, np.uint32)
    for voxel in voxels:
        position[voxel] = 1
    used = np.flatnonzero(position)
    for index, voxel in enumerate(used):
        position[voxel] = index
    renumbered = np.empty_like(voxels)
    for index in range(len(voxels)):
        renumbered[index] = position[voxels[index]]
    return used, renumbered
