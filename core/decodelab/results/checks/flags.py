"""Signs in a finished result that something else than the conditions was at work."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtr

from decodelab.analysis.audit.estimability import UNEQUAL_VARIANCES
from decodelab.analysis.plan import Plan
from decodelab.analysis.scatter import scatter, some_patterns
from decodelab.decoding.measures.base import Measure
from decodelab.decoding.measures.counts import ACCURACIES
from decodelab.design.association import association, means_within
from decodelab.design.design import Design
from decodelab.findings import Finding
from decodelab.phrases import format_count, format_list, noun, score_text
from decodelab.regions.rois import NamedRegions, region_label
from decodelab.regions.searchlight import Searchlight
from decodelab.results.checks.diagnosis import MOST_SETS
from decodelab.results.outputs import ONLY_ANSWER, Outputs, key
from decodelab.results.summary import Described, Tested

_FALSE_ALARMS = 0.005
# Folds share their training samples. That about doubles the variance of a score on noise.
_DEPENDENCE = 2
# Spheres whose scores are all but independent lie so far apart that each has this many times its voxels to itself.
_ROOM_OF_A_SPHERE = 8
_FEWEST_PREDICTIONS, _SHARE_WITH_ONE_ANSWER = 12, 0.1
_FEWEST_IN_CLASS, _MOST_ROIS_APART = 4, 20
_NEARLY_ALL, _FEWEST_VOXELS, _FEWEST_ROIS = 0.75, 2000, 20
_OF_PAIRS, _CORRELATIONS = ("auc", "pairwise_accuracy"), ("correlation", "fisher_z")
_BELOW_CHANCE = (
    "True information cannot do that. Look for something that is tied to the classes in training and the other way "
    "round in testing: counterbalanced order, classes that go with runs, or swapped labels in one context. "
    "The controls and the scores of each run help to find it."
)


def flags(plan: Plan, outputs: Outputs, test: Tested | None) -> Iterator[Finding]:
    """Of each kind, the first set's that has one. `test` is that of the headline."""
    numbers = [number for number, result in enumerate(plan.sets) if not result.is_mean]
    for flag in (_below_chance, _one_answer):
        found = (each.within(plan.sets[number].name) for number in numbers if (each := flag(plan, outputs, number)))
        yield from islice(found, 1)
    yield from _unequal_variance(plan)
    regions = plan.analysis.regions
    if test and not (isinstance(regions, Searchlight) and regions.centres):
        yield from significant_everywhere(test, len(plan.regions), is_map=not plan.regions.names)


def significant_everywhere(test: Tested, n_regions: int, *, is_map: bool) -> Iterator[Finding]:
    if n_regions >= (_FEWEST_VOXELS if is_map else _FEWEST_ROIS) and test.n_significant >= _NEARLY_ALL * n_regions:
        yield Finding(
            severity="warning",
            code="significant_everywhere",
            message=f"{test.n_significant / n_regions:.0%} of the {'voxels' if is_map else 'ROIs'} are significant.",
            remedy="If that is most of the brain, suspect what reaches all of it: motion, breathing, time on task or "
            "unequal noise. See whether the classes differ in their samples' mean or scatter, and run the controls.",
        )


def below_chance_in_group(measure: Described, scores: NDArray[np.float64], places: Sequence[str]) -> Iterator[Finding]:
    """By a t test of (subject, place) scores."""
    if measure.chance is None or len(scores) < 4 or measure.name not in (*ACCURACIES, *_OF_PAIRS, *_CORRELATIONS):
        return
    with np.errstate(invalid="ignore", divide="ignore"):
        means, n = scores.mean(axis=0), len(scores)
        p = stdtr(n - 1, (means - measure.chance) / scores.std(axis=0, ddof=1) * np.sqrt(n))
    found = zip(means, places, p * len(p) < _FALSE_ALARMS, strict=True)
    low = [f"{score_text(mean, measure.unit)} {place}" for mean, place, is_low in found if is_low]
    if low:
        message = f"Over subjects, {noun(measure.label)} is reliably below chance: {format_list(low, 4)}."
        yield Finding(severity="warning", code="below_chance_in_group", message=message, remedy=_BELOW_CHANCE)


