"""Group tests of maps that another tool wrote."""

import nibabel as nib
import numpy as np
import pytest
import scipy.io

import decodelab
from decodelab import read_dataset
from tests.support.data import GRID, MASK, SIGNAL, real, write_image
from tests.support.formats import assert_mutations_are_handled, get_error_code

N_SUBJECTS = 10
MAP_NAME = "res_accuracy_minus_chance"


def draw_accuracies(seed=0, count=N_SUBJECTS):
    """Return percentages of 12 test samples at chance, so that 23% of them are exactly 50."""
    return np.random.default_rng(seed).binomial(12, 0.5, (count, *GRID.shape)) / 12 * 100


def write_maps(directory, maps, name=MAP_NAME, background=0, masks=MASK):
    for number, volume in enumerate(np.where(masks, maps, background), 1):
        (directory / f"sub-{number:02}").mkdir(parents=True, exist_ok=True)
        write_image(directory / f"sub-{number:02}/{name}.nii", volume)
    return directory


def write_tdt_result(directory):
    indices = np.flatnonzero(MASK.ravel(order="F")) + 1.0
    scipy.io.savemat(path := directory / f"{MAP_NAME}.mat", {"results": {"mask_index": indices[:, None]}})
    return path


def run_test(directory, chance=0, containing=None, **settings):
    """Return the subjects' scores as tested, shape (n_subjects, x, y, z), and the codes of the findings."""
    scores, output = {"path": str(directory), "chance": chance, "containing": containing}, directory.with_name("out")
    test = {"scores": scores, "space": {"template": "study"}, "method": "t", "prevalence": False} | settings
    summary = decodelab.run_group(test, output, overwrite=True)
    maps = np.moveaxis(nib.load(output / "subjects.nii.gz").get_fdata(), -1, 0)
    return maps, [finding.code for finding in summary.findings]


@pytest.mark.parametrize("source", ["setting", "group mask", "subject masks", "TDT result", "inferred"])
def test_zeros_inside_the_mask_are_scores_and_zeros_outside_are_not(tmp_path, source):
    expected, settings = draw_accuracies() - 50, {}
    directory = write_maps(tmp_path / "maps", expected)
    if source == "setting":
        settings["mask"] = str(write_image(tmp_path / "box.nii", np.ones(GRID.shape)))
    elif source == "group mask":
        write_image(directory / "brain_mask.nii", MASK)
    for subject in directory.glob("sub-*"):
        if source == "subject masks":
            write_image(subject / "mask.nii", MASK)
        elif source == "TDT result":
            write_tdt_result(subject)
    maps, codes = run_test(directory, **settings)
    np.testing.assert_allclose(maps, np.where(MASK, expected, np.nan), atol=1e-4)
    assert ("inferred_mask" in codes) == (source == "inferred")


def test_zeros_outside_the_mask_do_not_enter_the_smoothing(tmp_path):
    maps, mask = draw_accuracies() - 50, str(write_image(tmp_path / "brain.nii", MASK))
    expected, _ = run_test(write_maps(tmp_path / "nan", maps, background=np.nan), smoothing_mm=6)
    np.testing.assert_allclose(run_test(write_maps(tmp_path / "zero", maps), mask=mask, smoothing_mm=6)[0], expected)


@pytest.mark.parametrize("has_mask_files", [False, True])
def test_a_slab_that_one_subject_lacks_is_not_tested(tmp_path, has_mask_files):
    masks = np.repeat(MASK[None], N_SUBJECTS, axis=0)
    masks[0, :5] = False
    directory = write_maps(tmp_path / "maps", draw_accuracies() - 50, masks=masks)
    if has_mask_files:
        write_maps(directory, masks, "mask")
    maps, codes = run_test(directory)
    assert np.isnan(maps[:, : 5 if has_mask_files else 4]).all()
    assert np.isfinite(maps[:, 5:][:, MASK[5:]]).all()
    assert "low_coverage" in codes


def test_an_enclosed_zero_of_a_continuous_map_is_outside_the_mask(tmp_path):
    mask = MASK.copy()
    mask[5:7, 4:6, 3:5] = False
    maps = np.random.default_rng(0).normal(0, 5, (3, *GRID.shape))
    dataset = read_dataset(write_maps(tmp_path, maps, masks=mask), subject="sub-01", maps=True)
    assert dataset.voxels.tolist() == np.flatnonzero(mask.ravel(order="F")).tolist()


