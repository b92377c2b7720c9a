from datetime import timedelta
from typing import Annotated
from uuid import UUID

from fastapi import APIRouter
from sqlalchemy import and_, delete, or_, select
from sqlalchemy.exc import IntegrityError

from decodelab_server.accounts.tables import Person
from decodelab_server.database import now
from decodelab_server.datasets.tables import StoredImage
from decodelab_server.dependencies import Database, Files, Me, Settings
from decodelab_server.errors import HttpError, not_found
from decodelab_server.projects import quotas, service, trash
from decodelab_server.projects.access import OwnedProject, TheProject, from_path, role_of
from decodelab_server.projects.schemas import (
    MemberPublic,
    ProjectChange,
    ProjectDetail,
    ProjectPublic,
    RoleChange,
    Trashed,
)
from decodelab_server.projects.tables import Member, Project, Role
from decodelab_server.schemas import RecordPublic, Rename

router = APIRouter(prefix="/projects", tags=["projects"])


def _public(project: Project, role: Role | None) -> ProjectPublic:
    return ProjectPublic(
        **dict(RecordPublic.model_validate(project)), is_open=project.is_open, role=role or Role.VIEWER
    )


@router.get("")
def list_projects(me: Me, session: Database) -> list[ProjectPublic]:
    """The caller's own come first."""
    own = and_(Member.project_id == Project.id, Member.person_id == me.id)
    visible = select(Project, Member.role).outerjoin(Member, own).where(or_(Member.role.is_not(None), Project.is_open))
    return [_public(*row) for row in session.execute(visible.order_by(Member.role.is_(None), Project.created_at))]


@router.post("", status_code=201)
def create_project(wanted: Rename, me: Me, session: Database, config: Settings) -> ProjectPublic:
    project = service.create_project(session, config, me.id, wanted.name)
    session.commit()
    return _public(project, Role.OWNER)


@router.get("/{project_id}")
def get_project(project: TheProject, me: Me, session: Database) -> ProjectDetail:
    members = sorted(
        session.scalars(select(Member).filter_by(project_id=project.id)), key=lambda each: each.person.name
    )
    return ProjectDetail(
        **dict(_public(project, role_of(session, me.id, project.id))),
        members=[MemberPublic.model_validate(member) for member in members],
        size_bytes=quotas.sizes(session, project.id)[project.id],
        quota_gb=project.quota_gb,
    )


@router.patch("/{project_id}")
def change_project(project: OwnedProject, change: ProjectChange, session: Database) -> ProjectPublic:
    for name, value in change.model_dump(exclude_none=True).items():
        setattr(project, name, value)
    session.commit()
    return _public(project, Role.OWNER)


@router.delete("/{project_id}", status_code=204)
def delete_project(project: OwnedProject, session: Database, storage: Files) -> None:
    """Only one that holds nothing but ROI images."""
    try:
        images = session.scalars(delete(StoredImage).filter_by(project_id=project.id).returning(StoredImage.id)).all()
        session.delete(project)
        session.commit()
    except IntegrityError as error:
        remedy = "Delete its datasets and uploads, and empty its trash."
        raise HttpError(409, "in_use", "The project is not empty.", remedy) from error
    storage.remove(*(storage.home("input_image", image_id) for image_id in images))


@router.put("/{project_id}/members/{person_id}", status_code=204)
def set_role(project: OwnedProject, person_id: UUID, change: RoleChange, session: Database) -> None:
    if not session.get(Person, person_id):
        raise not_found("person")
    service.set_role(session, project, person_id, change.role)


@router.delete("/{project_id}/members/{person_id}", status_code=204)
def remove_member(project: OwnedProject, person_id: UUID, session: Database) -> None:
    service.set_role(session, project, person_id, None)


@router.delete("/{project_id}/membership", status_code=204)
def leave_project(project: Annotated[Project, from_path(Project, Role.VIEWER)], me: Me, session: Database) -> None:
    service.set_role(session, project, me.id, None)


@router.get("/{project_id}/trash")
def list_trash(project: TheProject, session: Database, config: Settings) -> list[Trashed]:
    entries = [
        dict(RecordPublic.model_validate(record))
        | {"kind": record.__tablename__, "trashed_at": at, "kept_until": at + timedelta(config.trash_days)}
        for record in trash.contents(session, project.id)
        if (at := record.trashed_at)
    ]
    return sorted(map(Trashed.model_validate, entries), key=lambda entry: entry.trashed_at, reverse=True)


@router.delete("/{project_id}/trash", status_code=204)
def empty_trash(project: OwnedProject, session: Database, storage: Files) -> None:
    trash.purge(session, storage, project.id, now())
