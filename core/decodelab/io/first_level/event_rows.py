"""Select the rows of an events table that belong to one subject and one run."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from natsort import natsorted

from decodelab.io.discovery import FileIndex
from decodelab.io.first_level.events import EventsTable
from decodelab.io.options import ChoiceNeededError
from decodelab.io.side_files import SideFileMatcher
from decodelab.io.tables.columns import normalize_key_value
from decodelab.io.tables.text import MISSING_VALUES, Row, format_lines
from decodelab.phrases import format_quoted_list
from decodelab.utils.numbers import parse_number

_SCAN_KEYS = ("session", "task", "dir", "run")
_SEVERAL_SCANS_REMEDY = (
    "Name the column of runs (run_column) or of subjects (subject_column). If the rows are separate "
    "events of one run, give the file the role “events” in the manifest (files)."
)


def select_subject_rows(
    table: EventsTable, subject: str, series: Path, file_index: FileIndex, matcher: SideFileMatcher
) -> list[Row]:
    """Return the rows of `subject`, of whom `series` is any time series."""
    name, column = file_index.get_relative_path(table.path), table.key_columns.get("subject")
    if not column:
        if matcher.is_shared(table.path) and file_index.get_role(table.path) != "events":
            _require_no_subject_column(table, matcher)
        return table.table.rows
    rows_by_label = defaultdict(list)
    for row in table.table.rows:
        if row.cells[column].lower() not in MISSING_VALUES:
            rows_by_label[normalize_key_value("subject", row.cells[column])].append(row)
    # Without a name, the subject may be that of a directory, the imported one included.
    directories = [*file_index.root.parts[-2:], *file_index.parse(series).directories]
    names = [subject, subject.rpartition("/")[2]] if subject else directories[::-1]
    matched_name = next((each for each in names if _match_label("subject", each, rows_by_label) in rows_by_label), None)
    is_owned = bool(matcher.get_owners(table.path)) or not subject

    if len(rows_by_label) <= 1 and is_owned:
        # The lab's code for the subject may differ from the id in the paths, unless it is another subject's id.
        cell = next((rows[0].cells[column] for rows in rows_by_label.values()), "")
        if not matched_name and matcher.is_subject(cell) and not file_index.get_correction(table.path).subject:
            message = f"{name} has “{cell}” in its column “{column}”, which is another subject."
            remedy = "Replace the file, or correct its subject in the manifest (files)."
            raise ChoiceNeededError("contradictory_path", message, remedy, {"files": None})
        return table.table.rows
    _require_key_values(table, table.table.rows, "subject")
    if not (matched_name or subject):
        message = f"{name} has events of {len(rows_by_label)} subjects, and the path of {series.name} names none."
        remedy = "Give the time series their subject in the manifest (files)."
        raise ChoiceNeededError("unclear_runs", message, remedy, {"files": None})
    if matched_name not in (None, subject) and not is_owned and matcher.is_repeated_id(subject):
        message = f"{name} has events of “{matched_name}”, which is the id of a subject in several groups."
        remedy = f"Write “{subject}” in its column “{column}”, or give each group a table in its directory."
        raise ChoiceNeededError("unclear_runs", message, remedy, {"files": None})
    return rows_by_label[_match_label("subject", matched_name, rows_by_label)] if matched_name else []


def select_run_rows(table: EventsTable, subject_rows: list[Row], series: Path, file_index: FileIndex) -> list[Row]:
    """Return those of `subject_rows` that agree with the session, task, direction and run of `series`."""
    file_entities, entities = file_index.parse(table.path).entities, file_index.parse(series).entities
    rows, unmatched_keys = subject_rows, []
    for key in filter(table.key_columns.__contains__, _SCAN_KEYS):
        values = {table.get_key_value(row, key) for row in subject_rows}
        # In the file of one run, such a column describes trials, or is the experiment software's own counter.
        if ("run" in file_entities or key in file_entities) and (key != "run" or len(values) == 1):
            continue
        if key not in entities:
            unmatched_keys.append(key)
            continue
        value = _match_label(key, entities[key], values)
        # The same holds for a column `task` that never names the series' task, in a table without runs.
        if key != "task" or value in values or "run" in table.key_columns:
            _require_key_values(table, subject_rows, key)
            rows = [row for row in rows if table.get_key_value(row, key) == value]

    for key in unmatched_keys:
        cells = natsorted({row.cells[table.key_columns[key]] for row in rows})
        if len(cells) > 1 and (key != "task" or "run" in table.key_columns):
            remedy = f"Give the time series its {key} in the manifest (files), or in its name."
            if key == "task":
                remedy += " If the task varies within a run, give the events file one task for all of it there."
            raise ChoiceNeededError(
                "unclear_runs",
                f"{table.path.name} has events with the {key} {format_quoted_list(cells, 4)}, but the path of "
                f"{file_index.get_relative_path(series)} names no {key}.",
                remedy,
                {"files": None, "run_column": None},
                table.table.columns,
            )
    if file_index.get_role(table.path) != "events":
        _require_distinct_rows(table, rows, series)
        if "run" not in file_entities:
            _require_one_scan(table, rows, series)
    return rows


def _match_label(key: str, label: str, table_values: Collection[str | int]) -> str | int:
    """Return the label in the table's form. In a column of plain numbers, P01 and day1 are 1."""
    value, number = (
        normalize_key_value(key, label),
        re.fullmatch(r"(?:[ps]|day|visit|wave)[-_ ]?(\d{1,6})", label.lower()),
    )
    is_numeric = all(isinstance(each, int) for each in table_values)
    return int(number[1]) if number and is_numeric and key in ("subject", "session") else value


