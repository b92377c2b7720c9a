import logging
from uuid import UUID

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from decodelab_server.config import Config
from decodelab_server.database import lock
from decodelab_server.errors import HttpError
from decodelab_server.projects.tables import Member, Project, Role

log = logging.getLogger(__name__)


def create_project(session: Session, config: Config, owner_id: UUID, name: str) -> Project:
    project = Project(name=name, quota_gb=config.project_quota_gb)
    session.add(project)
    session.flush()
    session.add(Member(project_id=project.id, person_id=owner_id, role=Role.OWNER))
    return project


def set_role(session: Session, project: Project, person_id: UUID, role: Role | None) -> None:
    """None ends the membership."""
    lock(session, project)
    session.execute(delete(Member).filter_by(project_id=project.id, person_id=person_id))
    if role:
        session.add(Member(project_id=project.id, person_id=person_id, role=role))
    if not session.scalar(select(Member).filter_by(project_id=project.id, role=Role.OWNER).limit(1)):
        raise HttpError(409, "last_owner", "A project needs an owner.", "Make somebody else an owner first.")
    session.commit()
    log.info("Role set", extra={"project": project.id, "member": person_id, "role": role})
