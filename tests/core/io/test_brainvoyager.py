import nibabel as nib
import numpy as np
import pytest
from bvbabel import vmp

import decodelab
from decodelab import read_dataset
from decodelab.io.images import open_image
from decodelab.io.input_images import read_input_image
from decodelab.regions.definitions import of_labels
from tests.support.data import real, refusal_of
from tests.support.formats import BOX, BOX_SHAPE, numbers_of, write_glm, write_msk, write_prt, write_voi, write_vtc

# The centre of the box's first voxel: 128 less its Z, X and Y, each one millimetre in.
CORNER_MM = [128 - 91, 128 - 101, 128 - 61]


@pytest.fixture
def glm(tmp_path):
    return write_glm(tmp_path / "data/study.glm", ["face", "house"], n_runs=3)


def positions(dataset, columns):
    return dataset.grid.to_mm(dataset.grid.unravel_voxels(dataset.voxels[columns])).tolist()


def test_a_glm_with_separate_study_predictors(glm):
    dataset = read_dataset(glm)
    assert numbers_of(dataset)[:4] == [("face", 1, 1), ("house", 1, 2), ("face", 2, 3), ("house", 2, 4)]
    assert [entry.reason for entry in dataset.info.left_out] == ["run constants"] * 3
    assert positions(dataset, [dataset.patterns[0].argmax()]) == [CORNER_MM]


def test_a_glm_for_each_run(tmp_path):
    for run in (1, 2):
        write_glm(tmp_path / f"S1_run{run}.glm", ["face"], n_runs=1, first=10 * run)
    assert numbers_of(read_dataset(tmp_path)) == [("face", 1, 11), ("face", 2, 21)]


def test_masks_and_vois_lie_where_the_data_do(glm, tmp_path):
    mask = np.zeros(BOX_SHAPE)
    mask[0, 0, :2] = 1
    masked = read_dataset(glm, mask=write_msk(tmp_path / "two.msk", mask))
    assert positions(masked, [0, 1]) == [[37, 24, 67], CORNER_MM]

    dataset = read_dataset(glm)
    internal = write_voi(tmp_path / "internal.voi", {"corner": [(101, 61, 91)], "elsewhere": [(101, 61, 94)]})
    talairach = write_voi(tmp_path / "talairach.voi", {"corner": [CORNER_MM]}, "TAL")
    for path in (internal, talairach):
        assert positions(dataset, of_labels(dataset, read_input_image(path), {})["corner"]) == [CORNER_MM]


def test_vois_in_a_vmrs_voxels_fit_only_brainvoyagers_data(study):
    image = read_input_image(real("brainvoyager/sub-test03.voi"))
    assert dict(zip(image.roi_names, image.volumes.sum(axis=1), strict=True)) == {
        "test voi 1": 90,
        "test-voi-2": 45,
        "test_voi_3": 27,
    }
    assert "holds voxel indices of a VMR" in refusal_of(of_labels, read_dataset(study), image, {})


def test_maps_come_as_vmp_too_and_can_be_read_again(glm, tmp_path):
    analysis = {"classes": ["face", "house"], "regions": {"kind": "wholebrain"}, "measures": ["accuracy", "pattern"]}
    decodelab.run(analysis | {"data": {"path": glm}, "scaling": {"method": "none"}}, tmp_path / "out")
    header, _ = vmp.read_vmp(tmp_path / "out/accuracy.vmp")
    assert tuple(header[axis + edge] for axis in "XYZ" for edge in ("Start", "End")) == BOX
    written, nifti = open_image(tmp_path / "out/pattern.vmp"), nib.load(tmp_path / "out/pattern.nii.gz")
    np.testing.assert_array_equal(written.grid.affine, nifti.affine)
    np.testing.assert_array_equal(written.read_single_volume(), nifti.get_fdata().ravel(order="F"))


def test_a_vmp_of_betas_for_each_run(tmp_path):
    header, _ = vmp.create_vmp()
    header |= dict(zip([axis + edge for axis in "XYZ" for edge in ("Start", "End")], BOX, strict=True))
    header |= {"Resolution": 3, "NrOfSubMaps": 2, "Map": [header["Map"][0] | {"MapName": name} for name in "ab"]}
    for run in (1, 2):
        betas = np.random.default_rng(run).random((6, 5, 4, 2)) / 2 + [10 * run, 10 * run + 1]
        vmp.write_vmp(tmp_path / f"betas_run-{run}.vmp", header, betas.astype(np.float32))
    assert numbers_of(read_dataset(tmp_path)) == [("a", 1, 10), ("b", 1, 11), ("a", 2, 20), ("b", 2, 21)]


@pytest.mark.parametrize(
    ("unit", "first", "second"), [("Volumes", (3, 4), (9, 9)), ("msec", (4000, 8000), (16000, 18000))]
)
def test_a_vtc_with_its_protocol(tmp_path, unit, first, second):
    series = np.random.default_rng(0).standard_normal((*BOX_SHAPE, 20)).astype(np.float32)
    write_vtc(tmp_path / "run1.vtc", series)
    write_prt(tmp_path / "run1.prt", {"Rest": [(1, 1)], "face": [first], "house": [second]}, unit)
    dataset = read_dataset(
        tmp_path, estimation={"method": "window", "delay_seconds": 4, "drift": "none", "unit": "raw"}
    )
    corner = series[0, 0, 0] - series[0, 0, 0].mean()
    assert (dataset.conditions, positions(dataset, [-1])) == (["face", "house"], [CORNER_MM])
    np.testing.assert_allclose(dataset.patterns[:, -1], [corner[4:6].mean(), corner[10]], atol=1e-6)


def test_files_written_by_brainvoyager():
    path = real("brainvoyager/sub-test07_fileversion4_single_subject_vtc.glm")
    dataset = read_dataset(path)
    assert (dataset.conditions, dataset.info.n_voxels) == (["faces", "objects"], 45_030)
    np.testing.assert_allclose([dataset.patterns[0].min(), dataset.patterns[0].max()], [-14.858, 9.242], atol=1e-3)
    assert "another grid" in refusal_of(read_dataset, path, mask=real("brainvoyager/colin_brain_ICBMnorm_brain3mm.msk"))


def test_a_brain_mask_from_brainvoyager_lies_on_the_template():
    from nilearn.datasets import load_mni152_brain_mask

    template, mask = load_mni152_brain_mask(2), read_input_image(real("brainvoyager/colin_brain_ICBMnorm_brain3mm.msk"))
    mm = mask.grid.to_mm(mask.grid.unravel_voxels(np.flatnonzero(mask.single_volume)))
    indices = np.rint(nib.affines.apply_affine(np.linalg.inv(template.affine), mm)).astype(int)
    assert template.get_fdata()[*indices.T].mean() > 0.9
