"""How much of the disk each project takes, its trash included."""

from collections import Counter
from uuid import UUID

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from decodelab_server.datasets.tables import StoredImage, StoredSubject
from decodelab_server.errors import HttpError, disk_full
from decodelab_server.jobs.tables import Job
from decodelab_server.projects.tables import Project
from decodelab_server.storage import Storage
from decodelab_server.uploads.tables import Upload


def sizes(session: Session, project_id: UUID | None = None) -> Counter[UUID]:
    total = Counter[UUID]()
    for table in (Upload, StoredSubject, StoredImage, Job):
        query = select(table.project_id, func.sum(table.size_bytes)).group_by(table.project_id)
        rows = session.execute(query.filter_by(project_id=project_id) if project_id else query)
        total.update({project: int(size) for project, size in rows})
    return total


def require_room(session: Session, storage: Storage, project_id: UUID, n_bytes: int = 0) -> None:
    """Work that has been accepted is finished, even if it goes past the quota."""
    if n_bytes >= storage.usable_bytes:
        raise disk_full()
    quota = session.get_one(Project, project_id).quota_gb
    if quota and (needed := (sizes(session, project_id)[project_id] + n_bytes) / 2**30) > quota:
        raise HttpError(
            413,
            "over_quota",
            f"The project would take {needed:.3g} GB, and may have {quota:g} GB.",
            "Delete what is no longer needed and empty the trash, or ask the administrator for more.",
        )
