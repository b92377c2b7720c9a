"""Wakes workers while there is work to claim. A lost message, worker or broker so costs only a moment."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

from sqlalchemy.orm import Session, sessionmaker

from decodelab_server.config import Config
from decodelab_server.queue.broker import DRAIN_TASK, QUEUE, celery_app
from decodelab_server.queue.leases import count_claimable
from decodelab_server.queue.signs import living_workers
from decodelab_server.storage import Storage

_LOOK_EVERY_SECONDS = 0.5

log = logging.getLogger(__name__)


class Waker:
    def __init__(self, config: Config, sessions: sessionmaker[Session]) -> None:
        self._celery = celery_app(config)
        self._sessions = sessions
        self._storage = Storage(config)
        self._n_own = config.workers
        self.count = max(1, config.workers)
        """How many workers a new job can expect."""
        self.has_failed = False
        self._nudged, self._stopped = Event(), Event()

    def wake(self) -> None:
        """Look for work now. Call it after the commit that added some."""
        self._nudged.set()

    def waiting_messages(self) -> int:
        """This also creates the queue, at which workers that start together would trip over each other."""
        with self._celery.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
            return connection.default_channel.queue_declare(QUEUE).message_count

    @contextmanager
    def running(self) -> Iterator[None]:
        Thread(target=self._watch, name="waker", daemon=True).start()
        try:
            yield
        finally:
            self._stopped.set()

    def _watch(self) -> None:
        while not self._stopped.is_set():
            self._nudged.clear()
            try:
                with self._sessions() as session:
                    self.count = max(1, self._n_own, len(living_workers(session)))
                    claimable = count_claimable(session, self.count) if self._storage.usable_bytes else 0
                for _ in range(claimable and claimable - self.waiting_messages()):
                    self._celery.send_task(DRAIN_TASK, retry=False)
                self.has_failed = False
            except Exception as error:  # whatever is down may come back
                self.has_failed = True
                log.warning("Workers cannot be woken just now: %s", error)
                self._stopped.wait(2)
            self._nudged.wait(_LOOK_EVERY_SECONDS)
