"""GLMsingle's single-trial betas, which are in order of time and carry no geometry."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from math import prod
from pathlib import Path

import numpy as np
from natsort import natsorted
from numpy.typing import NDArray

from decodelab.findings import Finding, InputError
from decodelab.geometry.grid import Grid, make_feature_grid
from decodelab.io.files import translate_read_errors
from decodelab.io.formats.masked_volumes import MaskedVolumes
from decodelab.io.images.volumes import ArrayVolumes, Volumes
from decodelab.io.matrix_files import read_variable, read_variable_shapes
from decodelab.io.options import ImportOptions
from decodelab.io.tables.index_columns import ROW_ORDER_REMEDY, are_runs_contiguous, get_run_keys, get_time_order
from decodelab.io.tables.samples import SampleTable
from decodelab.io.tables.volume_matching import VolumeRef, match_volumes

BETA_VARIABLES = ("modelmd", "betasmd")
MODEL_NAME = re.compile(r"(?<![a-z])TYPE[A-D](?![a-z])\w*", re.IGNORECASE)

_MIN_MEAN_CORRELATION = 0.999


def select_final_models(paths: list[Path]) -> list[Path]:
    """Keep the last of the model types A to D in each output. Other paths are kept too."""
    last = {(path.parent, MODEL_NAME.sub("", path.stem)): path for path in paths if MODEL_NAME.search(path.stem)}
    return [path for path in paths if not MODEL_NAME.search(path.stem) or path in last.values()]


def open_betas(path: Path, variable: str, references: list[Volumes]) -> tuple[Volumes, list[Finding]]:
    """Return the betas, on the grid of `references` (the subject's images beside them) if that can be verified."""
    *voxel_shape, trial_count = read_variable_shapes(path)[variable]
    load = partial(read_variable, path, variable)
    grids = [image.grid for image in references if image.grid.shape == tuple(voxel_shape)]
    if grids and not any(map(grids[0].describe_difference, grids)):
        return ArrayVolumes(path, grids[0], trial_count, load), []

    is_flat = prod(voxel_shape[1:]) == 1
    if is_flat and (layout := next(_iter_verified_layouts(path, prod(voxel_shape), references), None)):
        grid, voxels = layout
        return MaskedVolumes(path, grid, voxels, trial_count, lambda: np.transpose(load())), []

    if is_flat:
        message = f"{path.name} holds a flat list of {prod(voxel_shape):,} voxels, whose positions are unknown."
        remedy = "For searchlights and ROIs, run GLMsingle on 4D data, or add the mean of the data as NIfTI."
    else:
        shape = " × ".join(map(str, voxel_shape))
        problem = "the images beside it differ in position" if grids else f"no image of {shape} voxels is beside it"
        message = f"{path.name} stores no voxel positions, and {problem}."
        remedy = "For searchlights and ROIs, add one volume of the data, such as a mask or the mean, as NIfTI."
    finding = Finding(severity="warning", code="no_geometry", message=message, remedy=remedy)
    return ArrayVolumes(path, make_feature_grid(prod(voxel_shape)), trial_count, load), [finding]


def match_trials(table: SampleTable, betas: Volumes, options: ImportOptions) -> tuple[SampleTable, list[VolumeRef]]:
    """Return the table, sorted by time if it gives onsets or trial numbers, and the beta of each row."""
    if table.has("volume") or options.row_order or len(table.rows) != betas.n_volumes:
        return table, match_volumes(table, [betas], None, options)[0]
    runs = get_run_keys(table)
    run_order = list(dict.fromkeys(runs))
    is_numbered = all(part.isdecimal() for run in run_order for part in run[-1:])
    is_in_order = are_runs_contiguous(table) and not (is_numbered and run_order != natsorted(run_order))
    if (times := get_time_order(table)) and (is_in_order or is_numbered):
        ranks = {run: rank for rank, run in enumerate(run_order if is_in_order else natsorted(run_order))}
        order = sorted(range(len(runs)), key=lambda index: (ranks[runs[index]], times[index]))
        table = table.with_rows([table.rows[index] for index in order])
        volumes: list[VolumeRef] = [(betas, index) for index in range(betas.n_volumes)]
    else:
        volumes = match_volumes(table, [betas], None, options)[0]
        if not is_in_order:
            raise _make_order_error(table, "its rows are not sorted by run")
        if _is_sorted_by_condition(table) and _read_stimulus_order(betas.path) is None:
            raise _make_order_error(table, "each run's rows are sorted by condition")

    stimuli = _read_stimulus_order(betas.path)
    if stimuli is not None and len(stimuli) == len(table.rows):
        conditions = table.get_cells("condition")
        if len(set(zip(stimuli, conditions, strict=True))) > max(len(set(stimuli)), len(set(conditions))):
            raise _make_order_error(table, "its conditions contradict “stimorder” in DESIGNINFO.mat")
    return table, volumes


def _make_order_error(table: SampleTable, reason: str) -> InputError:
    return table.make_choice_error(
        "unclear_row_order",
        f"GLMsingle's betas are in order of time, but {table.name} may not be: {reason}.",
        f"Add a column “onset”, choose the column of trials (trial_column) or volumes, or {ROW_ORDER_REMEDY}.",
        "trial_column",
        "volume_column",
        "row_order",
    )


def _is_sorted_by_condition(table: SampleTable) -> bool:
    """Return whether all runs list each condition's trials together, with the conditions in the same order."""
    rows = zip(get_run_keys(table), table.get_cells("condition"), strict=True)
    sequences = [[condition for _, condition in group] for _, group in groupby(rows, key=lambda row: row[0])]
    orders = {tuple(condition for condition, _ in groupby(sequence)) for sequence in sequences}
    order = next(iter(orders))
    is_grouped = len(orders) == 1 and len(order) == len(set(order)) > 1
    return is_grouped and len(table.rows) >= 2 * len(order) * len(sequences)


def _read_stimulus_order(betas_path: Path) -> list[float] | None:
    """Return the design's condition number for each trial, which GLMsingle for MATLAB saves beside the betas."""
    path = betas_path.with_name("DESIGNINFO.mat")
    if not path.is_file() or "stimorder" not in read_variable_shapes(path):
        return None
    with translate_read_errors(path):
        return np.asarray(read_variable(path, "stimorder"), float).ravel().tolist()


def _iter_verified_layouts(
    path: Path, voxel_count: int, references: list[Volumes]
) -> Iterator[tuple[Grid, NDArray[np.intp]]]:
    """Yield the grid and voxel numbers under which the stored `meanvol` equals a reference image."""
    if prod(read_variable_shapes(path).get("meanvol", (0,))) != voxel_count:
        return
    with translate_read_errors(path):
        stored_mean = np.asarray(read_variable(path, "meanvol"), float).ravel()
    volumes = [(image.grid, image.read_single_volume()) for image in references if image.n_volumes == 1]
    for grid, mean in volumes:
        masks = [np.nan_to_num(volume) != 0 for other, volume in volumes if not grid.describe_difference(other)]
        # MATLAB flattens with x fastest, and NumPy with z fastest.
        orders = [np.arange(grid.size), np.arange(grid.size).reshape(grid.shape, order="F").ravel()]
        for mask in [np.ones(grid.size, bool), *masks]:
            layouts = [order[mask[order]] for order in orders] if mask.sum() == voxel_count > 2 else []
            with np.errstate(all="ignore"):
                fitting = [
                    voxels for voxels in layouts if np.corrcoef(mean[voxels], stored_mean)[0, 1] > _MIN_MEAN_CORRELATION
                ]
            if len(fitting) == 1:
                yield grid, fitting[0]
