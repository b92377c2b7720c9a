"""What the GLM or the sample table says of samples, apart from their classes: their noise and their order."""

from contextlib import suppress
from graphlib import CycleError, TopologicalSorter

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from decodelab.datasets.dataset import Dataset
from decodelab.design.columns import Columns
from decodelab.findings import InputError

type Values = NDArray[np.float64]

N_TRIALS = "n_trials"
_FEWEST_TRIALS = 4


def trial_counts(dataset: Dataset, columns: Columns, rows: NDArray[np.intp]) -> Values | None:
    if dataset.info.regressors:
        counts = np.array([dataset.info.regressors[row].n_trials for row in rows], float)
    else:
        counts = np.zeros(len(rows))
        with suppress(InputError):  # there is no such column, or it holds something else
            counts = columns.numbers(N_TRIALS, rows)
    return counts if (counts > 0).all() else None


def design_variances(dataset: Dataset, columns: Columns, rows: NDArray[np.intp]) -> Values | None:
    """Of each sample's noise, in any one unit."""
    if dataset.info.regressors:
        return np.array([dataset.info.regressors[row].variance for row in rows])
    counts = trial_counts(dataset, columns, rows)
    return None if counts is None else 1 / counts


def times_in_run(dataset: Dataset, columns: Columns, rows: NDArray[np.intp]) -> Values | None:
    """Without onsets or a GLM, the table's order counts, unless it may just be sorted."""
    with suppress(InputError):  # onsets that are no numbers
        if (times := columns.times(rows)) is not None:
            return times
    conditions, runs = (pd.factorize(dataset.samples[name].to_numpy()[rows])[0] for name in ("condition", "run"))
    if columns.has("bin") or _may_list_a_factorial(conditions, runs):
        return None
    places = pd.Series(rows).groupby(runs).cumcount().to_numpy()
    order = np.lexsort((places, runs))
    is_step = (np.diff(runs[order]) == 0) & (np.diff(conditions[order]) != 0)
    steps = set(zip(conditions[order][:-1][is_step].tolist(), conditions[order][1:][is_step].tolist(), strict=True))
    sorter = TopologicalSorter[int]()
    for before, after in steps:
        sorter.add(after, before)
    try:
        sorter.prepare()
    except CycleError:  # no one order of conditions fits all runs
        return places.astype(np.float64)
    return None


def _may_list_a_factorial(conditions: NDArray[np.intp], runs: NDArray[np.intp]) -> bool:
    """Each run alike, with a few samples of each condition: one for each context, rather than trials."""
    first, *others = (conditions[runs == run].tolist() for run in np.unique(runs))
    return bool(np.bincount(first).max() < _FEWEST_TRIALS) and all(other == first for other in others)
