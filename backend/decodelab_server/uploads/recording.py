"""Adding imported subjects to their dataset, within the transaction that finishes the import."""

from sqlalchemy.orm import Session

from decodelab.datasets.dataset import Dataset
from decodelab.findings import Finding
from decodelab_server.checksums import put_in_place
from decodelab_server.database import lock
from decodelab_server.datasets.input_images import add_input_image
from decodelab_server.datasets.joins import join_to_new_subject
from decodelab_server.datasets.renaming import select_condition_names
from decodelab_server.datasets.tables import StoredDataset, StoredSubject
from decodelab_server.datasets.transforms import attach_discovered_transforms, read_chain
from decodelab_server.storage import Storage
from decodelab_server.uploads import reimport
from decodelab_server.uploads.importing import ImportResult, make_duplicate_error
from decodelab_server.uploads.tables import Upload

EXAMPLE_TEMPLATE = "MNI152"


def record_import(session: Session, storage: Storage, upload: Upload, result: ImportResult) -> None:
    """Store the subjects and move their files into the data directory. The caller commits."""
    first = Dataset.load(result.directory / str(result.subjects[0].id))
    dataset = _get_or_create_dataset(session, upload, first)
    # Another import may have added a subject of that name meanwhile.
    existing_names = {subject.name for subject in dataset.subjects}
    if duplicates := [subject.name for subject in result.subjects if subject.name in existing_names]:
        raise make_duplicate_error(duplicates)
    for extra_upload in result.extra_uploads:
        extra_upload.adds_to = dataset.id
    session.add_all(result.extra_uploads)
    session.flush()
    dataset.all_subjects += result.subjects
    dataset.count_subjects()

    findings = [*result.findings]
    if upload.source_dataset_id and (previous := session.get(StoredDataset, upload.source_dataset_id)):
        findings += _copy_settings(session, storage, previous, dataset, result)
    for subject in result.subjects if dataset.condition_names or dataset.joined_tables else []:
        _apply_dataset_edits(subject, Dataset.load(result.directory / str(subject.id)))
    upload.findings = [finding.model_dump() for finding in findings]
    upload.unread = {name: finding.model_dump() for name, finding in result.unread.items()}

    for path in result.roi_images:
        add_input_image(session, storage, upload.project_id, first, path)
    session.flush()
    for record in (*result.extra_uploads, *result.subjects):
        put_in_place(result.directory / str(record.id), storage.home(record.__tablename__, record.id))
    attach_discovered_transforms(
        session, storage, dataset, [subject for subject in result.subjects if not subject.warp_id]
    )


def _get_or_create_dataset(session: Session, upload: Upload, first: Dataset) -> StoredDataset:
    """A dataset that was moved to the trash meanwhile is restored. One that was purged is replaced by a new one."""
    if upload.adds_to and (dataset := session.get(StoredDataset, upload.adds_to)):
        lock(session, dataset)
        dataset.trashed_at = None
        return dataset
    upload.adds_to = None
    dataset = StoredDataset(
        id=upload.id,
        project_id=upload.project_id,
        name=upload.name,
        source=first.info.source,
        holds=first.info.holds,
        simulated=first.info.simulated,
        n_conditions=len(first.conditions),
        n_runs=len(first.runs),
        n_voxels=first.info.n_voxels,
        template=EXAMPLE_TEMPLATE if upload.is_example else None,
        is_in_template=upload.is_example,
    )
    session.add(dataset)
    return dataset


def _copy_settings(
    session: Session, storage: Storage, previous: StoredDataset, dataset: StoredDataset, result: ImportResult
) -> list[Finding]:
    lock(session, previous)
    previous_subjects = {subject.id: subject for subject in previous.all_subjects}
    pairs = [
        (
            predecessor,
            Dataset.load(storage.home("subject", predecessor.id)),
            subject,
            Dataset.load(result.directory / str(subject.id)),
        )
        for subject in result.subjects
        if subject.id in result.predecessors and (predecessor := previous_subjects.get(result.predecessors[subject.id]))
    ]
    keep_space = bool(pairs) and all(reimport.is_same_space(old, new) for _, old, _, new in pairs)
    reimport.copy_dataset_settings(previous, dataset, keep_space=keep_space)
    findings = []
    for old_subject, old_data, subject, data in pairs:
        warp_id = old_subject.warp_id
        has_manual_warp = warp_id is not None and not read_chain(session, storage, warp_id).is_discovered
        findings += reimport.copy_subject_settings(
            old_subject, old_data, subject, data, has_manual_warp=has_manual_warp
        )
    if previous.template and not keep_space:
        message = f"The declared space ({previous.template}) was not transferred, because the grid has changed."
        findings.append(Finding(severity="warning", code="edits_dropped", message=message, remedy="Check the space."))
    return findings


def _apply_dataset_edits(subject: StoredSubject, data: Dataset) -> None:
    """Give a new subject the dataset's renamed conditions and joined tables."""
    subject.condition_names = select_condition_names(subject.dataset.condition_names, data)
    joined_ids = {join.table_id for join in subject.list_joins()}
    for table in subject.dataset.joined_tables:
        if table.id not in joined_ids:
            join_to_new_subject(subject, data, table)
