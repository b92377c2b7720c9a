"""Parser of SPM.mat. Column k of the design matrix belongs to the k-th beta image."""

import re
import warnings
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pymatreader import read_mat

from decodelab.findings import make_input_error
from decodelab.io.files import translate_read_errors
from decodelab.io.matrix_files import require_self_contained

_COLUMN_NAME = re.compile(r"Sn\((?P<session>\d+)\) (?P<name>.*?)(?:\*bf\((?P<basis>\d+)\))?", re.DOTALL)
# Skipping these fields makes a version 7.3 file many times faster to read.
_LARGE_FIELDS = ["VY", "xVi", "xVol", "xM", "W", "V", "pKX", "nKX", "private"]


@dataclass(frozen=True)
class SpmColumn:
    full_name: str
    name: str
    session: int
    basis: int | None
    """The basis function, from 1. None for a regressor without onsets."""
    beta_name: str
    t_map_name: str | None
    """Of the contrast that weights only this column."""


@dataclass(frozen=True)
class SpmModel:
    path: Path
    columns: list[SpmColumn]
    design: NDArray[np.float64]
    """Shape (n_scans, n_columns)."""
    beta_variances: NDArray[np.float64] | None
    trial_counts: dict[tuple[int, str], int]
    """By session and condition."""
    conditions_by_session: list[list[str]]
    basis_set: str
    n_basis_functions: int
    mask_name: str
    scans: list[str]
    """The paths of the modelled volumes, as in /data/run1.nii,12. Empty if they are not recorded."""


def read_spm_model(path: Path, *, with_contrasts: bool = False) -> SpmModel:
    spm = _read_struct(path, ["xKXs", "K", *([] if with_contrasts else ["xCon"])])
    with translate_read_errors(path):
        if "Sess" not in spm:
            raise make_input_error(
                "second_level",
                "SPM.mat describes a second-level (group) model, which has no runs.",
                "Use one subject's first-level directory, which has a beta image for each condition and run.",
            )
        if "Vbeta" not in spm:
            raise make_input_error(
                "not_estimated",
                "The model in SPM.mat was specified but not estimated, so it has no beta images.",
                "In SPM, choose “Estimate” and select this SPM.mat. Then try again.",
            )
        return _parse_model(path, spm)


def read_filtered_design(path: Path) -> tuple[NDArray[np.float64], list[tuple[NDArray[np.intp], int]]]:
    """Return the whitened and filtered design matrix, and each high-pass filter's rows and number of drift terms."""
    spm = _read_struct(path, ["xY", "xCon", "u", "v"])
    with translate_read_errors(path):
        filters = zip(_as_list(spm["xX"]["K"]["row"]), _as_list(spm["xX"]["K"]["X0"]), strict=True)
        return np.asarray(spm["xX"]["xKXs"]["X"], float), [
            (np.asarray(rows, np.intp) - 1, np.size(drifts) // np.size(rows)) for rows, drifts in filters
        ]


def _read_struct(path: Path, ignored_fields: list[str]) -> Any:
    require_self_contained(path)
    # pymatreader warns of SPM's file_array objects, which are not needed.
    with translate_read_errors(path), warnings.catch_warnings(action="ignore"):
        return read_mat(path, variable_names=["SPM"], ignore_fields=[*_LARGE_FIELDS, *ignored_fields])["SPM"]


def _parse_model(path: Path, spm: dict[str, Any]) -> SpmModel:
    t_map_names, columns = _parse_t_map_names(spm.get("xCon")), []
    for index, (name, beta) in enumerate(
        zip(_as_list(spm["xX"]["name"]), _as_list(spm["Vbeta"]["fname"]), strict=True)
    ):
        if not (match := _COLUMN_NAME.fullmatch(name)):
            raise ValueError(f"column name {name!r} has no session")
        basis = int(match["basis"]) if match["basis"] else None
        beta_name = PureWindowsPath(beta).name
        columns.append(SpmColumn(name, match["name"], int(match["session"]), basis, beta_name, t_map_names.get(index)))
    sessions = {column.session for column in columns}
    if not sessions <= set(range(1, len(columns) + 1)):
        raise ValueError(f"sessions {sessions} exceed {len(columns)} columns")

    # Sess.Fc names each condition once, whereas Sess.U mixes conditions and modulators.
    conditions = [_get_struct_field(session, "name") for session in _as_list(spm["Sess"]["Fc"])]
    conditions += [[]] * (max(sessions) - len(conditions))  # concatenated runs have constants but no session
    onsets = [_get_struct_field(session, "ons") for session in _as_list(spm["Sess"].get("U"))]
    covariance = np.asarray(spm["xX"].get("Bcov", ()), float)
    scans: Any = np.ravel(spm["xY"].get("P", [])) if isinstance(spm.get("xY"), dict) else []
    return SpmModel(
        path=path,
        columns=columns,
        design=np.asarray(spm["xX"]["X"], float).reshape(-1, len(columns)),
        beta_variances=np.diag(covariance) if covariance.shape == (len(columns),) * 2 else None,
        trial_counts={
            (session, name): np.size(condition_onsets)
            for session, (names, session_onsets) in enumerate(zip(conditions, onsets, strict=False), 1)
            for name, condition_onsets in zip(names, session_onsets, strict=False)
        },
        conditions_by_session=conditions,
        basis_set=str(spm["xBF"]["name"]),
        n_basis_functions=int(spm["xBF"]["order"]),
        mask_name=PureWindowsPath(spm["VM"]["fname"]).name or "mask.nii",
        scans=[scan.strip() for scan in scans if isinstance(scan, str) and scan.strip()],
    )


def _parse_t_map_names(contrasts: Any) -> dict[int, str]:
    if not isinstance(contrasts, dict):
        return {}
    fields = zip(*(_as_list(contrasts[name]) for name in ("STAT", "c", "Vspm")), strict=True)
    return {
        int(np.argmax(weights)): PureWindowsPath(image["fname"]).name
        for statistic, weights, image in fields
        if statistic == "T" and isinstance(image, dict) and np.count_nonzero(weights) == 1 and np.max(weights) > 0
    }


def _get_struct_field(struct_array: Any, name: str) -> list[Any]:
    return _as_list(struct_array.get(name, [])) if isinstance(struct_array, dict) else []


def _as_list(value: Any) -> list[Any]:
    """A MATLAB array of one element loads as that element."""
    return value if isinstance(value, list) else [value]
