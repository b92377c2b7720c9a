import pathlib
from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Depends, Path, Query, Request
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from decodelab.io.options import ImportOptions
from decodelab.limits import MAX_FILES
from decodelab_server.accounts.tables import Person
from decodelab_server.config import Config
from decodelab_server.datasets.routes import TheSubject
from decodelab_server.datasets.tables import StoredDataset
from decodelab_server.dependencies import Database, Files, Me, Settings, Workers
from decodelab_server.errors import HttpError, not_found
from decodelab_server.projects.access import TheProject, find, from_path, require_untrashed
from decodelab_server.projects.tables import Project
from decodelab_server.schemas import FilePath
from decodelab_server.uploads import server_folders, service
from decodelab_server.uploads.schemas import (
    RangeChecksum,
    RangeVerification,
    Received,
    ServerFolder,
    ServerFolders,
    UploadDeclaration,
    UploadPublic,
    UploadStarted,
)
from decodelab_server.uploads.tables import Upload, UploadedFile, UploadState

router = APIRouter(tags=["uploads"])

TheUpload = Annotated[Upload, from_path(Upload)]

RAW_BODY = {"requestBody": {"content": {"application/octet-stream": {"schema": {}}}, "required": True}}


def _get_expected_file(
    upload: TheUpload, position: Annotated[int, Path(ge=0, lt=MAX_FILES)], session: Database
) -> UploadedFile:
    file = session.get(UploadedFile, (upload.id, position))
    session.close()  # a slow upload must not hold a connection
    if file is None or upload.state != UploadState.RECEIVING:
        raise not_found("file to be received")
    return file


def _build_upload(session: Session, project: Project, me: Person, name: str, adds_to: UUID | None) -> Upload:
    """Subjects that are added to a dataset inherit its import options, except for per-file corrections."""
    upload = Upload(project_id=project.id, person_id=me.id, name=name, adds_to=adds_to)
    if adds_to:
        require_untrashed(dataset := find(session, StoredDataset, adds_to, project.id))
        upload.options = dataset.subjects[0].upload.shared_options
    return upload


def _get_import_root(me: Person, config: Config) -> pathlib.Path | None:
    return config.import_root if me.reads_server_folders else None


@router.post("/projects/{project_id}/uploads")
def start_upload(
    project: TheProject, declaration: UploadDeclaration, me: Me, session: Database, storage: Files
) -> UploadStarted:
    """Declare the files. The same declaration again resumes an interrupted upload."""
    upload = service.start_or_resume(
        session, storage, _build_upload(session, project, me, declaration.name, declaration.adds_to), declaration
    )
    return UploadStarted(
        **dict(UploadPublic.model_validate(upload)), received=service.get_received_sizes(storage, upload)
    )


@router.put("/uploads/{upload_id}/files/{position}", openapi_extra=RAW_BODY)
async def send_piece(
    file: Annotated[UploadedFile, Depends(_get_expected_file, scope="function")],
    offset: Annotated[int, Query(ge=0)],
    request: Request,
    storage: Files,
) -> Received:
    path = storage.arriving_file(file.upload_id, file.position)
    return Received(received=await service.receive_bytes(path, file.size, offset, request.stream()))


@router.post("/uploads/{upload_id}/files/{position}/verify")
def verify_range(
    file: Annotated[UploadedFile, Depends(_get_expected_file, scope="function")],
    checksum: RangeChecksum,
    storage: Files,
) -> RangeVerification:
    """Compare received bytes with the sender's before resuming. A range that differs is to be sent again."""
    return RangeVerification(
        matches=service.verify_range(storage.arriving_file(file.upload_id, file.position), checksum)
    )


@router.post("/uploads/{upload_id}/retry")
def retry_import(upload: TheUpload, session: Database, workers: Workers) -> UploadPublic:
    """Repeat an import that failed on the server's side, with the same options."""
    if not (upload.state == UploadState.CHOOSING and upload.is_server_fault):
        raise HttpError(409, "not_failed", "This upload is not waiting after a failure of the server.")
    service.start_import(session, upload, None)
    workers.wake()
    return UploadPublic.model_validate(upload)


@router.post("/uploads/{upload_id}/import")
def import_upload(
    upload: TheUpload, session: Database, storage: Files, workers: Workers, options: ImportOptions | None = None
) -> UploadPublic:
    """Once all files have arrived; and again, with options, if the upload is then choosing."""
    if upload.state == UploadState.CHOOSING:
        service.start_import(session, upload, options or ImportOptions())
    else:
        service.queue_import(session, storage, upload, options)
    workers.wake()
    return UploadPublic.model_validate(upload)


@router.get("/server-folders")
def list_server_folders(me: Me, config: Settings, path: FilePath | None = None) -> ServerFolders:
    root = _get_import_root(me, config)
    return ServerFolders(
        is_enabled=bool(root), names=server_folders.list_subdirectories(root, path or "") if root else []
    )


@router.post("/projects/{project_id}/server-folder")
def import_server_folder(
    project: TheProject,
    directory: ServerFolder,
    me: Me,
    config: Settings,
    session: Database,
    storage: Files,
    workers: Workers,
) -> UploadPublic:
    server_folders.resolve_directory(_get_import_root(me, config), directory.path)
    upload = _build_upload(session, project, me, directory.path.rpartition("/")[2], directory.adds_to)
    upload.server_folder = directory.path
    service.queue_new_upload(session, storage, upload)
    workers.wake()
    return UploadPublic.model_validate(upload)


@router.post("/subjects/{subject_id}/import-again")
def import_again(
    subject: TheSubject, me: Me, config: Settings, session: Database, storage: Files, workers: Workers
) -> UploadPublic:
    """Read the subject's dataset again into a new one, starting from the options of this subject's upload."""
    root = _get_import_root(me, config)
    if subject.upload.server_folder:
        server_folders.resolve_directory(root, subject.upload.server_folder)
    if not root and any(other.upload.server_folder for other in subject.dataset.subjects):
        raise HttpError(
            403,
            "not_allowed",
            "Some subjects of this dataset come from a directory on the server, which you may not read.",
            "Ask the administrator for the right “Server folders”.",
        )
    upload = service.import_again(session, storage, subject, me.id)
    workers.wake()
    return UploadPublic.model_validate(upload)


@router.post("/projects/{project_id}/example")
def open_example(project: TheProject, me: Me, session: Database, storage: Files, workers: Workers) -> UploadPublic:
    """Simulate the example study, unless the project has it already."""
    upload = service.open_example(session, storage, project.id, me.id)
    workers.wake()
    return UploadPublic.model_validate(upload)


@router.get("/projects/{project_id}/uploads")
def list_unfinished_uploads(project: TheProject, session: Database) -> list[UploadPublic]:
    query = select(Upload).filter_by(project_id=project.id).where(Upload.state != UploadState.DONE)
    return [UploadPublic.model_validate(row) for row in session.scalars(query.order_by(Upload.created_at.desc()))]


@router.get("/uploads/{upload_id}")
def get_upload(upload: TheUpload) -> UploadPublic:
    return UploadPublic.model_validate(upload)


@router.delete("/uploads/{upload_id}", status_code=204)
def discard_upload(upload: TheUpload, session: Database, storage: Files) -> None:
    unfinished = delete(Upload).where(Upload.id == upload.id, Upload.state != UploadState.DONE)
    if not session.scalar(unfinished.returning(Upload.id)):
        raise HttpError(409, "imported", "This upload has become a dataset.", "Delete the dataset instead.")
    session.commit()
    storage.remove(storage.home("upload", upload.id))
