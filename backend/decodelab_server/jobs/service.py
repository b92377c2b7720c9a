"""A job's life: submitted, then ended in one of three ways, and perhaps retried."""

import re
import time
from pathlib import Path
from typing import Any
from uuid import UUID

from natsort import natsorted
from sqlalchemy import delete, func, insert, select, update
from sqlalchemy.orm import Session

from decodelab import pipeline
from decodelab.analysis.model import Analysis
from decodelab.analysis.plan import Plan
from decodelab.analysis.wording import title
from decodelab.datasets.dataset import BACKGROUND_FILE
from decodelab.findings import raise_errors
from decodelab_server.database import lock, now
from decodelab_server.datasets.inputs import Input
from decodelab_server.datasets.tables import StoredDataset, StoredSubject
from decodelab_server.errors import HttpError
from decodelab_server.jobs.planning import plan_for
from decodelab_server.jobs.schemas import JobRequest
from decodelab_server.jobs.tables import UNFINISHED, Job, JobState
from decodelab_server.projects.access import require_untrashed
from decodelab_server.projects.quotas import require_room
from decodelab_server.queue import leases
from decodelab_server.queue.tables import Chunk, Step
from decodelab_server.storage import Storage

# A job is due after this many times its own length. So a person's small job passes their long one, but not for ever.
_PATIENCE = 10
_SHORT_SECONDS = 2
_MOST_UNFINISHED = 2_000


def submit(
    session: Session,
    storage: Storage,
    subjects: list[StoredSubject],
    person_id: UUID,
    request: JobRequest,
    n_workers: int,
) -> Job:
    """Of one subject, or of several pooled."""
    dataset, inputs = subjects[0].dataset, [Input.of(subject) for subject in subjects]
    require_allowance(session, storage, dataset, person_id)
    plan = plan_for(session, storage, dataset.project_id, inputs, request.analysis)
    raise_errors(plan.findings)
    job = new_job(dataset, person_id, inputs, as_stored(plan.analysis, request.analysis))
    job.subject_id = subjects[0].id if len(subjects) == 1 else None
    whose = f"{subjects[0].name}: " * (len(subjects) == 1 and dataset.n_subjects > 1)
    job.set_words(request.name or whose + title(plan), "")
    hold(session, dataset, *subjects)
    enqueue(session, storage, job, plan, n_workers)
    session.commit()
    return job


def require_allowance(session: Session, storage: Storage, dataset: StoredDataset, person_id: UUID) -> None:
    require_room(session, storage, dataset.project_id)
    unfinished = select(func.count()).where(Job.person_id == person_id, Job.state.in_(UNFINISHED))
    if (session.scalar(unfinished) or 0) >= _MOST_UNFINISHED:
        raise HttpError(
            429, "too_many_jobs", f"You have {_MOST_UNFINISHED:,} unfinished jobs.", "Wait for some to end."
        )


def as_stored(planned: Analysis, requested: Analysis) -> dict[str, Any]:
    """With its defaults filled in, and still with every subject's images."""
    return requested.model_copy(update={"measures": planned.measures}).model_dump(mode="json", exclude_none=True)


def new_job(
    dataset: StoredDataset, person_id: UUID, inputs: list[Input], analysis: dict[str, Any], **facts: Any
) -> Job:
    return Job(
        project_id=dataset.project_id,
        person_id=person_id,
        dataset_id=dataset.id,
        inputs=[each.model_dump(mode="json") for each in inputs],
        analysis=analysis,
        **{"state": JobState.QUEUED, "n_regions": 1, "due": time.time()} | facts,
    )


def hold(session: Session, *records: StoredDataset | StoredSubject) -> None:
    """Nothing that a new job depends on may go into the trash meanwhile."""
    for record in records:
        lock(session, record)
        require_untrashed(record)


