"""Changes to a subject's sample table. They are stored apart from the data, so that a job can freeze them."""

from collections import defaultdict
from dataclasses import replace
from typing import Annotated

from pydantic import Field, StringConstraints

from decodelab.datasets.dataset import Dataset, DatasetInfo
from decodelab.datasets.runs import normalize_run_labels
from decodelab.findings import Finding, make_input_error
from decodelab.limits import MAX_VOLUMES
from decodelab.phrases import format_count, format_list, format_quoted_list
from decodelab.settings import Name, Settings, Value, parse_settings

Row = Annotated[int, Field(ge=0, lt=MAX_VOLUMES)]
Cell = Annotated[str, StringConstraints(strip_whitespace=True, max_length=500, pattern=r"^[^\x00]*$")]

type Samples = list[dict[str, int | str]]

_READ_ONLY_COLUMNS = ("file", "volume", "sample")
_REQUIRED_COLUMNS = ("condition", "run")


class Edits(Settings, frozen=True):
    cells: Annotated[dict[Name, dict[Row, Cell]], Field(max_length=500)] = Field({})
    """New values by column and row. A column that the table lacks is added."""
    excluded: dict[Row, Name] = Field({})
    """The reason for each row that no analysis uses."""
    conditions: Annotated[dict[Name, Value], Field(max_length=MAX_VOLUMES)] = Field({})
    """The new name of each imported condition. Applied before `cells`. Equal new names merge conditions."""

    @property
    def is_row_specific(self) -> bool:
        """Whether the edits refer to row indices, and so to one subject."""
        return bool(self.cells or self.excluded)

    def with_cells(self, cells: dict[str, dict[int, str]]) -> Edits:
        """Return a copy in which `cells` take precedence. Column names match regardless of case."""
        merged = {column: dict(values) for column, values in self.cells.items()}
        for column, values in cells.items():
            merged.setdefault(find_column_name(list(merged), column), {}).update(values)
        return parse_settings(Edits, dict(self) | {"cells": merged})

    def merge_subject_edits(self, subject_edits: Edits) -> Edits:
        """Return `subject_edits` with the condition names that these study-wide edits give."""
        return subject_edits.model_copy(update={"conditions": self.conditions | subject_edits.conditions})


def find_column_name(columns: list[str], name: str) -> str:
    """Return the spelling of `name` in `columns`, or `name` if it is not among them."""
    return next((column for column in columns if column.casefold() == name.casefold()), name)


def apply_edits(dataset: Dataset, edits: Edits) -> Dataset:
    """Return `dataset` with an edited sample table and a finding for each kind of edit. Row indices do not change."""
    if edits == Edits():
        return dataset
    info = dataset.info
    last_row = max([*edits.excluded, *(row for cells in edits.cells.values() for row in cells)], default=0)
    if last_row >= len(info.samples):
        raise make_input_error(
            "bad_edit", f"There is no sample {last_row} to edit.", f"Samples are numbered 0 to {len(info.samples) - 1}."
        )
    renamed_samples, rename_findings = _rename_conditions(info, edits.conditions)
    samples = _set_cells(renamed_samples, edits.cells)

    run_count = len({sample["run"] for sample in samples})
    findings = [finding for finding in info.findings if finding.code != "single_run" or run_count == 1]
    findings += rename_findings
    for column in _REQUIRED_COLUMNS:
        if count := sum(new[column] != old[column] for new, old in zip(samples, renamed_samples, strict=True)):
            message = f"The {column} of {format_count(count, 'sample')} was edited after the import."
            findings.append(Finding(severity="note", code="edited", message=message))
    for reason in dict.fromkeys(edits.excluded.values()):
        rows = [row for row, row_reason in edits.excluded.items() if row_reason == reason]
        message = f"Excluded {format_count(len(rows), 'sample')}: {reason}"
        findings.append(Finding(severity="note", code="excluded", message=message, samples=rows))
    changes = {"samples": samples, "excluded": edits.excluded | info.excluded, "findings": findings}
    return replace(dataset, info=info.model_copy(update=changes))


