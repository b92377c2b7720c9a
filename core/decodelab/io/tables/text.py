"""Parsing of delimited text and workbooks, with any usual separator, encoding, title rows and empty rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from decodelab.findings import InputError, make_input_error
from decodelab.io.files import decode_text
from decodelab.io.tables.columns import (
    KEY_COLUMNS,
    SUGGESTED_CONDITION_COLUMNS,
    SUGGESTED_RUN_COLUMNS,
    normalize_column_name,
)
from decodelab.io.tables.workbook import Lines, is_workbook, read_sheets
from decodelab.limits import MAX_TABLE_BYTES, MAX_TABLE_CELLS
from decodelab.phrases import format_list, format_quoted_list
from decodelab.utils.numbers import parse_number

MISSING_VALUES = {"", "n/a", "na", "nan", "null", "#n/a"}
MAX_TITLE_LINES = 50

# Semicolons precede commas, which are decimal marks in a semicolon-separated file.
_SEPARATORS = "\t;,| "
# A spreadsheet evaluates a cell with this prefix as a formula, unless the cell is a number.
FORMULA_START = r"(?=[=+\-@\t\r])(?![+-]\d+(\.\d+)?([eE][+-]?\d+)?$)"
_USUAL_COLUMNS = {
    normalize_column_name(name)
    for names in (*KEY_COLUMNS.values(), SUGGESTED_CONDITION_COLUMNS, SUGGESTED_RUN_COLUMNS)
    for name in names
}


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]


@dataclass(frozen=True)
class TextTable:
    name: str
    rows: list[Row]

    @property
    def columns(self) -> list[str]:
        return list(self.rows[0].cells)

    def has(self, column: str) -> bool:
        return column in self.rows[0].cells

    def get_cells(self, column: str) -> list[str]:
        return [row.cells[column] for row in self.rows]

    def make_row_error(self, row: Row, problem: str, remedy: str) -> InputError:
        return make_input_error("bad_table", f"{self.name}, line {row.line}: {problem}.", remedy)


def format_lines(rows: Sequence[Row]) -> str:
    """Return the rows' line numbers, as in "lines 2, 5 and 9"."""
    return f"{'line' if len(rows) == 1 else 'lines'} {format_list(sorted(row.line for row in rows), 6)}"


def parse_number_cell(table: TextTable, row: Row, column: str) -> float:
    """Return the cell's number, or NaN for a missing value."""
    cell = row.cells[column]
    value = float("nan") if cell.lower() in MISSING_VALUES else parse_number(cell)
    if value is None:
        raise table.make_row_error(row, f"“{column}” is “{cell}”, which is not a number", "Correct it.")
    return value


def strip_formula_guard(text: str) -> str:
    """Remove the leading apostrophe that prevents a spreadsheet from evaluating the text."""
    return re.sub(f"^'{FORMULA_START}", "", text)


def require_table_size(name: str, n_bytes: int) -> None:
    if n_bytes > MAX_TABLE_BYTES:
        raise make_input_error(
            "too_large", f"{name} exceeds {MAX_TABLE_BYTES >> 20} MB.", "Remove unused rows and columns."
        )


def read_table_file(path: Path) -> bytes:
    if not path.is_file():
        raise make_input_error("missing_file", f"The table {path.name} is missing.", "Check its name and directory.")
    require_table_size(path.name, path.stat().st_size)
    return path.read_bytes()


def parse_table(
    content: bytes, name: str, required: Sequence[str], known: Sequence[str], *, header_row: int | None = None
) -> TextTable:
    """Parse a table that has the `required` columns. Columns without a header are dropped.

    Parameters
    ----------
    content
        Delimited text or an .xlsx workbook.
    name
        The file name, for error messages.
    required
        Lowercase column names that identify the header row.
    known
        Lowercase names of the columns whose headers are converted to lowercase.
    header_row
        The header's line number, from 1. If None, it is detected.
    """
    lines = find_table_lines(content, required, header_row=header_row)
    if lines is None:
        columns = f"{'column' if len(required) == 1 else 'columns'} {format_quoted_list(required)}"
        location = f" at header_row={header_row}" if header_row else ""
        raise make_input_error(
            "bad_table",
            f"{name} has no header row with the {columns}{location}.",
            "Use these column names, and save the table as CSV, tab-separated text or .xlsx.",
        )
    return build_table(name, lines, known)


def build_table(name: str, lines: Lines, known: Sequence[str] = (), *, keep_unnamed: bool = False) -> TextTable:
    """Build a table from lines of which the first is the header.

    With `keep_unnamed`, a non-empty column without a header is named by its position, as in "(column 1)".
    """
    (_, header), *body = lines
    if len(body) * len(header) > MAX_TABLE_CELLS:
        raise make_input_error(
            "too_large", f"{name} has over {MAX_TABLE_CELLS:,} cells.", "Remove unused rows and columns."
        )
    # Concatenated tables repeat their header.
    lowercase_header = [column.lower() for column in header]
    body = [(line, cells) for line, cells in body if [cell.lower() for cell in cells] != lowercase_header]
    columns = [column.lower() if column.lower() in known else column for column in header]
    if keep_unnamed:
        filled = {index for _, cells in body for index, cell in enumerate(cells) if cell}
        columns = [
            column or (f"(column {index + 1})" if index in filled else "") for index, column in enumerate(columns)
        ]
    if duplicates := [column for column, count in Counter(columns).items() if column and count > 1]:
        raise make_input_error(
            "bad_table", f"{name} has the column {format_quoted_list(duplicates)} twice.", "Rename or remove one."
        )
    table = TextTable(name, [])
    for line, cells in body:
        padded = cells + [""] * (len(columns) - len(cells))
        row = Row(line, {column: cell for column, cell in zip(columns, padded, strict=False) if column})
        if any(cells[len(columns) :]):
            raise table.make_row_error(
                row, "there are more cells than columns", "Put quotes around text that contains the separator."
            )
        table.rows.append(row)
    if not table.rows:
        raise make_input_error("bad_table", f"{name} has a header but no rows.", "Add a row for each sample.")
    return table


