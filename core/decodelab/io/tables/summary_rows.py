"""Detection of a spreadsheet's summary rows, such as "Total" or "Mean", which are no samples."""

from math import isclose
from statistics import fmean

from decodelab.io.tables.columns import is_summary_label
from decodelab.io.tables.text import MISSING_VALUES, Row, TextTable
from decodelab.utils.numbers import parse_number


def find_summary_rows(table: TextTable, condition_column: str, run_column: str) -> list[Row]:
    """Return the rows that have a summary label and cannot be samples. "sum" may also be a condition's name."""
    labelled = [row for row in table.rows if any(map(is_summary_label, row.cells.values()))]
    labelled_lines = {row.line for row in labelled}
    others = [row for row in table.rows if row.line not in labelled_lines]
    runs, conditions = {row.cells[run_column] for row in others}, table.get_cells(condition_column)

    def is_summary(row: Row) -> bool:
        condition, run = row.cells[condition_column], row.cells[run_column]
        if not others:
            return False
        if not condition or run.lower() in MISSING_VALUES or is_summary_label(run):
            # A column in which such a word is an ordinary value does not label a summary.
            labels = [column for column, cell in row.cells.items() if is_summary_label(cell)]
            return not any(_is_ordinary_value(table, column, row, run_column, runs) for column in labels)
        if conditions.count(condition) > 1:
            return False
        is_numeric = parse_number(condition) is not None
        if is_summary_label(condition):
            return run not in runs or _is_aggregate(row, others, run_column)
        return is_numeric and run not in runs and _is_aggregate(row, others, run_column)

    return list(filter(is_summary, labelled))


def _is_ordinary_value(table: TextTable, column: str, row: Row, run_column: str, runs: set[str]) -> bool:
    return any(other.cells[column] == row.cells[column] and other.cells[run_column] in runs for other in table.rows)


def _is_aggregate(row: Row, others: list[Row], run_column: str) -> bool:
    """Return whether each number in `row` is the sum, mean or count of its column in `others`."""
    for column, cell in row.cells.items():
        if (value := parse_number(cell)) is None:
            continue
        numbers = [number for other in others if (number := parse_number(other.cells[column])) is not None]
        tolerance = 0 if column == run_column and value.is_integer() else 0.006
        aggregates = (sum(numbers), fmean(numbers), len(numbers)) if numbers else ()
        if not any(isclose(value, aggregate, rel_tol=1e-4, abs_tol=tolerance) for aggregate in aggregates):
            return False
    return parse_number(row.cells[run_column]) is not None
