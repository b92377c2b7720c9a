"""Make the report or the slices of a result folder on this computer."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from decodelab.datasets.dataset import BACKGROUND_FILE
from decodelab.findings import InputError, make_input_error
from decodelab.reporting.layers import MapChoice, layer_of
from decodelab.reporting.montage import Format, montage
from decodelab.reporting.report import Context, OtherAnalysis, report_html
from decodelab.reporting.sections import Result
from decodelab.results.files import PROVENANCE_FILE, REPORT_FILE, SUMMARY_FILE
from decodelab.results.subjects.study import read_subject_folders
from decodelab.results.summary import Summary
from decodelab.settings import parse_settings

_FORMATS: dict[str, Format] = {".png": "png", ".svg": "svg"}


def write_report(result: str | os.PathLike[str]) -> Path:
    """Write `report.html` into a result folder, and return its path."""
    own = _read(Path(result).resolve())
    context = Context(
        title=own.folder.name,
        byline="",
        others=sorted(_neighbours(own), key=lambda other: other.date),
        where_others_are="Only the result folders beside this one are known here.",
    )
    (path := own.folder / REPORT_FILE).write_text(report_html(own, context), encoding="utf-8")
    return path


def write_montage(result: str | os.PathLike[str], out: str | os.PathLike[str], **choice: Any) -> None:
    """Write slices of a result's map to a PNG or SVG file.

    The choices are `measure`, `set`, `volume`, `significant`, `threshold`, `colours`, `plane` and `slices`.
    """
    own, chosen = _read(Path(result)), parse_settings(MapChoice, choice)
    if not (format := _FORMATS.get(Path(out).suffix.lower())):
        raise make_input_error(
            "bad_setting", f"{Path(out).name} is neither a PNG nor an SVG file.", "End it in .png or .svg."
        )
    content = montage(layer_of(own.folder, own.summary, chosen), chosen, own.background, format)
    Path(out).parent.mkdir(parents=True, exist_ok=True)
    Path(out).write_bytes(content)


def _read(folder: Path) -> Result:
    try:
        summary = Summary.read(folder)
    except OSError, ValueError:
        message = f"{folder} holds no result: {SUMMARY_FILE} is missing or damaged."
        raise make_input_error(
            "no_result", message, "Name the folder that an analysis wrote, or unzip its download."
        ) from None
    subjects = read_subject_folders(folder) if summary.kind == "study" else {}
    needed = [*(folder / name for name in summary.files), *(own / SUMMARY_FILE for own in subjects.values())]
    if missing := next((path for path in needed if not path.is_file()), None):
        raise make_input_error("missing_file", f"The result lacks {missing}.", "Use the whole folder.")
    backgrounds = (own / BACKGROUND_FILE for own in [folder, *subjects.values()])
    return Result(folder, summary, subjects, next(filter(Path.is_file, backgrounds), None))


def _neighbours(own: Result) -> Iterator[OtherAnalysis]:
    for path in own.folder.parent.glob(f"*/{SUMMARY_FILE}"):
        with suppress(InputError):  # another program's folder
            other = _read(path.parent)
            if other.folder != own.folder and set(other.summary.data_marks) & set(own.summary.data_marks):
                provenance = json.loads((next(iter(other.homes.values())) / PROVENANCE_FILE).read_bytes())
                yield OtherAnalysis(
                    other.folder.name, datetime.fromisoformat(provenance["finished"]), other.summary.headline
                )
