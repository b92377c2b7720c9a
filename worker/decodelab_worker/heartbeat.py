"""A thread that says that the worker is alive, and renews the leases of its chunks."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Thread

from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session, sessionmaker

from decodelab_server.queue import leases, signs
from decodelab_server.queue.tables import Chunk

log = logging.getLogger(__name__)


class Heartbeat:
    def __init__(self, sessions: sessionmaker[Session], lease_seconds: float) -> None:
        self.name = signs.worker_name(os.getpid())
        self._sessions, self._seconds = sessions, lease_seconds
        self._held: set[Chunk] = set()
        Thread(target=self._beat, name="heartbeat", daemon=True).start()

    @contextmanager
    def holding(self, chunk: Chunk) -> Iterator[None]:
        self._held.add(chunk)
        try:
            yield
        finally:
            self._held.remove(chunk)

    def _renew(self, chunk: Chunk) -> bool:
        with self._sessions.begin() as session:
            return leases.renew(session, chunk, self._seconds)

    def _beat(self) -> None:
        lost: set[Chunk] = set()
        while True:
            if lost & self._held.copy():
                log.info("Stopping work that was cancelled or has gone to another worker")
                os._exit(0)  # nothing else interrupts a solver, and the supervisor starts a new worker
            try:
                lost = {chunk for chunk in self._held.copy() if not self._renew(chunk)}
                with self._sessions.begin() as session:
                    signs.give_sign(session, self.name, self._seconds)
            except DBAPIError as error:
                log.warning("A lease could not be renewed: %s", error.orig)
            time.sleep(self._seconds / 4)
