"""A design as a table: a row for each sample, and a column for each fold that says train, test or unused."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from decodelab.datasets.dataset import Dataset
from decodelab.design.contexts import set_name
from decodelab.design.design import Design, Fold, FoldSet, require_size, samples_of
from decodelab.design.settings import TableFold
from decodelab.findings import make_input_error
from decodelab.io.tables.text import Row, TextTable, parse_table, require_table_size, strip_formula_guard
from decodelab.limits import MAX_ANALYSIS_SAMPLES
from decodelab.utils.numbers import parse_integer

ROLES = ("unused", "train", "test")

_DESCRIBING = ("condition", "run", "file", "volume")
_REFERENCE = " (reference)"
_FOLD = re.compile(
    r"fold[ _]?(?P<number>\d{1,9})(?:\s*:\s*(?P<set>.*?)(?P<reference> ?\Wreference\W)?)?", re.IGNORECASE | re.DOTALL
)


def design_table(designs: list[Design], dataset: Dataset) -> pd.DataFrame:
    rows = samples_of(designs)
    table = {"sample": rows}
    for design in designs:
        labels = np.array(design.classes)[design.labels] if design.classes else design.labels
        column = ("class" if design.classes else "target") + f": {design.name}" * bool(design.name)
        table[column] = pd.Series(labels, design.samples).reindex(rows).to_numpy()
    table |= {name: dataset.samples[name].to_numpy()[rows] for name in _DESCRIBING if name in dataset.samples}
    for design in designs:
        roles = np.zeros((design.n_folds, len(rows)), np.intp)
        roles[:, np.searchsorted(rows, design.samples)] = design.train + 2 * design.test.astype(np.intp)
        # "both" is refused when it is read, but a design with that error can still be exported to be mended.
        names = np.array([*ROLES, "both"], object)[roles]
        table |= {_header(design, fold): cells for fold, cells in zip(design.folds, names, strict=True)}
    return pd.DataFrame(table)


def _header(design: Design, fold: Fold) -> str:
    name = set_name(design.name, fold.set.name)
    return f"fold_{fold.number + 1}" + f": {name}" * bool(name) + _REFERENCE * fold.set.is_reference


def designs_in(table: pd.DataFrame) -> list[Design]:
    """Back from what `design_table` made, as far as a figure needs. Its cells are text."""
    rows, designs = table["sample"].to_numpy(np.intp), []
    headers = {column: match for column in table.columns if (match := _FOLD.fullmatch(column))}
    labelled = {column.partition(": ")[2]: column for column in table.columns if column.startswith(("class", "target"))}
    for name, column in labelled.items():
        own, folds = (table[column] != "NaN").to_numpy(), []
        for fold, header in headers.items():
            in_set = f"{header['set'] or ''}, "
            if max((each for each in labelled if in_set.startswith(f"{each}, ")), key=len, default="") == name:
                fold_set = FoldSet(in_set.removeprefix(name).strip(", "), bool(header["reference"]))
                train, test = (table[fold].to_numpy()[own] == role for role in ("train", "test"))
                folds.append(Fold(train, test, set=fold_set, number=int(header["number"]) - 1))
        labels, classes = pd.factorize(table[column][own])
        design = Design(name, list(classes), "", rows[own], labels, labels, folds, weighs_classes=False)
        if column.startswith("target"):
            design = replace(design, classes=[], target=name or "Target", labels=table[column][own].to_numpy(float))
        designs.append(design)
    return designs


def parse_design_table(content: bytes, name: str, dataset: Dataset) -> list[TableFold]:
    require_table_size(name, len(content))
    table = parse_table(content, name, ["sample"], ["sample", *_DESCRIBING])
    headers = {column: match for column in table.rows[0].cells if (match := _FOLD.fullmatch(column))}
    if not headers:
        raise make_input_error("bad_table", f"{name} has no column of a fold.", "Name them fold_1, fold_2 and so on.")
    if len(table.rows) > MAX_ANALYSIS_SAMPLES:
        raise make_input_error(
            "too_large", f"{name} has over {MAX_ANALYSIS_SAMPLES:,} samples.", "List only those in use."
        )
    require_size(len(headers), len(table.rows))

    row_of: dict[int, Row] = {}
    for row in table.rows:
        sample = _sample(table, row, dataset)
        if row_of.setdefault(sample, row) is not row:
            raise table.make_row_error(row, f"sample {sample} is listed twice", "Remove one of the rows.")
        for column, cell in row.cells.items():
            if column in headers and cell.lower() not in ("", *ROLES):
                raise table.make_row_error(row, f"“{column}” is “{cell}”", "Write train, test or unused.")
    for column in table.rows[0].cells.keys() - headers.keys():
        has_roles = {row.cells[column].lower() for row in table.rows} - {"", "unused"} == {"train", "test"}
        if has_roles and not column.lower().startswith(("condition", "class")):
            raise make_input_error("bad_table", f"“{column}” in {name} looks like a fold.", "Name it as in fold_1.")

    def having(role: str, column: str) -> list[int]:
        return sorted(sample for sample, row in row_of.items() if row.cells[column].lower() == role)

    return [
        TableFold(
            set=(header["set"] or "").replace("\0", "")[:2000],
            reference=bool(header["reference"]),
            train=having("train", column),
            test=having("test", column),
        )
        for column, header in sorted(headers.items(), key=lambda entry: int(entry[1]["number"]))
    ]


def _sample(table: TextTable, row: Row, dataset: Dataset) -> int:
    """Its condition and run, if the table has them, show up a table of other data or one that counts from 1."""
    sample = parse_integer(row.cells["sample"])
    if sample is None or sample >= len(dataset.samples):
        problem = f"there is no sample “{row.cells['sample']}”"
        raise table.make_row_error(row, problem, f"Samples are numbered from 0 to {len(dataset.samples) - 1}.")
    for column in filter(table.has, ("condition", "run")):
        given, true = strip_formula_guard(row.cells[column]), dataset.info.samples[sample][column]
        if given.casefold() != str(true).casefold() and parse_integer(given) != true:
            raise table.make_row_error(
                row,
                f"sample {sample} has the {column} “{given}” here, but “{true}” in the data",
                "Export this dataset's design, and edit that.",
            )
    return sample
