import shutil

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from nilearn.glm.first_level import FirstLevelModel
from scipy.signal import detrend

from decodelab import read_dataset
from decodelab.datasets.dataset import Dataset
from decodelab.io.first_level.confounds import read_confounds, select_confounds
from tests.support.data import MASK, real, refusal_of, run, write_image
from tests.support.formats import write_series

RUN_2 = "sub-01/func/sub-01_task-see_run-2_"
WHOLE_BRAIN = {"regions": {"kind": "wholebrain"}}


@pytest.fixture(scope="module")
def series(tmp_path_factory):
    return write_series(tmp_path_factory.mktemp("series"))


@pytest.fixture
def copy(series, tmp_path):
    return shutil.copytree(series, tmp_path / "copy")


def events_of(folder):
    return pd.read_csv(folder / f"{RUN_2}events.tsv", sep="\t").drop(columns="rt")


def in_mask(image):
    return image.get_fdata().T[..., MASK.T]


def nilearns(folder, events, **settings):
    """nilearn's own way from the second run's files to a model."""
    confounds = pd.read_csv(folder / f"{RUN_2}desc-confounds_timeseries.tsv", sep="\t").iloc[:, :6]
    defaults = {"t_r": 2, "hrf_model": "spm", "high_pass": 1 / 128, "noise_model": "ols", "minimize_memory": False}
    model = FirstLevelModel(mask_img=folder / f"{RUN_2}desc-brain_mask.nii.gz", **defaults | settings)
    return model.fit(folder / f"{RUN_2}desc-preproc_bold.nii.gz", events, confounds)


def second_run(dataset):
    return dataset.patterns[dataset.samples["run"] == 2]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({}, {}),
        ({"derivative": True}, {"hrf_model": "spm + derivative"}),
        ({"noise": "ar1"}, {"noise_model": "ar1"}),
        ({"drift": "linear", "unit": "raw"}, {"drift_model": "polynomial", "signal_scaling": False}),
    ],
)
@pytest.mark.parametrize(("values", "output"), [("beta", "effect_size"), ("t", "stat")])
def test_a_glm_by_run_is_nilearns(series, ours, theirs, values, output):
    model = nilearns(series, events_of(series), **theirs)
    expected = [in_mask(model.compute_contrast(name, output_type=output)) for name in ("face", "house")]
    np.testing.assert_allclose(second_run(read_dataset(series, estimation=ours, values=values)), expected, atol=2e-3)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("method", ["glm_trial", "glm_separate"])
def test_a_glm_by_trial_is_nilearns(series, method):
    dataset, events = read_dataset(series, estimation={"method": method}), events_of(series)
    assert dataset.samples.query("run == 2")["condition"].tolist() == events["trial_type"].tolist()
    for trial in (0, 5):
        names = [f"t{number}" for number in events.index] if method == "glm_trial" else events["trial_type"].tolist()
        names[trial] = "wanted"
        expected = nilearns(series, events.assign(trial_type=names)).compute_contrast(
            "wanted", output_type="effect_size"
        )
        np.testing.assert_allclose(second_run(dataset)[trial], in_mask(expected), atol=1e-3)


@pytest.mark.parametrize(
    ("settings", "volumes"),
    [
        ({"method": "volume"}, [14]),
        ({"method": "window"}, [14, 15]),
        ({"method": "window", "window_seconds": 6}, [14, 15, 16]),
    ],
)
def test_volumes_and_windows(series, settings, volumes):
    """The second trial starts at 23 s, so its response is taken from 28 s."""
    dataset = read_dataset(series, estimation=settings | {"drift": "linear", "unit": "z", "confounds": []})
    detrended = detrend(in_mask(nib.load(series / f"{RUN_2}desc-preproc_bold.nii.gz")), axis=0)
    np.testing.assert_allclose(
        second_run(dataset)[1], (detrended / detrended.std(axis=0))[volumes].mean(axis=0), atol=1e-4
    )
    assert list(dataset.samples) == ["condition", "run", "trial", "onset", "duration", "rt", "file"]


@pytest.mark.filterwarnings("ignore")
def test_residuals_are_kept(series, tmp_path):
    read_dataset(series).save(tmp_path)
    residuals = Dataset.load(tmp_path).residuals
    expected = in_mask(nilearns(series, events_of(series)).residuals_[0])
    np.testing.assert_allclose(residuals.values[:, residuals.runs[1].times].T, expected, atol=1e-3)


@pytest.mark.parametrize("method", ["glm_run", "glm_separate", "window"])
def test_nothing_passes_from_one_run_to_another(series, copy, method):
    other = copy / "sub-01/func/sub-01_task-see_run-1_desc-preproc_bold.nii.gz"
    write_image(other, nib.load(other).get_fdata()[..., ::-1] * 7)
    before, after = (second_run(read_dataset(folder, estimation={"method": method})) for folder in (series, copy))
    np.testing.assert_array_equal(before, after)


