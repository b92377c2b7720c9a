"""The models, measures and methods of selection on offer: the built-in ones, then those of installed packages."""

import logging
from collections.abc import Callable
from importlib.metadata import entry_points
from typing import Any, get_args

from decodelab.decoding.measures import counts, of_fits, pairwise, regression
from decodelab.decoding.measures.base import Measure
from decodelab.decoding.models import lda, logistic, naive_bayes, neighbours, prototypes, ridge, svm
from decodelab.decoding.models.base import Model
from decodelab.decoding.steps import selections
from decodelab.decoding.steps.selection import Selection
from decodelab.similarity import measures as similarity

EXTENSIONS: dict[str, str] = {}
"""The version of each package that adds something."""

_ENTRY_POINTS = entry_points()


def _catalogue(group: str, name_of: Callable[[Any], str], built_in: list[Any]) -> dict[str, Any]:
    entries = {name_of(entry): entry for entry in built_in}
    for entry_point in sorted(_ENTRY_POINTS.select(group=f"decodelab.{group}"), key=lambda point: point.name):
        try:
            entry = entry_point.load()
            if (name := name_of(entry)) in entries:
                raise ValueError(f"the name “{name}” is taken")
        except Exception as error:  # one broken package must not stop everyone's analyses
            logging.getLogger(__name__).warning("The extension %s is left out: %r", entry_point.value, error)
            continue
        entries[name] = entry
        if entry_point.dist:
            EXTENSIONS[entry_point.dist.name] = entry_point.dist.version
    return entries


def _literal(field: str) -> Callable[[Any], str]:
    return lambda settings: get_args(settings.model_fields[field].annotation)[0]


MODELS: dict[str, type[Model]] = _catalogue(
    "models",
    _literal("kind"),
    [
        svm.Svm,
        logistic.Logistic,
        lda.Lda,
        naive_bayes.NaiveBayes,
        prototypes.Correlation,
        prototypes.NearestCentroid,
        neighbours.NearestNeighbours,
        svm.Svr,
        svm.NuSvr,
        ridge.Ridge,
    ],
)
SELECTIONS: dict[str, type[Selection]] = _catalogue(
    "selections",
    _literal("method"),
    [selections.FTest, selections.RankTest, selections.Weight, selections.External, selections.RecursiveElimination],
)
MEASURES: dict[str, Measure] = _catalogue(
    "measures",
    lambda measure: measure.name,
    [
        counts.ACCURACY,
        counts.ACCURACY_MINUS_CHANCE,
        counts.BALANCED_ACCURACY,
        counts.BALANCED_ACCURACY_MINUS_CHANCE,
        pairwise.AUC,
        pairwise.AUC_POOLED,
        pairwise.PAIRWISE_ACCURACY,
        pairwise.SIGNED_DECISION_VALUES,
        counts.SENSITIVITY,
        counts.SPECIFICITY,
        counts.DPRIME,
        counts.RESPONSE_BIAS,
        regression.CORRELATION,
        regression.FISHER_Z,
        regression.EXPLAINED_VARIANCE,
        regression.SQUARED_ERROR,
        similarity.MODEL_FIT,
        similarity.MEAN_DISTANCE,
        similarity.LDT,
        similarity.DISTINCTNESS,
        similarity.STANDARDISED_DISTINCTNESS,
        of_fits.N_VOXELS,
        similarity.RDM,
        similarity.LDT_MATRIX,
        counts.CLASS_ACCURACY,
        counts.CONFUSION_MATRIX,
        pairwise.PAIRWISE_MATRIX,
        pairwise.AUC_MATRIX,
        pairwise.ROC,
        pairwise.DECISION_VALUES,
        pairwise.PROBABILITIES,
        regression.PREDICTED_VALUES,
        of_fits.MEAN_ACTIVATION,
        of_fits.PATTERN,
        of_fits.WEIGHTS,
        of_fits.SELECTION_FREQUENCY,
    ],
)
