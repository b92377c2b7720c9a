"""Renaming a condition or a subject throughout a dataset. Callers lock the dataset and commit."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from decodelab.datasets.dataset import Dataset
from decodelab.datasets.edits import apply_edits
from decodelab.findings import make_input_error
from decodelab.phrases import format_list
from decodelab_server.datasets.joins import Cells, update_joins_after_rename
from decodelab_server.datasets.tables import StoredDataset, StoredSubject
from decodelab_server.errors import HttpError, not_found
from decodelab_server.jobs.tables import Job
from decodelab_server.storage import Storage


def rename_condition(storage: Storage, dataset: StoredDataset, old_name: str, new_name: str, *, merge: bool) -> None:
    """`old_name` is the present name. Without `merge`, two conditions of one subject must not get the same name."""
    if dataset.holds == "maps":
        raise make_input_error("bad_edit", "Result maps have no conditions to rename.", "Rename the dataset instead.")
    imported = _load_imported(storage, dataset)
    conditions = _list_conditions(imported)
    if not any(old_name in names for names in conditions.values()):
        raise not_found(f"condition “{old_name}”")
    if old_name == new_name:
        return
    if not merge and (clashing := [name for name, names in conditions.items() if {old_name, new_name} <= names]):
        message = f"“{new_name}” is already another condition of {format_list(clashing, 4)}."
        raise HttpError(409, "condition_exists", message, "Choose another name, or confirm that the two are merged.")

    names = _get_present_names(dataset, imported)
    names = {source: new_name if name == old_name else name for source, name in names.items()}
    _set_condition_names(dataset, imported, names, {old_name: new_name})


def restore_condition_name(storage: Storage, dataset: StoredDataset, imported_name: str) -> None:
    """Undo the renaming of one imported condition."""
    if imported_name not in dataset.condition_names:
        raise not_found(f"renamed condition “{imported_name}”")
    imported = _load_imported(storage, dataset)
    names = _get_present_names(dataset, imported)
    present_name = names.pop(imported_name)
    if others := [source for source, name in names.items() if name == imported_name]:
        message = f"“{others[0]}” has since been renamed to “{imported_name}”."
        raise HttpError(409, "condition_exists", message, "Undo that renaming first.")
    # After a merge, an edited cell may mean either condition, and keeps its value.
    cell_names = {} if present_name in names.values() else {present_name: imported_name}
    _set_condition_names(dataset, imported, names, cell_names)


def select_condition_names(names: dict[str, str], data: Dataset) -> dict[str, str]:
    """Return those of a dataset's renames that concern one subject's imported conditions."""
    return {source: name for source, name in names.items() if source in data.conditions}


def rename_subject(session: Session, storage: Storage, subject: StoredSubject, new_name: str) -> None:
    """Joined tables that have rows for the new name are matched again. Stored results keep the earlier name."""
    if any(other.name == new_name and other is not subject for other in subject.dataset.subjects):
        raise HttpError(409, "subject_exists", f"The dataset already has {new_name}.", "Choose another name.")
    old_prefix, subject.name = f"{subject.name}: ", new_name
    for job in session.scalars(select(Job).filter_by(subject_id=subject.id)):
        if job.name.startswith(old_prefix):
            job.set_words(f"{new_name}: {job.name.removeprefix(old_prefix)}", job.notes)
    update_joins_after_rename(subject, Dataset.load(storage.home("subject", subject.id)))


def _load_imported(storage: Storage, dataset: StoredDataset) -> dict[StoredSubject, Dataset]:
    """Includes subjects in the trash, which may be restored."""
    return {subject: Dataset.load(storage.home("subject", subject.id)) for subject in dataset.all_subjects}


def _list_conditions(imported: dict[StoredSubject, Dataset]) -> dict[str, set[str]]:
    return {
        subject.name: set(apply_edits(data, subject.effective_edits).conditions)
        for subject, data in imported.items()
        if not subject.trashed_at
    }


def _get_present_names(dataset: StoredDataset, imported: dict[StoredSubject, Dataset]) -> dict[str, str]:
    """Return the present name of every imported condition."""
    return {name: name for data in imported.values() for name in data.conditions} | dataset.condition_names


def _set_condition_names(
    dataset: StoredDataset, imported: dict[StoredSubject, Dataset], names: dict[str, str], cell_names: dict[str, str]
) -> None:
    """`names` maps imported names. `cell_names` maps the values of edited and joined condition cells."""

    def rename_values[Key](values: dict[Key, str]) -> dict[Key, str]:
        return {key: cell_names.get(value, value) for key, value in values.items()}

    def rename_cells(cells: Cells) -> Cells:
        return {
            column: rename_values(values) if column.casefold() == "condition" else values
            for column, values in cells.items()
        }

    dataset.condition_names = {source: name for source, name in names.items() if source != name}
    for subject, data in imported.items():
        subject.condition_names = select_condition_names(dataset.condition_names, data)
        edits = subject.manual_edits
        changes = {"cells": rename_cells(edits.cells), "conditions": rename_values(edits.conditions)}
        subject.manual_edits = edits.model_copy(update=changes)
        for join in subject.list_joins():
            join.cells, join.replaced_cells = rename_cells(join.cells), rename_cells(join.replaced_cells)
            subject.set_join(join)
        apply_edits(data, subject.effective_edits)  # refuses a merge in a precomputed RDM
    dataset.n_conditions = len(next(iter(_list_conditions(imported).values())))
