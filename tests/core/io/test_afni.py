import nibabel as nib
import numpy as np
import pytest

from decodelab import read_dataset
from decodelab.io.images import open_image
from tests.support.data import GRID, MASK, SIGNAL, real, refusal_of, write_image
from tests.support.formats import assert_mutations_are_handled, get_error_code, numbers_of, write_bucket, write_xmat

BY_RUN = ["Full_Fstat", "a#0_Coef", "a#0_Tstat", "b#0_Coef", "b#0_Tstat", "a-b_GLT#0_Coef", "a-b_GLT#0_Tstat"]


@pytest.mark.parametrize("suffix", ["", ".nii"])
def test_a_bucket_for_each_run(tmp_path, suffix):
    for run in (1, 2):
        write_bucket(tmp_path / f"stats.r0{run}{suffix}", BY_RUN, first=10 * run)
    dataset = read_dataset(tmp_path)
    assert numbers_of(dataset) == [("a", 1, 11), ("b", 1, 13), ("a", 2, 21), ("b", 2, 23)]
    assert not GRID.describe_difference(dataset.grid)
    assert [number for *_, number in numbers_of(read_dataset(tmp_path, values="t"))] == [12, 14, 22, 24]


def test_a_mask_beside_the_buckets_is_taken_if_it_is_on_their_grid(tmp_path):
    for run in (1, 2):
        write_bucket(tmp_path / f"stats.r0{run}", BY_RUN, first=10 * run)
    write_image(tmp_path / "Mask.nii", SIGNAL)
    assert read_dataset(tmp_path).info.n_voxels == SIGNAL.sum()
    write_image(tmp_path / "Mask.nii", SIGNAL[1:])
    info = read_dataset(tmp_path).info
    assert (info.n_voxels, info.findings[-1].code) == (MASK.sum(), "no_mask")


def test_an_events_run_comes_from_the_design_matrix(tmp_path):
    write_bucket(tmp_path / "stats", ["Full_Fstat", "a#0_Coef", "a#1_Coef", "a#2_Coef", "b#0_Coef", "both#0_Coef"])
    assert "Put its design matrix" in refusal_of(read_dataset, tmp_path)
    write_xmat(tmp_path / "X.xmat.1D", {"a": [1, 1, 3], "b": [2]}, n_runs=3)
    dataset = read_dataset(tmp_path)
    assert numbers_of(dataset) == [("a", 1, 1), ("a", 1, 2), ("a", 3, 3), ("b", 2, 4)]
    assert [entry.name for entry in dataset.info.left_out] == ["both"]


def test_tent_functions_are_no_events(tmp_path):
    write_bucket(tmp_path / "stats", ["a#0_Coef", "a#1_Coef"], first=1)
    write_xmat(tmp_path / "X.xmat.1D", {"a": [1, 1]}, 1, "-stim_times", "TENT(0,4,2)")
    assert "basis: column" in refusal_of(read_dataset, tmp_path)
    assert numbers_of(read_dataset(tmp_path, basis="column"), "bin") == [("a", 1, 1, 1), ("a", 1, 2, 2)]


@pytest.mark.parametrize("name", ["haxby_12runs/stats.sub1+orig", "small/example4d+orig", "small/scaled+tlrc"])
def test_values_and_positions_are_nibabels(name):
    ours, theirs = (read(real(f"afni/{name}.HEAD")) for read in (open_image, nib.load))
    np.testing.assert_allclose(ours.grid.affine, theirs.affine)
    volumes = np.stack([*ours.iter_volumes(list(range(ours.n_volumes)))], axis=-1).reshape(theirs.shape, order="F")
    np.testing.assert_allclose(volumes, theirs.get_fdata(), rtol=1e-6)


def test_an_old_bucket_with_a_factor_for_each_brick():
    volumes = open_image(real("afni/bucket/ARzs_CW_avvr.DEL+orig.HEAD")).iter_volumes([0, 1, 2, 3])
    np.testing.assert_allclose([volume.max() for volume in volumes], [114.708, 127007.6, 0.95193, 30651.29], rtol=1e-5)


COEFFICIENTS = ["Run#1Pol#0", "a#0", "b#0", "roll#0"]


