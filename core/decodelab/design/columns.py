"""The sample table's columns as an analysis uses them: as levels, as numbers, or to select samples."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches

import numpy as np
import pandas as pd
from natsort import natsorted, ns
from numpy.typing import NDArray

from decodelab.datasets.dataset import Dataset
from decodelab.findings import InputError, make_input_error
from decodelab.io.tables.text import MISSING_VALUES
from decodelab.names import fits
from decodelab.phrases import format_quoted_list
from decodelab.utils.numbers import find_ambiguous_number, parse_number

type Selector = Mapping[str, list[str]]
"""The samples that have, in each of these columns, one of its values."""

SAMPLE = "sample"
"""A column that every table has: the row's number."""


class Columns:
    """Every method returns values for the dataset's `rows`."""

    def __init__(self, dataset: Dataset, added: Mapping[str, Mapping[str, str]]) -> None:
        self._table = dataset.samples.astype(str)
        self._regressors = dataset.info.regressors
        for name, value_of in added.items():
            if name.casefold() in {SAMPLE, *map(str.casefold, self._table.columns)}:
                raise make_input_error(
                    "column_exists", f"There is already a column “{name}”.", "Give the new one another name."
                )
            self._table[name] = self._table["condition"].map(_by_condition(name, value_of, dataset)).fillna("")
        self._known_cells: dict[str, pd.Series[str]] = {}
        self._known_levels: dict[str, pd.Categorical] = {}
        if SAMPLE not in self._table:
            self._table[SAMPLE] = self._table.index.astype(str)

    def has(self, name: str) -> bool:
        return name.casefold() in map(str.casefold, self._table.columns)

    @property
    def names(self) -> list[str]:
        return list(self._table.columns)

    def times(self, rows: NDArray[np.intp]) -> NDArray[np.float64] | None:
        """When each sample was within its run, by the column `onset` or else by the GLM."""
        if self.has("onset") and not np.isnan(onsets := self.numbers("onset", rows)).any():
            return onsets
        return np.array([self._regressors[row].centre for row in rows]) if self._regressors else None

    def levels(self, name: str, rows: NDArray[np.intp]) -> pd.Categorical:
        """In natural order, and with no value missing."""
        levels = self._levels(name)[rows].remove_unused_categories()
        self._require_values(name, rows, np.asarray(levels.isna()))
        return levels

    def numbers(self, name: str, rows: NDArray[np.intp]) -> NDArray[np.float64]:
        """NaN where there is no value."""
        cells = self._cells(name).iloc[rows].dropna()
        if wrong := next(((row, cell) for row, cell in cells.items() if parse_number(cell) is None), None):
            raise make_input_error(
                "not_a_number",
                f"“{name}” is “{wrong[1]}” in sample {wrong[0]}, which is not a number.",
                "Correct it, or choose another column.",
            )
        if unclear := find_ambiguous_number(cells.unique().tolist()):
            raise make_input_error(
                "not_a_number",
                f"In “{name}”, “{unclear}” may have a decimal mark or a thousands separator.",
                "Write all of these numbers with a decimal point and no other mark.",
            )
        return cells.map(parse_number).reindex(rows).to_numpy(np.float64)

    def all_numbers(self, name: str, rows: NDArray[np.intp]) -> NDArray[np.float64]:
        numbers = self.numbers(name, rows)
        self._require_values(name, rows, np.isnan(numbers))
        return numbers

    def regressors(self, name: str, rows: NDArray[np.intp]) -> NDArray[np.float64]:
        """(row, regressor): the column's numbers, or an indicator for each level. Runs are levels."""
        if self.holds_numbers(name, rows):
            return self.all_numbers(name, rows)[:, None]
        return pd.get_dummies(self.levels(name, rows)).to_numpy(np.float64)

    def holds_numbers(self, name: str, rows: NDArray[np.intp]) -> bool:
        """Mostly numbers means numbers with a slip, which `numbers` names."""
        cells = self._cells(name).iloc[rows].dropna()
        return cells.name not in ("run", "condition") and 2 * cells.map(parse_number).notna().sum() > len(cells)

    def variable(self, name: str, rows: NDArray[np.intp]) -> NDArray[np.float64]:
        """As `regressors`, but NaN where there is no value."""
        has_value = ~self.lack_values([name], rows)
        known = self.regressors(name, rows[has_value])
        values = np.full((len(rows), known.shape[1]), np.nan)
        values[has_value] = known
        return values

    def select(self, selector: Selector, rows: NDArray[np.intp]) -> NDArray[np.bool_]:
        chosen = np.ones(len(rows), bool)
        for name, patterns in selector.items():
            levels = self._levels(name)
            chosen &= levels[rows].isin(
                [level for pattern in patterns for level in self._matches(name, pattern, levels.categories)]
            )
        return chosen

    def lack_values(self, names: Iterable[str], rows: NDArray[np.intp]) -> NDArray[np.bool_]:
        lacking = np.zeros(len(rows), bool)
        for name in names:
            lacking |= self._cells(name).isna().to_numpy()[rows]
        return lacking

    def _cells(self, name: str) -> pd.Series[str]:
        if name not in self._known_cells:
            self._known_cells[name] = self._find_cells(name)
        return self._known_cells[name]

    def _find_cells(self, name: str) -> pd.Series[str]:
        found = [column for column in self._table.columns if column.casefold() == name.casefold()]
        if not found:
            raise _unknown("column", name, list(self._table.columns))
        cells = self._table[name if name in found else found[0]]
        return cells if cells.name == "condition" else cells.mask(cells.str.lower().isin(MISSING_VALUES))

    def _levels(self, name: str) -> pd.Categorical:
        if name not in self._known_levels:
            self._known_levels[name] = self._find_levels(name)
        return self._known_levels[name]

    def _find_levels(self, name: str) -> pd.Categorical:
        """Except in conditions, "Seen" is the same level as "seen", and "1.0" as "1"."""
        cells = self._cells(name)
        spellings = cells.dropna().value_counts().index
        if cells.name != "condition":
            commonest = {_identity(cell): cell for cell in spellings[::-1]}
            cells = cells.map({cell: commonest[_identity(cell)] for cell in spellings})
        levels = list(cells.dropna().unique())
        numbers = [value for value in map(parse_number, levels) if value is not None]
        if len(numbers) == len(levels):
            return pd.Categorical(cells, [levels[position] for position in np.argsort(numbers)])
        return pd.Categorical(cells, natsorted(levels, alg=ns.IGNORECASE))

    def _matches(self, name: str, pattern: str, levels: Iterable[str]) -> list[str]:
        if name.casefold() == "condition":
            return matching_conditions(pattern, list(levels))
        same = [level for level in levels if _identity(level) == _identity(pattern)]
        if matches := same or [level for level in levels if fits(level.casefold(), pattern.casefold())]:
            return matches
        raise _unknown(f"value of “{name}”", pattern, list(levels), "unknown_value")

    def _require_values(self, name: str, rows: NDArray[np.intp], missing: NDArray[np.bool_]) -> None:
        if missing.any():
            row = rows[missing][0]
            sample = f"sample {row} (“{self._table['condition'][row]}”, run {self._table['run'][row]})"
            raise make_input_error(
                "missing_value", f"“{name}” has no value in {sample}.", "Fill it in, or leave that out."
            )


