"""Measures of predicted numbers."""

import numpy as np

from decodelab.decoding.measures.base import Measure, Values, prediction_cells
from decodelab.decoding.models.prototypes import fisher_z
from decodelab.decoding.predictions import Predictions
from decodelab.design.checks import name_folds
from decodelab.design.design import Design

# Predictions that vary less than this share of the target's variation are constant to the solvers' precision.
_CONSTANT = 1e-5


def _mean_fisher_z(predictions: Predictions) -> Values:
    by_fold = []
    for fold in range(predictions.design.n_folds):
        own = predictions.folds == fold
        true, predicted = predictions.true[own], predictions.predicted[:, own]
        true, predicted = true - true.mean(), predicted - predicted.mean(axis=1, keepdims=True)
        spread, true_spread = np.linalg.norm(predicted, axis=1), np.linalg.norm(true)
        by_fold.append(
            fisher_z(predicted @ true / (np.where(spread > _CONSTANT * true_spread, spread, np.nan) * true_spread))
        )
    return np.mean(by_fold, axis=0)


def _needs_varied_folds(design: Design) -> str | None:
    lacking = np.array([test.sum() < 3 or np.ptp(design.labels[test]) == 0 for test in design.test])
    if lacking.any():
        return f"needs three or more test samples with different targets, unlike {name_folds(design, lacking)}"
    return None


def _squared_error(predictions: Predictions) -> Values:
    return np.mean((predictions.predicted - predictions.true) ** 2, axis=1)


def _explained_variance(predictions: Predictions) -> Values:
    design = predictions.design
    training_means = design.train @ design.labels / design.train.sum(axis=1)
    guessing = np.mean((training_means[predictions.folds] - predictions.true) ** 2)
    return 100 * (1 - _squared_error(predictions) / (guessing or np.nan))


CORRELATION = Measure(
    "correlation",
    "Correlation",
    "Pearson's r of predicted and true values within each fold, averaged through Fisher's z.",
    lambda predictions: np.tanh(_mean_fisher_z(predictions)),
    unit="",
    chance=lambda _design: 0,
    obstacle=_needs_varied_folds,
    predicts="values",
    average=lambda correlations: np.tanh(np.mean(fisher_z(np.array(correlations)), axis=0)),
)
FISHER_Z = Measure(
    "fisher_z",
    "Fisher's z",
    "The mean of the folds' z-transformed correlations, which suits group statistics better than r.",
    _mean_fisher_z,
    unit="",
    chance=lambda _design: 0,
    obstacle=_needs_varied_folds,
    predicts="values",
)
EXPLAINED_VARIANCE = Measure(
    "explained_variance",
    "Explained variance",
    "How much smaller the squared error is than that of guessing the training mean. Noise gives less than 0.",
    _explained_variance,
    chance=lambda _design: 0,
    predicts="values",
)
SQUARED_ERROR = Measure(
    "squared_error",
    "Mean squared error",
    "In the target's unit, squared. Lower is better.",
    _squared_error,
    unit="",
    predicts="values",
)
PREDICTED_VALUES = Measure(
    "predicted_values",
    "Predicted against true",
    "Each test sample's prediction.",
    lambda predictions: predictions.predicted,
    unit="",
    predicts="values",
    cells=prediction_cells,
    plot="scatter",
)
