"""Validation of the chance level that the user gives for maps from another tool."""

import re
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from decodelab.findings import make_input_error
from decodelab.group.scores import Scores

_MINUS_CHANCE_NAME = re.compile(r"minus.?chance", re.IGNORECASE)
_MIN_VOXELS_FOR_SIGN = 100
_REMEDY = (
    "Give the chance level in the unit of the maps (scores.chance): for two classes 0.5 for proportions, 50 for "
    "percentages, or 0 for maps of accuracy minus chance."
)


def require_chance_unit(subjects: Mapping[str, Scores]) -> None:
    """Raise `InputError` if the maps cannot be in the unit of their chance level. Results know their own level."""
    maps = [scores for scores in subjects.values() if scores.map_file]
    if not maps or (chance := maps[0].measure.chance) is None:
        return
    extremes, value_count = [], 0
    for scores in maps:
        values = _sample_values(scores)
        if not len(values):
            continue
        # Percentiles ignore the overshoot of spline interpolation.
        low, high = np.percentile(values, [1, 99])
        if problem := _find_unit_conflict(chance, low, high, scores):
            message = f"chance={chance:g} does not fit {scores.map_file}, with scores from {low:.3g} to {high:.3g}: "
            raise make_input_error("chance_unit", f"{message}{problem}.", _REMEDY)
        extremes.append((values.min(), values.max()))
        value_count += len(values)
    if value_count < _MIN_VOXELS_FOR_SIGN * len(maps):
        return
    low, high = np.min(extremes), np.max(extremes)
    is_raw_score = chance == 0 and low > 0 and not _MINUS_CHANCE_NAME.search(maps[0].map_file)
    if is_raw_score or (high < chance and low < high):
        side = "above" if is_raw_score else "below"
        raise make_input_error(
            "chance_unit",
            f"chance={chance:g} does not fit the maps: every score of every subject lies {side} it, from {low:.3g} to "
            f"{high:.3g}.",
            f"{_REMEDY} If chance has been subtracted, put “minus_chance” into the maps' names.",
        )


def _sample_values(scores: Scores) -> NDArray[np.float32]:
    """Return the non-zero scores of the observed map and of a few permuted ones. 0 may be the background."""
    rows = scores.rows(min(scores.n_rows, 5))
    return rows[np.isfinite(rows) & (rows != 0)]


def _find_unit_conflict(chance: float, low: float, high: float, scores: Scores) -> str | None:
    if chance != 0 and _MINUS_CHANCE_NAME.search(scores.map_file.rpartition("/")[2]) and low < chance:
        return "its name says that chance has been subtracted"
    if chance > 0 and low < -0.02 * chance:
        return "negative scores mean that chance has been subtracted"
    if 0 < chance < 1 and high > 1.5:
        return "the chance level is a proportion, and the scores are percentages"
    if chance > 1.5 and high <= 1.05:
        return "the chance level is a percentage, and the scores are proportions"
    return None
