"""Data that a Python caller holds as arrays, such as EEG or MEG epochs."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from blake3 import blake3
from numpy.typing import ArrayLike, NDArray

from decodelab.datasets.dataset import Dataset, DatasetInfo, compute_fingerprint
from decodelab.datasets.runs import normalize_run_labels
from decodelab.findings import make_input_error
from decodelab.geometry.grid import Grid
from decodelab.io.input_images import InputImage
from decodelab.io.residuals import ResidualSource, load_residuals
from decodelab.io.tables.samples import KNOWN_COLUMNS, get_run_labels, require_key_values
from decodelab.io.tables.text import TextTable, parse_table


def from_arrays(
    patterns: ArrayLike,
    samples: Any,
    *,
    residuals: Mapping[Any, ArrayLike] | None = None,
    designs: Mapping[Any, ArrayLike] | None = None,
) -> Dataset:
    """Build a dataset from arrays.

    Parameters
    ----------
    patterns
        Shape (n_samples, ...) with one to three feature axes, such as (trial, channel, time).
    samples
        A data frame or a dictionary of columns, with `condition`, `run` and any others. Row i describes pattern i.
    residuals
        By run, an array of shape (n_volumes, ...) with the feature axes of `patterns`.
    designs
        By run, the design matrix. Its first columns are the regressors of the run's samples, in their order.
    """
    if designs and not residuals:
        raise make_input_error("bad_array", "Design matrices are used only with residuals.", "Give “residuals” too.")
    values = np.asarray(patterns, np.float32)
    table = _parse_samples(samples)
    if not 2 <= values.ndim <= 4 or len(values) != len(table.rows) or not values.size:
        raise make_input_error(
            "bad_array",
            f"The patterns have the shape {values.shape}, and the sample table has {len(table.rows):,} rows.",
            "Give an array with one row for each sample, and one to three further axes.",
        )
    if not np.isfinite(values).all():
        index = tuple(np.argwhere(~np.isfinite(values))[0].tolist())
        raise make_input_error(
            "bad_array", f"The patterns are NaN or infinite at {index}.", "Leave out that sample or channel."
        )

    grid = Grid(shape=(*values.shape[1:], 1, 1)[:3], affine=np.eye(4).tolist())
    flat = _flatten_patterns(values)
    info = DatasetInfo(
        source="Arrays",
        grid=grid,
        n_voxels=grid.size,
        samples=[
            {"file": "array"} | row.cells | {"run": run}
            for row, run in zip(table.rows, get_run_labels(table), strict=True)
        ],
        fingerprints=[compute_fingerprint(pattern) for pattern in flat],
        input_hashes={"patterns": blake3(flat.view(np.uint8).data).hexdigest()},
    )
    dataset = Dataset(info, flat, np.arange(grid.size))
    return _attach_residuals(dataset, residuals, designs or {}) if residuals else dataset


def _parse_samples(samples: Any) -> TextTable:
    """Rows are matched to patterns by position, so no column is detected as a key and no row is left out."""
    content = pd.DataFrame(samples).to_csv(sep="\t", index=False).encode()
    table = parse_table(content, "The sample table", ["condition", "run"], KNOWN_COLUMNS)
    require_key_values(table)
    return table


def _attach_residuals(
    dataset: Dataset, residuals: Mapping[Any, ArrayLike], designs: Mapping[Any, ArrayLike]
) -> Dataset:
    series_by_run, design_by_run = (
        dict(zip(normalize_run_labels([*map(str, arrays)]), arrays.values(), strict=True))
        for arrays in (residuals, designs)
    )
    sources = []
    for run in dataset.runs:
        rows, series = np.flatnonzero(dataset.samples["run"] == run), np.asarray(series_by_run.get(run, ()), np.float32)
        if series.ndim < 2 or (*series.shape[1:], 1, 1)[:3] != dataset.grid.shape or not series.size:
            message = f"The residuals of run {run} have the shape {series.shape}."
            raise make_input_error("bad_array", message, "Give each run an array of time by the axes of a pattern.")
        design = np.array(design_by_run[run], float, ndmin=2) if run in design_by_run else None
        if design is not None and (design.shape[1] < len(rows) or not np.isfinite(design).all()):
            message = f"The design of run {run} has too few columns, or is NaN or infinite somewhere."
            raise make_input_error("bad_array", message, "Give it a column for each sample, and then any others.")
        dof = len(series) - (len(rows) + 1 if design is None else int(np.linalg.matrix_rank(design)))
        regressors = None if design is None else design[:, : len(rows)]
        read = partial(np.take, _flatten_patterns(series), axis=1)
        sources.append(ResidualSource(f"Run {run}", rows.tolist(), len(series), dof, regressors, read))
    loaded = load_residuals(sources, dataset.voxels, len(dataset.samples))
    hashes = dataset.info.input_hashes | {"residuals": blake3(loaded.values.view(np.uint8).data).hexdigest()}
    info = dataset.info.model_copy(update={"residual_runs": loaded.runs, "input_hashes": hashes})
    return replace(dataset, info=info, residuals=loaded)


def make_image_from_array(name: str, array: ArrayLike, grid: Grid) -> InputImage:
    values = np.asarray(array, np.float32)
    if (*values.shape, 1, 1)[:3] != grid.shape or values.size != grid.size:
        raise make_input_error(
            "bad_array", f"“{name}” has the shape {values.shape}.", "Give it the shape of one pattern."
        )
    flat = _flatten_patterns(values[None])
    return InputImage(name, blake3(flat.view(np.uint8).data).hexdigest(), grid, flat)


def _flatten_patterns(values: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.array(values.reshape(len(values), -1, order="F"), order="C")
