"""The test predictions of many regions, from which every measure is computed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp, softmax

from decodelab.decoding.fits import Fits
from decodelab.design.design import Design
from decodelab.regions.base import Block


@dataclass(frozen=True)
class Predictions:
    design: Design
    decisions: NDArray[np.float64]
    """(region, prediction, pair); in a regression, (region, prediction, 1)."""
    fits: Fits | None = None
    """Absent inside a nested search."""

    def of_folds(self, folds: NDArray[np.intp]) -> Predictions:
        """`folds` must ascend."""
        if len(folds) == self.design.n_folds:
            return self
        design = self.design.of_folds(folds)
        decisions = self.decisions[:, np.isin(self.folds, folds)]
        return Predictions(design, decisions, self.fits and self.fits.of_folds(design, folds))

    @property
    def block(self) -> Block:
        assert self.fits
        return self.fits.block

    @property
    def folds(self) -> NDArray[np.intp]:
        return self.design.prediction_folds

    @cached_property
    def true(self) -> NDArray[Any]:
        return self.design.labels[self.design.prediction_samples]

    @cached_property
    def is_undefined(self) -> NDArray[np.bool_]:
        """The regions in which the model gave no number."""
        return np.any(np.isnan(self.decisions[..., 0]), axis=1)

    @cached_property
    def predicted(self) -> NDArray[Any]:
        """(region, prediction): a value, or the class with most votes; of tied ones, that with most `support`."""
        if not self.design.classes:
            return self.decisions[..., 0]
        if len(self.design.classes) == 2:
            return (self.decisions[..., 0] <= 0).astype(np.intp)
        from decodelab.kernels.votes import elect

        by_prediction = np.ascontiguousarray(self.decisions).reshape(-1, len(self.design.pairs))
        return elect(by_prediction, len(self.design.classes)).reshape(self.decisions.shape[:2])

    @cached_property
    def support(self) -> NDArray[np.float64]:
        """(region, prediction, class): the sum of a class's decision values, each signed in its favour."""
        return self.decisions @ self.design.sides

    @property
    def decision_values(self) -> NDArray[np.float64]:
        """(region, prediction): the support for the first of two classes, or for the predicted one of several."""
        if len(self.design.classes) <= 2:
            return self.decisions[..., 0]
        return np.take_along_axis(self.support, self.predicted[..., None], axis=-1)[..., 0]

    @cached_property
    def recall(self) -> NDArray[np.float64]:
        """(region, class): the share of a class's test samples that were predicted correctly."""
        of_class = self.true[:, None] == np.arange(len(self.design.classes))
        return (self.predicted == self.true) @ of_class.astype(float) / of_class.sum(axis=0)

    @property
    def n_hits(self) -> NDArray[np.intp]:
        """(prediction,): the regions in which it is right, of those with a score."""
        return np.count_nonzero((self.predicted == self.true)[~self.is_undefined], axis=0)

    @property
    def only_answer(self) -> NDArray[np.int16]:
        """(region,): the class that every test sample was given, or −1."""
        is_constant = (self.predicted == self.predicted[:, :1]).all(axis=1) & ~self.is_undefined
        return np.where(is_constant, self.predicted[:, 0], -1).astype(np.int16)

    @property
    def probabilities(self) -> NDArray[np.float64]:
        """(region, prediction, class), from pairwise log odds (Price et al. 1994). The softmax, if they agree."""
        first, second = np.transpose(self.design.pairs)
        odds_against = np.zeros((*self.decisions.shape[:2], *self.design.sides.shape[1:] * 2))
        odds_against[..., first, second], odds_against[..., second, first] = -self.decisions, self.decisions
        return softmax(-logsumexp(odds_against, axis=-1), axis=-1)
