"""FSL's coordinates, which are relative to the corner of one particular image, and FLIRT's matrices."""

from pathlib import Path

import numpy as np

from decodelab.geometry.grid import Grid
from decodelab.geometry.mappings import Affine, compute_scale_factor
from decodelab.io.files import make_damaged_file_error, translate_read_errors
from decodelab.io.transforms.errors import MAX_SCALE_FACTOR, make_scaling_error

_MAX_MATRIX_BYTES = 4096


def compute_index_to_fsl(grid: Grid) -> Affine:
    """Return the affine from voxel indices to FSL's mm, in which x is reversed for a right-handed grid."""
    affine = np.diag([*grid.voxel_mm, 1])
    if np.linalg.det(grid.affine) > 0:
        affine[0] = [-grid.voxel_mm[0], 0, 0, (grid.shape[0] - 1) * grid.voxel_mm[0]]
    return affine


def compute_world_to_fsl(grid: Grid) -> Affine:
    return compute_index_to_fsl(grid) @ np.linalg.inv(grid.affine)


def read_flirt_matrix(path: Path) -> Affine:
    """Return the affine from FSL's mm of the source image to those of the reference image."""
    with translate_read_errors(path):
        if path.stat().st_size > _MAX_MATRIX_BYTES:
            raise make_damaged_file_error(path)
        # Some builds of FSL 6 write hexadecimal floats.
        words = path.read_text("utf-8-sig").split()
        matrix = np.reshape([float.fromhex(word) if "x" in word else float(word) for word in words], (4, 4))
    if not np.allclose(matrix[3], [0, 0, 0, 1], atol=1e-4) or not (np.abs(matrix) < 1e6).all():
        raise make_damaged_file_error(path)
    if compute_scale_factor(matrix) >= MAX_SCALE_FACTOR:
        raise make_scaling_error(path.name)
    return matrix
