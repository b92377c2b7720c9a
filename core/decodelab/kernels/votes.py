"""One against one: from the decision values of all pairs of classes to a class."""

import numpy as np
from numpy.typing import NDArray

from decodelab.kernels.compiler import kernel


@kernel
def elect(decisions: NDArray[np.float64], n_classes: int) -> NDArray[np.intp]:
    """For each row of (prediction, pair), the class with most votes. Of tied ones, that with the largest sum."""
    elected, votes, support = np.empty(len(decisions), np.intp), np.empty(n_classes), np.empty(n_classes)
    for row in range(len(decisions)):
        for label in range(n_classes):
            votes[label] = support[label] = 0
        pair = best = 0
        for first in range(n_classes):
            own_votes, own_support = votes[first], support[first]
            for second in range(first + 1, n_classes):
                value = decisions[row, np.uintp(pair)]
                own_votes, own_support, pair = own_votes + (value > 0), own_support + value, pair + 1
                votes[second] += value <= 0
                support[second] -= value
            votes[first], support[first] = own_votes, own_support
            if own_votes > votes[best] or (own_votes == votes[best] and own_support > support[best]):
                best = first
        elected[row] = best
    return elected
