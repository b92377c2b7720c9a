"""Taking out what is not of interest: confounds, each sample's mean, or the pattern that all conditions share."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from decodelab.decoding.steps.scaling import Patterns
from decodelab.design.design import Mask

Removal = Literal["nothing", "sample_mean", "common_pattern"]


def without_confounds(patterns: Patterns, confounds: NDArray[np.float64], train: Mask) -> Patterns:
    """Each voxel less what the (sample, regressor) `confounds` predict of it. Its mean stays."""
    centred = confounds - confounds[train].mean(axis=0)
    # What does not vary in training, such as the held-out run, has no slope.
    varying = centred[:, np.ptp(centred[train], axis=0) > 0]
    varying /= np.linalg.norm(varying[train], axis=0)
    slopes = np.linalg.pinv(varying[train], rcond=1e-10) @ patterns[train]
    return (patterns - varying @ slopes).astype(np.float32)


def removed_direction(removal: Removal, patterns: Patterns, train: Mask) -> NDArray[np.float64]:
    """The unit vector over the voxels that is projected out of every sample."""
    if removal == "sample_mean":
        direction = np.ones(patterns.shape[1])
    else:
        direction = patterns[train].mean(axis=0, dtype=np.float64)
    return direction / (np.linalg.norm(direction) or 1)
