"""Discovery of the registration in a FEAT directory."""

import re
from pathlib import Path, PurePosixPath

import numpy as np

from decodelab.findings import InputError
from decodelab.geometry.grid import MNI, Grid
from decodelab.geometry.resampling import measure_displacement_mm
from decodelab.io.discovery import FileIndex
from decodelab.io.files import read_small_text
from decodelab.io.images import open_image
from decodelab.io.transforms.candidates import (
    UNNAMED_TEMPLATE,
    DiscoveredSpace,
    TransformDiscovery,
    make_unused_transform_finding,
)
from decodelab.io.transforms.chain import build_chain
from decodelab.io.transforms.errors import make_transform_error
from decodelab.io.transforms.fsl import compute_world_to_fsl, read_flirt_matrix
from decodelab.io.transforms.names import get_stem

_STANDARD_SETTING = re.compile(r'^set fmri\(regstandard\) +"(.+)"', re.MULTILINE)
_FSL_TEMPLATE = "MNI152NLin6Asym"
# FEAT's registration of data that were normalised before moves them by less than this.
_MAX_REREGISTRATION_MM = 4


def discover_feat_transforms(file_index: FileIndex, directory: Path, grid: Grid) -> TransformDiscovery:
    """Find the registration of the FEAT `directory`, whose images are on `grid`."""
    files = {
        path.name if path.suffix == ".mat" else get_stem(path): path
        for path in file_index.list_siblings(directory / "reg/standard")
        if path.name.endswith((".mat", ".nii", ".nii.gz"))
    }
    matrix_path, standard = files.get("example_func2standard.mat"), files.get("standard")
    try:
        matrix = read_flirt_matrix(matrix_path) if matrix_path else None
        # The identity matrix is a placeholder with which FEAT's group analysis accepts normalised data.
        if (matrix is not None and np.allclose(matrix, np.eye(4))) or not (paths := _select_files(files)):
            return TransformDiscovery()
        if "example_func" in files and open_image(files["example_func"]).grid.describe_difference(grid):
            raise make_transform_error("reg/example_func is on another grid than the images in stats.")
        build_chain(paths)
        is_native = True
        if matrix is not None and standard:
            to_world = np.linalg.inv(compute_world_to_fsl(open_image(standard).grid))
            distance = measure_displacement_mm(grid, to_world @ matrix @ compute_world_to_fsl(grid))
            is_native = distance > _MAX_REREGISTRATION_MM
        return TransformDiscovery([DiscoveredSpace(_read_template_name(directory, standard), paths)], None, is_native)
    except InputError as error:
        reason = f"{file_index.get_relative_path(directory / 'reg')}: {error.findings[0].message}"
        return TransformDiscovery(findings=[make_unused_transform_finding(reason)])


def _select_files(files: dict[str, Path]) -> list[Path]:
    """Prefer the nonlinear registration. The template's image is also the reference of the alignment check."""
    for names in [
        ["example_func2standard_warp"],
        ["highres2standard_warp", "example_func2highres.mat"],
        ["example_func2standard.mat"],
        ["highres2standard.mat", "example_func2highres.mat"],
    ]:
        if all(name in files for name in names):
            if names[0].endswith(".mat") and "standard" not in files:
                raise make_transform_error(f"{names[0]} needs its reference image, standard.nii.gz, which is missing.")
            return [files[name] for name in [*names, "standard"] if name in files]
    return []


def _read_template_name(directory: Path, standard: Path | None) -> str:
    design = directory / "design.fsf"
    if design.is_file() and (match := _STANDARD_SETTING.search(read_small_text(design))):
        name = get_stem(Path(PurePosixPath(match[1]).name))[:200]
        return _FSL_TEMPLATE if name.startswith("MNI152_T1_") else name or UNNAMED_TEMPLATE
    return "MNI152" if standard and open_image(standard).grid.space_code == MNI else UNNAMED_TEMPLATE
