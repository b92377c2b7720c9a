"""Joining a table of trials, runs or participants to the samples, with an account of what stays unmatched."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from math import isclose

from decodelab.datasets.dataset import Dataset, DatasetInfo
from decodelab.datasets.edits import Edits, apply_edits
from decodelab.findings import Finding
from decodelab.io.tables.columns import KEY_COLUMNS, is_summary_label, normalize_key_value
from decodelab.io.tables.join_keys import KeyedRecords, build_records, get_row_subjects, select_rows
from decodelab.io.tables.join_matching import describe_record, match_rows
from decodelab.io.tables.join_table import JoinError, JoinTable, parse_join_table, read_join_table
from decodelab.io.tables.text import MISSING_VALUES, Row, format_lines
from decodelab.phrases import format_count, format_list, format_quoted_list
from decodelab.utils.numbers import parse_number

__all__ = [
    "JoinError",
    "JoinResult",
    "JoinTable",
    "apply_join",
    "make_no_match_error",
    "match_table",
    "parse_join_table",
    "read_join_table",
    "summarize_join",
]

_READ_ONLY_COLUMNS = ("file", "volume", "sample")


@dataclass(frozen=True)
class JoinResult:
    """The result of matching a table to one subject's samples."""

    n_samples: int
    cells: dict[str, dict[int, str]] = field(default_factory=dict)
    """The joined values, by column and sample index."""
    lines: dict[int, int] = field(default_factory=dict)
    """The table's line number for each matched sample index."""
    subject_lines: frozenset[int] = frozenset()
    """The line numbers of all rows that apply to the subject."""
    keys: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    @property
    def n_matched(self) -> int:
        return len(self.lines)


def match_table(dataset: Dataset, table: JoinTable, subject: str | None = None) -> JoinResult:
    """Match the rows of `table` to the samples of `dataset`, on every key that both have.

    Parameters
    ----------
    dataset
        One subject's data, without this join.
    table
        From `parse_join_table`.
    subject
        The subject's name in the table. By default that of `dataset`.

    Returns
    -------
    JoinResult
        Without cells if the table has no row for the subject.

    Raises
    ------
    JoinError
        If the match is ambiguous, the keys mean different things, or a column contradicts an existing one.
    """
    info = dataset.info
    rows = select_rows(table, subject or info.subject or info.entities.get("subject", ""))
    if not rows:
        # A table that is named after one subject is not expected to cover the others.
        findings = [] if "subject" in table.entities else [_make_unmatched_finding(table, info, {}, [])]
        return JoinResult(len(info.samples), findings=findings)

    data = build_records(table, rows, info)
    subject_keys = [] if get_row_subjects(table) is None else ["subject"]
    if not (data.keys or data.key_columns or subject_keys):
        raise table.make_error(
            "bad_table",
            f"{table.name} shares no key with the sample table, which has {format_quoted_list(info.samples[0])}.",
            "Choose or add key columns (columns), such as “run” and “condition”.",
            "columns",
        )
    pairs = match_rows(table, data) if data.rows else {}
    matched = {index: data.rows[row] for index, row in pairs.items()}
    return JoinResult(
        n_samples=len(info.samples),
        cells=_collect_cells(table, data, matched, info) if matched else {},
        lines={index: row.line for index, row in matched.items()},
        subject_lines=frozenset(row.line for row in rows),
        keys=[*subject_keys, *data.keys],
        findings=list(_iter_findings(table, data, matched, info)),
    )


def apply_join(dataset: Dataset, result: JoinResult) -> Dataset:
    """Return `dataset` with the cells and findings of `result`."""
    joined = apply_edits(dataset, Edits().with_cells(result.cells))
    return replace(joined, info=joined.info.model_copy(update={"findings": [*joined.info.findings, *result.findings]}))


def summarize_join(table: JoinTable, results: Mapping[str, JoinResult]) -> list[Finding]:
    """Return the findings of a join over all subjects, given by name. The first has the code `joined`.

    Raises
    ------
    JoinError
        If no sample of any subject was matched.
    """
    n_matched = sum(result.n_matched for result in results.values())
    n_samples = sum(result.n_samples for result in results.values())
    if not n_matched:
        raise make_no_match_error(table, list(results))
    keys = dict.fromkeys(key for result in results.values() for key in result.keys)
    message = f"{table.name} was joined to {n_matched:,} of {format_count(n_samples, 'sample')}"
    message += f" by {format_list(keys)}." if keys else "."
    findings = [Finding(severity="note" if n_matched == n_samples else "warning", code="joined", message=message)]

    used_lines = frozenset().union(*(result.subject_lines for result in results.values()))
    row_subjects = zip(table.rows, get_row_subjects(table) or [], strict=False)
    if absent := [name for row, name in row_subjects if row.line not in used_lines]:
        message = (
            f"Not joined: {format_count(len(absent), 'row')} of {table.name}, "
            f"of subjects that are not in the dataset: {format_quoted_list(dict.fromkeys(absent))}."
        )
        findings.append(Finding(severity="note", code="unmatched_rows", message=message))
    for name, result in results.items():
        findings += [finding.within(name if len(results) > 1 else "") for finding in result.findings]
    return findings


