"""The effect in each region, and its p values."""

import warnings

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from decodelab.group.plan import GroupPlan
from decodelab.group.stack import Stack
from decodelab.inference.corrections import Inference, Values, adjusted, infer
from decodelab.inference.nulls import Null, Weighted, resampled_rows


def effect_of(plan: GroupPlan, stack: Stack) -> Values:
    """A mean, a mean difference or a slope. Of several groups, the range of their means."""
    scores = stack.true.astype(np.float64)
    if len(plan.levels) > 2:
        return np.ptp([own.mean(axis=0) for own in _by_group(plan, scores)], axis=0)
    return _contrasts(plan, plan.regressor[None])[0] @ scores if plan.cells else scores.mean(axis=0)


def null_of(plan: GroupPlan, stack: Stack) -> Null | None:
    """None for a t or F test."""
    n_subjects = len(plan.subjects)
    if plan.method == "resampling":
        rows = resampled_rows(plan.rows_used, plan.settings.count, plan.settings.seed).ravel()
        shares = np.full(len(rows), 1 / n_subjects, np.float32)
        return Weighted(
            csr_array((shares, rows, range(0, len(rows) + 1, n_subjects)), (plan.settings.count, len(stack.maps))),
            stack.maps,
        )
    if plan.method != "permutation":
        return None
    if plan.cells:
        return Weighted(
            _contrasts(plan, plan.shuffles.rows).astype(np.float32), stack.true - stack.true.mean(axis=0), True
        )
    signs = (1 - 2 * plan.shuffles.rows[:, ::2]).astype(np.float32)
    return Weighted(signs / n_subjects, stack.true - _level(plan), not plan.is_against_chance)


def inference_of(plan: GroupPlan, stack: Stack, null: Null | None) -> Inference:
    if null:
        neighbours = stack.voxels.neighbours if stack.voxels else None
        has_one_scale = plan.method == "resampling" and not plan.first.is_distance
        return infer(null, plan.correction, neighbours, plan.settings.cluster_p, has_one_scale=has_one_scale)
    return adjusted(*_parametric(plan, stack.true.astype(np.float64)), plan.correction)


def _level(plan: GroupPlan) -> float:
    return (plan.first.measure.chance or 0) if plan.is_against_chance else 0


def _contrasts(plan: GroupPlan, regressors: NDArray[np.float64]) -> Values:
    """The slope on each row. Of two groups that is the second less the first, so it is turned."""
    centred = regressors - regressors.mean(axis=1, keepdims=True)
    return (-1 if plan.levels else 1) * centred / (centred**2).sum(axis=1, keepdims=True)


def _by_group(plan: GroupPlan, scores: Values) -> list[Values]:
    return [scores[plan.regressor == level] for level in range(len(plan.levels))]


def _parametric(plan: GroupPlan, scores: Values) -> tuple[Values, Values]:
    """Where subjects do not differ at all, there is no t."""
    from scipy import stats

    with warnings.catch_warnings(action="ignore"):
        if plan.method == "f":
            statistic, p = stats.f_oneway(*_by_group(plan, scores))
        elif plan.levels:
            statistic, p = stats.ttest_ind(*_by_group(plan, scores), equal_var=False)
        elif plan.cells:
            r, p = stats.pearsonr(plan.regressor[:, None], scores)
            statistic = r * np.sqrt((len(scores) - 2) / (1 - r**2))
        else:
            side = "greater" if plan.is_against_chance else "two-sided"
            statistic, p = stats.ttest_1samp(scores, _level(plan), alternative=side)
    is_defined = np.isfinite(statistic) & (np.ptp(scores, axis=0) > 1e-6 * np.abs(scores).max(axis=0))
    return np.where(is_defined, statistic, np.nan), np.where(is_defined, p, np.nan)
