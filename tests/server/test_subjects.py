"""Datasets of several subjects, import options, edits and folders on the server."""

import io
import shutil
import zipfile
from uuid import uuid4

import pytest

import decodelab
from tests.support.data import MASK, SIGNAL, write_image, write_study
from tests.support.formats import write_bucket, write_series

BYTES = {"Content-Type": "application/octet-stream"}
WHOLE_BRAIN = {"kind": "wholebrain"}


def write_subjects(folder, *numbers):
    for number in numbers:
        write_study(folder / f"sub-{number}", seed=number)
    return folder


def names_and_findings(server, dataset):
    detail = server.get(f"/datasets/{dataset['id']}")
    return [subject["name"] for subject in detail["subjects"]], [finding["message"] for finding in detail["findings"]]


def runs_again(server, job, data):
    """Whether the job's download, beside its data, gives the same predictions."""
    assert server.until_ended(job)["state"] == "done"
    archive = zipfile.ZipFile(io.BytesIO(server.http.get(f"/jobs/{job['id']}/download").content))
    archive.extractall(data.parent)
    result = data.parent / archive.namelist()[0].partition("/")[0]
    decodelab.run(result / "analysis.json", data.parent / "again")
    return (data.parent / "again/predictions.tsv").read_text() == (result / "predictions.tsv").read_text()


def test_subjects_are_added_and_removed_and_a_faulty_one_is_named(server, tmp_path):
    folder = write_subjects(tmp_path / "study", 1, 2, 3)
    (folder / "sub-2/betas.nii").write_bytes(b"")
    dataset = server.upload(folder)
    names, [message] = names_and_findings(server, dataset)
    assert (names, message.startswith("sub-2 was left out. betas.nii cannot be read")) == (["sub-1", "sub-3"], True)

    assert server.upload(write_subjects(folder, 2), adds_to=dataset["id"])["state"] == "done"
    names, [message] = names_and_findings(server, dataset)
    assert (names, message.endswith("not taken from “study”: sub-1 and sub-3.")) == (["sub-1", "sub-2", "sub-3"], True)
    assert "already has sub-1" in server.upload(folder / "sub-1", adds_to=dataset["id"])["findings"][0]["message"]

    job = server.submit(dataset, subject=1, regions=WHOLE_BRAIN)
    assert (job["name"].startswith("sub-2: "), runs_again(server, job, folder)) == (True, True)
    assert [server.http.delete(server.subject(dataset, at)).status_code for at in (1, 0, 1, 0)] == [409, 204, 204, 409]
    server.delete(f"{server.project}/trash")
    assert server.until_ended(server.submit(dataset, regions=WHOLE_BRAIN))["state"] == "done"
    assert not (server.data_dir / "uploads" / dataset["id"]).exists()


def test_a_job_keeps_the_edits_that_it_was_submitted_with(server, tmp_path):
    folder = write_subjects(tmp_path / "study", 1, 2)
    dataset = server.upload(folder)
    address, edits = server.subject(dataset), {"excluded": {"0": "Moved", "1": "Moved"}}
    assert server.http.put(f"{address}/edits", json={"excluded": {"12": "x"}}).status_code == 422
    assert server.http.put(f"{address}/edits", json=edits).json()["n_excluded"] == 2
    table = {"params": {"name": "people.csv"}, "content": "participant_id,age\n1,31\n2,24\n", "headers": BYTES}
    assert "24 of 24 samples" in server.http.post(f"/datasets/{dataset['id']}/joined-tables", **table).text
    assert [server.get(server.subject(dataset, at))["samples"][0]["age"] for at in (0, 1)] == ["31", "24"]

    job = server.submit(dataset, regions=WHOLE_BRAIN)
    server.http.put(f"{address}/edits", json={})
    assert "Excluded 2 samples: Moved" in str(server.get(f"/jobs/{job['id']}/design")["findings"])
    assert runs_again(server, job, folder)
    assert len((tmp_path / "again/predictions.tsv").read_text().splitlines()) == 1 + 10