def make_no_match_error(table: JoinTable, subjects: list[str]) -> JoinError:
    example = table.entities | {key: table.rows[0].cells[column] for key, column in table.keys.items()}
    names = f" of {format_quoted_list(subjects, 4)}" if any(subjects) else ""
    return table.make_error(
        "bad_table",
        f"No row of {table.name} matches any sample{names}. "
        f"Line {table.rows[0].line} has {describe_record(dict(example), KEY_COLUMNS)}.",
        "Check the table's values, or choose other key columns (columns).",
        "columns",
    )


def _collect_cells(
    table: JoinTable, data: KeyedRecords, matched: dict[int, Row], info: DatasetInfo
) -> dict[str, dict[int, str]]:
    existing_columns = {column.casefold(): column for column in info.samples[0]}
    # A key column under another name, such as trial_type, stays available under that name.
    skipped = {
        column
        for key, column in table.keys.items()
        if column in data.key_columns and (key == "subject" or column.casefold() in (key, *_READ_ONLY_COLUMNS))
    }
    cells = {}
    for column in table.columns:
        if column in skipped:
            continue
        name = f"table_{column}" if column.casefold() in _READ_ONLY_COLUMNS else column
        values = {index: row.cells[column] for index, row in matched.items()}
        if existing := existing_columns.get(name.casefold()):
            old_values = {index: info.samples[index][existing] for index in matched}
            # A key's values were compared in the match, under the table's numbering.
            policy = "keep" if column in data.key_columns else table.options.existing_columns
            values = _merge_column(table, column, matched, old_values, policy)
        if values:
            cells[existing or name] = values
    return cells


def _merge_column(
    table: JoinTable, column: str, matched: dict[int, Row], existing: Mapping[int, int | str], policy: str
) -> dict[int, str]:
    """Return the table's values for the cells of an existing column that are to be set."""
    values = {}
    for index, row in matched.items():
        new, old = row.cells[column], str(existing[index])
        if old.lower() in MISSING_VALUES or (policy == "replace" and new):
            values[index] = new or old
        elif policy == "verify" and not _are_compatible(column, new, old):
            raise table.make_error(
                "join_conflict",
                f"{table.name}, line {row.line}: “{column}” is “{new}”, but sample {index} already has “{old}”.",
                "Check that the table belongs to these data and is numbered like them. "
                "If so, rename the column, or say which values to use (existing_columns: keep or replace).",
                "existing_columns",
                "columns",
            )
    return values


def _are_compatible(column: str, new: str, old: str) -> bool:
    if new.lower() in MISSING_VALUES or normalize_key_value(column, new) == normalize_key_value(column, old):
        return True
    first, second = parse_number(new), parse_number(old)
    if first is None or second is None:
        return False
    # One of two fractions may be a rounded copy of the other.
    decimals = min(len(text.replace(",", ".").partition(".")[2]) for text in (new, old))
    return isclose(first, second, rel_tol=1e-6, abs_tol=0.501 * 10.0**-decimals if decimals else 0)


def _iter_findings(
    table: JoinTable, data: KeyedRecords, matched: dict[int, Row], info: DatasetInfo
) -> Iterator[Finding]:
    if len(matched) < len(info.samples):
        yield _make_unmatched_finding(table, info, matched, data.keys)
    matched_lines = {row.line for row in matched.values()}
    incomplete = [row for row in data.incomplete_rows if not any(map(is_summary_label, row.cells.values()))]
    incomplete_lines = {row.line for row in incomplete}
    for rows, reason in [
        ([row for row in data.rows if row.line not in matched_lines], "without a matching sample"),
        (incomplete, "with an empty key"),
        ([row for row in data.incomplete_rows if row.line not in incomplete_lines], "with summary values"),
        (data.other_scan_rows, "of another session, task or direction"),
    ]:
        if rows:
            message = f"Not joined: {format_count(len(rows), 'row')} of {table.name} {reason} ({format_lines(rows)})."
            yield Finding(severity="note", code="unmatched_rows", message=message)


def _make_unmatched_finding(table: JoinTable, info: DatasetInfo, matched: dict[int, Row], keys: list[str]) -> Finding:
    indices = [index for index in range(len(info.samples)) if index not in matched]
    shown_keys = [key for key in keys if key != "sample"] or ["run", "condition"]
    names = dict.fromkeys(f"({describe_record(dict(info.samples[index]), shown_keys)})" for index in indices)
    detail = f": {format_list(names, 4)}" if matched else ""
    return Finding(
        severity="warning",
        code="unmatched_samples",
        message=f"{table.name} has no row for {len(indices):,} of {format_count(len(info.samples), 'sample')}{detail}.",
        remedy="Their joined cells are empty. Add the rows, or exclude the samples.",
        samples=indices,
    )
