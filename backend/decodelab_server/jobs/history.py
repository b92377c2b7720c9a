"""Finding jobs, and describing them to one person."""

from uuid import UUID

from sqlalchemy import func, or_, select
from sqlalchemy.orm import Session

from decodelab_server.database import now
from decodelab_server.datasets.tables import StoredDataset
from decodelab_server.jobs.schemas import JobDetail, JobFilter, JobPage, JobPublic, QueuePlace
from decodelab_server.jobs.tables import UNFINISHED, Job, JobState, Star


def search(session: Session, project_id: UUID, reader_id: UUID, wanted: JobFilter) -> JobPage:
    equal = wanted.model_dump(include={"state", "kind", "dataset_id", "person_id"}, exclude_none=True)
    ids = select(Job.id).filter_by(project_id=project_id, trashed_at=None, study_id=None, **equal)
    if wanted.starred:
        ids = ids.where(Job.id.in_(select(Star.job_id).filter_by(person_id=reader_id)))
    if words := wanted.search.casefold().split():
        datasets = session.execute(select(StoredDataset.id, StoredDataset.name).filter_by(project_id=project_id)).all()
        for word in words:
            named = [dataset.id for dataset in datasets if word in dataset.name.casefold()]
            ids = ids.where(or_(Job.search_text.contains(word, autoescape=True), Job.dataset_id.in_(named)))

    page = session.scalars(ids.order_by(Job.created_at.desc()).offset(wanted.offset).limit(wanted.limit)).all()
    is_all = not wanted.offset and len(page) < wanted.limit
    total = len(page) if is_all else session.scalars(select(func.count()).select_from(ids.subquery())).one()
    jobs = session.scalars(select(Job).where(Job.id.in_(page)).order_by(Job.created_at.desc()))
    return JobPage(jobs=_described(session, list(jobs), reader_id), total=total)


def detail(session: Session, job: Job, reader_id: UUID) -> JobDetail:
    seconds_left = None
    if job.state == JobState.RUNNING and job.started_at and job.regions_done:
        seconds_left = round((now() - job.started_at).total_seconds() * (job.n_regions / job.regions_done - 1))
    return JobDetail(
        **dict(_described(session, [job], reader_id)[0]),
        analysis=job.analysis,
        queue=_place(session, job) if job.state in UNFINISHED else None,
        seconds_left=seconds_left,
    )


def _described(session: Session, jobs: list[Job], reader_id: UUID) -> list[JobPublic]:
    own = select(Star.job_id).where(Star.person_id == reader_id, Star.job_id.in_([job.id for job in jobs]))
    starred = set(session.scalars(own))
    return [JobPublic.model_validate(job).model_copy(update={"is_starred": job.id in starred}) for job in jobs]


def _place(session: Session, job: Job) -> QueuePlace:
    n_earlier = func.count().filter(Job.due < job.due)
    by_person = (
        select(Job.person_id, n_earlier)
        .where(Job.state.in_(UNFINISHED), Job.study_id.is_(None))
        .group_by(Job.person_id)
    )
    ahead = dict(session.execute(by_person).all())
    return QueuePlace(own_jobs_ahead=ahead.pop(job.person_id, 0), other_people=len(ahead))
