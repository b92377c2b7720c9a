"""The queue step that turns an upload into subjects of a dataset, or into findings that say why not."""

from pathlib import Path
from typing import Any
from uuid import UUID

from sqlalchemy import select, update
from sqlalchemy.orm import Session, joinedload, selectinload, sessionmaker

from decodelab.findings import InputError
from decodelab.io.options import ChoiceNeededError
from decodelab_server.checksums import seal
from decodelab_server.datasets.tables import StoredSubject
from decodelab_server.errors import ServerFaultError
from decodelab_server.queue import leases
from decodelab_server.queue.tables import Chunk
from decodelab_server.storage import Storage
from decodelab_server.uploads.importing import ReviewNeededError, UploadImporter
from decodelab_server.uploads.recording import record_import
from decodelab_server.uploads.sources import read_mirror_findings
from decodelab_server.uploads.tables import Upload, UploadState

# Only other files resolve these findings: no option and no correction of the manifest does.
_WRONG_DATASET_CODES = {"subject_exists", "other_kind"}
_WRONG_FILE_CODES = {"damaged_file", "missing_file", "no_images", "not_found", "pickled", "too_large", "unknown_format"}


class ImportSteps:
    def __init__(self, sessions: sessionmaker[Session], storage: Storage, import_root: Path | None) -> None:
        self._sessions = sessions
        self._storage = storage
        self._import_root = import_root

    def run(self, chunk: Chunk) -> None:
        with self._sessions() as session:
            upload = session.get_one(Upload, chunk.upload_id, options=[selectinload(Upload.files)])
            existing = _list_subjects(session, upload.adds_to)
            previous = _list_subjects(session, upload.source_dataset_id)
        with self._storage.scratch() as scratch:
            result = UploadImporter(self._storage, self._import_root, upload, scratch, existing, previous).run()
            seal(self._storage.home("upload", upload.id), self._storage.uploaded_files(upload.id).name)
            with self._sessions() as session:
                if not _finish_chunk(session, chunk, state=UploadState.DONE, is_server_fault=False):
                    return
                record_import(session, self._storage, session.get_one(Upload, upload.id), result)
                session.commit()
        self._storage.remove(self._storage.unpacked_files(upload.id))

    def fail(self, chunk: Chunk, error: InputError) -> bool:
        """Record the findings. Return False if the chunk is no longer this worker's."""
        with self._sessions() as session:
            if not (upload := session.get(Upload, chunk.upload_id)):
                return False
            keeps_files = self._can_be_resolved(upload, error)
            findings = [*error.findings, *read_mirror_findings(self._storage, upload)]
            values = {
                "findings": [finding.model_dump() for finding in findings],
                "is_server_fault": isinstance(error, ServerFaultError),
                **({"state": UploadState.CHOOSING} if keeps_files else {"state": UploadState.FAILED, "size_bytes": 0}),
            }
            if not _finish_chunk(session, chunk, **values):
                return False
            session.commit()
        if not keeps_files:
            self._storage.remove(self._storage.home("upload", upload.id))
        return True

    def _can_be_resolved(self, upload: Upload, error: InputError) -> bool:
        """Return whether another attempt, other options or a corrected manifest could import the same files."""
        if upload.is_example:
            return False
        if isinstance(error, ServerFaultError | ChoiceNeededError | ReviewNeededError):
            return True
        if upload.is_confirmed or upload.requires_review:
            return True
        code = error.findings[0].code
        if code in _WRONG_DATASET_CODES:
            return False
        file_count = sum(len(names) for _, _, names in self._storage.source(upload.id).walk())
        return bool(upload.options) or (code not in _WRONG_FILE_CODES and file_count > 1)


def _list_subjects(session: Session, dataset_id: UUID | None) -> list[StoredSubject]:
    query = select(StoredSubject).filter_by(dataset_id=dataset_id, trashed_at=None).order_by(StoredSubject.created_at)
    return list(session.scalars(query.options(joinedload(StoredSubject.upload)))) if dataset_id else []


def _finish_chunk(session: Session, chunk: Chunk, **upload_values: Any) -> bool:
    session.execute(update(Upload).filter_by(id=chunk.upload_id).values(upload_values))
    return leases.finish(session, chunk)
