"""Which file serves which subject and run, in the layouts that labs use."""

import json
import shutil

import numpy as np
import pytest
from typer.testing import CliRunner

import decodelab
from decodelab.io.entities import parse_path
from decodelab.io.files import translate_read_errors
from decodelab.io.options import ImportOptions
from decodelab.io.readers import DatasetReader
from decodelab_server.cli.main import app
from tests.support.data import write_spm
from tests.support.formats import write_feat
from tests.support.layouts import (
    SHAPE,
    catch_error,
    get_files,
    get_finding_codes,
    list_subject,
    write_files,
    write_image,
)

BOLD = "sub-01/func/sub-01_task-{}_run-{}_space-{}_desc-preproc_bold.nii.gz"
EVENTS = "sub-01/func/sub-01_task-{}_run-0{}_events.tsv"


@pytest.fixture
def root(tmp_path):
    return tmp_path / "data"


def write_runs(root, series, events, runs=(1, 2)):
    return write_files(root, *(name.format(run) for name in (series, events) for run in runs))


def list_names(root, **options):
    return DatasetReader(root, ImportOptions(**options)).names


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (
            "sub-01/ses-a/func/sub-01_ses-a_task-x_dir-AP_run-02_echo-1_space-T1w_desc-preproc_bold.nii.gz",
            {
                "subject": "sub-01",
                "session": "a",
                "task": "x",
                "dir": "AP",
                "run": "2",
                "echo": "1",
                "space": "T1w",
                "desc": "preproc",
            },
        ),
        ("VP12/Session 2/swarun03.nii", {"subject": "VP12", "session": "2", "run": "3"}),
        ("P01/day1/dfile.r04.1D", {"session": "day1", "run": "4"}),
        ("space-MNI/pre/bold2.nii", {"session": "pre", "run": "2", "space": "MNI"}),
        ("sub-01_run-1_contrast-run2_stat-t_statmap.nii", {"subject": "sub-01", "run": "1"}),
    ],
)
def test_entities_come_from_bids_names_and_directories(path, expected):
    assert parse_path(path).entities == expected


@pytest.mark.parametrize(
    ("series", "events"),
    [
        ("{s}/func/run{r}.nii", "{s}/onsets/run{r}.tsv"),
        ("{s}/niftis/run{r}.nii", "{s}/mytimes/run{r}.tsv"),
        ("images/{s}/run{r}.nii", "presentation/{s}/run{r}.tsv"),
        ("{s}/run{r}.nii", "logs/{s}_run{r}.tsv"),
        ("{s}/run{r}/f.nii", "{s}/run{r}/trials.tsv"),
    ],
)
@pytest.mark.parametrize("subjects", [("P01", "P02"), ("Anna", "Bert"), ("101", "102"), ("sub-01", "sub-02")])
def test_a_subject_never_takes_the_events_of_another(root, series, events, subjects):
    write_files(root, *(name.format(s=s, r=r) for name in (series, events) for s in subjects for r in (1, 2, 3)))
    (root / events.format(s=subjects[1], r=3)).unlink()
    assert list_names(root) == list(subjects)
    assert get_files(root, "events", subjects[1]) == {events.format(s=subjects[1], r=r): [r] for r in (1, 2)}
    assert "no_events" in get_finding_codes(root, subjects[1])


@pytest.mark.parametrize(
    ("series", "events", "foreign_events"),
    [
        ("P01/run{}.nii", "P01/run{}.tsv", "P02/run3.tsv"),
        ("Anna/run{}.nii", "Anna/run{}.tsv", "Bert/run3.tsv"),
        ("P01_run{}.nii", "P01_run{}.tsv", "P02_run3.tsv"),
        ("101_run{}.nii", "101_run{}.tsv", "102_run3.tsv"),
        ("sub-01/run{}.nii", "events/sub-01_run{}.tsv", "events/sub-02_run3.tsv"),
        ("patients/sub-01/run{}.nii", "patients/sub-01/run{}.tsv", "controls/sub-01/run3.tsv"),
        ("sub-01/ses-1/run{}.nii", "sub-01/ses-1/run{}.tsv", "sub-01/ses-2/run3.tsv"),
        ("sub-01/day1/run{}.nii", "sub-01/day1/run{}.tsv", "sub-01/day2/run3.tsv"),
    ],
)
def test_events_of_a_subject_or_session_without_images_stay_unused(root, series, events, foreign_events):
    write_files(write_runs(root, series, events), series.format(3), foreign_events)
    assert get_files(root, "events") == {events.format(run): [run] for run in (1, 2)}


