"""What several subjects' results say, said once."""

import re
from collections.abc import Iterator, Mapping

from decodelab.findings import Finding
from decodelab.phrases import format_list
from decodelab.results.summary import Summary

_QUOTE_OR_NUMBER = re.compile(r"“[^”]*”|(?<![\w.])(\d+(?:,\d{3})*(?:\.\d+)?)(?!\w|\.\d)")


def methods_over(summaries: Mapping[str, Summary]) -> list[str]:
    """Numbers that differ become ranges. A sentence that is not true of all says of whom it is."""
    by_wording: dict[str, dict[str, str]] = {}
    order: list[str] = []
    for name, summary in summaries.items():
        place = 0
        for sentence in summary.methods:
            wording = _QUOTE_OR_NUMBER.sub(lambda match: "#" if match[1] else match[0], sentence)
            if name in by_wording.get(wording, {}):  # as of two stages of selection
                wording += str(place)
            if wording not in by_wording:
                order.insert(place, wording)
            by_wording.setdefault(wording, {})[name] = sentence
            place = order.index(wording) + 1
    return [_whose([*own], summaries) + _with_ranges([*own.values()]) for own in map(by_wording.__getitem__, order)]


def exclusions_over(summaries: Mapping[str, Summary]) -> list[str]:
    about: dict[str, list[str]] = {}
    for name, summary in summaries.items():
        for exclusion in summary.exclusions:
            about.setdefault(exclusion, []).append(name)
    return [(_whose(names, summaries) or "In every subject: ") + exclusion for exclusion, names in about.items()]


def findings_over(summaries: Mapping[str, Summary]) -> Iterator[Finding]:
    """Each kind once, with whom it is about."""
    about: dict[tuple[str, str], dict[str, Finding]] = {}
    for name, summary in summaries.items():
        for finding in summary.findings:
            about.setdefault((finding.code, finding.severity), {}).setdefault(name, finding)
    for own in about.values():
        name, first = next(iter(own.items()))
        who = "In every subject" if len(own) == len(summaries) else f"In {format_list(own)}"
        example = f", as in {name}" * any(each.message != first.message for each in own.values())
        yield first.model_copy(update={"message": f"{who}{example}: {first.message}", "samples": [], "folds": []})


def _whose(names: list[str], everyone: Mapping[str, Summary]) -> str:
    return f"In {format_list(names, 100)}: " * (len(names) < len(everyone))


def _with_ranges(sentences: list[str]) -> str:
    alternatives = zip(*(_QUOTE_OR_NUMBER.findall(sentence) for sentence in sentences), strict=True)

    def spanned(match: re.Match[str]) -> str:
        numbers = sorted(set(next(alternatives)), key=lambda text: float(text.replace(",", "") or 0))
        return match[0] if len(numbers) == 1 else f"{numbers[0]} to {numbers[-1]}"

    return _QUOTE_OR_NUMBER.sub(spanned, sentences[0])
