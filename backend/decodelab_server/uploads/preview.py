"""What an upload would give with some import options, from names and headers alone."""

from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from decodelab.datasets.manifest import ManifestEntry
from decodelab.findings import Finding, InputError
from decodelab.io.discovery import FileIndex
from decodelab.io.loading import build_sample_rows
from decodelab.io.manifest import build_provisional_manifest, list_entity_values
from decodelab.io.options import ChoiceNeededError, ImportOptions
from decodelab.io.readers import DatasetReader
from decodelab.results.figures.regressors import regressors_figure
from decodelab_server.schemas import Figure


class ImportPreview(BaseModel):
    findings: list[Finding]
    options: dict[str, str | None]
    """Those that apply, some with a suggested value."""
    questions: list[str] = []
    """The options that can resolve the error in `findings`, such as `estimation.tr_seconds`."""
    columns: list[str] = []
    confounds: list[str] = []
    entities: dict[str, list[str]] = {}
    """The values among which the option `entities` can select."""
    source: str = ""
    subjects: list[str] = []
    subject: str = ""
    """The subject of `manifest`, `samples` and `regressors`."""
    manifest: list[ManifestEntry] = []
    """Without `samples`, it has the apparent role of each file."""
    samples: list[dict[str, int | str]] = []
    regressors: Figure | None = None
    """The design matrix of the first run."""


class SubjectPreview(BaseModel):
    name: str
    n_runs: int = 0
    n_samples: int = 0
    findings: list[Finding]
    """Its errors and warnings."""
    needs_choice: bool = False
    """Whether its error stops the import. With any other error, the subject is left out."""


def preview_subject(source: Path, options: ImportOptions, subject: str | None = None) -> ImportPreview:
    """Preview `subject`, or the first subject if there is no such one with these options."""
    preview = ImportPreview(findings=[], options=dict.fromkeys(options.model_dump(exclude_defaults=True)))
    reader = listing = None
    try:
        reader = DatasetReader(source, options)
        preview.subjects, preview.findings = reader.names, reader.findings
        preview.subject = subject if subject is not None and subject in reader.names else reader.names[0]
        listing = reader.list_subject(preview.subject)
        preview.options |= dict.fromkeys(listing.options)
        preview.source, preview.columns, preview.confounds = listing.source, listing.columns, listing.confounds
        preview.findings = [*reader.findings, *listing.findings]
        preview.samples = build_sample_rows(listing, reader.file_index)
        if listing.design_matrix:
            preview.regressors = Figure.of(regressors_figure(listing.design_matrix()))
    except InputError as error:
        preview.findings = error.findings
        if isinstance(error, ChoiceNeededError):
            preview.options |= dict.fromkeys(error.options)
            preview.options |= {name.partition(".")[0]: value for name, value in error.suggested.items()}
            preview.questions, preview.columns = list(error.suggested), error.columns
    with suppress(InputError):  # an error of the index itself is among the findings
        file_index = reader.file_index if reader else FileIndex(source, options)
        preview.entities = list_entity_values(file_index)
        preview.manifest = (
            reader.build_manifest(preview.subject, listing)
            if reader
            else build_provisional_manifest(file_index.all_files, file_index, options)
        )
    return preview


def preview_subjects(source: Path, options: ImportOptions) -> list[SubjectPreview]:
    """List every subject. The result is empty if the format is not recognised, which `preview_subject` explains."""
    try:
        reader = DatasetReader(source, options)
    except InputError:
        return []
    return [_summarize_subject(reader, name) for name in reader.names]


def _summarize_subject(reader: DatasetReader, name: str) -> SubjectPreview:
    try:
        listing = reader.list_subject(name)
    except InputError as error:
        return SubjectPreview(name=name, findings=error.findings, needs_choice=isinstance(error, ChoiceNeededError))
    return SubjectPreview(
        name=name,
        n_runs=len({sample.columns["run"] for sample in listing.samples}),
        n_samples=len(listing.samples),
        findings=[finding for finding in listing.findings if finding.severity == "warning"],
    )
