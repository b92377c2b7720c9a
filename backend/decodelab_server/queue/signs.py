"""Which workers are alive."""

import socket

from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session

from decodelab_server.queue.leases import clock
from decodelab_server.queue.tables import WorkerSign


def worker_name(process_id: int | str) -> str:
    return f"{socket.gethostname()}:{process_id}"


def give_sign(session: Session, name: str, seconds: float) -> None:
    withdraw_sign(session, name)
    session.execute(insert(WorkerSign).values(name=name, alive_until=clock(session) + seconds))


def withdraw_sign(session: Session, name: str) -> None:
    session.execute(delete(WorkerSign).filter_by(name=name))


def clear_old_signs(session: Session) -> None:
    session.execute(delete(WorkerSign).where(WorkerSign.alive_until < clock(session)))


def living_workers(session: Session) -> list[str]:
    alive = select(WorkerSign.name).where(WorkerSign.alive_until >= clock(session))
    return list(session.scalars(alive.order_by(WorkerSign.name)))
