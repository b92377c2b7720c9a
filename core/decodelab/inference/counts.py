"""Tests of counted predictions. They presume that the predictions are independent, which cross-validation breaks."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc, chdtrc

from decodelab.decoding.measures.counts import confusion_counts
from decodelab.decoding.predictions import Predictions
from decodelab.design.design import Design

_LEAST_EXPECTED = 5


def obstacle(kind: str, design: Design) -> str | None:
    if not design.classes or not design.test.any():
        return "needs predicted classes"
    if (design.test.sum(axis=0) + design.train.any(axis=0) > 1).any():
        return "is not valid here, since samples that one fold tests are used in another fold too"
    counts = design.test_counts.sum(axis=0)
    if kind == "binomial" and not design.has_equal_test_classes:
        return "needs test classes of equal size"
    if kind == "chi_square" and counts.min() < (needed := _LEAST_EXPECTED * len(counts)):
        return f"needs {needed} test samples of each class"
    return None


def p_values(kind: str, predictions: Predictions) -> NDArray[np.float64]:
    counts = confusion_counts(predictions)
    n, n_classes, hits = len(predictions.true), counts.shape[1], np.trace(counts, axis1=1, axis2=2)
    if kind == "binomial":
        p = bdtrc(hits - 1, n, 1 / n_classes)
    else:
        expected = counts.sum(axis=2, keepdims=True) * counts.sum(axis=1, keepdims=True) / n
        p = chdtrc((n_classes - 1) ** 2, ((counts - expected) ** 2 / expected.clip(1e-12)).sum(axis=(1, 2)))
    return np.where(predictions.is_undefined, np.nan, p)
