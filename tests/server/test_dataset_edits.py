"""Renames and joins: they apply to every subject, reach later ones, and can be undone separately."""

import json

import pytest

from decodelab_server.config import Config
from decodelab_server.operations.backup import back_up, restore
from tests.server.test_subjects import BYTES, WHOLE_BRAIN, runs_again
from tests.support.data import write_study, write_subjects
from tests.support.in_process import run_in_process

PARTICIPANTS = "participant_id,age\nsub-01,31\nsub-02,24\nsub-03,57\n"


@pytest.fixture
def server(local_server):
    return local_server


@pytest.fixture
def dataset(server, tmp_path):
    return server.upload(write_subjects(tmp_path / "study", [1, 2], n_runs=2))


def get_column(server, dataset, column, subject=0):
    return [sample.get(column) for sample in server.get(server.subject(dataset, subject))["samples"]]


def get_detail(server, dataset):
    return server.get(f"/datasets/{dataset['id']}")


def get_codes(answer):
    return [finding["code"] for finding in answer["findings"]]


def join(server, dataset, content, name="table.csv", route="joined-tables", **options):
    query = {"name": name, "options": json.dumps(options)}
    return server.http.post(f"/datasets/{dataset['id']}/{route}", params=query, content=content, headers=BYTES)


def undo_join(server, dataset, index):
    server.delete(
        f"/datasets/{dataset['id']}/joined-tables/{get_detail(server, dataset)['joined_tables'][index]['id']}"
    )


def rename(server, dataset, old_name, new_name, **flags):
    body = {"old_name": old_name, "new_name": new_name, **flags}
    return server.http.post(f"/datasets/{dataset['id']}/condition-names", json=body)


def undo_rename(server, dataset, name):
    return server.http.delete(f"/datasets/{dataset['id']}/condition-names", params={"imported_name": name})


def add_subject(server, dataset, directory, **options):
    assert server.upload(write_study(directory, n_runs=2, seed=9, **options), dataset["id"])["state"] == "done"


def test_a_renamed_condition_reaches_edited_cells_and_later_subjects_until_it_is_undone(server, dataset, tmp_path):
    server.put(f"{server.subject(dataset)}/edits", {"cells": {"condition": {"0": "B", "1": "A"}}})
    assert rename(server, dataset, "A", "face").json()["condition_names"] == {"A": "face"}
    add_subject(server, dataset, tmp_path / "sub-03")
    assert get_column(server, dataset, "condition") == ["B", "face", "face", "B"]
    assert get_column(server, dataset, "condition", 2) == ["face", "B"] * 2

    assert undo_rename(server, dataset, "A").status_code == 204
    assert get_column(server, dataset, "condition") == list("BAAB")
    assert get_column(server, dataset, "condition", 2) == list("ABAB")


def test_merging_requires_confirmation_but_unifying_spellings_does_not(server, dataset, tmp_path):
    add_subject(server, dataset, tmp_path / "sub-03", conditions="aB")
    assert "other_conditions" in get_codes(get_detail(server, dataset))
    assert get_codes(rename(server, dataset, "a", "A").json()) == []
    assert server.get(server.subject(dataset))["n_warnings"] == 0

    assert get_codes(rename(server, dataset, "A", "B").json()) == ["condition_exists"]
    assert rename(server, dataset, "A", "B", merge=True).json()["conditions"] == ["B"]
    assert rename(server, dataset, "missing", "C").status_code == 404


def test_conditions_can_be_swapped_and_undoing_never_merges_them(server, dataset):
    for old_name, new_name in [("A", "temporary"), ("B", "A"), ("temporary", "B")]:
        rename(server, dataset, old_name, new_name)
    assert get_column(server, dataset, "condition") == list("BABA")
    assert get_codes(undo_rename(server, dataset, "A").json()) == ["condition_exists"]


def test_a_job_keeps_its_names_and_joins_and_its_download_runs_again(server, dataset, tmp_path):
    rename(server, dataset, "A", "face")
    join(server, dataset, PARTICIPANTS)
    job = server.submit(dataset, classes=["face", "B"], regions=WHOLE_BRAIN)
    undo_rename(server, dataset, "A")
    undo_join(server, dataset, 0)
    server.patch(server.subject(dataset), name="patient-1")
    [frozen] = server.get(f"/jobs/{job['id']}/inputs")
    assert (frozen["name"], frozen["edits"]["cells"]["age"]["0"]) == ("sub-01", "31")
    assert runs_again(server, job, tmp_path / "study")
    assert server.get(f"/jobs/{job['id']}")["name"].startswith("patient-1: ")


