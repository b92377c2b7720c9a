"""Numeric arrays in MATLAB and HDF5 files."""

import warnings
from math import prod
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import scipy.io
from pymatreader import read_mat

from decodelab.findings import make_input_error
from decodelab.io.files import translate_read_errors
from decodelab.limits import MAX_ARRAY_VALUES, MAX_INPUT_IMAGE_VALUES

MATRIX_SUFFIXES = (".mat", ".hdf5", ".h5")


def read_variable_shapes(path: Path) -> dict[str, tuple[int, ...]]:
    """Return the shape of each variable, without reading its values. An HDF5 group has the shape ()."""
    with translate_read_errors(path):
        if not h5py.is_hdf5(path):
            return {name: tuple(shape) for name, shape, _ in scipy.io.whosmat(path)}
        require_self_contained(path)
        with h5py.File(path, "r") as file:
            # Names that start with # are internal to MATLAB.
            shapes = {name: tuple(getattr(item, "shape", None) or ()) for name, item in file.items() if name[0] != "#"}
    # MATLAB stores its axes in reverse.
    return {name: shape[::-1] for name, shape in shapes.items()} if path.suffix.lower() == ".mat" else shapes


def read_variable(path: Path, name: str) -> Any:
    """Return an array without its axes of length 1, a list for a cell array, or a dict for a struct."""
    if _count_values(path, name) > MAX_ARRAY_VALUES:
        raise make_input_error(
            "too_large", f"“{name}” in {path.name} has over {MAX_ARRAY_VALUES:,} values.", "Apply a mask first."
        )
    with translate_read_errors(path), warnings.catch_warnings(action="ignore"):
        if path.suffix.lower() == ".mat":
            return read_mat(path, variable_names=[name])[name]
        with h5py.File(path, "r") as file:
            return file[name][()].squeeze()


def read_struct_fields(path: Path) -> dict[str, tuple[str, ...]]:
    """Return the field names of each scalar struct in a MAT file."""
    with translate_read_errors(path), warnings.catch_warnings(action="ignore"):
        if h5py.is_hdf5(path):
            with h5py.File(path, "r") as file:
                groups = {name: item for name, item in file.items() if isinstance(item, h5py.Group)}
                return {name: tuple(group) for name, group in groups.items() if name[0] != "#"}
        # Version 5 has no index of fields. SPM's struct is large, and is read by its own reader.
        names = [
            name
            for name, shape, kind in scipy.io.whosmat(path)
            if kind == "struct" and prod(shape) == 1 and name != "SPM"
        ]
        content = scipy.io.loadmat(path, variable_names=names) if names else {}
        return {name: content[name].dtype.names or () for name in names}


def format_labels(values: Any) -> list[str]:
    """Return a vector or cell array as text, with whole numbers written without a decimal point."""
    if isinstance(values, list | np.ndarray):
        cells = values.ravel().tolist() if isinstance(values, np.ndarray) else values
        return [label for cell in cells for label in format_labels(cell)]
    return [f"{values:.10g}" if isinstance(values, int | float | np.number) else str(values).strip()]


def _count_values(path: Path, name: str) -> int:
    if shape := read_variable_shapes(path)[name]:
        return prod(shape)
    sizes: list[int] = []
    with translate_read_errors(path), h5py.File(path, "r") as file:
        if isinstance(group := file[name], h5py.Group):
            group.visititems(lambda _name, item: sizes.append(getattr(item, "size", 0) or 0))
    return sum(sizes)


def read_entries(path: Path, name: str) -> Any:
    """As `read_variable`, but a struct array has a list for each field even if it has three axes.

    pymatreader silently drops entries of such a struct array in a version 5 file.
    """
    content = read_variable(path, name)
    if not isinstance(content, dict) or h5py.is_hdf5(path):
        return content
    with translate_read_errors(path):
        entries = scipy.io.loadmat(path, variable_names=[name], squeeze_me=True)[name].ravel()
    return {field: entries[field].tolist() for field in entries.dtype.names}


def require_small_arrays(path: Path) -> None:
    """Refuse an HDF5 file with an oversized array, which compression can hide in a small file."""
    with translate_read_errors(path), h5py.File(path, "r") as file:
        if file.visititems(lambda _name, item: True if getattr(item, "size", 0) > MAX_INPUT_IMAGE_VALUES else None):
            raise make_input_error(
                "too_large", f"{path.name} has over {MAX_INPUT_IMAGE_VALUES:,} values.", "Use a lower resolution."
            )


def require_self_contained(path: Path) -> None:
    """Refuse an HDF5 file with links or external storage, which could read outside the data's directory."""
    with translate_read_errors(path):
        if not h5py.is_hdf5(path):
            return
        with h5py.File(path, "r") as file:

            def is_external(name: str, link: Any) -> bool | None:
                if not isinstance(link, h5py.HardLink):
                    return True
                item = file[name]
                return True if isinstance(item, h5py.Dataset) and (item.external or item.is_virtual) else None

            if file.visititems_links(is_external):
                raise make_input_error(
                    "links_out", f"{path.name} refers to data in other files.", "Save the data in the file itself."
                )
