"""How closely a variable goes with the labels."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import orth
from scipy.special import fdtrc

type Values = NDArray[np.float64]


@dataclass(frozen=True)
class Association:
    share: float
    """Of the variance. With several dimensions on both sides, the mean over those that they can share."""
    p: float


def association(first: Values, second: Values, strata: NDArray[np.intp]) -> Association:
    """Of two (sample, dimension) arrays within strata, by Pillai's trace. For one dimension, that is the F test."""
    distinct, strata = np.unique(strata, return_inverse=True)
    bases = [_basis(values, strata) for values in (first, second)]
    fewer, more = sorted(basis.shape[1] for basis in bases)
    left = len(strata) - len(distinct) - more
    if not fewer or left < 1:
        return Association(0, 1)
    share = min(float(((bases[0].T @ bases[1]) ** 2).sum()) / fewer, 1 - 1e-12)
    return Association(share, float(fdtrc(fewer * more, fewer * left, left / more * share / (1 - share))))


def means_within(values: Values, units: NDArray[np.intp]) -> Values:
    """(unit, dimension), for units that are numbered from 0 without gaps."""
    sums = np.zeros((units.max() + 1, values.shape[1]))
    np.add.at(sums, units, values)
    return sums / np.bincount(units)[:, None]


def _basis(values: Values, strata: NDArray[np.intp]) -> Values:
    centred = values - means_within(values, strata)[strata]
    varies = np.abs(centred).max(axis=0) > 1e-9 * np.abs(values).max(axis=0)
    return orth(centred[:, varies], rcond=1e-9) if varies.any() else centred[:, :0]
