"""The `data` section of an analysis file, and reading a subject with its joins and edits."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Discriminator, Field, Tag

from decodelab.datasets.dataset import Dataset
from decodelab.datasets.edits import Edits, apply_edits
from decodelab.findings import Finding
from decodelab.io.entities import parse_subject
from decodelab.io.files import compute_file_hash, resolve_path
from decodelab.io.options import ImportOptions
from decodelab.io.readers import DatasetReader, open_source
from decodelab.io.tables.join_keys import get_row_subjects
from decodelab.io.tables.joining import (
    JoinResult,
    JoinTable,
    apply_join,
    make_no_match_error,
    match_table,
    read_join_table,
)
from decodelab.io.tables.options import JoinOptions
from decodelab.io.tables.subject_rows import is_same_subject
from decodelab.io.transforms import SpaceSettings
from decodelab.settings import Name

_PATH_FIELDS = ("path", "samples", "mask")


class JoinSource(JoinOptions, frozen=True):
    path: Path


# Brackets keep a tag out of the setting's name in error messages.
JoinEntry = Annotated[
    Annotated[Path, Tag("[path]")] | Annotated[JoinSource, Tag("[object]")],
    Discriminator(lambda entry: "[object]" if isinstance(entry, dict | JoinSource) else "[path]"),
]


class DataPaths(ImportOptions, frozen=True):
    path: Path
    samples: Path | None = None
    mask: Path | None = None
    subject: Name | None = None
    join: Annotated[list[JoinEntry], Field(max_length=2000)] = Field([])
    edits: Edits = Edits()
    edits_of: dict[Name, Edits] = Field({})
    """By subject, instead of `edits`."""
    space: SpaceSettings | None = None

    def with_absolute_paths(self, directory: Path) -> Self:
        """Return a copy whose relative paths are resolved against `directory`."""
        paths: dict[str, Any] = {
            name: resolve_path(directory, path) for name in _PATH_FIELDS if (path := getattr(self, name))
        }
        if self.space:
            paths["space"] = self.space.with_absolute_paths(directory)
        paths["join"] = [
            resolve_path(directory, entry)
            if isinstance(entry, Path)
            else entry.model_copy(update={"path": resolve_path(directory, entry.path)})
            for entry in self.join
        ]
        return self.model_copy(update=paths)

    @property
    def options(self) -> ImportOptions:
        return ImportOptions(**{name: getattr(self, name) for name in ImportOptions.model_fields})


@contextmanager
def open_reader(data: DataPaths) -> Iterator[DatasetReader]:
    with open_source(data.path) as source:
        yield DatasetReader(source, data.options, data.samples, data.mask)


def read_subject(reader: DatasetReader, name: str, data: DataPaths, *, with_residuals: bool = True) -> Dataset:
    """Read the subject `name`, and apply the joins and then the edits of `data`."""
    subject_edits = {reader.select_subject(subject): edits for subject, edits in data.edits_of.items()}
    edits = data.edits.merge_subject_edits(subject_edits[name]) if name in subject_edits else data.edits
    dataset = reader.read(name, with_residuals=with_residuals, space=data.space)
    dataset = _join_tables(dataset, data, reader.names)
    return apply_edits(dataset, edits)


def _join_tables(dataset: Dataset, data: DataPaths, subject_names: list[str]) -> Dataset:
    # The imported directory may itself be a subject's, as in sub-01/glm.
    path_subjects = filter(None, map(parse_subject, data.path.parts[:-4:-1]))
    subject = dataset.info.subject or dataset.info.entities.get("subject") or next(path_subjects, "")
    other_subjects = [name for name in subject_names if name != dataset.info.subject]
    results, hashes, other_tables = [], {}, []
    for entry in data.join:
        source = JoinSource(path=entry) if isinstance(entry, Path) else entry
        relative_path = _get_distinct_suffix(source.path, data.path)
        table = read_join_table(source.path, source, relative_path=relative_path)
        result = match_table(dataset, table, subject)
        if not result.n_matched:
            if "subject" in table.entities and not result.subject_lines:
                other_tables.append(table)
                continue
            if result.subject_lines or not _has_any_subject(table, other_subjects):
                raise make_no_match_error(table, [subject])
        dataset = apply_join(dataset, replace(result, findings=[]))
        results.append(result)
        hashes[relative_path if source.path.name in hashes else source.path.name] = compute_file_hash(source.path)
    if other_tables and not results:
        raise make_no_match_error(other_tables[0], [subject])
    changes = {
        "input_hashes": dataset.info.input_hashes | hashes,
        "findings": [*dataset.info.findings, *_collect_findings(results)],
    }
    return replace(dataset, info=dataset.info.model_copy(update=changes))


def _collect_findings(results: list[JoinResult]) -> Iterator[Finding]:
    """Yield the joins' findings, except for samples that another table, such as that of another run, covers."""
    for result in results:
        similar = (other for other in results if not other.cells.keys().isdisjoint(result.cells))
        covered = {index for other in similar for index in other.lines}
        for finding in result.findings:
            if not (finding.samples and covered.issuperset(finding.samples)):
                yield finding


def _has_any_subject(table: JoinTable, subjects: list[str]) -> bool:
    return any(is_same_subject(name, subject) for name in set(get_row_subjects(table) or []) for subject in subjects)


def _get_distinct_suffix(path: Path, data_path: Path) -> str:
    """Return at most the last three components of `path` that it does not share with `data_path`."""
    n_shared = next((len(parent.parts) for parent in path.parents if data_path.is_relative_to(parent)), 0)
    return "/".join(path.parts[max(n_shared, 1 if path.anchor else 0) :][-3:])
