"""What each release stored still opens, whole. `make.py` says what the archives hold."""

import io
import json
import tarfile
import zipfile
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest

import decodelab
from tests.support.client import Client
from tests.support.server import Server

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.xz"))
LONGEST_TRASH_DAYS = 10_000


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.name.removesuffix(".tar.xz"))
def facts(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path)
    return json.loads((tmp_path / "facts.json").read_text())


def limited_to(then, now):
    """A later version may add to an answer."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {key: limited_to(then[key], now[key]) for key in then.keys() & now.keys()}
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return list(map(limited_to, then, now, strict=True))
    return now


def assert_all_is_there(server, facts):
    for address, then in facts["answers"].items():
        assert limited_to(then, server.get(address)) == then, address
    assert server.until_ended({"id": facts["queued_job"]})["state"] == "done"
    assert Client().connect(server.origin, facts["colleagues_token"]).project == server.project


def downloaded(server, job, folder):
    with zipfile.ZipFile(io.BytesIO(server.http.get(f"/jobs/{job['id']}/download").content)) as archive:
        archive.extractall(folder / job["id"])
    [result] = (folder / job["id"]).iterdir()
    return result


def submitted_again(server, job):
    if job["kind"] == "group":
        return server.post(f"{server.project}/group-tests", {"test": job["analysis"]})
    data = f"/subjects/{job['subject']['id']}" if job["subject"] else f"/datasets/{job['dataset']['id']}"
    return server.post(f"{data}/jobs", {"analysis": job["analysis"]})


def assert_same_maps(then, now):
    for path in (paths := list(then.rglob("*.nii.gz"))):
        old, new = (nib.load(each).get_fdata() for each in (path, now / path.relative_to(then)))
        assert np.isclose(old, new, rtol=1e-3, atol=1e-5, equal_nan=True).mean() > 0.99, path
    assert paths


def test_there_is_a_release():
    assert ARCHIVES


def test_its_data_folder_opens_and_its_jobs_give_the_same_again(facts, tmp_path):
    with Server(tmp_path, workers=1, data_dir=tmp_path / "backup", trash_days=LONGEST_TRASH_DAYS) as server:
        assert_all_is_there(server, facts)
        server.post(f"/jobs/{facts['jobs'][-1]}/restore")
        for job in (server.get(f"/jobs/{each}") for each in facts["jobs"]):
            assert "Methods" in server.http.get(f"/jobs/{job['id']}/report.html").text
            again = server.until_ended(submitted_again(server, job))
            assert_same_maps(downloaded(server, job, tmp_path), downloaded(server, again, tmp_path))


def test_its_backup_is_restored_to_postgresql(facts, postgresql, tmp_path):
    server = Server(tmp_path, workers=1, database_url=postgresql.new_database(), trash_days=LONGEST_TRASH_DAYS)
    assert server.run("restore", tmp_path / "backup").stdout == "All stored files are intact.\n"
    with server:
        assert_all_is_there(server, facts)


def test_a_results_analysis_file_runs_beside_its_data(facts, tmp_path):
    job = facts["answers"][f"/jobs/{facts['jobs'][0]}"]
    home = tmp_path / "backup/jobs" / job["id"]
    (tmp_path / "backup/uploads" / job["dataset"]["id"] / "uploaded").rename(home / job["dataset"]["name"])
    decodelab.run(home / "result/analysis.json", tmp_path / "again")
    assert_same_maps(home / "result", tmp_path / "again")
