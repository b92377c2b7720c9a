from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, File, Query, UploadFile
from fastapi.responses import FileResponse
from sqlalchemy import select

from decodelab.io.discovery import FileIndex
from decodelab.io.tables.label_names import parse_label_names
from decodelab_server.datasets import input_images, service
from decodelab_server.datasets.schemas import DatasetDetail, DatasetPublic, ImagePublic, SubjectDetail
from decodelab_server.datasets.tables import StoredDataset, StoredImage, StoredSubject
from decodelab_server.dependencies import Database, FileContent, FileName, Files
from decodelab_server.projects import trash
from decodelab_server.projects.access import TheProject, from_path
from decodelab_server.projects.quotas import require_room
from decodelab_server.schemas import Rename, plain_file_name

router = APIRouter(tags=["datasets"])

TheDataset = Annotated[StoredDataset, from_path(StoredDataset)]
TheSubject = Annotated[StoredSubject, from_path(StoredSubject)]


@router.get("/projects/{project_id}/datasets")
def list_datasets(project: TheProject, session: Database) -> list[DatasetPublic]:
    newest_first = (
        select(StoredDataset)
        .filter_by(project_id=project.id, trashed_at=None)
        .order_by(StoredDataset.created_at.desc())
    )
    return [DatasetPublic.model_validate(record) for record in session.scalars(newest_first)]


@router.get("/datasets/{dataset_id}")
def get_dataset(record: TheDataset, storage: Files) -> DatasetDetail:
    return service.describe_dataset(storage, record)


@router.patch("/datasets/{dataset_id}")
def rename_dataset(record: TheDataset, change: Rename, session: Database) -> DatasetPublic:
    record.name = change.name
    session.commit()
    return DatasetPublic.model_validate(record)


@router.delete("/datasets/{dataset_id}", status_code=204)
def delete_dataset(record: TheDataset, session: Database) -> None:
    trash.trash_dataset(session, record)


@router.post("/datasets/{dataset_id}/restore", status_code=204)
def restore_dataset(
    record: Annotated[StoredDataset, from_path(StoredDataset, even_trashed=True)], session: Database
) -> None:
    trash.restore(session, record)


@router.get("/subjects/{subject_id}")
def get_subject(subject: TheSubject, storage: Files) -> SubjectDetail:
    return service.describe_subject(storage, subject)


@router.delete("/subjects/{subject_id}", status_code=204)
def delete_subject(subject: TheSubject, session: Database) -> None:
    trash.trash_subject(session, subject)


@router.post("/subjects/{subject_id}/restore", status_code=204)
def restore_subject(
    subject: Annotated[StoredSubject, from_path(StoredSubject, even_trashed=True)], session: Database
) -> None:
    trash.restore(session, subject)


@router.get("/subjects/{subject_id}/images/{name}", response_class=FileResponse)
def get_image(subject: TheSubject, name: Literal["mask.nii.gz", "background.nii.gz"], storage: Files) -> FileResponse:
    return FileResponse(storage.home("subject", subject.id) / name, media_type="application/gzip")


@router.get("/projects/{project_id}/input-images")
def list_input_images(project: TheProject, session: Database) -> list[ImagePublic]:
    newest_first = (
        select(StoredImage).filter_by(project_id=project.id, is_warp=False).order_by(StoredImage.created_at.desc())
    )
    return [ImagePublic.model_validate(image) for image in session.scalars(newest_first)]


@router.post("/subjects/{subject_id}/input-images")
def add_input_image(
    subject: TheSubject,
    files: Annotated[list[UploadFile], File(max_length=2, description="One, or both of a pair such as HEAD and BRIK.")],
    session: Database,
    storage: Files,
    as_labels: Annotated[bool, Query(description="False for a map, which may hold any numbers.")] = True,
) -> ImagePublic:
    data = service.load_subject(storage, subject)
    require_room(session, storage, subject.project_id, sum(file.size or 0 for file in files))
    with storage.scratch() as directory:
        paths = [Path(directory, plain_file_name(file.filename)) for file in files]
        for path, file in zip(paths, files, strict=True):
            path.write_bytes(file.file.read())
        main = next(iter(FileIndex(directory).images), paths[0])
        image = input_images.add_input_image(session, storage, subject.project_id, data, main, as_labels=as_labels)
    session.commit()
    return ImagePublic.model_validate(image)


@router.post("/label-names")
def read_label_names(name: FileName, content: FileContent) -> dict[int, str]:
    """A table of an atlas's names, for the setting `regions.names`."""
    return parse_label_names(content, name)
