"""What the builder asks before there is a job."""

from fastapi import APIRouter
from fastapi.responses import Response
from sqlalchemy.orm import Session

from decodelab.analysis.model import Analysis
from decodelab.analysis.plan import Plan
from decodelab.design.settings import TableFold
from decodelab.design.table import design_table, parse_design_table
from decodelab.findings import raise_errors
from decodelab.pace import slowness
from decodelab.results.tables import as_text
from decodelab.similarity.models import Given, read_model_file
from decodelab_server.datasets.inputs import Input
from decodelab_server.datasets.routes import TheDataset, TheSubject
from decodelab_server.datasets.service import load_subject
from decodelab_server.datasets.tables import StoredSubject
from decodelab_server.dependencies import Database, FileContent, FileName, Files, Workers
from decodelab_server.jobs import studies
from decodelab_server.jobs.planning import plan_for
from decodelab_server.jobs.preview import preview_of
from decodelab_server.jobs.schemas import Preview, StudyPreview
from decodelab_server.schemas import plain_file_name
from decodelab_server.storage import Storage

_SECONDS_AROUND_A_SUBJECT = 0.2

router = APIRouter(tags=["builder"])


@router.get("/analysis-schema")
def get_analysis_schema() -> dict[str, object]:
    """The settings as JSON Schema, with labels and help. The builder's form is made from it."""
    return Analysis.model_json_schema()


@router.post("/subjects/{subject_id}/preview")
def preview_analysis(
    subject: TheSubject, analysis: Analysis, session: Database, storage: Files, workers: Workers
) -> Preview:
    return preview_of(_plan(session, storage, subject, analysis), workers.count)


@router.post("/subjects/{subject_id}/slowness")
def measure_slowness(subject: TheSubject, analysis: Analysis, session: Database, storage: Files) -> float:
    """Tries a few regions. A preview's expected time is to be multiplied by this."""
    plan = _plan(session, storage, subject, analysis)
    session.close()  # its connection is not needed meanwhile
    raise_errors(plan.findings)
    return slowness(plan)


@router.post("/datasets/{dataset_id}/preview")
def preview_study(
    dataset: TheDataset, analysis: Analysis, session: Database, storage: Files, workers: Workers
) -> StudyPreview:
    """How the analysis suits each subject by itself."""
    checks = studies.check_subjects(session, storage, dataset, analysis)
    seconds = sum(_SECONDS_AROUND_A_SUBJECT + check.seconds for check in checks)
    return StudyPreview(subjects=checks, expected_seconds=seconds / workers.count)


def _plan(session: Session, storage: Storage, subject: StoredSubject, analysis: Analysis) -> Plan:
    subjects = subject.dataset.subjects_by_name if analysis.subjects == "together" else [subject]
    return plan_for(session, storage, subject.project_id, [Input.of(each) for each in subjects], analysis)


@router.post("/subjects/{subject_id}/design-table", response_class=Response)
def export_design(subject: TheSubject, analysis: Analysis, session: Database, storage: Files) -> Response:
    plan = _plan(session, storage, subject, analysis)
    return Response(as_text(design_table(plan.designs, plan.dataset)), media_type="text/tab-separated-values")


@router.post("/model-rdms")
def read_model_rdms(name: FileName, content: FileContent, storage: Files) -> list[Given]:
    """The RDMs of a table or a MAT file, for the setting `similarity.models`."""
    with storage.scratch() as folder:
        path = folder / plain_file_name(name)
        path.write_bytes(content)
        return read_model_file(path)


@router.post("/subjects/{subject_id}/design-folds")
def import_design(
    subject: TheSubject,
    name: FileName,
    content: FileContent,
    storage: Files,
) -> list[TableFold]:
    """A design table's folds, for the setting `design.table`."""
    return parse_design_table(content, name, load_subject(storage, subject))
