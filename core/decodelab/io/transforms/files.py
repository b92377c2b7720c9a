"""Identification of a transform file by its header and name, and loading of its mappings."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import h5py
import numpy as np

from decodelab.findings import make_input_error
from decodelab.geometry.grid import Grid
from decodelab.geometry.mappings import LinearMapping, PointMapping, compose_affines, compute_scale_factor
from decodelab.io.files import translate_read_errors
from decodelab.io.images import open_image
from decodelab.io.transforms import fields, itk
from decodelab.io.transforms.errors import MAX_SCALE_FACTOR, RENAME_REMEDY, make_scaling_error, make_transform_error
from decodelab.io.transforms.fsl import read_flirt_matrix
from decodelab.io.transforms.names import (
    ANATOMICAL,
    TEMPLATE,
    SpaceLabel,
    TransformName,
    parse_image_space,
    parse_transform_name,
)

type Kind = Literal["spm_field", "itk_field", "itk_composite", "itk_linear", "fsl_field", "fsl_matrix"]

KIND_LABELS: dict[Kind, str] = {
    "spm_field": "SPM deformation field",
    "itk_field": "ANTs or ITK displacement field",
    "itk_composite": "ANTs or ITK composite transform",
    "itk_linear": "ANTs or ITK linear transform",
    "fsl_field": "FSL warp field",
    "fsl_matrix": "FLIRT matrix",
}

_MAX_LINEAR_FILE_BYTES = 2**20
_RIGID_TOLERANCE = 1e-3


@dataclass(frozen=True)
class ReferenceImage:
    """A 3D image that is listed with transforms, to define FSL's coordinates of one space."""

    path: Path
    grid: Grid
    space: SpaceLabel | None


@dataclass(frozen=True)
class TransformFile:
    path: Path
    kind: Kind
    name: TransformName
    grid: Grid | None = None
    """That of its field; of a composite, that of the first field to apply."""
    linear_mappings: tuple[PointMapping, ...] = ()
    """The content of a linear file, which is small enough to read at once."""

    @property
    def is_rigid(self) -> bool:
        scale_factor = compute_scale_factor(compose_affines(self.linear_mappings))
        return bool(self.linear_mappings) and scale_factor < 1 + _RIGID_TOLERANCE

    def load_mappings(self) -> list[PointMapping]:
        """Return the mappings as stored: from points of the reference image to points of the source image."""
        with translate_read_errors(self.path):
            mappings = list(self.linear_mappings)
            if self.kind == "itk_composite":
                mappings = itk.read_itk_hdf5(self.path)
            elif self.kind == "fsl_field":
                mappings = [fields.read_fsl_field(self.path)]
            elif not mappings:
                mappings = [fields.read_world_field(self.path)]
            for mapping in mappings:
                if compute_scale_factor(mapping.affine) >= MAX_SCALE_FACTOR or np.abs(mapping.affine).max() > 1e6:
                    raise make_scaling_error(self.path.name)
        return mappings


def identify_file(path: Path) -> TransformFile | ReferenceImage:
    """Identify a file without reading any field. Raises `InputError` for a kind that cannot be applied."""
    if not path.is_file():
        raise make_input_error(
            "missing_file", f"The transform {path.name} is missing.", "Check its name and its directory."
        )
    with translate_read_errors(path):
        file = _identify_nifti(path) if ".nii" in path.name.lower() else _identify_other(path)
    if isinstance(file, ReferenceImage):
        return file
    if file.name.is_ambiguous:
        raise make_transform_error(
            f"The direction of {path.name} is unclear: its name has both “inv” and a reversed pair of spaces.",
            RENAME_REMEDY,
        )
    if file.kind.startswith("fsl") and not file.name.source and parse_image_space(path) == ANATOMICAL:
        return replace(file, name=replace(file.name, source=ANATOMICAL))
    return file


def _identify_nifti(path: Path) -> TransformFile | ReferenceImage:
    grid, name = open_image(path).grid, parse_transform_name(path)
    if not (identified := fields.identify_field(path)):
        return ReferenceImage(path, grid, parse_image_space(path))
    kind, is_inverse = identified
    if path.name.startswith(("y_", "iy_")):
        # The rest of such a name is that of the segmented image, and says nothing about direction.
        name = TransformName(target=TEMPLATE, is_inverse=is_inverse or path.name.startswith("iy_"))
    elif is_inverse and not name.has_direction:
        name = TransformName(target=TEMPLATE, is_inverse=True)
    return TransformFile(path, kind, name, grid)


def _identify_other(path: Path) -> TransformFile:
    name = parse_transform_name(path)
    if h5py.is_hdf5(path):
        grids = itk.read_itk_hdf5_grids(path)
        if not any(grids):
            return TransformFile(path, "itk_linear", name, linear_mappings=tuple(itk.read_itk_hdf5(path)))
        if not grids[0] and grids[-1] and not (name.has_direction or name.is_inverse):
            raise make_transform_error(
                f"{path.name} applies its affine before its field, as an inverse composite of ANTs does, "
                "and its name gives no direction.",
                "Use the forward Composite.h5, or keep InverseComposite in the name of the inverse one.",
            )
        return TransformFile(path, "itk_composite", name, next(filter(None, grids)))
    with path.open("rb") as file:
        content = file.read(_MAX_LINEAR_FILE_BYTES + 1)
    if b"\0" in content[:256] and (path.suffix.lower() == ".mat" or b"Transform" in content[:256]):
        return TransformFile(path, "itk_linear", name, linear_mappings=tuple(itk.read_itk_matlab(path)))
    if len(content) <= _MAX_LINEAR_FILE_BYTES and b"Transform:" in content:
        mappings = itk.read_itk_text(path, content.decode("latin-1"))
        return TransformFile(path, "itk_linear", name, linear_mappings=tuple(mappings))
    if len(content.split()) == 16:
        mapping = LinearMapping(np.linalg.inv(read_flirt_matrix(path)))
        return TransformFile(path, "fsl_matrix", name, linear_mappings=(mapping,))
    raise make_transform_error(f"{path.name} is no transform of SPM, ANTs, ITK or FSL, or is damaged.")