@pytest.mark.parametrize(
    ("role", "name"), [("mask", "mask.nii"), ("confounds", "rp_run1.txt"), ("sidecar", "run1.json")]
)
@pytest.mark.parametrize("directories", [("P01", "P02"), ("sub-01/ses-1", "sub-01/ses-2")])
def test_a_side_file_serves_only_its_subject_and_session(root, role, name, directories):
    for directory in directories:
        write_runs(root, f"{directory}/run{{}}.nii", f"{directory}/run{{}}_events.tsv")
    write_files(root, f"{directories[0]}/{name}")
    if directories[1] == "P02":
        assert get_files(root, role, "P02") == {}
        assert list(get_files(root, role, "P01")) == [f"P01/{name}"]
    else:
        assert get_files(root, role, entities={"session": "2"}) == {}
        assert list(get_files(root, role, entities={"ses": 1})) == [f"sub-01/ses-1/{name}"]


def test_files_above_all_subjects_are_shared_and_a_subjects_own_override_them(root):
    write_files(root, "mask.nii", "onsets/run1.tsv", "onsets/run2.tsv", "P02/run2.tsv", "P02/mask.nii", "rp_run1.txt")
    write_files(root, *(f"{subject}/run{run}.nii" for subject in ("P01", "P02") for run in (1, 2)))
    assert get_files(root, "events", "P02") == {"onsets/run1.tsv": [1], "P02/run2.tsv": [2]}
    assert [list(get_files(root, "mask", subject)) for subject in ("P01", "P02")] == [["mask.nii"], ["P02/mask.nii"]]
    assert get_files(root, "confounds", "P01") == {}


def test_raw_events_serve_derivatives_and_a_run_without_a_derivative_is_named(root):
    write_runs(root, "derivatives/myprep/" + BOLD.format("x", "{}", "T1w"), "ds42/" + EVENTS.format("x", "{}"))
    write_files(root, *(f"ds42/sub-01/func/sub-01_task-x_run-{run}_bold.nii.gz" for run in (1, 2, 3)))
    assert list(get_files(root, "events").values()) == [[1], [2]]
    assert "not_preprocessed" in get_finding_codes(root)


def test_two_versions_of_the_events_need_a_choice_unless_they_are_equal(root):
    write_files(write_runs(root, "run{}.nii", "run{}_events.tsv"), "run1_events_fixed.tsv", "run2_log.tsv")
    assert catch_error(root).code == "unclear_runs"
    corrected = get_files(root, "events", files={"run1_events.tsv": {"role": "unused"}})
    assert corrected == {"run1_events_fixed.tsv": [1], "run2_events.tsv": [2]}
    shutil.copy(root / "run1_events.tsv", root / "run1_events_fixed.tsv")
    assert list(get_files(root, "events")) == ["run1_events.tsv", "run2_events.tsv"]


def test_events_named_after_another_series_are_not_borrowed(root):
    write_files(write_runs(root, "main_run{}.nii", "main_run{}.tsv"), "main_run3.nii", "loc_run3.nii", "loc_run3.tsv")
    assert get_files(root, "events", containing="main") == {"main_run1.tsv": [1], "main_run2.tsv": [2]}


def test_events_numbered_from_zero_need_a_choice(root):
    write_files(root, *(f"run{run}.nii" for run in (1, 2, 3)), *(f"run{run}.tsv" for run in (0, 1, 2)))
    assert catch_error(root).code == "unclear_runs"
    files = {f"run{run}.tsv": {"run": run + 1} for run in (0, 1, 2)}
    assert get_files(root, "events", files=files) == {"run0.tsv": [1], "run1.tsv": [2], "run2.tsv": [3]}


def test_one_events_file_for_several_runs_needs_bids_or_a_confirmation(root):
    write_files(root, "sub-01_task-x_run-1_bold.nii", "sub-01_task-x_run-2_bold.nii", "events.tsv")
    assert catch_error(root).code == "shared_events"
    assert get_files(root, "events", files={"events.tsv": {"role": "events"}}) == {"events.tsv": [1, 2]}
    (root / "events.tsv").rename(root / "task-x_events.tsv")
    assert get_files(root, "events") == {"task-x_events.tsv": [1, 2]}