def enqueue(session: Session, storage: Storage, job: Job, plan: Plan, n_workers: int) -> None:
    job.n_regions, job.due = len(plan.regions), job.due + _PATIENCE * plan.core_seconds
    chunks = [
        {"start": own.start, "stop": own.stop, "is_short": len(own) * plan.seconds_per_region < _SHORT_SECONDS}
        for own in pipeline.divide(plan, n_workers)
    ]
    session.add(job)
    session.flush()
    session.execute(
        insert(Chunk).values(step=Step.COMPUTE, job_id=job.id, person_id=job.person_id, due=job.due), chunks
    )
    storage.chunks(job.id).mkdir(parents=True)


def members(session: Session, study_id: UUID) -> list[Job]:
    jobs = session.scalars(select(Job).filter_by(study_id=study_id).execution_options(populate_existing=True))
    return natsorted(jobs, key=lambda job: job.subject.name if job.subject else "")


def results_of(session: Session, storage: Storage, study: Job) -> dict[str, Path]:
    """Return each result by its subject's name at submission, which a later renaming does not change."""
    results: dict[str, Path] = {}
    for job in sorted(members(session, study.id), key=lambda job: job.created_at):
        if job.state == JobState.DONE and job.subject:
            name = job.inputs[0]["name"]
            results[f"{name} ({job.id.hex[:6]})" if name in results else name] = storage.result(job.id)
    return dict(natsorted(results.items()))


def background_of(storage: Storage, job: Job) -> Path:
    """What its maps are shown on: a group test's template, or else its first subject."""
    own = storage.result(job.id) / BACKGROUND_FILE
    subject = job.subject or (job.dataset.subjects or job.dataset.all_subjects)[0]
    return own if own.is_file() else storage.home("subject", subject.id) / BACKGROUND_FILE


def download_name(job: Job) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", f"decodelab {job.name[:80]} {job.id.hex[:6]}")


def advance_study(session: Session, study_id: UUID) -> None:
    """Once its last subject has ended, its own result is put together."""
    if not (study := update_unfinished(session, study_id, state=JobState.RUNNING)):
        return
    jobs = members(session, study_id)
    study.n_regions, study.regions_done = len(jobs), sum(job.state not in UNFINISHED for job in jobs)
    if study.regions_done < len(jobs):
        return
    if any(job.state == JobState.DONE for job in jobs):
        session.add(Chunk(step=Step.ASSEMBLE, job_id=study_id, person_id=study.person_id))
    else:
        end(session, study_id, JobState.FAILED, outcome=f"No subject has a result. {jobs[0].outcome}")


def update_unfinished(session: Session, job_id: UUID, **values: Any) -> Job | None:
    """None if the job has ended. Whoever changes a job and its chunks starts here, so locks come in one order."""
    unfinished = update(Job).where(Job.id == job_id, Job.state.in_(UNFINISHED))
    if session.scalar(unfinished.values(values).returning(Job.id)):
        return session.get(Job, job_id, populate_existing=True)
    return None


def end(session: Session, job_id: UUID, state: JobState, **values: Any) -> bool:
    job = update_unfinished(session, job_id, state=state, finished_at=now(), **values)
    if job and job.study_id:
        advance_study(session, job.study_id)
    return job is not None


def cancel(session: Session, storage: Storage, job: Job) -> None:
    for each in [job, *members(session, job.id)]:
        if end(session, each.id, JobState.CANCELLED):
            session.execute(delete(Chunk).filter_by(job_id=each.id))
            session.commit()
            storage.remove(storage.chunks(each.id))


def retry(session: Session, job: Job) -> None:
    """The chunks that were finished stay so."""
    lock(session, job)
    if job.state != JobState.FAILED:
        raise HttpError(409, "not_failed", f"Only a failed job can be retried, and this one is {job.state}.")
    resume(session, job)
    session.commit()


def resume(session: Session, job: Job) -> None:
    job.state, job.outcome, job.finished_at = JobState.QUEUED, "", None
    leases.unpark(session, job.id, job.person_id)
