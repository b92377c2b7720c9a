"""Run labels of a sample table."""

from decodelab.utils.numbers import parse_integer


def normalize_run_labels(names: list[str]) -> list[int | str]:
    """Return integers if every label is one, and otherwise case-folded strings."""
    numbers = [parse_integer(name) for name in names]
    if None not in numbers:
        return [number for number in numbers if number is not None]
    return [name.casefold() if number is None else str(number) for name, number in zip(names, numbers, strict=True)]
