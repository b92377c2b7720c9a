from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel
from sqlalchemy import exists, select

from decodelab_server.dependencies import Database, Files, Me, Workers
from decodelab_server.queue.signs import living_workers
from decodelab_server.queue.tables import Chunk

router = APIRouter(tags=["queue"])


class QueueState(BaseModel):
    hindrance: Literal["disk_full", "no_worker", "no_broker"] | None = None


@router.get("/queue")
def get_queue_state(me: Me, session: Database, storage: Files, workers: Workers) -> QueueState:
    """What keeps the caller's jobs and imports from going on, if anything does."""
    if not storage.usable_bytes or session.scalar(select(exists().where(Chunk.person_id == me.id, Chunk.lacks_room))):
        return QueueState(hindrance="disk_full")
    if not living_workers(session):
        return QueueState(hindrance="no_worker")
    return QueueState(hindrance="no_broker" if workers.has_failed else None)
