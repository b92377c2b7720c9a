"""Residuals beside patterns of any format: a 4D image for each run, and optionally its design matrix as a table."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from decodelab.io.discovery import FileIndex
from decodelab.io.entities import RunColumns, normalize_label, normalize_regressor_name
from decodelab.io.grouping import number_runs
from decodelab.io.listing import Sample
from decodelab.io.residuals import ResidualSource, make_residual_source, make_residuals_error
from decodelab.io.roles import is_residual_image
from decodelab.io.side_files import SideFileMatcher
from decodelab.io.tables.text import build_table, detect_table_lines, parse_number_cell, read_table_file
from decodelab.phrases import format_list


def find_residual_images(
    samples: list[Sample], file_index: FileIndex, matcher: SideFileMatcher, subject: str
) -> list[ResidualSource]:
    """Return the residuals of each run of `samples`, or an empty list if none lie in their directories."""
    sample_paths = {sample.image.path for sample in samples}
    neighbours = [
        path
        for sample_path in {sample.image.path.parent: sample.image.path for sample in samples}.values()
        for path in file_index.list_siblings(sample_path)
        if path not in sample_paths
        and (is_residual_image(path) or "design" in path.name.lower())
        and not matcher.is_shared(path)
        and matcher.can_serve(path, sample_path, subject)
        and not file_index.find_unselected_entity(path, ignore_absent=True)
    ]
    image_paths = [path for path in neighbours if file_index.is_image(path) and is_residual_image(path)]
    if not image_paths:
        return []
    rows_by_run = defaultdict(list)
    for row, sample in enumerate(samples):
        rows_by_run[sample.columns["run"]].append(row)
    runs = [samples[rows[0]].columns for rows in rows_by_run.values()]
    images = _match_runs(image_paths, runs, file_index, "residuals")
    if missing := [run for run in rows_by_run if run not in images]:
        raise make_residuals_error(f"There is no image of residuals with run {format_list(missing)} in its name.")
    tables = [path for path in neighbours if file_index.is_table(path) and "design" in path.name.lower()]
    designs = _match_runs([path for path in tables if path.name != "design.tsv"], runs, file_index, "design matrices")

    sources = []
    for run, rows in rows_by_run.items():
        image = file_index.open(images[run])
        conditions = [str(samples[row].columns["condition"]) for row in rows]
        regressors, rank = _read_design(designs[run], conditions) if run in designs else (None, len(rows) + 1)
        source = make_residual_source([(image, list(range(image.n_volumes)))], rows, image.n_volumes - rank, regressors)
        sources.append(replace(source, design_file=designs.get(run)))
    return sources


def _match_runs(paths: list[Path], runs: list[RunColumns], file_index: FileIndex, what: str) -> dict[int | str, Path]:
    """Match by session, task and the run in the file names where the samples have these, and else by `run`."""
    matches = {}
    for path, file_columns in zip(paths, number_runs(paths, file_index, what)[0], strict=True):
        entities = file_index.parse(path).entities
        for run in runs:
            if "source_run" in run and "run" in entities:
                expected = {key: value for key, value in entities.items() if key in run and key != "run"}
                expected["source_run" if expected else "run"] = entities["run"]
            else:
                expected = {"run": str(file_columns["run"])}
            if all(normalize_label(str(run[key])) == normalize_label(value) for key, value in expected.items()):
                matches[run["run"]] = path
    return matches


def _read_design(path: Path, conditions: list[str]) -> tuple[NDArray[np.float64] | None, int]:
    """Return the regressor of each condition, or None unless each has its own, and the rank of the design matrix."""
    if not (lines := detect_table_lines(read_table_file(path))):
        raise make_residuals_error(f"{path.name} has no header row that names its regressors.")
    table = build_table(path.name, lines)
    design = np.array([[parse_number_cell(table, row, name) for name in table.columns] for row in table.rows])
    if np.isnan(design).any():
        raise table.make_row_error(table.rows[np.isnan(design).any(axis=1).argmax()], "a cell is empty", "Fill it in.")
    # Exact names come first, since CS+ and CS- have the same normalised name.
    exact = {name: index for index, name in enumerate(table.columns)}
    normalized = {normalize_regressor_name(name): index for name, index in exact.items()}
    columns = [exact.get(name, normalized.get(normalize_regressor_name(name), -1)) for name in conditions]
    has_all_regressors = len(set(columns) - {-1}) == len(columns)
    return design[:, columns] if has_all_regressors else None, int(np.linalg.matrix_rank(design))
