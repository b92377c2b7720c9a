"""The sets of folds that a result reports: the overall one, each comparison, and each direction or cell."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from decodelab.design.columns import Columns
from decodelab.design.contexts import cell_name, set_name
from decodelab.design.design import Design, FoldSet
from decodelab.findings import make_input_error
from decodelab.limits import MAX_SETS
from decodelab.names import folder_name


class MatrixCell(BaseModel, frozen=True):
    """A set's place in a generalisation matrix."""

    matrix: str
    trained: str
    tested: str


@dataclass(frozen=True)
class Part:
    comparison: int
    folds: NDArray[np.intp]
    design: Design
    """Of those folds."""


@dataclass(frozen=True)
class ResultSet:
    name: str
    """Empty for the overall result."""
    label: str
    parts: list[Part]
    """Several only in the overall result of several comparisons, which is their mean."""
    is_reference: bool = False
    cell: MatrixCell | None = None
    folder: str = ""

    @property
    def is_mean(self) -> bool:
        return len(self.parts) > 1

    @property
    def design(self) -> Design:
        """Of a mean, that of its first comparison."""
        return self.parts[0].design


def result_sets(
    designs: list[Design], columns: Columns, generalise_over: str | None, *, has_scores: bool
) -> list[ResultSet]:
    """The first is the headline. Comparisons with different chance levels have no overall result."""
    by_comparison = [list(_sets_of(number, design)) for number, design in enumerate(designs)]
    wholes = [own[0] for own in by_comparison]
    sets = [result for own in by_comparison for result in own]
    if designs[0].name and has_scores and len({len(design.classes) for design in designs}) == 1:
        sets.insert(0, ResultSet("", "mean of the comparisons", [whole.parts[0] for whole in wholes]))
    if len(sets) > MAX_SETS:
        raise make_input_error(
            "too_large", f"There would be {len(sets):,} sets; the limit is {MAX_SETS:,}.", "Ask for fewer."
        )

    taken: set[str] = set()
    return [
        replace(
            result,
            folder=result.name and f"sets/{folder_name(result.name, taken)}/",
            cell=_cell(result, columns, generalise_over),
        )
        for result in sets
    ]


def _sets_of(comparison: int, design: Design) -> Iterator[ResultSet]:
    def part(folds: list[int]) -> list[Part]:
        return [Part(comparison, np.array(folds), design.of_folds(folds))]

    folds_of: dict[FoldSet, list[int]] = defaultdict(list)
    for position, fold in enumerate(design.folds):
        folds_of[fold.set].append(position)
    main = [fold_set for fold_set in folds_of if not fold_set.is_reference]
    label = set_name(design.name, main[0].name if len(main) == 1 else "all together")
    yield ResultSet(design.name, label, part(sorted(fold for fold_set in main for fold in folds_of[fold_set])))
    for fold_set, folds in folds_of.items():
        if fold_set.name and (fold_set.is_reference or len(main) > 1):
            name = set_name(design.name, fold_set.name)
            yield ResultSet(name, name, part(folds), fold_set.is_reference)


def _cell(result: ResultSet, columns: Columns, column: str | None) -> MatrixCell | None:
    """From the folds themselves, so that it holds for an edited design too."""
    design = result.design
    if not column or not design.test.any() or not design.train.any():
        return None
    trained, tested = (
        columns.levels(column, design.samples[side.any(axis=0)]).categories for side in (design.train, design.test)
    )
    name = cell_name(trained[0], tested[0])
    if len(trained) == len(tested) == 1 and result.name.endswith(name):
        return MatrixCell(
            matrix=result.name.removesuffix(name).removesuffix(", "), trained=trained[0], tested=tested[0]
        )
    return None