def test_one_confounds_file_never_serves_two_sessions(root):
    for session in (1, 2):
        write_runs(root, f"ses-{session}_run{{}}.nii", f"ses-{session}_run{{}}.tsv")
    write_files(root, "rp_run1.txt")
    assert catch_error(root).code == "unclear_runs"
    assert get_files(root, "confounds", files={"rp_run1.txt": {"session": "2"}}) == {"rp_run1.txt": [3]}


def test_a_task_and_a_space_are_selected(root):
    for task in ("main", "other", "loc"):
        for space in ("T1w", "MNI"):
            write_runs(root, BOLD.format(task, "{}", space), EVENTS.format(task, "{}"))
    assert "entities.space" in catch_error(root).remedy
    listing, manifest = list_subject(root, entities={"task": ["main", "other"], "space": "T1w"})
    assert [sample.columns for sample in listing.samples][-1] == {
        "condition": "b",
        "run": 4,
        "task": "other",
        "source_run": 2,
    }
    assert {entry.reason for entry in manifest} == {"", "Another task is selected", "Another space is selected"}
    assert "“T1w”" in catch_error(root, entities={"space": "T2w"}).message


def test_echoes_are_versions_of_a_run_and_directions_are_runs(root):
    names = [f"sub-01_task-x_dir-{way}_echo-{echo}_bold.nii" for way in ("AP", "PA") for echo in (1, 2)]
    write_files(root, *names, "sub-01_task-x_dir-AP_events.tsv", "sub-01_task-x_dir-PA_events.tsv")
    assert "entities.echo" in catch_error(root).remedy
    assert get_files(root, "series", entities={"echo": 2}) == {names[1]: [1], names[3]: [2]}


def test_a_concatenation_beside_its_runs_is_no_further_run(root):
    write_files(write_runs(root, "run{}.nii", "run{}.tsv"), "all.nii", "all.tsv")
    assert catch_error(root).code == "unclear_runs"
    assert list(get_files(root, "series", files={"all.*": {"role": "unused"}})) == ["run1.nii", "run2.nii"]


def test_files_without_run_numbers_need_a_choice(root):
    write_runs(root, "scan_{}.nii", "scan_{}_events.tsv", runs=(9, 10))
    assert "runs_in_order" in catch_error(root).remedy
    assert get_files(root, "events", runs_in_order=True) == {"scan_9_events.tsv": [1], "scan_10_events.tsv": [2]}


def test_a_name_that_contradicts_its_directory_needs_a_correction(root):
    write_files(
        write_runs(root, "sub-01/sub-01_run{}.nii", "sub-01/sub-01_run{}.tsv"),
        "sub-02/sub-01_run3.nii",
        "sub-01/run3.tsv",
    )
    assert catch_error(root).code == "contradictory_path"
    assert len(get_files(root, "series", files={"sub-02/*": {"subject": "sub-01"}})) == 3


def test_equal_ids_in_group_directories_are_different_subjects(root):
    for group in ("patients", "controls"):
        write_runs(root, f"{group}/sub-01/run{{}}.nii", f"{group}/sub-01/run{{}}.tsv")
    assert list_names(root) == ["controls/sub-01", "patients/sub-01"]
    assert all(name.startswith("patients/") for name in get_files(root, "events", "patients/sub-01"))


def test_equal_ids_in_other_directories_need_a_choice(root):
    for directory in ("musicians", "dancers"):
        write_spm(root / directory / "sub-01", [["a*bf(1)", "b*bf(1)"]] * 2)
    assert "subject_directories" in catch_error(root).remedy
    assert list_names(root, subject_directories=True) == ["dancers/sub-01", "musicians/sub-01"]


@pytest.mark.parametrize(
    "directories", [("glm_smoothed", "glm_unsmoothed"), ("P01/first", "P01/second"), ("model1", "model2")]
)
def test_two_models_of_one_subject_are_not_two_subjects(root, directories):
    for directory in directories:
        write_spm(root / directory, [["a*bf(1)", "b*bf(1)"]] * 2)
    assert "containing" in catch_error(root).remedy


