"""The steps of a job: compute each chunk, then assemble the result."""

from functools import lru_cache
from pathlib import Path
from typing import Any
from uuid import UUID

from sqlalchemy import func
from sqlalchemy.orm import Session, sessionmaker

from decodelab import pipeline
from decodelab.analysis.plan import Plan
from decodelab.findings import InputError
from decodelab.results.thumbnail import thumbnail
from decodelab_server.checksums import put_in_place, seal
from decodelab_server.database import now
from decodelab_server.jobs import service
from decodelab_server.jobs.outputs import save_outputs
from decodelab_server.jobs.planning import plan_of
from decodelab_server.jobs.tables import Job, JobKind, JobState
from decodelab_server.queue import leases
from decodelab_server.queue.tables import Chunk, Step
from decodelab_server.storage import Storage
from decodelab_worker.results import analysis_writer, group_writer, study_writer


class JobSteps:
    """Each step changes the job only in the transaction that finishes its chunk, so it counts exactly once."""

    def __init__(self, sessions: sessionmaker[Session], storage: Storage) -> None:
        self._sessions = sessions
        self._storage = storage
        self._plan = lru_cache(maxsize=4)(self._start)

    def compute(self, chunk: Chunk) -> None:
        job_id = _job_of(chunk)
        regions = range(chunk.start, chunk.stop)
        save_outputs(self._storage.chunks(job_id), chunk.start, pipeline.compute(self._plan(job_id), regions))
        with self._sessions() as session:
            job = service.update_unfinished(
                session, job_id, state=JobState.RUNNING, regions_done=Job.regions_done + len(regions)
            )
            if job and leases.finish(session, chunk):
                if job.regions_done == job.n_regions:
                    is_short = job.analysis.keys().isdisjoint(("test", "controls"))
                    session.add(Chunk(step=Step.ASSEMBLE, job_id=job_id, person_id=job.person_id, is_short=is_short))
                session.commit()

    def assemble(self, chunk: Chunk) -> None:
        job_id = _job_of(chunk)
        with self._storage.scratch() as scratch:
            home = scratch / "job"
            facts = self._write(job_id, home)
            facts["size_bytes"] = seal(home)
            with self._sessions() as session:
                if service.end(session, job_id, JobState.DONE, **facts) and leases.finish(session, chunk):
                    place = self._storage.home("job", job_id)
                    if place.exists():  # a study's, from before it gained a subject
                        place.rename(scratch / "earlier")
                    put_in_place(home, place)
                    session.commit()
                    self._storage.remove(self._storage.chunks(job_id))

    def fail(self, chunk: Chunk, error: InputError) -> bool:
        """What was computed is kept for a retry."""
        with self._sessions() as session:
            if service.end(session, _job_of(chunk), JobState.FAILED, outcome=str(error)) and leases.park(
                session, chunk
            ):
                session.commit()
                return True
        return False

    def forget_plans(self) -> None:
        """A plan maps its dataset, whose disk space would stay taken after it is deleted."""
        self._plan.cache_clear()

    def _mark_started(self, job_id: UUID) -> None:
        with self._sessions.begin() as session:
            started_at = func.coalesce(Job.started_at, now())
            service.update_unfinished(session, job_id, state=JobState.RUNNING, started_at=started_at)

    def _start(self, job_id: UUID) -> Plan:
        self._mark_started(job_id)
        with self._sessions() as session:
            return plan_of(session, self._storage, session.get_one(Job, job_id))

    def _write(self, job_id: UUID, home: Path) -> dict[str, Any]:
        (folder := home / self._storage.result(job_id).name).mkdir(parents=True)
        self._mark_started(job_id)
        with self._sessions() as session:
            job = session.get_one(Job, job_id)
            if job.kind == JobKind.ANALYSIS:
                write = analysis_writer(self._storage, job, self._plan(job_id))
            else:
                write = (study_writer if job.kind == JobKind.STUDY else group_writer)(session, self._storage, job)
        summary = write(folder)
        if picture := thumbnail(folder, summary):
            picture.save(home / self._storage.thumbnail(job_id).name)
        return {"outcome": summary.headline, "has_thumbnail": picture is not None}


def _job_of(chunk: Chunk) -> UUID:
    assert chunk.job_id
    return chunk.job_id
