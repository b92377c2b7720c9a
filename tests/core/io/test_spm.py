import gzip
import shutil

import nibabel as nib
import numpy as np
import pytest
import scipy.io

from decodelab import read_dataset
from tests.support.data import GRID, MASK, plan_for, real, refusal_of, write_image, write_spm
from tests.support.formats import assert_mutations_are_handled, get_error_code

TWO_RUNS = [["face*bf(1)", "house*bf(1)", "R1"]] * 2


def samples_of(dataset):
    """Each sample's condition and run, and the number of the beta image that its values came from."""
    numbers = dataset.patterns.min(axis=1).astype(int)
    return [(s["condition"], s["run"], number) for s, number in zip(dataset.info.samples, numbers, strict=True)]


@pytest.mark.parametrize("suffix", [".nii", ".img"])
@pytest.mark.parametrize("version", ["5", "7.3"])
def test_only_amplitudes_become_samples(tmp_path, version, suffix):
    modulated = ["a*bf(1)", "a*bf(2)", "axrt^1*bf(1)", "axrt^1*bf(2)"]
    other = [" fenêtre (b)*bf(1)", " fenêtre (b)*bf(2)"]
    runs = [[*modulated, *other, "R1"], [*modulated, "R1"], [*other, *modulated]]
    dataset = read_dataset(write_spm(tmp_path, runs, version, ("hrf (with time derivative)", 2), suffix))

    assert samples_of(dataset) == [
        ("a", 1, 1),
        ("fenêtre (b)", 1, 5),
        ("a", 2, 8),
        ("fenêtre (b)", 3, 13),
        ("a", 3, 15),
    ]
    assert dataset.info.n_voxels == MASK.sum()
    assert len(dataset.info.left_out) == 21 - 5


@pytest.mark.parametrize("version", ["5", "7.3"])
def test_a_single_run_imports_and_the_analysis_says_how_to_model_it_again(tmp_path, version):
    write_spm(tmp_path, [["A*bf(1)", "B*bf(1)"]], version)
    assert [finding.code for finding in read_dataset(tmp_path).info.findings] == ["single_run"]
    assert "one “Subject/Session” for each scanner run" in refusal_of(plan_for, tmp_path)


def test_runs_beyond_99_keep_their_numbers(tmp_path):
    dataset = read_dataset(write_spm(tmp_path, [["a*bf(1)"]] * 123))
    assert samples_of(dataset) == [("a", run, run) for run in range(1, 124)]


def test_a_condition_without_events_is_no_sample(tmp_path):
    dataset = read_dataset(write_spm(tmp_path, TWO_RUNS, empty=[5]))
    assert samples_of(dataset) == [("face", 1, 1), ("house", 1, 2), ("face", 2, 4)]


def test_a_zip_a_parent_folder_and_the_mat_file_give_the_same(tmp_path):
    folder = write_spm(tmp_path / "sub-01/glm", TWO_RUNS)
    write_spm(folder / "ppi", [["other*bf(1)"]])
    (folder / "._SPM.mat").write_bytes(b"macOS leaves these")
    archive = shutil.make_archive(tmp_path / "upload", "zip", tmp_path / "sub-01")
    for path in (archive, folder.parent, folder / "SPM.mat"):
        assert samples_of(read_dataset(path)) == samples_of(read_dataset(folder))


def cut_short(path):
    path.write_bytes(path.read_bytes()[:500])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda f: (f / "beta_0005.nii").unlink(), "lacks: beta_0005.nii (“house”, run 2)"),
        (lambda f: cut_short(f / "beta_0004.nii"), "beta_0004.nii cannot be read"),
        (lambda f: (f / "beta_0004.nii").write_bytes(b""), "beta_0004.nii cannot be read"),
        (lambda f: cut_short(f / "SPM.mat"), "SPM.mat cannot be read"),
        (lambda f: (f / "SPM.mat").unlink(), "neither a model nor a sample table"),
        (lambda f: write_image(f / "beta_0002.nii", np.ones((4, 4, 4))), "beta_0002.nii is on another grid"),
        (lambda f: write_image(f / "beta_0002.nii", np.ones((*GRID.shape, 2))), "beta_0002.nii holds 2 volumes"),
        (lambda f: write_image(f / "mask.nii", np.zeros(GRID.shape)), "mask.nii is empty"),
        (lambda f: write_spm(f.with_name("sub-02"), TWO_RUNS), "The data hold 2 subjects"),
        (lambda f: write_spm(f.with_name("sub-01_smoothed"), TWO_RUNS), "2 SPM models of one participant"),
        (lambda f: write_spm(f, TWO_RUNS, basis=("Finite Impulse Response", 8)), "no single beta is a condition's"),
        (lambda f: write_spm(f, [["R1", "R2"]] * 2), "regressors but no conditions"),
    ],
)
def test_bad_input_is_named(tmp_path, damage, message):
    damage(write_spm(tmp_path / "sub-01", TWO_RUNS))
    assert message in refusal_of(read_dataset, tmp_path)


