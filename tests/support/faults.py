import sqlite3
import time
from contextlib import closing, contextmanager, suppress

import psutil
from sqlalchemy import text
from sqlalchemy.exc import OperationalError

from decodelab_server.config import Config
from decodelab_server.database import connect
from tests.support.client import eventually


@contextmanager
def frozen(server, only=None):
    """All workers or one, between two transactions. Frozen within one, it would hold others up until a timeout."""
    workers = []
    engine, is_postgresql = connect(Config(**server.settings)), "database_url" in server.settings

    def freeze():
        workers[:] = [only] if only else server.workers
        for worker in workers:
            with suppress(psutil.NoSuchProcess):
                worker.suspend()
        time.sleep(0.1)  # one that was about to exit would be replaced by a worker that is not frozen
        if not only and (workers != server.workers or len(workers) < server.settings["workers"]):
            return thaw()
        with suppress(OperationalError, sqlite3.OperationalError), engine.connect() as connection:
            if is_postgresql:
                connection.execute(text("LOCK job, chunk, person, worker IN EXCLUSIVE MODE NOWAIT"))
            for name in [] if is_postgresql else ["decodelab.db", "broker.db"]:
                with closing(sqlite3.connect(server.data_dir / name, timeout=0.2)) as database:
                    database.execute("BEGIN EXCLUSIVE")
            return True
        return thaw()

    def thaw():
        for worker in workers:
            with suppress(psutil.NoSuchProcess):
                worker.resume()

    eventually(freeze)
    engine.dispose()
    try:
        yield
    finally:
        thaw()
