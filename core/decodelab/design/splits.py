"""Which samples are held out in turn, before contexts and balancing come into it."""

from collections.abc import Iterator
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from decodelab.datasets.dataset import Dataset
from decodelab.design.columns import Columns
from decodelab.design.design import Design, Fold, require_size
from decodelab.design.settings import DesignSettings
from decodelab.findings import InputError, make_input_error
from decodelab.phrases import format_count, format_list

type Groups = NDArray[np.intp]
type Split = tuple[str, NDArray[np.bool_]]
"""What is held out, in words and as a mask."""

# Nested cross-validation among more groups than this leaves out several at a time.
_MOST_INNER_GROUPS = 40
_INNER_FOLDS = 5


def make_splits(
    design: Design, settings: DesignSettings, columns: Columns, dataset: Dataset
) -> tuple[list[Fold], Groups]:
    """The folds over all of the design's samples, and the groups for nested cross-validation."""
    if settings.folds == "blocks":
        return _blocks(design, settings, columns)
    levels = columns.levels(settings.group, design.samples)
    if settings.folds == "none":
        everything = np.ones(len(levels), bool)
        return [Fold(everything, everything)], inner_groups(design, levels)

    n_levels = len(levels.categories)
    needed = {"leave_k_runs_out": settings.k + 1, "stratified": settings.n_folds}.get(settings.folds, 2)
    if n_levels < needed:
        raise _too_few(dataset, settings, levels, needed)
    splits = _stratified(design, settings, levels) if settings.folds == "stratified" else _by_level(settings, levels)
    folds = [Fold(~test, test, name, split) for split, (name, test) in enumerate(splits)]
    return folds, inner_groups(design, levels)


def inner_groups(design: Design, levels: pd.Categorical) -> Groups:
    if len(levels.categories) <= _MOST_INNER_GROUPS and _classes_share_levels(design, levels):
        return levels.codes.astype(np.intp)
    return _deal(design, levels, _INNER_FOLDS, np.random.default_rng(0))


def _classes_share_levels(design: Design, levels: pd.Categorical) -> bool:
    """If not, leaving out one level would leave out one class, which moves the model away from it."""
    return bool(pd.Series(design.labels).groupby(levels.codes).nunique().max() > 1)


def _by_level(settings: DesignSettings, levels: pd.Categorical) -> Iterator[Split]:
    names, column = list(levels.categories), settings.group
    if settings.folds == "odd_even":
        numbers = np.array([int(name) for name in names] if "".join(names).isdecimal() else range(1, len(names) + 1))
        is_odd = (numbers % 2 == 1)[levels.codes]
        yield from [(f"the odd {column}s", is_odd), (f"the even {column}s", ~is_odd)]
    elif settings.folds == "last_run":
        yield f"{column} {names[-1]}", levels == names[-1]
    else:
        k = settings.k if settings.folds == "leave_k_runs_out" else 1
        require_size(comb(len(names), k), len(levels))
        for held_out in combinations(names, k):
            yield f"{column}{'s' * (k > 1)} {format_list(held_out)}", levels.isin(held_out)


def _stratified(design: Design, settings: DesignSettings, levels: pd.Categorical) -> Iterator[Split]:
    require_size(settings.repeats * settings.n_folds, len(levels))
    rng = np.random.default_rng(settings.seed)
    for repeat in range(settings.repeats):
        parts = _deal(design, levels, settings.n_folds, rng)
        for part in range(settings.n_folds):
            yield f"part {part + 1} of repeat {repeat + 1}", parts == part


def _deal(design: Design, levels: pd.Categorical, n_parts: int, rng: np.random.Generator) -> Groups:
    """Deal whole levels into parts like cards, sorted by what they hold so that each part gets its share."""
    by_level = pd.Series(design.labels).groupby(levels.codes)
    strata: NDArray[np.number]
    if design.classes:
        strata = pd.crosstab(levels.codes, design.labels).to_numpy().argmax(axis=1)
    else:
        # Wider than one round of dealing, or equal ranks would meet in every repeat.
        strata = by_level.mean().rank(method="min").to_numpy() // (2 * n_parts)
    dealt = np.lexsort((rng.random(len(strata)), strata))
    return (np.argsort(dealt) % n_parts)[levels.codes]


def _blocks(design: Design, settings: DesignSettings, columns: Columns) -> tuple[list[Fold], Groups]:
    """The same stretch of every run. Samples at the same time count as one."""
    times = pd.Series(columns.all_numbers(settings.order, design.samples))
    runs = columns.levels("run", design.samples).codes
    place = times.groupby(runs).rank(method="dense").to_numpy(np.intp) - 1
    length = times.groupby(runs).transform("nunique").to_numpy(np.intp)
    if length.min() < settings.n_folds:
        raise make_input_error(
            "too_few_samples",
            f"A run of {format_count(length.min(), 'sample')} cannot be cut into {settings.n_folds} blocks.",
            "Use fewer folds, or leave whole runs out.",
        )
    starts = np.arange(settings.n_folds + 1)[:, None] * length // settings.n_folds
    blocks = (place >= starts[1:]).sum(axis=0)
    folds = []
    for block in range(settings.n_folds):
        is_far = (place < starts[block] - settings.gap) | (place >= starts[block + 1] + settings.gap)
        folds.append(Fold(is_far, blocks == block, f"block {block + 1}", block))
    return folds, blocks


def _too_few(dataset: Dataset, settings: DesignSettings, levels: pd.Categorical, needed: int) -> InputError:
    if settings.group != "run" or len(levels.categories) > 1:
        return make_input_error(
            "too_few_groups",
            f"These folds need at least {needed} levels of “{settings.group}”, "
            f"and the chosen samples have {len(levels.categories)}.",
            "Hold out fewer at a time, or keep another column together.",
        )
    for finding in dataset.info.findings:
        if finding.code == "single_run":  # the reader knows how to model the data again
            return make_input_error(
                finding.code, finding.message, f"{finding.remedy} Or cross-validate by blocks within the run."
            )
    return make_input_error(
        "single_run",
        f"The chosen conditions occur in only one run, run {levels[0]}.",
        "Choose conditions that occur in two runs or more. If runs name them differently, group them into classes. "
        "Distances that are not cross-validated can also be had with no run held out.",
    )