def test_a_lost_header_is_named(tmp_path):
    (write_spm(tmp_path, TWO_RUNS, suffix=".img") / "beta_0002.hdr").unlink()
    assert "beta_0002.img lacks its header" in refusal_of(read_dataset, tmp_path)


def test_betas_that_are_no_samples_and_the_mask_may_be_missing(tmp_path):
    whole = read_dataset(write_spm(tmp_path, TWO_RUNS))
    for name in ("beta_0003.nii", "beta_0007.nii", "mask.nii"):
        (tmp_path / name).unlink()
    read_dataset(tmp_path).save(tmp_path / "stored")
    np.testing.assert_array_equal(np.load(tmp_path / "stored/patterns.npy"), whole.patterns)


@pytest.mark.parametrize(
    ("name", "counts", "n_runs", "n_voxels"),
    [
        ("spm12_haxby_12runs", {"face": 12, "scrambledpix": 12}, 12, 530),
        ("spm12_img_modulated", {"left": 6, "left cue": 5, "right": 6}, 6, 624),
        ("spm12_time_derivative", {"to": 1, "task001 co": 1}, 1, 223_057),
    ],
)
def test_folders_written_by_spm(name, counts, n_runs, n_voxels):
    dataset = read_dataset(real(name))
    assert counts.items() <= dataset.samples["condition"].value_counts().to_dict().items()
    assert (len(dataset.runs), dataset.info.n_voxels) == (n_runs, n_voxels)


def test_each_sample_is_the_image_that_spm_labelled_so():
    folder = real("spm25_haxby_2runs")
    dataset = read_dataset(folder)
    for sample, pattern in zip(dataset.info.samples, dataset.patterns, strict=True):
        image = nib.load(folder / sample["file"])
        assert f"Sn({sample['run']}) {sample['condition']}*bf(1)" in image.header["descrip"].item().decode()
        np.testing.assert_array_equal(dataset.grid.unmask(dataset.voxels, pattern), image.get_fdata())


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("spm5_unestimated", "not estimated"),
        ("spm12_unestimated", "not estimated"),
        ("spm12_second_level", "second-level"),
    ],
)
def test_models_that_are_no_estimated_first_level(name, message):
    assert message in refusal_of(read_dataset, real(f"spm_design_only/{name}"))


def gzip_images(directory):
    for path in [path for path in directory.iterdir() if path.suffix in (".nii", ".img", ".hdr")]:
        path.with_name(f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes(), 1))
        path.unlink()
    return directory


def write_model_of_scans(directory, series_paths, **design_fields):
    """Write a model with a session for each series, whose volumes `xY.P` lists."""
    write_spm(directory, [["a*bf(1)", "b*bf(1)"]] * len(series_paths))
    spm = scipy.io.loadmat(directory / "SPM.mat")["SPM"]
    scans = np.array([f"{path},{volume}" for path in series_paths for volume in (1, 2, 10)])
    fields = {name: spm[name][0, 0] for name in spm.dtype.names} | {"xY": {"P": scans}}
    fields["xX"] = {name: fields["xX"][name][0, 0] for name in ("name", "X")} | design_fields
    scipy.io.savemat(directory / "SPM.mat", {"SPM": fields})
    return directory


@pytest.mark.parametrize("name", ["spm12_haxby_12runs", "spm12_img_modulated"])
def test_gzipped_images_give_the_same_dataset(tmp_path, name):
    expected = read_dataset(real(name))
    dataset = read_dataset(gzip_images(shutil.copytree(real(name), tmp_path / "glm", copy_function=shutil.copyfile)))
    np.testing.assert_array_equal(dataset.patterns, expected.patterns)
    assert (dataset.grid, dataset.info.findings) == (expected.grid, expected.info.findings)


