"""The worker loop: claiming a chunk, renewing its lease, and recording failure."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session, sessionmaker

from decodelab.findings import InputError
from decodelab_server.config import Config
from decodelab_server.database import is_outage
from decodelab_server.errors import ServerFaultError, is_out_of_memory, make_out_of_memory_error
from decodelab_server.queue import leases
from decodelab_server.queue.tables import Chunk, Step
from decodelab_server.storage import Storage, is_disk_full
from decodelab_worker.heartbeat import Heartbeat
from decodelab_worker.imports import ImportSteps
from decodelab_worker.jobs import JobSteps

_MAX_LOSSES = 3
_MAX_BACKOFF = 40
_POLL_INTERVAL_SECONDS = 1

log = logging.getLogger(__name__)


class Worker:
    def __init__(self, sessions: sessionmaker[Session], config: Config) -> None:
        self._sessions, self._storage = sessions, Storage(config)
        self._lease_seconds = config.lease_seconds
        self._heartbeat = Heartbeat(sessions, config.lease_seconds)
        imports, jobs = ImportSteps(sessions, self._storage, config.import_root), JobSteps(sessions, self._storage)
        self._on_idle = jobs.forget_plans
        self._steps = {
            Step.IMPORT: (imports.run, imports.fail),
            Step.COMPUTE: (jobs.compute, jobs.fail),
            Step.ASSEMBLE: (jobs.assemble, jobs.fail),
        }

    def work_on_next_chunk(self) -> bool:
        chunk = self._claim()
        if not chunk:
            self._on_idle()
        elif chunk.is_short or chunk.n_losses:
            self._process_chunk(chunk)
        else:
            with self._process_short_chunks_concurrently():
                self._process_chunk(chunk)
        return chunk is not None

    @contextmanager
    def _process_short_chunks_concurrently(self) -> Iterator[None]:
        """A whole-brain analysis or an import is indivisible. Short chunks share its core instead of waiting."""
        finished = Event()

        def poll_short_chunks() -> None:
            while not finished.wait(_POLL_INTERVAL_SECONDS):
                while not finished.is_set() and (chunk := self._claim(short_only=True)):
                    self._process_chunk(chunk)

        (thread := Thread(target=poll_short_chunks, daemon=True)).start()
        try:
            yield
        finally:
            finished.set()
            thread.join()

    def _claim(self, *, short_only: bool = False) -> Chunk | None:
        if not self._storage.usable_bytes:
            return None
        try:
            with self._sessions.begin() as session:
                return leases.claim(session, self._heartbeat.name, self._lease_seconds, short_only=short_only)
        except DBAPIError as error:
            log.warning("No work can be claimed just now: %s", error.orig)
            return None

    def _process_chunk(self, chunk: Chunk) -> None:
        log_fields = {"chunk": chunk.id, "step": chunk.step, "job": chunk.job_id, "upload": chunk.upload_id}
        started = time.perf_counter()
        with self._heartbeat.holding(chunk):
            try:
                self._run_or_fail(chunk)
                log.info("Chunk ended", extra=log_fields | {"ms": round(1000 * (time.perf_counter() - started))})
            except Exception as error:
                log.warning("A chunk has to wait: %s", getattr(error, "orig", error), extra=log_fields)
                self._postpone_chunk(chunk, lacks_room=is_disk_full(error))

    def _run_or_fail(self, chunk: Chunk) -> None:
        """Raises only transient errors."""
        run, fail = self._steps[chunk.step]
        try:
            if chunk.n_losses >= _MAX_LOSSES:
                raise _make_worker_lost_error(chunk)
            run(chunk)
        except InputError as error:
            fail(chunk, error)
        except Exception as error:
            if is_transient_error(error):
                raise
            # A chunk that was cancelled fails because its directory is gone, which is not logged.
            if fail(chunk, _make_server_fault_error(error)):
                log.exception("A chunk failed", extra={"chunk": chunk.id, "job": chunk.job_id})

    def _postpone_chunk(self, chunk: Chunk, *, lacks_room: bool) -> None:
        """Retries without limit: an expired lease would count as a lost worker."""
        seconds = self._lease_seconds / 4 * min(chunk.attempt, _MAX_BACKOFF)
        while True:
            try:
                with self._sessions.begin() as session:
                    return leases.postpone(session, chunk, seconds, lacks_room=lacks_room)
            except DBAPIError:
                time.sleep(_POLL_INTERVAL_SECONDS)


def is_transient_error(error: Exception) -> bool:
    # Before Python 3.15, two threads that enter one package at different modules can make an import fail.
    return is_outage(error) or is_disk_full(error) or type(error).__name__ == "_DeadlockError"


def _make_worker_lost_error(chunk: Chunk) -> ServerFaultError:
    return ServerFaultError(
        "worker_lost",
        f"A part of the work was started {_MAX_LOSSES} times, and each time its worker {chunk.cause_of_loss}.",
        "Try again when the server has more memory free, or with fewer voxels or samples.",
    )


def _make_server_fault_error(error: Exception) -> ServerFaultError:
    if is_out_of_memory(error):
        return make_out_of_memory_error()
    # The error's own text may name paths on the server.
    cause = error.strerror if isinstance(error, OSError) and error.strerror else type(error).__name__
    return ServerFaultError("internal", f"Something went wrong on the server: {cause}.", "Its log says more.")
