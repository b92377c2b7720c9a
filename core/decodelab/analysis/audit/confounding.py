"""What goes with the labels, and could be decoded in their place (Görgen et al. 2018)."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from decodelab.analysis.audit.audited import Audited
from decodelab.analysis.controls import can_control
from decodelab.design.association import Association, Values, association, means_within
from decodelab.design.relabelling import is_constant_within
from decodelab.design.sample_facts import N_TRIALS
from decodelab.findings import Finding, InputError
from decodelab.phrases import format_count, format_list

# Of each check, over all comparisons and columns.
_FALSE_ALARMS = 0.005
# With two classes, this share of a variable's variance lets it alone reach about 60 %.
_LEAST_SHARE = 0.06
_BOOKKEEPING = ("condition", "run", "file", "volume", "sample", "subject", "onset", "bin", N_TRIALS)
_MOST_LEVELS = 50


def with_runs(audited: Audited) -> Finding | None:
    design, runs = audited.design, np.unique(audited.runs, return_inverse=True)[1]
    subjects = _subjects(audited)
    if not design.classes or not runs.any() or is_constant_within(design.labels, subjects):
        return None
    counts = np.zeros((runs.max() + 1, len(design.classes)))
    np.add.at(counts, (runs, design.labels), 1)
    if is_constant_within(design.labels, runs):
        message = f"Each run has only one {audited.what.removeprefix('the ')}."
    elif np.ptp(counts, axis=0).any() and _is_strong(
        association(np.eye(len(counts))[runs], design.regressors, subjects), audited
    ):
        message = f"{audited.what} goes with the run: their shares differ much from one run to another."
    else:
        return None
    remedy = "Whatever differs between runs, such as drift or tiredness, then goes with it too. "
    remedy += "Compare conditions that share their runs, or test by exchanging whole runs."
    return audited.confound("goes_with_run", message, remedy, design.labels == counts.argmax(axis=1)[runs])


def with_time(audited: Audited) -> Finding | None:
    plan, design = audited.plan, audited.design
    if (times := audited.times) is None:
        return None
    by_table = "" if plan.dataset.info.regressors or plan.columns.has("onset") else ", if the table is in order of time"
    offer: dict[str, Any] = {"offer": "controls"} if can_control(plan) and not plan.analysis.controls else {}
    if n_runs := _runs_in_one_order(audited, times):
        return audited.confound(
            "fixed_order",
            f"The conditions come in the same order in each of {format_count(n_runs, 'run')}{by_table}.",
            "Drift, adaptation and the tail of the previous response then go with them, and no test can tell these "
            "apart. Only runs in another order can. A control shows how far order alone could carry the score.",
            np.isin(design.labels, design.labels[np.lexsort((times, audited.runs))[0]]),
            **offer,
        )
    found = _association_with_time(audited, times[:, None])
    if not _is_strong(found, audited) or "onset" in map(str.casefold, plan.analysis.confounds):
        return None
    return audited.confound(
        "goes_with_time",
        f"{audited.what} goes with the time within a run ({found.share:.0%} of its variance){by_table}.",
        "Drift and tiredness could then be decoded. A control shows how far time alone could carry the score.",
        np.ones(len(times), bool),
        **offer,
    )


def with_columns(audited: Audited) -> Finding | None:
    plan, variables = audited.plan, dict(_variables(audited))
    found = {name: _association(audited, values) for name, values in variables.items()}
    names = [name for name, each in found.items() if _is_strong(each, audited, len(found))]
    if not names:
        return None
    names.sort(key=lambda name: -found[name].share)
    controlled = plan.analysis.controls.confounds if plan.analysis.controls else []
    shares = [f"“{name}” ({found[name].share:.0%}{' of its variance' * (name == names[0])})" for name in names]
    return audited.confound(
        "goes_with_column",
        f"{audited.what} goes with {format_list(shares, 5)}.",
        "The score may then reflect that. A control shows what it alone would give. To take it out, choose it under "
        "“Confounds”, or balance the classes within its levels.",
        _in_highest_class(audited, variables[names[0]]),
        columns=names[:5],
        offer="controls" if can_control(plan) and not set(names[:5]) <= set(controlled) else None,
    )


def _is_strong(found: Association, audited: Audited, n_tried: int = 1) -> bool:
    return found.share >= _LEAST_SHARE and found.p < _FALSE_ALARMS / (n_tried * len(audited.plan.designs))


def _runs_in_one_order(audited: Audited, times: Values) -> int:
    """Their number, or 0 if the order varies. A run that lacks some samples does not count either way."""
    labels, order = audited.design.labels, np.lexsort((times, audited.runs))
    runs = np.split(order, np.flatnonzero(np.diff(audited.runs[order])) + 1)
    [(usual, _)] = Counter(tuple(np.sort(labels[run])) for run in runs).most_common(1)
    whole = np.array([run for run in runs if tuple(np.sort(labels[run])) == usual])
    if len(set(usual)) < 2 or 2 * len(whole) <= len(runs) or len(whole) < 2 or np.ptp(labels[whole], axis=0).any():
        return 0
    # Where each regressor has trials all over its run, their centres can fall into one order by chance.
    regressors = audited.plan.dataset.info.regressors
    spread = np.mean([regressors[row].spread for row in audited.design.samples]) if regressors else 0
    places = times[whole] - times[whole].mean(axis=1, keepdims=True)
    span = np.ptp(places, axis=1).min()
    is_one_sequence = places.std(axis=0).max() < span / 50
    return len(whole) if span > spread * (not audited.plan.columns.has("onset")) or is_one_sequence else 0


def _variables(audited: Audited) -> Iterator[tuple[str, Values]]:
    """The columns that the analysis does not speak of, and that do more than describe the conditions."""
    plan, design, rows = audited.plan, audited.design, audited.design.samples
    analysis, settings, columns = plan.analysis, plan.analysis.design, plan.columns
    own = [*_BOOKKEEPING, *(analysis.target or []), *analysis.confounds, *analysis.columns, *settings.train]
    own += [*settings.test, settings.group, settings.generalise_over or "", analysis.class_column or ""]
    own += [settings.balance_within or "", *(getattr(model, "column", "") for model in _model_rdms(audited))]
    for name in (name for name in columns.names if name.casefold() not in map(str.casefold, own)):
        with suppress(InputError):  # numbers with a slip: the column may never be used
            known = rows[~columns.lack_values([name], rows)]
            if 2 * len(known) < len(rows):
                continue
            levels, labels = columns.levels(name, known).codes, design.labels[np.isin(rows, known)]
            conditions = columns.levels("condition", known).codes
            if is_constant_within(levels, conditions) and is_constant_within(labels, conditions):
                continue
            names_stimuli = levels.max() >= _MOST_LEVELS or is_constant_within(labels, levels)
            if columns.holds_numbers(name, rows) or not names_stimuli:
                yield name, columns.variable(name, rows)


def _model_rdms(audited: Audited) -> list[Any]:
    similarity = audited.plan.analysis.similarity
    return similarity.models if similarity else []


def _association(audited: Audited, values: Values) -> Association:
    """Over units that are independent: subjects or runs if each has one label, and else streaks within runs."""
    known = ~np.isnan(values[:, 0]) & _one_for_each_trial(audited)
    if not known.any():
        return Association(0, 1)
    labels, strata = audited.design.labels[known], np.zeros(known.sum(), np.intp)
    wholes = (units[known] for units in (_subjects(audited), audited.runs))
    if (units := next((each for each in wholes if is_constant_within(labels, each)), None)) is None:
        units, strata = _streaks(audited)[known], audited.runs[known]
    _, firsts, units = np.unique(units, return_index=True, return_inverse=True)
    return association(means_within(values[known], units), audited.design.regressors[known][firsts], strata[firsts])


def _association_with_time(audited: Audited, times: Values) -> Association:
    """Only runs have orders of their own, so the p is of each class's mean time in each."""
    design, runs = audited.design, audited.runs
    of_samples = association(times, design.regressors, runs)
    if not design.classes:
        return of_samples
    _, firsts, cells = np.unique(runs * len(design.classes) + design.labels, return_index=True, return_inverse=True)
    return replace(of_samples, p=association(means_within(times, cells), design.regressors[firsts], runs[firsts]).p)


