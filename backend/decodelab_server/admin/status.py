"""Workers, queue and disk at a glance."""

import shutil
from uuid import UUID

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from decodelab_server.accounts.tables import Person
from decodelab_server.admin.schemas import PersonsQueue, ProjectUse, Status, WorkerStatus
from decodelab_server.config import Config
from decodelab_server.projects import quotas
from decodelab_server.projects.tables import Member, Project, Role
from decodelab_server.queue import leases
from decodelab_server.queue.signs import living_workers
from decodelab_server.queue.tables import Chunk
from decodelab_server.storage import Storage


def status(session: Session, storage: Storage, config: Config) -> Status:
    names: dict[UUID | None, str] = {person.id: person.name for person in session.scalars(select(Person))}
    held = leases.held(session)
    counts = func.count(Chunk.job_id.distinct()), func.count(Chunk.upload_id), func.count()
    queues = select(Chunk.person_id, *counts).where(Chunk.person_id.is_not(None)).group_by(Chunk.person_id)
    return Status(
        workers=[
            WorkerStatus(name=name, works_for=[names[chunk.person_id] for chunk in held if chunk.worker == name])
            for name in living_workers(session)
        ],
        queue=[
            PersonsQueue(
                person_id=person_id,
                name=names[person_id],
                n_jobs=n_jobs,
                n_imports=n_imports,
                n_chunks=n_chunks,
                n_workers=sum(chunk.person_id == person_id for chunk in held),
            )
            for person_id, n_jobs, n_imports, n_chunks in session.execute(queues)
        ],
        projects=sorted(_projects(session), key=lambda project: -project.size_bytes),
        disk_bytes=shutil.disk_usage(storage.root).total,
        usable_bytes=storage.usable_bytes,
        has_import_root=config.import_root is not None,
    )


def _projects(session: Session) -> list[ProjectUse]:
    sizes, owners = quotas.sizes(session), session.scalars(select(Member).filter_by(role=Role.OWNER)).all()
    return [
        ProjectUse(
            id=project.id,
            name=project.name,
            owners=[owner.person.name for owner in owners if owner.project_id == project.id],
            size_bytes=sizes[project.id],
            quota_gb=project.quota_gb,
        )
        for project in session.scalars(select(Project))
    ]
