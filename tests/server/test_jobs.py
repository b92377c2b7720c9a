import io
import json
import shutil
import zipfile

import nibabel as nib
import numpy as np
import pytest

import decodelab
from tests.support.data import MASK, run, write_rois, write_study
from tests.support.server import SLOW


def test_workers_give_what_the_command_line_gives(server, dataset, study, tmp_path):
    settings = {"classes": ["C", "A", "B"], "measures": ["accuracy", "auc", "confusion_matrix"]}
    job = server.until_ended(server.submit(dataset, **settings))
    assert job["outcome"] == run(study, tmp_path, **settings).headline
    assert server.get(f"/jobs/{job['id']}/files/provenance.json")["solver"] == "fast SVM solver"
    for name in ("accuracy.nii.gz", "auc.nii.gz", "confusion_matrix.nii.gz", "design.tsv"):
        assert server.http.get(f"/jobs/{job['id']}/files/{name}").content == (tmp_path / name).read_bytes()
    assert server.http.get(f"/jobs/{job['id']}/files/%2E%2E").status_code == 404


def test_a_download_runs_again_beside_its_data(server, dataset, study, tmp_path):
    rois = write_rois(tmp_path / "rois.nii")
    image = server.send_image(dataset, rois).json()
    job = server.until_ended(server.submit(dataset, regions={"kind": "roi", "labels": image["id"]}))
    server.http.patch(f"/jobs/{job['id']}", json={"name": 'a "b"/../é'})
    download = server.http.get(f"/jobs/{job['id']}/download")
    name = f"decodelab-a-b-{job['id'][:6]}"
    assert download.headers["content-disposition"] == f'attachment; filename="{name}.zip"'

    zipfile.ZipFile(io.BytesIO(download.content)).extractall(tmp_path)
    shutil.copytree(study, tmp_path / study.name)
    rois.unlink()
    decodelab.run(tmp_path / name / "analysis.json", tmp_path / "again")
    for table in ("scores.tsv", "predictions.tsv"):
        assert (tmp_path / "again" / table).read_text() == (tmp_path / name / table).read_text()


def test_progress_arrives_as_events_and_the_map_fills_in(server, dataset):
    job = server.submit(dataset, **SLOW)
    events, filled = [], set()
    with server.http.stream("GET", f"/jobs/{job['id']}/events") as stream:
        for line in stream.iter_lines():
            if line.startswith("data:"):
                events.append(json.loads(line.removeprefix("data:")))
                so_far = nib.Nifti1Image.from_bytes(server.http.get(f"/jobs/{job['id']}/progress.nii").content)
                filled.add(np.isfinite(so_far.get_fdata()).sum())
    done = [event["regions_done"] for event in events]
    assert done == sorted(done)
    assert len(set(done)) > 3
    assert len(filled) > 3
    assert (events[-1]["state"], done[-1]) == ("done", MASK.sum())


def test_a_small_job_passes_a_long_one_which_can_be_cancelled(server, dataset, tmp_path):
    large = server.upload(write_study(tmp_path, "ABCDEFGH"))
    long = server.until_under_way(server.submit(large, solver="general", classes=list("ABCDEFGH")))
    assert server.until_ended(server.submit(dataset))["state"] == "done"
    cancelled = server.post(f"/jobs/{long['id']}/cancel")
    assert cancelled["state"] == "cancelled"

    finished = server.until_ended(server.submit(dataset))
    assert server.get(f"/jobs/{long['id']}") == cancelled
    assert server.http.get(f"/jobs/{long['id']}/download").status_code == 409
    assert not (server.data_dir / "chunks" / long["id"]).exists()
    assert server.post(f"/jobs/{finished['id']}/cancel")["state"] == "done"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"classes": ["A", "Z"]}, "No condition is called “Z”"),
        ({"classes": ["A", "B", "C"], "measures": ["dprime"]}, "two classes"),
        ({"data": {"path": "/etc"}}, "not a known setting"),
        ({"regions": {"kind": "roi", "labels": "/etc/rois.nii"}}, "no such input image"),
        ({"classes": {"a\0": ["A"], "b": ["B"]}}, "not valid"),
    ],
)
def test_a_refused_analysis_makes_no_job(server, dataset, changes, message):
    before = server.get(f"{server.project}/jobs")["total"]
    analysis = {"classes": ["A", "B"], "regions": {"kind": "wholebrain"}} | changes
    answer = server.http.post(f"{server.subject(dataset)}/jobs", json={"analysis": analysis})
    assert message in answer.json()["findings"][0]["message"]
    assert server.get(f"{server.project}/jobs")["total"] == before
