"""Composition of a chain of transform files into one `Warp`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from decodelab.findings import make_input_error
from decodelab.geometry.grid import Grid
from decodelab.geometry.mappings import (
    LinearMapping,
    PointMapping,
    compose_affines,
    compose_warp,
    compute_scale_factor,
    invert_mappings,
)
from decodelab.geometry.space import Warp
from decodelab.io.files import translate_read_errors
from decodelab.io.images.orientation import require_orientation
from decodelab.io.transforms.chain import Chain, build_chain
from decodelab.io.transforms.direction import require_determined_direction
from decodelab.io.transforms.errors import MAX_SCALE_FACTOR, make_scaling_error, make_transform_error
from decodelab.io.transforms.files import TransformFile
from decodelab.io.transforms.fsl import compute_world_to_fsl
from decodelab.io.transforms.names import ANATOMICAL, TEMPLATE, Level, SpaceLabel
from decodelab.io.transforms.registrations import Registration
from decodelab.phrases import format_list

_MIN_MASK_COVERAGE = 0.5
_N_COVERAGE_POINTS = 2000


def read_warp(
    paths: Sequence[Path],
    grid: Grid,
    voxels: NDArray[np.intp],
    template: str | None = None,
    data_space: str | None = None,
) -> Warp:
    """Read transform files as one mapping from template points to data points.

    Parameters
    ----------
    paths
        Transforms and reference images. Their order counts only where their names do not determine it.
    grid, voxels
        The data's grid and mask.
    template, data_space
        As for `build_chain`.
    """
    return compose_chain(build_chain(paths, template, data_space), grid, voxels)


def compose_chain(chain: Chain, grid: Grid, voxels: NDArray[np.intp]) -> Warp:
    if grid.kind == "features":
        raise make_input_error("no_geometry", "These patterns have no geometry to transform.", "Declare no transforms.")
    require_orientation(grid, "The data")
    require_determined_direction(chain, grid)
    mappings, name = load_chain_mappings(chain, grid), format_list(chain.registrations)
    with translate_read_errors(chain.registrations[0].files[0].path):
        if compute_scale_factor(compose_affines(mappings)) >= MAX_SCALE_FACTOR:
            raise make_scaling_error(name)
        warp = compose_warp(mappings, grid)
        coverage = 0.0
        if compute_scale_factor(warp.affine) < MAX_SCALE_FACTOR:
            points = grid.compute_positions(voxels[:: 1 + len(voxels) // _N_COVERAGE_POINTS])
            coverage = np.isfinite(warp.map_inverse(points)[:, 0]).mean()
    if coverage < _MIN_MASK_COVERAGE:
        raise make_transform_error(f"Only {coverage:.0%} of the data's mask is reached through {name}.")
    return warp


def load_chain_mappings(chain: Chain, data_grid: Grid) -> list[PointMapping]:
    """Return the mappings from template to data, with conversions between world coordinates and FSL's.

    Two consecutive FSL transforms share the coordinates of the image between them, which is then not needed.
    """
    mappings: list[PointMapping] = []
    previous: TransformFile | None = None
    space: SpaceLabel | None = TEMPLATE
    is_in_fsl_mm = False
    for registration in chain.registrations:
        space = registration.target or space
        for file in registration.files:
            is_inverted = registration.is_inverted(file)
            takes_fsl_mm = file.kind == "fsl_matrix" or (file.kind == "fsl_field" and is_inverted)
            if takes_fsl_mm and not is_in_fsl_mm:
                # An inverted FSL field ends on its own grid, which is the reference image of the next transform.
                shared_grid = previous.grid if previous and previous.kind == "fsl_field" else None
                mappings.append(LinearMapping(compute_world_to_fsl(shared_grid or _require_grid(chain, space, file))))
            elif is_in_fsl_mm and not takes_fsl_mm:
                shared_grid = file.grid if file.kind == "fsl_field" else None
                mappings.append(_create_fsl_to_world(shared_grid or _require_grid(chain, space, previous or file)))
            mappings += invert_mappings(file.load_mappings()) if is_inverted else file.load_mappings()
            is_in_fsl_mm = file.kind == "fsl_matrix" or (file.kind == "fsl_field" and not is_inverted)
            previous = file
        space = registration.source
    last = chain.registrations[-1]
    if is_in_fsl_mm:
        mappings.append(_create_fsl_to_world(_get_source_grid(chain, last, data_grid)))
    elif previous and previous.kind == "fsl_field" and previous.grid:
        _require_data_in_source(chain, last, previous.grid, data_grid)
    return mappings


def _create_fsl_to_world(grid: Grid) -> LinearMapping:
    return LinearMapping(np.linalg.inv(compute_world_to_fsl(grid)))


def _find_grid(chain: Chain, space: SpaceLabel) -> Grid | None:
    images = [image for image in chain.images if image.space and image.space.matches(space)]
    if any(images[0].grid.describe_difference(image.grid) for image in images):
        names = format_list(image.path.name for image in images)
        raise make_transform_error(f"{names} are all named as {space}, but differ in their grids.", "Keep one.")
    return images[0].grid if images else None


def _require_grid(chain: Chain, space: SpaceLabel | None, file: TransformFile) -> Grid:
    space = space or ANATOMICAL
    if grid := _find_grid(chain, space):
        return grid
    unnamed = [image for image in chain.images if image.space is None]
    needs_template = chain.registrations[0].files[0].kind == "fsl_matrix" and not _find_grid(chain, TEMPLATE)
    if len(unnamed) == 1 and needs_template == (space.level == Level.TEMPLATE):
        return unnamed[0].grid
    example = "standard" if space.level == Level.TEMPLATE else "highres"
    raise make_transform_error(
        f"{file.path.name} is in FSL's coordinates, which depend on the grid of {space}, and that image is not given.",
        f"Add the source or reference image of that registration to the transforms, named as reg/{example}.nii.gz is.",
    )


def _get_source_grid(chain: Chain, last: Registration, data_grid: Grid) -> Grid:
    source = last.source or chain.data_space
    source_grid = _find_grid(chain, source) if source else None
    if not last.source or last.source.level == Level.FUNCTIONAL:
        return source_grid or data_grid
    if not source_grid:
        raise make_transform_error(
            f"{last} starts from {last.source}, and no transform leads there from the data.",
            "Add example_func2highres.mat. If the data are on the grid of that source image, add the image instead.",
        )
    _require_data_in_source(chain, last, source_grid, data_grid)
    return source_grid


def _require_data_in_source(chain: Chain, last: Registration, source_grid: Grid, data_grid: Grid) -> None:
    """FSL never updates headers, so the world coordinates of its functional and anatomical images need not agree."""
    is_functional = not last.source or last.source.level == Level.FUNCTIONAL
    if not (is_functional or chain.data_space) and source_grid.describe_difference(data_grid):
        raise make_transform_error(
            f"{last} starts from {last.source}, but the data are on another grid, and no transform leads there.",
            "Add example_func2highres.mat. If the headers already align the two, make it with "
            "flirt -usesqform -applyxfm -omat.",
        )
