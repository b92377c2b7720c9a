"""The one place where a request's ids become records. To an outsider, a project's records do not exist."""

from typing import Annotated, Any
from uuid import UUID

from fastapi import Depends, Path, Request
from sqlalchemy import and_, select
from sqlalchemy.orm import Session

from decodelab_server.dependencies import Database, Me
from decodelab_server.errors import HttpError
from decodelab_server.projects.tables import InProject, Member, Project, Role, Trashable


def role_of(session: Session, person_id: UUID, project_id: UUID) -> Role | None:
    own = and_(Member.project_id == Project.id, Member.person_id == person_id)
    found = session.execute(
        select(Member.role, Project.is_open).select_from(Project).outerjoin(Member, own).where(Project.id == project_id)
    ).first()
    return (found.role or (Role.VIEWER if found.is_open else None)) if found else None


def find[Stored: InProject](session: Session, table: type[Stored], record_id: UUID, project_id: UUID) -> Stored:
    """For an id in a request's body, which must be of the same project as its address."""
    record = session.get(table, record_id)
    if record is None or record.project_id != project_id:
        raise _missing(table)
    return record


def require_untrashed(record: Project | InProject) -> None:
    if isinstance(record, Trashable) and record.trashed_at:
        raise HttpError(409, "trashed", f"This {record.__tablename__} is in the trash.", "Restore it first.")


def from_path(table: type[Project | InProject], role: Role | None = None, *, even_trashed: bool = False) -> Any:
    """A dependency that gives the record named in a path such as `/jobs/{job_id}`.

    Unless a role is given, viewers may read it and editors change it.
    """

    def dependency(
        request: Request, session: Database, me: Me, record_id: Annotated[UUID, Path(alias=f"{table.__tablename__}_id")]
    ) -> Any:
        is_reading = request.method in ("GET", "HEAD")
        record: Any = session.get(table, record_id)
        if not (record and (own := role_of(session, me.id, record.project_id))):
            raise _missing(table)
        needed = role or (Role.VIEWER if is_reading else Role.EDITOR)
        if not own.includes(needed):
            raise HttpError(403, "not_allowed", f"Only the project's {needed}s can do this.", "Ask one of its owners.")
        if not (is_reading or even_trashed):
            require_untrashed(record)
        return record

    return Depends(dependency, scope="function")


def _missing(table: type[Project | InProject]) -> HttpError:
    what = table.__tablename__.replace("_", " ")
    return HttpError(
        404,
        "not_found",
        f"There is no such {what}.",
        "It may have been deleted, or be in a project of which you are no member.",
    )


TheProject = Annotated[Project, from_path(Project)]
OwnedProject = Annotated[Project, from_path(Project, Role.OWNER)]