def matching_conditions(pattern: str, conditions: list[str]) -> list[str]:
    if pattern in conditions:
        return [pattern]
    if matches := [condition for condition in conditions if fits(condition, pattern)]:
        return matches
    raise _unknown("condition", pattern, conditions)


def _by_condition(name: str, value_of: Mapping[str, str], dataset: Dataset) -> dict[str, str]:
    values: dict[str, str] = {}
    for pattern, value in value_of.items():
        for condition in matching_conditions(pattern, dataset.conditions):
            if values.setdefault(condition, value) != value:
                raise make_input_error(
                    "two_values",
                    f"“{condition}” gets two values of “{name}”: {format_quoted_list([values[condition], value])}.",
                    "Remove one of them.",
                )
    return values


def _identity(text: str) -> str | float:
    value = parse_number(text)
    return text.casefold() if value is None else value


def _unknown(what: str, given: str, known: list[str], code: str = "") -> InputError:
    by_lower_case = {name.lower(): name for name in known}
    guess = "".join(
        f"Did you mean “{by_lower_case[name]}”? " for name in get_close_matches(given.lower(), by_lower_case, 1)
    )
    return make_input_error(
        code or f"unknown_{what}",
        f"No {what} is called “{given}”.",
        f"{guess}The data have {format_quoted_list(known, 20)}.",
    )
