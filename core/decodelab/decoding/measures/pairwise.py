"""Measures of the decision values of each pair of classes."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from decodelab.decoding.measures.base import (
    Cells,
    Measure,
    Values,
    class_by_class,
    needs_all_classes,
    needs_all_classes_in_each_fold,
    needs_two_classes,
    prediction_cells,
)
from decodelab.decoding.predictions import Predictions
from decodelab.design.design import Design

_FALSE_ALARM_RATES = np.arange(0, 101, 2)

type PairScore = Callable[[Values, Values], Values]
"""From the (region, sample) decision values of a pair's first and second class to a share for each region."""


def _share_ranked_right(first: Values, second: Values) -> Values:
    # A sample at a time, to stay small for many trials.
    wins = sum(np.sign(first[:, [sample]] - second).mean(axis=1) for sample in range(first.shape[1]))
    return (wins / first.shape[1] + 1) / 2


def _share_signed_right(first: Values, second: Values) -> Values:
    return np.hstack([first > 0, second < 0]).mean(axis=1)


def _mean_signed(first: Values, second: Values) -> Values:
    return np.hstack([first, -second]).mean(axis=1)


def _by_pair(predictions: Predictions, score: PairScore, groups: NDArray[np.intp]) -> Values:
    """(region, pair): the predictions of each group are scored apart, and the groups averaged."""
    total = np.zeros((len(predictions.decisions), len(predictions.design.pairs)))
    for group in np.unique(groups):
        of_class = [(groups == group) & (predictions.true == label) for label in range(len(predictions.design.classes))]
        for pair, (first, second) in enumerate(predictions.design.pairs):
            decisions = predictions.decisions[..., pair]
            total[:, pair] += score(decisions[:, of_class[first]], decisions[:, of_class[second]])
    return total / len(np.unique(groups))


def _mean_over_pairs(predictions: Predictions, score: PairScore, groups: NDArray[np.intp]) -> Values:
    return 100 * _by_pair(predictions, score, groups).mean(axis=1)


def _matrix(predictions: Predictions, score: PairScore) -> Values:
    n = len(predictions.design.classes)
    matrices = np.full((len(predictions.decisions), n, n), np.nan)
    first, second = np.transpose(predictions.design.pairs)
    matrices[:, first, second] = matrices[:, second, first] = 100 * _by_pair(predictions, score, predictions.folds)
    return matrices.reshape(len(matrices), -1)


def _hit_rates(predictions: Predictions) -> Values:
    """At each rate of false alarms, the most hits that a threshold reaches without exceeding it."""
    first, second = (predictions.decisions[:, predictions.true == label, 0] for label in (0, 1))
    thresholds = np.pad(-np.sort(-second, axis=1), [(0, 0), (0, 1)], constant_values=-np.inf)
    allowed = _FALSE_ALARM_RATES * second.shape[1] // 100
    return 100 * np.column_stack([(first > thresholds[:, [count]]).mean(axis=1) for count in allowed])


def _for_each_class(design: Design) -> Cells:
    repeated = {name: np.repeat(column, len(design.classes)) for name, column in prediction_cells(design).items()}
    return repeated | {"class": np.tile(design.classes, len(design.prediction_folds))}


AUC = Measure(
    "auc",
    "AUC",
    "The area under the ROC curve: how often a sample of one class outranks one of the other, within each fold.",
    lambda predictions: _mean_over_pairs(predictions, _share_ranked_right, predictions.folds),
    chance=lambda _design: 50,
    obstacle=needs_all_classes_in_each_fold,
    is_symmetric=True,
)
AUC_POOLED = Measure(
    "auc_pooled",
    "Pooled AUC",
    "The AUC of all folds' decision values together, as in TDT. It tends to be too low.",
    lambda predictions: _mean_over_pairs(predictions, _share_ranked_right, np.zeros_like(predictions.folds)),
    chance=lambda _design: 50,
    obstacle=needs_all_classes,
    is_symmetric=True,
)
PAIRWISE_ACCURACY = Measure(
    "pairwise_accuracy",
    "Pairwise accuracy",
    "The mean accuracy of telling each pair of classes apart. Chance is 50% for any number of classes.",
    lambda predictions: _mean_over_pairs(predictions, _share_signed_right, predictions.folds),
    chance=lambda _design: 50,
    obstacle=needs_all_classes_in_each_fold,
    favours_large_classes=True,
    is_symmetric=True,
)
SIGNED_DECISION_VALUES = Measure(
    "signed_decision_values",
    "Signed decision value",
    "The mean decision value, positive where it is right. Finer than accuracy, but its size depends on the model.",
    lambda predictions: _by_pair(predictions, _mean_signed, predictions.folds).sum(axis=1),
    unit="",
    chance=lambda _design: 0,
    obstacle=needs_all_classes_in_each_fold,
    favours_large_classes=True,
    is_symmetric=True,
)
PAIRWISE_MATRIX = Measure(
    "pairwise_matrix",
    "Pairwise accuracy matrix",
    "The accuracy of telling each class from each other one.",
    lambda predictions: _matrix(predictions, _share_signed_right),
    chance=lambda _design: 50,
    obstacle=needs_all_classes_in_each_fold,
    cells=lambda design: class_by_class(design, "class", "against"),
    plot="matrix",
)
AUC_MATRIX = Measure(
    "auc_matrix",
    "AUC matrix",
    "The AUC of each pair of classes.",
    lambda predictions: _matrix(predictions, _share_ranked_right),
    chance=lambda _design: 50,
    obstacle=needs_all_classes_in_each_fold,
    cells=lambda design: class_by_class(design, "class", "against"),
    plot="matrix",
)
ROC = Measure(
    "roc",
    "ROC curve",
    "Hits against false alarms as the threshold moves, over all folds. The first class is the signal.",
    _hit_rates,
    obstacle=needs_two_classes,
    cells=lambda _design: {"false_alarms": _FALSE_ALARM_RATES},
    plot="roc",
)
DECISION_VALUES = Measure(
    "decision_values",
    "Decision values",
    "Of each test sample. With two classes, positive means the first; with more, it is the support for the true class.",
    lambda predictions: (
        predictions.support[:, range(len(predictions.true)), predictions.true]
        if len(predictions.design.classes) > 2
        else predictions.decision_values
    ),
    unit="",
    cells=prediction_cells,
    plot="strips",
)
PROBABILITIES = Measure(
    "probabilities",
    "Class probabilities",
    "How likely the model takes each class to be, for each test sample. They are not calibrated.",
    lambda predictions: 100 * predictions.probabilities.reshape(len(predictions.decisions), -1),
    cells=_for_each_class,
    plot="strips",
    needs="log_odds",
)
