from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, Query

from decodelab.io.options import ImportOptions
from decodelab_server.dependencies import Files, Settings
from decodelab_server.errors import HttpError
from decodelab_server.uploads import server_folders
from decodelab_server.uploads.preview import ImportPreview, SubjectPreview, preview_subject, preview_subjects
from decodelab_server.uploads.routes import TheUpload
from decodelab_server.uploads.tables import UploadState

router = APIRouter(tags=["uploads"])


def _get_source(upload: TheUpload, config: Settings, storage: Files) -> Path:
    if upload.state != UploadState.CHOOSING:
        raise HttpError(409, "not_choosing", f"This upload waits for no options: it is {upload.state}.")
    if upload.server_folder:
        server_folders.require_inside(config.import_root, storage.uploaded_files(upload.id))
    return storage.source(upload.id)


SourceDep = Annotated[Path, Depends(_get_source)]


@router.get("/import-schema")
def get_import_schema() -> dict[str, object]:
    return ImportOptions.model_json_schema()


@router.post("/uploads/{upload_id}/preview")
def preview_import(
    source: SourceDep,
    options: ImportOptions,
    subject: Annotated[str | None, Query(description="The subject to show; by default the first.")] = None,
) -> ImportPreview:
    """The manifest and the samples that these options give for one subject."""
    return preview_subject(source, options, subject)


@router.post("/uploads/{upload_id}/preview/subjects")
def preview_import_subjects(source: SourceDep, options: ImportOptions) -> list[SubjectPreview]:
    """The counts, or the error, that these options give for each subject."""
    return preview_subjects(source, options)