def test_permuted_maps_determine_the_mask(tmp_path):
    write_image(tmp_path / "sub-01.nii", np.moveaxis(MASK * (draw_accuracies(count=20) - 50), 0, -1))
    dataset = read_dataset(tmp_path, maps=True)
    assert (dataset.info.n_voxels, dataset.info.findings) == (MASK.sum(), [])


@pytest.mark.parametrize(
    ("scale", "offset", "chance", "is_valid"),
    [
        (1, 0, 50, True),
        (0.01, 0, 0.5, True),
        (1, -50, 0, True),
        (0.01, -0.5, 0, True),
        (1, 0, 0.5, False),
        (0.01, 0, 50, False),
        (1, -50, 50, False),
        (1, -50, 0.5, False),
        (0.01, -0.5, 0.5, False),
        (1, 0, 0, False),
        (0.01, 0, 0, False),
    ],
)
def test_a_chance_level_in_another_unit_is_refused(tmp_path, scale, offset, chance, is_valid):
    accuracies = np.minimum(draw_accuracies() + 25 * SIGNAL, 100)
    directory = write_maps(tmp_path / "maps", scale * accuracies + offset, "scores", np.nan)
    if is_valid:
        assert np.isfinite(run_test(directory, chance)[0][:, MASK]).all()
    else:
        assert get_error_code(run_test, directory, chance) == "chance_unit"


def test_one_subject_in_another_unit_is_refused(tmp_path):
    maps = draw_accuracies()
    maps[3] /= 100
    assert get_error_code(run_test, write_maps(tmp_path / "maps", maps, "scores", np.nan), 50) == "chance_unit"


def test_a_map_with_an_identity_affine_is_not_resampled(tmp_path):
    directory = write_maps(tmp_path / "maps", draw_accuracies() - 50, background=np.nan)
    path = directory / f"sub-03/{MAP_NAME}.nii"
    nib.Nifti1Image(nib.load(path, mmap=False).get_fdata(), np.eye(4)).to_filename(path)
    assert get_error_code(run_test, directory) == "bad_orientation"


def test_real_maps_that_lie_above_chance_everywhere_pass_in_their_own_unit_only(tmp_path):
    def run_real(chance):
        test = {"scores": {"path": str(real("prevalence_crop")), "chance": chance}, "space": {"template": "study"}}
        return decodelab.run_group(test | {"method": "t", "prevalence": False}, tmp_path / "out", overwrite=True)

    assert len(run_real(0.5).subjects) == 12
    assert [get_error_code(run_real, chance) for chance in (0, 50)] == ["chance_unit"] * 2


@pytest.mark.parametrize(("containing", "index"), [("res_", 0), ("wres", 1), ("SWRES", 2)])
def test_containing_selects_one_of_the_prefixed_maps(tmp_path, containing, index):
    for seed, prefix in enumerate(["", "w", "sw"]):
        directory = write_maps(tmp_path / "maps", draw_accuracies(seed) - 50, prefix + MAP_NAME, np.nan)
    assert get_error_code(run_test, directory) == "several_maps"
    maps, _ = run_test(directory, containing=containing)
    np.testing.assert_allclose(maps[:, MASK], draw_accuracies(index)[:, MASK] - 50, atol=1e-4)


def test_prefixed_versions_of_one_map_are_not_taken_for_subjects(tmp_path):
    for prefix, volume in zip(["", "w", "sw"], draw_accuracies(), strict=False):
        write_image(tmp_path / f"{prefix}{MAP_NAME}.nii", volume)
    assert get_error_code(read_dataset, tmp_path, maps=True) == "several_maps"


@pytest.mark.filterwarnings("ignore")
def test_a_mutated_tdt_result_gives_a_dataset_or_a_refusal(tmp_path):
    subject = write_maps(tmp_path, draw_accuracies(count=1) - 50) / "sub-01"
    paths = [write_tdt_result(subject), subject / f"{MAP_NAME}.nii"]
    assert_mutations_are_handled(paths, lambda: read_dataset(tmp_path, maps=True))


def test_group_mean_and_mask_beside_the_maps_are_no_subjects(tmp_path):
    expected = np.where(MASK, draw_accuracies() - 50, 0)
    (directory := tmp_path / "maps").mkdir()
    for number, volume in enumerate(expected, 1):
        write_image(directory / f"accuracy_{number}.nii", volume)
    write_image(directory / "mean_accuracy.nii", expected.mean(axis=0))
    write_image(directory / "mask_gm.nii", MASK)
    maps, codes = run_test(directory)
    np.testing.assert_allclose(maps, np.where(MASK, expected, np.nan), atol=1e-4)
    assert codes == ["group_images"]
