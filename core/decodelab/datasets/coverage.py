"""Comparison of a dataset's subjects: brain coverage, conditions, duplicates and the kind of data."""

from collections import defaultdict
from collections.abc import Callable, Mapping

import numpy as np

from decodelab.datasets.dataset import DatasetInfo
from decodelab.findings import Finding, make_input_error
from decodelab.phrases import format_list

_MIN_COVERAGE_RATIO = 0.8


def compute_coverage_cm3(info: DatasetInfo) -> float | None:
    """Return the volume of the mask in cm³, or None for features without geometry."""
    return None if info.grid.kind == "features" else info.n_voxels * float(info.grid.voxel_mm.prod()) / 1000


def require_same_kind(name: str, added: DatasetInfo, existing: DatasetInfo) -> None:
    """Refuse a subject that cannot be analysed together with an existing subject of a dataset."""
    added_kind, existing_kind = _describe_kind(added), _describe_kind(existing)
    added_space, existing_space = added.entities.get("space"), existing.entities.get("space")
    if added_kind != existing_kind:
        message = f"{name} holds {added_kind}, but the dataset holds {existing_kind}."
        raise make_input_error("other_kind", message, "Import it as a separate dataset.")
    if added_space and existing_space and added_space != existing_space:
        message = f"{name} is in the space “{added_space}”, but the dataset is in “{existing_space}”."
        raise make_input_error("other_kind", message, "Add data in the dataset's space, or make a separate dataset.")


def _describe_kind(info: DatasetInfo) -> str:
    pattern_kind = "patterns without voxel positions" if info.grid.kind == "features" else "voxel patterns"
    kind = {"patterns": pattern_kind, "distances": "precomputed RDMs", "maps": "result maps"}[info.holds]
    return f"simulated {kind}" if info.simulated else kind


def compare_subjects(subjects: Mapping[str, DatasetInfo]) -> list[Finding]:
    """Return findings about subjects that differ from the others or duplicate one, given each subject by name."""
    findings = []
    volumes = {name: volume for name, info in subjects.items() if (volume := compute_coverage_cm3(info))}
    min_volume = _MIN_COVERAGE_RATIO * np.median([*volumes.values()]) if volumes else 0
    if names := [name for name, volume in volumes.items() if volume < min_volume]:
        message = f"{format_list(names)}: the mask covers less than {_MIN_COVERAGE_RATIO:.0%} of the median subject's."
        findings.append(Finding(severity="warning", code="low_coverage", message=message, remedy="Check the mask."))

    conditions = {name: {sample["condition"] for sample in info.samples} for name, info in subjects.items()}
    all_conditions = set().union(*conditions.values())
    if names := [name for name in subjects if conditions[name] != all_conditions]:
        message = f"{format_list(names)}: some conditions of other subjects are missing."
        remedy = "If they are only spelt differently, rename them."
        findings.append(Finding(severity="warning", code="other_conditions", message=message, remedy=remedy))

    if groups := _describe_groups(subjects, lambda info: info.entities.get("task")):
        message = f"The subjects have different tasks: {groups}."
        findings.append(Finding(severity="warning", code="other_tasks", message=message))

    if groups := _describe_groups(subjects, lambda info: info.source):
        message = f"The subjects were imported from different formats: {groups}."
        remedy = "Check that their patterns were estimated in the same way."
        findings.append(Finding(severity="warning", code="other_sources", message=message, remedy=remedy))

    if pairs := _find_duplicate_pairs(subjects):
        message = f"These subjects have identical samples: {format_list((' and '.join(pair) for pair in pairs), 4)}."
        remedy = "Check for a copied directory."
        findings.append(Finding(severity="warning", code="identical_subjects", message=message, remedy=remedy))

    grids = [info.grid for info in subjects.values()]
    if volumes and any(map(grids[0].describe_difference, grids)):
        message = "The subjects are on different grids, as in their native spaces, so each needs separate ROIs."
        findings.append(Finding(severity="note", code="own_grids", message=message))
    return findings


def _describe_groups(subjects: Mapping[str, DatasetInfo], get_value: Callable[[DatasetInfo], str | None]) -> str:
    """Return an empty string if all subjects that have a value share it."""
    groups = defaultdict(list)
    for name, info in subjects.items():
        if value := get_value(info):
            groups[value].append(name)
    descriptions = [f"“{value}” ({format_list(names, 3)})" for value, names in groups.items()]
    return format_list(descriptions) if len(groups) > 1 else ""


def _find_duplicate_pairs(subjects: Mapping[str, DatasetInfo]) -> list[tuple[str, str]]:
    first_subject: dict[str, str] = {}
    pairs = (
        (first_subject[fingerprint], name)
        for name, info in subjects.items()
        for row, fingerprint in enumerate(info.fingerprints)
        if row not in info.excluded and first_subject.setdefault(fingerprint, name) != name
    )
    return list(dict.fromkeys(pairs))
