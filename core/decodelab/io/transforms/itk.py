"""ITK transform files (text, MATLAB and HDF5), which ANTs, fMRIPrep, ITK-SNAP and 3D Slicer write.

nitransforms reads only affine types, and takes the parameters of any other type in a text file for an affine's.
"""

import re
import warnings
from math import prod
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import scipy.io
from nibabel.affines import from_matvec
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from decodelab.geometry.grid import Grid
from decodelab.geometry.mappings import LinearMapping, PointMapping, compute_voxel_centres
from decodelab.geometry.space import DisplacementWarp
from decodelab.io.files import make_damaged_file_error
from decodelab.io.matrix_files import require_self_contained, require_small_arrays
from decodelab.io.transforms.errors import make_transform_error

_LPS_TO_RAS = np.diag([-1.0, -1, 1, 1])
_FIELD_TYPE = "DisplacementFieldTransform"

_COMPOSITE_TYPE = "CompositeTransform"
_MAX_COMPONENTS = 16
_MAX_LINEAR_PARAMETERS = 15
_TYPE_NAME = re.compile(r"(\w+?)_(?:double|float)_3_3")
_TEXT_COMPONENT = re.compile(r"^Transform:[ \t]*(\S+)\s*(?:^Parameters:(.*)\s*^FixedParameters:(.*))?", re.MULTILINE)
_MATRIX_TYPES = (
    "AffineTransform",
    "MatrixOffsetTransformBase",
    "Rigid3DTransform",
    "FixedCenterOfRotationAffineTransform",
)
_CONVERSION_REMEDY = "Convert it to a displacement field with antsApplyTransforms -o [field.nii.gz,1], and use that."


def read_itk_text(path: Path, text: str) -> list[PointMapping]:
    """Return the mappings in RAS mm, in the order in which they apply to a point."""
    components = _TEXT_COMPONENT.findall(text)
    type_names = _require_single_transform(path, [type_name for type_name, _, _ in components])
    return [
        _create_mapping(path, type_name, np.array(parameters.split(), float), np.array(fixed.split(), float))
        for type_name, (_, parameters, fixed) in zip(type_names, components, strict=True)
        if type_name != _COMPOSITE_TYPE
    ][::-1]


def read_itk_matlab(path: Path) -> list[PointMapping]:
    with warnings.catch_warnings(action="ignore"):
        sizes = {name: prod(shape) for name, shape, _ in scipy.io.whosmat(path)}
        if "fixed" not in sizes:
            raise make_transform_error(
                f"{path.name} is a MATLAB file, and no ITK transform or FLIRT matrix.",
                "Convert SPM's *_sn.mat to a y_*.nii with its Deformations utility; for *_seg8.mat, use the y_*.nii.",
            )
        names = [name for name in sizes if name != "fixed"]
        [type_name] = _require_single_transform(path, names)
        if max(sizes.values()) > _MAX_LINEAR_PARAMETERS:
            raise _make_type_error(path, type_name)
        variables = scipy.io.loadmat(path)
    parameters, fixed = (variables[name].ravel().astype(float) for name in (names[0], "fixed"))
    return [_create_mapping(path, type_name, parameters, fixed)]


def read_itk_hdf5_grids(path: Path) -> list[Grid | None]:
    """Return each component's grid, or None for a linear one, in the order in which they apply. No field is read."""
    require_self_contained(path)
    require_small_arrays(path)
    with h5py.File(path, "r") as file:
        return [
            _create_field_grid(path, _read_array(group, "FixedParameters")) if type_name == _FIELD_TYPE else None
            for type_name, group in _list_hdf5_components(path, file)
        ]


def read_itk_hdf5(path: Path) -> list[PointMapping]:
    """Read a file that `read_itk_hdf5_grids` has accepted."""
    with h5py.File(path, "r") as file:
        return [
            _create_mapping(path, type_name, _read_array(group, "Parameters"), _read_array(group, "FixedParameters"))
            for type_name, group in _list_hdf5_components(path, file)
        ]


def create_displacement_warp(grid: Grid, displacements: NDArray[np.float32]) -> DisplacementWarp:
    """Create a warp from displacements in LPS mm, shape (3, x, y, z)."""
    positions = compute_voxel_centres(grid)
    positions[:2] -= displacements[:2]
    positions[2] += displacements[2]
    return DisplacementWarp(grid, positions)


def _list_hdf5_components(path: Path, file: Any) -> list[tuple[str, Any]]:
    if "TransformGroup" not in file:
        raise make_transform_error(f"{path.name} is an HDF5 file without an ITK transform.")
    groups = [file["TransformGroup"][key] for key in sorted(file["TransformGroup"], key=int)[: _MAX_COMPONENTS + 1]]
    type_names = _require_single_transform(path, [group["TransformType"][0].decode() for group in groups])
    # ITK applies the last component first.
    return [component for component in zip(type_names, groups, strict=True) if component[0] != _COMPOSITE_TYPE][::-1]


