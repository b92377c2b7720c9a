"""Multivariate decoding of fMRI data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from decodelab.findings import InputError
    from decodelab.io.arrays import from_arrays
    from decodelab.io.readers import read_dataset
    from decodelab.local.analysis import run
    from decodelab.local.group import run_group
    from decodelab.local.report import write_montage, write_report

__all__ = ["InputError", "from_arrays", "read_dataset", "run", "run_group", "write_montage", "write_report"]

_HOMES = {
    "InputError": "findings",
    "from_arrays": "io.arrays",
    "read_dataset": "io.readers",
    "run": "local.analysis",
    "run_group": "local.group",
    "write_montage": "local.report",
    "write_report": "local.report",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `decodelab --help` does not wait for the scientific libraries."""
    if name not in _HOMES:
        raise AttributeError(f"module 'decodelab' has no attribute {name!r}")
    return getattr(import_module(f"decodelab.{_HOMES[name]}"), name)
