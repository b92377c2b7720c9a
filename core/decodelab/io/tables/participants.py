"""Tables with one row for each subject, such as BIDS's participants.tsv."""

from dataclasses import replace
from pathlib import Path

from decodelab.datasets.dataset import Dataset
from decodelab.findings import Finding, InputError, make_input_error
from decodelab.io.discovery import FileIndex
from decodelab.io.tables.columns import KEY_COLUMNS, SUBJECT_COLUMNS, is_summary_label, normalize_key_value
from decodelab.io.tables.joining import apply_join, match_table, read_join_table
from decodelab.io.tables.options import JoinOptions
from decodelab.io.tables.subject_rows import is_same_subject
from decodelab.io.tables.text import Row, TextTable, detect_table_lines, read_table_file

_FILE_NAME = "participants.tsv"
# In a table of participants, a column such as "condition" or "task" is a between-subject variable and no key.
_OPTIONS = JoinOptions.model_validate(
    {"columns": {key: None for key in KEY_COLUMNS if key not in ("subject", "session")}, "existing_columns": "keep"}
)


def read_participants(path: Path) -> dict[str, dict[str, str]]:
    """Return the cells of a table of participants, by subject and column."""
    table = read_join_table(path, _OPTIONS)
    if not (column := table.keys.get("subject")):
        raise make_input_error(
            "bad_table", f"{path.name} names no subjects.", "Add a column “subject” or “participant_id”."
        )
    rows: dict[str | int, Row] = {}
    for row in table.rows:
        if not row.cells[column] or is_summary_label(row.cells[column]):
            continue
        if (first := rows.setdefault(normalize_key_value("subject", row.cells[column]), row)) is not row:
            raise TextTable(table.name, table.rows).make_row_error(
                row,
                f"it has the same {column} as line {first.line}",
                "Give each subject one row. If groups repeat an id, write it as in patients/sub-01.",
            )
    return {
        row.cells[column]: {name: cell for name, cell in row.cells.items() if name != column} for row in rows.values()
    }


def find_participants_table(subject: str, data_path: Path, file_index: FileIndex) -> Path | None:
    """Return the subject's participants.tsv: the nearest above `data_path`, or else that of its raw BIDS dataset."""
    if not subject:
        return None
    paths = [path for path in file_index.tables if path.name.lower() == _FILE_NAME]
    if above := [path for path in paths if data_path.is_relative_to(path.parent)]:
        return max(above, key=lambda path: len(path.parts))

    def can_describe_subject(path: Path) -> bool:
        if file_index.parse(path).group != file_index.parse(data_path).group and file_index.parse(path).group:
            return False
        subjects = {
            file_index.parse(file).entities.get("subject") for file in file_index.get_subtree(path.parent).files
        }
        names = list(filter(None, subjects))
        return not names or ("/" not in subject and any(is_same_subject(name, subject) for name in names))

    return min(filter(can_describe_subject, paths), key=lambda path: len(path.parts), default=None)


def join_participants(dataset: Dataset, file_index: FileIndex) -> Dataset:
    """Add the subject's row of participants.tsv. The user did not request it, so an error becomes a warning."""
    data_path = file_index.root / str(dataset.info.samples[0]["file"])
    if not (path := find_participants_table(dataset.info.subject, data_path, file_index)):
        return dataset
    name = file_index.get_relative_path(path)
    try:
        if _has_only_ids(path):
            return dataset
        table = read_join_table(path, _OPTIONS, relative_path=name)
        if "subject" not in table.keys:
            raise make_input_error("bad_table", "It names no subjects.", "Add a column “participant_id”.")
        result = match_table(dataset, table)
    except InputError as error:
        cause = error.findings[0]
        message = f"{name} was not joined. {cause.message}"
        return _add_warning(dataset, "participants_not_joined", message, cause.remedy)
    if not result.n_matched:
        message = f"{name} was not joined. It has no row for {dataset.info.subject}."
        return _add_warning(dataset, "participants_not_joined", message, "Add the row.")

    existing = {column.casefold() for column in dataset.info.samples[0]}
    new_cells = {column: values for column, values in result.cells.items() if column.casefold() not in existing}
    row = next(row for row in table.rows if row.line in result.lines.values())
    joined = apply_join(dataset, replace(result, cells=new_cells))
    for column, cell in row.cells.items():
        values = {
            str(value).casefold()
            for sample in dataset.info.samples
            for sample_column, value in sample.items()
            if sample_column.casefold() == column.casefold()
        }
        if values and values != {cell.casefold()} and column not in table.keys.values():
            message = f"The column “{column}” of {name} was not joined: the samples have other values under that name."
            joined = _add_warning(joined, "participants_not_joined", message, "Rename one of the two columns.")
    # The file is not hashed: correcting one subject's row must not invalidate the results of the others.
    return joined


def _has_only_ids(path: Path) -> bool:
    """BIDS permits a table that has no column but participant_id."""
    content = read_table_file(path)
    return detect_table_lines(content) is None and content.lstrip().lower().startswith(
        tuple(name.encode() for name in SUBJECT_COLUMNS)
    )


def _add_warning(dataset: Dataset, code: str, message: str, remedy: str) -> Dataset:
    findings = [*dataset.info.findings, Finding(severity="warning", code=code, message=message, remedy=remedy)]
    return replace(dataset, info=dataset.info.model_copy(update={"findings": findings}))
