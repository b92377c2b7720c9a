"""Balancing by repeated subsampling."""

import zlib
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from decodelab.design.columns import Columns
from decodelab.design.design import Design, Fold, Mask, require_size
from decodelab.design.settings import DesignSettings
from decodelab.findings import make_input_error


def subsampled(design: Design, settings: DesignSettings, columns: Columns) -> list[Fold]:
    if not design.classes:
        raise make_input_error(
            "nothing_to_balance", "A regression has no classes to subsample.", "Choose another balancing."
        )
    require_size(design.n_folds * settings.subsamples, len(design.samples))
    levels = np.zeros(len(design.samples), np.intp)
    if settings.balance_within:
        levels[design.is_used] = columns.levels(settings.balance_within, design.samples[design.is_used]).codes

    folds = []
    for fold in design.folds:
        trains = list(_draws(design, fold.train, levels, settings))
        tests = _draws(design, fold.test, levels, settings) if settings.balance_test else [fold.test] * len(trains)
        if settings.balance_within and not trains[0].any():
            raise make_input_error(
                "nothing_to_balance",
                f"No level of “{settings.balance_within}” has training samples of every class.",
                "Balance within a column of a few levels that the classes share, or regress it out as a confound.",
            )
        folds += [replace(fold, train=train, test=test) for train, test in zip(trains, tests, strict=True)]
    return folds


def _draws(design: Design, among: Mask, levels: NDArray[np.intp], settings: DesignSettings) -> Iterator[Mask]:
    """Each draw takes, of every class in every level, as many as the level's smallest class has."""
    n_classes, candidates = len(design.classes), np.flatnonzero(among)
    cells = levels[candidates] * n_classes + design.labels[candidates]
    sizes = np.bincount(cells, minlength=(levels.max() + 1) * n_classes)
    quotas = sizes.reshape(-1, n_classes).min(axis=1).repeat(n_classes)
    is_within_quota = np.arange(len(cells)) < np.repeat(sizes.cumsum() - sizes + quotas, sizes)

    # Seeded by content, so that sets which train on the same samples also draw the same.
    rng = np.random.default_rng([settings.seed, zlib.crc32(design.samples[among].astype("<i8").tobytes())])
    uses = np.zeros(len(candidates))
    _, parts, part_sizes = np.unique(
        cells * len(among) + design.groups[candidates], return_inverse=True, return_counts=True
    )
    for _ in range(settings.subsamples):
        # Runs take turns, so that a draw does not tie a class to some of them.
        rank_in_run = (
            np.argsort(np.lexsort((rng.random(len(uses)), uses, parts))) - (part_sizes.cumsum() - part_sizes)[parts]
        )
        turns = (rank_in_run + rng.random(len(uses))) / part_sizes[parts]
        least_used = np.lexsort((turns, uses, cells))[is_within_quota]
        uses[least_used] += 1
        draw = np.zeros(len(among), bool)
        draw[candidates[least_used]] = True
        yield draw
