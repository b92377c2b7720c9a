import io
import zipfile

import nibabel as nib
import numpy as np
import pandas as pd

import decodelab
from tests.support.data import MASK, SIGNAL, write_image, write_subjects
from tests.support.transforms import write_spm

SEARCHLIGHT = {"classes": ["A", "B"], "regions": {"kind": "searchlight", "radius": 1.5}}
IN_TEMPLATE = {"template": "MNI152", "is_in_template": True}


def for_all(server, dataset, **analysis):
    job = server.until_ended(server.post(f"/datasets/{dataset['id']}/jobs", {"analysis": SEARCHLIGHT | analysis}))
    assert job["state"] == "done", job["outcome"]
    return job


def group_test(server, **test):
    job = server.until_ended(server.post(f"{server.project}/group-tests", {"test": test}))
    assert job["state"] == "done", job["outcome"]
    return job


def unpacked(server, job, folder):
    zipfile.ZipFile(io.BytesIO(server.http.get(f"/jobs/{job['id']}/download").content)).extractall(folder / "zip")
    return next((folder / "zip").iterdir()).rename(folder / job["kind"])


def test_a_study_gains_a_subject_and_leads_to_a_group_test_that_runs_again_at_home(server, tmp_path):
    dataset = server.upload(write_subjects(tmp_path / "first", [1, 2, 3]))
    study = for_all(server, dataset, test={"kind": "permutation", "count": 15})
    before = server.get(f"/jobs/{study['id']}/subjects")
    server.upload(write_subjects(tmp_path / "second", [4, 5]), adds_to=dataset["id"])
    assert server.until_ended(server.post(f"/jobs/{study['id']}/retry"))["state"] == "done"
    after = server.get(f"/jobs/{study['id']}/subjects")
    assert [(job["id"], job["finished_at"]) for job in after[:3]] == [(job["id"], job["finished_at"]) for job in before]
    assert [job["state"] for job in after] == ["done"] * 5

    test = {"scores": {"path": study["id"]}, "count": 1000, "prevalence": False}
    refused = server.http.post(f"{server.project}/group-tests", json={"test": test})
    assert refused.json()["findings"][0]["code"] == "no_space"
    server.put(f"/datasets/{dataset['id']}/space", IN_TEMPLATE)
    group = group_test(server, **test)
    assert "Significant in 1 cluster" in group["outcome"]
    unpacked(server, study, tmp_path)
    result = unpacked(server, group, tmp_path)
    decodelab.run_group(result / "group.json", tmp_path / "again")
    assert (tmp_path / "again/accuracy_clusters.tsv").read_text() == (result / "accuracy_clusters.tsv").read_text()

    other = for_all(server, dataset, model={"C": 0.001})
    minus = {"kind": "difference", "minus": {"path": other["id"]}}
    assert "Significant nowhere" in group_test(server, scores=test["scores"], question=minus)["outcome"]
    server.delete(f"/jobs/{study['id']}")
    assert server.http.get(f"/jobs/{group['id']}/files/accuracy.nii.gz").is_success


def test_a_pooled_job_runs_again_at_home_with_its_edits(server, tmp_path):
    folder = write_subjects(tmp_path / "data", range(1, 5), n_runs=2)
    dataset = server.upload(folder)
    server.put(f"/datasets/{dataset['id']}/space", IN_TEMPLATE)
    server.put(f"{server.subject(dataset, 1)}/edits", {"excluded": {0: "motion", 1: "motion"}})
    result = unpacked(server, for_all(server, dataset, subjects="together", regions={"kind": "wholebrain"}), tmp_path)
    decodelab.run(result / "analysis.json", tmp_path / "again", workers=1)
    assert len(pd.read_csv(result / "predictions.tsv", sep="\t")) == 14
    assert (tmp_path / "again/predictions.tsv").read_text() == (result / "predictions.tsv").read_text()


def test_maps_of_another_tool_are_tested_through_their_transforms(server, tmp_path):
    rng = np.random.default_rng(0)
    (folder := tmp_path / "maps").mkdir()
    for number in range(6):
        write_image(folder / f"sub-{number}_accuracy.nii", np.where(MASK, rng.normal(50 + 30 * SIGNAL, 1), np.nan))
    upload = server.upload(folder)
    dataset = server.until_imported(server.post(f"/uploads/{upload['id']}/import", {"maps": True}))
    server.put(f"/datasets/{dataset['id']}/space", {"template": "Own", "is_in_template": False})
    [field] = write_spm(tmp_path)
    for number in range(6):
        files = [("files", (field.name, field.read_bytes()))]
        assert server.http.put(f"{server.subject(dataset, number)}/transforms", files=files).is_success
    overlay = nib.Nifti1Image.from_bytes(server.http.get(f"{server.subject(dataset)}/in-template.nii").content)
    assert np.isfinite(overlay.get_fdata()).any()
    group = group_test(server, scores={"path": dataset["id"], "chance": 50}, method="t")
    assert "Significant in 1 cluster" in group["outcome"]
