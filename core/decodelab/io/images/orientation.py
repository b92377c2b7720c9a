"""Checks of whether an image header determines the position of its voxels."""

from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from nibabel.affines import voxel_sizes
from numpy.typing import NDArray

from decodelab.findings import make_input_error
from decodelab.geometry.grid import Grid, OrientationFault

_MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # NIfTI's codes of metres and micrometres
_PLAUSIBLE_VOXEL_MM = (0.01, 100)

_DESCRIPTIONS: dict[OrientationFault, str] = {
    "missing": "gives no orientation (no qform or sform), so left and right are unknown",
    "identity": "has an identity affine, which scripts write when they discard the real one",
    "contradictory": "has a qform and an sform that contradict each other",
    "unit": "has a spatial unit (xyzt_units) that contradicts its voxel size",
}
_COPY_HEADER_REMEDY = (
    "Save it again with the affine of the image that it was made from (in FSL: fslcpgeom; in nibabel: pass that "
    "image's affine)."
)
_REMEDIES: dict[OrientationFault, str] = {
    "missing": _COPY_HEADER_REMEDY,
    "identity": _COPY_HEADER_REMEDY,
    "contradictory": "Check in a viewer which one is correct, and copy it over the other (fslorient -copysform2qform "
    "or -copyqform2sform).",
    "unit": "Set the header's spatial unit to the one that its coordinates are in.",
}


def read_nifti_affine(image: Any) -> tuple[NDArray[np.float64], OrientationFault | None]:
    """Return the voxel-to-mm affine of a NIfTI or Analyze image, shape (4, 4), and why it is unreliable, if it is."""
    header, affine = image.header, np.array(image.affine, np.float64)
    if mm_per_unit := _MM_PER_UNIT.get(int(header.get("xyzt_units", 0)) & 0b111):
        sizes_mm = voxel_sizes(affine) * mm_per_unit
        if sizes_mm.min() < _PLAUSIBLE_VOXEL_MM[0] or sizes_mm.max() > _PLAUSIBLE_VOXEL_MM[1]:
            return affine, "unit"
        affine[:3] *= mm_per_unit
    if not isinstance(header, nib.Nifti1Header):
        # Analyze has no orientation. SPM99 and SPM2 store it in a MAT file, which nibabel has then applied.
        if np.allclose(affine, header.get_best_affine()) and not _has_mat_file(image):
            return affine, "missing"
    elif not (header["qform_code"] or header["sform_code"]):
        return affine, "missing"
    elif header["qform_code"] and header["sform_code"] and _has_contradictory_forms(header):
        return affine, "contradictory"
    return affine, "identity" if is_identity(affine) else None


def is_identity(affine: NDArray[np.float64]) -> bool:
    """Signs are ignored, since ITK's identity is diag(-1, -1, 1) in NIfTI's coordinates."""
    return bool(np.allclose(np.abs(affine), np.eye(4)))


def has_default_origin(grid: Grid) -> bool:
    """Return whether the affine only scales the axes, so that voxel (0, 0, 0) lies at the origin."""
    affine = np.array(grid.affine)
    return bool(np.allclose(affine, np.diag(np.diag(affine))))


def describe_orientation_fault(fault: OrientationFault, name: str) -> str:
    return f"The header of {name} {_DESCRIPTIONS[fault]}."


def get_orientation_remedy(fault: OrientationFault) -> str:
    return _REMEDIES[fault]


def require_orientation(grid: Grid, name: str) -> None:
    """Raise `InputError` unless positions in mm are reliable on `grid`. `name` is a file name or "the data"."""
    if fault := grid.orientation_fault:
        message = f"{describe_orientation_fault(fault, name)} The position of its voxels is needed here."
        raise make_input_error("bad_orientation", message, _REMEDIES[fault])


def _has_mat_file(image: Any) -> bool:
    return "mat" in image.file_map and Path(image.file_map["mat"].filename).is_file()


def _has_contradictory_forms(header: Any) -> bool:
    """Forms with different codes may differ by a registration, but no registration swaps left and right."""
    sform = header.get_sform()
    try:
        qform = header.get_qform()
        registration = (sform @ np.linalg.inv(qform))[:3, :3]
    except ValueError, nib.spatialimages.HeaderDataError:  # an invalid quaternion states no orientation
        return False
    cosines = np.diag(registration) / np.linalg.norm(registration, axis=0)
    if np.linalg.det(registration) < 0 or (cosines[0] < 0 and np.abs(cosines).min() > 0.9):
        return True
    if header["qform_code"] != header["sform_code"]:
        return False
    # In one space, moderate rotations are tolerated: a qform holds no shears, and old converters miscomputed it.
    origin_distance = np.linalg.norm(sform[:3, 3] - qform[:3, 3])
    return bool(origin_distance > voxel_sizes(sform).max() or cosines.min() < 0.5)
