"""A run's confounds: columns of fMRIPrep's table, or the numbers of a motion file."""

import re
from fnmatch import fnmatchcase
from pathlib import Path

import pandas as pd

from decodelab.findings import make_input_error
from decodelab.io.discovery import FileIndex
from decodelab.io.entities import parse_path
from decodelab.io.files import decode_text, make_damaged_file_error, read_header_file
from decodelab.io.options import ChoiceNeededError
from decodelab.io.side_files import SideFileMatcher
from decodelab.io.tables.text import Row, TextTable, build_table, detect_table_lines, parse_number_cell
from decodelab.phrases import format_list, format_quoted_list

MOTION = "motion"
NON_STEADY_STATE = "non*steady*state*outlier*"
"""Matches the columns of all fMRIPrep versions."""

_MOTION_COLUMNS = re.compile(
    r"((trans(lation)?|rot(ation)?|[tr])[-_ ]?)?[xyz]|pitch|roll|yaw|d[slp]|motion_\d+", re.IGNORECASE
)


def pair_confounds(
    series: list[Path], candidates: list[Path], subject: str, file_index: FileIndex, matcher: SideFileMatcher
) -> dict[Path, Path]:
    """Return the confounds file of those `series` that have one. Unlike events, a file can never serve two."""
    files: dict[Path, Path] = {}
    for path in series:
        _require_same_correction(path, candidates, file_index)
        needs_run = len(series) > 1 and "run" in file_index.parse(path).entities
        eligible = [
            file
            for file in candidates
            if (not needs_run or "run" in file_index.parse(file).entities)
            and not matcher.is_named_after_other_image(file, path, series)
        ]
        # fMRIPrep's table, where there is one, holds the motion too.
        if not (file := matcher.find(path, subject, eligible, "confounds", lambda file: "confounds" in file.name)):
            continue
        if other := next((other for other, other_file in files.items() if other_file == file), None):
            names = format_list(map(file_index.get_relative_path, [other, path]))
            message = f"It is unclear which of {names} has its confounds in {file_index.get_relative_path(file)}."
            remedy = "Give that file its session, task and run in the manifest (files)."
            raise ChoiceNeededError("unclear_runs", message, remedy, {"files": None})
        files[path] = file
    return files


def _require_same_correction(series: Path, candidates: list[Path], file_index: FileIndex) -> None:
    """If a series is renumbered, the motion file with its former number may have to follow, or to stay."""
    if file_index.get_correction(series).run is None:
        return
    original = parse_path(file_index.get_relative_path(series)).entities
    if original.get("run") in (None, file_index.parse(series).entities["run"]):
        return
    for path in candidates:
        entities = file_index.parse(path).entities
        is_same_scan = all(entities.get(key) == original.get(key) for key in ("session", "run"))
        if is_same_scan and file_index.get_correction(path).run is None:
            message = (
                f"The run of {series.name} is corrected, but that of {path.name}, which had the same number, is not."
            )
            raise ChoiceNeededError(
                "unclear_runs", message, "Give it its run too in the manifest (files).", {"files": None}
            )


def read_confounds(path: Path) -> TextTable:
    """Read a table of confounds. Columns without a header are called motion_1, motion_2 and so on."""
    content = read_header_file(path)
    if "desc-confounds" in path.name and (table := _parse_bids_table(path.name, content)):
        return table
    content = re.sub(rb"\A(#.*\n)+", lambda comments: b"\n" * comments[0].count(b"\n"), content)
    is_sdm = path.suffix.lower() == ".sdm"
    if not is_sdm and (lines := detect_table_lines(content)):
        return build_table(path.name, lines)
    text = decode_text(content)
    if is_sdm:  # the numbers follow a line of quoted names, and may touch at a minus sign
        text = re.sub(r"(?<=\d)-", " -", text.rpartition('"')[2])
    rows = [
        Row(line_number, {f"motion_{column}": cell for column, cell in enumerate(line.split(), 1)})
        for line_number, line in enumerate(text.splitlines(), 1)
        if line.strip() and line[0] != "#"
    ]
    if len({len(row.cells) for row in rows}) != 1:
        raise make_damaged_file_error(path)
    return TextTable(path.name, rows)


def _parse_bids_table(name: str, content: bytes) -> TextTable | None:
    """Parse a table exactly as fMRIPrep writes it. Detecting the layout of its 200 columns takes 20 times as long."""
    header, *lines = [line.split("\t") for line in decode_text(content).splitlines()] or [[]]
    has_plain_header = len(set(header)) == len(header) > 1 and all(map(str.isidentifier, header))
    if not (has_plain_header and lines and all(len(cells) == len(header) and cells[0] for cells in lines)):
        return None
    if b'"' in content or b" " in content or header in lines:
        return None
    return TextTable(
        name, [Row(number, dict(zip(header, cells, strict=True))) for number, cells in enumerate(lines, 2)]
    )


def match_confound_columns(table: TextTable, pattern: str) -> list[str]:
    """Return the columns that match a name with wildcards, or the motion parameters for `motion`."""
    if pattern.lower() == MOTION:
        return list(filter(_MOTION_COLUMNS.fullmatch, table.columns))
    return [column for column in table.columns if fnmatchcase(column.lower(), pattern.lower())]


def select_confounds(table: TextTable, patterns: list[str], volumes: range) -> pd.DataFrame:
    """Return the matching columns, centred, with 0 for a missing value such as the first of a derivative."""
    selected = []
    for pattern in patterns:
        columns = match_confound_columns(table, pattern)
        # A run without outliers has no such columns, so a wildcard may match nothing.
        if not columns and "*" not in pattern:
            message = f"{table.name} has no column “{pattern}”: it has {format_quoted_list(table.columns, 12)}."
            raise make_input_error("unknown_column", message, "Choose among these (estimation.confounds).")
        selected += columns
    rows = [{column: parse_number_cell(table, table.rows[volume], column) for column in selected} for volume in volumes]
    values = pd.DataFrame(rows, index=range(len(volumes)))
    return (values - values.mean()).fillna(0)
