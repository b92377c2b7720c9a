"""What a measure provides."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from decodelab.decoding.predictions import Predictions
from decodelab.design.checks import name_folds
from decodelab.design.design import Design
from decodelab.names import file_word, unique
from decodelab.phrases import format_quoted_list, noun, score_text
from decodelab.settings import Predicts

type Values = NDArray[np.float64]
type Cells = dict[str, ArrayLike]
"""Columns of a table with a row for each of a measure's values in one region."""
Plot = Literal["bars", "matrix", "roc", "strips", "scatter", "table", "rdm"]


@dataclass(frozen=True)
class Measure:
    name: str
    label: str
    help: str
    score: Callable[[Any], NDArray[Any]]
    """From a method's outcome, such as `Predictions`.

    (region,); with `cells`, (region, cell); if `per_voxel`, (voxel of the block, cell).
    """
    unit: str = "%"
    chance: Callable[[Design], float | None] | None = None
    """For a measure that says how well the model did. Higher must be better."""
    obstacle: Callable[[Design], str | None] = lambda _design: None
    """Why a design cannot define this measure."""
    predicts: Predicts | None = "classes"
    """None if it suits both classes and values."""
    cells: Callable[[Design], Cells] | None = None
    plot: Plot = "bars"
    per_voxel: bool = False
    needs: Literal["predictions", "log_odds", "linear_model", "selection", "nothing", "regions"] = "predictions"
    average: Callable[[list[Values]], Values] = lambda values: np.mean(values, axis=0)
    """Over comparisons."""
    favours_large_classes: bool = False
    is_symmetric: bool = False
    """Whether it stays the same when classes swap their names."""
    family: Measure | None = None
    """The measure that settings name, if it stands for several: one for each model RDM or effect."""
    member: str = ""

    @property
    def asked_as(self) -> str:
        return (self.family or self).name

    @property
    def suits(self) -> list[Predicts]:
        if self.needs == "regions":
            return list(get_args(Predicts))
        return [self.predicts] if self.predicts else ["classes", "values"]

    @property
    def noun(self) -> str:
        return noun(self.label)

    @property
    def is_score(self) -> bool:
        """Whether it says in one number how well the model did."""
        return bool(self.chance and not self.cells)

    @property
    def needs_predictions(self) -> bool:
        return self.needs in ("predictions", "log_odds")

    def n_values(self, design: Design) -> int:
        return np.size(next(iter(self.cells(design).values()))) if self.cells else 1

    def format(self, value: float) -> str:
        return score_text(value, self.unit)

    def evaluate(self, outcome: Any) -> Values:
        values = np.array(self.score(outcome), np.float64)
        if self.needs_predictions:
            values[outcome.is_undefined] = np.nan
        return values

    def for_each(self, members: list[str]) -> list[Measure]:
        """One measure for each column of a score that is (region, member)."""
        taken: set[str] = set()
        return [
            replace(
                self,
                name=unique(f"{self.name}_{file_word(member)}", taken, "{}_{}"),
                label=f"{self.label}: {member}",
                score=partial(_column, self, column),
                family=self,
                member=member,
            )
            for column, member in enumerate(members)
        ]

    def by_fold(self) -> Measure:
        """The same in each fold by itself, with NaN where a fold cannot define it."""
        return replace(
            self,
            name=f"{self.name}_by_fold",
            label=f"{self.label} by fold",
            score=partial(_score_by_fold, self),
            cells=partial(_cells_by_fold, self),
        )


def _column(measure: Measure, column: int, outcome: Any) -> Values:
    return measure.score(outcome)[:, column]


def _score_by_fold(measure: Measure, predictions: Predictions) -> Values:
    folds = (predictions.of_folds(np.array([fold])) for fold in range(predictions.design.n_folds))
    undefined = np.full(len(predictions.decisions), np.nan)
    return np.column_stack([undefined if measure.obstacle(fold.design) else measure.evaluate(fold) for fold in folds])


def _cells_by_fold(measure: Measure, design: Design) -> Cells:
    cells = measure.cells(design) if measure.cells else {}
    folds = np.repeat(fold_numbers(design), measure.n_values(design))
    return {"fold": folds} | {name: np.tile(column, design.n_folds) for name, column in cells.items()}


def fold_numbers(design: Design) -> NDArray[np.intp]:
    """As users see them: from 1, over the whole analysis."""
    return np.array([fold.number + 1 for fold in design.folds])


def prediction_cells(design: Design) -> Cells:
    true = design.labels[design.prediction_samples]
    return {
        "fold": fold_numbers(design)[design.prediction_folds],
        "sample": design.samples[design.prediction_samples],
        "true": np.array(design.classes)[true] if design.classes else true,
    }


def class_by_class(design: Design, rows: str, columns: str) -> Cells:
    return {rows: np.repeat(design.classes, len(design.classes)), columns: np.tile(design.classes, len(design.classes))}


def one_in_classes(design: Design) -> float:
    return 100 / len(design.classes)


def needs_all_classes(design: Design) -> str | None:
    lacking = [name for name, count in zip(design.classes, design.test_counts.sum(axis=0), strict=True) if not count]
    return f"needs test samples of every class, and {format_quoted_list(lacking)} has none" if lacking else None


def needs_two_classes(design: Design) -> str | None:
    if len(design.classes) != 2:
        return f"is defined for two classes, and there are {len(design.classes)}"
    return needs_all_classes(design)


def needs_all_classes_in_each_fold(design: Design) -> str | None:
    lacking = design.test_counts == 0
    return (
        f"is scored within each fold, but a class is missing from {name_folds(design, lacking)}"
        if lacking.any()
        else None
    )
