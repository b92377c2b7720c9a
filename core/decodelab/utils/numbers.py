"""Parsing of numbers in table cells, with a decimal point or comma."""

import re

# MATLAB writes 1.0000000e+00. But 1.000 may mean a thousand.
_INTEGER = re.compile(r"(?![1-9]\d{0,2}[.,]000$)\+?\d{1,9}([.,]\d*)?([eE]\+?0*\d)?")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?0?\d{1,2})?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def parse_integer(text: str) -> int | None:
    if _INTEGER.fullmatch(text) and (value := float(text.replace(",", "."))).is_integer():
        return int(value)
    return None


def parse_number(text: str) -> float | None:
    ascii_text = text.replace("−", "-")
    return float(ascii_text.replace(",", ".")) if _NUMBER.fullmatch(ascii_text) else None


def find_ambiguous_number(numbers: list[str]) -> str | None:
    """Return a number whose mark may be a thousands separator, or None.

    "1,250" is ambiguous unless another number shows that commas are decimal marks, and "1.250" if both marks occur.
    """
    with_comma = [text for text in numbers if "," in text]
    has_both = with_comma and any("." in text for text in numbers)
    candidates = numbers if has_both else with_comma if all(map(_THOUSANDS.fullmatch, with_comma)) else []
    return next(filter(_THOUSANDS.fullmatch, candidates), None)
