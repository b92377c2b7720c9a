"""How far each sample lies from the mean of its class, in the data themselves."""

import numpy as np
from numpy.typing import NDArray

from decodelab.analysis.plan import Plan
from decodelab.design.association import Values, means_within
from decodelab.design.design import Design

_MOST_VOXELS = 1000


def some_patterns(plan: Plan, features: NDArray[np.intp] | slice) -> Values:
    """Of all samples, at enough of these features to stand for them."""
    patterns = np.asarray(plan.source.all_patterns)
    chosen = np.arange(patterns.shape[1])[features]
    return patterns[:, chosen[:: -(-len(chosen) // _MOST_VOXELS)]].astype(np.float64)


def scatter(patterns: Values, design: Design) -> Values:
    """The mean squared deviation of each of the design's samples. Each voxel's mean is 1, so all count alike."""
    patterns, classes = patterns[design.samples], np.unique(design.strata, return_inverse=True)[1]
    sizes = np.bincount(classes)[classes, None]
    squares = (patterns - means_within(patterns, classes)[classes]) ** 2 * sizes / np.maximum(sizes - 1, 1)
    return (squares / np.maximum(squares.mean(axis=0), 1e-300)).mean(axis=1)
