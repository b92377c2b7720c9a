"""`decodelab inspect`."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from natsort import natsorted
from rich.console import Console
from rich.table import Column, Table

from decodelab.datasets.coverage import compare_subjects, compute_coverage_cm3
from decodelab.datasets.dataset import Dataset, DatasetInfo
from decodelab.datasets.manifest import ManifestEntry
from decodelab.findings import Finding, InputError, make_input_error
from decodelab.io.source import DataPaths, open_reader, read_subject
from decodelab.phrases import format_count, format_list

_INTERNAL_FIELDS = {"fingerprints", "input_hashes"}
_MAX_LISTED_FILES = 4


def inspect(path: Path, overrides: dict[str, Any], as_json: bool) -> None:
    data = _read_data_settings(path).model_copy(update={name: value for name, value in overrides.items() if value})
    console = Console(markup=False, emoji=False, highlight=False)
    infos, errors = dict[str, DatasetInfo](), list[Finding]()
    with open_reader(data) as reader:
        names = [reader.select_subject(data.subject)] if data.subject else reader.names
        for name in names:
            try:
                dataset = read_subject(reader, name, data)
            except InputError as error:
                if not as_json:  # the remedy may be a correction of these files
                    _print_manifest(console, reader.build_manifest(name, None), "Files, with their apparent roles")
                if len(errors) == len(names) - 1:
                    raise
                errors.append(error.findings[0].model_copy(update={"message": f"{name}: {error.findings[0].message}"}))
                continue
            infos[name] = dataset.info
            if not as_json:
                _print_dataset(console, dataset)
    findings = [*([] if data.subject else reader.findings), *errors, *compare_subjects(infos)]
    if as_json:
        print(json.dumps(_build_report(infos, findings, len(names) > 1), indent=2))
    else:
        _print_findings(console, findings)


def _read_data_settings(path: Path) -> DataPaths:
    if path.suffix.lower() != ".json":
        return DataPaths(path=path)
    from decodelab.analysis.file import read_analysis_file

    if data := read_analysis_file(path).with_absolute_paths(path.parent).data:
        return data
    raise make_input_error("bad_setting", "“data” is missing.", "Add it.")


def _build_report(infos: dict[str, DatasetInfo], findings: list[Finding], has_several_subjects: bool) -> dict[str, Any]:
    """For several subjects, return all samples, the smallest mask and a report of each subject."""
    reports: list[dict[str, Any]] = [
        info.model_dump(mode="json", exclude=_INTERNAL_FIELDS) | {"coverage_cm3": compute_coverage_cm3(info)}
        for info in infos.values()
    ]
    if not has_several_subjects:
        return reports[0] | {"findings": [*reports[0]["findings"], *(finding.model_dump() for finding in findings)]}
    return {
        "samples": [{"subject": report["subject"]} | sample for report in reports for sample in report.pop("samples")],
        "n_voxels": min(report["n_voxels"] for report in reports),
        "findings": [finding.model_dump() for finding in findings],
        "subjects": reports,
    }


def _print_findings(console: Console, findings: list[Finding]) -> None:
    for finding in findings:
        console.print(f"{finding.severity.capitalize()}: {finding}")


def _print_dataset(console: Console, dataset: Dataset) -> None:
    info = dataset.info
    if info.subject:
        console.print(f"Subject {info.subject}")
    console.print(
        f"{info.source}: {format_count(len(info.samples), 'sample')} of "
        f"{format_count(len(dataset.conditions), 'condition')} "
        f"in {format_count(len(dataset.runs), 'run')}"
    )
    console.print(f"Mask: {info.n_voxels:,} of {info.grid}")
    if info.residual_runs:
        console.print(f"Residuals: {format_count(info.n_residual_volumes, 'volume')}")

    table = Table("Condition", "Samples", "Missing from runs")
    for condition, runs in dataset.samples.groupby("condition", sort=False)["run"]:
        table.add_row(str(condition), str(len(runs)), format_list(run for run in dataset.runs if run not in set(runs)))
    console.print(table)

    names_by_reason = defaultdict(list)
    for regressor in info.left_out:
        names_by_reason[regressor.reason].append(regressor.name)
    for reason, names in names_by_reason.items():
        console.print(f"Left out as {reason}: {format_list(dict.fromkeys(names))}")
    _print_manifest(console, info.manifest, "Manifest")
    _print_findings(console, info.findings)


def _print_manifest(console: Console, manifest: list[ManifestEntry], title: str) -> None:
    used, unused = defaultdict(list), defaultdict(list)
    for entry in manifest:
        if entry.role == "unused":
            unused[entry.reason].append(entry)
        else:
            runs = entry.runs or [entry.entities.get("run", "")]
            used[str(runs[0]) if len(runs) == 1 else format_list(runs, 4), entry.role].append(entry.file)
    table = Table("Run", "Role", Column("Files", overflow="fold"), title=title, title_justify="left")
    for (runs_text, role), files in natsorted(used.items(), key=lambda item: item[0]):
        table.add_row(runs_text or "all", role, format_list(files, _MAX_LISTED_FILES))
    if used:
        console.print(table)
    for reason, entries in unused.items():
        count = format_count(sum(entry.file_count for entry in entries), "file")
        console.print(f"Unused, {count}. {reason}: {format_list((entry.file for entry in entries), _MAX_LISTED_FILES)}")
