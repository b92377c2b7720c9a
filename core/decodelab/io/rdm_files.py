"""Representational dissimilarity matrices in tables and MAT files."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from decodelab.findings import InputError, make_input_error
from decodelab.io.files import translate_read_errors
from decodelab.io.matrix_files import format_labels, read_entries, read_variable, read_variable_shapes
from decodelab.io.tables.text import MISSING_VALUES, iter_line_splits, read_table_file, strip_formula_guard
from decodelab.io.tables.workbook import Lines, is_workbook
from decodelab.limits import MAX_RDM_ITEMS
from decodelab.phrases import format_quoted_list
from decodelab.utils.numbers import find_ambiguous_number, parse_number

_CONDITION_VARIABLES = ("conditions", "condition", "labels", "names")
_MAX_TITLE_LINES = 20
_LAYOUT_REMEDY = "Give each condition one row and one column."


@dataclass(frozen=True)
class NamedRdm:
    name: str
    conditions: list[str]
    distances: NDArray[np.float64]
    """Symmetric, with NaN where a pair has no value."""


def read_rdms(path: Path) -> list[NamedRdm]:
    """Return the RDMs of a file, which must hold at least one."""
    if not (rdms := find_rdms(path)):
        raise make_input_error(
            "no_rdm",
            f"{path.name} holds no RDM.",
            "Give a square table with the conditions' names along its top, its left or both, "
            "or a MAT file with a square matrix and a cell array “conditions”.",
        )
    return rdms


def find_rdms(path: Path) -> list[NamedRdm]:
    """Return the RDMs of a file, or an empty list if it holds something else."""
    if path.suffix.lower() == ".mat":
        if not path.is_file():
            raise make_input_error("missing_file", f"{path.name} is missing.", "Check its name and directory.")
        return list(_iter_mat_rdms(path))
    content = read_table_file(path)
    rdms = filter(None, (_parse_rdm_table(lines, path) for lines in iter_line_splits(content)))
    if not is_workbook(content):
        return list(islice(rdms, 1))
    sheets = list(rdms)
    if len(sheets) == 1:
        return sheets
    return [replace(rdm, name=f"{rdm.name} {number}") for number, rdm in enumerate(sheets, 1)]


def validate_rdm(name: str, conditions: list[str], values: NDArray[np.float64]) -> NamedRdm:
    """Return a symmetric RDM from `values`, shape (n, n), of which one triangle may be NaN or all zeros."""
    _require_rdm_size(name, len(conditions))
    if duplicates := [text for text, count in Counter(conditions).items() if count > 1]:
        raise _make_rdm_error(name, f"has {format_quoted_list(duplicates)} twice", _LAYOUT_REMEDY)
    if np.isinf(values).any():
        raise _make_rdm_error(name, "has infinite values", "Correct them.")
    values, upper = values.copy(), np.triu(np.ones(values.shape, bool), 1)
    for triangle in (upper, upper.T):
        if not np.nan_to_num(values[triangle]).any() and np.nan_to_num(values[triangle.T]).any():
            values[triangle] = np.nan
    values = np.where(np.isnan(values), values.T, values)
    scale = np.nanmax(np.abs(values), initial=0)
    if (asymmetric := np.argwhere(np.abs(values - values.T) > 1e-5 * scale)).size:
        pair = format_quoted_list(conditions[index] for index in asymmetric[0])
        problem = f"gives two different distances between {pair}"
        raise _make_rdm_error(name, problem, "Make it symmetric, or empty one triangle.")
    min_diagonal, distances = np.diag(values).min(), values[upper & ~np.isnan(values)]
    if len(distances) and min_diagonal > 0 and min_diagonal >= distances.max() > distances.min():
        problem = "is largest on its diagonal, so it holds similarities"
        raise _make_rdm_error(name, problem, "Give distances, such as 1 − r.")
    np.fill_diagonal(values, 0)
    return NamedRdm(name, conditions, (values + values.T) / 2)


def _make_rdm_error(name: str, problem: str, remedy: str) -> InputError:
    return make_input_error("bad_rdm", f"The RDM “{name}” {problem}.", remedy)


def _require_rdm_size(name: str, condition_count: int) -> None:
    if condition_count > MAX_RDM_ITEMS:
        raise _make_rdm_error(name, f"has over {MAX_RDM_ITEMS:,} conditions", "Group them.")


def _parse_rdm_table(lines: Lines, path: Path) -> NamedRdm | None:
    filled = {index for _, cells in lines for index, cell in enumerate(cells) if cell}
    rows = [
        (line, [strip_formula_guard(cell) for index, cell in enumerate(cells) if index in filled])
        for line, cells in lines
    ]
    layout = _find_top_layout(rows) or _find_two_sided_layout(rows) or _find_left_layout(rows)
    return _build_rdm(path, *layout) if layout else None


def _strip_empty_cells(cells: list[str]) -> list[str]:
    return cells[: max((index + 1 for index, cell in enumerate(cells) if cell), default=0)]


def _find_two_sided_layout(rows: Lines) -> tuple[list[str], Lines] | None:
    """The header is the first line whose names also start most of the lines below it, in any order."""
    for start, (_, header) in enumerate(rows[:_MAX_TITLE_LINES]):
        body = [(line, cells) for line, cells in rows[start + 1 :] if cells != header]
        row_names = {cells[0].casefold() for _, cells in body}
        if parse_number(header[0]) is not None and all(len(cells) <= len(header) for _, cells in body):
            continue  # the first row and column of a matrix without names are equal too
        is_numeric = all(parse_number(cell) is not None for cell in header[1:])
        if (
            start
            and is_numeric
            and _is_note(above := rows[start - 1][1])
            and len(list(filter(None, above))) == len(header) > 2
        ):
            continue  # a row of values below names along the top
        # R omits the corner cell.
        names = _strip_empty_cells(header if header[0].casefold() in row_names else header[1:])
        if len(names) > 1 and 2 * sum(name.casefold() in row_names for name in names) > len(names):
            return names, body
    return None


def _find_top_layout(rows: Lines) -> tuple[list[str], Lines] | None:
    """Names along the top only. Rows are in the order of the columns, and may start with pandas' or R's index."""
    for start, (_, header) in enumerate(rows[:_MAX_TITLE_LINES]):
        names = _strip_empty_cells(header if header[0] else header[1:])
        body = [(line, cells) for line, cells in rows[start + 1 :] if not _is_note(cells)]
        if len(body) != len(names) or len(names) < 2 or not all(names) or len(set(names)) < len(names):
            continue
        first_cells = [cells[0] for _, cells in body]
        is_numbered = any(first_cells == [str(base + index) for index in range(len(body))] for base in (0, 1))
        if is_numbered and (not header[0] or any(len(_strip_empty_cells(cells)) > len(names) for _, cells in body)):
            body = [(line, cells[1:]) for line, cells in body]
        if _is_distance_matrix([cells for _, cells in body]):
            return names, [(line, [name, *cells]) for name, (line, cells) in zip(names, body, strict=True)]
    return None


def _find_left_layout(rows: Lines) -> tuple[list[str], Lines] | None:
    """Names along the left only. Columns are in the order of the rows."""
    body = [(line, cells) for line, cells in rows if not _is_note(cells)]
    names = [cells[0] for _, cells in body]
    has_names = len(names) > 1 and all(name and parse_number(name) is None for name in names)
    return (names, body) if has_names and _is_distance_matrix([cells[1:] for _, cells in body]) else None


def _is_note(cells: list[str]) -> bool:
    return all(parse_number(cell) is None for cell in cells) and any(
        cell.lower() not in MISSING_VALUES for cell in cells
    )


def _is_distance_matrix(rows: list[list[str]]) -> bool:
    """Return whether the cells are square with a constant diagonal, unlike another table that is square by chance."""
    if any(len(_strip_empty_cells(cells)) > len(rows) for cells in rows):
        return False
    diagonal = [cells[index] if index < len(cells) else "" for index, cells in enumerate(rows)]
    values = [0 if cell.lower() in MISSING_VALUES else parse_number(cell) for cell in diagonal]
    numbers = [value for value in values if value is not None]
    is_wide = max(map(len, rows)) >= max(len(rows), 2)
    return is_wide and len(numbers) == len(rows) and max(numbers) - min(numbers) < 1e-6


def _build_rdm(path: Path, names: list[str], body: Lines) -> NamedRdm:
    _require_rdm_size(path.stem, len(names))
    # Letter case distinguishes conditions only where nothing else does.
    get_key = str.casefold if len({name.casefold() for name in names}) == len(set(names)) else str
    index_by_key = {get_key(name): index for index, name in enumerate(names)}
    values, seen = np.full((len(names),) * 2, np.nan), set()
    for line, (name, *cells) in body:
        location, key = f"{path.name}, line {line}", get_key(name)
        if key not in index_by_key and not any(cells):
            continue  # a note below the table
        problems = {
            "has no column of that name": key not in index_by_key,
            "occurs twice": key in seen,
            "has more cells than there are conditions": any(cells[len(names) :]),
        }
        if problem := next((text for text, applies in problems.items() if applies), None):
            raise make_input_error("bad_rdm", f"{location}: the row “{name}” {problem}.", _LAYOUT_REMEDY)
        seen.add(key)
        for column, cell in enumerate(cells[: len(names)]):
            if cell.lower() not in MISSING_VALUES:
                if (value := parse_number(cell)) is None:
                    raise make_input_error(
                        "bad_rdm", f"{location}: “{cell}” is not a number.", "Correct it, or empty the cell."
                    )
                values[index_by_key[key], column] = value
    if missing := [name for name in names if get_key(name) not in seen]:
        raise _make_rdm_error(path.stem, f"has no row for {format_quoted_list(missing)}", _LAYOUT_REMEDY)
    if ambiguous := find_ambiguous_number([cell for _, cells in body for cell in cells[1:]]):
        problem = f"has “{ambiguous}”, which may have a decimal mark or a thousands separator"
        raise _make_rdm_error(path.stem, problem, "Write all numbers with a decimal point and no other mark.")
    return validate_rdm(path.stem, names, values)


def _iter_mat_rdms(path: Path) -> Iterator[NamedRdm]:
    """Yield square matrices, stacks of them, and the RSA toolbox's structs with the fields `RDM` and `name`."""
    shapes = read_variable_shapes(path)
    labels = next((name for name in shapes if name.lower() in _CONDITION_VARIABLES), None)
    conditions = read_variable(path, labels) if labels else None
    for variable in shapes:
        with translate_read_errors(path):
            matrices = [] if variable == labels else list(_iter_matrices(variable, read_entries(path, variable)))
        for name, values in matrices:
            names = format_labels(conditions) if labels else [str(index + 1) for index in range(len(values))]
            if len(names) != len(values):
                problem = f"has {len(values)} rows, and “{labels}” has {len(names)} names"
                raise _make_rdm_error(name, problem, "Save a cell array with a name for each row.")
            yield validate_rdm(name, names, values)


def _iter_matrices(variable: str, content: Any) -> Iterator[tuple[str, NDArray[np.float64]]]:
    if isinstance(content, dict) and "RDM" in content:
        rdms, names = _flatten_list(content["RDM"]), _flatten_list(content.get("name", []))
        for index, rdm in enumerate(rdms):
            is_named = len(names) == len(rdms) and isinstance(names[index], str) and names[index].strip()
            yield from _iter_matrices(" ".join(names[index].split()) if is_named else f"{variable} {index + 1}", rdm)
    elif isinstance(content, np.ndarray) and content.dtype.kind in "biuf" and content.ndim in (2, 3):
        is_square = content.shape[0] == content.shape[1] > 1
        for number, matrix in enumerate(np.moveaxis(np.atleast_3d(content), 2, 0) if is_square else [], 1):
            yield (f"{variable} {number}" if content.ndim == 3 else variable), matrix.astype(np.float64)


def _flatten_list(content: Any) -> list[Any]:
    return [item for part in content for item in _flatten_list(part)] if isinstance(content, list) else [content]