def test_irrelevant_and_broken_files_are_listed_as_unused(root):
    write_runs(root, BOLD.format("x", "{}", "T1w"), EVENTS.format("x", "{}"))
    write_files(root, "sub-01/dwi/sub-01_dwi.nii.gz", EVENTS.format("x", 3))
    for name in ("sub-01_T1w.nii.gz", "sub-01_task-x_run-1_bold.dtseries.nii", "notes.xlsx", "junk.nii", "old.json"):
        (root / "sub-01" / name).write_bytes(b"PK\x03\x04 damaged")
    for name in (BOLD.format("x", 3, "T1w"), "sub-01/scans.tsv"):
        (root / name).symlink_to(root / "annex/missing")
    listing, manifest = list_subject(root)
    assert sum(entry.role == "unused" for entry in manifest) == 9
    [finding] = [finding for finding in listing.findings if finding.code == "missing_content"]
    assert "run-3" in finding.message
    assert "scans.tsv" not in finding.message


def test_linked_subject_directories_are_followed_without_cycles(root, tmp_path):
    write_runs(root, "sub-01/run{}.nii", "sub-01/run{}.tsv")
    (root / "sub-02").symlink_to(write_runs(tmp_path / "elsewhere", "run{}.nii", "run{}.tsv"))
    (root / "sub-01/up").symlink_to(tmp_path)
    (root / "latest").symlink_to(root / "sub-01")
    assert list_names(root) == ["sub-01", "sub-02"]


def test_a_subject_without_data_is_named(root):
    write_files(write_runs(root, "sub-01/run{}.nii", "sub-01/run{}.tsv"), "sub-02/run1.tsv")
    [finding] = DatasetReader(root, ImportOptions()).findings
    assert finding.code == "subject_without_data"
    assert "sub-02" in finding.message


@pytest.mark.parametrize("spm_subjects", [["AB"], ["AB", "EF"]])
def test_a_subject_in_another_format_is_named(root, spm_subjects):
    for subject in spm_subjects:
        write_spm(root / subject, [["a*bf(1)", "b*bf(1)"]] * 2)
    write_feat(root / "CD/run1.feat", {"a": {}, "b": {}})
    [finding] = DatasetReader(root, ImportOptions()).findings
    assert finding.message.endswith(": CD.")


def test_the_preview_names_the_participants_table_that_the_import_joins(root):
    write_runs(root, "study/sub-01/run{}.nii", "study/sub-01/run{}.tsv")
    for directory in (root, root / "study"):
        (directory / "participants.tsv").write_text("participant_id\tage\nsub-01\t25\n")
    assert list(get_files(root, "samples")) == ["study/participants.tsv"]
    assert list_subject(root)[1] == decodelab.read_dataset(root).info.manifest


def test_many_unused_files_are_counted_by_directory(root):
    write_runs(root, "run{}.nii", "run{}.tsv")
    (root / "freesurfer").mkdir()
    for index in range(400):
        (root / f"freesurfer/{index}.label").touch()
    assert [(entry.file, entry.file_count) for entry in list_subject(root)[1][4:]] == [("freesurfer/*", 400)]


@pytest.mark.parametrize(
    "files", [{"nothing.nii": {"run": 1}}, {"beta_0001.nii": {"run": 2}}, {"beta_0001.nii": {"role": "unused"}}]
)
def test_a_correction_without_effect_is_refused(root, files):
    write_spm(root, [["a*bf(1)", "b*bf(1)"]] * 2)
    assert catch_error(root, files=files).code in ("bad_correction", "missing_file")


def test_any_image_can_be_marked_as_the_mask(root):
    write_files(write_runs(root, "run{}.nii", "run{}.tsv"), "grey_mask_2.nii")
    assert decodelab.read_dataset(root).info.n_voxels == 24
    assert decodelab.read_dataset(root, files={"grey_mask_2.nii": {"role": "mask"}}).info.n_voxels < 24


