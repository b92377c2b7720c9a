import asyncio
import time
from collections.abc import AsyncIterable
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse
from sqlalchemy import delete, select
from sqlalchemy.exc import DBAPIError, IntegrityError

from decodelab_server.accounts.gate import caller_of
from decodelab_server.accounts.schemas import PersonPublic
from decodelab_server.accounts.tables import Person
from decodelab_server.database import lock
from decodelab_server.datasets.inputs import Input
from decodelab_server.datasets.routes import TheDataset, TheSubject
from decodelab_server.dependencies import Database, Files, Me, Workers
from decodelab_server.errors import HttpError
from decodelab_server.jobs import history, service, studies
from decodelab_server.jobs.planning import inputs_of, plan_of
from decodelab_server.jobs.preview import preview_of
from decodelab_server.jobs.schemas import JobChange, JobDetail, JobFilter, JobPage, JobPublic, JobRequest, Preview
from decodelab_server.jobs.tables import UNFINISHED, Job, JobKind, Star
from decodelab_server.projects import trash
from decodelab_server.projects.access import TheProject, from_path, role_of
from decodelab_server.projects.tables import Role

router = APIRouter(tags=["jobs"])

TheJob = Annotated[Job, from_path(Job)]
VisibleJob = Annotated[Job, from_path(Job, Role.VIEWER)]


@router.post("/subjects/{subject_id}/jobs", status_code=201)
def submit_job(
    subject: TheSubject, request: JobRequest, me: Me, session: Database, storage: Files, workers: Workers
) -> JobDetail:
    job = service.submit(session, storage, [subject], me.id, request, workers.count)
    workers.wake()
    return history.detail(session, job, me.id)


@router.post("/datasets/{dataset_id}/jobs", status_code=201)
def submit_for_all_subjects(
    dataset: TheDataset, request: JobRequest, me: Me, session: Database, storage: Files, workers: Workers
) -> JobDetail:
    """A study, or one job if the analysis pools its subjects."""
    if request.analysis.subjects == "together":
        job = service.submit(session, storage, dataset.subjects_by_name, me.id, request, workers.count)
    else:
        job = studies.submit(session, storage, dataset, me.id, request, workers.count)
    workers.wake()
    return history.detail(session, job, me.id)


@router.get("/jobs/{job_id}/subjects")
def list_subjects_jobs(job: TheJob, session: Database) -> list[JobPublic]:
    """Those of a study."""
    return [JobPublic.model_validate(member) for member in service.members(session, job.id)]


@router.get("/projects/{project_id}/jobs")
def list_jobs(project: TheProject, wanted: Annotated[JobFilter, Query()], me: Me, session: Database) -> JobPage:
    return history.search(session, project.id, me.id, wanted)


@router.get("/projects/{project_id}/submitters")
def list_submitters(project: TheProject, session: Database) -> list[PersonPublic]:
    """Those who have jobs in the project, whether or not they are still members."""
    people = select(Person).where(Person.id.in_(select(Job.person_id).filter_by(project_id=project.id)))
    return [PersonPublic.model_validate(person) for person in session.scalars(people.order_by(Person.name))]


@router.get("/jobs/{job_id}")
def get_job(job: TheJob, me: Me, session: Database) -> JobDetail:
    return history.detail(session, job, me.id)


@router.get("/jobs/{job_id}/inputs")
def list_job_inputs(job: TheJob, session: Database) -> list[Input]:
    """The subjects that went into it, with their edits and their space as they were then."""
    parts = service.members(session, job.id) if job.kind == JobKind.STUDY else [job]
    return [each for part in parts for each in inputs_of(part)]


@router.get("/jobs/{job_id}/design")
def get_job_design(job: TheJob, session: Database, storage: Files, workers: Workers) -> Preview:
    """With the sample table as it was when the job was submitted."""
    return preview_of(plan_of(session, storage, job), workers.count)


@router.get("/jobs/{job_id}/events", response_class=EventSourceResponse)
async def follow_job(job: TheJob, request: Request) -> AsyncIterable[JobDetail]:
    """The whole job, each time that it changes, until it has ended or the caller may no longer see it."""

    def look() -> JobDetail | None:
        with suppress(DBAPIError), request.app.state.sessions() as session:  # a browser connects again by itself
            caller, current = caller_of(session, request), session.get(Job, job.id)
            if caller and current and role_of(session, caller.person.id, job.project_id):
                return history.detail(session, current, caller.person.id)
        return None

    sent, started = None, time.monotonic()
    while current := await run_in_threadpool(look):
        if current != sent:
            yield (sent := current)
        if current.state not in UNFINISHED:
            break
        # Most jobs end within seconds. For the others, a tenth of a second no longer matters.
        await asyncio.sleep(min(1, 0.1 + (time.monotonic() - started) / 50))


@router.patch("/jobs/{job_id}")
def change_job(job: TheJob, change: JobChange, me: Me, session: Database) -> JobDetail:
    lock(session, job)
    job.set_words(change.name or job.name, job.notes if change.notes is None else change.notes)
    session.commit()
    return history.detail(session, job, me.id)


@router.put("/jobs/{job_id}/star", status_code=204)
def star_job(job: VisibleJob, me: Me, session: Database) -> None:
    with suppress(IntegrityError):  # it has one already
        session.add(Star(person_id=me.id, job_id=job.id))
        session.commit()


@router.delete("/jobs/{job_id}/star", status_code=204)
def unstar_job(job: VisibleJob, me: Me, session: Database) -> None:
    session.execute(delete(Star).filter_by(person_id=me.id, job_id=job.id))
    session.commit()


@router.post("/jobs/{job_id}/cancel")
def cancel_job(job: TheJob, me: Me, session: Database, storage: Files) -> JobDetail:
    service.cancel(session, storage, job)
    return history.detail(session, job, me.id)


@router.post("/jobs/{job_id}/retry")
def retry_job(job: TheJob, me: Me, session: Database, storage: Files, workers: Workers) -> JobDetail:
    """A study also takes in the subjects that its dataset has gained."""
    if job.study_id:
        raise HttpError(409, "in_study", "This job is part of a study.", "Retry the study: it keeps what is done.")
    if job.kind == JobKind.STUDY:
        studies.complete(session, storage, job, workers.count)
    else:
        service.retry(session, job)
    workers.wake()
    return history.detail(session, job, me.id)


@router.delete("/jobs/{job_id}", status_code=204)
def delete_job(job: TheJob, session: Database, storage: Files) -> None:
    trash.trash_job(session, storage, job)


@router.post("/jobs/{job_id}/restore", status_code=204)
def restore_job(job: Annotated[Job, from_path(Job, even_trashed=True)], session: Database) -> None:
    trash.restore(session, job)
