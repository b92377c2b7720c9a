"""Group tests, before they are jobs."""

from uuid import UUID

from fastapi import APIRouter
from sqlalchemy.orm import Session

from decodelab.findings import Finding, make_input_error
from decodelab.group import wording
from decodelab.group.settings import GroupTest
from decodelab_server.datasets.inputs import Input
from decodelab_server.datasets.tables import StoredDataset
from decodelab_server.dependencies import Database, Files, Me, Workers
from decodelab_server.jobs import history, service
from decodelab_server.jobs.planning import as_id, group_plan_for
from decodelab_server.jobs.schemas import GroupPreview, GroupRequest, JobDetail
from decodelab_server.jobs.tables import Job, JobKind, JobState
from decodelab_server.projects.access import TheProject, find, require_untrashed
from decodelab_server.queue.tables import Chunk, Step

router = APIRouter(tags=["group tests"])


@router.get("/group-schema")
def get_group_schema() -> dict[str, object]:
    return GroupTest.model_json_schema()


@router.post("/projects/{project_id}/group-preview")
def preview_group_test(project: TheProject, test: GroupTest, session: Database, storage: Files) -> GroupPreview:
    _, inputs, findings = _resolved(session, project.id, test)
    plan = group_plan_for(session, storage, project.id, inputs, test)
    return GroupPreview(
        description=wording.describe(plan),
        meaning=wording.meaning(plan),
        findings=[*findings, *plan.findings],
        n_subjects=len(plan.subjects),
        smallest_p=plan.smallest_p or None,
    )


@router.post("/projects/{project_id}/group-tests", status_code=201)
def submit_group_test(
    project: TheProject, request: GroupRequest, me: Me, session: Database, storage: Files, workers: Workers
) -> JobDetail:
    dataset, inputs, _ = _resolved(session, project.id, request.test)
    service.require_allowance(session, storage, dataset, me.id)
    plan = group_plan_for(session, storage, project.id, inputs, request.test)
    job = service.new_job(
        dataset, me.id, inputs, request.test.model_dump(mode="json", exclude_none=True), kind=JobKind.GROUP
    )
    study = session.get(Job, UUID(request.test.scores.path))
    job.set_words(request.name or f"{wording.title(plan)}: {(study or dataset).name}", "")
    service.hold(session, dataset)
    session.add(job)
    session.flush()
    session.add(
        Chunk(step=Step.ASSEMBLE, job_id=job.id, person_id=me.id, due=job.due, is_short=bool(plan.region_names))
    )
    session.commit()
    workers.wake()
    return history.detail(session, job, me.id)


def _resolved(session: Session, project_id: UUID, test: GroupTest) -> tuple[StoredDataset, list[Input], list[Finding]]:
    """The first source's dataset, and all sources' subjects with the space and the columns that they have now."""
    datasets, inputs, findings = [], [], []
    for path in dict.fromkeys(source.path for source in test.sources):
        record_id = as_id(path, "study or dataset")
        if not session.get(Job, record_id):
            datasets.append(dataset := find(session, StoredDataset, record_id, project_id))
            if dataset.holds != "maps":
                raise make_input_error(
                    "no_study", "This dataset holds no maps of results.", "Run an analysis on all subjects."
                )
            inputs += [Input.of(subject).model_copy(update={"source": path}) for subject in dataset.subjects]
            continue
        study = find(session, Job, record_id, project_id)
        require_untrashed(study)
        if study.kind != JobKind.STUDY or study.state != JobState.DONE:
            raise make_input_error(
                "no_study", f"“{study.name}” is no finished study.", "Run an analysis on all subjects."
            )
        datasets.append(study.dataset)
        for job in service.members(session, study.id):
            assert job.subject
            if job.state == JobState.DONE:
                inputs.append(Input.of(job.subject).model_copy(update={"source": path, "job_id": job.id}))
            else:
                message = f"{job.subject.name} has no result, and is left out."
                findings.append(Finding(severity="warning", code="subjects_left_out", message=message))
    return datasets[0], inputs, findings
