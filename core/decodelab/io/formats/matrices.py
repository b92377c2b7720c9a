"""Patterns in MATLAB or HDF5 files: GLMsingle's betas, CoSMoMVPA datasets, and matrices of samples by features."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from decodelab.datasets.runs import normalize_run_labels
from decodelab.findings import InputError, make_input_error
from decodelab.geometry.grid import make_feature_grid
from decodelab.io.discovery import FileIndex
from decodelab.io.files import translate_read_errors
from decodelab.io.formats import cosmomvpa, glmsingle
from decodelab.io.formats.tabled_images import build_listing, split_listings
from decodelab.io.grouping import group_by_subject
from decodelab.io.images.volumes import ArrayVolumes
from decodelab.io.listing import Listing, Sample, SubjectListings
from decodelab.io.matrix_files import MATRIX_SUFFIXES, format_labels, read_variable, read_variable_shapes
from decodelab.io.options import ChoiceNeededError, ImportOptions
from decodelab.io.side_files import SideFileMatcher
from decodelab.io.tables.sample_discovery import (
    find_sample_tables,
    find_table_for_file,
    get_root_subject,
    select_table_rows,
)
from decodelab.io.tables.samples import SampleTable, read_sample_table
from decodelab.io.tables.subject_rows import is_same_subject
from decodelab.io.tables.volume_matching import match_volumes
from decodelab.limits import MAX_SUBJECTS
from decodelab.phrases import format_list, format_quoted_list

type _Shapes = dict[str, tuple[int, ...]]

_SOURCE = "Patterns without geometry"
_PATTERN_VARIABLES = (*glmsingle.BETA_VARIABLES, "y", "patterns", "betas", "data", "samples")
_CONDITION_VARIABLES = ("condvec", "condition", "conditions", "labels", "targets")
_RUN_VARIABLES = ("partvec", "run", "runs", "chunks")


def list_matrices(file_index: FileIndex, options: ImportOptions) -> SubjectListings:
    shapes, datasets = {}, {}
    for path in file_index.files:
        if path.suffix.lower() in MATRIX_SUFFIXES and file_index.is_selected(path):
            shapes[path], datasets[path] = _inspect_file(path)
    # A generic matrix beside images more likely holds behavioural data than patterns.
    names = glmsingle.BETA_VARIABLES if file_index.images else _PATTERN_VARIABLES
    paths = [path for path in shapes if datasets[path] or _find_variable(shapes[path], names)]
    tables = cache(partial(find_sample_tables, file_index, options))
    if file_index.images and any(datasets.values()) and (file_index.sample_table or tables()):
        paths = [path for path in paths if not datasets[path]]

    paths_by_subject = group_by_subject(glmsingle.select_final_models(paths), file_index)
    matcher = SideFileMatcher(file_index, paths_by_subject)
    listings: SubjectListings = {}
    for subject, (path, *others) in paths_by_subject.items():
        if others:
            file_names = format_list(map(file_index.get_relative_path, [path, *others]), 4)
            raise ChoiceNeededError(
                "several_models",
                f"Several files hold patterns: {file_names}.",
                "Say what the right path contains (containing), or correct their subjects in the manifest (files).",
                {"containing": None, "files": None},
            )
        if datasets[path]:
            list_datasets = partial(_list_cosmo_dataset, path, datasets[path], shapes[path], options)
            listings |= {subject: partial(_get_only_listing, path, list_datasets)} if subject else list_datasets()
        elif _find_variable(shapes[path], _CONDITION_VARIABLES) and _find_variable(shapes[path], _RUN_VARIABLES):
            listings |= _list_labelled_matrices(path, shapes[path], subject, options)
        else:
            listings[subject] = partial(_list_with_table, path, subject, tables, file_index, matcher, options)
    return listings


def _inspect_file(path: Path) -> tuple[_Shapes, list[str]]:
    """Return the shapes of a file's variables and the names of its CoSMoMVPA datasets."""
    try:
        shapes = read_variable_shapes(path)
        return shapes, cosmomvpa.find_datasets(path, shapes)
    except InputError:
        if glmsingle.MODEL_NAME.search(path.stem):
            raise
        return {}, []  # FSL's .mat files are text


def _find_variable(shapes: _Shapes, names: tuple[str, ...]) -> str:
    arrays = [variable for variable, shape in shapes.items() if shape]
    return next((variable for name in names for variable in arrays if variable.lower() == name), "")


def _list_cosmo_dataset(path: Path, names: list[str], shapes: _Shapes, options: ImportOptions) -> SubjectListings:
    if len(names) > 1:
        message = f"{path.name} holds several CoSMoMVPA datasets: {format_quoted_list(names)}."
        raise make_input_error("several_models", message, f"Save one alone, as in save('ds.mat', '{names[0]}').")
    table, image, findings = cosmomvpa.read_cosmo_dataset(path, names[0], shapes, options)
    volumes = [(image, index) for index in range(image.n_volumes)]
    listings = split_listings(path, table, volumes, source=cosmomvpa.SOURCE, findings=findings, keeps_zeros=True)

    def get_listing(subject: str) -> Listing:
        column_options = ("condition_column", "run_column", "subject_column", "trial_column", "containing")
        return replace(listings[subject](), side_files=[], options=column_options)

    return {subject: partial(get_listing, subject) for subject in listings}


