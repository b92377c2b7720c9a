"""Claiming and finishing chunks. A worker holds a chunk for as long as the row has the attempt that it claimed."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, Float, and_, case, cast, delete, exists, extract, func, select, update
from sqlalchemy.orm import Session

from decodelab_server.accounts.tables import Person
from decodelab_server.queue.tables import Chunk

_JULIAN_DAY_OF_1970 = 2440587.5


def claim(session: Session, worker: str, seconds: float, *, short_only: bool = False) -> Chunk | None:
    """People take turns: first whoever has the fewest workers, and of those whoever was served longest ago."""
    is_wanted = Chunk.lease_until < clock(session)
    if short_only:  # beside another chunk, which must not be blamed for a death that this one causes
        is_wanted &= Chunk.is_short & (Chunk.n_losses == 0) & Chunk.worker.is_(None)
    waiting = (
        select(Person.id).where(exists().where(Chunk.person_id == Person.id, is_wanted)).order_by(Person.served_at)
    )
    n_workers = [chunk.person_id for chunk in held(session)]
    for person_id in sorted(session.scalars(waiting), key=n_workers.count):
        first = select(Chunk.id).where(Chunk.person_id == person_id, is_wanted).order_by(Chunk.due, Chunk.id).limit(1)
        leased = update(Chunk).values(
            attempt=Chunk.attempt + 1,
            n_losses=Chunk.n_losses + case((Chunk.worker.is_(None), 0), else_=1),
            worker=worker,
            lacks_room=False,
            lease_until=clock(session) + seconds,
        )
        next_id = first.with_for_update(skip_locked=True).scalar_subquery()
        if chunk := session.scalar(leased.where(Chunk.id == next_id).returning(Chunk)):
            session.execute(update(Person).filter_by(id=person_id).values(served_at=clock(session)))
            return chunk
    return None


def renew(session: Session, chunk: Chunk, seconds: float) -> bool:
    renewed = update(Chunk).where(_is_held(chunk)).values(lease_until=clock(session) + seconds)
    return session.scalar(renewed.returning(Chunk.id)) is not None


def finish(session: Session, chunk: Chunk) -> bool:
    """False if the chunk was cancelled or has gone to another worker. Its outcome must then be discarded."""
    return session.scalar(delete(Chunk).where(_is_held(chunk)).returning(Chunk.id)) is not None


def postpone(session: Session, chunk: Chunk, seconds: float, *, lacks_room: bool) -> None:
    """Give it back, through no fault of its own."""
    later = clock(session) + seconds
    session.execute(update(Chunk).where(_is_held(chunk)).values(worker=None, lease_until=later, lacks_room=lacks_room))


def park(session: Session, chunk: Chunk) -> bool:
    """Set all that is left of its job aside for a retry, unless the chunk has gone to another worker."""
    if not session.scalar(select(Chunk.id).where(_is_held(chunk)).with_for_update()):
        return False
    fresh = {"attempt": Chunk.attempt + 1, "worker": None, "lease_until": 0, "n_losses": 0}
    session.execute(update(Chunk).filter_by(job_id=chunk.job_id).values(person_id=None, **fresh))
    return True


def unpark(session: Session, job_id: UUID, person_id: UUID) -> None:
    session.execute(update(Chunk).filter_by(job_id=job_id).values(person_id=person_id))


def report_death(session: Session, worker: str, cause: str) -> None:
    """Its chunks need not wait for their leases to run out."""
    session.execute(update(Chunk).filter_by(worker=worker).values(lease_until=0, cause_of_loss=cause))


def release(session: Session, worker: str | None = None) -> None:
    """The chunks of a worker that was stopped, or of all."""
    owned = Chunk.worker == worker if worker else Chunk.worker.is_not(None)
    session.execute(update(Chunk).where(owned).values(worker=None, lease_until=0))


def held(session: Session) -> Sequence[Any]:
    """The `person_id`, `worker` and `step` of each chunk that is being worked on."""
    leased = select(Chunk.person_id, Chunk.worker, Chunk.step).where(
        Chunk.lease_until >= clock(session), Chunk.worker.is_not(None)
    )
    return session.execute(leased).all()


def count_claimable(session: Session, most: int) -> int:
    claimable = select(Chunk.id).where(Chunk.person_id.is_not(None), Chunk.lease_until < clock(session))
    return len(session.scalars(claimable.limit(most)).all())


def clock(session: Session) -> ColumnElement[float]:
    """The database's time, on which workers on different hosts agree."""
    if session.get_bind().dialect.name == "sqlite":
        return (func.julianday("now", type_=Float) - _JULIAN_DAY_OF_1970) * 86400
    return cast(extract("epoch", func.statement_timestamp()), Float)


def _is_held(chunk: Chunk) -> ColumnElement[bool]:
    return and_(Chunk.id == chunk.id, Chunk.attempt == chunk.attempt)