def test_each_subject_gets_its_own_image(server, tmp_path):
    dataset = server.upload(write_subjects(tmp_path / "study", 1, 2, 3))
    write_bucket(tmp_path / "pair", ["#0"], [SIGNAL])
    own = [
        server.send_image(dataset, *tmp_path.glob("pair*")),
        server.send_image(dataset, write_image(tmp_path / "all.nii", MASK)),
    ]
    roi = {"kind": "mask", "name": "V1", "image": {f"sub-{at}": image.json()["id"] for at, image in enumerate(own, 1)}}
    analysis = {"classes": ["A", "B"], "regions": {"kind": "roi", "rois": [roi]}}
    first, second, third = (
        server.http.post(f"{server.subject(dataset, at)}/preview", json=analysis) for at in range(3)
    )
    assert [answer.json()["rois"][0]["n_voxels"] for answer in (first, second)] == [SIGNAL.sum(), MASK.sum()]
    assert "but not for “sub-3”" in third.text
    assert runs_again(server, server.submit(dataset, **analysis), tmp_path / "study")


def test_time_series_wait_for_their_options_and_later_subjects_get_the_same(server, tmp_path):
    folder = write_series(tmp_path / "series", n_runs=2)
    upload, options = server.upload(folder), {"estimation": {"method": "glm_trial"}}
    address = f"/uploads/{upload['id']}"
    assert (upload["state"], upload["findings"]) == ("choosing", [])
    preview = server.post(f"{address}/preview", options)
    assert (len(preview["samples"]), "csf" in preview["confounds"], bool(preview["regressors"])) == (16, True, True)

    again = server.until_imported(server.post(f"{address}/import", {"estimation": {"confounds": ["wm"]}}))
    assert (again["state"], again["findings"][0]["code"]) == ("choosing", "unknown_column")
    assert server.until_imported(server.post(f"{address}/import", options))["state"] == "done"
    assert runs_again(server, server.submit(upload, classes=["face", "house"], regions=WHOLE_BRAIN), folder)

    later = server.upload(write_series(tmp_path / "later", n_runs=2, seed=1, subject="sub-02"), adds_to=upload["id"])
    assert (later["state"], later["options"]) == ("choosing", options)
    server.until_imported(server.post(f"/uploads/{later['id']}/import", {}))
    assert "imported with other options" in names_and_findings(server, upload)[1][0]

    second = server.until_imported(server.post(f"{server.subject(upload)}/import-again"))
    server.until_imported(server.post(f"/uploads/{second['id']}/import", {"values": "t"}))
    assert server.http.delete(f"/datasets/{second['id']}").status_code == 204
    assert server.get(server.subject(upload))["n_samples"] == 16


@pytest.fixture
def lab(import_root):
    return import_root / uuid4().hex


def take(server, path):
    return server.http.post(f"{server.project}/server-folder", json={"path": path})


def test_a_folder_on_the_server_is_copied_and_left_as_it_was(server, lab):
    write_subjects(lab, 1, 2)
    assert server.get("/server-folders", path=lab.name)["names"] == ["sub-1", "sub-2"]
    kept, deleted = (server.until_imported(take(server, lab.name).json()) for _ in range(2))
    assert server.http.delete(f"/datasets/{deleted['id']}").status_code == 204
    server.delete(f"{server.project}/trash")
    assert (lab / "sub-1/betas.nii").is_file()
    shutil.rmtree(lab)
    assert server.until_ended(server.submit(kept, subject=1))["state"] == "done"


def test_only_those_who_are_allowed_see_the_import_root(server, lab, colleague):
    write_subjects(lab, 1)
    person = colleague()
    assert (person.get("/server-folders")["names"], take(person, lab.name).status_code) == ([], 404)
    server.patch(f"/admin/people/{person.id}", may_import=True)
    dataset = person.until_imported(take(person, lab.name).json())
    server.patch(f"/admin/people/{person.id}", may_import=False)
    assert person.http.post(f"{person.subject(dataset)}/import-again").status_code == 404


def test_nothing_outside_the_import_root_is_read(server, lab, study):
    write_subjects(lab, 1)
    (lab / "elsewhere").symlink_to(study)
    assert server.get("/server-folders", path=lab.name)["names"] == ["sub-1"]
    assert [take(server, path).status_code for path in (f"{lab.name}/elsewhere", "..", str(study))] == [404, 422, 422]

    waiting = server.until_imported(take(server, lab.name).json())
    waiting = server.until_imported(server.post(f"{server.subject(waiting)}/import-again"))
    (lab / "sub-1/samples.tsv").unlink()
    (lab / "sub-1/samples.tsv").symlink_to(study / "samples.tsv")
    assert server.http.post(f"/uploads/{waiting['id']}/preview", json={}).status_code == 404
    assert (
        "Nothing says which condition" in server.until_imported(take(server, lab.name).json())["findings"][0]["message"]
    )