def _below_chance(plan: Plan, outputs: Outputs, number: int) -> Finding | None:
    measure, design = plan.main_measure, plan.sets[number].design
    if not (measure and measure.chance and design.test.any() and (deviation := _deviation_on_noise(measure, design))):
        return None
    scores, chance, names = outputs[key(number, measure.name)], measure.chance(design) or 0, plan.regions.names
    z = ndtri(_FALSE_ALARMS / (len(plan.sets) * max(1, len(names))))
    if names:
        at = np.flatnonzero(scores < chance + z * deviation).tolist()
        low = format_list((f"{measure.format(scores[each])} in {region_label(names[each])}" for each in at), 4)
    else:
        n_independent = np.clip(len(scores) / (_ROOM_OF_A_SPHERE * plan.regions.typical_size), 1, 100)
        mean = float(np.nanmean(scores)) if np.isfinite(scores).any() else chance
        is_low = mean < chance + z * deviation / np.sqrt(n_independent)
        low = f"{measure.format(mean)} on average over the map" * bool(is_low)
    message = f"{measure.label} is further below chance than noise explains: {low}."
    return Finding(severity="warning", code="below_chance", message=message, remedy=_BELOW_CHANCE) if low else None


def _deviation_on_noise(measure: Measure, design: Design) -> float | None:
    """Roughly, and only of the measures that are at chance on noise."""
    counts = np.bincount(design.strata[design.test.any(axis=0)]).clip(1)
    k, n = len(counts), len(counts) ** 2 / (1 / counts).sum()  # as many as balanced classes would need
    if measure.name in ACCURACIES:
        return float(100 * np.sqrt(_DEPENDENCE * (k - 1) / n) / k)
    if measure.name in _OF_PAIRS:
        return float(70 * np.sqrt(_DEPENDENCE / n))
    return float(np.sqrt(_DEPENDENCE / max(1, n - 2 * design.n_folds))) if measure.name in _CORRELATIONS else None


def _one_answer(plan: Plan, outputs: Outputs, number: int) -> Finding | None:
    design, names = plan.sets[number].design, plan.regions.names
    answers = outputs.get(key(number, ONLY_ANSWER))
    has_choice = design.test.any(axis=0).sum() >= _FEWEST_PREDICTIONS and (design.test_counts.sum(axis=0) > 0).sum() > 1
    if answers is None or not has_choice:
        return None
    constant = np.flatnonzero(answers >= 0).tolist()
    if len(constant) < _SHARE_WITH_ONE_ANSWER * len(answers):
        return None
    where = (
        format_list((region_label(names[at]) for at in constant), 4) if names else format_count(len(constant), "sphere")
    )
    given = format_list((f"“{design.classes[label]}”" for label in np.unique(answers[constant])), 3, "or")
    return Finding(
        severity="warning",
        code="one_answer",
        message=f"In {where}, the classifier answers {given} for every test sample.",
        remedy="Its score then says nothing about the patterns. Usual causes are classes of unequal size or variance, "
        "a C too small for the unit of the data, or an offset between contexts. AUC does not depend on the threshold.",
    )


def _unequal_variance(plan: Plan) -> Iterator[Finding]:
    if not (plan.decoders and plan.designs[0].classes):
        return
    regions = plan.regions
    places = {"": regions.used_features}
    if isinstance(regions, NamedRegions) and 1 < len(regions) <= _MOST_ROIS_APART:
        places = {f" in {region_label(name)}": own for name, own in zip(regions.names, regions.voxels, strict=True)}
    designs = [decoder.design for decoder in plan.decoders[:MOST_SETS]]
    for place, features in places.items():
        patterns = some_patterns(plan, features)
        for design in (each for each in designs if np.bincount(each.labels).min() >= _FEWEST_IN_CLASS):
            logs = np.log(scatter(patterns, design)[:, None] + 1e-9)
            typical = np.exp(means_within(logs, design.labels)[:, 0])
            p = association(logs, design.regressors, np.zeros_like(design.labels)).p
            if typical.max() >= UNEQUAL_VARIANCES * typical.min() and p * len(places) * len(designs) < _FALSE_ALARMS:
                wide, narrow = design.classes[typical.argmax()], design.classes[typical.argmin()]
                finding = Finding(
                    severity="note" if plan.analysis.purpose == "prediction" else "warning",
                    code="unequal_variance",
                    message=f"The samples of “{wide}” have {typical.max() / typical.min():.1f} times the variance of "
                    f"those of “{narrow}”{place}.",
                    remedy="A classifier can decode that even where the mean patterns are equal. "
                    "The crossnobis distance is not misled by it.",
                    offer="crossnobis",
                )
                yield finding.within(design.name)
                return
