"""BIDS derivatives, GLMsingle, images named by a rule, patterns without geometry, and workbooks."""

import h5py
import numpy as np
import openpyxl
import pytest
import scipy.io

from decodelab import read_dataset
from decodelab.io.options import ChoiceNeededError
from tests.support.data import GRID, MASK, real, refusal_of, run, write_image
from tests.support.formats import numbers_of, pattern, write_glmsingle

FOUR = [("face", 1, 1), ("house", 1, 2), ("house", 2, 3), ("face", 2, 4)]


def write_named(folder, template):
    for condition, number, value in FOUR:
        path = folder / template.format(condition=condition, run=number)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_image(path, pattern(value))
    return folder


def suggestion_for(folder, **options):
    with pytest.raises(ChoiceNeededError) as raised:
        read_dataset(folder, **options)
    return raised.value.suggested


def test_maps_as_fitlins_names_them(tmp_path):
    start = "node-run/sub-01/sub-01_task-see_run-{run}_space-MNI_contrast-"
    write_named(tmp_path, start + "{condition}_stat-effect_statmap.nii.gz")
    for other in ("faceVsHouse_stat-effect", "face_stat-variance"):
        write_image(tmp_path / f"{start.format(run=1)}{other}_statmap.nii.gz", pattern(9))
    write_image(tmp_path / "contrast-face_stat-effect_statmap.nii.gz", pattern(9))
    assert sorted(numbers_of(read_dataset(tmp_path))) == sorted(FOUR)


@pytest.mark.parametrize("suffix", [".mat", ".hdf5"])
def test_glmsingles_last_model(tmp_path, suffix):
    dataset = read_dataset(write_glmsingle(tmp_path, suffix))
    assert (numbers_of(dataset), dataset.grid) == (FOUR, GRID)
    np.testing.assert_allclose(dataset.patterns[0], pattern(1).T[MASK.T], rtol=1e-6)
    (tmp_path / "meanvol.nii").unlink()
    assert read_dataset(tmp_path).info.findings[0].code == "no_geometry"


def test_a_pickle_is_never_opened(tmp_path):
    np.save(tmp_path / "TYPED_FITHRF_GLMDENOISE_RR.npy", {"betasmd": np.ones(3)})
    assert "never opened" in refusal_of(read_dataset, tmp_path)


@pytest.mark.parametrize("kind", ["link", "storage"])
def test_an_hdf5_file_cannot_lead_outside(tmp_path, kind):
    private = write_glmsingle(tmp_path / "private", ".hdf5") / "TYPEB_FITHRF.hdf5"
    with h5py.File(write_glmsingle(tmp_path / "upload", ".hdf5") / "TYPED_FITHRF_GLMDENOISE_RR.hdf5", "w") as file:
        if kind == "link":
            file["betasmd"] = h5py.ExternalLink(private, "betasmd")
        else:
            file.create_dataset("betasmd", (20, 4), "u1", external=[(private, 0, 80)])
    assert "refers to data in other files" in refusal_of(read_dataset, tmp_path / "upload")


@pytest.mark.parametrize("template", ["beta_{condition}_run-0{run}", "run{run}/{condition}", "{condition}/r{run}"])
def test_a_rule_is_suggested_and_then_followed(tmp_path, template):
    write_named(tmp_path, f"{template}.nii")
    assert sorted(numbers_of(read_dataset(tmp_path, name_rule=suggestion_for(tmp_path)["name_rule"]))) == sorted(FOUR)


def test_a_rule_finds_subjects_and_further_columns(tmp_path):
    for subject in ("p1", "p2"):
        write_named(tmp_path, subject + "_{run}_{condition}-left.nii")
    dataset = read_dataset(tmp_path, subject="p2", name_rule="{subject}_{run}_{condition}-{side}")
    assert numbers_of(dataset, "side")[0] == ("face", 1, "left", 1)


def test_a_rule_that_reads_two_ways_is_refused(tmp_path):
    write_named(tmp_path, "{run}_happy_{condition}_left.nii")
    assert "in two ways" in refusal_of(read_dataset, tmp_path, name_rule="{run}_{condition}_*")


def test_a_table_of_patterns_keeps_other_numbers_out_of_them(tmp_path):
    rows = [f"{condition};{number};0,{value}5;{value},5;0;-1" for condition, number, value in FOUR]
    (tmp_path / "patterns.csv").write_text("\n".join(["Condition;Run;RT;v1;v2;v3", *rows]))
    dataset = read_dataset(tmp_path)
    assert (numbers_of(dataset), dataset.patterns[0].tolist()) == (FOUR, [1.5, 0, -1])
    assert "no geometry" in refusal_of(run, tmp_path, tmp_path / "out", ["face", "house"])
    assert run(tmp_path, tmp_path / "out", ["face", "house"], regions={"kind": "wholebrain"}).measures[0].scores


def test_a_matrix_with_its_labels(tmp_path):
    patterns = np.arange(1, 5)[:, None] + np.linspace(0, 0.4, 12)
    labels = {"condVec": np.array([row[0] for row in FOUR], object), "partVec": [1.0, 1, 2, 2]}
    for matrix in (patterns, patterns.T):
        scipy.io.savemat(tmp_path / "roi.mat", {"Y": matrix} | labels)
        assert numbers_of(read_dataset(tmp_path)) == FOUR


@pytest.mark.parametrize(("subject", "accuracy"), [("1", 33 / 40), ("2", 18 / 35), ("7", 33 / 40)])
def test_finger_patterns_of_several_subjects(subject, accuracy):
    from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
    from sklearn.svm import SVC

    dataset = read_dataset(real("finger7T"), subject=subject)
    truth, runs = dataset.samples["condition"], dataset.samples["run"]
    predicted = cross_val_predict(SVC(kernel="linear"), dataset.patterns, truth, groups=runs, cv=LeaveOneGroupOut())
    assert (predicted == truth).mean() == accuracy


def test_a_workbook_with_a_title_and_headers_of_its_own(tmp_path):
    write_image(tmp_path / "betas.nii", np.stack([pattern(value) for *_, value in FOUR], axis=-1))
    workbook = openpyxl.Workbook()
    for row in [["Trials of the pilot"], [], ["Category", "Block", "RT"], *([c, float(r), 0.5] for c, r, _ in FOUR)]:
        workbook.active.append(row)
    workbook.create_sheet("Notes", 0).append(["nothing"])
    workbook.save(tmp_path / "trials.xlsx")
    choice = suggestion_for(tmp_path)
    assert choice == {"condition_column": "Category", "run_column": "Block"}
    assert numbers_of(read_dataset(tmp_path, **choice)) == FOUR


def test_an_option_that_would_do_nothing_is_refused(study):
    assert "“values” does not apply" in refusal_of(read_dataset, study, values="t")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("afni/first_level_header", "lacks its data"),
        ("afni/bucket", "holds no estimates of conditions"),
        ("afni/nifti_bucket", "holds no estimates of conditions"),
        ("bids/ds105", "events, but no time series"),
        ("fsl_design_only/default.feat", "no “stats” directory"),
        ("fsl_design_only/group_ols.gfeat", "higher-level"),
        ("gifti", "surface data"),
        ("nifti_pair", "a single image"),
    ],
)
def test_what_is_no_dataset_is_refused_with_its_cause(name, cause):
    assert cause in refusal_of(read_dataset, real(name))
