"""Other labellings of a design that are as likely as the true one, if the patterns say nothing about the labels."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from math import factorial, prod
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from decodelab.design.columns import Columns
from decodelab.design.contexts import Direction, directions
from decodelab.design.design import Design
from decodelab.design.settings import DesignSettings
from decodelab.findings import make_input_error

type Indices = NDArray[np.intp]

_FIXED_SIDES = ("odd_even", "last_run", "blocks", "none")
# A random order of trials changes condition this rarely in about one of a thousand experiments.
_BLOCKED_Z = -3.1
_VALUES_AT_ONCE = 2**21


@dataclass(frozen=True)
class Shuffles:
    """Distinct ways to exchange labels within strata, drawn without replacement."""

    labels: NDArray[Any]
    strata: Indices
    count: int
    """The most that are drawn, beside the true one."""
    seed: int
    merges_mirrors: bool = False
    """Whether those count as one that differ only in which class is called which."""

    @cached_property
    def n_possible(self) -> int:
        ways = (factorial(sum(counts)) // prod(map(factorial, counts)) for counts in self._counts.T.tolist())
        return prod(ways) // prod(factorial(len(alike)) for alike in self._alike)

    def __len__(self) -> int:
        """With the true one."""
        return min(self.count + 1, self.n_possible)

    @cached_property
    def rows(self) -> NDArray[Any]:
        """(shuffle, unit), with the true labels first. It is the same for the same seed, wherever it is drawn."""
        rng, codes = np.random.default_rng(self.seed), self._codes.astype(np.int16)
        by_stratum = np.argsort(self.strata, kind="stable")
        found = {self._keys(codes[None])[0].tobytes(): codes}
        while len(found) < len(self):
            drawn = np.empty((min(len(self), 1 + _VALUES_AT_ONCE // len(codes)), len(codes)), np.int16)
            drawn[:, by_stratum] = codes[np.argsort(self.strata + rng.random(drawn.shape), axis=1)]
            for key, row in zip(self._keys(drawn), drawn, strict=True):
                found.setdefault(key.tobytes(), row.copy())
        return np.unique(self.labels)[np.array(list(found.values())[: len(self)])]

    @cached_property
    def _codes(self) -> Indices:
        return np.unique(self.labels, return_inverse=True)[1]

    @cached_property
    def _counts(self) -> Indices:
        """(label, stratum)"""
        counts = np.zeros((self._codes.max() + 1, self.strata.max() + 1), np.intp)
        np.add.at(counts, (self._codes, self.strata), 1)
        return counts

    @cached_property
    def _alike(self) -> list[list[int]]:
        """Labels that can swap names, being equally frequent in each stratum."""
        by_counts = defaultdict(list)
        for code, counts in enumerate(self._counts if self.merges_mirrors else []):
            by_counts[counts.tobytes()].append(code)
        return [codes for codes in by_counts.values() if len(codes) > 1]

    def _keys(self, rows: NDArray[np.int16]) -> NDArray[np.int16]:
        """Alike labels are renamed in the order in which they first occur."""
        names = np.tile(np.arange(len(self._counts), dtype=np.int16), (len(rows), 1))
        for alike in self._alike:
            firsts = np.column_stack([(rows == code).argmax(axis=1) for code in alike])
            names[:, alike] = np.array(alike)[firsts.argsort(axis=1).argsort(axis=1)]
        return np.take_along_axis(names, rows, axis=1)


def sign_flips(n: int, count: int, seed: int, *, merges_mirrors: bool) -> Shuffles:
    """As swaps within `n` pairs: every second column of its rows is 1 where a sign is turned."""
    return Shuffles(np.tile([0, 1], n), np.arange(n).repeat(2), count, seed, merges_mirrors)


@dataclass(frozen=True)
class Exchange:
    """The samples of a unit keep a label together, and units swap labels within their stratum."""

    unit_of_sample: Indices
    strata: Indices
    """Of each unit."""
    wording: str
    roles: Indices | None = None
    """Set if contexts are permuted with the labels: for each sample, the first sample of its class and context."""

    def build_shuffles(self, labels: NDArray[Any], count: int, seed: int, *, is_symmetric: bool) -> Shuffles:
        """Return permutations of `labels`, shape (n_samples,), or of `roles`, which have no mirror images."""
        values = self.of_units(labels if self.roles is None else self.roles)
        return Shuffles(values, self.strata, count, seed, is_symmetric and self.roles is None)

    def of_units(self, values: NDArray[Any]) -> NDArray[Any]:
        return values[np.unique(self.unit_of_sample, return_index=True)[1]]


def exchange_for(design: Design, settings: DesignSettings, columns: Columns, kind: str, block: str | None) -> Exchange:
    """It mirrors how the experiment assigned its conditions. `design` must not be subsampled."""
    context = directions(settings.model_copy(update={"generalise_over": None}), columns, design.samples)[0]
    if settings.table is None and _has_shared_class(design, context):
        codes = _numbered([design.labels, context.train, context.test])
        roles = np.unique(codes, return_index=True)[1][codes]
        strata = _list_role_strata(design, settings, columns, context)
        return replace(
            _build_exchange(replace(design, labels=roles), settings, columns, strata, kind, block), roles=roles
        )
    # No fold may lose a class, and a class must stay in its context.
    strata = [context.train, context.test] if settings.table is None else [*design.train, *design.test]
    strata += [*design.test] if settings.folds in _FIXED_SIDES else []
    return _build_exchange(design, settings, columns, strata, kind, block)


def _has_shared_class(design: Design, context: Direction) -> bool:
    """Return whether some classes, but not all, are in both contexts, as c1 in training on c1/c2 and testing on c1/c3.

    Labels that stayed within their contexts could then never move between a shared class and the others.
    """
    return 0 < len(np.unique(design.labels[context.train & context.test])) < len(design.classes)


def _list_role_strata(
    design: Design, settings: DesignSettings, columns: Columns, context: Direction
) -> list[NDArray[Any]]:
    """Return the keys that a sample keeps while its class and context are permuted."""
    rows, is_used = design.samples, context.train | context.test
    strata: list[NDArray[Any]] = [is_used]
    # A selector on a column that does not define the classes, such as the session, stays with the sample.
    for column, values in [*settings.train.items(), *settings.test.items()]:
        if not is_constant_within(design.labels[is_used], columns.levels(column, rows[is_used]).codes):
            strata.append(columns.select({column: values}, rows))
    if settings.folds in _FIXED_SIDES:
        for split in dict.fromkeys(fold.split for fold in design.folds if not fold.set.is_reference):
            folds = [fold.split == split and not fold.set.is_reference for fold in design.folds]
            strata.append(design.test[folds].any(axis=0) | (context.train & ~design.train[folds].any(axis=0)))
    return strata


def _build_exchange(
    design: Design,
    settings: DesignSettings,
    columns: Columns,
    fixed_keys: list[NDArray[Any]],
    kind: str,
    block: str | None,
) -> Exchange:
    """Labels move only between samples that are equal in all of `fixed_keys`."""
    rows, keys = design.samples, list(fixed_keys)
    group = "run" if settings.group == "sample" or settings.table or settings.folds == "blocks" else settings.group
    runs, groups = (columns.levels(name, rows).codes for name in ("run", group))
    if settings.balance_within:
        keys.append(columns.levels(settings.balance_within, rows).codes)

    subjects = columns.levels("subject", rows).codes if columns.has("subject") else np.zeros(len(rows), np.intp)
    is_between_groups = is_constant_within(design.labels, groups)
    are_subjects_grouped = is_constant_within(groups, subjects)
    is_between_subjects = is_constant_within(design.labels, subjects) and not (
        are_subjects_grouped and is_between_groups
    )
    if kind in ("auto", "runs") and is_between_subjects:
        units, wording = _numbered([subjects]), "whole subjects" + f" within each {group}" * are_subjects_grouped
        keys = _of_whole_units([*keys, *[groups] * are_subjects_grouped], units)
    elif kind == "runs" or (kind == "auto" and is_between_groups):
        units, wording = _numbered([groups]), f"whole {group}s"
        keys = _of_whole_units(keys, units)
    elif kind == "auto" and is_constant_within(design.labels, runs):
        units, wording, keys = _numbered([runs, groups]), f"whole runs within each {group}", [groups, *keys]
    else:
        keys = [runs, groups, *keys]
        units, what = _units_within_runs(design, settings, columns, _numbered(keys), kind, block)
        wording = f"{what} within each run"
    if not is_constant_within(design.labels, units):
        message = f"Labels cannot be exchanged between {wording}, since some of these hold several."
        raise make_input_error("no_exchange", message, "Exchange smaller units.")
    return Exchange(units, _numbered(keys)[np.unique(units, return_index=True)[1]], wording)


def _units_within_runs(
    design: Design, settings: DesignSettings, columns: Columns, strata: Indices, kind: str, block: str | None
) -> tuple[Indices, str]:
    rows = design.samples
    if block:
        return _numbered([strata, columns.levels(block, rows).codes]), f"levels of “{block}”"
    conditions = _numbered([columns.levels("condition", rows).codes, design.labels])
    trials = np.arange(len(rows))
    if settings.generalise_over:  # the n-th sample of a condition at each level is the same trial
        levels = columns.levels(settings.generalise_over, rows).codes
        nth = pd.Series(trials).groupby([strata, conditions, levels]).cumcount().to_numpy()
        trials = _numbered([strata, conditions, nth])
    if kind == "samples" and not settings.generalise_over:
        return trials, "samples"
    firsts = np.sort(np.unique(trials, return_index=True)[1])
    times = columns.times(rows)
    order = firsts[np.lexsort((firsts if times is None else times[firsts], strata[firsts]))]
    is_new = np.r_[True, (np.diff(conditions[order]) != 0) | (np.diff(strata[order]) != 0)]
    if kind == "blocks" or (kind == "auto" and _is_blocked(conditions[order], strata[order], int(is_new.sum()))):
        blocks = np.empty(len(firsts), np.intp)
        blocks[trials[order]] = np.cumsum(is_new) - 1
        return blocks[trials], "blocks of one condition"
    return trials, "trials" if settings.generalise_over else "samples"


def _is_blocked(conditions: Indices, strata: Indices, n_streaks: int) -> bool:
    """Whether conditions come in far longer streaks than in a random order (Wald and Wolfowitz's test)."""
    expected = variance = 0.0
    for counts in pd.crosstab(strata, conditions).to_numpy(np.float64):
        n, squares, cubes = counts.sum(), (counts**2).sum(), (counts**3).sum()
        expected += n + 1 - squares / n
        variance += (squares * (squares + n * (n + 1)) - 2 * n * cubes - n**3) / (n**2 * max(n - 1, 1))
    return bool(n_streaks - expected < _BLOCKED_Z * np.sqrt(max(variance, 1e-9)))


def _of_whole_units(keys: list[NDArray[Any]], units: Indices) -> list[NDArray[Any]]:
    return [pd.Series(key).groupby(units).transform("max").to_numpy() for key in keys]


def _numbered(keys: list[NDArray[Any]]) -> Indices:
    return np.unique(np.column_stack(keys), axis=0, return_inverse=True)[1].ravel()


def is_constant_within(labels: NDArray[Any], units: NDArray[Any]) -> bool:
    _, firsts, unit_of_label = np.unique(units, return_index=True, return_inverse=True)
    return bool((labels == labels[firsts[unit_of_label]]).all())
