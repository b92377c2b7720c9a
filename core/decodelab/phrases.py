"""Small pieces of English for messages."""

from collections.abc import Iterable


def format_count(count: int, noun: str) -> str:
    """As in "1 run" and "1,200 voxels"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def format_list(items: Iterable[object], most: int = 8, last: str = "and") -> str:
    """As in "a, b and c", or "a, b and 12 more"."""
    names = [str(item) for item in items]
    if len(names) > most:
        names[most - 1 :] = [f"{len(names) - most + 1} more"]
    return f" {last} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def format_quoted_list(items: Iterable[object], most: int = 8) -> str:
    return format_list((f"“{item}”" for item in items), most)


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, this leaves the other letters as they are."""
    return text[:1].upper() + text[1:]


def score_text(value: float, unit: str) -> str:
    if unit == "%":
        text = f"{value:z.1f}".removesuffix(".0") + "%"
    else:
        text = f"{value:.2g}" if 0 < abs(value) < 0.1 else f"{value:z.2f}".removesuffix(".00")
    return text.replace("-", "−")


def noun(label: str) -> str:
    """A measure's label as it stands inside a sentence."""
    return label if label[:2].isupper() or label.startswith("Fisher") else label[0].lower() + label[1:]
