import shutil

import numpy as np
import pytest

from decodelab import read_dataset
from tests.support.data import real, refusal_of
from tests.support.formats import get_error_code, numbers_of, write_feat

DERIVED = {"deriv_yn": 1}
EVS = {"face": DERIVED, "spike": {"convolve": 0}, "house": DERIVED, "error": {"shape": 10}}
CONTRASTS = {"house > face": [-1, 0, 0, 1, 0, 0], "H": [0, 0, 0, 1, 0, 0], "F": [1, 0, 0, 0, 0, 0]}


@pytest.fixture
def runs(tmp_path):
    for run in (2, 10):
        write_feat(tmp_path / f"model_run{run}", EVS, 100 * run, CONTRASTS, n_confounds=6)
    return tmp_path


def test_derivatives_and_motion_take_numbers_but_are_no_samples(runs):
    dataset = read_dataset(runs)
    assert numbers_of(dataset) == [("face", 2, 201), ("house", 2, 204), ("face", 10, 1001), ("house", 10, 1004)]
    assert len(dataset.info.left_out) == 2 * (4 + 6)


def test_copes_and_t_maps(runs):
    assert numbers_of(read_dataset(runs, feat_images="cope"))[:2] == [("H", 2, 252), ("F", 2, 253)]
    assert numbers_of(read_dataset(runs, values="t"))[:2] == [("face", 2, 273), ("house", 2, 272)]


def test_fir_bins_are_samples_only_on_request(tmp_path):
    write_feat(tmp_path, {name: {"convolve": 6, "basisfnum": 2} for name in "ab"})
    assert "basis: column" in refusal_of(read_dataset, tmp_path)
    expected = [("a", 1, 1, 1), ("a", 1, 2, 2), ("b", 1, 1, 3), ("b", 1, 2, 4)]
    assert numbers_of(read_dataset(tmp_path, basis="column"), "bin") == expected


def test_two_models_of_one_run_never_pass_for_two_runs(runs):
    write_feat(runs / "model_run2+.feat", EVS, 200)
    assert "may be of the same run" in refusal_of(read_dataset, runs)
    (runs / "model_run2+.feat").rename(runs / "model_run3")
    assert "model the same time series" in refusal_of(read_dataset, runs)


def test_a_missing_image_is_named(runs):
    (runs / "model_run10/stats/pe4.nii.gz").unlink()
    assert "model_run10/stats/pe4 (“house”) is missing" in refusal_of(read_dataset, runs)


def test_basis_functions_written_by_feat():
    dataset = read_dataset(real("fsl_basis"))
    assert dataset.conditions == ["tone_counting", "tone_counting_probe"]
    np.testing.assert_allclose(dataset.patterns.mean(axis=1, dtype=float), [103.5895, 84.3437], atol=1e-3)


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_conditions_that_differ_in_an_accent_stay_apart(tmp_path, encoding):
    design = write_feat(tmp_path, {"vowel ä": {}, "vowel ö": {}}) / "design.fsf"
    design.write_text(design.read_text(), encoding)
    assert read_dataset(tmp_path).conditions == ["vowel ä", "vowel ö"]


def write_runs_with_inputs(directory, inputs_by_run):
    for run, inputs in enumerate(inputs_by_run, 1):
        design = write_feat(directory / f"run{run}.feat", {"a": {}, "b": {}}, 100 * run) / "design.fsf"
        lines = [f'set feat_files({number}) "{path}"' for number, path in enumerate(inputs, 1)]
        design.write_text("\n".join([*design.read_text().splitlines()[:-1], *lines]))
    return directory


@pytest.mark.parametrize(
    "inputs_by_run", [[["/a", "/b"]] * 2, [["/a", "/b", "/c"], ["/a", "/b", "/c"], ["/c"]], [["bold"], ["bold"]]]
)
def test_a_design_with_several_inputs_serves_as_many_runs(tmp_path, inputs_by_run):
    dataset = read_dataset(write_runs_with_inputs(tmp_path, inputs_by_run))
    assert numbers_of(dataset)[::2] == [("a", run, 100 * run + 1) for run in range(1, len(inputs_by_run) + 1)]


@pytest.mark.parametrize("inputs_by_run", [[["/a", "/b"]] * 3, [["/a", "/b"], ["/a", "/b"], ["/b.nii.gz"]]])
def test_more_directories_than_inputs_are_refused(tmp_path, inputs_by_run):
    assert get_error_code(read_dataset, write_runs_with_inputs(tmp_path, inputs_by_run)) == "unclear_runs"


def test_a_run_whose_estimation_failed_is_named(tmp_path):
    shutil.rmtree(write_runs_with_inputs(tmp_path, [["/a"], ["/b"], ["/c"]]) / "run2.feat/stats")
    dataset = read_dataset(tmp_path)
    [finding] = dataset.info.findings
    assert (dataset.runs, finding.code, finding.severity) == ([1, 3], "unused_models", "warning")
    assert "run2.feat" in finding.message