def _rename_conditions(info: DatasetInfo, new_names: dict[str, str]) -> tuple[Samples, list[Finding]]:
    if not new_names:
        return info.samples, []
    if info.holds == "maps":
        raise make_input_error("bad_edit", "Result maps have no conditions to rename.", "Remove “edits.conditions”.")
    names = {name: new_names.get(name, name) for name in (str(sample["condition"]) for sample in info.samples)}
    if info.holds == "distances" and len(set(names.values())) < len(names):
        raise make_input_error(
            "bad_edit", "The conditions of a precomputed RDM cannot be merged.", "Give each a different name."
        )
    findings = []
    if renamed := [f"“{old}” to “{new}”" for old, new in names.items() if old != new]:
        message = f"Renamed after the import: {format_list(renamed)}."
        findings.append(Finding(severity="note", code="renamed", message=message))
    # A subject that already uses the new name needs no renaming.
    if unknown := [old for old, new in new_names.items() if old not in names and new not in names]:
        message = f"Not renamed, because no sample has that condition: {format_quoted_list(unknown)}."
        remedy = f"The imported conditions are {format_quoted_list(names)}."
        findings.append(Finding(severity="warning", code="not_renamed", message=message, remedy=remedy))
    return [sample | {"condition": names[str(sample["condition"])]} for sample in info.samples], findings


def _set_cells(original_samples: Samples, cells: dict[str, dict[int, str]]) -> Samples:
    samples = [dict(sample) for sample in original_samples]
    for name, values in cells.items():
        column = find_column_name(list(samples[0]), name)
        if column.lower() in _READ_ONLY_COLUMNS:
            raise make_input_error("bad_edit", f"The column “{column}” is read-only.", "Exclude the sample instead.")
        if column in _REQUIRED_COLUMNS and not all(values.values()):
            raise make_input_error("bad_edit", f"A sample's “{column}” cannot be empty.", "Exclude the sample instead.")
        for row, sample in enumerate(samples):
            sample[column] = values.get(row, sample.get(column, ""))
    for sample, run in zip(samples, normalize_run_labels([str(sample["run"]) for sample in samples]), strict=True):
        sample["run"] = run
    return samples


def have_same_rows(old_samples: Samples, new_samples: Samples) -> bool:
    """Return whether each row index denotes the same trial or regressor in two imports of one subject."""
    if not new_samples or len(old_samples) != len(new_samples):
        return False
    columns = {"condition", "run", "session", "trial", "bin"} & old_samples[0].keys() & new_samples[0].keys()
    # Other images of the same regressors, such as t maps, have other names. The same files must keep their rows.
    if {sample["file"] for sample in old_samples} == {sample["file"] for sample in new_samples}:
        columns.add("file")
    return all(
        old[column] == new[column] for old, new in zip(old_samples, new_samples, strict=True) for column in columns
    )


def transfer_edits(edits: Edits, old_samples: Samples, new_samples: Samples) -> tuple[Edits, list[str]]:
    """Transfer a subject's edits to another import of the same files.

    If the rows differ, an edit transfers only where it gave one value to the whole subject or to a whole run.

    Parameters
    ----------
    edits
        Edits whose row indices refer to `old_samples`.
    old_samples, new_samples
        The unedited sample tables of the two imports.

    Returns
    -------
    edits : Edits
        Edits whose row indices refer to `new_samples`.
    dropped : list of str
        A description of each group of edits that could not be transferred.
    """
    if have_same_rows(old_samples, new_samples):
        return edits, []
    old_rows, new_rows = _group_rows_by_run(old_samples), _group_rows_by_run(new_samples)

    def transfer_values(values: dict[int, str]) -> tuple[dict[int, str], int]:
        if len(values) == len(old_samples) and len(set(values.values())) == 1:
            return dict.fromkeys(range(len(new_samples)), values[0]), 0
        transferred: dict[int, str] = {}
        dropped_count = len(values)
        # Run labels are comparable only if both imports have the same runs.
        for run, rows in old_rows.items() if old_rows.keys() == new_rows.keys() else ():
            if rows[0] in values and all(values.get(row) == values[rows[0]] for row in rows):
                transferred |= dict.fromkeys(new_rows[run], values[rows[0]])
                dropped_count -= len(rows)
        return transferred, dropped_count

    excluded, dropped_count = transfer_values(edits.excluded)
    dropped = [format_count(dropped_count, "exclusion")] if dropped_count else []
    cells = {}
    for column, values in edits.cells.items():
        cells[column], dropped_count = transfer_values(values)
        if dropped_count:
            dropped.append(f"{format_count(dropped_count, 'cell')} of “{column}”")
    cells = {column: values for column, values in cells.items() if values}
    return Edits(cells=cells, excluded=excluded, conditions=edits.conditions), dropped


def _group_rows_by_run(samples: Samples) -> dict[int | str, list[int]]:
    rows = defaultdict(list)
    for row, sample in enumerate(samples):
        rows[sample["run"]].append(row)
    return rows
