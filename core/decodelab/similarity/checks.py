"""What can be wrong with a similarity analysis or a MANOVA, given its design."""

from collections.abc import Iterator

import numpy as np

from decodelab.design.checks import name_folds
from decodelab.findings import Finding, error
from decodelab.phrases import format_count, format_list, format_quoted_list
from decodelab.similarity.comparison import FEWEST_CELLS, normalised
from decodelab.similarity.manova import ManovaMethod
from decodelab.similarity.models import model_names
from decodelab.similarity.rdms import Folds, RdmMethod

_ALIKE = 0.9
# Nearer to as many voxels as degrees of freedom, distinctness is mostly noise.
_MOST_VOXELS_PER_DOF = 0.9
_MOST_SCATTER_VALUES = 100_000_000


def check_rdms(method: RdmMethod, folds: Folds) -> Iterator[Finding]:
    """Of one set of folds."""
    design, distance = method.design, method.settings.distance
    is_estimated = method.counts(folds) > 0
    if distance == "crossnobis" and not design.test.any():
        message = "The crossnobis distance needs runs to be held out."
        yield error("no_test", message, "Choose a cross-validation, or another distance.")
    elif distance == "given" and design.test.any():
        yield error("bad_setting", "Uploaded RDMs cannot be cross-validated.", "Hold out no run (folds: none).")
    elif not is_estimated.any():
        needed = "both conditions among its training and its test samples" if distance == "crossnobis" else "two sides"
        yield error("no_distance", f"No distance can be had: each needs a fold with {needed}.", "Choose other folds.")
    else:
        yield from _of_pairs(method, is_estimated)
        yield from _of_t(method, folds)
        if len(method.models):
            yield from _of_models(method, folds, int(is_estimated.sum()))


def _of_pairs(method: RdmMethod, is_estimated: np.ndarray) -> Iterator[Finding]:
    settings, items = method.settings, method.items
    if not method.design.test.any() and settings.distance != "given":
        yield Finding(
            severity="warning",
            code="pairs_within_runs",
            message="No run is held out, so patterns of one run are compared with each other.",
            remedy="They share noise, the more the closer in time. Unless the order of conditions was random, "
            "that alone can make a model fit.",
        )
    if settings.between == "conditions" and not is_estimated.all():
        first, second = (items.names[side[~is_estimated][0]] for side in items.pairs)
        yield Finding(
            severity="warning",
            code="missing_distances",
            message=f"Without a distance, and left out: {format_count((~is_estimated).sum(), 'pair')}, "
            f"such as “{first}” and “{second}”.",
            remedy="No fold has them in different runs on its two sides.",
        )


def _of_t(method: RdmMethod, folds: Folds) -> Iterator[Finding]:
    if method.wants_t and method.settings.distance != "crossnobis":
        yield error("undefined_measure", "The linear-discriminant t goes with crossnobis.", "Choose that distance.")
    elif method.wants_t and not any(method.sides[fold].t_tests for fold in folds):
        yield error(
            "undefined_measure",
            "The linear-discriminant t needs several test samples of each condition within one fold.",
            "Cross-validate by odd and even runs, of six or more. Or estimate a pattern for each trial.",
        )


def _of_models(method: RdmMethod, folds: Folds, n_estimated: int) -> Iterator[Finding]:
    comparison, names = method.settings.comparison, model_names(method.settings.models)
    models = method.models[:, method.compared(folds)]
    n_cells = models.shape[1]
    if n_cells < max(FEWEST_CELLS, len(names) + 2 if comparison == "regression" else 0):
        message = f"There {'is' if n_cells == 1 else 'are'} only {format_count(n_cells, 'distance')} to fit models to."
        yield error("bad_model", message, "Choose more conditions.")
        return
    if n_cells < n_estimated:
        message = (
            f"Left out of every fit: {format_count(n_estimated - n_cells, 'pair')} that some model has no value for."
        )
        yield Finding(severity="note", code="pairs_without_model", message=message)
    if flat := [name for name, own in zip(names, normalised(models, comparison), strict=True) if np.isnan(own).any()]:
        message = f"The model RDM {format_quoted_list(flat)} gives every pair the same distance."
        yield error("bad_model", message, "Make some pairs differ from others, or remove it.")
        return
    centred = np.nan_to_num(normalised(models, "pearson"))
    if comparison == "regression" and np.linalg.matrix_rank(centred, tol=1e-6) < len(names):
        message = "One model RDM is a sum of the others, so a regression cannot tell them apart."
        yield error("bad_model", message, "Remove one, or compare by correlation.")
    elif alike := np.argwhere(np.triu(np.abs(centred @ centred.T), 1) > _ALIKE).tolist():
        pairs = format_list((format_quoted_list([names[first], names[second]]) for first, second in alike), 3)
        message = f"These model RDMs correlate by more than {_ALIKE}: {pairs}."
        yield Finding(
            severity="warning", code="alike_models", message=message, remedy="Data will hardly tell them apart."
        )


def check_manova(method: ManovaMethod, folds: Folds) -> Iterator[Finding]:
    design, dataset = method.design, method.source.dataset
    if lacking := [run for run in method.all_runs if run not in method.runs]:
        cell = method.effects.cells[method.members(lacking[0]).any(axis=1).argmin()]
        runs = dataset.samples["run"].iloc[[run.samples[0] for run in lacking]]
        yield Finding(
            severity="warning",
            code="incomplete_runs",
            message=f"Left out: run {format_list(runs)}, which must have every cell and lacks “{cell}” or another.",
            samples=[int(row) for run in lacking for row in np.intersect1d(run.samples, design.samples)],
        )
    is_split = np.any((method.shares > 0) & ~method.sides | method.sides[0] & method.sides[1], axis=(0, 2))
    if is_split.any():
        message = f"A MANOVA holds out whole runs, but a run is divided in {name_folds(design, is_split)}."
        yield error("divided_run", message, "Leave one run out, with all of its samples.")
    elif not method.is_defined[folds].any():
        message = "A MANOVA needs two runs or more that have every cell, and one of them held out."
        yield error("no_test", message, "Leave one run out, and choose conditions that all runs have.")
    else:
        yield from _of_region_sizes(method)


def _of_region_sizes(method: ManovaMethod) -> Iterator[Finding]:
    regions, dof = method.source.regions, method.training_dof[method.is_defined].min()
    largest = regions.block(range(len(regions))).sizes.max() if regions.names else regions.typical_size
    most = int(min(_MOST_VOXELS_PER_DOF * dof - 2, np.sqrt(_MOST_SCATTER_VALUES / method.design.n_folds)))
    if largest > most:
        yield error(
            "too_many_voxels",
            f"A region has {largest:,} voxels. With {dof:,.0f} degrees of freedom in training, "
            f"a MANOVA can take {max(most, 0):,}.",
            "Use a smaller radius or smaller ROIs. The crossnobis distance works at any size.",
        )
