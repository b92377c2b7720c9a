"""From ids to the core's plans, for the API and the workers alike."""

from dataclasses import replace
from functools import partial
from uuid import UUID

from sqlalchemy.orm import Session

from decodelab.analysis.checks import draft_plan
from decodelab.analysis.model import Analysis
from decodelab.analysis.plan import Plan
from decodelab.datasets.pooling import PooledDataset
from decodelab.findings import make_input_error
from decodelab.group.plan import GroupPlan, plan_group
from decodelab.group.scores import Scores, of_maps, of_result
from decodelab.group.settings import GroupTest, Source
from decodelab.io.input_images import InputImage
from decodelab_server.datasets.input_images import load_input_image
from decodelab_server.datasets.inputs import Input
from decodelab_server.datasets.tables import StoredImage
from decodelab_server.errors import not_found
from decodelab_server.jobs.tables import Job, JobKind
from decodelab_server.projects.access import find
from decodelab_server.storage import Storage


def plan_for(session: Session, storage: Storage, project_id: UUID, inputs: list[Input], analysis: Analysis) -> Plan:
    is_pooled = analysis.subjects == "together"
    dataset = (
        PooledDataset({each.name: each.load(storage) for each in inputs}) if is_pooled else inputs[0].load(storage)
    )
    analysis = analysis.for_subject("all subjects" if is_pooled else inputs[0].name)
    return draft_plan(
        analysis, dataset, {name: _image(session, storage, project_id, name) for name in analysis.image_references}
    )


def plan_of(session: Session, storage: Storage, job: Job) -> Plan:
    if job.kind != JobKind.ANALYSIS:
        raise not_found(f"design of a whole {job.kind}")
    return plan_for(session, storage, job.project_id, inputs_of(job), Analysis.model_validate(job.analysis))


def inputs_of(job: Job) -> list[Input]:
    return [Input.model_validate(each) for each in job.inputs]


def group_plan_for(
    session: Session, storage: Storage, project_id: UUID, inputs: list[Input], test: GroupTest
) -> GroupPlan:
    if isinstance(test.names, str):
        raise make_input_error(
            "bad_setting", "A table of names cannot be given by a path here.", "Upload it, or list them."
        )
    inputs = [each for each in inputs if each.name in (test.subjects or [each.name])]
    sources = [
        {each.name: _scores(storage, each, source) for each in inputs if each.source == source.path}
        for source in test.sources
    ]
    images = {name: _image(session, storage, project_id, name) for name in test.image_references}
    return plan_group(test, [*sources], images, {each.template for each in inputs})


def _scores(storage: Storage, subject: Input, source: Source) -> Scores:
    data = subject.load(storage, with_space=False)
    if subject.job_id and not storage.result(subject.job_id).is_dir():
        raise make_input_error("missing_file", "The study that is to be tested has been deleted.", "Run it again.")
    scores = of_result(storage.result(subject.job_id), source) if subject.job_id else of_maps(data, source)
    return replace(scores, participant=data.participant, space=partial(subject.space, storage))


def as_id(reference: str, what: str) -> UUID:
    try:
        return UUID(reference)
    except ValueError:
        raise not_found(what) from None


def _image(session: Session, storage: Storage, project_id: UUID, reference: str) -> InputImage:
    record = find(session, StoredImage, as_id(reference, "input image"), project_id)
    if record.is_warp:
        raise not_found("input image")
    return load_input_image(storage.input_image(record.id, record.name), record.name)
