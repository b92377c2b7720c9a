"""One comparison as the checks look at it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from decodelab.analysis.plan import Plan
from decodelab.design.design import Design, Mask
from decodelab.design.sample_facts import times_in_run
from decodelab.findings import Finding
from decodelab.phrases import capitalised


@dataclass(frozen=True)
class Audited:
    plan: Plan
    design: Design
    """Without the samples that no fold uses."""

    @cached_property
    def runs(self) -> NDArray[np.intp]:
        return self.plan.source.runs[self.design.samples]

    @cached_property
    def times(self) -> NDArray[np.float64] | None:
        return times_in_run(self.plan.dataset, self.plan.columns, self.design.samples)

    @property
    def what(self) -> str:
        """That which is learnt, as it stands inside a sentence."""
        if self.design.target:
            return f"“{self.design.target}”"
        return "the class" if self.plan.decoders else "the condition"

    def finding(self, code: str, message: str, remedy: str, about: Mask | None = None, **more: Any) -> Finding:
        """It points at the samples that it is `about`, in every fold."""
        design = self.design
        return Finding(
            code=code,
            message=capitalised(message),
            remedy=remedy,
            samples=[] if about is None else design.samples[about].tolist(),
            folds=[] if about is None else [fold.number for fold in design.folds],
            **{"severity": "warning"} | more,
        ).within(design.name)

    def confound(self, code: str, message: str, remedy: str, about: Mask | None = None, **more: Any) -> Finding:
        """Something else than the pattern that a model could use. For a prediction, that may be all right."""
        if self.plan.analysis.purpose == "prediction":
            remedy = "The model may use that. Its score holds for new data only where they are like this too."
            more |= {"severity": "note"} | ({"offer": None} if more.get("offer") == "crossnobis" else {})
        return self.finding(code, message, remedy, about, **more)
