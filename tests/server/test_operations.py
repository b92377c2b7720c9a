"""Backing up, restoring, checking and tidying."""

import sqlite3
from contextlib import closing
from uuid import uuid4

import pytest

from decodelab_server.config import Config
from decodelab_server.operations.backup import back_up
from decodelab_server.storage import Storage
from tests.support.client import Client, eventually, files_of
from tests.support.data import write_rois
from tests.support.server import DROWSY, Server


def all_that_is_seen(person, dataset, job):
    own = [f"{person.project}/input-images", f"{person.project}/trash", "/account/tokens"]
    own += [f"/datasets/{dataset['id']}", person.subject(dataset), f"{person.subject(dataset)}/images/mask.nii.gz"]
    own += [job, f"{job}/thumbnail.png", *(f"{job}/files/{name}" for name in person.get(f"{job}/result")["files"])]
    return {address: person.http.get(address).raise_for_status().content for address in own}


def test_a_backup_of_a_busy_server_gives_back_everything_on_the_other_database(
    server, colleague, postgresql, study, slow_job, tmp_path
):
    person = colleague()
    dataset, username = person.upload(study), person.get("/account")["username"]
    image = person.send_image(dataset, write_rois(tmp_path / "rois.nii")).json()
    job = f"/jobs/{person.until_ended(person.submit(dataset, regions={'kind': 'roi', 'labels': image['id']}))['id']}"
    person.patch(job, notes="Für später")
    person.put(f"{job}/star")
    person.put(f"{person.subject(dataset)}/edits", {"cells": {"rt": {"0": "0.5"}}})
    person.delete(f"/jobs/{person.submit(dataset)['id']}")
    token, seen = person.post("/account/tokens", {"name": "script"})["token"], all_that_is_seen(person, dataset, job)

    assert server.run("backup", tmp_path / "first").returncode == 0
    running, ends_undisturbed = slow_job(person, dataset)
    person.until_under_way(running)
    back_up(Config(**server.settings), tmp_path / "second", previous=tmp_path / "first")  # before the job can end
    assert (tmp_path / "second/chunks" / running["id"]).is_dir()
    assert (tmp_path / f"second{job}/result/scores.tsv").samefile(tmp_path / f"first{job}/result/scores.tsv")
    server.post(f"/admin/people/{person.id}/cancel-jobs")

    other = Server(
        tmp_path / "other",
        workers=1,
        extension=DROWSY,
        **({} if server.redis else {"database_url": postgresql.new_database()}),
    )
    restored = other.run("restore", tmp_path / "second")
    assert (restored.returncode, restored.stdout) == (0, "All stored files are intact.\n"), restored.stderr
    assert "is not empty" in other.run("restore", tmp_path / "second").stderr
    with other:
        again = Client().log_in(other.origin, username=username)
        assert all_that_is_seen(again, dataset, job) == seen
        assert Client().connect(other.origin, token).id == person.id
        assert other.get("/admin/people") == server.get("/admin/people")
        assert again.until_ended(again.submit(dataset))["state"] == "done"
        assert ends_undisturbed(again)


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("own"), workers=1) as server:
        yield server


def test_a_data_folder_is_not_used_with_another_database(own, postgresql, tmp_path):
    done = Server(tmp_path, data_dir=own.data_dir, database_url=postgresql.new_database()).run("migrate")
    assert (done.returncode, "do not belong together" in done.stderr) == (2, True)


def test_the_check_names_what_is_missing_changed_or_left_over(own, study):
    dataset = own.upload(study)
    job = own.until_ended(own.submit(dataset))
    changed = own.data_dir / own.subject(dataset).lstrip("/") / "patterns.npy"
    changed.write_bytes(changed.read_bytes()[:-4] + b"else")
    (own.data_dir / "jobs" / job["id"] / "result/accuracy.nii.gz").unlink()
    (own.data_dir / "subjects/unknown").mkdir()
    done = own.run("check")
    assert (done.returncode, len(done.stdout.splitlines())) == (1, 3)
    for part in (
        "patterns.npy has changed",
        "result/accuracy.nii.gz is missing",
        "subjects/unknown belongs to nothing",
    ):
        assert part in done.stdout


def test_what_has_run_out_is_cleared_away_and_nothing_else(own, study):
    files, dataset = files_of(study), own.upload(study)
    abandoned, fresh = own.declare("abandoned", files), own.declare("fresh", files)
    old, recent, kept, purged = (own.until_ended(own.submit(dataset))["id"] for _ in range(4))
    own.delete(f"/jobs/{purged}")
    with Storage(Config(data_dir=own.data_dir)).backup_lock():
        own.delete(f"{own.project}/trash")
    assert (own.data_dir / "jobs" / purged / "result/result.json").is_file()
    for job in (old, recent):
        own.delete(f"/jobs/{job}")
    (own.data_dir / "chunks" / kept).mkdir()
    (own.data_dir / "jobs" / (unknown := str(uuid4()))).mkdir()

    own.stop()
    with closing(sqlite3.connect(own.data_dir / "decodelab.db")) as database, database:
        database.execute("UPDATE job SET trashed_at = '2020-01-01 00:00:00' WHERE id = ?", [old.replace("-", "")])
        database.execute("UPDATE upload SET changed_at = '2020-01-01 00:00:00' WHERE name != 'fresh'")
    own.log.write_text("")
    own.start()
    eventually(lambda: own.logged(message="Tidied"))
    left = {path.name for path in own.data_dir.glob("*/*")}
    assert {fresh["id"], dataset["id"], recent, kept, unknown} <= left
    assert not {abandoned["id"], old, purged} & left
    assert not list(own.data_dir.glob("chunks/*"))