def write_run_matrix(path, stimuli="ab", bucket=None):
    write_xmat(path, {name: [1] for name in stimuli}, 1, "-stim_times")
    if bucket:
        path.write_text(f'#  CommandLine = "3dDeconvolve -bucket results/{bucket} -tout"\n{path.read_text()}')
    return path


def list_codes(dataset):
    return [finding.code for finding in dataset.info.findings]


@pytest.mark.parametrize("suffix", ["", ".nii"])
def test_a_coefficient_bucket_is_read_with_its_design_matrix(tmp_path, suffix):
    for run in (1, 2):
        write_bucket(tmp_path / f"betas.run{run}{suffix}", COEFFICIENTS, first=10 * run)
    assert get_error_code(read_dataset, tmp_path) == "missing_file"
    for run in (1, 2):
        write_run_matrix(tmp_path / f"X.run{run}.xmat.1D")
    dataset = read_dataset(tmp_path)
    assert numbers_of(dataset) == [("a", 1, 11), ("b", 1, 12), ("a", 2, 21), ("b", 2, 22)]
    assert {entry.name for entry in dataset.info.left_out} == {"Run#1Pol", "roll"}


@pytest.mark.parametrize(
    ("other_name", "labels", "expected"), [("betas.run{}", COEFFICIENTS, 11), ("stats.run{}_REML", BY_RUN, 111)]
)
def test_of_two_buckets_of_one_fit_the_unused_one_is_named(tmp_path, other_name, labels, expected):
    for run in (1, 2):
        write_bucket(tmp_path / f"stats.run{run}", BY_RUN, first=10 * run)
        write_bucket(tmp_path / other_name.format(run), labels, first=100 + 10 * run)
        write_run_matrix(tmp_path / f"X.run{run}.xmat.1D")
    dataset = read_dataset(tmp_path)
    assert (numbers_of(dataset)[0], len(dataset.samples), list_codes(dataset)) == (
        ("a", 1, expected),
        4,
        ["unused_models"],
    )


def test_buckets_of_two_models_of_one_run_are_refused(tmp_path):
    for name in ("stats.run1", "stats.blur.run1"):
        write_bucket(tmp_path / name, BY_RUN)
    write_run_matrix(tmp_path / "X.run1.xmat.1D")
    assert get_error_code(read_dataset, tmp_path) == "unclear_runs"


def test_the_design_matrix_is_the_one_that_names_the_bucket_or_else_is_asked_for(tmp_path):
    write_bucket(tmp_path / "stats", ["a#0_Coef", "b#0_Coef", "roll#0_Coef"], first=1)
    write_run_matrix(tmp_path / "X.xmat.1D", ["a", "b", "roll"])
    write_run_matrix(tmp_path / "other.xmat.1D")
    assert get_error_code(read_dataset, tmp_path) == "several_models"
    assert read_dataset(tmp_path, files={"X.xmat.1D": {"role": "unused"}}).conditions == ["a", "b"]
    write_run_matrix(tmp_path / "other.xmat.1D", bucket="stats")
    assert read_dataset(tmp_path).conditions == ["a", "b"]


@pytest.mark.parametrize(("name", "events"), [("X.sub-02.xmat.1D", [1, 2]), ("X.xmat.1D", [1, 2, 2])])
def test_a_design_matrix_of_another_subject_or_model_is_not_used(tmp_path, name, events):
    write_bucket(tmp_path / "stats.sub-01", ["a#0_Coef", "a#1_Coef"], first=1)
    write_xmat(tmp_path / name, {"a": events}, 2)
    assert get_error_code(read_dataset, tmp_path) == "missing_file"


def test_a_single_run_bucket_keeps_the_run_in_its_name(tmp_path):
    write_bucket(tmp_path / "stats.run3", BY_RUN, first=1)
    write_run_matrix(tmp_path / "X.xmat.1D")
    assert read_dataset(tmp_path).runs == [3]


@pytest.mark.filterwarnings("ignore")
def test_a_mutated_coefficient_bucket_gives_a_dataset_or_a_refusal(tmp_path):
    write_bucket(tmp_path / "betas", COEFFICIENTS)
    paths = [tmp_path / "betas+orig.HEAD", write_run_matrix(tmp_path / "X.xmat.1D", bucket="betas")]
    assert_mutations_are_handled(paths, lambda: read_dataset(tmp_path), 120)
