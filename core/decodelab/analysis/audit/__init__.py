"""The design check: ways in which a sound-looking analysis can mislead. A clean design shows none."""

from collections.abc import Iterator

from decodelab.analysis.audit import circularity, confounding, estimability, testing
from decodelab.analysis.audit.audited import Audited
from decodelab.analysis.plan import Plan
from decodelab.findings import Finding, has_errors

_CHECKS = (
    estimability.unequal,
    estimability.collinear,
    confounding.with_runs,
    confounding.with_time,
    confounding.with_columns,
    testing.too_few_runs,
    testing.uneven,
    circularity.of_rois,
    circularity.of_rankings,
)
# Classes that go with runs are often seen first as a fold that lacks one.
_SAID_ALREADY = {"goes_with_run": "class_not_tested"}
_COSTLY, _MOST_COSTLY = (confounding.with_time, confounding.with_columns), 30


def audit(plan: Plan, earlier: list[Finding]) -> Iterator[Finding]:
    """Of each kind, the first comparison's that has one."""
    if plan.dataset.info.holds != "patterns" or has_errors(earlier):
        return
    comparisons = [Audited(plan, design.without_unused_samples()) for design in plan.designs]
    codes = {finding.code for finding in earlier}
    for check in _CHECKS:
        finding = next(filter(None, map(check, _covering(comparisons) if check in _COSTLY else comparisons)), None)
        if finding and _SAID_ALREADY.get(finding.code) not in codes:
            yield finding


def _covering(comparisons: list[Audited]) -> Iterator[Audited]:
    """The first ones, and then those that bring a new sample or target."""
    seen = set[tuple[object, int]]()
    for number, each in enumerate(comparisons):
        own = {(each.design.target, sample) for sample in each.design.samples.tolist()}
        if number < _MOST_COSTLY or own - seen:
            yield each
        seen |= own
