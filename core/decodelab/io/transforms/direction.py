"""Checks of direction for transforms whose names give no spaces.

ANTs samples its fields on the fixed image, which may be the template or the subject. So Warp and InverseWarp say
which way a file leads only together with its grid.
"""

import numpy as np

from decodelab.geometry.grid import Grid
from decodelab.io.transforms.chain import Chain
from decodelab.io.transforms.errors import RENAME_REMEDY, make_transform_error
from decodelab.io.transforms.names import TEMPLATE, is_standard_template

# Bounds on the centre of the field of view of the MNI templates of FSL, SPM and TemplateFlow, at any resolution.
_MNI_CENTRE_MIN_MM, _MNI_CENTRE_MAX_MM = (-2, -21, 5), (2, -15, 24)


def require_determined_direction(chain: Chain, data_grid: Grid) -> None:
    first = chain.registrations[0]
    for registration in chain.registrations:
        for file in registration.files:
            if file.name.has_direction:
                continue
            is_normalisation_field = registration is first and file.grid is not None
            if file.name.is_inverse and not (
                file.grid and is_normalisation_field and _is_template_grid(chain, file.grid)
            ):
                raise make_transform_error(
                    f"{file.path.name} is an inverse, but its name does not say of which registration, "
                    "so its direction is unknown.",
                    "Use the forward transform, or name the files after the registration's moving and fixed image, "
                    "as in MNI_to_T1w_1InverseWarp.",
                )
            if file.grid and is_normalisation_field and _is_subject_grid(chain, file.grid, data_grid):
                raise make_transform_error(
                    f"{file.path.name} is sampled on an oblique grid, as a subject's images are, so it seems to lead "
                    "in the inverse direction, from the template to the subject.",
                    RENAME_REMEDY,
                )


def _is_oblique(grid: Grid) -> bool:
    return bool((np.abs(grid.affine)[:3, :3] / grid.voxel_mm).max(axis=0).min() < 1 - 1e-5)


def _is_template_grid(chain: Chain, grid: Grid) -> bool:
    if any(image.space == TEMPLATE and not image.grid.describe_difference(grid) for image in chain.images):
        return True
    centre = grid.to_mm((np.array(grid.shape) - 1) / 2)
    return not _is_oblique(grid) and bool(((centre >= _MNI_CENTRE_MIN_MM) & (centre <= _MNI_CENTRE_MAX_MM)).all())


def _is_subject_grid(chain: Chain, grid: Grid, data_grid: Grid) -> bool:
    """A study's own template may be oblique, and a published one is not."""
    return _is_oblique(grid) and (
        is_standard_template(chain.declared_template or "") or not data_grid.describe_difference(grid)
    )
