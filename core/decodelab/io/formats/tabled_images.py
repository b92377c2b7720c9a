"""3D or 4D images whose conditions and runs are given by a sample table."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import count, groupby
from pathlib import Path

from natsort import natsorted

from decodelab.findings import Finding, InputError, make_input_error
from decodelab.io.discovery import FileIndex
from decodelab.io.formats.pattern_table import find_column_families, split_patterns
from decodelab.io.grouping import group_by_subject
from decodelab.io.images import open_image
from decodelab.io.images.volumes import Volumes
from decodelab.io.listing import Listing, Sample, SideFile, SubjectListings
from decodelab.io.options import ImportOptions
from decodelab.io.roles import is_residual_image
from decodelab.io.tables.columns import normalize_key_value
from decodelab.io.tables.file_matching import (
    SubjectResolver,
    detect_file_column,
    parse_written_path,
    resolve_files,
    split_volume_selectors,
)
from decodelab.io.tables.index_columns import ROW_ORDER_REMEDY, parse_index, require_no_unsorted_index, resolve_volumes
from decodelab.io.tables.sample_discovery import (
    find_sample_tables,
    get_root_subject,
    select_sample_table,
    select_table_rows,
)
from decodelab.io.tables.samples import SampleTable, get_run_labels, has_repeated_measures, read_sample_table
from decodelab.io.tables.subject_rows import is_same_subject
from decodelab.io.tables.text import Row, is_unnamed_column
from decodelab.io.tables.volume_matching import VolumeRef, match_volumes
from decodelab.phrases import format_count, format_list, format_quoted_list

_SOURCE = "Images with a sample table"
_MASK_NAME = re.compile(r"(?<![a-z])(brain)?mask(?![a-z])", re.IGNORECASE)
_COLUMN_OPTIONS = ("condition_column", "run_column", "subject_column", "trial_column", "header_row")
_MIN_PATTERN_TABLE_COLUMNS = 5


def list_tabled_images(file_index: FileIndex, options: ImportOptions) -> SubjectListings:
    tables_by_subject = group_by_subject(_select_tables(file_index, options), file_index)
    listings: list[tuple[str, str, Callable[[], Listing]]] = []
    for subject, tables in tables_by_subject.items():
        try:
            path = select_sample_table(tables, file_index)
            table_listings = _TableLister(file_index, path, options, subject, list(tables_by_subject)).list_subjects()
        except InputError as error:
            table_listings = {"": partial(_raise_error, error)}
        listings += [(subject, name or subject, listing) for name, listing in table_listings.items()]

    # Tables in different directories may use the same subject id for different subjects.
    counts = Counter(name.casefold() for _, name, _ in listings)
    return {
        name if counts[name.casefold()] == 1 or name == directory else f"{directory}/{name}": listing
        for directory, name, listing in listings
    }


def list_directory_with_table(file_index: FileIndex, table_path: Path, options: ImportOptions) -> SubjectListings:
    """List the images of the index's root directory with a table that the user named."""
    return _TableLister(file_index, table_path, options, directory=file_index.root).list_subjects()


def list_image_with_table(image_path: Path, table_path: Path, options: ImportOptions) -> SubjectListings:
    """List the volumes of one image with a table, both of which the user named."""
    table = read_sample_table(table_path, options)
    if table.has("file") and len(set(table.get_cells("file"))) > 1:
        raise make_input_error(
            "bad_table", f"{table.name} names several image files.", "Give their directory as the data's path."
        )
    file_index = FileIndex(image_path.parent, only=image_path)
    subject = file_index.parse(image_path).entities.get("subject") or get_root_subject(file_index)
    table = select_table_rows(table, subject)
    volumes, findings = match_volumes(table, [open_image(image_path)], None, options)
    return split_listings(table_path, table, volumes, findings=findings)


def list_attribute_samples(
    images: Sequence[Volumes],
    attributes_path: Path,
    attributes: Sequence[tuple[str, str]],
    file_index: FileIndex,
    options: ImportOptions,
) -> Listing:
    """List one subject's images with a headerless file of attributes, as one sample for each volume.

    Parameters
    ----------
    images
        In order of name.
    attributes
        The label and run of each volume.
    """
    rows = [Row(line, {"condition": label, "run": run}) for line, (label, run) in enumerate(attributes, 1)]
    table = SampleTable(attributes_path.name, rows)
    volumes, findings = match_volumes(table, images, file_index, options)
    listing = build_listing(attributes_path, table, volumes, findings=findings)
    return replace(listing, options=("row_order",) if len(images) > 1 else ())


