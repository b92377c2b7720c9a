"""A result writer for each kind of job. Each queries the database when it is built, so that writing needs none."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from uuid import UUID

from sqlalchemy.orm import Session

from decodelab import pipeline
from decodelab.analysis.plan import Plan
from decodelab.findings import Finding
from decodelab.group.running import run_group_test
from decodelab.group.settings import GroupFile, GroupTest
from decodelab.io.images import open_image
from decodelab.io.input_images import InputImages
from decodelab.io.source import DataPaths
from decodelab.io.transforms import SpaceSettings
from decodelab.regions.rois import Roi
from decodelab.results.subjects.study import subject_folders, write_study
from decodelab.results.summary import Summary
from decodelab_server.datasets.inputs import WARP_NAME
from decodelab_server.jobs import service
from decodelab_server.jobs.outputs import load_outputs
from decodelab_server.jobs.planning import group_plan_for, inputs_of
from decodelab_server.jobs.tables import Job, JobState
from decodelab_server.storage import Storage, suffix_of

type Writer = Callable[[Path], Summary]


def analysis_writer(storage: Storage, job: Job, plan: Plan) -> Writer:
    """The result's analysis file runs again if the data are placed beside the result directory."""
    first, started = inputs_of(job)[0], (job.started_at or job.created_at).timestamp()
    upload = (job.subject or job.dataset.all_subjects[0]).upload
    data: dict[str, Any] = upload.options | {"path": Path("..", upload.name)}
    if job.subject:
        data |= {"subject": job.subject.name_in_upload or None, "edits": first.edits}
    else:
        names = {subject.id: subject.name_in_upload or subject.name for subject in job.dataset.all_subjects}
        data["edits_of"] = {names[job_input.subject_id]: job_input.edits for job_input in inputs_of(job)}
    regions = plan.analysis.regions
    has_warp = bool(first.warp_id) and not (isinstance(regions, Roi) and regions.space != "template")
    if first.template and (has_warp or not first.warp_id):
        data["space"] = {"template": first.template, "transforms": [f"inputs/{WARP_NAME}"] * has_warp}
    chunks = storage.chunks(job.id)

    def write(directory: Path) -> Summary:
        paths = _copy_images(storage, plan.source.images, directory)
        if first.warp_id and has_warp:
            (directory / "inputs").mkdir(exist_ok=True)
            shutil.copyfile(storage.input_image(first.warp_id, WARP_NAME), directory / "inputs" / WARP_NAME)
        images = {paths[reference]: image for reference, image in plan.source.images.items()}
        analysis = plan.analysis.with_images(lambda reference: paths[str(reference)])
        with_paths = replace(plan, analysis=analysis, source=replace(plan.source, images=images))
        return pipeline.assemble(with_paths, load_outputs(chunks), directory, DataPaths.model_validate(data), started)

    return write


def study_writer(session: Session, storage: Storage, study: Job) -> Writer:
    jobs, results = service.members(session, study.id), service.results_of(session, storage, study)
    findings = [
        Finding(
            severity="warning", code="subjects_left_out", message=f"{job.subject.name} has no result. {job.outcome}"
        )
        for job in jobs
        if job.subject and job.state != JobState.DONE
    ]
    inputs = [inputs_of(job)[0] for job in jobs if job.state == JobState.DONE]
    has_maps = all(job_input.template and not job_input.warp_id for job_input in inputs)
    return partial(write_study, results, subject_folders(list(results)), findings=findings, has_maps=has_maps)


def group_writer(session: Session, storage: Storage, job: Job) -> Writer:
    test = GroupTest.model_validate(job.analysis)
    plan = group_plan_for(session, storage, job.project_id, inputs_of(job), test)
    participants = {name: scores.participant for name, scores in plan.sources[0].items()}
    has_warps = any(job_input.warp_id for job_input in inputs_of(job))
    space = SpaceSettings(template=plan.template, transforms=[]) if plan.template and not has_warps else None
    source_paths = {source.path: "../study" + " 2" * index for index, source in reversed(list(enumerate(test.sources)))}

    def write(directory: Path) -> Summary:
        paths = _copy_images(storage, plan.images, directory)
        with_paths = test.with_paths(source_paths.__getitem__, paths.__getitem__)
        return run_group_test(plan, GroupFile(**dict(with_paths), participants=participants, space=space), directory)

    return write


def _copy_images(storage: Storage, images: InputImages, directory: Path) -> dict[str, str]:
    """Copy the images that the settings refer to by id, each into a separate directory since names may repeat."""
    paths = {}
    for number, (reference, image) in enumerate(images.items(), 1):
        paths[reference] = f"inputs/{number}/{image.name}"
        (directory / paths[reference]).parent.mkdir(parents=True)
        for file in open_image(storage.input_image(UUID(reference), image.name)).files:
            name = image.name.removesuffix(suffix_of(image.name)) + suffix_of(file.name)
            shutil.copyfile(file, (directory / paths[reference]).with_name(name))
    return paths
