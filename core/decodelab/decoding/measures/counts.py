"""Measures that count predicted classes, over the test samples of all folds together."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from decodelab.decoding.measures.base import (
    Measure,
    Values,
    class_by_class,
    needs_all_classes,
    needs_two_classes,
    one_in_classes,
)
from decodelab.decoding.predictions import Predictions

_NO_EFFECT_SIZE = "It is not an effect size: it also grows with the trials, runs and voxels behind it."


def _accuracy(predictions: Predictions) -> Values:
    return 100 * np.mean(predictions.predicted == predictions.true, axis=1)


def _balanced_accuracy(predictions: Predictions) -> Values:
    return 100 * predictions.recall.mean(axis=1)


def _z_of_recall(predictions: Predictions) -> Values:
    """z(hits), and −z(false alarms). TDT's stand-ins keep perfect rates finite."""
    rates = predictions.recall
    return ndtri(np.select([rates == 0, rates == 1], [0.001, 0.999], rates))


def confusion_counts(predictions: Predictions) -> NDArray[np.intp]:
    """(region, true class, predicted class)"""
    n_regions, n = len(predictions.decisions), len(predictions.design.classes)
    cells = (np.arange(n_regions)[:, None] * n + predictions.true) * n + predictions.predicted
    return np.bincount(cells.ravel(), minlength=n_regions * n * n).reshape(n_regions, n, n)


def _confusion_matrix(predictions: Predictions) -> Values:
    counts = confusion_counts(predictions)
    return (100 * counts / counts.sum(axis=2, keepdims=True)).reshape(len(counts), -1)


ACCURACY = Measure(
    "accuracy",
    "Accuracy",
    f"The share of test samples whose class was predicted correctly. {_NO_EFFECT_SIZE}",
    _accuracy,
    chance=one_in_classes,
    favours_large_classes=True,
    is_symmetric=True,
)
ACCURACY_MINUS_CHANCE = Measure(
    "accuracy_minus_chance",
    "Accuracy minus chance",
    f"Accuracy less 100 divided by the number of classes, so that chance is 0. {_NO_EFFECT_SIZE}",
    lambda predictions: _accuracy(predictions) - one_in_classes(predictions.design),
    chance=lambda _design: 0,
    favours_large_classes=True,
    is_symmetric=True,
)
BALANCED_ACCURACY = Measure(
    "balanced_accuracy",
    "Balanced accuracy",
    f"The mean of the classes' own accuracies: fair where classes differ in size. {_NO_EFFECT_SIZE}",
    _balanced_accuracy,
    chance=one_in_classes,
    obstacle=needs_all_classes,
    is_symmetric=True,
)
BALANCED_ACCURACY_MINUS_CHANCE = Measure(
    "balanced_accuracy_minus_chance",
    "Balanced accuracy minus chance",
    f"Balanced accuracy less 100 divided by the number of classes, so that chance is 0. {_NO_EFFECT_SIZE}",
    lambda predictions: _balanced_accuracy(predictions) - one_in_classes(predictions.design),
    chance=lambda _design: 0,
    obstacle=needs_all_classes,
    is_symmetric=True,
)
SENSITIVITY = Measure(
    "sensitivity",
    "Sensitivity",
    "The accuracy on samples of the first class.",
    lambda predictions: 100 * predictions.recall[:, 0],
    chance=one_in_classes,
    obstacle=needs_two_classes,
)
SPECIFICITY = Measure(
    "specificity",
    "Specificity",
    "The accuracy on samples of the second class.",
    lambda predictions: 100 * predictions.recall[:, 1],
    chance=one_in_classes,
    obstacle=needs_two_classes,
)
DPRIME = Measure(
    "dprime",
    "d′",
    "z(hits) − z(false alarms), with the first class as the signal.",
    lambda predictions: _z_of_recall(predictions).sum(axis=1),
    unit="",
    chance=lambda _design: 0,
    obstacle=needs_two_classes,
    is_symmetric=True,
)
RESPONSE_BIAS = Measure(
    "response_bias",
    "Response bias",
    "Signal detection's log β. Above 0, the model prefers the second class.",
    lambda predictions: _z_of_recall(predictions) ** 2 @ np.array([-0.5, 0.5]),
    unit="",
    obstacle=needs_two_classes,
)
CLASS_ACCURACY = Measure(
    "class_accuracy",
    "Accuracy by class",
    "The share of each class's test samples that was predicted correctly.",
    lambda predictions: 100 * predictions.recall,
    chance=one_in_classes,
    obstacle=needs_all_classes,
    cells=lambda design: {"class": design.classes},
)
CONFUSION_MATRIX = Measure(
    "confusion_matrix",
    "Confusion matrix",
    "How often each class was taken for each other one.",
    _confusion_matrix,
    obstacle=needs_all_classes,
    cells=lambda design: class_by_class(design, "true", "predicted"),
    plot="matrix",
)

ACCURACIES = tuple(
    each.name for each in (ACCURACY, ACCURACY_MINUS_CHANCE, BALANCED_ACCURACY, BALANCED_ACCURACY_MINUS_CHANCE)
)
