"""What can be wrong with a design, however it was made."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from decodelab.datasets.dataset import Dataset
from decodelab.design.design import Design, Mask
from decodelab.findings import Finding
from decodelab.phrases import format_list, format_quoted_list


def check_folds(design: Design, dataset: Dataset, accepts_shared_runs: bool) -> Iterator[Finding]:
    yield from _overlap(design, dataset, accepts_shared_runs)
    yield from _untested(design)


def check_training(design: Design) -> Iterator[Finding]:
    """What matters only where a model learns."""
    if not design.test.any():
        message = "No sample is tested, so there are weights and patterns but no score."
        yield Finding(severity="note", code="no_test", message=message)
    yield from [*_missing_classes(design), *_imbalance(design)] if design.classes else _constant_target(design)


def _overlap(design: Design, dataset: Dataset, accepts_shared_runs: bool) -> Iterator[Finding]:
    same_pattern = _on_both_sides(design, np.array(dataset.info.fingerprints))
    same_run = _on_both_sides(design, dataset.samples["run"].to_numpy())
    if same_pattern.any():
        rows = design.samples[same_pattern.any(axis=0)]
        files = dataset.samples["file"].iloc[rows].unique()
        noun = "samples" if len(rows) > 1 else "sample"
        location = format_list(files, 4) if len(files) > 1 else f"{noun} {format_list(rows, 4)}"
        yield Finding(
            severity="error",
            code="sample_on_both_sides",
            message=f"The same pattern is both trained on and tested in {name_folds(design, same_pattern)}: "
            f"see {location}.",
            remedy="Keep each sample on one side."
            if (design.train & design.test).any()
            else "Check that no image or run was entered twice.",
            **_cells(design, same_pattern),
        )
    elif same_run.any():
        yield Finding(
            severity="warning" if accepts_shared_runs else "error",
            code="run_on_both_sides",
            message=f"Samples of one run are both trained on and tested in {name_folds(design, same_run)}.",
            remedy="They share their noise, which can raise scores."
            if accepts_shared_runs
            else "They share their noise, which can raise scores. Keep each run on one side, "
            "or acknowledge it (allow_shared_runs).",
            is_acknowledged=accepts_shared_runs,
            **_cells(design, same_run),
        )


def _on_both_sides(design: Design, keys: NDArray[Any]) -> Mask:
    """(fold, sample): where a sample's key occurs among both the training and the test samples."""
    _, groups = np.unique(keys[design.samples], return_inverse=True)
    trained, tested = np.zeros((2, design.n_folds, groups.max() + 1), bool)
    for seen, side in ((trained, design.train), (tested, design.test)):
        folds, samples = np.nonzero(side)
        seen[folds, groups[samples]] = True
    return (trained & tested)[:, groups] & (design.train | design.test)


def _untested(design: Design) -> Iterator[Finding]:
    untested = _whole_folds(design, ~np.any(design.test, axis=1))
    if untested.any() and not untested.all():
        yield Finding(
            severity="error",
            code="no_test",
            message=f"Nothing is tested in {name_folds(design, untested)}.",
            remedy="Give it test samples, or remove it.",
            **_cells(design, untested),
        )


def _constant_target(design: Design) -> Iterator[Finding]:
    constant = _whole_folds(design, np.array([len(set(design.labels[train])) < 2 for train in design.train]))
    if constant.any():
        yield Finding(
            severity="error",
            code="constant_target",
            message=f"“{design.target}” does not vary among the training samples of {name_folds(design, constant)}.",
            remedy="Choose another column, or other folds.",
            **_cells(design, constant),
        )


def _missing_classes(design: Design) -> Iterator[Finding]:
    untrained = (design.train_counts == 0)[:, design.labels]
    untested = ((design.test_counts == 0) & design.test.any(axis=1, keepdims=True))[:, design.labels]
    if absent := [name for label, name in enumerate(design.classes) if label not in design.labels]:
        yield Finding(
            severity="error",
            code="class_not_trained",
            message=f"No sample of {format_quoted_list(absent)} is left.",
            remedy="Remove the class, or use more of the samples.",
        )
    elif untrained.any():
        yield Finding(
            severity="error",
            code="class_not_trained",
            message=f"There is no training sample of {_classes(design, untrained)} in {name_folds(design, untrained)}.",
            remedy="Each class must occur outside what a fold holds out. Remove it, or add conditions to it.",
            **_cells(design, untrained),
        )
    elif untested.any():
        yield Finding(
            severity="warning",
            code="class_not_tested",
            message=f"There is no test sample of {_classes(design, untested)} in {name_folds(design, untested)}.",
            remedy="If classes go with runs, a model can tell the runs apart instead, or score far below chance. "
            "Stratified folds hold out all classes alike.",
            **_cells(design, untested),
        )


def _imbalance(design: Design) -> Iterator[Finding]:
    counts = design.train_counts
    unequal = (np.ptp(counts, axis=1) > 0)[:, None] & design.train
    if not unequal.any() or not counts.all():
        return
    worst = counts[np.argmax(counts.max(axis=1) / counts.min(axis=1))]
    message = (
        f"Training classes differ in size in {name_folds(design, unequal)}: at worst {worst.max()} samples of "
        f"“{design.classes[worst.argmax()]}” against {worst.min()} of “{design.classes[worst.argmin()]}”."
    )
    yield Finding(
        severity="note" if design.weighs_classes else "warning",
        code="unequal_classes",
        message=message,
        remedy="Class weights make up for it."
        if design.weighs_classes
        else "The model will lean towards the larger class. Weigh the classes equally.",
        **_cells(design, unequal),
    )


def _whole_folds(design: Design, folds: Mask) -> Mask:
    return np.broadcast_to(folds[:, None], design.train.shape)


def _cells(design: Design, cells: Mask) -> dict[str, Any]:
    folds = [design.folds[fold].number for fold in np.flatnonzero(cells.any(axis=1))]
    return {"samples": design.samples[cells.any(axis=0)].tolist(), "folds": folds}


def _classes(design: Design, cells: Mask) -> str:
    return format_quoted_list(design.classes[label] for label in np.unique(design.labels[cells.any(axis=0)]))


def name_folds(design: Design, marked: Mask) -> str:
    """The folds in which something is marked, in words."""
    folds = [design.folds[fold] for fold in np.flatnonzero(marked.reshape(design.n_folds, -1).any(axis=1))]
    if len(folds) == 1:
        return f"fold {folds[0].number + 1}" + f" (which tests {folds[0].name})" * bool(folds[0].name)
    return "every fold" if len(folds) == design.n_folds else f"folds {format_list(fold.number + 1 for fold in folds)}"
