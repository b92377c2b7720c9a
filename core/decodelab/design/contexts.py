"""Which samples may train and which may be tested: cross-classification, and generalisation over a column."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from decodelab.design.columns import Columns, Selector
from decodelab.design.design import FoldSet, Mask, require_size
from decodelab.design.settings import DesignSettings
from decodelab.findings import make_input_error


@dataclass(frozen=True)
class Direction:
    set: FoldSet
    train: Mask
    test: Mask


def directions(
    settings: DesignSettings, columns: Columns, rows: NDArray[np.intp], donors: NDArray[np.intp] | None = None
) -> list[Direction]:
    """`donors` gives, for each of `rows`, the index of the one whose context it takes in a permutation."""
    contexts = list(_between_contexts(settings, columns, rows))
    if donors is not None:
        contexts = [Direction(context.set, context.train[donors], context.test[donors]) for context in contexts]
    if not settings.generalise_over:
        return contexts
    is_used = np.any([side for context in contexts for side in (context.train, context.test)], axis=0)
    levels = columns.levels(settings.generalise_over, rows[is_used])
    require_size(len(contexts) * len(levels.categories) ** 2, len(rows))
    codes = np.full(len(rows), -1)
    codes[is_used] = levels.codes
    return [
        Direction(
            FoldSet(set_name(context.set.name, cell_name(trained, tested)), context.set.is_reference),
            context.train & (codes == first),
            context.test & (codes == second),
        )
        for context in contexts
        for (first, trained), (second, tested) in product(enumerate(levels.categories), repeat=2)
    ]


def set_name(*parts: str) -> str:
    return ", ".join(filter(None, parts))


def cell_name(trained: str, tested: str) -> str:
    return f"{trained} to {tested}"


def context_names(settings: DesignSettings) -> tuple[str, str]:
    def name(selector: Selector) -> str:
        numbered = {
            column for column, values in selector.items() if not values[0][0].isalpha() and "*" not in values[0]
        }
        parts = [
            f"{column} " * (column in numbered) + " + ".join(values) for column, values in sorted(selector.items())
        ]
        return " & ".join(parts) or "the rest"

    return name(settings.train), name(settings.test)


def _between_contexts(settings: DesignSettings, columns: Columns, rows: NDArray[np.intp]) -> Iterator[Direction]:
    first, second = columns.select(settings.train, rows), columns.select(settings.test, rows)
    is_known = ~columns.lack_values([*settings.train, *settings.test], rows)
    if settings.train and not settings.test:
        second = ~first & is_known
    elif settings.test and not settings.train:
        first = ~second & is_known
    if np.array_equal(first, second) and first.any():
        yield Direction(FoldSet(), first, second)
        return

    names = context_names(settings)
    for name, side, verb in zip(names, (first, second), ("train", "test"), strict=True):
        if not side.any():
            raise make_input_error(
                "empty_context",
                f"None of the chosen samples is in “{name}”, so there is nothing to {verb} on.",
                "Check that the classes hold conditions of both contexts.",
            )
    yield Direction(FoldSet(cell_name(*names)), first, second)
    if settings.both_directions:
        yield Direction(FoldSet(cell_name(*names[::-1])), second, first)
    if settings.within_context:
        for name, side in zip(names, (first, second), strict=True):
            yield Direction(FoldSet(f"within {name}", is_reference=True), side, side)
