"""The setting `data.space`, and the space that results from it and from the discovered transforms."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from decodelab.findings import Finding, make_input_error
from decodelab.geometry.grid import Grid
from decodelab.geometry.space import Space
from decodelab.io.files import resolve_path
from decodelab.io.listing import Listing, SideFile
from decodelab.io.transforms.candidates import UNNAMED_TEMPLATE, DiscoveredSpace, TransformDiscovery
from decodelab.io.transforms.chain import MAX_FILES
from decodelab.io.transforms.composition import read_warp
from decodelab.io.transforms.names import is_standard_template
from decodelab.io.transforms.subjects import require_subject_files
from decodelab.phrases import format_list
from decodelab.settings import Name, Settings


class SpaceSettings(Settings, frozen=True):
    template: Name
    transforms: Annotated[list[Path], Field(max_length=MAX_FILES)] | None = None
    """`{subject}` stands for the subject's name. An empty list declares that the data are in the template's space.
    None does so too, unless the directory shows that they are not: its transforms are then used."""

    def with_absolute_paths(self, directory: Path) -> Self:
        paths = self.transforms and [resolve_path(directory, path) for path in self.transforms]
        return self.model_copy(update={"transforms": paths})


def resolve_space(
    settings: SpaceSettings | None, discovery: TransformDiscovery, subject: str, grid: Grid, voxels: NDArray[np.intp]
) -> Space | None:
    """Return a subject's space; None if it is neither declared nor discovered.

    Declared transforms are read at once, so that a fault stops a study before it is computed. Discovered ones are
    read on first use.
    """
    if settings and settings.transforms:
        paths = [Path(str(path).replace("{subject}", subject)) for path in settings.transforms]
        require_subject_files(paths, [subject])
        space = Space(
            settings.template, partial(read_warp, paths, grid, voxels, settings.template, discovery.data_space)
        )
        _ = space.warp
        return space
    template, selected = select_template(settings, discovery), _select_candidate(settings, discovery)
    if template and selected and selected.files:
        return Space(template, partial(read_warp, selected.files, grid, voxels, None, discovery.data_space))
    return Space(template) if template else None


def select_template(settings: SpaceSettings | None, discovery: TransformDiscovery) -> str | None:
    """Return the name of a subject's template. Raises `InputError` if the directory contradicts the declared one."""
    if selected := _select_candidate(settings, discovery):
        return settings.template if settings and selected.template == UNNAMED_TEMPLATE else selected.template
    if not settings:
        return None
    # Any name of the user's own may stand for the template that the data are in.
    is_contradicted = discovery.is_native or (discovery.data_space and is_standard_template(settings.template))
    if settings.transforms is None and is_contradicted:
        raise _make_template_error(settings.template, discovery)
    return settings.template


def annotate_listing(listing: Listing, discovery: TransformDiscovery, settings: SpaceSettings | None = None) -> Listing:
    """Add the discovered files that are used, and the findings about those that are not."""
    selected = _select_candidate(settings, discovery)
    known = {file.path for file in listing.side_files}
    side_files = [SideFile(path, "transform") for path in (selected.files if selected else []) if path not in known]
    findings = [] if settings else list(discovery.findings)
    if not settings and len(discovery.candidates) > 1:
        findings.append(
            Finding(
                severity="note",
                code="several_templates",
                message=f"The directory has transforms to {_format_templates(discovery)}.",
                remedy="The template that is declared under Space (data.space.template) selects among them.",
            )
        )
    return replace(listing, side_files=[*listing.side_files, *side_files], findings=[*listing.findings, *findings])


def _select_candidate(settings: SpaceSettings | None, discovery: TransformDiscovery) -> DiscoveredSpace | None:
    if not settings:
        return discovery.select()
    is_determined = settings.transforms is None and (discovery.is_native or discovery.data_space)
    return discovery.select(settings.template) if is_determined else None


def _format_templates(discovery: TransformDiscovery) -> str:
    return format_list(candidate.template for candidate in discovery.candidates) or "no template"


def _make_template_error(template: str, discovery: TransformDiscovery) -> Exception:
    state = f"the data are in the space {discovery.data_space}"
    if discovery.is_native:
        state = f"the data are in a native space, and the directory has transforms to {_format_templates(discovery)}"
    causes = "".join(f" {finding.message}" for finding in discovery.findings)
    return make_input_error(
        "other_template",
        f"data.space.template is “{template}”, but {state}.{causes}",
        "Give the template's full name, or list the files in data.space.transforms. "
        "If the data are in that template's space after all, set data.space.transforms to [].",
    )
