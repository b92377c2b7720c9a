"""The names of a result's files that do not depend on a measure, and plain ways to write them."""

import json
from pathlib import Path
from typing import Any

SUMMARY_FILE = "result.json"
ANALYSIS_FILE = "analysis.json"
GROUP_FILE = "group.json"
PROVENANCE_FILE = "provenance.json"
LOG_FILE = "log.txt"
REPORT_FILE = "report.html"
SCORES_FILE = "scores.tsv"
DESIGN_FILE = "design.tsv"
MODELS_FILE = "model_rdms.tsv"
PEAKS_FILE = "peaks.tsv"
CONTROLS_FILE = "controls.tsv"
DIAGNOSIS_FILE = "diagnosis.tsv"
SUBJECTS_FILE = "subjects.tsv"
SUBJECT_MAPS_FILE = "subjects.nii.gz"


def files_in(folder: Path, *to_come: str) -> list[str]:
    names = [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]
    return sorted([*names, *to_come], key=lambda name: ("/" in name, name))


def write_json(content: dict[str, Any], path: Path) -> None:
    path.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def write_log(lines: list[str], folder: Path) -> None:
    (folder / LOG_FILE).write_text("\n".join(lines) + "\n", encoding="utf-8")