def test_a_model_for_each_run_keeps_the_runs_numbers(tmp_path):
    for run in (2, 10):
        write_model_of_scans(tmp_path / f"sub-01/glm_run{run}", [f"/data/swrun{run}.nii"])
    dataset = read_dataset(tmp_path)
    assert samples_of(dataset) == [("a", 2, 1), ("b", 2, 2), ("a", 10, 1), ("b", 10, 2)]
    assert [(entry.name, entry.run) for entry in dataset.info.left_out] == [("constant", 2), ("constant", 10)]
    assert len(dataset.info.regressors) == 4


def test_gzipped_residuals_of_each_runs_model_belong_to_its_samples(tmp_path):
    random, expected = np.random.default_rng(0), []
    for run in (1, 2):
        design, noise = random.standard_normal((20, 3)), random.standard_normal((20, GRID.size))
        filters = {"row": np.arange(1.0, 21), "X0": np.ones((20, 1))}
        directory = write_model_of_scans(tmp_path / f"run{run}", [f"/{run}.nii"], xKXs={"X": design}, K=filters)
        for number, volume in enumerate(noise - design @ np.linalg.lstsq(design, noise)[0], 1):
            write_image(directory / f"Res_{number:04}.nii", volume.reshape(GRID.shape, order="F"))
            expected.append(volume[MASK.ravel(order="F")])
        gzip_images(directory)
    residuals = read_dataset(tmp_path).residuals
    assert [(run.samples, run.dof) for run in residuals.runs] == [([0, 1], 16), ([2, 3], 16)]
    np.testing.assert_allclose(residuals.values.T, expected, atol=1e-6)


def test_a_model_for_each_session_numbers_the_runs_through(tmp_path):
    for session in (1, 2):
        write_spm(tmp_path / f"sub-01/ses-{session}", TWO_RUNS)
    rows = read_dataset(tmp_path).samples[["run", "session", "source_run"]].drop_duplicates().astype(int)
    assert rows.to_numpy().tolist() == [[1, 1, 1], [2, 1, 2], [3, 2, 1], [4, 2, 2]]


@pytest.mark.parametrize(
    "models",
    [
        {"run1": ["/data/a/bold.nii"], "run2": ["/data/a/bold.nii"]},
        {"run1": [r"C:\data\wrbold.nii"], "run2": [r"C:\data\s6wrbold.nii"]},
        {"run1": ["/data/1.nii"], "run1_smoothed": ["/smoothed/1.nii"]},
        {"run1": ["/data/1.nii"], "all": ["/data/1.nii", "/data/2.nii"]},
        {"task-a": ["/data/1.nii", "/data/2.nii"], "task-b": ["/data/2.nii", "/data/3.nii"]},
        {"run1": ["1.nii"], "run2": ["1.nii", "2.nii"]},
        {"model1": ["/data/1.nii"], "model2": ["/smoothed/1.nii"]},
    ],
)
def test_two_models_that_may_share_scans_are_refused(tmp_path, models):
    for name, series_paths in models.items():
        write_model_of_scans(tmp_path / "sub-01" / name, series_paths)
    assert get_error_code(read_dataset, tmp_path) == "several_models"


def test_a_copy_of_a_real_model_is_not_another_session(tmp_path):
    for session in (1, 2):
        (directory := tmp_path / f"ses-{session}").mkdir()
        shutil.copyfile(real("spm25_haxby_2runs/SPM.mat"), directory / "SPM.mat")
    assert "model the same scans" in refusal_of(read_dataset, tmp_path)


def test_a_nested_model_is_named_and_can_be_selected(tmp_path):
    write_spm(write_spm(tmp_path / "sub-01", TWO_RUNS) / "ppi", [["other*bf(1)"]] * 2)
    assert [finding.code for finding in read_dataset(tmp_path).info.findings] == ["unused_models"]
    assert read_dataset(tmp_path, containing="ppi").conditions == ["other"]


def test_a_group_model_above_the_subjects_is_no_subject(tmp_path):
    shutil.copyfile(real("spm_design_only/spm12_second_level/SPM.mat"), tmp_path / "SPM.mat")
    write_spm(tmp_path / "sub-01", TWO_RUNS)
    assert read_dataset(tmp_path).info.subject == "sub-01"


@pytest.mark.filterwarnings("ignore")
def test_a_mutated_model_of_one_run_gives_a_dataset_or_a_refusal(tmp_path):
    paths = [write_model_of_scans(tmp_path / f"run{run}", [f"/data/{run}.nii"]) / "SPM.mat" for run in (1, 2)]
    assert_mutations_are_handled(paths, lambda: read_dataset(tmp_path))
