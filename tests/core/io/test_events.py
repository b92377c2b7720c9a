"""Which rows of an events table belong to a run, and whether their timing fits it."""

import json

import nibabel as nib
import numpy as np
import pandas as pd
import pytest

import decodelab
from decodelab import read_dataset
from tests.support.layouts import (
    N_VOLUMES,
    SHAPE,
    TR_SECONDS,
    catch_error,
    get_finding_codes,
    list_subject,
    write_image,
    write_run,
    write_table,
)

BY_TRIAL = {"method": "glm_trial"}


def write_single_run(root, change=lambda events: events, **options):
    write_table(root / "run1_events.tsv", change(write_run(root / "run1.nii", seed="single", **options)))
    return root


def get_column(root, name, subject=None, estimation=BY_TRIAL, **options):
    listing, _ = list_subject(root, subject, estimation=estimation, **options)
    return [sample.columns.get(name) for sample in listing.samples]


def write_shared_table(root, series_by_keys, columns):
    """Write one table for all series, and return each one's onsets as text."""
    tables = {
        name: write_run(root / name).assign(**dict(zip(columns, keys, strict=True)))
        for keys, name in series_by_keys.items()
    }
    write_table(root / "events.tsv", pd.concat(tables.values()).sample(frac=1, random_state=0))
    return {name: [f"{onset:.10g}" for onset in table["onset"]] for name, table in tables.items()}


@pytest.mark.parametrize("column", ["participant_id", "Subject", "Subject ID"])
@pytest.mark.parametrize(("cells", "directories"), [((1, 2), ("sub-01", "sub-02")), (("P01", "p02"), ("P01", "P02"))])
def test_rows_are_matched_by_subject_session_and_run(tmp_path, column, cells, directories):
    series = {
        (cell, f"ses-0{session}", run): f"{directory}/ses-{session}/run{run}.nii"
        for cell, directory in zip(cells, directories, strict=True)
        for session in (1, 2)
        for run in (1, 2)
    }
    onsets = write_shared_table(tmp_path, series, [column, "Session", "Run"])
    expected = [onset for name, values in onsets.items() if name.startswith(directories[1]) for onset in values]
    assert get_column(tmp_path, "onset", directories[1]) == expected


def test_a_subject_without_rows_does_not_take_the_only_other_subjects(tmp_path):
    write_shared_table(tmp_path, {("sub-01", 1): "sub-01/run1.nii"}, ["subject", "run"])
    write_run(tmp_path / "sub-02/run1.nii")
    assert catch_error(tmp_path, "sub-02").code == "no_events"


def test_a_subjects_own_file_may_hold_a_lab_code_but_not_another_subject(tmp_path):
    for subject, code in [("sub-01", "XK17"), ("sub-02", "sub-01")]:
        write_table(
            tmp_path / f"{subject}/run1.tsv", write_run(tmp_path / f"{subject}/run1.nii").assign(participant=code)
        )
    assert len(get_column(tmp_path, "onset", "sub-01")) == 8
    assert catch_error(tmp_path, "sub-02").code == "contradictory_path"


def test_a_table_that_counts_runs_from_zero_needs_a_choice(tmp_path):
    write_shared_table(tmp_path, {(run - 1,): f"run{run}.nii" for run in (1, 2, 3)}, ["run"])
    assert catch_error(tmp_path).code == "unclear_runs"


def test_a_table_without_sessions_does_not_serve_two_of_them(tmp_path):
    series = {(2 * session + run - 2,): f"ses-{session}_run{run}.nii" for session in (1, 2) for run in (1, 2)}
    write_shared_table(tmp_path, series, ["run"])
    assert catch_error(tmp_path).code == "shared_events"


