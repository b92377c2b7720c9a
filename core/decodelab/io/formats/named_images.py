"""Loose images whose paths carry subject, run and condition, mapped by a rule such as `run{run}_{condition}`."""

import re
from collections import defaultdict
from functools import partial
from pathlib import Path

from natsort import natsorted

from decodelab.datasets.runs import normalize_run_labels
from decodelab.findings import Finding
from decodelab.io.discovery import FileIndex
from decodelab.io.entities import RUN_PATTERN, SUBJECT_PATTERN
from decodelab.io.grouping import find_common_affixes, group_by_subject
from decodelab.io.images import get_image_stem, open_image
from decodelab.io.listing import Listing, Sample, SubjectListings
from decodelab.io.options import ChoiceNeededError, ImportOptions
from decodelab.io.roles import is_residual_image
from decodelab.phrases import format_count, format_list

_TOKEN = re.compile(r"(\{\w+\}|\*)")
_SUFFIX = re.compile(r"(\.nii\.gz|\.nii|\.img|\.mgz|\.head|\.vmp)$", re.IGNORECASE)
_MAX_TOKENS = 8


def list_named_images(file_index: FileIndex, options: ImportOptions) -> SubjectListings:
    if not options.name_rule:
        return {}
    rule = _SUFFIX.sub("", options.name_rule).replace("\\", "/")
    tokens = [token for token in _TOKEN.split(rule) if token]
    fields = [token[1:-1].lower() for token in tokens if token != "*" and _TOKEN.fullmatch(token)]
    if not {"condition", "run"} <= set(fields) or len(_TOKEN.findall(rule)) > _MAX_TOKENS:
        raise _make_rule_error(
            file_index, f"The rule must hold {{condition}} and {{run}}, and at most {_MAX_TOKENS} fields and stars."
        )

    cells_by_path = {}
    images = [path for path in file_index.images if not is_residual_image(path)] or file_index.images
    for path in images:
        parts = [*Path(file_index.get_relative_path(path)).parent.parts, get_image_stem(path)]
        parses = _parse_name(tokens, "/".join(parts[-rule.count("/") - 1 :]))
        if len(parses) > 1:
            first, second = (", ".join(f"{name} “{cell}”" for name, cell in parse.items()) for parse in parses)
            raise _make_rule_error(file_index, f"The rule reads {path.name} in two ways: as {first}, or as {second}.")
        if parses:
            cells_by_path[path] = parses[0]
    if not cells_by_path:
        raise _make_rule_error(file_index, "No image fits the rule.")

    subjects = group_by_subject(list(cells_by_path), file_index)
    if "subject" in fields:
        subjects = defaultdict(list)
        for path, cells in cells_by_path.items():
            subjects[cells.pop("subject")].append(path)
    elif "/" in rule and not SUBJECT_PATTERN.search(" ".join(subjects)):  # the rule has said what these folders are
        subjects = _group_by_parent(list(cells_by_path), rule.count("/"), file_index)
    unmatched = [file_index.get_relative_path(path) for path in images if path not in cells_by_path]
    return {
        name: partial(_list_subject, subject_paths, cells_by_path, unmatched)
        for name, subject_paths in natsorted(subjects.items())
    }


def _group_by_parent(paths: list[Path], depth: int, file_index: FileIndex) -> dict[str, list[Path]]:
    parents_by_path = {path: path.parents[depth - 1] for path in paths}
    groups = group_by_subject(list(dict.fromkeys(parents_by_path.values())), file_index)
    return {
        name: [path for path in paths if parents_by_path[path] in subject_paths]
        for name, subject_paths in groups.items()
    }


def _list_subject(paths: list[Path], cells_by_path: dict[Path, dict[str, str]], unmatched: list[str]) -> Listing:
    runs = normalize_run_labels([cells_by_path[path]["run"] for path in paths])
    samples = [
        Sample(image, volume, {"condition": "", **cells_by_path[path], "run": run})
        for path, run in zip(paths, runs, strict=True)
        for image in [open_image(path)]
        for volume in range(image.n_volumes)
    ]
    message = f"The rule does not fit {format_count(len(unmatched), 'image')}, left out: {format_list(unmatched, 3)}."
    findings = [Finding(severity="note", code="unfitting_names", message=message)] if unmatched else []
    return Listing("Images named by a rule", samples, [], findings=findings, options=("name_rule", "containing"))


def _parse_name(tokens: list[str], text: str) -> list[dict[str, str]]:
    """Return up to two different parses of `text`. Unlike a regular expression, this cannot backtrack for long."""
    states: dict[int, list[dict[str, str]]] = {0: [{}]}
    for token in tokens:
        next_states: dict[int, list[dict[str, str]]] = defaultdict(list)
        for start, parses in states.items():
            for end, cell in _match_token(token, text, start):
                for parse in parses:
                    is_consistent = all(parse.get(name, value) == value for name, value in cell.items())
                    if is_consistent and len(next_states[end]) < 2 and parse | cell not in next_states[end]:
                        next_states[end].append(parse | cell)
        states = next_states
    return states.get(len(text), [])


def _match_token(token: str, text: str, start: int) -> list[tuple[int, dict[str, str]]]:
    if not _TOKEN.fullmatch(token):
        return [(start + len(token), {})] if text[start : start + len(token)].lower() == token.lower() else []
    rest = text[start:].partition("/")[0]
    if token == "*":
        return [(start + length, {}) for length in range(len(rest) + 1)]
    name = token[1:-1].lower()
    if name in ("run", "subject"):  # a whole word or number, which leaves underscores to the condition
        word = re.match(r"\d+|(?:sub-)?[^\W_]+" if name == "run" else r"(?:sub-)?[^\W_]+", rest, re.IGNORECASE)
        return [(start + word.end(), {name: word[0]})] if word else []
    return [(start + length, {name: rest[:length]}) for length in range(1, len(rest) + 1)]


def _make_rule_error(file_index: FileIndex, message: str) -> ChoiceNeededError:
    remedy = (
        f"Write it for a name such as {file_index.get_relative_path(file_index.images[0])}."
        if file_index.images
        else "Add the images."
    )
    return ChoiceNeededError("bad_rule", message, remedy, {"name_rule": suggest_name_rule(file_index)})


def suggest_name_rule(file_index: FileIndex) -> str | None:
    """Return a rule in which the condition is what varies between the names, apart from subject and run."""
    templates = []
    for path in file_index.images:
        name = Path(file_index.get_relative_path(path)).with_name(get_image_stem(path)).as_posix()
        if runs := list(RUN_PATTERN.finditer(name)):
            name = SUBJECT_PATTERN.sub("{subject}", name[: runs[-1].start(1)] + "{run}" + name[runs[-1].end(1) :])
            templates.append(re.split(r"([_/.-])", name))
    if len({tuple(words) for words in templates}) < 2:
        return None
    prefix, suffix = find_common_affixes(templates)
    rule = "".join([*prefix, "{condition}", *suffix])
    return rule if "{run}" in rule else None
