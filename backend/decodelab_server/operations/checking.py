"""Stored files against the database."""

from collections.abc import Iterator
from pathlib import Path

from sqlalchemy import select, true
from sqlalchemy.orm import Session

from decodelab.findings import Finding
from decodelab_server.checksums import faults_of
from decodelab_server.datasets.tables import StoredImage, StoredSubject
from decodelab_server.jobs.tables import Job, JobState
from decodelab_server.projects.tables import Project
from decodelab_server.storage import HOMES, TO_REMOVE, Storage
from decodelab_server.uploads.tables import Upload, UploadState

_IS_SEALED = {
    Upload: Upload.state == UploadState.DONE,
    StoredSubject: true(),
    StoredImage: true(),
    Job: Job.state == JobState.DONE,
}


def check(session: Session, storage: Storage, *, by_size_only: bool) -> Iterator[Finding]:
    """Errors for what is missing or changed, and warnings for folders that belong to nothing."""
    for table, is_sealed in _IS_SEALED.items():
        kind = table.__tablename__
        folders = set(storage.root.glob(f"{HOMES[kind]}/*"))
        query = select(table.id, table.name, Project.name, is_sealed).join(Project, Project.id == table.project_id)
        records = session.execute(query).all()
        session.rollback()  # hashing takes long
        for record_id, name, project, is_finished in records:
            folders.discard(home := storage.home(kind, record_id))
            for fault in faults_of(home, by_size_only=by_size_only) if is_finished else []:
                message = f"{_named(home, storage)} ({kind.replace('_', ' ')} “{name}” of “{project}”): {fault}."
                yield Finding(severity="error", code="damaged", message=message, remedy="Copy it from a backup.")
        for folder in sorted(folders):
            if not (folder / TO_REMOVE).exists():
                message = f"{_named(folder, storage)} belongs to nothing in the database."
                yield Finding(severity="warning", code="orphan", message=message, remedy="It can be deleted.")


def _named(folder: Path, storage: Storage) -> str:
    return folder.relative_to(storage.root).as_posix()
