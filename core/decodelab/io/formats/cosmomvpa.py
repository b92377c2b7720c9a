"""CoSMoMVPA datasets: a struct with the matrix `samples` and the attributes `sa`, `fa` and `a`."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from decodelab.findings import Finding, InputError, make_input_error
from decodelab.geometry.grid import ALIGNED, MNI, SCANNER, TALAIRACH, Grid, make_feature_grid
from decodelab.io.files import translate_read_errors
from decodelab.io.formats.masked_volumes import MaskedVolumes
from decodelab.io.images.volumes import ArrayVolumes, Volumes
from decodelab.io.matrix_files import format_labels, read_struct_fields, read_variable
from decodelab.io.options import ChoiceNeededError, ImportOptions
from decodelab.io.tables.columns import find_column
from decodelab.io.tables.samples import SampleTable
from decodelab.io.tables.text import MISSING_VALUES, Row
from decodelab.phrases import format_quoted_list

SOURCE = "CoSMoMVPA dataset"

_SPACE_CODES = {"scanner_anat": SCANNER, "aligned_anat": ALIGNED, "talairach": TALAIRACH, "mni_152": MNI}
_RESERVED_COLUMNS = ("condition", "run", "file", "volume", "subject")


def find_datasets(path: Path, variables: dict[str, tuple[int, ...]]) -> list[str]:
    """Return the names of a MAT file's datasets. The name is empty for a dataset that was saved with -struct."""
    if path.suffix.lower() != ".mat":
        return []
    if {"samples", "sa"} <= variables.keys():
        return [""]
    return [name for name, fields in read_struct_fields(path).items() if {"samples", "sa"} <= set(fields)]


def read_cosmo_dataset(
    path: Path, variable: str, variables: dict[str, tuple[int, ...]], options: ImportOptions
) -> tuple[SampleTable, Volumes, list[Finding]]:
    """Return the sample attributes as a table, the samples, and a finding if they have no geometry."""
    if variable:
        content = read_variable(path, variable)
    else:
        content = {name: read_variable(path, name) for name in ("samples", "sa", "fa", "a") if name in variables}
    with translate_read_errors(path):
        samples = np.asarray(content["samples"], np.float32)
        if samples.ndim != 2:
            message = f"The samples in {path.name} have the shape {samples.shape}."
            raise make_input_error("bad_array", message, "Save one dataset with several samples and features.")
        table = _build_table(path, content["sa"] if isinstance(content["sa"], dict) else {}, len(samples), options)
        geometry = _read_geometry(path, content, samples.shape[1])
    if geometry:
        return table, MaskedVolumes(path, *geometry, len(samples), lambda: samples), []
    message = f"{path.name} has no voxel positions (a.vol, with fa.i, fa.j and fa.k), so it is analysed as one region."
    volumes = ArrayVolumes(path, make_feature_grid(samples.shape[1]), len(samples), lambda: samples.T)
    return table, volumes, [Finding(severity="note", code="no_geometry", message=message)]


def _build_table(path: Path, attributes: dict[str, Any], sample_count: int, options: ImportOptions) -> SampleTable:
    formatted = {name: format_labels(values) for name, values in attributes.items() if not isinstance(values, dict)}
    columns = {name: cells for name, cells in formatted.items() if len(cells) == sample_count}
    findings = []
    if skipped := [name for name in attributes if name not in columns]:
        message = f"Left out, as they do not have one value for each sample: sa {format_quoted_list(skipped)}."
        findings.append(Finding(severity="note", code="unused_attributes", message=message))

    # `labels` may name the targets, but also single regressors, as in "Sn(1) face*bf(1)".
    targets, labels = columns.get("targets"), columns.get("labels")
    are_labels_names = labels and (
        not targets or len(set(zip(targets, labels, strict=True))) == len(set(targets)) == len(set(labels))
    )
    requested = {
        "condition": options.condition_column or ("labels" if are_labels_names else "targets"),
        "run": options.run_column or "chunks",
        "subject": options.subject_column,
        "trial": options.trial_column,
    }
    sources = {}
    for key, name in requested.items():
        column = find_column(columns, [name or key])
        missing_values = {"", "nan"} if key == "condition" else MISSING_VALUES
        if name and (not column or any(cell.lower() in missing_values for cell in columns[column])):
            raise ChoiceNeededError(
                "unknown_headers",
                f"{path.name} has no sa.{name} with a value for each sample: it has "
                f"{format_quoted_list(columns) or 'no sample attributes'}.",
                f"Set it in CoSMoMVPA, or choose another attribute ({key}_column).",
                {f"{key}_column": None},
                list(columns),
            )
        if column:
            sources[key] = column
    for name in columns:
        if name not in sources.values():
            sources[f"table_{name}" if name.lower() in (*_RESERVED_COLUMNS, *sources) else name] = name
    rows = [
        Row(index + 1, {key: columns[name][index] for key, name in sources.items()}) for index in range(sample_count)
    ]
    return SampleTable(path.name, rows, list(columns), findings)


def _read_geometry(path: Path, content: dict[str, Any], feature_count: int) -> tuple[Grid, NDArray[np.intp]] | None:
    """Return the grid and each feature's voxel number, or None for surface, MEEG or bare data."""
    attributes, features = (value if isinstance(value := content.get(name), dict) else {} for name in ("a", "fa"))
    volume = attributes.get("vol")
    if not isinstance(volume, dict) or not {"i", "j", "k"} <= features.keys():
        return None
    dimensions = attributes.get("fdim") or attributes.get("dim")
    values = dict(zip(dimensions["labels"], dimensions["values"], strict=True)) if dimensions else {}
    indices = []
    for axis in "ijk":
        # fa.i indexes the values of a.fdim, which are the voxel indices. Both count from 1.
        positions = np.asarray(features[axis], float).ravel()
        if len(positions) != feature_count or not (positions >= 1).all() or (positions % 1).any():
            raise _make_geometry_error(path, f"fa.{axis} does not hold an index from 1 for each feature")
        positions = positions.astype(np.intp)
        indices.append((np.ravel(values[axis])[positions - 1] if axis in values else positions).astype(np.intp) - 1)

    shape = tuple(int(size) for size in np.ravel(volume["dim"]))
    if (np.array(indices) < 0).any() or (shape <= np.array(indices).T).any():
        raise _make_geometry_error(path, f"fa.i, fa.j or fa.k exceeds a.vol.dim = {list(shape)}")
    voxels = np.ravel_multi_index(tuple(indices), shape, order="F")
    if len(np.unique(voxels)) < len(voxels):
        raise _make_geometry_error(path, "several features have the same voxel")
    # a.vol.mat maps 1-based voxel indices to mm.
    affine = np.asarray(volume["mat"], float).reshape(4, 4).copy()
    affine[:3, 3] += affine[:3, :3].sum(axis=1)
    space_code = _SPACE_CODES.get(str(volume.get("xform")), ALIGNED)
    return Grid.model_validate({"shape": shape, "affine": affine.tolist(), "space_code": space_code}), voxels


def _make_geometry_error(path: Path, problem: str) -> InputError:
    return make_input_error("bad_array", f"In {path.name}, {problem}.", "Check it with cosmo_check_dataset.")
