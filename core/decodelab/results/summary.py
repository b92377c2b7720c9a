"""`result.json`: what a result folder holds, and its headline."""

from pathlib import Path
from typing import Literal, Self

import pydantic

from decodelab.analysis.sets import MatrixCell
from decodelab.decoding.measures.base import Plot
from decodelab.findings import Finding
from decodelab.results.files import SUMMARY_FILE, write_json
from decodelab.results.paragraph.references import references_in
from decodelab.results.peaks import Peak


class BaseModel(pydantic.BaseModel, json_schema_serialization_defaults_required=True):
    """A written summary has every field."""


class Described(BaseModel):
    name: str
    label: str
    help: str
    unit: str
    chance: float | None

    @property
    def label_with_unit(self) -> str:
        return f"{self.label} ({self.unit})" if self.unit else self.label


class Cluster(BaseModel):
    """Connected significant voxels."""

    n_voxels: int
    volume_mm3: float
    value: float
    statistic: float
    mm: list[float]
    """These three at its peak."""
    p_corrected: float
    label: str = ""


class Tested(BaseModel):
    """What a statistical test found for one measure."""

    outcome: str
    meaning: str
    """What it does and does not show."""
    alpha: float
    n_significant: int
    has_files: bool = True
    """Whether there are maps of p, and of what is significant."""
    clusters: list[Cluster] = []
    p: list[float | None] = []
    p_corrected: list[float | None] = []
    """These two of the named regions."""
    maxima_label: str = ""
    """Of the statistic whose largest value under each labelling is in `<measure>_maxima.tsv`."""


class MeasureSummary(Described):
    """One value for each region. None stands for undefined."""

    minimum: float | None
    median: float | None
    maximum: float | None
    peaks: list[Peak]
    """Of a searchlight's map."""
    scores: list[float | None]
    """Of the named regions."""
    is_signed: bool = False
    """Whether low values matter as high ones do."""
    test: Tested | None = None
    family: str = ""
    member: str = ""
    """The labels of a measure that stands for several, and of the model RDM or effect that this one is for."""


class DetailSummary(Described):
    """Several values for each region."""

    plot: Plot


class VoxelMapSummary(Described):
    """A value for each voxel."""

    volumes: list[str]
    extremes: list[Peak]
    """Of each volume: the value farthest from 0, and where it is."""
    is_signed: bool


class Activation(BaseModel):
    label: str
    values: list[float]
    """Of the named regions."""


class ControlSummary(BaseModel):
    """The first score of the same analysis on other numbers."""

    label: str
    mean: float
    low: float
    high: float
    """These two bound the middle 90% of its draws or, over subjects, of their means."""


class SetSummary(BaseModel):
    name: str
    """Empty for the overall result."""
    label: str
    comparison: str | None
    """None for the mean of several."""
    headline: str
    folder: str
    is_reference: bool = False
    cell: MatrixCell | None = None
    measures: list[MeasureSummary] = []
    details: list[DetailSummary] = []
    voxel_maps: list[VoxelMapSummary] = []
    activations: list[Activation] = []
    """Mean activation, to stand beside the scores."""
    controls: list[ControlSummary] = []

    @property
    def main_measure(self) -> MeasureSummary | None:
        return next((measure for measure in self.measures if measure.chance is not None), None)


class Summary(BaseModel):
    format_version: Literal[1] = 1
    kind: Literal["analysis", "study", "group"] = "analysis"
    """A study is the mean of its subjects' analyses, and a group test is a test of them."""
    subject: str = ""
    subjects: list[str] = []
    """Of a study or a group test."""
    each_subject: Described | None = None
    """Of a group test: what it has for each subject."""
    participant: dict[str, str] = {}
    """The columns of the sample table that have one value in all of the subject's samples."""
    data_marks: list[str] = []
    """Hashes of each subject's first sample. Results that share one are of the same data."""
    headline: str
    description: str
    noise: str = ""
    """Where the estimate of the noise came from, in a sentence."""
    regions: list[str]
    """Empty for a searchlight."""
    region_labels: list[str]
    has_geometry: bool = True
    suits_controls: bool = False
    sets: list[SetSummary]
    findings: list[Finding]
    exclusions: list[str] = []
    methods: list[str] = []
    """The sentences of a paper's methods paragraph."""
    references: list[str] = []
    files: list[str]

    @property
    def measures(self) -> list[MeasureSummary]:
        """Of the first set, which the headline is about."""
        return self.sets[0].measures

    @pydantic.model_validator(mode="after")
    def _with_references(self) -> Self:
        self.references = self.references or references_in(" ".join(self.methods))
        return self

    @classmethod
    def read(cls, folder: Path) -> Summary:
        return cls.model_validate_json((folder / SUMMARY_FILE).read_bytes())

    def write(self, folder: Path) -> None:
        """Last, so that a folder which has it is complete."""
        write_json(self.model_dump(mode="json"), folder / SUMMARY_FILE)
