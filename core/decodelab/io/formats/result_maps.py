"""Maps of scores that another tool has computed: each subject's observed map, and optionally permuted ones."""

import re
from collections import Counter
from functools import partial
from itertools import permutations
from pathlib import Path

from decodelab.findings import Finding
from decodelab.io.discovery import FileIndex
from decodelab.io.formats.map_masks import find_map_mask
from decodelab.io.grouping import group_by_subject
from decodelab.io.images import get_image_stem
from decodelab.io.images.volumes import Volumes
from decodelab.io.listing import Listing, Sample, SubjectListings
from decodelab.io.options import ChoiceNeededError, ImportOptions
from decodelab.io.side_files import SideFileMatcher
from decodelab.phrases import format_list

GROUP_IMAGES = "group_images"
"""The code of the finding that names the images which were left out as a group's."""

_PERMUTED_NAME = re.compile(r"perm|null|shuffle", re.IGNORECASE)
# In Allefeld's numbering, P0001 is the observed map.
_PERMUTATION_NUMBER = re.compile(r"_P(\d{4})$")
_MASK_STEM = re.compile(r"(.*[-_. ])?(brain|group)?mask|mask[-_][a-z]+", re.IGNORECASE)
_GROUP_IMAGE_NAME = re.compile(
    r"(?<![a-z])(group|grand|mean|avg|average|median|template|spm[tf]|[tz]_?(stat|map)|mni152)(?![a-z])", re.IGNORECASE
)
_SPM_PREFIX = re.compile(r"([rwm]|s\d*)+_?")


def list_result_maps(file_index: FileIndex, options: ImportOptions) -> SubjectListings:
    if not options.maps:
        return {}
    paths = _narrow_to_word_start([path for path in file_index.images if not _is_mask(path, file_index)], file_index)
    group_images = _find_group_images(paths, file_index)
    paths = [path for path in paths if path not in group_images]
    subjects = group_by_subject(paths, file_index)
    has_subject_ids = any("subject" in file_index.parse(path).entities for path in paths)
    if len(subjects) == 1 < len(paths) and not has_subject_ids and _are_maps_of_different_subjects(paths):
        subjects = {get_image_stem(path): [path] for path in paths}
    matcher = SideFileMatcher(file_index, subjects)
    masks = [path for path in file_index.files if file_index.is_image(path) and _is_mask(path, file_index)]
    findings = []
    if group_images:
        names = format_list(map(file_index.get_relative_path, group_images), 4)
        message = f"Left out {names}: such a name is that of a group's image, and not of a subject's map."
        remedy = "If one is a subject's map, put an id such as sub-01 into its name."
        findings.append(Finding(severity="warning", code=GROUP_IMAGES, message=message, remedy=remedy))
    return {
        subject: partial(_list_subject, subject, subject_paths, masks, matcher, file_index, findings)
        for subject, subject_paths in subjects.items()
    }


def _find_group_images(paths: list[Path], file_index: FileIndex) -> list[Path]:
    """Return images such as mean_accuracy.nii that name no subject, by a word that few of the maps' names have."""
    words = {path: match[1].lower() for path in paths if (match := _GROUP_IMAGE_NAME.search(path.name))}
    counts = Counter(words.values())
    return [
        path
        for path, word in words.items()
        if path.parent == file_index.root
        and counts[word] <= min(2, (len(paths) - 1) // 3)
        and "subject" not in file_index.parse(path).entities
        and not file_index.get_role(path)
    ]


def _is_mask(path: Path, file_index: FileIndex) -> bool:
    if role := file_index.get_role(path):
        return role == "mask"
    stem = get_image_stem(path)
    return bool(_MASK_STEM.fullmatch(stem)) and "res_" not in stem  # TDT's results may be named after their mask


def _narrow_to_word_start(paths: list[Path], file_index: FileIndex) -> list[Path]:
    """Drop the prefixed versions of a selected map, so that `containing` "wres" selects wres_* but not swres_*."""
    containing = (file_index.options.containing or "").lower()
    exact = {path for path in paths if containing and path.name.lower().startswith(containing)}
    names = {(path.parent, path.name.lower()) for path in exact}
    return [
        path
        for path in paths
        if path in exact or (path.parent, containing + path.name.lower().partition(containing or "/")[2]) not in names
    ]


def _are_maps_of_different_subjects(paths: list[Path]) -> bool:
    """In one directory without subject ids, each image is a subject, unless some are versions of another."""
    stems = list(map(get_image_stem, paths))
    if len(set(stems)) < len(stems) or any(map(_is_permuted, paths)):
        return False
    return not any(
        first.endswith(second) and _SPM_PREFIX.fullmatch(first.removesuffix(second)) and not second.isdecimal()
        for first, second in permutations(stems, 2)
    )


def _is_permuted(path: Path) -> bool:
    if match := _PERMUTATION_NUMBER.search(get_image_stem(path)):
        return int(match[1]) > 1
    return bool(_PERMUTED_NAME.search(path.name))


def _list_subject(
    subject: str,
    paths: list[Path],
    masks: list[Path],
    matcher: SideFileMatcher,
    file_index: FileIndex,
    findings: list[Finding],
) -> Listing:
    """The first volume of a single 4D image is the observed map."""
    observed = [path for path in paths if not _is_permuted(path)] if len(paths) > 1 else paths
    observed = [path for path in observed if not _PERMUTED_NAME.search(path.parent.name)] or observed
    if len(observed) != 1:
        raise ChoiceNeededError(
            "several_maps",
            f"It is unclear which of {format_list(map(file_index.get_relative_path, observed or paths), 4)} is the "
            "observed map.",
            "Select one with “Only paths that contain” (containing; in a group file, scores.containing). "
            "Permuted maps need “perm” in their names.",
            {"containing": None, "maps": None},
        )
    images = [file_index.open(path) for path in [*observed, *(path for path in paths if path != observed[0])]]
    volumes = [(image, volume) for image in images for volume in range(image.n_volumes)]
    samples = [
        Sample(image, volume, {"condition": "relabelled" if index else "true", "run": 1})
        for index, (image, volume) in enumerate(volumes)
    ]
    mask = find_map_mask(images, _find_mask_image(images[0], subject, masks, matcher, file_index), file_index)
    return Listing(
        "Maps of results",
        samples,
        mask.side_files,
        masks=[mask.image],
        findings=[*findings, *mask.findings],
        options=("maps", "containing"),
        residuals=list,
        holds="maps",
    )


def _find_mask_image(
    image: Volumes, subject: str, masks: list[Path], matcher: SideFileMatcher, file_index: FileIndex
) -> Volumes | None:
    """Return the subject's or the group's mask on the map's grid. Native and normalised masks often lie together."""
    candidates = [
        path
        for path in masks
        if matcher.can_serve(path, image.path, subject)
        and not image.grid.describe_difference(file_index.open(path).grid)
    ]
    path = matcher.find(image.path, subject, candidates, "mask")
    return file_index.open(path) if path else None
