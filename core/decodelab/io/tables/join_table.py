"""Parsing of a table that is to be joined, and detection of its key columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from decodelab.findings import InputError, error
from decodelab.io.entities import SUBJECT_PATTERN, parse_path
from decodelab.io.tables.columns import KEY_COLUMNS, find_column, normalize_key_value
from decodelab.io.tables.options import JoinOptions
from decodelab.io.tables.text import (
    Row,
    TextTable,
    build_table,
    detect_table_lines,
    read_table_file,
    require_table_size,
)
from decodelab.phrases import format_list, format_quoted_list

_SHORT_SUBJECT_ID = re.compile(r"(?<![a-z0-9])[ps]0?\d\d(?![a-z0-9])", re.IGNORECASE)
_ID_HEADER = re.compile(r"^(sub|participant|(bids.?|p)?id$|code$|name$|vp)", re.IGNORECASE)


class JoinError(InputError):
    """A table cannot be joined with its present options.

    Attributes
    ----------
    columns : list of str
        The table's headers.
    keys : dict
        The header of each key that was detected or mapped.
    settings : list of str
        The fields of `JoinOptions` that can resolve the error.
    """

    def __init__(
        self,
        code: str,
        message: str,
        remedy: str,
        settings: Sequence[str] = (),
        columns: Sequence[str] = (),
        keys: dict[str, str] | None = None,
    ) -> None:
        super().__init__([error(code, message, remedy)])
        self.settings, self.columns, self.keys = list(settings), list(columns), keys or {}


@dataclass(frozen=True)
class JoinTable:
    name: str
    rows: list[Row]
    keys: dict[str, str]
    """The header of each key."""
    options: JoinOptions = field(default_factory=JoinOptions)
    entities: dict[str, str] = field(default_factory=dict)
    """The entities in the table's path, which apply to every row."""
    directories: tuple[str, ...] = ()
    """The directory names in the table's path, which may name a group of subjects."""

    @property
    def columns(self) -> list[str]:
        return list(self.rows[0].cells)

    def make_error(self, code: str, message: str, remedy: str, *settings: str) -> JoinError:
        return JoinError(code, message, remedy, settings, self.columns, self.keys)


def read_join_table(path: Path, options: JoinOptions | None = None, *, relative_path: str | None = None) -> JoinTable:
    """Read a table. `relative_path` is the end of `path` that may hold entities; by default the file name."""
    return parse_join_table(read_table_file(path), relative_path or path.name, options)


def parse_join_table(content: bytes, name: str, options: JoinOptions | None = None) -> JoinTable:
    """Parse a table and determine its key columns.

    Parameters
    ----------
    content
        Delimited text or an .xlsx workbook.
    name
        The file name or a relative POSIX path. Its entities restrict the rows: sub-01_run-2.csv applies to one run.
    options
        The column mapping and header row. By default both are detected.
    """
    options = options or JoinOptions()
    *directories, name = name.split("/")
    # A directory such as sub-01 restricts the rows. One such as results_without_sub3 does not.
    entity_directories = [directory for directory in directories if not parse_path(directory).remainder]
    parsed_path = parse_path("/".join([*entity_directories, name]))
    require_table_size(name, len(content))
    lines = detect_table_lines(
        content, header_row=options.header_row, expected=list(filter(None, options.columns.values()))
    )
    if lines is None:
        location = f" at header_row={options.header_row}" if options.header_row else ""
        raise JoinError(
            "bad_table",
            f"{name} has no header row{location} with a key column and a column to join.",
            "Add a header row, or give its line number (header_row).",
            ["header_row"],
        )
    table = build_table(name, lines)

    keys: dict[str, str] = {}
    for key, header in options.columns.items():
        if header and not (column := find_column(table.columns, [header])):
            message = f"{name} has no column “{header}” (columns.{key}): it has {format_quoted_list(table.columns)}."
            remedy = "Choose one of these (columns), or another header row (header_row)."
            raise JoinError("unknown_headers", message, remedy, ["columns", "header_row"], table.columns, keys)
        if header and column:
            keys[key] = column
    unmapped_columns = [column for column in table.columns if column not in keys.values()]
    for usual_key, usual_names in KEY_COLUMNS.items():
        if usual_key not in options.columns and (column := find_column(unmapped_columns, usual_names)):
            keys[usual_key] = column
    if "subject" not in {*keys, *options.columns} and (column := _find_subject_id_column(table, keys)):
        keys["subject"] = column
    if not keys:
        raise JoinError(
            "bad_table",
            f"{name} has no column to join by: it has {format_quoted_list(table.columns)}.",
            f"Choose the column (columns) of {format_list(KEY_COLUMNS, len(KEY_COLUMNS), last='or')}.",
            ["columns", "header_row"],
            table.columns,
        )
    entities = {
        key: value for key, value in parsed_path.entities.items() if key in KEY_COLUMNS.keys() - options.columns
    }
    # In a name such as log_r2.csv, the number need not be a run.
    if "run" not in "/".join([*entity_directories, name]).lower():
        entities.pop("run", None)
    # A table of several subjects may be named after the first or last, as in ages_sub1_to_sub20.csv.
    subjects = table.get_cells(keys["subject"]) if "subject" in keys else []
    if len({normalize_key_value("subject", subject) for subject in subjects if subject}) > 1:
        entities.pop("subject", None)
    short_ids = _SHORT_SUBJECT_ID.findall(name)
    if len(short_ids) == 1 and "subject" not in {*keys, *entities, *options.columns}:
        entities["subject"] = short_ids[0]
    return JoinTable(name, table.rows, keys, options, entities, tuple(directories))


def _find_subject_id_column(table: TextTable, keys: dict[str, str]) -> str | None:
    """Return a column with a header such as "ID" whose cells are all subject ids, such as sub-04."""
    columns = (column for column in table.columns if column not in keys.values() and _ID_HEADER.search(column))
    return next((column for column in columns if all(map(SUBJECT_PATTERN.fullmatch, table.get_cells(column)))), None)