def test_a_finished_study_still_downloads_consistently_after_a_subject_is_renamed(server, dataset):
    analysis = {"classes": ["A", "B"], "regions": WHOLE_BRAIN}
    study = server.until_ended(server.post(f"/datasets/{dataset['id']}/jobs", {"analysis": analysis}))
    server.patch(server.subject(dataset), name="z")
    assert b"subjects/sub-01/result.json" in server.http.get(f"/jobs/{study['id']}/download").content
    assert server.http.get(f"/jobs/{study['id']}/report.html").is_success


def test_joins_reach_later_and_restored_subjects_under_the_names_of_their_time(server, dataset, tmp_path):
    second = server.subject(dataset, 1)
    server.delete(second)
    join(server, dataset, PARTICIPANTS)
    rename(server, dataset, "A", "face")
    join(server, dataset, "condition,animate\nface,yes\nB,no\n")
    rename(server, dataset, "face", "portrait")
    server.post(f"{second}/restore")
    add_subject(server, dataset, tmp_path / "sub-03")
    assert [get_column(server, dataset, "age", index)[0] for index in range(3)] == ["31", "24", "57"]
    assert [get_column(server, dataset, "animate", index) for index in range(3)] == [["yes", "no"] * 2] * 3
    assert [table["n_matched"] for table in get_detail(server, dataset)["joined_tables"]] == [12, 12]


def test_one_subjects_trial_log_is_not_joined_to_a_later_subject(server, tmp_path):
    dataset = server.upload(write_study(tmp_path / "sub-01", n_runs=2))
    join(server, dataset, "run,condition,rt\n1,A,1\n1,B,2\n2,A,3\n2,B,4\n")
    add_subject(server, dataset, tmp_path / "sub-02")
    assert [get_column(server, dataset, "rt", index) for index in (0, 1)] == [list("1234"), [None] * 4]
    assert "not_joined" in get_codes(get_detail(server, dataset))


def test_undoing_a_join_keeps_other_changes_and_restores_the_edits_it_replaced(server, dataset):
    server.put(f"{server.subject(dataset)}/edits", {"cells": {"age": {"0": "99"}}, "excluded": {"3": "Moved"}})
    assert join(server, dataset, PARTICIPANTS, existing_columns="replace").is_success
    assert join(server, dataset, "subject,age,site\n1,32,X\n2,25,Y\n", existing_columns="replace").is_success
    undo_join(server, dataset, 0)
    assert get_column(server, dataset, "age") == ["32"] * 4
    undo_join(server, dataset, 0)
    assert (get_column(server, dataset, "age"), get_column(server, dataset, "site")) == (["99", "", "", ""], [None] * 4)
    assert server.get(server.subject(dataset))["excluded"] == {"3": "Moved"}


def test_a_renamed_subject_takes_the_rows_of_its_new_name_or_keeps_its_values(server, dataset):
    join(server, dataset, PARTICIPANTS)
    subject = server.subject(dataset)
    assert get_codes(server.http.patch(subject, json={"name": "sub-02"}).json()) == ["subject_exists"]
    assert server.patch(subject, name="anonymous")["participant"] == {"age": "31"}
    assert server.patch(subject, name="sub-03")["participant"] == {"age": "57"}


def test_the_preview_names_the_options_that_resolve_a_refusal_and_changes_nothing(server, dataset):
    content = "Exported on Monday\nCode,Years\n1,31\n7,40\n"
    refused = join(server, dataset, content, route="join-preview").json()
    assert (refused["subjects"], "header_row" in refused["settings"]) == ([], True)
    options = {"header_row": 2, "columns": {"subject": "Code"}}
    preview = join(server, dataset, content, route="join-preview", **options).json()
    assert (preview["added_columns"], [subject["n_matched"] for subject in preview["subjects"]]) == (["Years"], [4, 0])
    assert {"joined", "unmatched_rows", "unmatched_samples"} <= set(get_codes(preview))
    assert get_detail(server, dataset)["joined_tables"] == []
    assert get_codes(join(server, dataset, content, header_row=0).json()) == ["bad_setting"]


def test_joins_and_renames_survive_a_backup_that_is_restored_to_postgresql(postgresql, tmp_path):
    with run_in_process(tmp_path / "data") as server:
        dataset = server.upload(write_subjects(tmp_path / "study", [1, 2], n_runs=2))
        join(server, dataset, PARTICIPANTS)
        rename(server, dataset, "A", "face")
        back_up(server.config, tmp_path / "backup")
    url = postgresql.new_database()
    restore(Config(data_dir=tmp_path / "restored", database_url=url), tmp_path / "backup")
    with run_in_process(tmp_path / "restored", database_url=url) as server:
        add_subject(server, dataset, tmp_path / "sub-03")
        sample = server.get(server.subject(dataset, 2))["samples"][0]
        assert (sample["condition"], sample["age"]) == ("face", "57")
        server.delete(f"/datasets/{dataset['id']}")
        server.delete(f"{server.project}/trash")
