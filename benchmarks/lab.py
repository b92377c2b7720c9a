"""A busy lab server: how long people wait for the history, and for a small job to start."""

import random
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any
from uuid import UUID, uuid4

import numpy as np
from sqlalchemy import insert, select

from benchmarks.workloads import PAPER_SCALED, SMALL
from decodelab_server.config import Config
from decodelab_server.database import Base, connect
from decodelab_server.jobs.tables import Job
from tests.support.server import Server
from tests.support.services import PostgreSQL, Redis

_N_JOBS, _N_PEOPLE, _N_QUEUED = 10_000, 20, 100
_SECONDS, _SECONDS_BETWEEN_CLICKS = 40, 1
_WORDS = ["face", "house", "searchlight", "pilot", "final", "radius", "replication", "V1"]


def measure(scratch: Path) -> Iterator[str]:
    SMALL.write(scratch / "small")
    PAPER_SCALED.write(scratch / "large")
    with PostgreSQL() as postgresql, Redis() as redis:
        external = {"database_url": postgresql.new_database(), "broker_url": redis.url}
        columns = [_figures(scratch, name, settings) for name, settings in [("external", external), ("embedded", {})]]
    yield "| Median; 95th percentile | PostgreSQL and Redis | SQLite |"
    yield "| --- | --: | --: |"
    for name in columns[0]:
        cells = ("{:,.0f}; {:,.0f} ms".format(*np.percentile(column[name], [50, 95]) * 1000) for column in columns)
        yield f"| {name} | {' | '.join(cells)} |"


def _figures(scratch: Path, name: str, settings: dict[str, str]) -> dict[str, list[float]]:
    with Server(scratch / name, accounts=True, **settings) as server:
        people = [server.invite(f"person{number}") for number in range(_N_PEOPLE)]
        for person in people:
            server.put(f"{server.project}/members/{person.id}", {"role": "editor"})
        small, large = (server.upload(scratch / size) for size in ("small", "large"))
        model = server.until_ended(server.submit(small, **SMALL.settings))
        ids = _copy_job(server, model, people)
        for _ in range(_N_QUEUED):
            server.submit(large, **PAPER_SCALED.settings | {"model": {"kind": "lda"}})

        seconds = defaultdict(list)
        with ThreadPoolExecutor(_N_PEOPLE) as pool:
            for own in pool.map(lambda person: list(_browse(person, server.project, model["id"], ids)), people):
                for kind, duration in own:
                    seconds["All requests"].append(duration)
                    seconds[kind].append(duration)
        for person in people:
            job = person.until_ended(person.submit(small, **SMALL.settings))
            created, started, finished = (
                datetime.fromisoformat(job[f"{at}_at"]) for at in ("created", "started", "finished")
            )
            seconds["A small job: until it starts"].append((started - created).total_seconds())
            seconds["A small job: until it is done"].append((finished - created).total_seconds())
        assert server.get(f"{server.project}/jobs", state="queued")["total"], "the workers were not busy throughout"
        return dict(sorted(seconds.items(), key=lambda entry: ("job:" in entry[0], "done" in entry[0], entry[0])))


def _copy_job(server: Any, model: dict[str, Any], people: list[Any]) -> list[UUID]:
    """The copies have records, but no files."""
    engine, table, chance = (
        connect(Config(**server.settings)),
        Base.metadata.tables[Job.__tablename__],
        random.Random(0),
    )
    with engine.begin() as connection:
        row = dict(connection.execute(select(table).where(table.c.id == UUID(model["id"]))).mappings().one())
        copies: list[dict[str, Any]] = []
        for age in range(1, _N_JOBS):
            name, notes = (
                " ".join(chance.sample(_WORDS, 3)),
                " ".join(chance.choices(_WORDS, k=chance.choice([0, 0, 40]))),
            )
            own = {
                "id": uuid4(),
                "person_id": UUID(chance.choice(people).id),
                "created_at": row["created_at"] - timedelta(hours=age),
            }
            copies.append(row | own | {"name": name, "notes": notes, "search_text": f"{name}\n{notes}".casefold()})
        connection.execute(insert(table), copies)
    engine.dispose()
    return [copy["id"] for copy in copies]


def _browse(person: Any, project: str, with_files: str, ids: list[UUID]) -> Iterator[tuple[str, float]]:
    chance, end = random.Random(person.id), time.monotonic() + _SECONDS
    while time.monotonic() < end:
        time.sleep(chance.expovariate(1 / _SECONDS_BETWEEN_CLICKS))
        job, jobs = f"/jobs/{chance.choice(ids)}", f"{project}/jobs"
        kind, method, address = chance.choice(
            [
                ("A page of the history", "GET", f"{jobs}?offset={chance.choice([0, 25, chance.randrange(_N_JOBS)])}"),
                ("Search", "GET", f"{jobs}?search={'+'.join(chance.sample(_WORDS, 2))}"),
                ("Filter", "GET", f"{jobs}?{chance.choice(['starred=true', f'person_id={person.id}&state=done'])}"),
                ("A job", "GET", job),
                ("A star", "PUT", f"{job}/star"),
                (
                    "A result's files",
                    "GET",
                    f"/jobs/{with_files}/{chance.choice(['result', 'thumbnail.png', 'download'])}",
                ),
            ]
        )
        started = time.perf_counter()
        person.http.request(method, address).raise_for_status()
        yield kind, time.perf_counter() - started
