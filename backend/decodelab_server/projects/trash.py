"""Deleting, restoring and purging. Nothing that a job outside the trash depends on is ever in it."""

from collections.abc import Iterator
from datetime import datetime
from uuid import UUID

from sqlalchemy import delete, exists, func, or_, select, update
from sqlalchemy.orm import Session

from decodelab.phrases import format_count
from decodelab_server.database import lock, now
from decodelab_server.datasets.tables import StoredDataset, StoredSubject
from decodelab_server.errors import HttpError
from decodelab_server.jobs import service as jobs
from decodelab_server.jobs.planning import inputs_of
from decodelab_server.jobs.tables import Job, JobKind, JobState
from decodelab_server.projects.access import require_untrashed
from decodelab_server.storage import Storage
from decodelab_server.uploads.tables import Upload, UploadState

TABLES = (Job, StoredSubject, StoredDataset)


def trash_job(session: Session, storage: Storage, job: Job) -> None:
    _require_whole(job)
    jobs.cancel(session, storage, job)
    session.execute(update(Job).where((Job.id == job.id) | (Job.study_id == job.id)).values(trashed_at=now()))
    session.commit()


def _require_whole(job: Job) -> None:
    if job.study_id:
        raise HttpError(409, "in_study", "This job is part of a study.", "Delete or restore the study.")


def trash_subject(session: Session, subject: StoredSubject) -> None:
    lock(session, subject.dataset)
    require_untrashed(subject.dataset)
    if subject.dataset.subjects == [subject]:
        raise HttpError(409, "last_subject", "This is the dataset's only subject.", "Delete the dataset instead.")
    _require_no_jobs(session, "subject", subject_id=subject.id)
    of_several = select(Job).filter_by(dataset_id=subject.dataset_id, subject_id=None, trashed_at=None)
    for job in session.scalars(of_several.where((Job.kind == JobKind.ANALYSIS) | (Job.state != JobState.DONE))):
        if any(each.subject_id == subject.id for each in inputs_of(job)):
            raise HttpError(409, "in_use", f"This subject is part of “{job.name}”.", "Delete that first.")
    subject.trashed_at = now()
    subject.dataset.count_subjects()
    session.commit()


def trash_dataset(session: Session, dataset: StoredDataset) -> None:
    lock(session, dataset)
    _require_no_jobs(session, "dataset", dataset_id=dataset.id)
    dataset.trashed_at = now()
    session.commit()


def _require_no_jobs(session: Session, what: str, **ids: UUID) -> None:
    if count := session.scalar(select(func.count()).select_from(Job).filter_by(trashed_at=None, **ids)):
        raise HttpError(409, "in_use", f"This {what} still has {format_count(count, 'job')}.", "Delete them first.")


def restore(session: Session, record: Job | StoredSubject | StoredDataset) -> None:
    """With whatever it depends on."""
    parts: list[Job] = []
    if isinstance(record, Job):
        _require_whole(record)
        parts = [record, *jobs.members(session, record.id)]
    subjects = [record] if isinstance(record, StoredSubject) else [job.subject for job in parts if job.subject]
    dataset = record if isinstance(record, StoredDataset) else record.dataset
    lock(session, dataset)
    for subject in subjects:
        if any(other.name == subject.name and other.id != subject.id for other in dataset.subjects):
            message = f"The dataset has another {subject.name} by now."
            raise HttpError(409, "subject_exists", message, "Delete that one first.")
    for each in (record, *parts, *subjects, dataset):
        each.trashed_at = None
    dataset.count_subjects()
    session.commit()


def contents(session: Session, project_id: UUID) -> Iterator[Job | StoredSubject | StoredDataset]:
    for table in TABLES:
        trashed = select(table).where(table.project_id == project_id, table.trashed_at.is_not(None))
        yield from session.scalars(trashed.where(Job.study_id.is_(None)) if table is Job else trashed)  # type: ignore[misc]


def purge(session: Session, storage: Storage, project_id: UUID, before: datetime) -> None:
    """For good, what was trashed before then. A job is trashed before its subject and dataset, so it goes first."""
    old = {table: (table.project_id == project_id) & (table.trashed_at <= before) for table in TABLES}
    of_old_dataset = StoredSubject.dataset_id.in_(select(StoredDataset.id).where(old[StoredDataset]))
    is_spent = (Upload.project_id == project_id) & (Upload.state == UploadState.DONE)
    folders = []
    for table, condition in [
        (Job, old[Job] & Job.study_id.is_not(None)),
        (Job, old[Job]),
        (StoredSubject, or_(old[StoredSubject], of_old_dataset)),
        (StoredDataset, old[StoredDataset]),
        (Upload, is_spent & ~exists().where(StoredSubject.upload_id == Upload.id)),
    ]:
        ids = session.scalars(delete(table).where(condition).returning(table.id)).all()
        folders += [storage.home(table.__tablename__, each) for each in ids if table is not StoredDataset]
        folders += [storage.chunks(each) for each in ids if table is Job]
    session.commit()
    storage.remove(*folders)
