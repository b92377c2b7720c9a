"""Starts workers, and replaces any that die."""

import logging
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session, sessionmaker

from decodelab_server.config import Config
from decodelab_server.queue import leases, signs
from decodelab_server.storage import Storage

_SECONDS_TO_STOP = 5

log = logging.getLogger(__name__)


@contextmanager
def supervised_workers(config: Config, sessions: sessionmaker[Session]) -> Iterator[None]:
    stopped = Event()
    threads = [
        Thread(target=_keep_one_running, args=(config, sessions, stopped), daemon=True) for _ in range(config.workers)
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stopped.set()
        for thread in threads:
            thread.join()


def _keep_one_running(config: Config, sessions: sessionmaker[Session], stopped: Event) -> None:
    while not stopped.is_set():
        # A worker exits when its standard input closes, and so also if this process is killed.
        worker = subprocess.Popen(
            [sys.executable, "-P", "-m", "decodelab_worker"],
            stdin=subprocess.PIPE,
            env=os.environ | config.as_environment(),
            process_group=0,  # out of Ctrl+C's reach. In a new session, Linux would disregard its niceness
        )
        name = signs.worker_name(worker.pid)
        with suppress(DBAPIError), sessions.begin() as session:  # it takes some seconds to give its own
            signs.give_sign(session, name, config.lease_seconds)
        while not stopped.wait(1) and worker.poll() is None:
            pass
        with suppress(subprocess.TimeoutExpired):
            worker.communicate(timeout=_SECONDS_TO_STOP)
        worker.kill()
        status = worker.wait()
        Storage(config).clear_scratch_of(worker.pid)

        with suppress(DBAPIError), sessions.begin() as session:  # leases and signs also run out by themselves
            signs.withdraw_sign(session, name)
            if stopped.is_set() or status in (0, -signal.SIGTERM):
                leases.release(session, name)
            else:
                log.warning("A worker %s. Starting another.", _in_words(status), extra={"worker": name})
                leases.report_death(session, name, _in_words(status))


def _in_words(status: int) -> str:
    if status == -signal.SIGKILL:
        return "was killed, as happens when memory runs out"
    return f"crashed ({signal.strsignal(-status)})" if status < 0 else f"ended with status {status}"