def build_listing(
    table_path: Path,
    table: SampleTable,
    volumes: Sequence[VolumeRef],
    *,
    source: str = _SOURCE,
    findings: Sequence[Finding] = (),
    keeps_zeros: bool = False,
) -> Listing:
    """Return the listing of one subject, with a sample for each row of `table` and its entry in `volumes`."""
    _require_distinct_volumes(table, volumes)
    columns = [name for name in table.columns if name not in ("file", "volume", "subject")]
    columns = [name for name in columns if not is_unnamed_column(name)]
    samples = [
        Sample(image, index, {name: row.cells[name] for name in columns} | {"run": run})
        for row, (image, index), run in zip(table.rows, volumes, get_run_labels(table), strict=True)
    ]
    images = {image for image, _ in volumes}
    options = [*_COLUMN_OPTIONS]
    if len(images) > 1:
        options.append("file_column")
    if table_path in {image.path for image in images}:
        options.append("features")
    elif any(image.n_volumes > 1 for image in images):
        options += ["volume_column", "first_volume"] if table.has("volume") else ["volume_column"]
    return Listing(
        source,
        samples,
        [SideFile(table_path, "samples")],
        keeps_zeros=keeps_zeros,
        findings=[*table.findings, *findings],
        options=tuple(options),
        columns=table.header,
    )


