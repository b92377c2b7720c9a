"""Parser of the design matrices (`*.xmat.1D`) that AFNI's 3dDeconvolve writes."""

import html
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np
from numpy.typing import NDArray

from decodelab.io.files import read_small_text, translate_read_errors
from decodelab.io.listing import find_regressor_runs
from decodelab.limits import MAX_VOLUMES

_ATTRIBUTE = re.compile(r'^#\s*(\w+) = "(.*)"\s*$', re.MULTILINE)
_BUCKET_OPTION = re.compile(r"""\s-c?bucket\s+['"]?([^\s'"]+)""")
_MULTI_FUNCTION_BASIS = re.compile(r"(?P<kind>TENT|CSPLIN|SIN|POLY)(?P<zero>zero)?\([^,]+,[^,]+,\s*(?P<count>\d+)\)")

type RegressorKey = tuple[str, int]
"""A stimulus label and the index of a column within that stimulus, as in `face#3`."""


@dataclass(frozen=True)
class AfniRegressor:
    runs: set[int]
    basis: int = 1
    basis_set: str | None = None
    """Set if none of the set's functions is the amplitude."""
    is_modulator: bool = False
    onset: str | None = None
    """In seconds, if the regressor models a single event."""
    column: int = 0


@dataclass(frozen=True)
class AfniMatrix:
    path: Path
    header: dict[str, str]
    design: NDArray[np.float64]
    """Shape (n_rows, n_columns). Censored volumes have no row."""
    volumes: NDArray[np.intp]
    """The volume index of each row."""
    row_runs: NDArray[np.intp]
    """The run of each row, from 1."""
    regressors: dict[RegressorKey, AfniRegressor]
    """The columns of stimuli, without the baseline model."""

    @property
    def bucket_prefixes(self) -> list[str]:
        """The file names that the command line gave to -bucket and -cbucket."""
        return [PurePosixPath(prefix).name for prefix in _BUCKET_OPTION.findall(self.header.get("CommandLine", ""))]


def read_afni_matrix(path: Path) -> AfniMatrix:
    with translate_read_errors(path):
        text = read_small_text(path)
        header = {key: html.unescape(value) for key, value in _ATTRIBUTE.findall(text)}
        rows = [line.split() for line in text.splitlines() if line.strip() and line[0] != "#"]
        design, volumes = np.array(rows, float, ndmin=2), np.array(_parse_ranges(header["GoodList"]))
        run_starts = np.array(_parse_ranges(header.get("RunStart", "0")))
        row_runs = np.searchsorted(run_starts, volumes, side="right")
        row_seconds = (volumes - run_starts[row_runs - 1]) * float(header.get("RowTR", 1))
        regressors = _parse_regressors(header, design, row_runs, row_seconds) if "StimLabels" in header else {}
        return AfniMatrix(path, header, design, volumes, row_runs, regressors)


def _parse_regressors(
    header: dict[str, str], design: NDArray[np.float64], row_runs: NDArray[np.intp], row_seconds: NDArray[np.float64]
) -> dict[RegressorKey, AfniRegressor]:
    column_runs = find_regressor_runs(design, row_runs)
    suffixes = {name: key.removeprefix("BasisName") for key, name in header.items() if key.startswith("BasisName")}
    names = [name.strip() for name in header["StimLabels"].split(";")]
    regressors = {}
    for name, first, last in zip(
        names, _parse_ranges(header["StimBots"]), _parse_ranges(header["StimTops"]), strict=True
    ):
        option, formula = (header.get(f"Basis{key}{suffixes.get(name)}", "") for key in ("Option", "Formula"))
        function_count, basis_set = _count_basis_functions(formula, last - first + 1)
        is_event = option.endswith("_IM")
        for index, column in enumerate(range(first, last + 1)):
            regressors[name, index] = AfniRegressor(
                column_runs[column],
                basis=index % function_count + 1,
                basis_set=basis_set,
                is_modulator=not is_event and index >= function_count,
                onset=f"{row_seconds[np.argmax(design[:, column] != 0)]:g}" if is_event else None,
                column=column,
            )
    return regressors


def _count_basis_functions(formula: str, column_count: int) -> tuple[int, str | None]:
    """Return the number of functions, and the name of their set if none of them is the amplitude."""
    if match := _MULTI_FUNCTION_BASIS.match(formula):
        return int(match["count"]) - 2 * bool(match["zero"]), match["kind"]
    if formula.startswith("EXPR") or not formula:  # arbitrary functions, or the lags of a -stim_file
        return column_count, "lags or expressions" if column_count > 1 else None
    return {"SPMG2": 2, "SPMG3": 3, "SPMG": 2}.get(formula.partition("(")[0], 1), None


def _parse_ranges(text: str) -> list[int]:
    """Expand a list such as "0..40,45..264"."""
    numbers: list[int] = []
    for part in text.split(","):
        first, _, last = part.partition("..")
        numbers += range(max(int(first), -1), min(int(last or first), MAX_VOLUMES) + 1)
        if len(numbers) > MAX_VOLUMES:
            raise ValueError(f"more than {MAX_VOLUMES} volumes")
    return numbers
