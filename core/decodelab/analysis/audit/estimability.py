"""Classes whose patterns differ in how noisy they are (Hebart and Baker 2018)."""

import numpy as np
from numpy.typing import NDArray

from decodelab.analysis.audit.audited import Audited
from decodelab.design.association import means_within
from decodelab.design.sample_facts import design_variances, trial_counts
from decodelab.findings import Finding

UNEQUAL_VARIANCES = 1.5
"""The ratio from which a classifier's gain begins to show."""
_COLLINEAR = 10


def unequal(audited: Audited) -> Finding | None:
    plan, design, similarity = audited.plan, audited.design, audited.plan.analysis.similarity
    is_unbiased = plan.analysis.manova or (similarity and similarity.distance == "crossnobis")
    if is_unbiased or not design.classes:
        return None
    if (variances := design_variances(plan.dataset, plan.columns, design.samples)) is None:
        return None
    by_class = _by_class(audited, variances)
    worst, best = int(by_class.argmax()), int(by_class.argmin())
    if not by_class[worst] >= UNEQUAL_VARIANCES * by_class[best] > 0:
        return None
    effect = "That raises its distances" if similarity else "A classifier can decode that"
    return audited.confound(
        "unequal_estimability",
        f"By the design, “{design.classes[worst]}” is estimated with {by_class[worst] / by_class[best]:.1f} times "
        f"the variance of “{design.classes[best]}”{_cause(audited, worst, best)}.",
        f"{effect} even where the mean patterns are equal. The crossnobis distance is not misled by it.",
        design.labels == worst,
        offer="crossnobis",
    )


def collinear(audited: Audited) -> Finding | None:
    inflations = _inflations(audited)
    is_collinear = inflations >= _COLLINEAR
    # Where it makes one class worse than another, `unequal` names it as the cause.
    if 2 * is_collinear.sum() < len(is_collinear) or unequal(audited):
        return None
    return audited.finding(
        "collinear",
        f"The samples' regressors are much like others of the GLM, which makes their variance typically "
        f"{np.median(inflations[is_collinear]):.0f} times larger.",
        "Neighbours' estimates then err in opposite directions. Use least squares separate (LSS), or one estimate "
        "of each condition in a run, and check for regressors that overlap.",
        is_collinear,
    )


def _cause(audited: Audited, worst: int, best: int) -> str:
    counts = trial_counts(audited.plan.dataset, audited.plan.columns, audited.design.samples)
    few, many = (1, 1) if counts is None else _by_class(audited, counts)[[worst, best]]
    high, low = _by_class(audited, _inflations(audited))[[worst, best]]
    if max(many / few, high / low) < np.sqrt(UNEQUAL_VARIANCES):
        return ""
    if many / few > high / low:
        return f", as a sample has {few:.3g} trials against {many:.3g}"
    return ", as its regressors are more like others of the GLM"


def _inflations(audited: Audited) -> NDArray[np.float64]:
    regressors = audited.plan.dataset.info.regressors
    return np.array([regressors[row].inflation if regressors else 1 for row in audited.design.samples])


def _by_class(audited: Audited, values: NDArray[np.float64]) -> NDArray[np.float64]:
    with np.errstate(invalid="ignore"):  # a class without samples
        return np.nan_to_num(means_within(values[:, None], audited.design.labels)[:, 0], nan=values.mean())
