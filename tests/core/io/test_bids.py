"""Statistical maps of nilearn and FitLins, and NiBetaSeries output."""

import numpy as np
import pandas as pd
import pytest
from nilearn.glm import save_glm_to_bids
from nilearn.glm.first_level import FirstLevelModel

from decodelab import read_dataset
from tests.support.data import GRID, MASK, SIGNAL, write_image
from tests.support.formats import assert_mutations_are_handled, get_error_code, numbers_of, pattern

CONDITIONS = ["CS+", "CS-", "face-left", "happy_face"]


def write_statmaps(directory, labels, columns=None, prefix="sub-01_run-{run}"):
    """The k-th label of run r holds 10 r + k."""
    directory.mkdir(exist_ok=True)
    for run in (1, 2):
        start = prefix.format(run=run)
        for index, label in enumerate(labels):
            write_image(directory / f"{start}_contrast-{label}_stat-effect_statmap.nii.gz", pattern(10 * run + index))
        if columns:
            (directory / f"{start}_design.tsv").write_text("\t".join(columns) + "\n")
    return directory


def write_beta_series(directory, conditions, entities="space-T1w_desc-{condition}"):
    """Trial t of the k-th condition in run r holds 100 r + 10 k + t."""
    (functional := directory / "nibetaseries/sub-01/func").mkdir(parents=True, exist_ok=True)
    for run in (1, 2):
        for index, condition in enumerate(conditions):
            volumes = np.stack([pattern(100 * run + 10 * index + trial) for trial in (1, 2)], axis=-1)
            name = f"sub-01_task-see_run-{run}_{entities.format(condition=condition)}_betaseries.nii.gz"
            write_image(functional / name, volumes)
    return directory


@pytest.mark.filterwarnings("ignore")
def test_conditions_with_operators_keep_their_names_in_nilearns_output(tmp_path, monkeypatch):
    # Without matplotlib nilearn skips its figures, which take most of the time.
    monkeypatch.setattr("nilearn.glm.io.is_matplotlib_installed", lambda: False)
    random, expected = np.random.default_rng(0), []
    events = pd.DataFrame({"onset": 4 + 9.0 * np.arange(8), "duration": 2.0, "trial_type": CONDITIONS * 2})
    mask = write_image(tmp_path / "brain.nii", MASK)
    for run in (2, 3):
        series = write_image(tmp_path / "series.nii", 100 + random.standard_normal((*GRID.shape, 45)))
        model = FirstLevelModel(t_r=2, mask_img=mask, minimize_memory=False).fit(series, events)
        weights = pd.DataFrame(np.eye(model.design_matrices_[0].shape[1]), columns=model.design_matrices_[0].columns)
        contrasts = {name: weights[name].to_numpy() for name in [*CONDITIONS, "constant"]}
        contrasts["CS+ - CS-"] = contrasts["CS+"] - contrasts["CS-"]
        no_clusters = {"threshold": 100, "height_control": None}
        save_glm_to_bids(model, contrasts, out_dir=tmp_path / "out", prefix=f"sub-01_run-{run}", **no_clusters)
        expected += [model.compute_contrast(contrasts[name], output_type="effect_size") for name in CONDITIONS]

    dataset = read_dataset(tmp_path / "out")
    rows = dataset.samples.sort_values(["run", "condition"])
    assert rows[["run", "condition"]].to_numpy().tolist() == [[run, name] for run in (2, 3) for name in CONDITIONS]
    np.testing.assert_allclose(dataset.patterns[rows.index], [i.get_fdata().T[MASK.T] for i in expected], rtol=1e-5)
    assert {entry.name for entry in dataset.info.left_out} == {"constant", "csPlusMinusCsMinus"}
    assert "sub-01/sub-01_run-3_mask.nii.gz" in dataset.info.input_hashes


@pytest.mark.parametrize(
    ("labels", "columns", "expected"),
    [
        (CONDITIONS, None, CONDITIONS),
        (["face-left", "face-right", "happy_face"], None, ["face-left", "face-right", "happy_face"]),
        (["csMinus", "csPlus", "csPlusMinusCsMinus"], None, ["csMinus", "csPlus"]),
        (["trialTypeFaceLeft", "transX"], ["trial_type.face-left", "trans_x"], ["face-left"]),
        (["010", "100", "1Minus10"], ["face", "house", "constant"], ["house", "face"]),
        (["faceDay1", "faceRun2"], None, ["faceDay1", "faceRun2"]),
    ],
)
def test_contrast_labels_give_the_conditions(tmp_path, labels, columns, expected):
    samples = numbers_of(read_dataset(write_statmaps(tmp_path, labels, columns)))
    assert sorted(samples) == sorted((name, run, 10 * run + k) for run in (1, 2) for k, name in enumerate(expected))


def test_a_label_that_matches_two_columns_is_refused(tmp_path):
    write_statmaps(tmp_path, ["faceLeft"], ["face_left", "face left"])
    assert get_error_code(read_dataset, tmp_path) == "ambiguous_contrast"


def test_each_runs_mask_is_used_and_an_roi_or_another_subjects_mask_is_not(tmp_path):
    write_statmaps(tmp_path, ["a", "b"])
    write_image(tmp_path / "sub-02_run-1_mask.nii.gz", SIGNAL)
    write_image(tmp_path / "sub-01_label-V1_mask.nii.gz", SIGNAL)
    assert read_dataset(tmp_path).info.n_voxels == MASK.sum()
    write_image(tmp_path / "sub-01_run-1_mask.nii.gz", MASK)
    write_image(tmp_path / "sub-01_run-2_mask.nii.gz", MASK & ~SIGNAL)
    assert read_dataset(tmp_path).info.n_voxels == MASK.sum() - SIGNAL.sum()


def test_a_map_without_a_run_is_left_out_and_named(tmp_path):
    write_statmaps(write_statmaps(tmp_path, ["a", "b"]), ["a"], prefix="sub-01")
    info = read_dataset(tmp_path).info
    assert (len(info.samples), [finding.code for finding in info.findings]) == (4, ["unused_models"])


@pytest.mark.parametrize("entities", ["space-T1w_desc-{condition}", "bold_space-T1w_trialtype-{condition}"])
def test_each_volume_of_a_beta_series_is_a_trial(tmp_path, entities):
    names = ["face", "house"]
    expected = [(name, r, 100 * r + 10 * k + t) for r in (1, 2) for k, name in enumerate(names) for t in (1, 2)]
    assert numbers_of(read_dataset(write_beta_series(tmp_path, names, entities))) == expected


def test_beta_series_in_two_spaces_need_a_selection(tmp_path):
    write_beta_series(write_beta_series(tmp_path, "ab"), "ab", "space-MNI_desc-{condition}")
    assert get_error_code(read_dataset, tmp_path) == "unclear_runs"
    assert len(read_dataset(tmp_path, entities={"space": "T1w"}).samples) == 8


def test_fir_beta_series_are_bins_on_request(tmp_path):
    write_beta_series(tmp_path, ["faceDelay0Vol", "faceDelay1Vol"])
    assert get_error_code(read_dataset, tmp_path) == "no_amplitude"
    assert numbers_of(read_dataset(tmp_path, basis="column"), "bin")[1:3] == [("face", 1, 1, 102), ("face", 1, 2, 111)]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("write", [write_beta_series, lambda path, names: write_statmaps(path, names, names)])
def test_a_mutated_file_gives_a_dataset_or_a_refusal(tmp_path, write):
    paths = sorted(write(tmp_path, ["a", "b"]).rglob("*.*"))
    assert_mutations_are_handled(paths, lambda: read_dataset(tmp_path))
