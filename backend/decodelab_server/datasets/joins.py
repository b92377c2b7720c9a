"""Tables that are joined to all subjects of a dataset, including subjects that are added later.

A table is matched to a subject once, and the resulting cells are stored with the subject. Later edits and renames
therefore never move a joined value to another sample.
"""

from itertools import takewhile
from uuid import UUID, uuid4

from pydantic import ValidationError

from decodelab.datasets.dataset import Dataset
from decodelab.datasets.edits import Edits, apply_edits, find_column_name
from decodelab.findings import Finding, InputError, make_input_error
from decodelab.io.tables.joining import JoinError, JoinResult, JoinTable, match_table, parse_join_table, summarize_join
from decodelab.io.tables.options import JoinOptions
from decodelab.phrases import format_count
from decodelab.settings import settings_findings
from decodelab_server.datasets.schemas import JoinPreview, SubjectMatch
from decodelab_server.datasets.service import load_subject
from decodelab_server.datasets.tables import JoinedTable, StoredDataset, StoredSubject, SubjectJoin
from decodelab_server.errors import not_found
from decodelab_server.storage import Storage

MAX_JOINED_TABLES = 1_000
_PREVIEW_ROW_COUNT = 5
# Keys whose values mean the same in every subject.
_SHARED_KEYS = {"condition", "bin", "task"}

type Cells = dict[str, dict[int, str]]


def parse_join_options(text: str | None) -> JoinOptions:
    try:
        return JoinOptions.model_validate_json(text or "{}")
    except ValidationError as error:
        raise InputError(settings_findings(error.errors())) from error


def preview_join(
    storage: Storage, dataset: StoredDataset, content: bytes, name: str, options: JoinOptions
) -> JoinPreview:
    """Return what `add_join` would do. A refusal becomes the preview's findings."""
    preview = JoinPreview()
    try:
        table = parse_join_table(content, name, options)
        preview.columns, preview.keys = list(table.columns), dict(table.keys)
        preview.rows = [list(row.cells.values()) for row in table.rows[:_PREVIEW_ROW_COUNT]]
        preview.n_rows = len(table.rows)
        results, preview.findings = _match_subjects(storage, dataset, table)
        preview.added_columns = list({column: None for result in results.values() for column in result.cells})
        preview.subjects = [
            SubjectMatch(name=subject.name, n_matched=result.n_matched, n_samples=result.n_samples)
            for subject, result in results.items()
        ]
    except InputError as error:
        preview.findings = error.findings
        if isinstance(error, JoinError):
            preview.columns, preview.keys = preview.columns or list(error.columns), preview.keys or dict(error.keys)
            preview.settings = list(error.settings)
    return preview


def add_join(storage: Storage, dataset: StoredDataset, content: bytes, name: str, options: JoinOptions) -> Finding:
    """Join a table to every subject and return the summary. The caller locks the dataset and commits."""
    if len(dataset.joined_tables) >= MAX_JOINED_TABLES:
        message = f"The dataset has {MAX_JOINED_TABLES:,} joined tables."
        raise make_input_error("too_large", message, "Undo some joins, or combine the tables into one.")
    table = parse_join_table(content, name, options)
    results, findings = _match_subjects(storage, dataset, table)
    keys = {key for result in results.values() for key in result.keys}
    record = JoinedTable(
        id=uuid4(),
        name=name,
        content=content,
        options=options.model_dump(mode="json", exclude_defaults=True),
        condition_names=dataset.condition_names,
        is_subject_specific=len(results) == 1 and not _has_subject_key(table) and not keys <= _SHARED_KEYS,
    )
    dataset.joined_tables.append(record)
    for subject in dataset.all_subjects:
        data = Dataset.load(storage.home("subject", subject.id))
        if subject.trashed_at:
            join_to_new_subject(subject, data, record)
            continue
        join = _build_subject_join(record.id, results[subject])
        edits = subject.manual_edits
        remaining_cells, join.replaced_cells = _split_cells(edits.cells, join.cells)
        subject.manual_edits = edits.model_copy(update={"cells": remaining_cells})
        subject.set_join(join)
        apply_edits(data, subject.effective_edits)  # validates the cells
    return findings[0]


def remove_join(dataset: StoredDataset, table_id: UUID) -> None:
    """Undo one join, and restore the manual edits that it replaced. The caller locks the dataset and commits."""
    record = next((table for table in dataset.joined_tables if table.id == table_id), None)
    if record is None:
        raise not_found("joined table")
    dataset.joined_tables.remove(record)
    for subject in dataset.all_subjects:
        joins = subject.list_joins()
        index = next((index for index, join in enumerate(joins) if join.table_id == table_id), None)
        if index is None:
            continue
        restored_cells = joins.pop(index).replaced_cells
        for later_join in joins[index:]:  # which still overrides these cells
            restored_cells, overridden = _split_cells(restored_cells, later_join.cells)
            later_join.replaced_cells = Edits(cells=overridden).with_cells(later_join.replaced_cells).cells
        edits = subject.manual_edits
        cells = Edits(cells=restored_cells).with_cells(edits.cells).cells
        subject.manual_edits = edits.model_copy(update={"cells": cells})
        subject.joins = [join.model_dump(mode="json") for join in joins]