def test_the_manifest_is_printed_and_stored_as_provenance(root, tmp_path):
    write_files(write_runs(root, "run{}.nii", "run{}.tsv"), "rp_run2.txt", "old/run1_mask_x.nii")
    output = CliRunner().invoke(app, ["inspect", str(root)]).stdout
    assert ["2", "confounds", "rp_run2.txt"] in [line.replace("│", " ").split() for line in output.splitlines()]
    assert "old/run1_mask_x.nii" in output
    analysis = {"data": {"path": root}, "classes": ["a", "b"], "regions": {"kind": "wholebrain"}}
    decodelab.run(analysis, tmp_path / "result", workers=1)
    manifest = json.loads((tmp_path / "result/provenance.json").read_bytes())["manifest"]
    assert {"file": "rp_run2.txt", "role": "confounds", "runs": [2], "entities": {"run": "2"}} in manifest
    assert len(manifest) == 5


@pytest.mark.parametrize("error", [MemoryError(), OSError(28, "No space left on device")])
def test_an_error_of_the_system_is_not_blamed_on_the_file(root, error):
    with pytest.raises(type(error)), translate_read_errors(root):
        raise error


def test_sessions_keep_their_residuals_apart(root):
    random = np.random.default_rng(0)
    for session in (1, 2):
        for condition in "ab":
            write_image(
                root / f"sub-01_ses-{session}_run-1_contrast-{condition}_stat-effect_statmap.nii", random.random(SHAPE)
            )
        write_image(root / f"sub-01_ses-{session + 1}_run-1_residuals.nii", random.standard_normal((*SHAPE, 30)))
    dataset = decodelab.read_dataset(root)
    assert dataset.residuals is None
    assert "bad_residuals" in [finding.code for finding in dataset.info.findings]


@pytest.mark.parametrize("subjects", [("101", "102", "103"), ("AB", "CD", "EF"), ("Anna", "Bert", "Cleo")])
def test_the_log_of_a_subject_without_images_is_not_shared(root, subjects):
    first, second, absent = subjects
    write_files(root, f"{first}/run1.nii", f"{second}/run1.nii", f"logs/{first}_run1.tsv", f"logs/{absent}_run1.tsv")
    assert catch_error(root, second).code == "no_events"


def test_directories_keep_tasks_apart(root):
    for task in ("main", "localizer"):
        write_runs(root, f"sub-01/{task}/run{{}}/f.nii", f"sub-01/{task}/run{{}}/events.tsv")
    write_files(root, "sub-01/localizer/run1/rp_f.txt", "sub-01/rois/FFA/mask.nii")
    used = [entry.file for entry in list_subject(root, containing="main")[1] if entry.role != "unused"]
    assert len(used) == 4
    assert all("/main/" in file for file in used)


@pytest.mark.parametrize(
    ("directories", "expected"),
    [
        (["AB_day1", "CD_day2"], ["AB", "CD"]),
        (["101/faces", "101/words", "102/faces", "102/words"], ["101", "102"]),
        (["P01/S1", "P01/S2"], ["P01"]),
        (["batch1/Anna", "batch2/Bert"], ["batch1/Anna", "batch2/Bert"]),
        (["young/sub-01", "old/sub-01"], ["old/sub-01", "young/sub-01"]),
        (["subj01_control", "subj01_patient"], ["control/subj01", "patient/subj01"]),
        (["patients/sub-01", "old/sub-01"], ["sub-01"]),
    ],
)
def test_directories_give_each_person_one_subject(root, directories, expected):
    for directory in directories:
        write_spm(root / directory, [["a*bf(1)", "b*bf(1)"]])
    assert list_names(root) == expected


def test_spm_prefixes_hide_neither_the_subject_nor_the_sidecar(root):
    write_files(
        root, "swrsub-01_run1.nii", "sub-01_run1.tsv", "sub-01_run1.json", "swrsub-01_run2.nii", "sub-02_run2.tsv"
    )
    assert get_files(root, "events") == {"sub-01_run1.tsv": [1]}
    assert get_files(root, "sidecar") == {"sub-01_run1.json": [1]}


def test_a_renumbered_series_does_not_take_the_motion_of_another(root):
    write_files(root, "run1.nii", "run2.nii", "rp_run1.txt", "rp_run2.txt", "onsets0.tsv", "onsets1.tsv")
    files = {f"run{run}.nii": {"run": run - 1} for run in (1, 2)}
    assert catch_error(root, files=files).code == "unclear_runs"
    files |= {f"rp_run{run}.txt": {"run": run - 1} for run in (1, 2)}
    assert get_files(root, "confounds", files=files) == {"rp_run1.txt": [0], "rp_run2.txt": [1]}