def _require_single_transform(path: Path, full_type_names: list[str]) -> list[str]:
    """Return the type names without their precision and dimensions."""
    matches = [_TYPE_NAME.fullmatch(name) for name in full_type_names]
    type_names = [match[1] for match in matches if match]
    if len(type_names) < len(matches):
        raise make_transform_error(f"{path.name} holds a transform that is not three-dimensional, or is damaged.")
    if not set(type_names) - {_COMPOSITE_TYPE}:
        raise make_damaged_file_error(path)
    if len(type_names) > (_MAX_COMPONENTS if type_names[0] == _COMPOSITE_TYPE else 1):
        raise make_transform_error(f"{path.name} holds a series of transforms, such as those of motion correction.")
    return [_FIELD_TYPE if name.endswith(_FIELD_TYPE) else name for name in type_names]


def _read_array(group: Any, name: str) -> NDArray[Any]:
    # ITK before version 5 misspells these names.
    return np.asarray(group.get(f"Transform{name}", group.get(f"Tranform{name}")))


def _create_field_grid(path: Path, fixed: NDArray[Any]) -> Grid:
    shape, origin, spacing, directions = fixed[:3].astype(int), fixed[3:6], fixed[6:9], fixed[9:].reshape(3, 3)
    affine = _LPS_TO_RAS @ from_matvec(directions * spacing, origin)
    if shape.min() < 1 or not 1e-6 < abs(np.linalg.det(affine)) < 1e9 or not (np.abs(affine) < 1e6).all():
        raise make_damaged_file_error(path)
    return Grid(shape=shape.tolist(), affine=affine.tolist())


def _create_mapping(path: Path, type_name: str, parameters: NDArray[Any], fixed: NDArray[Any]) -> PointMapping:
    if type_name == _FIELD_TYPE:
        grid = _create_field_grid(path, fixed)
        return create_displacement_warp(grid, parameters.reshape(3, *grid.shape, order="F"))
    matrix, translation = _parse_linear_parameters(path, type_name, parameters.astype(float), fixed)
    centre = fixed[:3].astype(float) if fixed.size else np.zeros(3)
    return LinearMapping(_LPS_TO_RAS @ from_matvec(matrix, translation + centre - matrix @ centre) @ _LPS_TO_RAS)


def _parse_linear_parameters(
    path: Path, type_name: str, parameters: NDArray[np.float64], fixed: NDArray[Any]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the matrix about the centre, and the translation, in LPS mm."""
    match type_name, len(parameters):
        case _, 12 if type_name in _MATRIX_TYPES:
            return parameters[:9].reshape(3, 3), parameters[9:]
        case "Euler3DTransform", 6:
            x, y, z = parameters[:3]
            is_zyx = len(fixed) > 3 and fixed[3] != 0
            rotation = Rotation.from_euler("ZYX", [z, y, x]) if is_zyx else Rotation.from_euler("ZXY", [z, x, y])
            return rotation.as_matrix(), parameters[3:]
        case "QuaternionRigidTransform", 7:
            return Rotation.from_quat(parameters[:4]).as_matrix(), parameters[4:]
        case "VersorTransform", 3:
            return _convert_versor(parameters), np.zeros(3)
        case "VersorRigid3DTransform", 6:
            return _convert_versor(parameters[:3]), parameters[3:]
        case "Similarity3DTransform", 7:
            return parameters[6] * _convert_versor(parameters[:3]), parameters[3:6]
        case ("ScaleVersor3DTransform", 9) | ("ScaleSkewVersor3DTransform", 15):
            # ITK adds the scales and skews to the rotation matrix, and does not multiply by them.
            matrix = _convert_versor(parameters[:3]) + np.diag(parameters[6:9] - 1)
            if len(parameters) == 15:
                matrix[~np.eye(3, dtype=bool)] += parameters[9:]
            return matrix, parameters[3:6]
        case "ScaleTransform", 3:
            return np.diag(parameters), np.zeros(3)
        case "TranslationTransform", 3:
            return np.eye(3), parameters
        case "IdentityTransform", _:
            return np.eye(3), np.zeros(3)
    raise _make_type_error(path, f"{type_name} with {len(parameters)} parameters")


def _convert_versor(versor: NDArray[np.float64]) -> NDArray[np.float64]:
    return Rotation.from_quat([*versor, np.sqrt(max(0.0, 1 - float(versor @ versor)))]).as_matrix()


def _make_type_error(path: Path, type_name: str) -> Exception:
    return make_transform_error(f"{path.name} holds an ITK {type_name}, which is not supported.", _CONVERSION_REMEDY)
