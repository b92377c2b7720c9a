"""Import again: which subjects and options each of a dataset's uploads contributes, and what the subjects keep."""

from collections.abc import Iterable
from typing import Any
from uuid import uuid4

from decodelab.datasets.dataset import Dataset
from decodelab.datasets.edits import have_same_rows, transfer_edits
from decodelab.findings import Finding
from decodelab.io.options import ImportOptions
from decodelab.phrases import format_list
from decodelab.settings import Settings, parse_settings
from decodelab_server.datasets.joins import match_stored_table
from decodelab_server.datasets.tables import JoinedTable, StoredDataset, StoredSubject
from decodelab_server.uploads.tables import PER_FILE_OPTIONS


def apply_changed_options(options: dict[str, Any], before: dict[str, Any], after: dict[str, Any]) -> ImportOptions:
    """Apply to one upload's `options` what the user changed, from `before` to `after`, for another upload.

    Unchanged options keep this upload's values, such as its repetition time. Per-file corrections never transfer.
    """
    parsed = [parse_settings(ImportOptions, values) for values in (options, before, after)]
    return parse_settings(ImportOptions, _merge_settings(*parsed))


def _merge_settings(base: Settings, before: Settings, after: Settings) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name, value in base:
        old, new = getattr(before, name), getattr(after, name)
        if isinstance(value, Settings) and isinstance(old, Settings) and isinstance(new, Settings):
            values[name] = _merge_settings(value, old, new)
        elif isinstance(value, dict) and name not in PER_FILE_OPTIONS:
            unchanged = {key: item for key, item in value.items() if old.get(key) == new.get(key)}
            values[name] = unchanged | {key: item for key, item in new.items() if old.get(key) != item}
        else:
            values[name] = value if old == new or name in PER_FILE_OPTIONS else new
    merged = type(base).model_construct(**values)
    return {name: value for name, value in values.items() if not merged.unmet_condition(name)}


def match_subjects(names: list[str], previous_subjects: list[StoredSubject]) -> dict[str, StoredSubject]:
    """Return the earlier subject, if any, of each name that the importer now finds in the same upload."""
    by_name = {subject.name_in_upload: subject for subject in previous_subjects}
    # Options can add or remove the name of an upload's only subject.
    if len(names) == len(by_name) == 1 and "" in (*names, *by_name):
        return {names[0]: previous_subjects[0]}
    return {name: by_name[name] for name in names if name in by_name}


def copy_dataset_settings(source: StoredDataset, target: StoredDataset, *, keep_space: bool) -> None:
    """Copy the name, the renamed conditions, the joined tables and, if `keep_space`, the declared space."""
    target.name, target.condition_names = source.name, source.condition_names
    if keep_space:
        target.template, target.is_in_template = source.template, source.is_in_template
    columns = ("name", "created_at", "content", "options", "condition_names", "is_subject_specific")
    target.joined_tables = [
        JoinedTable(id=uuid4(), **{name: getattr(table, name) for name in columns}) for table in source.joined_tables
    ]


def copy_subject_settings(
    source: StoredSubject, source_data: Dataset, target: StoredSubject, target_data: Dataset, *, has_manual_warp: bool
) -> list[Finding]:
    """Copy the edits, joined cells and manually attached transforms that still apply, and name those that do not."""
    old_samples, new_samples = source_data.info.samples, target_data.info.samples
    target.manual_edits, dropped = transfer_edits(source.manual_edits, old_samples, new_samples)
    tables = {old.id: new for old, new in zip(source.dataset.joined_tables, target.dataset.joined_tables, strict=True)}
    is_same_table = have_same_rows(old_samples, new_samples)
    for join in source.list_joins():
        table = tables[join.table_id]
        if is_same_table:
            target.set_join(join.model_copy(update={"table_id": table.id}))
        elif join.n_matched:
            target.set_join(rematched := match_stored_table(target, target_data, table))
            dropped += [] if rematched.n_matched else [f"the columns of {table.name}"]
    if has_manual_warp and is_same_space(source_data, target_data):
        target.warp_id = source.warp_id
    elif has_manual_warp:
        dropped.append("the transforms")
    if not dropped:
        return []
    message = f"{target.name} has other samples or another grid than before. Not transferred: {format_list(dropped)}."
    return [Finding(severity="warning", code="edits_dropped", message=message, remedy="Make these changes again.")]


def is_same_space(old: Dataset, new: Dataset) -> bool:
    spaces = {data.info.entities.get("space") for data in (old, new)} - {None}
    return len(spaces) < 2 and not old.grid.describe_difference(new.grid)


def make_omitted_finding(names: Iterable[str], upload_name: str) -> Finding:
    message = f"Not taken from “{upload_name}”, because they were deleted or replaced: {format_list(names)}."
    return Finding(severity="note", code="subjects_omitted", message=message, remedy="Use “Add subjects” to get them.")
