"""Discovery of the space and transforms of BIDS derivatives, as fMRIPrep names them."""

from collections import defaultdict
from os.path import commonpath
from pathlib import Path

import numpy as np

from decodelab.findings import InputError
from decodelab.geometry.grid import Grid
from decodelab.geometry.mappings import compose_affines
from decodelab.geometry.resampling import measure_displacement_mm
from decodelab.io.discovery import FileIndex
from decodelab.io.entities import ACQUISITION_ENTITIES, parse_bids_entities
from decodelab.io.options import ChoiceNeededError
from decodelab.io.transforms.candidates import DiscoveredSpace, TransformDiscovery, make_unused_transform_finding
from decodelab.io.transforms.chain import build_chain
from decodelab.io.transforms.errors import make_transform_error
from decodelab.io.transforms.names import (
    ANATOMICAL,
    FUNCTIONAL,
    Level,
    is_standard_template,
    parse_space_label,
    parse_transform_name,
)
from decodelab.phrases import format_list

_TRANSFORM_SUFFIXES = ("_xfm.h5", "_xfm.txt", "_xfm.mat", "_xfm.nii.gz", "_xfm.nii")
_RUN_ENTITIES = (*ACQUISITION_ENTITIES, "rec")


def discover_bids_transforms(file_index: FileIndex, images: list[Path], grid: Grid) -> TransformDiscovery:
    """Find the transforms of one subject's `images`, which are on `grid`."""
    entities = [file_index.parse(path).entities for path in images]
    keys = {(entry.get("subject"), entry.get("space")) for entry in entities}
    if len(keys) != 1:
        return TransformDiscovery()
    [(subject, label)] = keys
    if label and is_standard_template(label):
        cohort = parse_bids_entities(images[0]).get("cohort")
        template = f"{label}+{cohort}" if cohort else label
        return TransformDiscovery([DiscoveredSpace(template, [])], template)
    if not subject or not (label or all(map(_is_preprocessed_series, images))):
        return TransformDiscovery()
    transforms = _list_subject_transforms(file_index, subject, images[0])
    normalisations = _group_normalisations(transforms)
    if label in normalisations:
        return TransformDiscovery([DiscoveredSpace(label, [])], label)
    space = parse_space_label(label) if label else FUNCTIONAL
    coregistrations = [path for path in transforms if _is_coregistration(path)]
    if space not in (ANATOMICAL, FUNCTIONAL) or not (label or coregistrations):
        return TransformDiscovery()

    data_space, candidates, findings = label or "boldref", [], []
    try:
        coregistration = (
            [] if space == ANATOMICAL else [_select_coregistration(file_index, coregistrations, images, grid)]
        )
    except ChoiceNeededError:
        raise
    except InputError as error:
        return TransformDiscovery([], data_space, True, [make_unused_transform_finding(error.findings[0].message)])
    for template, paths in sorted(normalisations.items()):
        try:
            files = [
                _select_by_session(file_index, paths, {entry.get("session") for entry in entities}),
                *coregistration,
            ]
            build_chain(files, template, data_space)
            candidates.append(DiscoveredSpace(template, files))
        except InputError as error:
            findings.append(make_unused_transform_finding(error.findings[0].message))
    return TransformDiscovery(candidates, data_space, True, findings)


def _is_preprocessed_series(path: Path) -> bool:
    return "_desc-preproc_bold." in path.name


def _get_subject_directory(path: Path, subject: str, root: Path) -> Path:
    below_root = [parent for parent in path.parents if parent.is_relative_to(root)]
    return next((parent for parent in below_root if parent.name == subject), root)


def _list_subject_transforms(file_index: FileIndex, subject: str, image: Path) -> list[Path]:
    """Those in the image's subject directory; for results of a later tool, those in the nearest other tree."""
    by_directory = defaultdict(list)
    for path in file_index.files:
        if path.name.endswith(_TRANSFORM_SUFFIXES) and file_index.parse(path).entities.get("subject") == subject:
            by_directory[_get_subject_directory(path, subject, file_index.root)].append(path)
    directory = _get_subject_directory(image, subject, file_index.root)
    if directory in by_directory or not by_directory or _is_preprocessed_series(image):
        return by_directory[directory]
    depths = {other: len(Path(commonpath([other, directory])).parts) for other in by_directory}
    nearest = [other for other, depth in depths.items() if depth == max(depths.values())]
    # Files of the same name elsewhere are of another group's subject with the same label.
    scope = Path(commonpath([*nearest, directory]))
    if any(path.name == image.name and path != image and path.is_relative_to(scope) for path in file_index.files):
        return []
    return [path for other in nearest for path in by_directory[other]]


def _group_normalisations(transforms: list[Path]) -> dict[str, list[Path]]:
    """By template. A file from the template counts only if none leads to it."""
    forward, inverse = defaultdict(list), defaultdict(list)
    for path in transforms:
        name = parse_transform_name(path)
        if name.source == ANATOMICAL and name.target and name.target.level == Level.TEMPLATE and name.target.name:
            forward[name.target.name].append(path)
        elif name.target == ANATOMICAL and name.source and name.source.level == Level.TEMPLATE and name.source.name:
            inverse[name.source.name].append(path)
    return inverse | forward


def _is_coregistration(path: Path) -> bool:
    name = parse_transform_name(path)
    return (name.source, name.target) == (FUNCTIONAL, ANATOMICAL)


def _select_by_session(file_index: FileIndex, paths: list[Path], sessions: set[str | None]) -> Path:
    session_by_path = {path: file_index.parse(path).entities.get("session") for path in paths}
    matches = [path for path in paths if session_by_path[path] in sessions] or [
        path for path in paths if session_by_path[path] is None
    ]
    if not matches:
        raise make_transform_error(f"{paths[0].name} is of another session than the data.")
    if len(matches) > 1:
        raise make_transform_error(
            f"Several could apply: {format_list(map(file_index.get_relative_path, matches), 3)}."
        )
    return matches[0]


def _select_coregistration(file_index: FileIndex, paths: list[Path], images: list[Path], grid: Grid) -> Path:
    """Each run has its own reference volume. The first run's transform serves all only if theirs agree."""

    def get_run(path: Path) -> list[str | None]:
        return [file_index.parse(path).entities.get(key) for key in _RUN_ENTITIES]

    selected, affines = [], []
    for image in images:
        matches = [path for path in paths if get_run(path) == get_run(image)]
        if len(matches) != 1:
            raise make_transform_error(f"{image.name} has {len(matches)} transforms to T1w, and needs one.")
        selected.append(matches[0])
        affines.append(compose_affines(build_chain(matches, "T1w").registrations[0].files[0].load_mappings()))
    distance = max(measure_displacement_mm(grid, affine @ np.linalg.inv(affines[0])) for affine in affines)
    if distance > grid.voxel_mm.min() / 2:
        message = f"By their transforms to T1w, the runs lie up to {distance:.1f} mm apart, so their voxels differ."
        remedy = "Select the space T1w or a template's (entities), in which fMRIPrep has aligned the runs."
        raise ChoiceNeededError("misaligned_runs", message, remedy, {"entities": None})
    return selected[0]