class _TableLister:
    """Lists the subjects of one sample table.

    Parameters
    ----------
    subject
        The subject that the table's path names, or an empty string.
    all_subjects
        Those of all sample tables in `file_index`.
    directory
        Where the images are. By default the table's directory.
    """

    def __init__(
        self,
        file_index: FileIndex,
        path: Path,
        options: ImportOptions,
        subject: str = "",
        all_subjects: Sequence[str] = (),
        directory: Path | None = None,
    ) -> None:
        self._file_index, self._path, self._options = file_index, path, options
        self._subtree = file_index.get_subtree(directory or path.parent)
        self._table = read_sample_table(path, options)
        self._directory_subject = subject
        names = set(self._table.get_cells("subject")) if self._table.has("subject") else set()
        self._resolver = SubjectResolver(file_index, [*all_subjects, *sorted(names)])

        # A directory without a subject id may be that of a group, whose table lists its subjects.
        self._subject = subject if "subject" in file_index.parse(path).entities else ""
        is_copy = any(is_same_subject(name, other) for name in names for other in all_subjects if other != subject)
        if not self._subject and is_copy and not any(is_same_subject(name, subject) for name in names):
            message = f"The table in the directory of {subject} lists {format_quoted_list(sorted(names), 4)}."
            raise make_input_error("bad_table", message, "Check that it is the right table, and correct its subjects.")
        if not self._subject:
            candidates = filter(None, [subject, get_root_subject(file_index)])
            listed = (each for each in candidates if any(is_same_subject(each, name) for name in names))
            self._subject = next(listed, "" if names else subject or get_root_subject(file_index))

    def list_subjects(self) -> SubjectListings:
        directories = self._file_index.parse(self._path).directories
        table = select_table_rows(self._table, self._subject, directories)
        if not self._options.features:
            table, first_volume = split_volume_selectors(table, self._subtree)
            if first_volume is not None:
                self._options = self._options.model_copy(update={"first_volume": first_volume})
            table = detect_file_column(table, self._subtree)
        if self._has_patterns(table):
            table, patterns = split_patterns(self._path, table, self._options)
            volumes = [(patterns, index) for index in range(len(table.rows))]
            listings = split_listings(self._path, table, volumes, source="Patterns without geometry", keeps_zeros=True)
        else:
            listings = self._list_images(self._add_path_subjects(table))
        # The table's spelling names the subject, unless the directory's name is needed to tell groups apart.
        keeps_table_name = "subject" in table.header and "/" not in self._directory_subject
        if self._subject and self._directory_subject and len(listings) == 1 and not keeps_table_name:
            return {self._directory_subject: next(iter(listings.values()))}
        return listings

    def _has_patterns(self, table: SampleTable) -> bool:
        if table.has("file") and (self._subtree.images or not find_column_families(table)):
            return False
        has_many_columns = len(table.columns) >= _MIN_PATTERN_TABLE_COLUMNS
        return bool(self._options.features) or (has_many_columns and not self._subtree.images)

    def _add_path_subjects(self, table: SampleTable) -> SampleTable:
        """Complete the column `subject` from the paths in `file`, with the group where groups repeat an id."""
        if self._subject or not table.has("file"):
            return table
        cells = table.get_cells("file")
        if table.has("subject"):
            subjects = table.get_cells("subject")
        else:
            subjects = [self._resolver.get_written_subject(cell) or "" for cell in cells]
        groups = [parse_written_path(cell).group for cell in cells]
        if all(groups) and all(subjects) and len(set(zip(groups, subjects, strict=True))) > len(set(subjects)):
            subjects = [f"{group}/{subject}" for group, subject in zip(groups, subjects, strict=True)]
        is_split = all(subjects) and len(set(subjects)) > 1 and has_repeated_measures(subjects, table.get_cells("run"))
        if not is_split:
            return table
        rows = zip(table.rows, subjects, strict=True)
        return table.with_rows([replace(row, cells=row.cells | {"subject": subject}) for row, subject in rows])

    def _list_images(self, table: SampleTable) -> SubjectListings:
        tables = {
            subject: table.with_rows([table.rows[index] for index in indices])
            for subject, indices in _group_rows_by_subject(table).items()
        }
        if table.has("file"):
            # Subjects that share an image also share the base of its volume numbers.
            owners = defaultdict(set)
            for subject, subject_table in tables.items():
                for cell in subject_table.get_cells("file"):
                    owners[cell].add(subject)
            shared = [self._subtree.match_path(cell) for cell, subjects in owners.items() if len(subjects) > 1]
            if not any(len(paths) == 1 and not self._resolver.get_subject(paths[0]) for paths in shared):
                return {name: partial(self._list_named_files, name, rows) for name, rows in tables.items()}
            return self._list_shared_files(table, tables)

        paths = {subject: self._find_subject_images(subject) for subject in tables}
        if any(paths.values()) or len(tables) == 1:
            return {
                subject: partial(self._list_unnamed_files, subject, rows, paths[subject], is_shared=len(tables) == 1)
                for subject, rows in tables.items()
            }
        try:
            images = self._select_images(table, self._find_shared_images(""))
            volumes, findings = match_volumes(table, images, self._file_index, self._options)
        except InputError as error:
            return dict.fromkeys(tables, partial(_raise_error, error))
        return self._add_masks(split_listings(self._path, table, volumes, findings=findings))

    def _list_named_files(self, subject: str, table: SampleTable) -> Listing:
        paths = resolve_files(table, self._subject or subject, self._subtree, self._resolver)
        return self._add_mask(build_listing(self._path, table, self._resolve_named_volumes(table, paths)))

    def _list_shared_files(self, table: SampleTable, tables: dict[str, SampleTable]) -> SubjectListings:
        path_by_line: dict[int, Path] = {}
        for subject, rows in tables.items():
            paths = resolve_files(rows, subject, self._subtree, self._resolver)
            path_by_line |= {row.line: path for row, path in zip(rows.rows, paths, strict=True)}
        volumes = self._resolve_named_volumes(table, [path_by_line[row.line] for row in table.rows])
        return self._add_masks(split_listings(self._path, table, volumes))

    def _resolve_named_volumes(self, table: SampleTable, paths: list[Path]) -> list[VolumeRef]:
        images = list(map(self._file_index.open, paths))
        if table.has("volume"):
            if volumes := _resolve_continued_volumes(table, images):
                return volumes
            indices = resolve_volumes(table, [image.n_volumes for image in images], self._options)
            return list(zip(images, indices, strict=True))
        row_counts = Counter(images)
        is_contiguous = len(list(groupby(images))) == len(row_counts)
        for row, image in zip(table.rows, images, strict=True):
            is_complete = row_counts[image] == image.n_volumes
            if image.n_volumes > 1 and not (is_complete and (is_contiguous or self._options.row_order)):
                remedy = "Add or choose the column that holds each row's volume (volume_column)"
                raise table.make_choice_error(
                    "unclear_row_order" if is_complete else "bad_table",
                    f"{table.name}, line {row.line}: {row.cells['file']} holds {image.n_volumes} volumes, "
                    "and the table does not say which the row describes.",
                    f"{remedy}, or {ROW_ORDER_REMEDY}." if is_complete else f"{remedy}.",
                    *(["volume_column", "row_order"] if is_complete else ["volume_column"]),
                )
        if any(image.n_volumes > 1 for image in row_counts) and not self._options.row_order:
            require_no_unsorted_index(table)
        counters = {image: count() for image in row_counts}
        return [(image, next(counters[image]) if image.n_volumes > 1 else 0) for image in images]

    def _list_unnamed_files(self, subject: str, table: SampleTable, paths: list[Path], *, is_shared: bool) -> Listing:
        if is_shared:
            paths = self._find_shared_images(self._subject or subject) or paths or self._find_run_images()
        images = self._select_images(table, paths)
        volumes, findings = match_volumes(table, images, self._file_index, self._options)
        return self._add_mask(build_listing(self._path, table, volumes, findings=findings))

    @cached_property
    def _candidate_images(self) -> list[Path]:
        index = self._file_index
        paths = [path for path in self._subtree.images if index.get_role(path) in (None, "betas")]
        paths = [path for path in paths if path not in (index.mask, index.find_mask(path.parent))]
        paths = [path for path in paths if index.is_selected(path)] or paths
        paths = [path for path in paths if index.get_role(path) == "betas"] or paths
        return [path for path in paths if not (is_residual_image(path) or path in self._masks)] or paths

    @cached_property
    def _masks(self) -> dict[Path, str | None]:
        """The subject that each mask's path names."""
        index = self._file_index
        has_mask_condition = any(map(_MASK_NAME.search, set(self._table.get_cells("condition"))))
        return {
            path: self._resolver.get_subject(path)
            for path in self._subtree.images
            if index.get_role(path) == "mask"
            or path == index.find_mask(path.parent)
            or (_MASK_NAME.search(path.name) and not has_mask_condition)
        }

    @cached_property
    def _images_by_subject(self) -> dict[str | int, list[Path]]:
        """The candidates by the subject in their path, or else by their first directory."""
        images = defaultdict(list)
        for path in self._candidate_images:
            directory, separator, _ = self._subtree.get_relative_path(path).partition("/")
            if name := self._resolver.get_subject(path) or (separator and directory):
                images[normalize_key_value("subject", name.rpartition("/")[2])].append(path)
        return images

    def _find_shared_images(self, subject: str) -> list[Path]:
        """Return the images in the table's directory, except those of subjects other than `subject`."""
        return [
            path
            for path in self._candidate_images
            if path.parent == self._subtree.root
            and not self._resolver.is_other_subject(self._resolver.get_subject(path), subject)
        ]

    def _find_run_images(self) -> list[Path]:
        """Return the images in directories such as run1 directly below the table, which name no subject."""
        return [
            path
            for path in self._candidate_images
            if path.parent.parent == self._subtree.root
            and re.fullmatch(r"run[-_ ]?\d+", path.parent.name.lower())
            and self._resolver.get_subject(path) == self._resolver.get_subject(self._path)
        ]

    def _find_subject_images(self, subject: str) -> list[Path]:
        """Return the images whose names or directories name `subject`."""
        *groups, subject_id = subject.casefold().split("/")
        paths = self._images_by_subject.get(normalize_key_value("subject", subject_id), [])
        return [
            path for path in paths if set(groups) <= set(self._subtree.get_relative_path(path).casefold().split("/"))
        ]

    def _select_images(self, table: SampleTable, paths: list[Path]) -> list[Volumes]:
        """Return those of `paths` that the rows describe."""
        images, row_count = list(map(self._file_index.open, paths)), len(table.rows)
        series = [image for image in images if image.n_volumes > 1]
        single_volumes = [image for image in images if image.n_volumes == 1]
        fitting = [image for image in series if image.n_volumes == row_count]
        if len(fitting) == 1:
            return fitting
        if len(single_volumes) == row_count and not fitting and not (series and table.has("volume")):
            return single_volumes
        if table.has("volume") and not series and _are_numbered_consecutively(paths):
            return single_volumes
        has_run_names = all("run" in self._file_index.parse(image.path).entities for image in series)
        is_complete = sum(image.n_volumes for image in series) == row_count
        if len(series) == 1 or (series and not fitting and (is_complete or (table.has("volume") and has_run_names))):
            return series
        if not paths and self._candidate_images:
            raise table.make_choice_error(
                "bad_table",
                f"It is unclear which images the {format_count(row_count, 'row')} of {table.name} describe: none is "
                "beside it or named after its subject.",
                "Put a table beside each subject's images, or add or choose a column that names each row's subject "
                "(subject_column) or image (file_column).",
                "subject_column",
                "file_column",
            )
        names = format_list(map(self._file_index.get_relative_path, paths), 4) or "none"
        raise table.make_choice_error(
            "bad_table",
            f"It is unclear which images the {format_count(row_count, 'row')} of {table.name} describe. "
            f"The candidates are: {names}.",
            "Add or choose a column with each row's image (file_column), or mark other images as unused (files).",
            "file_column",
            "files",
            "containing",
        )

    def _add_masks(self, listings: SubjectListings) -> SubjectListings:
        return {name: partial(lambda get: self._add_mask(get()), get) for name, get in listings.items()}

    def _add_mask(self, listing: Listing) -> Listing:
        """Add the mask in the table's directory, unless the user chose one or the subject has its own."""
        index = self._file_index
        mask = index.mask or index.find_mask(self._subtree.root)
        subject = self._resolver.get_subject(listing.samples[0].image.path)
        # A mask beside the table is already the subject's own if the table is.
        is_shared_mask = bool(mask and subject and not self._resolver.get_subject(mask))
        has_other_mask = any(
            path != mask and (index.get_role(path) == "mask" or (is_shared_mask and owner == subject))
            for path, owner in self._masks.items()
        )
        if not mask or (has_other_mask and not index.mask):
            return listing
        return replace(listing, masks=[open_image(mask)])


