"""From the names in an analysis to the class of each sample."""

from collections.abc import Iterator

from decodelab.datasets.dataset import Dataset
from decodelab.design.columns import matching_conditions
from decodelab.findings import Finding, make_input_error
from decodelab.phrases import format_count, format_quoted_list


def class_of_condition(classes: dict[str, list[str]], conditions: list[str]) -> dict[str, int]:
    """The position in `classes` of each condition that is in one."""
    assigned: dict[str, int] = {}
    names = list(classes)
    for label, patterns in enumerate(classes.values()):
        for condition in (match for pattern in patterns for match in matching_conditions(pattern, conditions)):
            if assigned.setdefault(condition, label) != label:
                raise make_input_error(
                    "condition_in_two_classes",
                    (
                        f"“{condition}” is in two classes, "
                        f"{format_quoted_list([names[assigned[condition]], names[label]])}."
                    ),
                    "Remove it from one of them.",
                )
    return assigned


def other_spellings(dataset: Dataset, used: set[str]) -> Iterator[Finding]:
    """Unused conditions that differ from a used one in letter case alone. A rare one is most likely a slip."""
    counts = dataset.samples["condition"].drop(list(dataset.info.excluded)).value_counts()
    used_by_lower_case = {condition.casefold(): condition for condition in sorted(used)}
    for other in map(str, counts.index):
        if other not in used and (condition := used_by_lower_case.get(other.casefold())):
            is_slip = 2 * min(counts[other], counts[condition]) <= max(counts[other], counts[condition])
            yield Finding(
                severity="error" if is_slip else "warning",
                code="other_spelling",
                message=(
                    f"“{condition}” is also spelt “{other}”, in {format_count(counts[other], 'sample')} left unused."
                ),
                remedy="If they are one condition, put both spellings into the class.",
            )
