"""Find the brain masks of images whose format has none."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from decodelab.findings import Finding, InputError
from decodelab.geometry.grid import Grid
from decodelab.io.discovery import FileIndex
from decodelab.io.listing import Listing, SideFile
from decodelab.io.roles import is_brain_mask
from decodelab.io.side_files import SideFileMatcher
from decodelab.phrases import format_list


def attach_masks(listing: Listing, subject: str, file_index: FileIndex, matcher: SideFileMatcher) -> Listing:
    """Apply the masks that the user named or marked, or else those that belong to the subject's images."""
    masks = [mask for mask in listing.masks if file_index.get_role(mask.path) != "unused"]
    if file_index.mask:
        is_listed = any(mask.path == file_index.mask for mask in masks)
        return replace(listing, masks=masks if is_listed else [*masks, file_index.open(file_index.mask)])

    candidates = [
        path
        for path in matcher.list_files(subject)
        if path not in file_index.broken_links and is_brain_mask(path, file_index)
    ]
    marked = [path for path in candidates if file_index.get_role(path) == "mask"]
    grid = listing.samples[0].image.grid
    if grid.kind == "features" or not candidates or (masks and not marked):
        return replace(listing, masks=masks)

    # A mask in a directory such as rois/FFA is that of a region.
    first_path = listing.samples[0].image.path
    candidates = [path for path in candidates if not matcher.list_extra_directories(path, first_path, subject)]
    # A marked mask on another grid is an error, which loading reports.
    on_grid = marked or [path for path in candidates if _may_be_on_grid(path, grid, file_index)]
    runs_by_image = {(sample.image.path, sample.columns["run"]): None for sample in listing.samples}
    side_files = []
    for image_path, run in runs_by_image:
        if path := matcher.find(image_path, subject, on_grid, "mask"):
            is_shared = "run" not in file_index.parse(path).entities
            side_files.append(SideFile(path, "mask", None if is_shared else run))
    paths = [path for path in dict.fromkeys(file.path for file in side_files) if path not in {m.path for m in masks}]
    masks += map(file_index.open, paths)
    findings = listing.findings
    beside = [path for path in candidates if path.parent == first_path.parent]
    if not masks and (off_grid := [path for path in beside if path not in on_grid]):
        message = (
            f"Not used, as the data are on another grid: {format_list(map(file_index.get_relative_path, off_grid), 3)}."
        )
        remedy = f"Resample the mask to the grid of the data, which has {grid}."
        findings = [*findings, Finding(severity="warning", code="no_mask", message=message, remedy=remedy)]
    return replace(listing, masks=masks, side_files=[*listing.side_files, *side_files], findings=findings)


def _may_be_on_grid(path: Path, grid: Grid, file_index: FileIndex) -> bool:
    """An unreadable mask stays a candidate, so that its error is raised only if it is the one to use."""
    with suppress(InputError):
        return not grid.describe_difference(file_index.open(path).grid)
    return True
