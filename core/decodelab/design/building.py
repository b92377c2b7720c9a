"""From comparisons and settings to designs: splits, times directions, times subsamples."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from decodelab.datasets.dataset import Dataset
from decodelab.design.classes import class_of_condition
from decodelab.design.columns import Columns
from decodelab.design.contexts import directions
from decodelab.design.design import Design, Fold, FoldSet, require_size
from decodelab.design.settings import DesignSettings, TableFold
from decodelab.design.splits import inner_groups, make_splits
from decodelab.design.subsampling import subsampled
from decodelab.findings import Finding, make_input_error
from decodelab.limits import MAX_ANALYSIS_SAMPLES
from decodelab.phrases import format_count, format_quoted_list


@dataclass(frozen=True)
class Comparison:
    """What is learnt: the conditions of each class, or a target column."""

    name: str = ""
    classes: dict[str, list[str]] = field(default_factory=dict)
    target: str = ""
    column: str = "condition"
    """Whose values make up the classes."""


class DesignBuilder:
    def __init__(self, dataset: Dataset, columns: Columns, settings: DesignSettings) -> None:
        self._dataset = dataset
        self._columns = columns
        self._settings = settings
        self._names: list[str] = []
        self.findings: list[Finding] = []

    def build(self, comparisons: list[Comparison]) -> list[Design]:
        designs, numbers, n_folds = [], count(), 0
        self._names = [comparison.name for comparison in comparisons]
        for comparison in comparisons:
            design = self._balanced(self.unbalanced(self._labelled(comparison)))
            require_size(n_folds := n_folds + design.n_folds, len(design.samples))
            designs.append(replace(design, folds=[replace(fold, number=next(numbers)) for fold in design.folds]))
        return designs

    def unbalanced(self, design: Design, donors: NDArray[np.intp] | None = None) -> Design:
        """With its folds made anew, before any subsampling."""
        if self._settings.table is None:
            return self._generated(design, donors)
        return self._from_table(design, self._names)

    def relabelled(
        self, design: Design, labels: NDArray[Any], *, needs_groups: bool, donors: NDArray[np.intp] | None = None
    ) -> Design:
        """Repeat all that depends on the labels. With `donors`, sample i takes the context of sample donors[i]."""
        relabelled, settings = replace(design, labels=labels), self._settings
        if needs_groups or donors is not None or settings.folds == "stratified" or settings.balance == "subsample":
            n_findings = len(self.findings)
            relabelled = self._balanced(self.unbalanced(relabelled, donors))
            del self.findings[n_findings:]
            if [fold.set for fold in relabelled.folds] != [fold.set for fold in design.folds]:
                message = "Some relabellings lead to other sets of folds than the true labels do."
                raise make_input_error(
                    "no_exchange", message, "Do not decode within each context, or choose other folds."
                )
        return relabelled

    def _balanced(self, design: Design) -> Design:
        if self._settings.balance != "subsample":
            return design
        return replace(design, folds=subsampled(design, self._settings, self._columns))

    def _labelled(self, comparison: Comparison) -> Design:
        """A design that has its samples, but no folds yet."""
        dataset, settings = self._dataset, self._settings
        rows = np.setdiff1d(np.arange(len(dataset.samples)), list(dataset.info.excluded))
        rows = rows[self._columns.select(settings.only, rows)]
        values: NDArray[Any]
        if comparison.target:
            values = self._columns.numbers(comparison.target, rows)
            self._note_missing([comparison.target], int(np.isnan(values).sum()), "note")
        elif comparison.column != "condition":
            members = [self._columns.select({comparison.column: own}, rows) for own in comparison.classes.values()]
            if np.sum(members, axis=0).max(initial=0) > 1:
                message = f"A value of “{comparison.column}” is in two classes."
                raise make_input_error("condition_in_two_classes", message, "Remove it from one of them.")
            values = np.where(np.any(members, axis=0), np.argmax(members, axis=0), np.nan)
        else:
            label_of = class_of_condition(comparison.classes, dataset.conditions)
            values = dataset.samples["condition"].iloc[rows].map(label_of).to_numpy(np.float64)
        rows, values = rows[~np.isnan(values)], values[~np.isnan(values)]
        if not len(rows):
            raise make_input_error("no_samples", "No sample is left to analyse.", "Check the choice of samples.")
        if len(rows) > MAX_ANALYSIS_SAMPLES:
            raise make_input_error(
                "too_large",
                f"The analysis has {len(rows):,} samples; the limit is {MAX_ANALYSIS_SAMPLES:,}.",
                "Estimate one pattern for each trial or block, not for each volume.",
            )
        selecting = list({**settings.train, **settings.test})
        self._note_missing(selecting, int(self._columns.lack_values(selecting, rows).sum()), "warning")
        return Design(
            name=comparison.name,
            classes=list(comparison.classes),
            target=comparison.target,
            samples=rows,
            labels=values if comparison.target else values.astype(np.intp),
            groups=np.zeros(len(rows), np.intp),
            folds=[],
            weighs_classes=settings.balance != "none",
        )

    def _generated(self, design: Design, donors: NDArray[np.intp] | None) -> Design:
        settings = self._settings
        splits, groups = make_splits(design, settings, self._columns, self._dataset)
        all_directions = directions(settings, self._columns, design.samples, donors)
        design = replace(design, groups=groups)
        if settings.folds == "none" and all_directions[0].set == FoldSet():
            return replace(design, folds=[Fold(all_directions[0].train, np.zeros(len(groups), bool))])

        require_size(len(splits) * len(all_directions), len(design.samples))
        # Within a context something must be held out, even if nothing is between contexts.
        held_out = list(self._by_run(design)) if settings.folds == "none" else splits
        folds, impossible = [], []
        for direction in all_directions:
            own = [
                replace(split, train=split.train & direction.train, test=test, set=direction.set)
                for split in (held_out if direction.set.is_reference else splits)
                if (test := split.test & direction.test).any()
            ]
            if direction.set.is_reference and not (own and _has_every_class(replace(design, folds=own))):
                impossible.append(direction.set.name)
            else:
                folds += own
        if impossible:
            message = f"There is no score {format_quoted_list(impossible)}: a class occurs in too few runs there."
            self.findings.append(Finding(severity="note", code="no_reference", message=message))
        if all(fold.set.is_reference for fold in folds):
            raise make_input_error("no_samples", "None of the held-out samples is to be tested.", "Choose other folds.")
        return replace(design, folds=folds)

    def _by_run(self, design: Design) -> Iterator[Fold]:
        runs = self._columns.levels("run", design.samples)
        return (Fold(runs != run, runs == run, f"run {run}") for run in runs.categories)

    def _from_table(self, design: Design, comparisons: list[str]) -> Design:
        table = self._settings.table
        if not isinstance(table, list):
            raise make_input_error(
                "bad_setting", "A design table cannot be named by a path here.", "Import it, or list its folds."
            )
        require_size(len(table), len(design.samples))
        folds, strays = list[Fold](), set[int]()
        for entry in table:
            owner = _owner(entry, comparisons)
            if owner in (design.name, None):
                name = entry.set.removeprefix(owner or "").removeprefix(", ")
                train, test = np.isin(design.samples, entry.train), np.isin(design.samples, entry.test)
                folds.append(
                    Fold(
                        train,
                        test,
                        split=len(folds),
                        set=FoldSet(name or "reference" * entry.reference, entry.reference),
                    )
                )
            if owner == design.name:
                strays.update(entry.train, entry.test)
        if all(fold.set.is_reference for fold in folds):
            what = f"“{design.name}”" if design.name else "the overall result"
            raise make_input_error(
                "no_samples", f"The edited design has no fold for {what}.", "Add one, or discard the edits."
            )
        if strays := strays - set(design.samples.tolist()):
            self.findings.append(
                Finding(
                    severity="warning",
                    code="not_in_comparison",
                    message=f"The edited design has {format_count(len(strays), 'sample')} without a class or target, "
                    f"such as sample {min(strays)}.",
                    remedy="They are left out.",
                )
            )
        return replace(design, folds=folds, groups=inner_groups(design, self._columns.levels("run", design.samples)))

    def _note_missing(self, columns: list[str], n_samples: int, severity: str) -> None:
        if n_samples:
            message = f"Left out: {format_count(n_samples, 'sample')} with no value of {format_quoted_list(columns)}."
            self.findings.append(Finding(severity=severity, code="missing_value", message=message))


def _owner(fold: TableFold, comparisons: list[str]) -> str | None:
    """The comparison whose name the fold's set starts with. A fold without one serves all of them."""
    named = [name for name in comparisons if not name or f"{fold.set}, ".startswith(f"{name}, ")]
    return max(named, key=len, default=None)


def _has_every_class(design: Design) -> bool:
    return bool(design.train_counts.all())
