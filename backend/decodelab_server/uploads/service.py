"""The life cycle of an upload, up to queueing its import."""

import hashlib
import time
from collections.abc import AsyncIterator
from pathlib import Path
from uuid import UUID, uuid4

from anyio import open_file
from sqlalchemy import exists, select, update
from sqlalchemy.orm import Session

from decodelab.findings import make_input_error
from decodelab.io.options import ImportOptions
from decodelab.phrases import format_list
from decodelab_server.database import now
from decodelab_server.datasets.tables import StoredDataset, StoredSubject
from decodelab_server.errors import HttpError
from decodelab_server.projects.quotas import require_room
from decodelab_server.queue.tables import Chunk, Step
from decodelab_server.storage import Storage
from decodelab_server.uploads.schemas import RangeChecksum, UploadDeclaration
from decodelab_server.uploads.sources import link_tree
from decodelab_server.uploads.tables import Upload, UploadedFile, UploadState

_SHORT_IMPORT_BYTES = 500 * 2**20


def start_or_resume(session: Session, storage: Storage, upload: Upload, declaration: UploadDeclaration) -> Upload:
    """Return `upload`, or an interrupted upload of the same user with the same declaration."""
    upload.fingerprint = hashlib.sha256(declaration.model_dump_json().encode()).hexdigest()
    shared_values = {name: getattr(upload, name) for name in ("project_id", "person_id", "fingerprint")}
    if interrupted := session.scalar(select(Upload).filter_by(state=UploadState.RECEIVING, **shared_values)):
        interrupted.changed_at = now()
        session.commit()
        return interrupted

    upload.state, upload.size_bytes = UploadState.RECEIVING, sum(file.size for file in declaration.files)
    require_room(session, storage, upload.project_id, upload.size_bytes)
    upload.files = [
        UploadedFile(position=index, path=file.path, size=file.size) for index, file in enumerate(declaration.files)
    ]
    session.add(upload)
    session.flush()
    storage.arriving_file(upload.id, 0).parent.mkdir(parents=True)
    for file in upload.files:
        storage.arriving_file(upload.id, file.position).touch()
    session.commit()
    return upload


def get_received_sizes(storage: Storage, upload: Upload) -> list[int]:
    return [storage.arriving_file(upload.id, file.position).stat().st_size for file in upload.files]


def verify_range(path: Path, checksum: RangeChecksum) -> bool:
    with path.open("rb") as file:
        file.seek(checksum.offset)
        return hashlib.sha256(file.read(checksum.length)).hexdigest() == checksum.sha256


async def receive_bytes(path: Path, size: int, offset: int, body: AsyncIterator[bytes]) -> int:
    """Write at `offset`, which may lie within the received bytes, and return the number of bytes received."""
    async with await open_file(path, "r+b") as file:
        received = await file.seek(0, 2)
        if offset > received:
            raise HttpError(409, "gap", f"Only {received} bytes have arrived.", "Continue from that offset.")
        await file.seek(offset)
        async for block in body:
            offset += len(block)
            if offset > size:
                raise HttpError(413, "too_large", f"The file was declared with {size} bytes.", "Start again.")
            await file.write(block)
            await file.flush()  # a file's size says how much has arrived
    return max(offset, received)


def queue_import(session: Session, storage: Storage, upload: Upload, options: ImportOptions | None) -> None:
    if upload.state != UploadState.RECEIVING:
        return
    sizes = zip(upload.files, get_received_sizes(storage, upload), strict=True)
    if unfinished := [file.path for file, received in sizes if received < file.size]:
        raise HttpError(409, "unfinished", f"Not all of {format_list(unfinished, 4)} has arrived.", "Send the rest.")
    start_import(session, upload, options)


def start_import(session: Session, upload: Upload, options: ImportOptions | None) -> None:
    """Giving `options` confirms them. Without them, the upload keeps its options and whether they are confirmed."""
    values: dict[str, object] = {"state": UploadState.IMPORTING}
    if options is not None:
        values |= {"is_confirmed": True, "options": options.model_dump(mode="json", exclude_defaults=True)}
    # Of two concurrent requests, only one finds the state unchanged.
    if session.scalar(update(Upload).filter_by(id=upload.id, state=upload.state).values(values).returning(Upload.id)):
        session.add(_build_import_chunk(upload))
    session.commit()


def _build_import_chunk(upload: Upload) -> Chunk:
    """Confirmed options may request GLMs, and the size of a directory on the server is not known."""
    is_short = upload.size_bytes < _SHORT_IMPORT_BYTES and not (upload.is_confirmed or upload.server_folder)
    return Chunk(step=Step.IMPORT, upload_id=upload.id, person_id=upload.person_id, due=time.time(), is_short=is_short)


def queue_new_upload(session: Session, storage: Storage, upload: Upload) -> Upload:
    """Queue an upload that has no files to receive."""
    require_room(session, storage, upload.project_id)
    upload.state = UploadState.IMPORTING
    session.add(upload)
    session.flush()
    session.add(_build_import_chunk(upload))
    session.commit()
    return upload


def import_again(session: Session, storage: Storage, subject: StoredSubject, person_id: UUID) -> Upload:
    """Start a new dataset from the files of `subject`'s dataset. The options shown are those of its upload."""
    earlier = subject.upload
    if earlier.is_example:
        raise make_input_error("no_options", "The example study has no import options.", "Upload data of your own.")
    require_room(session, storage, earlier.project_id)
    shared_values = {name: getattr(earlier, name) for name in ("project_id", "name", "options", "server_folder")}
    upload = Upload(id=uuid4(), person_id=person_id, requires_review=True, **shared_values)
    upload.source_dataset_id, upload.source_upload_id = subject.dataset_id, earlier.id
    if not earlier.server_folder:
        link_tree(storage.uploaded_files(earlier.id), storage.uploaded_files(upload.id))
    return queue_new_upload(session, storage, upload)


def open_example(session: Session, storage: Storage, project_id: UUID, person_id: UUID) -> Upload:
    is_trashed = exists().where(StoredDataset.id == Upload.id, StoredDataset.trashed_at.is_not(None))
    existing = select(Upload).filter_by(project_id=project_id, is_example=True)
    if upload := session.scalar(existing.where(Upload.state != UploadState.FAILED, ~is_trashed)):
        return upload
    example = Upload(project_id=project_id, person_id=person_id, name="Example study", is_example=True)
    return queue_new_upload(session, storage, example)