def test_any_column_can_hold_runs_onsets_and_durations(tmp_path):
    onsets = write_shared_table(tmp_path, {(run,): f"run{run}.nii" for run in (1, 2)}, ["Scan"])
    assert "run_column" in catch_error(tmp_path).remedy
    table = pd.read_csv(tmp_path / "events.tsv", sep="\t").rename(columns={"onset": "Start", "duration": "Length"})
    write_table(tmp_path / "events.tsv", table)
    assert "onset_column" in catch_error(tmp_path).remedy
    columns = {"run_column": "scan", "onset_column": "Start", "duration_column": "Length"}
    assert get_column(tmp_path, "onset", **columns) == onsets["run1.nii"] + onsets["run2.nii"]


def test_rows_of_runs_without_a_series_are_counted(tmp_path):
    write_shared_table(tmp_path, {(run,): f"run{run}.nii" for run in (1, 2, 3)}, ["run"])
    (tmp_path / "run3.nii").unlink()
    assert "unused_events" in get_finding_codes(tmp_path)


def test_a_task_column_in_a_runs_own_file_describes_trials(tmp_path):
    events = write_run(tmp_path / "sub-01_task-attend_run-1_bold.nii").assign(task=["colour", "attend"] * 4)
    write_table(tmp_path / "sub-01_task-attend_run-1_events.tsv", events)
    assert get_column(tmp_path, "task") == ["colour", "attend"] * 4


def test_trials_keep_their_numbers_when_events_are_left_out(tmp_path):
    def change(events):
        events.loc[0, "trial_type"], events.loc[3, "onset"] = "rest", np.nan
        return events

    write_single_run(tmp_path, change)
    assert get_column(tmp_path, "trial") == [1, 2, 4, 5, 6, 7]
    assert get_column(tmp_path, "source_trial") == [2, 3, 5, 6, 7, 8]
    assert "missing_onset" in get_finding_codes(tmp_path)
    write_single_run(tmp_path, lambda events: change(events).assign(Trial=range(10, 18)))
    assert get_column(tmp_path, "trial") == [11, 12, 14, 15, 16, 17]


@pytest.mark.parametrize(
    "change", [lambda events: events.drop(columns="duration"), lambda events: events.assign(duration=[2, np.nan] * 4)]
)
def test_a_missing_duration_needs_a_value(tmp_path, change):
    expected = read_dataset(write_single_run(tmp_path / "complete")).patterns
    root = write_single_run(tmp_path / "incomplete", change)
    assert catch_error(root).code == "missing_duration"
    np.testing.assert_array_equal(read_dataset(root, estimation={"duration_seconds": 2}).patterns, expected)
    assert len(get_column(root, "onset", estimation={"method": "volume"})) == 8


@pytest.mark.parametrize(("unit", "factor"), [("scans", 1 / TR_SECONDS), ("milliseconds", 1000)])
def test_onsets_in_another_unit_need_that_unit(tmp_path, unit, factor):
    expected = read_dataset(write_single_run(tmp_path / "seconds")).patterns
    root = write_single_run(
        tmp_path / unit, lambda events: events.assign(onset=events.onset * factor, duration=2 * factor)
    )
    assert catch_error(root).code == "events_outside"
    np.testing.assert_allclose(read_dataset(root, estimation={"onset_unit": unit}).patterns, expected, atol=1e-5)


@pytest.mark.parametrize(
    "change",
    [
        lambda events: events.assign(duration=2000),
        lambda events: events.assign(onset=events.onset + 30),
        lambda events: events.assign(onset=events.onset - 40),
        lambda events: events.assign(onset=events.onset / 1.5),
    ],
)
def test_timing_that_does_not_fit_the_run_needs_a_confirmation(tmp_path, change):
    write_single_run(tmp_path, change)
    assert catch_error(tmp_path).code == "events_outside"
    assert "accepted_timing" in get_finding_codes(tmp_path, estimation={"accept_timing": True})


