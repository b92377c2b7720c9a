"""A backup is a data folder with its tables in SQLite, whatever database they came from or go to."""

import json
import os
import shutil
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from sqlalchemy import Connection, Engine, delete, func, insert, inspect, select, text
from sqlalchemy.orm import Session

from decodelab.findings import make_input_error, raise_errors
from decodelab_server.all_tables import METADATA
from decodelab_server.config import Config
from decodelab_server.database import connect, now
from decodelab_server.installation import ID_FILE, Installation, migrate, open_engine, open_installation
from decodelab_server.jobs.tables import Job, JobState
from decodelab_server.operations.checking import check
from decodelab_server.queue import leases
from decodelab_server.queue.tables import Chunk, WorkerSign
from decodelab_server.storage import CHUNKS, HOMES, TO_REMOVE, Storage
from decodelab_server.uploads.tables import Upload, UploadState

MANIFEST = "backup.json"


def back_up(config: Config, target: Path, previous: Path | None = None) -> None:
    """While the server runs. Files never change once the database names them, and none is removed meanwhile."""
    storage, sessions = Storage(config), open_installation(config)
    _require_empty(target)
    if previous:
        _require_backup(previous)
    target.mkdir(parents=True, exist_ok=True)
    target.chmod(0o700)
    copy = _in_folder(target)
    engine = connect(copy)
    migrate(engine)
    with storage.backup_lock():
        with sessions() as session, engine.begin() as connection:
            _copy_tables(_snapshot(session), connection)
        with Session(engine) as session:
            # These files are on the move, and their senders still have them.
            session.execute(delete(Upload).filter_by(state=UploadState.RECEIVING))
            session.execute(delete(WorkerSign))
            leases.release(session)
            session.commit()
            for folder in _folders_of(session, storage):
                name = folder.relative_to(storage.root)
                _copy_folder(folder, target / name, previous and previous / name)
            findings = list(check(session, Storage(copy), by_size_only=True))
    engine.dispose()
    shutil.copy(storage.root / ID_FILE, target)
    os.sync()
    facts = {"format_version": 1, "decodelab": version("decodelab"), "made": now().isoformat(timespec="seconds")}
    (target / MANIFEST).write_text(json.dumps(facts, indent=2))
    raise_errors(findings)


def restore(config: Config, backup: Path) -> None:
    """Into an empty data folder and database. The backup is only read."""
    _require_backup(backup)
    _require_empty(config.data_dir)
    engine, storage = open_engine(config, may_be_new=True), Storage(config)
    if inspect(engine).has_table(Installation.__tablename__) and _has_rows(engine):
        raise make_input_error("not_empty", "The database is in use already.", "Restore into a new, empty one.")
    migrate(engine)
    for name in (*HOMES.values(), CHUNKS):
        _copy_folder(backup / name, storage.root / name, None)
    with storage.scratch() as scratch:
        shutil.copy(backup / "decodelab.db", scratch)
        source = connect(_in_folder(scratch))
        migrate(source)  # it may be of an earlier version
        with source.connect() as rows, engine.begin() as connection:
            _copy_tables(rows, connection)
            if connection.dialect.name == "postgresql":
                last = connection.scalar(select(func.max(Chunk.id))) or 1
                connection.execute(select(func.setval(func.pg_get_serial_sequence("chunk", "id"), last)))
        source.dispose()
    shutil.copy(backup / ID_FILE, storage.root)


def _in_folder(folder: Path) -> Config:
    return Config(data_dir=folder, database_url="")


def _snapshot(session: Session) -> Connection:
    """All tables as of one moment."""
    if session.get_bind().dialect.name == "postgresql":
        return session.connection(execution_options={"isolation_level": "REPEATABLE READ"})
    session.execute(text("BEGIN"))  # Python's driver starts no transaction for reading
    return session.connection()


def _copy_tables(source: Connection, target: Connection) -> None:
    for table in METADATA.sorted_tables:
        for rows in source.execute(select(table)).mappings().partitions(1000):
            target.execute(insert(table), [dict(row) for row in rows])


def _has_rows(engine: Engine) -> bool:
    with engine.connect() as connection:
        return connection.scalar(select(Installation.id)) is not None


def _folders_of(session: Session, storage: Storage) -> list[Path]:
    tables = METADATA.tables
    homes = [storage.home(name, each) for name in HOMES for each in session.scalars(select(tables[name].c.id))]
    # An import moves each file from "arriving" to "uploaded". Copying in that order, and all again, misses none.
    importing = session.scalars(select(Upload.id).filter_by(state=UploadState.IMPORTING))
    arriving = [storage.arriving_file(each, 0).parent for each in importing]
    unfinished = session.scalars(select(Job.id).where(Job.state.not_in([JobState.DONE, JobState.CANCELLED])))
    return [*arriving, *homes, *map(storage.chunks, unfinished)]


def _copy_folder(source: Path, target: Path, previous: Path | None) -> None:
    """Files that `previous` has unchanged are linked, and so take no room."""
    for parent, _, names in os.walk(source):
        folder = Path(parent).relative_to(source)
        (target / folder).mkdir(parents=True, exist_ok=True)
        for name in (folder / name for name in names if folder / name != Path(TO_REMOVE)):
            if os.path.lexists(target / name):
                continue
            with suppress(FileNotFoundError):  # a worker has moved it on; the check names any other
                if previous and _is_same(source / name, previous / name):
                    (target / name).hardlink_to(previous / name)
                else:
                    shutil.copy2(source / name, target / name, follow_symlinks=False)


def _is_same(path: Path, other: Path) -> bool:
    if path.is_symlink() or not other.is_file():
        return False
    return (path.stat().st_size, path.stat().st_mtime_ns) == (other.stat().st_size, other.stat().st_mtime_ns)


def _require_empty(folder: Path) -> None:
    if folder.exists() and any(entry.name != "lost+found" for entry in folder.iterdir()):
        raise make_input_error("not_empty", f"{folder} is not empty.", "Choose a new or empty folder.")


def _require_backup(folder: Path) -> None:
    if not (folder / MANIFEST).is_file():
        raise make_input_error("no_backup", f"{folder} is no complete backup: it lacks {MANIFEST}.", "Check the path.")
