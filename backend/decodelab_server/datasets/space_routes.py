"""A dataset's space, its subjects' transforms, and the alignment check."""

from pathlib import Path
from shutil import copyfileobj
from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, File, Query, UploadFile
from fastapi.responses import Response
from pydantic import BaseModel, Field

from decodelab.findings import Finding
from decodelab.io.transforms.chain import MAX_FILES, build_chain
from decodelab.io.transforms.subjects import match_files_to_subjects, require_subject_files
from decodelab_server.datasets import alignment_check, service, transforms
from decodelab_server.datasets.routes import TheDataset, TheSubject
from decodelab_server.datasets.schemas import DatasetDetail, DeclaredSpace
from decodelab_server.datasets.tables import StoredSubject
from decodelab_server.dependencies import Database, Files
from decodelab_server.projects.quotas import require_room
from decodelab_server.schemas import Name, plain_file_name

router = APIRouter(tags=["datasets"])

MAX_TRANSFORM_BYTES = 2**30
_MAX_MATCHED_FILES = 2_000


class SubjectTransforms(BaseModel):
    subject_id: UUID
    subject_name: str
    files: list[transforms.TransformFilePublic]
    """The one nearest the template first."""
    template: str
    """The template that the files name; empty if they name none."""
    is_discovered: bool
    reference: alignment_check.Reference | None
    """What the alignment check draws the subject over."""


class DatasetTransforms(BaseModel):
    subjects: list[SubjectTransforms]
    discovered_templates: list[str]


class FileNames(BaseModel, extra="forbid"):
    names: Annotated[list[Name], Field(min_length=1, max_length=_MAX_MATCHED_FILES)]


class TransformMatch(BaseModel):
    subject_id: UUID
    subject_name: str
    file_indices: list[int]


class TransformMatches(BaseModel):
    matches: list[TransformMatch]
    findings: list[Finding]


@router.put("/datasets/{dataset_id}/space")
def declare_space(record: TheDataset, space: DeclaredSpace, session: Database, storage: Files) -> DatasetDetail:
    """Jobs keep the space that they were submitted with."""
    transforms.declare_space(session, storage, record, space.template, is_in_template=space.is_in_template)
    session.commit()
    return service.describe_dataset(storage, record)


@router.get("/datasets/{dataset_id}/transforms")
def list_transforms(record: TheDataset, session: Database, storage: Files) -> DatasetTransforms:
    subjects = []
    for subject in record.subjects_by_name:
        chain = transforms.read_chain(session, storage, subject.warp_id) if subject.warp_id else None
        subjects.append(
            SubjectTransforms(
                subject_id=subject.id,
                subject_name=subject.name,
                files=chain.files if chain else [],
                template=chain.template if chain else "",
                is_discovered=bool(chain and chain.is_discovered),
                reference=alignment_check.choose_reference(storage, subject),
            )
        )
    return DatasetTransforms(
        subjects=subjects, discovered_templates=transforms.list_discovered_templates(storage, record)
    )


@router.post("/datasets/{dataset_id}/transforms/matches")
def match_transforms(record: TheDataset, files: FileNames) -> TransformMatches:
    """Say which subject each file belongs to, by its name. Nothing is changed."""
    subjects = {subject.name: subject for subject in record.subjects_by_name}
    result = match_files_to_subjects(files.names, {name: _list_aliases(subject) for name, subject in subjects.items()})
    matches = [
        TransformMatch(subject_id=subjects[name].id, subject_name=name, file_indices=indices)
        for name, indices in result.indices_by_subject.items()
    ]
    return TransformMatches(matches=matches, findings=result.findings)


@router.put("/subjects/{subject_id}/transforms", status_code=204, max_body_size=MAX_TRANSFORM_BYTES)
def attach_transforms(
    subject: TheSubject,
    files: Annotated[list[UploadFile], File(max_length=MAX_FILES, description="From the template to the data.")],
    session: Database,
    storage: Files,
    ordered: Annotated[bool, Query(description="Whether the files' order may decide what their names do not.")] = True,
) -> None:
    """Replace the subject's transforms. They are stored as one deformation field."""
    names = [plain_file_name(file.filename) for file in files]
    other_names = [other.name for other in subject.dataset.subjects if other is not subject]
    require_subject_files(map(Path, names), _list_aliases(subject), other_names)
    data = service.load_subject(storage, subject)
    require_room(session, storage, subject.project_id, sum(file.size or 0 for file in files))
    with storage.scratch() as directory:
        paths = [directory / str(index) / name for index, name in enumerate(names)]
        for path, file in zip(paths, files, strict=True):
            path.parent.mkdir()
            with path.open("wb") as copy:
                copyfileobj(file.file, copy)
        data_space = transforms.get_data_space(storage, subject)
        template = subject.dataset.template
        template = template and transforms.narrow_template(session, storage, subject, template)
        chain = build_chain(paths, template, data_space, is_ordered=ordered)
        transforms.write_chain(chain, data, directory / "warp")
        transforms.attach_chain(session, storage, subject, directory / "warp")
        session.commit()


@router.delete("/subjects/{subject_id}/transforms", status_code=204)
def remove_transforms(subject: TheSubject, session: Database) -> None:
    """Jobs that were submitted with them keep them."""
    subject.warp_id = None
    session.commit()


@router.get("/subjects/{subject_id}/in-template.nii", response_class=Response)
def get_subject_in_template(subject: TheSubject, storage: Files, background: bool = False) -> Response:
    """The subject's background image within its mask, from 0 to 1, where its maps will lie.

    With `background`, an independent reference to draw it over.
    """
    render = alignment_check.render_reference if background else alignment_check.render_subject
    return Response(render(storage, subject).to_bytes(), media_type="application/octet-stream")


def _list_aliases(subject: StoredSubject) -> list[str]:
    """Files may carry the name that a renamed subject was imported with."""
    return [name for name in (subject.name, subject.name_in_upload) if name]