def test_signal_is_decoded_and_noise_is_not(series, tmp_path):
    def accuracy(folder, method):
        data = {"path": folder, "estimation": {"method": method}}
        out = tmp_path / f"{folder.name}-{method}"
        return run(folder, out, ["face", "house"], data=data, **WHOLE_BRAIN).measures[0].scores[0]

    assert accuracy(series, "glm_separate") == 100
    noise = [write_series(tmp_path / f"noise{seed}", n_runs=4, effect=0, seed=seed) for seed in range(4)]
    for method in ("glm_trial", "glm_separate", "volume"):
        assert np.mean([accuracy(folder, method) for folder in noise]) == pytest.approx(50, abs=12)


def test_events_as_people_save_them(series, copy):
    path = copy / f"{RUN_2}events.tsv"
    table = pd.read_csv(path, sep="\t").rename(columns=str.title).iloc[::-1]
    path.with_suffix(".csv").write_text("Run 2\n\n" + table.to_csv(sep=";", decimal=",", index=False), "utf-16")
    path.unlink()
    np.testing.assert_array_equal(read_dataset(copy).patterns, read_dataset(series).patterns)


def test_confounds_as_people_save_them(series, copy):
    path = copy / f"{RUN_2}desc-confounds_timeseries.tsv"
    table = pd.read_csv(path, sep="\t").rename(columns=str.upper).assign(note="fine")
    path.with_suffix(".csv").write_text("Run 2\n\n" + table.to_csv(sep=";", decimal=",", index=False))
    path.unlink()
    np.testing.assert_allclose(read_dataset(copy).patterns, read_dataset(series).patterns, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("brainvoyager/sub-test04.sdm", (291, 6)),
        ("haxby_slice/runs/run-01_motion.txt", (121, 6)),
        ("bids/fmriprep/*.tsv", (30, 6)),
    ],
)
def test_real_motion_files(name, shape):
    folder, _, pattern = name.rpartition("/")
    table = read_confounds(next(real(folder).glob(pattern)))
    assert select_confounds(table, ["motion"], range(len(table.rows))).shape == shape


@pytest.mark.parametrize("task", ["emotion", "motion"])
def test_a_tasks_name_does_not_make_its_events_a_motion_file(series, copy, task):
    for path in list(copy.rglob("*task-see*")):
        path.rename(path.with_name(path.name.replace("task-see", f"task-{task}")))
    np.testing.assert_array_equal(read_dataset(copy).patterns, read_dataset(series).patterns)


def change_events(folder, change):
    change(events_of(folder)).to_csv(folder / f"{RUN_2}events.tsv", sep="\t", index=False)


def drop_last_line(path):
    path.write_text("\n".join(path.read_text().splitlines()[:-1]))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda f: change_events(f, lambda e: e.assign(onset=e.onset * 1000)), "onsets are in seconds"),
        (lambda f: change_events(f, lambda e: e.assign(onset="soon")), "line 2: “onset” is “soon”"),
        (lambda f: change_events(f, lambda e: e.rename(columns={"trial_type": "stim"})), "no column “trial_type”"),
        (
            lambda f: change_events(f, lambda e: pd.concat([e, e.assign(trial_type=e.trial_type + "!")])),
            "cannot be told",
        ),
        (lambda f: drop_last_line(f / f"{RUN_2}desc-confounds_timeseries.tsv"), "79 rows, but"),
        (lambda f: (f / "task-see_bold.json").unlink(), "does not say its repetition time"),
        (
            lambda f: shutil.copy(
                f / f"{RUN_2}desc-preproc_bold.nii.gz", f / f"{RUN_2}space-MNI_desc-preproc_bold.nii.gz"
            ),
            "may be of the same run",
        ),
    ],
)
def test_bad_input_is_named(copy, damage, message):
    damage(copy)
    assert message in refusal_of(read_dataset, copy)


def test_confounds_are_chosen_by_name(series):
    assert "has no column “white_matter”" in refusal_of(
        read_dataset, series, estimation={"confounds": ["white_matter"]}
    )
    findings = read_dataset(series, estimation={"confounds": ["motion", "CSF", "*_derivative1"]}).info.findings
    assert findings[0].message == "3 runs with a repetition time of 2 s, and 8 confounds."


def test_a_json_file_may_start_with_a_byte_order_mark(series, copy):
    (copy / "task-see_bold.json").write_text('{"RepetitionTime": 2}', "utf-8-sig")
    np.testing.assert_array_equal(read_dataset(copy).patterns, read_dataset(series).patterns)


def test_the_parser_for_fmriprep_agrees_with_the_general_one(tmp_path):
    source = next(real("bids/fmriprep").glob("*.tsv"))
    fast, general = (
        read_confounds(shutil.copyfile(source, tmp_path / name)) for name in ("desc-confounds.tsv", "x.tsv")
    )
    assert fast.rows == general.rows