def _get_only_listing(path: Path, list_subjects: Callable[[], SubjectListings]) -> Listing:
    get_listing, *others = list_subjects().values()
    if others:
        message = f"The path of {path.name} names one subject, but its samples are of {len(others) + 1}."
        raise make_input_error("bad_array", message, "Save a file for each subject, or rename this one.")
    return get_listing()


def _list_with_table(
    path: Path,
    subject: str,
    get_tables: Callable[[], list[Path]],
    file_index: FileIndex,
    matcher: SideFileMatcher,
    options: ImportOptions,
) -> Listing:
    variable = _find_variable(read_variable_shapes(path), _PATTERN_VARIABLES)
    table_path = find_table_for_file(path, subject, get_tables(), file_index, matcher, options)
    table = read_sample_table(table_path, options)
    table = select_table_rows(table, subject or get_root_subject(file_index), file_index.parse(table_path).directories)
    _require_single_source(table, path)
    if variable.lower() in glmsingle.BETA_VARIABLES:
        references = [
            file_index.open(sibling)
            for sibling in file_index.list_siblings(path)
            if file_index.is_image(sibling) and matcher.can_serve(sibling, path, subject)
        ]
        betas, findings = glmsingle.open_betas(path, variable, references)
        table, volumes = glmsingle.match_trials(table, betas, options)
        return build_listing(table_path, table, volumes, source="GLMsingle betas", findings=findings)

    sample_count = None if table.has("volume") else len(table.rows)
    matrix = _open_matrix(path, read_variable(path, variable), options, sample_count, len(table.rows))
    volumes, findings = match_volumes(table, [matrix], None, options)
    listing = build_listing(table_path, table, volumes, source=_SOURCE, findings=findings, keeps_zeros=True)
    return replace(listing, options=(*listing.options, "sample_axis"))


def _require_single_source(table: SampleTable, path: Path) -> None:
    subjects = set(table.get_cells("subject")) if table.has("subject") else set()
    if not all(is_same_subject(subject, min(subjects)) for subject in subjects):
        raise make_input_error(
            "bad_table",
            f"{table.name} lists several subjects, but the path of {path.name} names none.",
            "Put the file into a directory named after its subject, or give it a table of its own.",
        )


def _list_labelled_matrices(path: Path, shapes: _Shapes, subject: str, options: ImportOptions) -> SubjectListings:
    """List a file that has vectors of conditions and runs. Cell arrays hold one subject in each cell."""
    contents = [
        read_variable(path, _find_variable(shapes, names))
        for names in (_PATTERN_VARIABLES, _CONDITION_VARIABLES, _RUN_VARIABLES)
    ]
    if not isinstance(contents[0], list):
        return {subject: partial(_list_labelled_matrix, path, options, *contents)}
    with translate_read_errors(path):
        cells = list(zip(*contents, strict=True))[: MAX_SUBJECTS + 1]
    return {
        f"{subject} {number}".strip(): partial(_list_labelled_matrix, path, options, *cell)
        for number, cell in enumerate(cells, 1)
    }


def _list_labelled_matrix(path: Path, options: ImportOptions, patterns: Any, conditions: Any, runs: Any) -> Listing:
    with translate_read_errors(path):
        condition_labels, run_labels = format_labels(conditions), format_labels(runs)
    if len(condition_labels) != len(run_labels) or "nan" in (*condition_labels, *run_labels):
        message = f"{path.name} has {len(condition_labels)} condition labels and {len(run_labels)} run labels, or NaN."
        raise make_input_error("bad_array", message, "Give each sample one condition and one run.")
    image = _open_matrix(path, patterns, options, len(run_labels), len(run_labels))
    labels = enumerate(zip(condition_labels, normalize_run_labels(run_labels), strict=True))
    samples = [Sample(image, index, {"condition": condition, "run": run}) for index, (condition, run) in labels]
    return Listing(_SOURCE, samples, [], keeps_zeros=True, options=("containing", "sample_axis"))


def _open_matrix(
    path: Path, patterns: Any, options: ImportOptions, sample_count: int | None, row_count: int
) -> ArrayVolumes:
    """Orient a matrix. `sample_count` is None if a table of `row_count` rows may list only some samples."""
    with translate_read_errors(path):
        matrix = np.asarray(patterns, np.float32)
    sizes = dict(zip(("rows", "columns"), matrix.shape, strict=True)) if matrix.ndim == 2 else {}
    sizes = {axis: size for axis, size in sizes.items() if options.sample_axis in (None, axis)}
    axes = [axis for axis, size in sizes.items() if size == row_count]
    if not axes and sample_count is None:
        axes = [axis for axis, size in sizes.items() if size > row_count]
    if not axes:
        setting = f" (sample_axis: {options.sample_axis})" if options.sample_axis else ""
        message = f"The patterns in {path.name} have the shape {matrix.shape}, but there are {row_count} samples."
        raise make_input_error("bad_array", message, f"Save a matrix with a row or column for each sample{setting}.")
    if len(axes) > 1:
        raise ChoiceNeededError(
            "unclear_sample_axis",
            (
                f"The patterns in {path.name} have the shape {matrix.shape}, "
                "so its rows or its columns may be the samples."
            ),
            "Say which (sample_axis): rows or columns.",
            {"sample_axis": None},
        )
    by_feature = matrix.T if axes == ["rows"] else matrix
    return ArrayVolumes(path, make_feature_grid(len(by_feature)), by_feature.shape[1], lambda: by_feature)
