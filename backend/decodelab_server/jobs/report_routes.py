"""A job's report, and slices of its maps. Both are made on demand, so that they never delay a result."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query
from fastapi.responses import Response
from sqlalchemy import select
from sqlalchemy.orm import Session

from decodelab.reporting.layers import MapChoice, layer_of
from decodelab.results.summary import Summary
from decodelab_server.dependencies import Database, Files
from decodelab_server.jobs.result_routes import Result
from decodelab_server.jobs.routes import TheJob
from decodelab_server.jobs.service import background_of, download_name, results_of
from decodelab_server.jobs.tables import Job, JobState

router = APIRouter(prefix="/jobs/{job_id}", tags=["results"])

_MEDIA_TYPES = {"html": "text/html", "png": "image/png", "svg": "image/svg+xml"}


@router.get("/report.html", response_class=Response)
def get_report(job: TheJob, folder: Result, session: Database, storage: Files) -> Response:
    from decodelab.reporting import report, sections  # matplotlib would delay the server's start

    result = sections.Result(
        folder, Summary.read(folder), results_of(session, storage, job), background_of(storage, job)
    )
    by = f" by {job.person.name}" * bool(job.person.username)
    context = report.Context(
        title=job.name,
        byline=f"{job.dataset.name}. Run on {job.created_at.date()}{by}.",
        others=[report.OtherAnalysis(each.name, each.created_at, _outcome(each)) for each in _others(session, job)],
        where_others_are="All jobs on this dataset count, also those in the trash, until they are deleted for good.",
        notes=job.notes,
    )
    return _attachment(report.report_html(result, context), job, "html")


class MontageChoice(MapChoice, frozen=True):
    format: Literal["png", "svg"] = "png"


@router.get("/montage", response_class=Response)
def get_montage(job: TheJob, folder: Result, storage: Files, choice: Annotated[MontageChoice, Query()]) -> Response:
    from decodelab.reporting.montage import montage

    layer = layer_of(folder, Summary.read(folder), choice)
    return _attachment(montage(layer, choice, background_of(storage, job), choice.format), job, choice.format)


def _others(session: Session, job: Job) -> list[Job]:
    others = select(Job).filter_by(dataset_id=job.dataset_id, study_id=None).where(Job.id != (job.study_id or job.id))
    return list(session.scalars(others.order_by(Job.created_at)))


def _outcome(job: Job) -> str:
    outcome = job.outcome if job.state == JobState.DONE else f"{job.state.capitalize()}."
    return outcome + " In the trash." * bool(job.trashed_at)


def _attachment(content: str | bytes, job: Job, suffix: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{download_name(job)}.{suffix}"'}
    return Response(content, media_type=_MEDIA_TYPES[suffix], headers=headers)
