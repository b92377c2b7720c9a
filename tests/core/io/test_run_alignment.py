"""FEAT runs that their registrations show to be misaligned are aligned, or refused."""

import numpy as np
import pytest
from nibabel.affines import apply_affine, from_matvec
from scipy.spatial.transform import Rotation

from decodelab import InputError, read_dataset
from decodelab.geometry.grid import Grid
from tests.support.data import write_image
from tests.support.formats import write_feat
from tests.support.transforms import LINEAR, NATIVE, TEMPLATE, compute_centres, write_flirt_matrix

MOTION = from_matvec(Rotation.from_rotvec([0.03, -0.06, 0.05]).as_matrix(), [4.2, -3.1, 2])
DESIGN = np.array([[1, 0], [-1, 0], [0, 1], [0, -1], [0, 0], [0, 0]])
RESIDUAL_COURSE = np.array([1, 1, 1, 1, -2, -2])


def compute_pattern(points, number):
    """Linear in the position, so that trilinear interpolation is exact."""
    return 200 + points @ np.array([[1, -2, 0.5], [-1, 0.3, 2]])[number - 1]


def write_run(directory, run, motion, *, grid=NATIVE, estimated_motion=None, has_mask=True, target="standard"):
    """`motion` maps a point of the head in the first run to its position in this one."""
    directory = write_feat(directory / f"run{run}.feat", {"a": {}, "b": {}}, run)
    points = apply_affine(np.linalg.inv(motion), compute_centres(grid))
    mask = np.linalg.norm(points - [7, -4, 3], axis=-1) < 18
    for number in (1, 2):
        write_image(directory / f"stats/pe{number}.nii.gz", mask * (compute_pattern(points, number) + run), grid)
    residuals = (mask * compute_pattern(points, 1))[..., None] * RESIDUAL_COURSE
    write_image(directory / "stats/res4d.nii.gz", residuals, grid)
    np.savetxt(directory / "design.mat", DESIGN, header="/NumWaves 2\n/Matrix", comments="")
    write_image(directory / "mean_func.nii.gz", 100 * np.exp(-((points - [7, -4, 3]) ** 2).sum(axis=-1) / 200), grid)
    write_image(directory / "mask.nii.gz", mask, grid)
    if not has_mask:
        (directory / "mask.nii.gz").unlink()
    registration = (motion if estimated_motion is None else estimated_motion) @ LINEAR
    return write_flirt_matrix(directory / f"reg/example_func2{target}.mat", grid, TEMPLATE, registration)


def get_codes(dataset):
    return [finding.code for finding in dataset.info.findings]


OTHER_GRID = Grid(shape=(24, 22, 20), affine=from_matvec(np.diag([2.5, 3, 3]), [-20, -38, -22]).tolist())


@pytest.mark.parametrize(
    ("grid", "options"),
    [(NATIVE, {}), (OTHER_GRID, {}), (NATIVE, {"has_mask": False}), (NATIVE, {"target": "highres"})],
)
def test_patterns_masks_and_residuals_are_aligned_to_the_first_run(tmp_path, grid, options):
    write_run(tmp_path, 1, np.eye(4), **options)
    write_run(tmp_path, 2, MOTION, grid=grid, **options)
    dataset = read_dataset(tmp_path)
    points = dataset.grid.compute_positions(dataset.voxels)
    assert "aligned_runs" in get_codes(dataset)
    assert len(points) > 500
    expected = [compute_pattern(points, number) + run for run in (1, 2) for number in (1, 2)]
    np.testing.assert_allclose(dataset.patterns, expected, atol=0.01)
    expected_residuals = np.outer(compute_pattern(points, 1), np.tile(RESIDUAL_COURSE, 2))
    np.testing.assert_allclose(dataset.residuals.values, expected_residuals, atol=0.02)


@pytest.mark.parametrize("error_mm", [0.8, 2])
def test_registration_noise_causes_no_interpolation(tmp_path, error_mm):
    """Below half a voxel the registrations decide, and up to one voxel the functional images."""
    write_run(tmp_path, 1, np.eye(4))
    write_run(tmp_path, 2, np.eye(4), estimated_motion=from_matvec(np.eye(3), [0, error_mm, 0]))
    dataset = read_dataset(tmp_path)
    assert "aligned_runs" not in get_codes(dataset)
    expected = compute_pattern(dataset.grid.compute_positions(dataset.voxels), 1) + 2
    np.testing.assert_array_equal(dataset.patterns[2], expected.astype(np.float32))


def test_failed_registration_of_aligned_runs_is_refused(tmp_path):
    write_run(tmp_path, 1, np.eye(4))
    write_run(tmp_path, 2, np.eye(4), estimated_motion=MOTION)
    with pytest.raises(InputError, match="has failed") as raised:
        read_dataset(tmp_path)
    assert raised.value.findings[0].code == "misaligned_runs"


@pytest.mark.parametrize("content", [None, "1 0 0"])
def test_misaligned_runs_are_refused_if_one_lacks_its_registration(tmp_path, content):
    write_run(tmp_path, 1, np.eye(4))
    write_run(tmp_path, 2, MOTION)
    matrix = write_run(tmp_path, 3, MOTION)
    matrix.write_text(content) if content else matrix.unlink()
    with pytest.raises(InputError, match=r"run3\.feat") as raised:
        read_dataset(tmp_path)
    assert raised.value.findings[0].code == "misaligned_runs"


def test_damaged_registration_alone_does_not_stop_the_import(tmp_path):
    write_run(tmp_path, 1, np.eye(4))
    write_run(tmp_path, 2, np.eye(4)).write_text("1 0 0")
    assert "alignment_unchecked" in get_codes(read_dataset(tmp_path))
