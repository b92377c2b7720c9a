"""One analysis over several subjects: a job for each, and one that holds them together."""

from collections import Counter
from uuid import UUID

from sqlalchemy import delete, exists, select
from sqlalchemy.orm import Session

from decodelab.analysis.controls import seconds_of_controls
from decodelab.analysis.measuring import common_measures
from decodelab.analysis.model import Analysis
from decodelab.analysis.plan import Plan
from decodelab.analysis.wording import title
from decodelab.findings import Finding, InputError, make_input_error, raise_errors
from decodelab_server.database import lock, now
from decodelab_server.datasets.inputs import Input
from decodelab_server.datasets.tables import StoredDataset, StoredSubject
from decodelab_server.errors import HttpError
from decodelab_server.jobs import service
from decodelab_server.jobs.planning import plan_for
from decodelab_server.jobs.schemas import JobRequest, SubjectCheck
from decodelab_server.jobs.tables import Job, JobKind, JobState
from decodelab_server.queue.tables import Chunk
from decodelab_server.schemas import RecordPublic
from decodelab_server.storage import Storage


def check_subjects(
    session: Session, storage: Storage, dataset: StoredDataset, analysis: Analysis
) -> list[SubjectCheck]:
    """The odd ones first: those with errors, with warnings that not all have, or with unusual numbers of samples."""
    checks = []
    for subject in dataset.subjects_by_name:
        plan = _plan(session, storage, subject, analysis)
        findings: list[Finding] = plan.findings
        designs = [] if isinstance(plan, InputError) else plan.designs
        checks.append(
            SubjectCheck(
                subject=RecordPublic.model_validate(subject),
                findings=[finding for finding in findings if finding.severity != "note"],
                n_samples=sum(int(design.is_used.sum()) for design in designs),
                n_folds=sum(design.n_folds for design in designs),
                seconds=0 if isinstance(plan, InputError) else plan.core_seconds + seconds_of_controls(plan),
            )
        )
    for check in checks:
        check.has_errors = any(finding.severity == "error" for finding in check.findings)
    good = [check for check in checks if not check.has_errors] or checks
    [(usual, _)] = Counter((check.n_samples, check.n_folds) for check in good).most_common(1)
    shared = set.intersection(*({finding.code for finding in check.findings} for check in good))
    for check in checks:
        check.is_odd = (check.n_samples, check.n_folds) != usual or any(
            each.code not in shared for each in check.findings
        )
    return sorted(checks, key=lambda check: (not check.has_errors, not check.is_odd))


def submit(
    session: Session, storage: Storage, dataset: StoredDataset, person_id: UUID, request: JobRequest, n_workers: int
) -> Job:
    """A subject that the analysis does not suit fails by itself."""
    if request.analysis.design.table:
        raise make_input_error(
            "several_subjects", "An edited design goes by row, so it is for one subject.", "Discard the edits."
        )
    service.require_allowance(session, storage, dataset, person_id)
    plans = {subject: _plan(session, storage, subject, request.analysis) for subject in dataset.subjects_by_name}
    if not (good := [plan for plan in plans.values() if isinstance(plan, Plan)]):
        raise next(plan for plan in plans.values() if isinstance(plan, InputError))
    measures = common_measures([plan.analysis.measures for plan in good])
    analysis = request.analysis.model_copy(update={"measures": measures})
    study = service.new_job(
        dataset, person_id, [], service.as_stored(analysis, analysis), kind=JobKind.STUDY, started_at=now()
    )
    study.set_words(request.name or title(good[0]), "")
    for subject, plan in plans.items():
        if isinstance(plan, Plan) and plan.analysis.measures != measures:
            plans[subject] = _plan(session, storage, subject, analysis)
    service.hold(session, dataset, *plans)
    session.add(study)
    session.flush()
    _add_members(session, storage, study, plans, n_workers)
    return study


def complete(session: Session, storage: Storage, study: Job, n_workers: int) -> None:
    """Try the subjects without a result again, and take in new ones. No result is computed twice."""
    service.require_allowance(session, storage, study.dataset, study.person_id)
    analysis, jobs = Analysis.model_validate(study.analysis), service.members(session, study.id)
    ended = [job for job in jobs if job.state in (JobState.FAILED, JobState.CANCELLED)]
    resumed = [job for job in ended if session.scalar(select(exists().where(Chunk.job_id == job.id)))]
    kept = {job.subject_id for job in jobs if job not in ended or job in resumed}
    plans = {
        each: _plan(session, storage, each, analysis) for each in study.dataset.subjects_by_name if each.id not in kept
    }
    if not (plans or resumed or study.state in (JobState.FAILED, JobState.CANCELLED)):
        raise HttpError(409, "not_failed", "Every subject of the dataset has a result, or is about to get one.")
    service.hold(session, study.dataset, *plans)
    lock(session, study)
    if service.members(session, study.id) != jobs:
        raise HttpError(409, "changed", "Somebody else has just done this.")
    study.state, study.outcome, study.finished_at = JobState.RUNNING, "", None
    session.execute(delete(Chunk).filter_by(job_id=study.id))
    for job in ended:
        if job in resumed:
            service.resume(session, job)
        else:
            session.delete(job)
    session.flush()
    _add_members(session, storage, study, plans, n_workers)


def _plan(session: Session, storage: Storage, subject: StoredSubject, analysis: Analysis) -> Plan | InputError:
    try:
        plan = plan_for(session, storage, subject.project_id, [Input.of(subject)], analysis)
        raise_errors(plan.findings)
    except HttpError:
        raise
    except InputError as error:
        return error
    return plan


def _add_members(
    session: Session, storage: Storage, study: Job, plans: dict[StoredSubject, Plan | InputError], n_workers: int
) -> None:
    """They are due one after another, so that the first maps can be seen early."""
    due: dict[str, float] = {}
    for subject, plan in plans.items():
        job = service.new_job(study.dataset, study.person_id, [Input.of(subject)], study.analysis, **due)
        job.study_id, job.subject_id = study.id, subject.id
        job.set_words(f"{subject.name}: {study.name}", "")
        if isinstance(plan, Plan):
            service.enqueue(session, storage, job, plan, n_workers)
            due = {"due": job.due}
        else:
            job.state, job.outcome, job.finished_at = JobState.FAILED, str(plan), now()
            session.add(job)
    session.flush()
    service.advance_study(session, study.id)
    session.commit()
