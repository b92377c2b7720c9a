"""Designs that test too little, or unevenly."""

from contextlib import suppress

import numpy as np

from decodelab.analysis.audit.audited import Audited
from decodelab.design.relabelling import exchange_for
from decodelab.findings import Finding, InputError
from decodelab.phrases import format_count

_FEWEST_LABELLINGS = 20
# From here on, even whole runs can be exchanged in that many ways.
_ENOUGH_RUNS = 8


def too_few_runs(audited: Audited) -> Finding | None:
    """A permutation test says so itself."""
    plan, design, n_runs = audited.plan, audited.design, len(np.unique(audited.runs))
    if plan.analysis.test or n_runs >= _ENOUGH_RUNS or not (plan.decoders and design.test.any()):
        return None
    with suppress(InputError):  # a design that cannot be relabelled at all
        exchange = exchange_for(design, plan.analysis.design, plan.columns, "auto", None)
        n = exchange.build_shuffles(design.labels, 0, 0, is_symmetric=bool(design.classes)).n_possible
        if n < _FEWEST_LABELLINGS:
            return audited.finding(
                "too_few_runs",
                f"With {format_count(n_runs, 'run')}, there {'is' if n == 1 else 'are'} only "
                f"{format_count(n, 'way')} to label "
                f"the samples, so p could not fall below {1 / n:.3g}.",
                "Nothing can be significant in this subject alone. A group test still works.",
                severity="note",
            )
    return None


def uneven(audited: Audited) -> Finding | None:
    """Within each set of folds that is reported together."""
    design = audited.design
    for fold_set in dict.fromkeys(fold.set for fold in design.folds):
        counts = design.test[[fold.set == fold_set for fold in design.folds]].sum(axis=0)
        if counts.any() and (fewest := counts[counts > 0].min()) < counts.max():
            return audited.finding(
                "uneven_testing",
                f"Some samples are tested {counts.max()} times, and others {'once' if fewest == 1 else fewest}.",
                "The score then rests mostly on the former. Test each sample equally often.",
                counts > fewest,
            )
    return None
