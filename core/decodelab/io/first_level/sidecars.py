"""The acquisition timing of a time series, from its JSON sidecars and its header."""

import json
import re
from dataclasses import dataclass
from math import isclose
from pathlib import Path
from typing import Any

from decodelab.io.discovery import FileIndex
from decodelab.io.files import make_damaged_file_error, read_small_text, translate_read_errors
from decodelab.io.images import get_image_stem
from decodelab.io.images.volumes import Volumes
from decodelab.io.options import ChoiceNeededError, Estimation
from decodelab.io.side_files import SideFileMatcher
from decodelab.phrases import format_list
from decodelab.utils.numbers import parse_number

_MIN_TR_SECONDS, _MAX_TR_SECONDS = 0.05, 30
# Many programs write this into a header if they do not know the repetition time.
_PLACEHOLDER_TR_SECONDS = 1


@dataclass(frozen=True)
class Acquisition:
    tr_seconds: float
    start_seconds: float
    """The time to which slice-timing correction has moved the first volume."""
    tr_origin: str
    """Where `tr_seconds` comes from, for messages."""
    sidecars: list[Path]


def read_acquisition(
    image: Volumes,
    subject: str,
    candidates: list[Path],
    file_index: FileIndex,
    matcher: SideFileMatcher,
    settings: Estimation,
) -> Acquisition:
    """Read the timing of `image`. As in BIDS, a more specific sidecar among `candidates` overrides a general one."""
    stem, desc = get_image_stem(image.path), file_index.parse(image.path).entities.get("desc")
    own_sidecar = [path for path in candidates if path.stem == stem and path.parent == image.path.parent]
    # SPM prefixes an image's name, as in swrrun1.nii, and leaves its sidecar as it is.
    unprefixed = [
        path
        for path in candidates
        if path.parent == image.path.parent and re.fullmatch(rf"[swrauc0-9]+{re.escape(path.stem)}", stem)
    ]
    inheritable = [
        path
        for path in candidates
        if (path.stem == stem or path.stem.endswith("bold"))
        and path not in (*own_sidecar, *unprefixed)
        and file_index.parse(path).entities.get("desc") in (None, desc)
    ]
    tiers = [*matcher.list_applicable(image.path, subject, inheritable, is_strict=True), unprefixed, own_sidecar]
    contents = [{path: _read_json(path) for path in tier} for tier in tiers]
    start_seconds = _get_number("StartTime", contents, image, file_index)
    if settings.tr_seconds:
        tr_seconds, origin = settings.tr_seconds, "the import options"
    else:
        tr_seconds, origin = _get_repetition_time(image, _get_number("RepetitionTime", contents, image, file_index))
    is_valid_start = start_seconds is not None and 0 <= start_seconds <= tr_seconds
    sidecars = [path for tier in tiers for path in tier]
    return Acquisition(tr_seconds, (start_seconds or 0) if is_valid_start else 0, origin, sidecars)


def _read_json(path: Path) -> dict[str, Any]:
    with translate_read_errors(path):
        content = json.loads(read_small_text(path))
    if not isinstance(content, dict):
        raise make_damaged_file_error(path)
    return content


def _get_number(
    key: str, tiers: list[dict[Path, dict[str, Any]]], image: Volumes, file_index: FileIndex
) -> float | None:
    for tier in reversed(tiers):
        values = {path: parse_number(str(content[key])) for path, content in tier.items() if key in content}
        if len(set(values.values())) > 1:
            raise ChoiceNeededError(
                "unclear_runs",
                (
                    f"{format_list(map(file_index.get_relative_path, values), 4)} differ in the "
                    f"{key} of {image.path.name}."
                ),
                "Mark the wrong ones as unused in the manifest (files).",
                {"files": None},
            )
        if values:
            return next(iter(values.values()))
    return None


def _get_repetition_time(image: Volumes, stated: float | None) -> tuple[float, str]:
    name, in_header = image.path.name, image.tr_seconds
    if stated is None and in_header and _MIN_TR_SECONDS <= in_header <= _MAX_TR_SECONDS:
        return float(in_header), "the image header"
    if stated is None:
        message = f"{name} does not say its repetition time."
    elif not _MIN_TR_SECONDS <= stated <= _MAX_TR_SECONDS:
        message = f"The sidecar of {name} gives the repetition time {stated:g}, which cannot be in seconds."
    elif in_header not in (None, _PLACEHOLDER_TR_SECONDS) and not isclose(in_header or 0, stated, rel_tol=0.005):
        message = f"The repetition time of {name} is {stated:g} s in its sidecar, but {in_header:g} s in its header."
    else:
        return stated, "the sidecar"
    raise ChoiceNeededError("no_tr", message, "Give it (estimation.tr_seconds).", {"estimation.tr_seconds": None})
