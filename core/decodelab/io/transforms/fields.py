"""Deformation and displacement fields in NIfTI files."""

from pathlib import Path
from typing import Any, Literal

import nibabel as nib
import numpy as np
from nibabel.affines import from_matvec

from decodelab.geometry.grid import Grid
from decodelab.geometry.mappings import Affine, compute_scale_factor, compute_voxel_centres
from decodelab.geometry.space import DisplacementWarp, Warp
from decodelab.io.images import open_image
from decodelab.io.transforms.errors import make_transform_error
from decodelab.io.transforms.fsl import compute_index_to_fsl, compute_world_to_fsl
from decodelab.io.transforms.itk import create_displacement_warp

type FieldKind = Literal["spm_field", "itk_field", "fsl_field"]

# NIfTI intent codes.
_RAS_DISPLACEMENTS, _VECTORS = 1006, 1007
_FSL_COEFFICIENTS = (2007, 2008, 2009, 2016, 2017)


def read_field(path: Path) -> Warp:
    """Read three volumes as the x, y and z of positions, without conversion."""
    image = open_image(path)
    if image.n_volumes != 3:
        raise make_transform_error(f"{path.name} has {image.n_volumes} volumes; a deformation field has 3.")
    volumes = [volume.reshape(image.grid.shape, order="F") for volume in image.iter_volumes([0, 1, 2])]
    return Warp(image.grid, np.stack(volumes))


def identify_field(path: Path) -> tuple[FieldKind, bool] | None:
    """Return a NIfTI field's kind and whether its header marks it as an inverse; None for a 3D image."""
    header = _read_header(path)
    intent, description = int(header["intent_code"]), header["descrip"].item().lower()
    if intent in _FSL_COEFFICIENTS:
        raise make_transform_error(
            f"{path.name} holds FNIRT's spline coefficients.",
            "Use example_func2standard_warp, or make such a field with convertwarp.",
        )
    if (n_volumes := open_image(path).n_volumes) == 1:
        return None
    if n_volumes != 3:
        raise make_transform_error(f"{path.name} has {n_volumes} volumes; a deformation field has 3.")
    if path.name.startswith("u_") or b"flow field" in description:
        raise make_transform_error(
            f"{path.name} is a DARTEL flow field, which holds velocities and not positions.",
            "In SPM, run Util > Deformations with a “Dartel flow” (Backward, with your Template_6.nii for MNI space) "
            "and “Save Deformation”. Use the y_*.nii that it writes.",
        )
    if path.name.startswith("v_") or b"velocity" in description:
        raise make_transform_error(f"{path.name} is a velocity field.", "Use the y_*.nii that Shoot wrote with it.")
    if header["intent_name"].item().startswith(b"NREG"):
        raise make_transform_error(f"{path.name} is a NiftyReg transform, which is not supported.")
    is_5d = len(header.get_data_shape()) == 5
    if intent in (_RAS_DISPLACEMENTS, _VECTORS) and is_5d:
        return "itk_field", False
    if is_5d or path.name.startswith(("y_", "iy_")) or b"deformation" in description:
        return "spm_field", b"inverse deformation" in description
    if intent == _VECTORS:
        raise make_transform_error(f"{path.name} has the intent of an ITK field but the four dimensions of FSL's.")
    return "fsl_field", False


def read_world_field(path: Path) -> Warp:
    """Read a field of SPM or ITK as a mapping between world coordinates."""
    field, intent = read_field(path), int(_read_header(path)["intent_code"])
    if _is_absolute(field, np.eye(4)):
        return field
    if intent == _VECTORS:
        return create_displacement_warp(field.grid, field.positions)
    if intent == _RAS_DISPLACEMENTS:
        return DisplacementWarp(field.grid, compute_voxel_centres(field.grid) + field.positions)
    raise make_transform_error(
        f"{path.name} holds neither positions, as SPM's y_*.nii does, nor ITK's displacements (intent “vector”). "
        "It may be a DARTEL flow field or an AFNI warp."
    )


def read_fsl_field(path: Path) -> Warp:
    """Read a relative or absolute field as a mapping from world coordinates to FSL's mm of its source image."""
    field = read_field(path)
    if _is_absolute(field, compute_world_to_fsl(field.grid)):
        return field
    fsl_grid = Grid(shape=field.grid.shape, affine=compute_index_to_fsl(field.grid).tolist())
    return Warp(field.grid, compute_voxel_centres(fsl_grid) + field.positions)


def _is_absolute(field: Warp, world_to_field: Affine) -> bool:
    """No header says so. But positions have a Jacobian near a rotation, and displacements only once 1 is added."""
    jacobian = (field.affine @ np.linalg.inv(world_to_field))[:3, :3]
    return compute_scale_factor(from_matvec(jacobian)) < compute_scale_factor(from_matvec(jacobian + np.eye(3)))


def _read_header(path: Path) -> Any:
    return nib.load(path).header
