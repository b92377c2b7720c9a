"""What a job has produced: files, figures and the download."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Depends, Query
from fastapi.responses import FileResponse, Response, StreamingResponse
from zipstream import ZipStream

from decodelab.datasets.dataset import BACKGROUND_FILE
from decodelab.results.maps import read_volume
from decodelab.results.outputs import REGIONS, key
from decodelab.results.panels import Place
from decodelab.results.panels.checks import control_panels, diagnosis_panels
from decodelab.results.panels.rdms import sphere_panels
from decodelab.results.panels.showing import panels_at, scores_figure
from decodelab.results.subjects.study import subject_folders
from decodelab.results.summary import MeasureSummary, SetSummary, Summary
from decodelab_server.dependencies import Database, Files
from decodelab_server.errors import HttpError, not_found
from decodelab_server.jobs.outputs import load_outputs
from decodelab_server.jobs.planning import plan_of
from decodelab_server.jobs.routes import TheJob
from decodelab_server.jobs.schemas import Panel
from decodelab_server.jobs.service import background_of, download_name, results_of
from decodelab_server.jobs.tables import JobState
from decodelab_server.schemas import Figure

router = APIRouter(prefix="/jobs/{job_id}", tags=["results"])

Millimetres = Annotated[float, Query(ge=-1e6, le=1e6)]
PlaceInList = Annotated[int, Query(ge=0)]


def _result_folder(job: TheJob, storage: Files) -> Path:
    if job.state != JobState.DONE:
        raise HttpError(409, "no_result", f"This job has no result: it is {job.state}.")
    return storage.result(job.id)


Result = Annotated[Path, Depends(_result_folder, scope="function")]


def _set(summary: Summary, number: int) -> SetSummary:
    if number >= len(summary.sets):
        raise not_found("set")
    return summary.sets[number]


def _measure(shown: SetSummary, name: str) -> MeasureSummary:
    for measure in shown.measures:
        if measure.name == name:
            return measure
    raise not_found("measure")


@router.get("/result")
def get_result(folder: Result) -> Summary:
    return Summary.read(folder)


@router.get("/files/{name:path}", response_class=FileResponse)
def get_file(folder: Result, name: str) -> FileResponse:
    if name not in Summary.read(folder).files:
        raise not_found("file in this result")
    return FileResponse(folder / name, filename=name.replace("/", "-"), media_type="application/octet-stream")


@router.get("/thumbnail.png", response_class=FileResponse)
def get_thumbnail(job: TheJob, storage: Files) -> FileResponse:
    if not job.has_thumbnail:
        raise not_found("thumbnail")
    return FileResponse(storage.thumbnail(job.id), media_type="image/png")


@router.get("/background.nii.gz", response_class=FileResponse)
def get_background(job: TheJob, storage: Files) -> FileResponse:
    return FileResponse(background_of(storage, job), media_type="application/gzip")


@router.get("/download", response_class=StreamingResponse)
def download(job: TheJob, folder: Result, session: Database, storage: Files) -> StreamingResponse:
    name = download_name(job)
    archive = ZipStream.from_path(folder, arcname=name)
    if (background := background_of(storage, job)).parent != folder:
        archive.add_path(background, f"{name}/{BACKGROUND_FILE}")
    results = results_of(session, storage, job)
    for subject, place in subject_folders(list(results)).items():
        archive.add_path(results[subject], f"{name}/{place}")
    headers = {"Content-Disposition": f'attachment; filename="{name}.zip"', "Content-Length": str(len(archive))}
    return StreamingResponse(archive, media_type="application/zip", headers=headers)


@router.get("/progress.nii", response_class=Response)
def get_map_so_far(job: TheJob, session: Database, storage: Files) -> Response:
    """A running job's main measure for display: 0 is chance, 1 the best score yet, and NaN is still to come."""
    plan = plan_of(session, storage, job)
    values = np.full(job.n_regions, np.nan, np.float32)
    if plan.main_measure:
        name = key(0, plan.main_measure.name)
        with suppress(FileNotFoundError):  # the job has just ended
            for outputs in load_outputs(storage.chunks(job.id), [REGIONS, name]):
                values[outputs[REGIONS]] = outputs[name] - (plan.chance or 0)
    values /= np.nanmax(values, initial=1e-6)
    return Response(
        plan.dataset.grid.make_image(plan.regions.paint(values)).to_bytes(), media_type="application/octet-stream"
    )


@router.get("/voxel-map.nii", response_class=Response)
def get_voxel_map(folder: Result, measure: str, set_number: PlaceInList = 0, volume: PlaceInList = 0) -> Response:
    """One volume of weights, a pattern or a selection frequency."""
    shown = _set(Summary.read(folder), set_number)
    if not any(each.name == measure and volume < len(each.volumes) for each in shown.voxel_maps):
        raise not_found("map")
    image = read_volume(folder / shown.folder / f"{measure}.nii.gz", volume)
    return Response(image.to_bytes(), media_type="application/octet-stream")


@router.get("/figures/scores")
def get_scores_figure(folder: Result, measure: str, set_number: PlaceInList = 0) -> Figure:
    """A measure in each named region."""
    summary = Summary.read(folder)
    if not summary.regions:
        raise not_found("figure for a searchlight")
    shown = _set(summary, set_number)
    return Figure.of(scores_figure(folder, summary, shown, _measure(shown, measure)))


@router.get("/figures/checks")
def get_check_panels(folder: Result, set_number: PlaceInList = 0) -> list[Panel]:
    """The controls beside the real score, and each sample by itself."""
    shown = _set(summary := Summary.read(folder), set_number)
    return Panel.all_of([*control_panels(summary, shown), *diagnosis_panels(folder, summary, shown)])


@router.get("/figures/panels")
def get_panels(
    job: TheJob,
    folder: Result,
    session: Database,
    storage: Files,
    measure: str | None = None,
    set_number: PlaceInList = 0,
    region: PlaceInList = 0,
    x: Millimetres = 0,
    y: Millimetres = 0,
    z: Millimetres = 0,
) -> list[Panel]:
    """All figures of the named region with that number, or of the sphere at that position."""
    summary = Summary.read(folder)
    shown = _set(summary, set_number)
    if summary.regions and region >= len(summary.regions):
        raise not_found("region")
    place: Place = region if summary.regions else (x, y, z)
    scored = _measure(shown, measure) if measure else None
    subjects = results_of(session, storage, job) if "similarity" in job.analysis else {}
    found = panels_at(folder, summary, shown, scored, place, subjects)
    is_searchlight = summary.kind == "analysis" and not summary.regions
    if is_searchlight and "similarity" in job.analysis and "rdm" not in job.analysis["measures"]:
        found[:0] = sphere_panels(plan_of(session, storage, job), set_number, (x, y, z))
    return Panel.all_of(found)