def _select_tables(file_index: FileIndex, options: ImportOptions) -> list[Path]:
    """Return the sample tables that are selected themselves or have selected images below them."""
    directories = {directory for path in file_index.images for directory in path.parents}
    tables = find_sample_tables(file_index, options)
    return [path for path in tables if file_index.is_selected(path) or path.parent in directories]


def _are_numbered_consecutively(paths: list[Path]) -> bool:
    """Return whether names such as beta_0001.nii differ only in a number that counts up from 0 or 1."""
    parts = [re.fullmatch(r"(.*?)(\d{1,9})(\D*)", path.name) for path in paths]
    numbers = [int(match[2]) for match in parts if match]
    is_one_series = len({(match[1], match[3]) for match in parts if match}) == 1
    return is_one_series and any(numbers == list(range(base, base + len(paths))) for base in (0, 1))


def _resolve_continued_volumes(table: SampleTable, images: Sequence[Volumes]) -> list[VolumeRef] | None:
    """Return each row's volume if the column `volume` numbers every volume of `images` once, through all of them."""
    distinct_images = natsorted(set(images), key=lambda image: str(image.path))
    numbers = [number for cell in table.get_cells("volume") if (number := parse_index(cell)) is not None]
    if len(distinct_images) < 2 or not len(numbers) == len(images) == sum(each.n_volumes for each in distinct_images):
        return None
    base = min(numbers)
    if base > 1 or sorted(numbers) != list(range(base, base + len(numbers))):
        return None
    all_volumes = [(image, index) for image in distinct_images for index in range(image.n_volumes)]
    volumes = [all_volumes[number - base] for number in numbers]
    return volumes if [image for image, _ in volumes] == list(images) else None


