from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm
from sklearn import metrics

from decodelab.analysis.catalogue import MEASURES
from decodelab.decoding.predictions import Predictions
from decodelab.design.design import Design, Fold


def predictions_of(labels, runs, decisions):
    test = np.array([np.array(runs) == run for run in np.unique(runs)])
    classes = [str(label) for label in np.unique(labels)]
    folds = [Fold(~tested, tested) for tested in test]
    design = Design("", classes, "", np.arange(len(labels)), np.array(labels), np.array(runs), folds, True)
    return Predictions(design, np.array(decisions, float))


@given(st.integers(0, 2**32), st.integers(2, 5))
def test_measures_are_scikit_learns(seed, n_classes):
    rng = np.random.default_rng(seed)
    by_run = [np.append(np.arange(n_classes), rng.integers(n_classes, size=rng.integers(5))) for _ in range(3)]
    true, runs = np.concatenate(by_run), np.repeat(range(3), [len(labels) for labels in by_run])
    pairs = list(combinations(range(n_classes), 2))
    decisions = rng.integers(-3, 3, (2, len(true), len(pairs))) + 0.5  # coarse, so that some are tied
    predictions = predictions_of(true, runs, decisions)
    predicted, values = predictions.predicted[1], decisions[1]

    def over_pairs(score, samples):
        chosen = [samples & np.isin(true, pair) for pair in pairs]
        return np.mean([score(true[chosen[p]] == pair[0], values[chosen[p], p]) for p, pair in enumerate(pairs)])

    def right_sign(is_first, values):
        return metrics.accuracy_score(is_first, values > 0)

    accuracy, balanced = metrics.accuracy_score(true, predicted), metrics.balanced_accuracy_score(true, predicted)
    expected = {
        "accuracy": accuracy,
        "accuracy_minus_chance": accuracy - 1 / n_classes,
        "balanced_accuracy": balanced,
        "balanced_accuracy_minus_chance": balanced - 1 / n_classes,
        "confusion_matrix": metrics.confusion_matrix(true, predicted, normalize="true").ravel(),
        "class_accuracy": metrics.recall_score(true, predicted, average=None),
        "auc": np.mean([over_pairs(metrics.roc_auc_score, runs == run) for run in range(3)]),
        "auc_pooled": over_pairs(metrics.roc_auc_score, runs >= 0),
        "pairwise_accuracy": np.mean([over_pairs(right_sign, runs == run) for run in range(3)]),
    }
    if n_classes == 2:
        expected["sensitivity"], expected["specificity"] = metrics.recall_score(true, predicted, average=None)
    for name, share in expected.items():
        np.testing.assert_allclose(MEASURES[name].score(predictions)[1], 100 * share, atol=1e-9, err_msg=name)


def test_dprime_stays_finite_at_perfect_rates():
    predictions = predictions_of([0, 1, 0, 1], [1, 1, 2, 2], [[[1], [-1], [1], [1]]])
    assert MEASURES["dprime"].score(predictions)[0] == pytest.approx(norm.ppf(0.999) - norm.ppf(0.5))


def test_votes_come_first_and_a_tie_goes_to_the_largest_sum():
    # The pairs are 0 against 1, 0 against 2, and 1 against 2.
    outvoted, circle, other_circle = [0.1, 0.1, 9], [1, -3, 1], [1, -1, 3]
    predictions = predictions_of([0, 1, 2], [1, 1, 2], [[outvoted, circle, other_circle]])
    assert predictions.predicted.tolist() == [[0, 2, 1]]
