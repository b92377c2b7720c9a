"""Read the timing of trials from an events table, a BrainVoyager protocol, or a label for each volume."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

from bvbabel import prt

from decodelab.findings import InputError
from decodelab.io.files import decode_text, translate_read_errors
from decodelab.io.options import ChoiceNeededError, ImportOptions
from decodelab.io.tables.columns import (
    KEY_COLUMNS,
    find_column,
    is_summary_label,
    normalize_column_name,
    normalize_key_value,
)
from decodelab.io.tables.text import MISSING_VALUES, Row, TextTable, find_table_lines, parse_table, read_table_file
from decodelab.io.tables.workbook import is_workbook
from decodelab.limits import MAX_TABLE_BYTES
from decodelab.phrases import format_quoted_list
from decodelab.utils.numbers import parse_integer, parse_number

CONDITION_COLUMNS = ("trial_type", "condition")

_RESERVED_COLUMNS = ("condition", "run", "file", "volume", "subject", "trial", "sample", "onset", "duration")
_DURATION_COLUMNS = ("duration", "dur", "durations")
_MAX_SECONDS = 1e9


@dataclass(frozen=True)
class Event:
    condition: str
    """Empty if the table gives none."""
    onset: float
    """In seconds from the first volume; NaN if the table gives none."""
    duration: float
    """In seconds; NaN if the table gives none."""
    columns: dict[str, int | str] = field(default_factory=dict)
    """Its other cells, which go into the sample table."""
    line: int = 0


@dataclass(frozen=True)
class EventsTable:
    """An events table with the columns that have a meaning."""

    path: Path
    table: TextTable
    onset_column: str
    duration_column: str | None
    condition_column: str
    key_columns: dict[str, str]
    """The columns of `subject`, `session`, `task`, `dir`, `run` and `trial`, where the table has them."""

    def get_key_value(self, row: Row, key: str) -> str | int:
        return normalize_key_value(key, row.cells[self.key_columns[key]])


def is_events_file(path: Path, options: ImportOptions) -> bool:
    """Return whether the file is a protocol, or a table with a column of onsets."""
    if path.suffix.lower() == ".prt":
        return True
    if path.stat().st_size > MAX_TABLE_BYTES:
        return False
    content, onset_column = path.read_bytes(), (options.onset_column or "onset").lower()
    try:
        # The search spares most other tables from being parsed.
        may_have_onsets = is_workbook(content) or onset_column in decode_text(content).lower()
        # heudiconv writes a header without rows for a run that has no task.
        return may_have_onsets and len(find_table_lines(content, [onset_column]) or []) > 1
    except InputError:
        return False


def read_events_table(path: Path, options: ImportOptions) -> EventsTable:
    """Read a table and identify its columns, by the options or else by their usual names."""
    onset_column = (options.onset_column or "onset").lower()
    known = [onset_column, *CONDITION_COLUMNS]
    table = parse_table(read_table_file(path), path.name, [onset_column], known, header_row=options.header_row)

    def find_mapped_column(option: str, usual_names: Sequence[str], *, is_required: bool = False) -> str | None:
        requested = getattr(options, option, None)
        column = find_column(table.columns, [requested] if requested else usual_names)
        if column or not (requested or is_required):
            return column
        raise ChoiceNeededError(
            "unknown_headers",
            f"{path.name} has no column “{requested or usual_names[0]}”: it has {format_quoted_list(table.columns)}.",
            f"Say which column it is ({option}).",
            {option: None, "header_row": None},
            table.columns,
        )

    keys = ("subject", "session", "task", "dir", "run", "trial")
    usual_names = KEY_COLUMNS | {"session": (*KEY_COLUMNS["session"], "day", "visit", "wave")}
    key_columns = {key: column for key in keys if (column := find_mapped_column(f"{key}_column", usual_names[key]))}
    mapped_columns = {column for key, column in key_columns.items() if getattr(options, f"{key}_column", None)}
    condition_column = find_mapped_column("condition_column", CONDITION_COLUMNS, is_required=True) or ""
    # A column has one meaning: `session` is no session if the user maps it to the run.
    key_columns = {
        key: column
        for key, column in key_columns.items()
        if getattr(options, f"{key}_column", None) or column not in {*mapped_columns, condition_column}
    }
    # A row without a condition is no event if it is a spreadsheet's total, or a note without any number.
    rows = [
        row
        for row in table.rows
        if row.cells[condition_column]
        or (
            any(parse_number(cell) is not None for cell in row.cells.values())
            and not any(map(is_summary_label, row.cells.values()))
        )
    ]
    table = TextTable(table.name, rows or table.rows)
    duration_column = find_mapped_column("duration_column", _DURATION_COLUMNS)
    return EventsTable(path, table, onset_column, duration_column, condition_column, key_columns)


def parse_events(source: EventsTable, rows: list[Row], seconds_per_unit: float) -> list[Event]:
    """Convert rows of `source` into events, in the order of the table."""
    table, trial_column = source.table, source.key_columns.get("trial")
    interpreted = {source.onset_column, source.duration_column, source.condition_column, trial_column}
    interpreted |= {source.key_columns.get("subject"), source.key_columns.get("run")}
    other_columns = [
        name
        for name in table.columns
        if name not in interpreted and normalize_column_name(name) not in _RESERVED_COLUMNS
    ]
    events = []
    for row in rows:
        columns: dict[str, int | str] = {name: row.cells[name] for name in other_columns}
        if trial_column:
            trial = parse_integer(row.cells[trial_column])
            columns["trial"] = row.cells[trial_column] if trial is None else trial
        condition = row.cells[source.condition_column]
        duration = _parse_time(table, row, source.duration_column) if source.duration_column else float("nan")
        if duration < 0:
            raise table.make_row_error(row, f"the duration is {duration:g}", "Give 0 or more.")
        onset = _parse_time(table, row, source.onset_column)
        # "null" and "NA" may well name a condition.
        condition = "" if condition.lower() in ("", "n/a") else condition
        events.append(Event(condition, onset * seconds_per_unit, duration * seconds_per_unit, columns, row.line))
    return events


def _parse_time(table: TextTable, row: Row, column: str) -> float:
    cell = row.cells[column]
    value = float("nan") if cell.lower() in MISSING_VALUES else parse_number(cell)
    if value is None or abs(value) > _MAX_SECONDS:
        raise table.make_row_error(row, f"“{column}” is “{cell}”", "Give a number of seconds, or n/a.")
    return value


def read_protocol(path: Path, tr_seconds: float) -> list[Event]:
    """Read a PRT file. Its volumes count from 1, and an interval includes its last volume."""
    with translate_read_errors(path):
        header, conditions = prt.read_prt(path)
        unit, first = (tr_seconds, 1) if header["ResolutionOfTime"].lower() == "volumes" else (1e-3, 0)
        return [
            Event(
                entry["NameOfCondition"].strip(),
                float((start - first) * unit),
                float(max(stop - start + first, 0) * unit),
                {"weight": f"{entry['Parametric weight'][index]:g}"} if "Parametric weight" in entry else {},
            )
            for entry in conditions
            for index, (start, stop) in enumerate(zip(entry["Time start"], entry["Time stop"], strict=True))
        ]


def read_attributes(path: Path) -> list[tuple[str, str]] | None:
    """Return each volume's label and run, if the file has two columns and no header, as in PyMVPA."""
    if path.suffix.lower() != ".txt" or path.stat().st_size > MAX_TABLE_BYTES:
        return None
    rows = [line.split() for line in decode_text(path.read_bytes()).splitlines() if line.strip()]
    if len(rows) > 1 and all(len(row) == 2 and parse_number(row[1]) is not None for row in rows):
        return [(label, run) for label, run in rows]
    return None


def convert_labels_to_events(labels: list[str], tr_seconds: float, *, as_blocks: bool) -> list[Event]:
    """Return an event for each volume, or with `as_blocks` for each sequence of equal labels."""
    events = [Event(label, volume * tr_seconds, tr_seconds) for volume, label in enumerate(labels)]
    if not as_blocks:
        return events
    blocks = (list(block) for _, block in groupby(events, lambda event: event.condition))
    return [replace(block[0], duration=len(block) * tr_seconds) for block in blocks]
