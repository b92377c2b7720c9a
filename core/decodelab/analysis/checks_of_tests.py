"""What can be wrong with a plan's statistical test."""

from collections.abc import Iterator

import numpy as np

from decodelab.analysis.plan import Plan
from decodelab.findings import Finding, InputError, error
from decodelab.inference import counts
from decodelab.inference.corrections import require_reachable
from decodelab.inference.settings import Permutation
from decodelab.limits import MAX_NULL_VALUES
from decodelab.phrases import format_count


def check_test(plan: Plan) -> Iterator[Finding]:
    test = plan.analysis.test
    if isinstance(test, Permutation):
        yield from _of_permutation(plan, test)
    elif test:
        first = next(each for each in plan.sets if not each.is_mean)
        if obstacle := counts.obstacle(test.kind, first.design) if plan.decoders else "is for classifiers":
            yield error("invalid_test", f"The {test.noun} {obstacle}.", "Choose the permutation test.")
        elif not any(plan.has_test_of_counts(first, measure) for measure in plan.measures):
            yield error("invalid_test", f"The {test.noun} is of accuracies.", "Add accuracy as a measure.")
    if test and plan.sets[0].is_mean:
        message = "Each comparison is tested by itself, without a correction across them. Their mean is not tested."
        yield Finding(severity="note", code="mean_not_tested", message=message)


def _of_permutation(plan: Plan, test: Permutation) -> Iterator[Finding]:
    permuters = [permuter for own in plan.permuters for permuter in own]
    if not permuters or not plan.main_measure:
        yield error("invalid_test", "There is no score that relabelling could test.", "Remove the test.")
        return
    fewest = min(permuters, key=lambda permuter: len(permuter.shuffles))
    n_rows = len(fewest.shuffles)
    try:
        if plan.correction_of(test) == "cluster_mass":
            require_reachable(test.cluster_p, n_rows)
    except InputError as refused:
        yield from refused.findings
    if n_rows == 1:
        message = f"Exchanging {fewest.wording} gives no other labelling than the true one."
        yield error("no_exchange", message, "Exchange other units, or use more runs.")
    elif 1 / n_rows > test.alpha:
        yield Finding(
            severity="warning",
            code="too_few_relabellings",
            message=f"With {format_count(n_rows, 'labelling')}, p cannot fall below {1 / n_rows:.3g}, "
            "so nothing can be significant in one subject.",
            remedy="A group test still works.",
        )
    n_values = len(plan.regions) * sum(
        len(permuter.shuffles)
        for result in plan.sets
        for measure in plan.measures
        if (permuter := plan.permuter_of(result, measure))
    )
    if (
        max(n_values, max(len(each.shuffles) * np.size(each.shuffles.labels) for each in permuters) * 20)
        > MAX_NULL_VALUES
    ):
        message = f"The relabellings would give {n_values:,} scores, or hold too many labels; the limit is "
        yield error("too_large", f"{message}{MAX_NULL_VALUES:,}.", "Ask for fewer relabellings, measures or sets.")
