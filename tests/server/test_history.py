"""Past jobs: finding them, stars and notes, the trash, and quotas."""

import io

import numpy as np
import pytest
from PIL import Image

from tests.support.data import write_study

WHOLE_BRAIN = {"kind": "wholebrain"}


@pytest.fixture
def owner(colleague):
    return colleague()


def finished_job(person, dataset, **settings):
    return f"/jobs/{person.until_ended(person.submit(dataset, **{'regions': WHOLE_BRAIN} | settings))['id']}"


def trash_of(person):
    return [entry["kind"] for entry in person.get(f"{person.project}/trash")]


def test_history_is_searched_filtered_and_paged(owner, colleague, study):
    editor, dataset = colleague(), owner.upload(study)
    owner.put(f"{owner.project}/members/{editor.id}", {"role": "editor"})
    jobs = [finished_job(person, dataset) for person in (owner, owner, editor)]
    owner.patch(jobs[0], name="Final 100% version")
    editor.patch(jobs[0], notes="Für die ÜBERSICHT")
    for _ in range(2):
        editor.put(f"{jobs[1]}/star")

    def found(person=owner, **filters):
        return [f"/jobs/{job['id']}" for job in person.get(f"{owner.project}/jobs", **filters)["jobs"]]

    assert found() == found(state="done") == found(search="STUDY") == found(dataset_id=dataset["id"]) == jobs[::-1]
    assert found(search="% final übersicht") == jobs[:1]
    assert found(offset=1, limit=1) == found(editor, starred=True) == jobs[1:2]
    assert found(person_id=editor.id) == jobs[2:]
    assert found(state="failed") == found(search="_") == found(starred=True) == []
    editor.delete(f"{jobs[1]}/star")
    assert not editor.get(jobs[1])["is_starred"]


def test_a_thumbnail_shows_the_signal_on_the_right(server, dataset):
    job = finished_job(server, dataset, regions={"kind": "searchlight", "radius": 2})
    pixels = np.asarray(Image.open(io.BytesIO(server.http.get(f"{job}/thumbnail.png").content)))
    is_peak = (pixels == (255, 230, 0, 255)).all(axis=-1)
    assert np.nonzero(is_peak)[1].mean() > 0.65 * pixels.shape[1]


def test_deleting_goes_through_the_trash(server, owner, study):
    dataset = owner.upload(study)
    address, subject, job = f"/datasets/{dataset['id']}", owner.subject(dataset), finished_job(owner, dataset)
    scores = owner.http.get(f"{job}/files/scores.tsv").text
    assert "still has 1 job" in owner.http.delete(address).text
    assert owner.http.delete(f"/uploads/{dataset['id']}").status_code == 409

    owner.delete(job)
    owner.delete(address)
    assert trash_of(owner) == ["dataset", "job"]
    assert (owner.get(f"{owner.project}/jobs")["total"], owner.get(f"{owner.project}/datasets")) == (0, [])
    analysis = {"classes": ["A", "B"], "regions": WHOLE_BRAIN}
    assert "dataset is in the trash" in owner.http.post(f"{subject}/jobs", json={"analysis": analysis}).text
    assert owner.http.delete(owner.project).status_code == 409

    owner.post(f"{job}/restore")
    assert (trash_of(owner), owner.http.get(f"{job}/files/scores.tsv").text) == ([], scores)

    for each in (job, address, f"{owner.project}/trash", owner.project):
        owner.delete(each)
    gone = [each.rpartition("/")[2] for each in (job, address, subject)]
    assert not [path for name in gone for path in server.data_dir.glob(f"*/{name}")]


def test_a_replaced_subject_cannot_come_back_beside_its_successor(owner, tmp_path):
    for number in (1, 2):
        write_study(tmp_path / f"study/sub-{number}", seed=number)
    dataset = owner.upload(tmp_path / "study")
    owner.delete(old := owner.subject(dataset))
    owner.upload(tmp_path / "study/sub-1", adds_to=dataset["id"])
    assert "has another sub-1" in owner.http.post(f"{old}/restore").text
    owner.delete(owner.subject(dataset))
    owner.post(f"{old}/restore")
    assert (owner.subject(dataset), owner.get(f"/datasets/{dataset['id']}")["n_subjects"]) == (old, 2)


def test_a_quota_stops_uploads_and_jobs_until_there_is_room(server, owner, study):
    dataset = owner.upload(study)
    finished_job(owner, dataset)
    size = owner.get(owner.project)["size_bytes"]
    assert size > sum(path.stat().st_size for path in study.iterdir())
    [use] = [each for each in server.get("/admin/status")["projects"] if each["id"] in owner.project]
    assert use["size_bytes"] == size

    server.put(f"/admin{owner.project}/quota", {"quota_gb": 0.9 * size / 2**30})
    for action in (lambda: owner.upload(study), lambda: owner.submit(dataset)):
        with pytest.raises(AssertionError, match="over_quota"):
            action()
    server.put(f"/admin{owner.project}/quota", {"quota_gb": None})
    assert finished_job(owner, dataset)
