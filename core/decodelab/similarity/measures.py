"""Measures of RDMs, and of a MANOVA."""

from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

from decodelab.decoding.measures.base import Cells, Measure
from decodelab.design.design import Design
from decodelab.similarity.comparison import COMPARISON_LABELS
from decodelab.similarity.effects import effect_names
from decodelab.similarity.items import Items
from decodelab.similarity.models import model_names
from decodelab.similarity.settings import Manova, Similarity


def pair_cells(between: str, design: Design) -> Cells:
    items = Items.of(design, between)
    return {side: np.array(items.names)[own] for side, own in zip(("first", "second"), items.pairs, strict=True)}


_OF_RDMS: dict[str, Any] = {"unit": "", "predicts": "distances", "needs": "nothing"}
_SCORE: dict[str, Any] = _OF_RDMS | {"chance": lambda _design: 0}
_OF_EFFECTS: dict[str, Any] = _SCORE | {"predicts": "effects"}
_MATRIX: dict[str, Any] = _OF_RDMS | {"cells": partial(pair_cells, "conditions")}

MODEL_FIT = Measure(
    "model_fit", "Model fit", "How well a model RDM fits the distances.", attrgetter("model_fits"), **_SCORE
)
MEAN_DISTANCE = Measure(
    "mean_distance",
    "Mean distance",
    "Over all pairs of conditions. Only the crossnobis distance is 0 on average where they do not differ.",
    attrgetter("mean_distance"),
    is_symmetric=True,
    **_SCORE,
)
LDT = Measure(
    "ldt",
    "Linear-discriminant t",
    "The t test between two conditions' test samples, projected on what separates them in training. "
    "The mean over folds and pairs.",
    attrgetter("mean_t"),
    is_symmetric=True,
    **_SCORE,
)
RDM = Measure("rdm", "RDM", "The distance between each two conditions.", attrgetter("distances"), plot="rdm", **_MATRIX)
LDT_MATRIX = Measure(
    "ldt_matrix",
    "Linear-discriminant t of each pair",
    "The mean over folds.",
    attrgetter("t_values"),
    plot="rdm",
    **_MATRIX,
)
DISTINCTNESS = Measure(
    "distinctness",
    "Pattern distinctness",
    "The variance that an effect explains in the patterns, relative to that of the noise. 0 on average without one.",
    attrgetter("values"),
    **_OF_EFFECTS,
)
STANDARDISED_DISTINCTNESS = Measure(
    "standardised_distinctness",
    "Standardised distinctness",
    "Divided by the root of the number of voxels, so that it varies alike in full and clipped spheres.",
    attrgetter("standardised"),
    **_OF_EFFECTS,
)


def _no_chance(_design: Design) -> None:
    return None


def of_similarity(measure: Measure, settings: Similarity) -> list[Measure]:
    """What a measure of the catalogue amounts to under these settings."""
    if measure is MODEL_FIT:
        help = f"{COMPARISON_LABELS[settings.comparison]} of the distances with the model's."
        if settings.comparison == "regression":
            help = "The model's standardised slope in a regression of the distances on all models."
        # Distances that are always positive have a positive cosine with any model.
        is_centred = settings.comparison != "cosine" or settings.distance == "crossnobis"
        fit = replace(measure, help=help, chance=measure.chance if is_centred else _no_chance)
        return fit.for_each(model_names(settings.models)) or [measure]
    if measure is MEAN_DISTANCE and settings.distance != "crossnobis":
        return [replace(measure, chance=_no_chance)]
    if measure is RDM and settings.between == "samples":
        help = "The distance between each two samples that some fold has on different sides."
        return [replace(measure, help=help, cells=partial(pair_cells, "samples"))]
    return [measure]


def of_manova(measure: Measure, settings: Manova) -> list[Measure]:
    if measure.predicts != "effects":
        return [measure]
    [first, *_] = members = measure.for_each(effect_names(settings.factors) or [""])
    return members if settings.factors else [replace(measure, score=first.score)]
