"""Clears away what has run out. A folder that the database does not know is never touched, but only reported."""

import logging
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import timedelta
from pathlib import Path
from threading import Event, Thread

from sqlalchemy import delete, select
from sqlalchemy.orm import Session, sessionmaker

from decodelab_server.accounts.tables import Credential
from decodelab_server.config import Config
from decodelab_server.database import now
from decodelab_server.jobs.tables import Job, JobState
from decodelab_server.projects.tables import Project
from decodelab_server.projects.trash import purge
from decodelab_server.queue.signs import clear_old_signs
from decodelab_server.storage import CHUNKS, SCRATCH, TO_REMOVE, Storage
from decodelab_server.uploads.tables import Upload, UploadState

_EVERY_SECONDS = 3600
_UPLOAD_LIFE, _SCRATCH_LIFE = timedelta(days=14), timedelta(days=3)

log = logging.getLogger(__name__)


@contextmanager
def tidying_regularly(config: Config, sessions: sessionmaker[Session]) -> Iterator[None]:
    stopped = Event()

    def repeat() -> None:
        while not stopped.is_set():
            try:
                with sessions() as session:
                    tidy(config, session)
            except Exception:  # the next round may fare better
                log.exception("Tidying failed")
            stopped.wait(_EVERY_SECONDS)

    Thread(target=repeat, name="tidying", daemon=True).start()
    try:
        yield
    finally:
        stopped.set()


def tidy(config: Config, session: Session) -> None:
    storage = Storage(config)
    for project_id in session.scalars(select(Project.id)).all():
        purge(session, storage, project_id, now() - timedelta(config.trash_days))

    is_idle = Upload.state.in_([UploadState.RECEIVING, UploadState.CHOOSING, UploadState.FAILED])
    can_expire = is_idle & (~Upload.is_server_fault | Upload.is_example)
    abandoned = delete(Upload).where(can_expire, Upload.changed_at < now() - _UPLOAD_LIFE).returning(Upload.id)
    folders = [storage.home("upload", upload_id) for upload_id in session.scalars(abandoned).all()]
    session.execute(delete(Credential).where(Credential.expires_at < now()))
    clear_old_signs(session)
    ended = {
        str(each) for each in session.scalars(select(Job.id).where(Job.state.in_([JobState.DONE, JobState.CANCELLED])))
    }
    session.commit()

    folders += [folder for folder in storage.root.glob(f"{CHUNKS}/*") if folder.name in ended]
    folders += filter(_is_stale, storage.root.glob(f"{SCRATCH}/*"))
    folders += [
        mark.parent for depth in ("*/*", "uploads/*/unpacked") for mark in storage.root.glob(f"{depth}/{TO_REMOVE}")
    ]
    storage.remove(*folders)
    if not config.broker_url:  # this transport never deletes the messages that it has delivered
        with closing(sqlite3.connect(config.broker_file, timeout=30)) as broker, broker:
            broker.execute("DELETE FROM kombu_message WHERE NOT visible")
    log.info("Tidied", extra={"n_folders": len(folders)})


def _is_stale(folder: Path) -> bool:
    return time.time() - folder.stat().st_mtime > _SCRATCH_LIFE.total_seconds()