def join_to_new_subject(subject: StoredSubject, data: Dataset, record: JoinedTable) -> None:
    """Join a stored table to a subject that it was not joined to. `data` is the subject's data as imported."""
    if record.is_subject_specific:
        reason = "It has no subject column, and describes the runs or trials of another subject."
        subject.set_join(_build_failed_join(subject, record, reason, "If it applies to all subjects, join it again."))
    else:
        subject.set_join(match_stored_table(subject, data, record))


def update_joins_after_rename(subject: StoredSubject, data: Dataset) -> None:
    """Use each table's rows for the subject's new name. Where it has none, the joined values remain."""
    records = {record.id: record for record in subject.dataset.joined_tables}
    for previous in subject.list_joins():
        record = records[previous.table_id]
        if not _has_subject_key(_parse_stored_table(record)):
            continue
        join = match_stored_table(subject, data, record)
        has_failed = any(finding.code == "not_joined" for finding in join.findings)
        if has_failed or join.first_line not in (None, previous.first_line):
            subject.set_join(join.model_copy(update={"replaced_cells": previous.replaced_cells}))


def match_stored_table(subject: StoredSubject, data: Dataset, record: JoinedTable) -> SubjectJoin:
    """Match a stored table to `data`, the subject's data as imported. A refusal gives a warning and no cells."""
    # The table uses the condition names that applied when it was joined.
    edits = Edits(conditions={old: new for old, new in record.condition_names.items() if old in data.conditions})
    try:
        for earlier_join in takewhile(lambda join: join.table_id != record.id, subject.list_joins()):
            edits = edits.with_cells(earlier_join.cells)
        result = match_table(apply_edits(data, edits), _parse_stored_table(record), subject.name)
        apply_edits(data, edits.with_cells(result.cells))  # validates the cells
    except InputError as error:
        return _build_failed_join(subject, record, error.findings[0].message, "Correct the table and join it again.")
    return _build_subject_join(record.id, result)


def _parse_stored_table(record: JoinedTable) -> JoinTable:
    return parse_join_table(record.content, record.name, JoinOptions.model_validate(record.options))


def _has_subject_key(table: JoinTable) -> bool:
    return "subject" in table.keys or "subject" in table.entities


def _build_failed_join(subject: StoredSubject, record: JoinedTable, reason: str, remedy: str) -> SubjectJoin:
    message = f"{record.name} was not joined to {subject.name}. {reason}"
    return SubjectJoin(
        table_id=record.id, findings=[Finding(severity="warning", code="not_joined", message=message, remedy=remedy)]
    )


def _match_subjects(
    storage: Storage, dataset: StoredDataset, table: JoinTable
) -> tuple[dict[StoredSubject, JoinResult], list[Finding]]:
    results = {
        subject: match_table(load_subject(storage, subject), table, subject.name)
        for subject in dataset.subjects_by_name
    }
    findings = summarize_join(table, {subject.name: result for subject, result in results.items()})
    replaced_count = sum(
        len(values)
        for subject, result in results.items()
        for values in _split_cells(subject.manual_edits.cells, result.cells)[1].values()
    )
    if replaced_count:
        message = f"The table replaces {format_count(replaced_count, 'edited cell')}, until the join is undone."
        findings = [*findings, Finding(severity="note", code="edits_replaced", message=message)]
    return results, findings


def _build_subject_join(table_id: UUID, result: JoinResult) -> SubjectJoin:
    cells = Edits().with_cells(result.cells).cells
    return SubjectJoin(
        table_id=table_id,
        cells=cells,
        n_matched=result.n_matched,
        first_line=min(result.subject_lines, default=None),
        findings=list(result.findings),
    )


def _split_cells(cells: Cells, overriding_cells: Cells) -> tuple[Cells, Cells]:
    """Return the cells that `overriding_cells` leaves in effect, and those that it overrides."""
    remaining: Cells = {}
    overridden: Cells = {}
    for column, values in cells.items():
        rows = overriding_cells.get(find_column_name(list(overriding_cells), column), {})
        if not values:
            remaining[column] = {}
        for row, value in values.items():
            (overridden if row in rows else remaining).setdefault(column, {})[row] = value
    return remaining, overridden
