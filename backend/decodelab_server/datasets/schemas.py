from datetime import datetime
from uuid import UUID

from pydantic import BaseModel

from decodelab.datasets.dataset import Holds, OmittedRegressor
from decodelab.datasets.edits import Edits
from decodelab.datasets.manifest import ManifestEntry
from decodelab.findings import Finding
from decodelab.settings import Name as ConditionName
from decodelab_server.schemas import Name, RecordPublic


class DeclaredSpace(BaseModel, extra="forbid"):
    template: Name | None
    is_in_template: bool = False
    """If not, each subject needs transforms."""


class DatasetPublic(RecordPublic):
    project_id: UUID
    trashed_at: datetime | None
    source: str
    simulated: bool
    holds: Holds
    template: str | None
    is_in_template: bool
    n_subjects: int
    n_conditions: int
    n_runs: int
    n_voxels: int


class SubjectPublic(RecordPublic):
    n_samples: int
    n_excluded: int
    n_conditions: int
    n_runs: int
    n_voxels: int
    coverage_cm3: float | None
    n_warnings: int
    warp_id: UUID | None
    participant: dict[str, str]


class SubjectDetail(SubjectPublic):
    source: str
    grid: str
    has_geometry: bool
    holds: Holds
    n_residual_volumes: int
    conditions: list[str]
    runs: list[int | str]
    samples: list[dict[str, int | str]]
    excluded: dict[int, str]
    edits: Edits
    """Manual edits only. Joins and renamed conditions belong to the dataset."""
    left_out: list[OmittedRegressor]
    manifest: list[ManifestEntry]
    findings: list[Finding]


class ConditionRename(BaseModel, extra="forbid"):
    old_name: str
    new_name: ConditionName
    merge: bool = False
    """Required if a subject has both conditions."""


class JoinedTablePublic(RecordPublic):
    n_samples: int
    n_matched: int
    columns: list[str]
    findings: list[Finding]


class SubjectMatch(BaseModel):
    name: str
    n_matched: int
    n_samples: int


class JoinPreview(BaseModel):
    findings: list[Finding] = []
    """The account of rows and samples, or the errors that prevent the join."""
    columns: list[str] = []
    rows: list[list[str]] = []
    """The first rows of the table."""
    n_rows: int = 0
    keys: dict[str, str] = {}
    """The table's column for each key, detected or mapped."""
    settings: list[str] = []
    """The options that would resolve the errors."""
    added_columns: list[str] = []
    subjects: list[SubjectMatch] = []


class DatasetDetail(DatasetPublic):
    subjects: list[SubjectPublic]
    conditions: list[str]
    """Of all subjects, by their present names."""
    condition_names: dict[str, str]
    """The new name of each imported condition that was renamed."""
    joined_tables: list[JoinedTablePublic]
    findings: list[Finding]
    """Those that compare subjects, or name ones that could not be read."""


class ImagePublic(RecordPublic):
    n_rois: int
