"""Kendall's tau-a of many rows with a few."""

import numpy as np
from numpy.typing import NDArray

from decodelab.kernels.compiler import kernel, subroutine


@kernel
def tau_a(values: NDArray[np.float64], orders: NDArray[np.intp], ranks: NDArray[np.intp]) -> NDArray[np.float64]:
    """(row, model), in n log n steps. `orders` sorts each row of `values`, and `ranks` are whole numbers from 1.

    Cells are visited in ascending order. A Fenwick tree counts the earlier ones that a model ranks lower or higher.
    """
    n = values.shape[1]
    taus, tree = np.empty((len(values), len(ranks))), np.empty(n + 1, np.intp)
    for row, order in enumerate(orders):
        for model, own in enumerate(ranks):
            tree[:], n_entered, surplus = 0, 0, 0
            for cell in order:
                # Equal values enter together, and so are not compared with each other.
                while values[row, order[n_entered]] < values[row, cell]:
                    node = own[order[n_entered]]
                    while node <= n:
                        tree[node] += 1
                        node += node & -node
                    n_entered += 1
                surplus += _count_up_to(tree, own[cell] - 1) - (n_entered - _count_up_to(tree, own[cell]))
            taus[row, model] = surplus / (n * (n - 1) / 2)
    return taus


@subroutine
def _count_up_to(tree: NDArray[np.intp], rank: int) -> int:
    count = 0
    while rank:
        count += tree[rank]
        rank &= rank - 1
    return count