def _streaks(audited: Audited) -> NDArray[np.intp]:
    """Samples with one label that follow each other, such as the volumes of a block, share a number."""
    numbers = np.arange(len(audited.runs))
    if audited.times is not None:
        order = np.lexsort((audited.times, audited.runs))
        is_new = (np.diff(audited.runs[order]) != 0) | (np.diff(audited.design.labels[order]) != 0)
        numbers[order] = np.cumsum([0, *is_new])
    return numbers


def _one_for_each_trial(audited: Audited) -> NDArray[np.bool_]:
    """The time bins of a trial repeat its columns."""
    columns, rows = audited.plan.columns, audited.design.samples
    if not columns.has("bin") or columns.lack_values(["bin"], rows).any():
        return np.ones(len(rows), bool)
    return np.asarray(columns.levels("bin", rows).codes == 0)


def _subjects(audited: Audited) -> NDArray[Any]:
    if audited.plan.analysis.subjects == "together":
        return audited.plan.columns.levels("subject", audited.design.samples).codes
    return np.zeros(len(audited.runs), np.intp)


def _in_highest_class(audited: Audited, values: Values) -> NDArray[np.bool_]:
    design, centred = audited.design, np.nan_to_num(values[:, 0] - np.nanmean(values[:, 0]))
    return design.labels == (centred @ design.regressors).argmax() if design.classes else centred > 0
