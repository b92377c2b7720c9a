"""Editing a dataset: sample tables, joins and names. Jobs keep what they were submitted with."""

from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Depends, Query

from decodelab.datasets.edits import Edits
from decodelab.findings import Finding
from decodelab.io.tables.options import JoinOptions
from decodelab_server.database import lock
from decodelab_server.datasets import joins, renaming, service
from decodelab_server.datasets.routes import TheDataset, TheSubject
from decodelab_server.datasets.schemas import ConditionRename, DatasetDetail, JoinPreview, SubjectDetail
from decodelab_server.dependencies import Database, FileContent, FileName, Files
from decodelab_server.schemas import Rename

router = APIRouter(tags=["datasets"])


def _parse_options_query(
    options: Annotated[str | None, Query(description="JSON that follows /api/join-schema.")] = None,
) -> JoinOptions:
    return joins.parse_join_options(options)


JoinOptionsQuery = Annotated[JoinOptions, Depends(_parse_options_query)]


@router.put("/subjects/{subject_id}/edits")
def edit_samples(subject: TheSubject, edits: Edits, session: Database, storage: Files) -> SubjectDetail:
    """Replace the subject's manual edits. The dataset's joins and renamed conditions remain."""
    lock(session, subject.dataset)
    subject.manual_edits = edits
    detail = service.describe_subject(storage, subject)  # validates the edits
    session.commit()
    return detail


@router.patch("/subjects/{subject_id}")
def rename_subject(subject: TheSubject, change: Rename, session: Database, storage: Files) -> SubjectDetail:
    lock(session, subject.dataset)
    renaming.rename_subject(session, storage, subject, change.name)
    detail = service.describe_subject(storage, subject)
    session.commit()
    return detail


@router.post("/datasets/{dataset_id}/condition-names")
def rename_condition(record: TheDataset, change: ConditionRename, session: Database, storage: Files) -> DatasetDetail:
    """Rename a condition in all subjects, including those added later."""
    lock(session, record)
    renaming.rename_condition(storage, record, change.old_name, change.new_name, merge=change.merge)
    session.commit()
    return service.describe_dataset(storage, record)


@router.delete("/datasets/{dataset_id}/condition-names", status_code=204)
def restore_condition_name(record: TheDataset, imported_name: str, session: Database, storage: Files) -> None:
    lock(session, record)
    renaming.restore_condition_name(storage, record, imported_name)
    session.commit()


@router.get("/join-schema")
def get_join_schema() -> dict[str, object]:
    return JoinOptions.model_json_schema()


@router.post("/datasets/{dataset_id}/join-preview")
def preview_join(
    record: TheDataset, name: FileName, content: FileContent, options: JoinOptionsQuery, storage: Files
) -> JoinPreview:
    return joins.preview_join(storage, record, content, name, options)


@router.post("/datasets/{dataset_id}/joined-tables")
def join_table(
    record: TheDataset,
    name: FileName,
    content: FileContent,
    options: JoinOptionsQuery,
    session: Database,
    storage: Files,
) -> Finding:
    """Add the columns of a table of trials or participants to all subjects, including those added later."""
    lock(session, record)
    finding = joins.add_join(storage, record, content, name, options)
    session.commit()
    return finding


@router.delete("/datasets/{dataset_id}/joined-tables/{table_id}", status_code=204)
def undo_join(record: TheDataset, table_id: UUID, session: Database) -> None:
    lock(session, record)
    joins.remove_join(record, table_id)
    session.commit()
