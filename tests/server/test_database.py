import time
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import column, inspect, select, table

from decodelab_server.accounts.tables import Person
from decodelab_server.all_tables import METADATA
from decodelab_server.config import Config
from decodelab_server.database import connect, now, sessions_of
from decodelab_server.installation import _alembic, migrate
from decodelab_server.projects.tables import Project
from decodelab_server.queue import leases
from decodelab_server.queue.tables import Chunk, Step
from decodelab_server.uploads.tables import Upload, UploadedFile, UploadState


@pytest.fixture(params=["sqlite", "postgresql"])
def sessions(request, tmp_path, postgresql):
    url = postgresql.new_database() if request.param == "postgresql" else ""
    engine = connect(Config(data_dir=tmp_path, database_url=url))
    migrate(engine)
    yield sessions_of(engine)
    engine.dispose()


def add_chunks(sessions, count):
    """Of a new person."""
    with sessions.begin() as session:
        session.add(person := Person(name=""))
        session.flush()
        session.add_all(Chunk(step=Step.COMPUTE, person_id=person.id) for _ in range(count))
    return person.id


def call(sessions, action, *arguments):
    with sessions.begin() as session:
        return action(session, *arguments)


def test_the_migrations_make_the_tables_that_the_code_declares(sessions):
    with sessions() as session:
        assert compare_metadata(MigrationContext.configure(session.connection()), METADATA) == []


def test_migration_0002_keeps_uploads_and_marks_failures_of_the_server(tmp_path, postgresql):
    for url in ("", postgresql.new_database()):
        engine, alembic = connect(Config(data_dir=tmp_path, database_url=url)), _alembic()
        with engine.begin() as connection:
            alembic.attributes["connection"] = connection
            command.upgrade(alembic, "0001")
        with sessions_of(engine).begin() as session:
            session.add_all([person := Person(name=""), project := Project(name="")])
            session.flush()
            old_columns = [entry["name"] for entry in inspect(session.connection()).get_columns("upload")]
            old_table = table("upload", *(column(name, Upload.__table__.c[name].type) for name in old_columns))
            for code in ("worker_lost", "no_table"):
                row = {"id": uuid4(), "name": code, "project_id": project.id, "person_id": person.id, "size_bytes": 1}
                row |= {"state": UploadState.CHOOSING, "findings": [{"code": code}], "options": {}, "unread": {}}
                row |= {"created_at": now(), "changed_at": now(), "fingerprint": ""}
                row |= dict.fromkeys(["is_example", "is_confirmed", "wants_choices"], False)
                session.execute(old_table.insert().values(row))
                session.add(UploadedFile(upload_id=row["id"], position=0, path="a.nii", size=1))
        migrate(engine)
        with sessions_of(engine)() as session:
            uploads = {row.name: (row.is_server_fault, len(row.files)) for row in session.scalars(select(Upload))}
        engine.dispose()
        assert uploads == {"worker_lost": (True, 1), "no_table": (False, 1)}


def test_rivals_never_claim_the_same_chunk(sessions):
    add_chunks(sessions, 200)

    def drain(_):
        return [chunk.id for chunk in iter(lambda: call(sessions, leases.claim, "worker", 60), None)]

    with ThreadPoolExecutor(4) as pool:
        assert sorted(number for claimed in pool.map(drain, range(4)) for number in claimed) == list(range(1, 201))


def test_a_worker_that_lost_its_lease_can_neither_renew_nor_finish(sessions):
    add_chunks(sessions, 1)
    late = call(sessions, leases.claim, "worker", -1)
    holder = call(sessions, leases.claim, "worker", 60)
    assert (holder.id, holder.attempt, holder.n_losses) == (late.id, 2, 1)
    call(sessions, leases.renew, late, -1)
    assert call(sessions, leases.claim, "worker", 60) is None
    assert not call(sessions, leases.finish, late)
    assert call(sessions, leases.finish, holder)

    add_chunks(sessions, 1)
    call(sessions, leases.claim, "worker", 60)
    assert not call(sessions, leases.finish, late)


def test_people_take_turns_and_whoever_has_fewest_workers_goes_first(sessions):
    people = [add_chunks(sessions, count) for count in (50, 5, 2)]

    def served(finishes):
        chunk = call(sessions, leases.claim, "worker", 60)
        time.sleep(0.002)  # SQLite's clock counts milliseconds
        assert not finishes or call(sessions, leases.finish, chunk)
        return people.index(chunk.person_id)

    assert sorted(served(True) for _ in range(8)) == [0, 0, 0, 1, 1, 1, 2, 2]
    busy = served(False)
    assert [served(True), served(True)] == [1 - busy] * 2