@pytest.mark.parametrize(
    ("header", "sidecar", "is_accepted"), [(1, 2, True), (2, "2.0", True), (2.5, 2, False), (2, 2000, False)]
)
def test_a_sidecar_that_contradicts_the_header_needs_the_repetition_time(tmp_path, header, sidecar, is_accepted):
    write_single_run(tmp_path, tr_seconds=header)
    (tmp_path / "run1.json").write_text(json.dumps({"RepetitionTime": sidecar}))
    if not is_accepted:
        assert catch_error(tmp_path).code == "no_tr"
    listing, _ = list_subject(tmp_path, estimation={} if is_accepted else {"tr_seconds": 2})
    assert listing.samples[0].image.run.tr_seconds == 2


@pytest.mark.parametrize("column", ["non_steady_state_outlier0{}", "NonSteadyStateOutlier0{}"])
@pytest.mark.parametrize("estimation", [{}, {"confounds": []}, {"method": "window"}])
def test_non_steady_state_volumes_do_not_reach_the_patterns(tmp_path, column, estimation):
    write_single_run(tmp_path)
    flags = {column.format(volume): np.eye(N_VOLUMES)[volume] for volume in (0, 1)}
    write_table(
        tmp_path / "run1_desc-confounds_timeseries.tsv", pd.DataFrame({"trans_x": np.sin(range(N_VOLUMES))} | flags)
    )
    settings = estimation | {"unit": "raw"}
    expected = read_dataset(tmp_path, estimation=settings).patterns
    series = nib.load(tmp_path / "run1.nii", mmap=False).get_fdata()
    series[..., :2] *= 1.5
    write_image(tmp_path / "run1.nii", series, TR_SECONDS)
    np.testing.assert_allclose(read_dataset(tmp_path, estimation=settings).patterns, expected, atol=1e-3)
    assert (
        np.abs(read_dataset(tmp_path, estimation=settings | {"non_steady_state": False}).patterns - expected).max() > 1
    )


@pytest.mark.parametrize(("name", "n_volumes"), [("betas_run1.nii", N_VOLUMES), ("run1.nii", 8)])
def test_betas_beside_events_are_no_time_series(tmp_path, name, n_volumes):
    write_single_run(tmp_path).joinpath("run1.nii").unlink()
    write_image(tmp_path / name, 100 + np.random.default_rng(0).random((*SHAPE, n_volumes)), TR_SECONDS)
    assert catch_error(tmp_path).code == "unclear_role"


def test_a_label_for_each_volume_gives_betas_or_needs_a_role(tmp_path):
    write_image(tmp_path / "data.nii", 100 + np.random.default_rng(0).random((*SHAPE, 24)), TR_SECONDS)
    (tmp_path / "labels.txt").write_text("\n".join(f"c{label} {run}" for run in range(3) for label in range(8)))
    assert list_subject(tmp_path)[0].data_role == "betas"
    (tmp_path / "labels.txt").write_text("\n".join(f"{label} {run}" for run in range(3) for label in "abbabaab"))
    assert catch_error(tmp_path).code == "unclear_role"
    assert len(list_subject(tmp_path, files={"data.nii": {"role": "betas"}})[0].samples) == 24
    assert list_subject(tmp_path, files={"data.nii": {"role": "series"}})[0].data_role == "series"


def test_subjects_under_an_unusual_header_need_their_column(tmp_path):
    onsets = write_shared_table(tmp_path, {(name, 1): f"{name}/run1.nii" for name in ("P01", "P02")}, ["Who", "run"])
    assert "subject_column" in catch_error(tmp_path, "P02").remedy
    assert get_column(tmp_path, "onset", "P02", subject_column="Who") == onsets["P02/run1.nii"]


def test_a_table_of_several_tasks_needs_the_task_of_the_series(tmp_path):
    onsets = write_shared_table(tmp_path, {(task, 1): f"{task}_run1.nii" for task in ("see", "hear")}, ["task", "run"])
    (tmp_path / "hear_run1.nii").unlink()
    assert catch_error(tmp_path).code == "unclear_runs"
    assert get_column(tmp_path, "onset", files={"see*": {"task": "see"}}) == onsets["see_run1.nii"]


