"""The cells of a factorial design, and its main effects and interactions."""

from dataclasses import dataclass
from functools import reduce
from itertools import combinations, product
from math import prod

import numpy as np
from numpy.typing import NDArray

from decodelab.design.columns import Columns
from decodelab.design.design import Design
from decodelab.findings import make_input_error
from decodelab.limits import MAX_CLASSES
from decodelab.phrases import format_quoted_list


@dataclass(frozen=True)
class Effects:
    cells: list[str]
    of_sample: NDArray[np.intp]
    projections: NDArray[np.float64]
    """(effect, cell, cell): what takes from the cells' patterns the part that is this effect."""


def effect_names(factors: list[str]) -> list[str]:
    return [" × ".join(factors[at] for at in involved) for involved in _involved(len(factors))]


def effects_of(design: Design, columns: Columns, factors: list[str]) -> Effects:
    """Without factors, the classes are the levels of the only one."""
    found = [columns.levels(factor, design.samples) for factor in factors]
    levels = [list(each.categories) for each in found] or [design.classes]
    shape = [len(own) for own in levels]
    if 1 in shape:
        message = f"“{factors[shape.index(1)]}” has the same value in all chosen samples."
        raise make_input_error("bad_factor", message, "Choose more conditions, or another factor.")
    if prod(shape) > MAX_CLASSES:
        message = f"The factors have {prod(shape):,} combinations of levels; the limit is {MAX_CLASSES}."
        raise make_input_error("too_large", message, "Choose columns of categories, not of numbers.")
    cells = [", ".join(cell) for cell in product(*levels)]
    of_sample = np.ravel_multi_index([each.codes for each in found] or [design.labels], shape)
    if empty := [name for cell, name in enumerate(cells) if cell not in of_sample]:
        message = f"No sample is of {format_quoted_list(empty, 4)}."
        raise make_input_error("bad_factor", message, "A MANOVA needs every combination of the factors' levels.")
    means = [np.full((n, n), 1 / n) for n in shape]
    projections = [
        reduce(np.kron, [np.eye(len(mean)) - mean if at in involved else mean for at, mean in enumerate(means)])
        for involved in _involved(len(shape))
    ]
    return Effects(cells, of_sample, np.array(projections))


def _involved(n_factors: int) -> list[tuple[int, ...]]:
    return [involved for order in range(1, n_factors + 1) for involved in combinations(range(n_factors), order)]
