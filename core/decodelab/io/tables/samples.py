"""Parsing of a sample table, which gives each image or volume its condition and run."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from decodelab.datasets.runs import normalize_run_labels
from decodelab.findings import Finding, InputError
from decodelab.io.options import ChoiceNeededError
from decodelab.io.tables.columns import (
    SUBJECT_COLUMNS,
    SUGGESTED_CONDITION_COLUMNS,
    SUGGESTED_RUN_COLUMNS,
    VOLUME_COLUMNS,
    find_column,
)
from decodelab.io.tables.options import TableOptions
from decodelab.io.tables.summary_rows import find_summary_rows
from decodelab.io.tables.text import (
    MISSING_VALUES,
    Row,
    TextTable,
    build_table,
    detect_header,
    find_table_lines,
    format_lines,
    parse_table,
    read_table_file,
)
from decodelab.limits import MAX_TABLE_BYTES
from decodelab.phrases import format_count, format_quoted_list
from decodelab.utils.numbers import parse_integer

KNOWN_COLUMNS = ("condition", "run", "volume", "file", "subject")
_MAPPED_KEYS = (*KNOWN_COLUMNS, "trial")
_STIMULUS_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".gif", ".wav", ".mp3", ".mp4", ".avi", ".mov")


@dataclass(frozen=True)
class SampleTable(TextTable):
    """A table whose key columns have the names in `KNOWN_COLUMNS`."""

    header: list[str] = field(default_factory=list)
    """The column names in the file."""
    findings: list[Finding] = field(default_factory=list)

    def with_rows(self, rows: list[Row]) -> SampleTable:
        return replace(self, rows=rows)

    def make_choice_error(self, code: str, message: str, remedy: str, *options: str) -> ChoiceNeededError:
        return ChoiceNeededError(code, message, remedy, dict.fromkeys(options), self.header)


def is_sample_table(path: Path, options: TableOptions) -> bool:
    try:
        return path.stat().st_size <= MAX_TABLE_BYTES and bool(
            find_table_lines(path.read_bytes(), _get_required_headers(options), header_row=options.header_row)
        )
    except InputError:
        return False


def read_sample_table(path: Path, options: TableOptions) -> SampleTable:
    content = read_table_file(path)
    has_header = find_table_lines(content, _get_required_headers(options), header_row=options.header_row)
    if not has_header and (error := make_header_choice_error([path], options)):
        raise error
    return parse_sample_table(content, path.name, options)


def parse_sample_table(content: bytes, name: str, options: TableOptions | None = None) -> SampleTable:
    """Parse a sample table, apply the column mapping of `options`, and remove summary rows such as "Total"."""
    options = options or TableOptions()
    required = _get_required_headers(options)
    lines = find_table_lines(content, required, header_row=options.header_row)
    original = (
        build_table(name, lines, KNOWN_COLUMNS, keep_unnamed=True)
        if lines
        else parse_table(content, name, required, KNOWN_COLUMNS, header_row=options.header_row)
    )
    mapping = _get_explicit_mapping(original, options)
    findings = []
    summary_rows = find_summary_rows(original, mapping["condition"], mapping["run"])
    if 0 < len(summary_rows) < len(original.rows):
        message = f"Left out {format_count(len(summary_rows), 'summary row')} of {name} ({format_lines(summary_rows)})."
        findings.append(Finding(severity="note", code="summary_rows", message=message))
        summary_lines = {row.line for row in summary_rows}
        original = TextTable(name, [row for row in original.rows if row.line not in summary_lines])

    mapping |= _detect_mapping(original, mapping)
    table = SampleTable(name, _rename_columns(original, mapping), original.columns, findings)
    require_key_values(table)
    return table


def require_key_values(table: TextTable) -> None:
    for row in table.rows:
        for key in KNOWN_COLUMNS:
            # "null" and "NA" are valid condition names.
            if key in row.cells and row.cells[key].lower() in ({""} if key == "condition" else MISSING_VALUES):
                raise table.make_row_error(row, f"“{key}” has no value", "Fill it in, or remove the row.")


def make_header_choice_error(tables: Sequence[Path], options: TableOptions | None = None) -> ChoiceNeededError | None:
    """Return an error that offers the columns of the first of `tables` that has a header, or None."""
    options = options or TableOptions()
    for path in tables:
        if path.stat().st_size > MAX_TABLE_BYTES:
            continue
        content = path.read_bytes()
        if not (header := detect_header(content, header_row=options.header_row) or detect_header(content)):
            continue
        suggested = {
            "condition_column": find_column(header, [options.condition_column or "", *SUGGESTED_CONDITION_COLUMNS]),
            "run_column": find_column(header, [options.run_column or "", *SUGGESTED_RUN_COLUMNS]),
        }
        if options.header_row or None in suggested.values():
            suggested["header_row"] = None
        location = f" at header_row={options.header_row}" if options.header_row else ""
        return ChoiceNeededError(
            "unknown_headers",
            f"{path.name} has no header row with the columns {format_quoted_list(_get_required_headers(options))}"
            f"{location}: it has {format_quoted_list(header)}.",
            "Choose the two columns (condition_column and run_column), or another header row (header_row).",
            suggested,
            header,
        )
    return None


def get_run_labels(table: TextTable) -> list[int | str]:
    return normalize_run_labels(table.get_cells("run"))


def has_repeated_measures(subjects: Sequence[str], runs: Sequence[str]) -> bool:
    """Return whether some subject has several runs. Otherwise the table is for decoding between subjects."""
    runs_by_subject = defaultdict(set)
    for subject, run in zip(subjects, runs, strict=True):
        runs_by_subject[subject].add(run)
    return any(len(labels) > 1 for labels in runs_by_subject.values())


def _get_required_headers(options: TableOptions) -> list[str]:
    return [(options.condition_column or "condition").lower(), (options.run_column or "run").lower()]


def _get_explicit_mapping(table: TextTable, options: TableOptions) -> dict[str, str]:
    mapping = {}
    for key in _MAPPED_KEYS:
        header = getattr(options, f"{key}_column") or (key if key in ("condition", "run") else None)
        if not header:
            continue
        if not (column := find_column(table.columns, [header])):
            raise ChoiceNeededError(
                "unknown_headers",
                f"{table.name} has no column “{header}”: it has {format_quoted_list(table.columns)}.",
                f"Choose one of these ({key}_column).",
                {f"{key}_column": None},
                table.columns,
            )
        mapping[key] = column
    return mapping


def _detect_mapping(table: TextTable, explicit: dict[str, str]) -> dict[str, str]:
    columns = [column for column in table.columns if column not in explicit.values()]
    detected: dict[str, str] = {key: key for key in ("volume", "file", "subject") if key in columns}
    if "file" in detected and all(cell.lower().endswith(_STIMULUS_SUFFIXES) for cell in table.get_cells("file")):
        del detected["file"]
    runs = table.get_cells(explicit["run"])
    if (column := find_column(columns, SUBJECT_COLUMNS)) and has_repeated_measures(table.get_cells(column), runs):
        detected["subject"] = column
    if column := find_column(columns, VOLUME_COLUMNS):
        # "Vol" may also be a sound level, which repeats within a run.
        volumes = list(map(parse_integer, table.get_cells(column)))
        subject_column = (detected | explicit).get("subject")
        subjects = table.get_cells(subject_column) if subject_column else runs
        if None not in volumes and len(set(zip(subjects, runs, volumes, strict=True))) == len(volumes):
            detected["volume"] = column
    return {key: column for key, column in detected.items() if key not in explicit}


def _rename_columns(table: TextTable, mapping: dict[str, str]) -> list[Row]:
    """Name mapped columns after their keys. A column whose name is taken by a key gets the prefix `table_`."""
    # A column such as "trial" keeps its own meaning when it also serves as the volume index.
    consumed = {column for key, column in mapping.items() if key != "volume" or find_column([column], VOLUME_COLUMNS)}
    sources = dict(mapping)
    for column in table.columns:
        if column not in consumed:
            is_reserved = column.lower() in (*mapping, *KNOWN_COLUMNS)
            sources.setdefault(f"table_{column}" if is_reserved else column, column)
    return [Row(row.line, {name: row.cells[column] for name, column in sources.items()}) for row in table.rows]