def _require_one_scan(table: EventsTable, rows: list[Row], series: Path) -> None:
    """Blocks of rows that each start the clock anew and have several conditions are of different scans."""
    timed = [(row, onset) for row in rows if (onset := parse_number(row.cells[table.onset_column])) is not None]
    for column in table.table.columns:
        keyed = groupby(((row.cells[column], row, onset) for row, onset in timed), itemgetter(0))
        blocks = [[(row, onset) for _, row, onset in block] for _, block in keyed]
        if len(blocks) < 2 or len(blocks) > len({row.cells[column] for row, _ in timed}):
            continue
        have_conditions = all(len({row.cells[table.condition_column] for row, _ in block}) > 1 for block in blocks)
        starts, ends = ([extreme(onset for _, onset in block) for block in blocks] for extreme in (min, max))
        if have_conditions and max(starts) < min(ends):
            cells = format_quoted_list((block[0][0].cells[column] for block in blocks), 4)
            raise ChoiceNeededError(
                "repeated_events",
                f"For {series.name}, {table.path.name} has events over the same times for each “{column}”: {cells}.",
                _SEVERAL_SCANS_REMEDY,
                dict.fromkeys(["run_column", "subject_column", "files"]),
                table.table.columns,
            )


def _require_key_values(table: EventsTable, rows: list[Row], key: str) -> None:
    """A spreadsheet with merged cells names the run only in its first row."""
    column = table.key_columns[key]
    for row in rows:
        if row.cells[column].lower() in MISSING_VALUES and row.cells[table.onset_column].lower() not in MISSING_VALUES:
            raise table.table.make_row_error(row, f"“{column}” has no value", f"Give every event its {key}.")


def _require_no_subject_column(table: EventsTable, matcher: SideFileMatcher) -> None:
    """A table that all subjects share may name them under an unusual header."""
    interpreted = {table.onset_column, table.duration_column, table.condition_column, *table.key_columns.values()}
    for column in table.table.columns:
        cells = set(table.table.get_cells(column))
        if column not in interpreted and len(cells) > 1 and 2 * sum(map(matcher.is_subject, cells)) > len(cells):
            raise ChoiceNeededError(
                "unknown_headers",
                f"The column “{column}” of {table.path.name} may name subjects: it has "
                f"{format_quoted_list(natsorted(cells), 4)}.",
                "If it does, say so (subject_column). If all subjects had these events, give the file the role "
                "“events” in the manifest (files).",
                {"subject_column": None, "files": None},
                table.table.columns,
            )


def _require_distinct_rows(table: EventsTable, rows: list[Row], series: Path) -> None:
    """An event that is listed twice would halve its beta, and suggests that the table covers several scans."""
    keys = [(parse_number(row.cells[table.onset_column]), row.cells[table.condition_column]) for row in rows]
    counts = Counter(key for key in keys if key[0] is not None and key[1].lower() not in MISSING_VALUES)
    if repeated := next((key for key, count in counts.items() if count > 1), None):
        lines = format_lines([row for row, key in zip(rows, keys, strict=True) if key == repeated])
        raise ChoiceNeededError(
            "repeated_events",
            (
                f"{table.path.name} has “{repeated[1]}” at the onset {repeated[0]:g} more than "
                f"once for {series.name} ({lines})."
            ),
            _SEVERAL_SCANS_REMEDY,
            dict.fromkeys(["run_column", "subject_column", "files"]),
            table.table.columns,
        )
