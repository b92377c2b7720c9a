from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

from pydantic import BaseModel, Field, StringConstraints

from decodelab.analysis.model import Analysis
from decodelab.findings import Finding
from decodelab.group.settings import GroupTest
from decodelab.results import panels
from decodelab_server.accounts.schemas import PersonPublic
from decodelab_server.datasets.schemas import DatasetPublic
from decodelab_server.jobs.tables import JobKind, JobState
from decodelab_server.schemas import NO_CONTROL_CHARACTERS, Figure, Name, RecordPublic


class Panel(BaseModel):
    title: str
    help: str
    figure: Figure
    is_of_one_region: bool

    @classmethod
    def all_of(cls, found: Iterable[panels.Panel]) -> list[Panel]:
        return [cls(**vars(panel) | {"figure": Figure.of(panel.figure)}) for panel in found]


class RoiSize(BaseModel):
    name: str
    label: str
    n_voxels: int
    is_analysed: bool


class Relabellings(BaseModel):
    possible: str
    """As text, since there may be more than any number type holds."""
    used: int
    smallest_p: float


class Preview(BaseModel):
    description: str
    findings: list[Finding]
    design: Figure
    models: list[Panel]
    """Of the model RDMs."""
    rois: list[RoiSize]
    is_searchlight: bool
    n_regions: int
    region_size: int | None
    chance: str | None
    relabellings: Relabellings | None
    expected_seconds: float | None


class SubjectCheck(BaseModel):
    subject: RecordPublic
    findings: list[Finding]
    n_samples: int
    n_folds: int
    seconds: float
    """Of one core."""
    has_errors: bool = False
    is_odd: bool = False


class StudyPreview(BaseModel):
    subjects: list[SubjectCheck]
    expected_seconds: float


class GroupPreview(BaseModel):
    description: str
    meaning: str
    findings: list[Finding]
    n_subjects: int
    smallest_p: float | None


class GroupRequest(BaseModel, extra="forbid"):
    test: GroupTest
    name: Name | None = None


class JobRequest(BaseModel, extra="forbid"):
    analysis: Analysis
    """Images are given by the ids of input images."""
    name: Name | None = None


class JobPublic(RecordPublic):
    dataset: DatasetPublic
    kind: JobKind
    study_id: UUID | None
    subject: RecordPublic | None
    """None where it is of several."""
    person: PersonPublic
    project_id: UUID
    notes: str
    is_starred: bool = False
    has_thumbnail: bool
    trashed_at: datetime | None
    state: JobState
    n_regions: int
    regions_done: int
    outcome: str
    started_at: datetime | None
    finished_at: datetime | None


class JobChange(BaseModel, extra="forbid"):
    name: Name | None = None
    notes: Annotated[str, StringConstraints(max_length=10_000, pattern=r"^[^\x00]*$")] | None = None


class JobFilter(BaseModel, extra="forbid"):
    search: Annotated[str, StringConstraints(max_length=200, pattern=NO_CONTROL_CHARACTERS)] = ""
    """Each word must be in the job's name or notes, or in its dataset's name."""
    state: JobState | None = None
    kind: JobKind | None = None
    dataset_id: UUID | None = None
    person_id: UUID | None = None
    starred: bool = False
    offset: int = Field(0, ge=0, le=10**9)
    limit: int = Field(25, ge=1, le=200)


class QueuePlace(BaseModel):
    own_jobs_ahead: int
    other_people: int
    """Who have work in the queue too, and get an equal share of the workers."""


class JobDetail(JobPublic):
    analysis: dict[str, Any]
    queue: QueuePlace | None
    """Until it has ended."""
    seconds_left: float | None


class JobPage(BaseModel):
    jobs: list[JobPublic]
    total: int
