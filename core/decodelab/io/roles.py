"""Recognise the role of a file from its name and header, before it is matched to a subject and run."""

import re
from contextlib import suppress
from pathlib import Path

from decodelab.datasets.manifest import Role
from decodelab.findings import InputError
from decodelab.io.discovery import FileIndex
from decodelab.io.first_level.events import is_events_file
from decodelab.io.images import get_image_stem
from decodelab.io.options import ImportOptions

MIN_RUN_VOLUMES = 5

_MASK_NAME = re.compile(r"(^|brain_?)mask\.(nii|img)(\.gz)?$", re.IGNORECASE)
_CONFOUNDS_NAME = re.compile(
    r"(?<![a-z])(?<!task-)(confounds|motion)(?!.*events).*\.(txt|[ct]sv|xlsx|1d)$"  # not a task about (e)motion
    r"|^rp_.*\.txt$|\.par$|^dfile.*\.1d$|3dmc.*\.sdm$",
    re.IGNORECASE,
)
_RESIDUALS_NAME = re.compile(r"(?<![a-z])(residuals?|res4d|errts|errorts)(?![a-z])", re.IGNORECASE)
_BETAS_NAME = re.compile(
    r"(?<![a-z])(?<!task-)(betas?|betaseries|betamaps?|copes?|pes?|[tz][-_]?(stats?|maps?|values)|spmt|statmap|"
    r"lss|lsa|estimates|patterns)(?![a-z])",
    re.IGNORECASE,
)
# The BIDS suffixes of images that are no functional time series, though some are 4D.
_OTHER_BIDS_SUFFIX = re.compile(
    r"_(T1w|T2w|FLAIR|T2starmap|dwi|epi|asl|m0scan|sbref|boldref|dseg|probseg|mask|xfm|fieldmap|phasediff|phase|"
    r"magnitude\d?|components|noRF)$"
)


def classify_file(path: Path, file_index: FileIndex, options: ImportOptions) -> Role | None:
    """Return the role that the user gave the file or that it appears to have, or None if it has none."""
    if role := file_index.get_correction(path).role:
        return role
    if file_index.is_image(path):
        return _classify_image(path, file_index)
    if path.suffix.lower() == ".json":
        return "sidecar"
    if "desc-confounds" in path.name and file_index.is_table(path):
        return "confounds"
    if path.suffix.lower() == ".prt" or (file_index.is_table(path) and is_events_file(path, options)):
        return "events"
    return "confounds" if is_confounds_name(path) else None


def is_brain_mask(path: Path, file_index: FileIndex) -> bool:
    """Return whether the file is marked as a mask, or is called `mask` or `…brain_mask`."""
    role = file_index.get_role(path)
    return role == "mask" if role else bool(_MASK_NAME.search(path.name))


def may_hold_samples(path: Path, file_index: FileIndex) -> bool:
    """Return whether the file is an image that is not, by its name, a mask or another kind of scan."""
    is_other_scan = path.name.startswith("sub-") and _OTHER_BIDS_SUFFIX.search(get_image_stem(path))
    return file_index.is_image(path) and not is_other_scan and not is_brain_mask(path, file_index)


def is_confounds_name(path: Path) -> bool:
    return bool(_CONFOUNDS_NAME.search(path.name))


def is_residual_image(path: Path) -> bool:
    return bool(_RESIDUALS_NAME.search(path.name))


def _classify_image(path: Path, file_index: FileIndex) -> Role | None:
    stem = get_image_stem(path)
    if is_brain_mask(path, file_index):
        return "mask"
    if not may_hold_samples(path, file_index):
        return None
    if stem.endswith("_bold") and "part-phase" not in stem:
        return "series"
    if is_residual_image(path):
        return "residuals"
    if _BETAS_NAME.search(stem):
        return "betas"
    with suppress(InputError):
        return "series" if file_index.open(path).n_volumes >= MIN_RUN_VOLUMES and "part-phase" not in stem else None
    # A damaged image matters if it is one of the runs.
    return "series" if "run" in file_index.parse(path).entities else None