def _raise_error(error: InputError) -> Listing:
    raise error


def _require_distinct_volumes(table: SampleTable, volumes: Sequence[VolumeRef]) -> None:
    first_rows: dict[VolumeRef, Row] = {}
    for row, volume in zip(table.rows, volumes, strict=True):
        if (first := first_rows.setdefault(volume, row)) is not row:
            raise table.make_row_error(row, f"it names the same image as line {first.line}", "List each once.")


def _group_rows_by_subject(table: SampleTable) -> dict[str, list[int]]:
    """Return the row indices by subject, named by the first spelling in sort order. Without subjects, by ""."""
    names = [row.cells.get("subject", "") for row in table.rows]
    spellings = {normalize_key_value("subject", name): name for name in sorted(set(names), reverse=True)}
    indices = defaultdict(list)
    for index, name in enumerate(names):
        indices[spellings[normalize_key_value("subject", name)]].append(index)
    return dict(natsorted(indices.items()))


def split_listings(
    table_path: Path,
    table: SampleTable,
    volumes: Sequence[VolumeRef],
    *,
    source: str = _SOURCE,
    findings: Sequence[Finding] = (),
    keeps_zeros: bool = False,
) -> SubjectListings:
    _require_distinct_volumes(table, volumes)
    return {
        subject: partial(
            build_listing,
            table_path,
            table.with_rows([table.rows[index] for index in indices]),
            [volumes[index] for index in indices],
            source=source,
            findings=findings,
            keeps_zeros=keeps_zeros,
        )
        for subject, indices in _group_rows_by_subject(table).items()
    }
