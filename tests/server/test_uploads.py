import shutil
from pathlib import Path

import pytest

from tests.support.client import files_of
from tests.support.data import MASK, write_image, write_rois, write_spm


def test_a_folder_becomes_a_dataset_and_its_files_stay_untouched(server, dataset, study):
    detail = server.get(server.subject(dataset))
    assert (detail["conditions"], detail["n_runs"], detail["n_voxels"]) == (["A", "B", "C"], 6, MASK.sum())
    assert files_of(server.data_dir / "uploads" / dataset["id"] / "uploaded") == files_of(study)


def test_a_zip_file_becomes_a_dataset(server, tmp_path):
    write_spm(tmp_path / "packed/glm", [["a*bf(1)", "b*bf(1)", "R1"]] * 2)
    upload = server.upload(Path(shutil.make_archive(tmp_path / "glm", "zip", tmp_path / "packed")))
    assert server.get(f"/datasets/{upload['id']}")["source"] == "SPM first level"


def test_an_upload_resumes_where_it_stopped(server, study):
    files = files_of(study)
    betas = files["betas.nii"]
    upload = server.declare("resumed", files)
    assert server.send(upload, 0, betas[:1000]).json() == {"received": 1000}
    assert server.send(upload, 0, betas[2000:], 2000).status_code == 409
    assert "betas.nii" in server.http.post(f"/uploads/{upload['id']}/import").json()["findings"][0]["message"]

    resumed = server.declare("resumed", files)
    assert (resumed["id"], resumed["received"]) == (upload["id"], [1000, 0, 0])
    assert server.send(upload, 0, betas[500:] + b"more", 500).status_code == 413
    server.send(upload, 0, betas[500:], 500)
    server.send(upload, 1, files["mask.nii"])
    server.send(upload, 2, files["samples.tsv"])
    assert server.until_imported(server.post(f"/uploads/{upload['id']}/import"))["state"] == "done"
    assert files_of(server.data_dir / "uploads" / upload["id"] / "uploaded") == files
    assert server.send(upload, 0, b"late").status_code == 404


def test_bad_input_is_named_and_leaves_no_dataset(server, tmp_path):
    folder = write_spm(tmp_path / "glm", [["a*bf(1)", "b*bf(1)"]] * 2)
    (folder / "beta_0003.nii").write_bytes((folder / "beta_0003.nii").read_bytes()[:900])
    upload = server.upload(folder)
    assert upload["state"] == "failed"
    assert upload["findings"][0]["message"].startswith("beta_0003.nii cannot be read")
    assert server.http.get(f"/datasets/{upload['id']}").status_code == 404
    server.until(f"/uploads/{upload['id']}", lambda _: not (server.data_dir / "uploads" / upload["id"]).exists())
    assert server.http.delete(f"/uploads/{upload['id']}").status_code == 204
    assert upload not in server.get(f"{server.project}/uploads")


@pytest.mark.parametrize(
    "paths",
    [["../up"], ["/absolute"], ["a/../../b"], ["a\\b"], ["C:/x"], ["nul\0"], ["é" * 200], ["a", "A"], ["a", "a/b"], []],
    ids=ascii,
)
def test_manifests_that_cannot_be_stored(server, paths):
    manifest = {"name": "bad", "files": [{"path": path, "size": 1} for path in paths]}
    assert server.http.post(f"{server.project}/uploads", json=manifest).status_code == 422


def test_an_upload_past_the_limit_is_refused_before_it_starts(server):
    manifest = {"name": "huge", "files": [{"path": "a.nii", "size": 2**40}]}
    assert "100 GB" in server.http.post(f"{server.project}/uploads", json=manifest).text


def test_a_label_image_is_kept_only_if_it_fits(server, dataset, tmp_path):
    def add(path):
        return server.send_image(dataset, path)

    refused = add(write_image(tmp_path / "other.nii", ~MASK))
    assert "No ROI of other.nii lies within" in refused.json()["findings"][0]["message"]
    image = add(write_rois(tmp_path / "fitting.nii.gz")).json()
    assert image["n_rois"] == 2
    assert add(tmp_path / "fitting.nii.gz").json() == image
    names = [image["name"] for image in server.get(f"{server.project}/input-images")]
    assert (names.count("fitting.nii.gz"), names.count("other.nii")) == (1, 0)
