"""What a voxel gains from the connected voxels around it. `neighbours` is (voxel, 6), with -1 for none."""

import numpy as np
from numpy.typing import NDArray

from decodelab.kernels.compiler import kernel


@kernel
def merge_tree(order: NDArray[np.intp], neighbours: NDArray[np.int32]) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Voxels come in `order`, and each becomes the head of the clusters that it touches.

    Returns, by place in `order`, the place of the next head above it or else -1, and its cluster's size on arrival.
    """
    place = np.full(len(neighbours), -1, np.int32)
    parents, sizes = np.full(len(order), -1, np.int32), np.ones(len(order), np.int32)
    heads = np.arange(len(order), dtype=np.int32)
    for at in range(len(order)):
        place[order[at]] = at
        for neighbour in neighbours[order[at]]:
            if neighbour < 0 or place[neighbour] < 0:
                continue
            head = place[neighbour]
            while heads[head] != head:
                heads[head] = heads[heads[head]]
                head = heads[head]
            if head != at:
                heads[head] = parents[head] = at
                sizes[at] += sizes[head]
    return parents, sizes


@kernel
def tfce(heights: NDArray[np.float32], parents: NDArray[np.int32], sizes: NDArray[np.int32]) -> NDArray[np.float64]:
    """The integral of √extent · height² up to each of the descending `heights` (Smith and Nichols 2009).

    A cluster's extent changes only where a voxel joins it, so no step size is needed.
    """
    scores = np.empty(len(heights))
    for at in range(len(heights) - 1, -1, -1):
        parent = parents[at]
        floor, below = (np.float64(heights[parent]), scores[parent]) if parent >= 0 else (0.0, 0.0)
        scores[at] = below + np.sqrt(sizes[at]) * (np.float64(heights[at]) ** 3 - floor**3) / 3
    return scores


@kernel
def last_heads(parents: NDArray[np.int32]) -> NDArray[np.int32]:
    """A number for each cluster."""
    heads = np.arange(len(parents), dtype=np.int32)
    for at in range(len(parents) - 1, -1, -1):
        if parents[at] >= 0:
            heads[at] = heads[parents[at]]
    return heads
