"""Matching of a sample table's `file` column to image files, never across subjects."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import takewhile
from pathlib import Path, PurePosixPath

from decodelab.io.discovery import FileIndex
from decodelab.io.entities import ParsedPath, parse_path
from decodelab.io.tables.columns import normalize_key_value
from decodelab.io.tables.samples import KNOWN_COLUMNS, SampleTable
from decodelab.io.tables.subject_rows import is_same_subject
from decodelab.io.tables.text import Row

_MAX_PATH_PARTS = 5
_MAX_PROBED_NAMES = 200
# By the number of the first volume.
_VOLUME_SELECTORS = {1: re.compile(r"(.+), ?(\d{1,9})"), 0: re.compile(r"(.+?)'?\[(\d{1,9})\]'?")}
_OMITTED_SUFFIXES = ("", ".nii", ".nii.gz", ".gz", ".img", ".HEAD")


class SubjectResolver:
    """Finds the subject that a path names, by its entities or by one of the known subject `names`."""

    def __init__(self, file_index: FileIndex, names: Iterable[str]) -> None:
        self._file_index = file_index
        self._names = {normalize_key_value("subject", name.rpartition("/")[2]): name for name in names if name}

    def get_subject(self, path: Path) -> str | None:
        parsed = self._file_index.parse(path)
        return parsed.entities.get("subject") or self._find_name(parsed.directories, parsed.remainder)

    def get_written_subject(self, written_path: str) -> str | None:
        """As `get_subject`, for a path in a table."""
        parsed = parse_written_path(written_path)
        return parsed.entities.get("subject") or self._find_name(parsed.directories, parsed.remainder)

    def is_other_subject(self, found: str | None, subject: str) -> bool:
        """Return whether `found` is provably not `subject`. A code such as "AB" may be an alias of sub-01."""
        if not found or not subject or is_same_subject(found, subject):
            return False
        first, second = (normalize_key_value("subject", name.rpartition("/")[2]) for name in (found, subject))
        return first in self._names or isinstance(first, int) == isinstance(second, int)

    def _find_name(self, directories: Iterable[str], file_name: str) -> str | None:
        words = [*directories, *(word for text in (*directories, file_name) for word in re.split(r"[-_ .]", text))]
        # A bare number or letter is as likely to be a run or a condition.
        keys = (normalize_key_value("subject", word) for word in words if len(word) > 1 and not word.isdecimal())
        return next((self._names[key] for key in keys if key in self._names), None)


def parse_written_path(written_path: str) -> ParsedPath:
    """Parse the end of a path in a table. Its upper directories may be those of another computer."""
    return parse_path("/".join(PurePosixPath(written_path.replace("\\", "/").lstrip("/")).parts[-_MAX_PATH_PARTS:]))


def split_volume_selectors(table: SampleTable, file_index: FileIndex) -> tuple[SampleTable, int | None]:
    """Split a column of SPM's `betas.nii,3` or AFNI's `betas.nii[2]` into `file` and `volume`.

    Returns
    -------
    table, first_volume
        The number of the first volume in that notation. None if there is no such column, and `table` is unchanged.
    """
    columns = ["file"] if table.has("file") else [column for column in table.columns if column not in KNOWN_COLUMNS]
    for column in [] if table.has("volume") else columns:
        for first_volume, pattern in _VOLUME_SELECTORS.items():
            matches = list(takewhile(bool, map(pattern.fullmatch, table.get_cells(column))))
            selectors = [{"file": match[1], "volume": match[2]} for match in matches if match]
            if len(selectors) < len(table.rows) or not re.search(r"[^\W\d_]", selectors[0]["file"]):
                continue
            if _find_images(selectors[0]["file"], file_index):
                rows = [
                    replace(row, cells={name: cell for name, cell in row.cells.items() if name != column} | selector)
                    for row, selector in zip(table.rows, selectors, strict=True)
                ]
                return table.with_rows(rows), first_volume
    return table, None


def detect_file_column(table: SampleTable, file_index: FileIndex) -> SampleTable:
    """Return `table` with a column of image names under any header renamed to `file`."""
    if table.has("file"):
        return table

    def is_file_column(column: str) -> bool:
        cells = sorted(set(table.get_cells(column)))[:_MAX_PROBED_NAMES]
        if len(cells) == 1 or not all(re.search(r"[^\W\d_]", cell) for cell in cells):
            return False
        matches = [paths for cell in cells if (paths := _find_images(cell, file_index))]
        if 2 * len(matches) <= len(cells):
            return False
        if file_index.open(matches[0][0]).n_volumes == 1 and len(set(table.get_cells(column))) == len(table.rows):
            return True
        # The column may name the time series or masks from which another image, that of the samples, was computed.
        named = {path for paths in matches for path in paths}
        others = (path for path in file_index.images if path.parent == file_index.root and path not in named)
        return not any(file_index.open(path).n_volumes == len(table.rows) for path in others)

    columns = [column for column in table.columns if column not in KNOWN_COLUMNS and is_file_column(column)]
    if len(columns) > 1:
        message = f"Several columns of {table.name} name images: “{columns[0]}” and “{columns[1]}”."
        raise table.make_choice_error("unknown_headers", message, "Choose one (file_column).", "file_column")
    if not columns:
        return table
    return table.with_rows(
        [
            replace(row, cells={"file" if name == columns[0] else name: cell for name, cell in row.cells.items()})
            for row in table.rows
        ]
    )


def resolve_files(table: SampleTable, subject: str, file_index: FileIndex, resolver: SubjectResolver) -> list[Path]:
    """Return the image of each row. `subject` is that of all rows, or empty if it is unknown."""
    paths, written_subjects = [], set()
    for row in table.rows:
        name = row.cells["file"]
        written_subject = resolver.get_written_subject(name)
        path = _select_image(table, row, _find_images(name, file_index), written_subject or subject, resolver)
        found_subject = resolver.get_subject(path)
        for other in (written_subject, found_subject):
            if resolver.is_other_subject(other, subject):
                problem = f"the row is of subject {subject}, but {file_index.get_relative_path(path)} is of {other}"
                if other is written_subject:
                    problem = f"the row is of subject {subject}, but its file {name} is of {other}"
                raise table.make_row_error(row, problem, "Correct the row's file or subject.")
        if written_subject and resolver.is_other_subject(found_subject, written_subject):
            raise _make_missing_file_error(table, row)
        # The end of another subject's path also matches a file that names no subject.
        if written_subject and not found_subject:
            written_subjects.add(normalize_key_value("subject", written_subject))
            if len(written_subjects) > 1 and "/" not in file_index.get_relative_path(path):
                raise _make_missing_file_error(table, row)
        paths.append(path)
    return paths


def _make_missing_file_error(table: SampleTable, row: Row) -> Exception:
    return table.make_choice_error(
        "bad_table",
        f"{table.name}, line {row.line}: the file {row.cells['file']} is missing.",
        "Give each image's path from the table's directory, or choose another column (file_column).",
        "file_column",
    )


def _find_images(written_path: str, file_index: FileIndex) -> list[Path]:
    stem = re.sub(r"\.(hdr|brik(\.gz)?)$", "", written_path, flags=re.IGNORECASE)
    for suffix in _OMITTED_SUFFIXES:
        if paths := [path for path in file_index.match_path(stem + suffix) if file_index.is_image(path)]:
            return paths
    return []


def _select_image(table: SampleTable, row: Row, paths: list[Path], subject: str, resolver: SubjectResolver) -> Path:
    if len(paths) > 1 and subject:
        paths = [
            path for path in paths if is_same_subject(resolver.get_subject(path) or path.parent.name, subject)
        ] or paths
    if not paths:
        raise _make_missing_file_error(table, row)
    if len(paths) > 1:
        problem = f"{len(paths)} files are called {row.cells['file']}"
        raise table.make_row_error(row, problem, "Give each image's path from the table's directory.")
    return paths[0]