def test_an_event_that_is_listed_twice_needs_a_confirmation(tmp_path):
    write_single_run(tmp_path, lambda events: pd.concat([events, events[:2]]))
    assert catch_error(tmp_path).code == "repeated_events"
    assert len(get_column(tmp_path, "onset", files={"*.tsv": {"role": "events"}})) == 10


@pytest.mark.parametrize(("version", "is_modelled"), [({"format_version": 1}, False), ({}, True)])
def test_a_stored_analysis_of_version_1_keeps_its_defaults(tmp_path, version, is_modelled):
    for run in (1, 2):
        write_table(tmp_path / f"data/run{run}.tsv", write_run(tmp_path / f"data/run{run}.nii"))
        confounds = pd.DataFrame(
            {"trans_x": np.sin(range(N_VOLUMES)), "non_steady_state_outlier00": np.eye(N_VOLUMES)[0]}
        )
        write_table(tmp_path / f"data/run{run}_desc-confounds_timeseries.tsv", confounds)
    analysis = {"data": {"path": tmp_path / "data"}, "classes": ["a", "b"], "regions": {"kind": "wholebrain"}} | version
    first = decodelab.run(analysis, tmp_path / "first", workers=1)
    again = decodelab.run(tmp_path / "first/analysis.json", tmp_path / "again", workers=1)
    for summary in (first, again):
        assert ("non_steady_state" in [finding.code for finding in summary.findings]) == is_modelled


def test_version_1_applies_to_data_that_are_no_time_series(study, tmp_path):
    analysis = {"format_version": 1, "data": {"path": study}, "classes": ["A", "B"], "regions": {"kind": "wholebrain"}}
    assert decodelab.run(analysis, tmp_path, workers=1).measures[0].scores == [100]


@pytest.mark.parametrize("column", ["subject", "run"])
def test_merged_key_cells_are_refused(tmp_path, column):
    tables = [
        write_run(tmp_path / f"sub-{n}/run{run}.nii").assign(subject=n, run=run) for n in (1, 2) for run in (1, 2)
    ]
    events = pd.concat(tables)
    write_table(tmp_path / "events.tsv", events.assign(**{column: events[column].where(events.index == 0)}))
    assert catch_error(tmp_path, "sub-1").code == "bad_table"


def test_a_total_and_a_note_below_the_events_are_skipped(tmp_path):
    expected = get_column(write_single_run(tmp_path, lambda events: events.assign(note="")), "onset")
    with (tmp_path / "run1_events.tsv").open("a") as file:
        file.write("490.5\t16\t\tTotal\nChecked by the lab\n")
    assert get_column(tmp_path, "onset") == expected


def test_blocks_of_rows_over_the_same_times_need_their_column(tmp_path):
    tables = [write_run(tmp_path / f"sub-0{number}/run1.nii").assign(ID=number, run=1) for number in (7, 8)]
    (tmp_path / "sub-08/run1.nii").unlink()
    write_table(tmp_path / "events.tsv", pd.concat(tables))
    assert catch_error(tmp_path).code == "repeated_events"
    assert len(get_column(tmp_path, "onset", subject_column="ID")) == 8


def test_files_whose_rows_state_each_others_runs_need_a_correction(tmp_path):
    for run in (1, 2):
        write_table(tmp_path / f"run{run}.tsv", write_run(tmp_path / f"run{run}.nii").assign(run=3 - run))
    assert catch_error(tmp_path).code == "contradictory_path"


def test_a_header_without_events_leaves_out_only_its_run(tmp_path):
    write_single_run(tmp_path)
    write_table(tmp_path / "run2_events.tsv", write_run(tmp_path / "run2.nii")[:0])
    assert "no_events" in get_finding_codes(tmp_path)
