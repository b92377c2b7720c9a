"""What the same-analysis controls gave: their table, their summary, and a finding where one is not at chance."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from decodelab.analysis.controls import Control
from decodelab.analysis.plan import Plan
from decodelab.findings import Finding
from decodelab.phrases import format_list
from decodelab.results.outputs import Outputs, key
from decodelab.results.summary import ControlSummary, SetSummary

type Controlled = list[tuple[Control, Outputs]]
"""The regions of each one's outputs are its draws."""


# In standard deviations of the score on noise. A variable gives one score; noise gives the mean of its draws.
_FAR_FOR_A_VARIABLE, _FAR_FOR_NOISE = 2.5, 0.3
_STANDARD_ERRORS = 3.5


def control_table(plan: Plan, controls: Controlled) -> pd.DataFrame:
    assert plan.main_measure
    return pd.concat(
        pd.DataFrame(
            {"set": result.name, "control": control.label, "draw": np.arange(control.n_draws) + 1}
            | {"measure": plan.main_measure.name, "value": _scores(plan, outputs, number)}
        )
        for number, result in enumerate(plan.sets)
        for control, outputs in controls
    )


def summarise_controls(plan: Plan, controls: Controlled, result_set: int) -> list[ControlSummary]:
    return _summaries({control.label: _scores(plan, outputs, result_set) for control, outputs in controls})


def controls_of_subjects(sets: Sequence[SetSummary]) -> list[ControlSummary]:
    means: dict[str, list[float]] = {}
    for control in (control for result in sets for control in result.controls):
        means.setdefault(control.label, []).append(control.mean)
    return _summaries({label: np.array(own) for label, own in means.items()})


def departures(plan: Plan, controls: Controlled) -> Iterator[Finding]:
    """Of the first set."""
    if not controls or plan.chance is None or not plan.main_measure:
        return
    scores = [own[np.isfinite(own)] for own in (_scores(plan, outputs, 0) for _, outputs in controls)]
    deviation, found = scores[-1].std() if len(scores[-1]) else np.inf, []
    for (control, _), own in zip(controls, scores, strict=True):
        is_noise = control.kind == "noise"
        far = max(_FAR_FOR_NOISE, _STANDARD_ERRORS / np.sqrt(control.n_draws)) if is_noise else _FAR_FOR_A_VARIABLE
        if len(own) and abs(own.mean() - plan.chance) > max(far * deviation, 1e-6):
            found.append(f"{plan.main_measure.format(own.mean())} on {control.noun}")
    if found:
        is_prediction = plan.analysis.purpose == "prediction"
        yield Finding(
            severity="note" if is_prediction else "warning",
            code="control_not_at_chance",
            message=f"Without any pattern of interest, the same analysis gives {format_list(found)}.",
            remedy="The model may use that."
            if is_prediction
            else "Wherever the brain follows that, the real score moves the same way. It cannot be put down to the "
            "conditions alone.",
        )


def _scores(plan: Plan, outputs: Outputs, result_set: int) -> NDArray[np.float64]:
    assert plan.main_measure
    return outputs[key(result_set, plan.main_measure.name)]


def _summaries(scores: dict[str, NDArray[np.float64]]) -> list[ControlSummary]:
    defined = {label: own[np.isfinite(own)] for label, own in scores.items()}
    return [
        ControlSummary(label=label, mean=own.mean(), low=np.quantile(own, 0.05), high=np.quantile(own, 0.95))
        for label, own in defined.items()
        if len(own)
    ]
