import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from decodelab import read_dataset
from decodelab.geometry.grid import Grid
from decodelab.io.input_images import read_input_image
from decodelab.regions.rois import Roi, named_rois
from decodelab.regions.searchlight import Searchlight, Spheres, sphere_offsets
from tests.support.data import GRID, MASK, SIGNAL, refusal_of, write_image

LABELLED = Roi(kind="roi", labels="image")


def sphere(radius, unit="voxels"):
    return Searchlight(kind="searchlight", radius=radius, unit=unit)


def large_grid(matrix):
    affine = np.eye(4)
    affine[:3, :3] = matrix
    return Grid(shape=(90, 90, 90), affine=affine.astype(np.float32).tolist())


@pytest.mark.parametrize(("radius", "size"), [(1, 1), (1.5, 19), (2, 27), (2.5, 81), (3, 93), (4, 251), (5, 485)])
def test_sphere_sizes_are_tdts(radius, size):
    assert len(sphere_offsets(large_grid(np.eye(3)), sphere(radius))) == size


def test_millimetres_are_measured_through_the_affine():
    assert len(sphere_offsets(large_grid(np.diag([2, 2.5, 3])), sphere(8, "mm"))) == 137
    oblique = Rotation.from_euler("xyz", [10, 20, 30], degrees=True).as_matrix() * 2.4
    assert len(sphere_offsets(large_grid(oblique), sphere(3 * 2.4, "mm"))) == 93


def test_an_absurd_radius_is_refused():
    assert "over 20,000 voxels" in refusal_of(sphere_offsets, large_grid(np.eye(3)), sphere(80))


@given(st.floats(0.5, 15).map(lambda radius: round(radius, 1)), st.sampled_from(["voxels", "mm"]))
def test_spheres_are_the_mask_voxels_nearer_than_the_radius(study, radius, unit):
    dataset = read_dataset(study)
    indices = np.argwhere(MASK.T)[:, ::-1]
    positions = GRID.to_mm(indices) if unit == "mm" else indices
    for centre, voxels in enumerate(Spheres(dataset, sphere(radius, unit)).block(range(100, 140)), 100):
        assert (
            voxels.tolist() == np.flatnonzero(np.linalg.norm(positions - positions[centre], axis=1) < radius).tolist()
        )


def test_rois_are_cut_to_the_mask_and_empty_ones_are_named(study, tmp_path):
    image = read_input_image(write_image(tmp_path / "rois.nii", np.where(MASK, 10 * SIGNAL, 4)))
    regions = named_rois(read_dataset(study), LABELLED, {"image": image})
    assert (regions.names, regions.block(range(1)).sizes.tolist()) == (["10"], [SIGNAL.sum()])
    assert regions.findings[0].message.endswith("get no score: 4.")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (0.7 * MASK, "other than whole numbers"),
        (0 * MASK, "0 different labels"),
        (~MASK, "No ROI of rois.nii lies within"),
        (np.ones((*GRID.shape, 2)), "holds 2 volumes"),
    ],
)
def test_unusable_input_images(study, tmp_path, values, message):
    path = write_image(tmp_path / "rois.nii", values)
    assert message in refusal_of(lambda: named_rois(read_dataset(study), LABELLED, {"image": read_input_image(path)}))