def is_unnamed_column(column: str) -> bool:
    """Return whether `build_table` generated this column name."""
    return bool(re.fullmatch(r"\(column \d+\)", column))


def find_table_lines(content: bytes, required: Sequence[str], *, header_row: int | None = None) -> Lines | None:
    """Return the non-empty lines from the header on, or None if no line has the `required` lowercase cells."""
    tables = []
    for lines in iter_line_splits(content):
        starts = [
            index
            for index, (line, cells) in enumerate(lines)
            if header_row in (None, line) and set(required) <= {cell.lower() for cell in cells}
        ]
        if starts:
            tables.append(lines[starts[0] :])
            if not is_workbook(content):
                break
    return _select_single_table(tables)


def detect_table_lines(content: bytes, *, header_row: int | None = None, expected: Sequence[str] = ()) -> Lines | None:
    """Return the non-empty lines from the header on, for a table of two or more columns with unknown names.

    The header is the line with the most `expected` and usual column names. If no line has any, it is the last line
    of distinct names before the first line that contains a number.
    """
    names = _USUAL_COLUMNS | set(map(normalize_column_name, expected))
    candidates = []
    for lines in iter_line_splits(content):
        if (start := _find_header_index(lines, names, header_row)) is not None:
            candidates.append((_count_names(lines[start][1], names), lines[start:]))
    if not candidates:
        return None
    best_count = max(count for count, _ in candidates)
    if is_workbook(content):
        tables = [lines for count, lines in candidates if count == best_count]
        return _select_single_table(tables) if best_count else tables[0]
    # Spaces also split headers such as "Run number", so any other separator that yields a known name is preferred.
    return next(lines for count, lines in candidates if count or not best_count)


def detect_header(content: bytes, *, header_row: int | None = None) -> list[str] | None:
    """Return the column names of a table with at least two rows, or None if it has no recognisable header."""
    lines = detect_table_lines(content, header_row=header_row)
    return list(filter(None, lines[0][1])) if lines and len(lines) > 2 else None


def _select_single_table(tables: list[Lines]) -> Lines | None:
    if len(tables) > 1:
        raise make_input_error(
            "several_tables", f"{len(tables)} sheets of the workbook hold such a table.", "Keep one of them."
        )
    return tables[0] if tables else None


def _count_names(cells: list[str], names: set[str]) -> int:
    return sum(normalize_column_name(cell) in names for cell in cells)


def _measure_width(cells: list[str]) -> int:
    return max((index + 1 for index, cell in enumerate(cells) if cell), default=0)


def _find_header_index(lines: Lines, names: set[str], header_row: int | None) -> int | None:
    def is_header(index: int) -> bool:
        cells, body = lines[index][1], lines[index + 1 : index + 1 + MAX_TITLE_LINES]
        filled = list(filter(None, cells))
        n_fitting = sum(len(row) > 1 and _measure_width(row) <= _measure_width(cells) for _, row in body)
        return len(filled) > 1 and 2 * n_fitting > len(body)

    if header_row:
        return next((index for index, (line, _) in enumerate(lines) if line == header_row and is_header(index)), None)

    indices = [index for index in range(min(len(lines), MAX_TITLE_LINES)) if is_header(index)]
    has_number = {index: any(parse_number(cell) is not None for cell in lines[index][1]) for index in indices}
    # A title such as "Subject, 12" has a usual name too, but a header of names only outranks it.
    ranks = {index: (_count_names(lines[index][1], names), not has_number[index]) for index in indices}
    if named := [index for index in indices if ranks[index][0]]:
        return max(named, key=lambda index: (ranks[index][0] + ranks[index][1], ranks[index][1], -index))

    def has_distinct_names(index: int) -> bool:
        filled = list(filter(None, lines[index][1]))
        return len(set(filled)) == len(filled) and all(parse_number(cell) is None for cell in filled[:2])

    textual = [index for index in indices if has_distinct_names(index)]
    before_numbers = (index for index in textual if not has_number[index] and has_number.get(index + 1))
    return next(before_numbers, indices[0] if textual and textual[0] == indices[0] else None)


def iter_line_splits(content: bytes) -> Iterator[Lines]:
    """Yield the non-empty lines of each sheet of a workbook, or of a text under each separator."""
    if is_workbook(content):
        yield from ([line for line in lines if any(line[1])] for lines in read_sheets(content))
        return
    text = decode_text(content)
    for separator in _SEPARATORS:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        with suppress(csv.Error):
            lines = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
            yield _add_row_name_header([line for line in lines if any(line[1])], text)


def _add_row_name_header(lines: Lines, text: str) -> Lines:
    """R's write.table starts each row with its quoted number, and gives that column no cell in the header."""
    if len(lines) < 2 or not re.match(r'"[^\n]*\n"\d+"', text):
        return lines
    (number, header), *body = lines
    has_row_names = all(len(cells) == len(header) + 1 and cells[0].isdecimal() for _, cells in body)
    return [(number, ["", *header]), *body] if has_row_names else lines
