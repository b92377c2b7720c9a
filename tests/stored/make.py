"""Keeps a small lab's data as this version stores them: `uv run python -m tests.stored.make`.

The archive holds a backup, which is also a data folder, and what the API answered about it.
"""

import json
import tarfile
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support import transforms
from tests.support.data import write_participants, write_rois, write_subjects
from tests.support.formats import write_series
from tests.support.server import Server

PERMUTATION = {"kind": "permutation", "count": 15}


def import_study(server, folder):
    """Of four subjects in spaces of their own, with edits and a table of participants."""
    numbers = range(1, 5)
    dataset = server.upload(write_subjects(folder / "study", numbers, conditions="ABC", n_runs=3))
    server.put(f"{server.subject(dataset)}/edits", {"cells": {"rt": {"0": "0.5"}}, "excluded": {"8": "Fell asleep"}})
    people = write_participants(folder / "people.csv", numbers).read_bytes()
    address = f"/datasets/{dataset['id']}"
    server.http.post(f"{address}/joined-tables", params={"name": "people.csv"}, content=people).raise_for_status()
    server.put(f"{address}/space", {"template": "Our template", "is_in_template": False})
    field = [("files", (path.name, path.read_bytes())) for path in transforms.write_spm(folder)]
    for position in range(len(numbers)):
        server.http.put(f"{server.subject(dataset, position)}/transforms", files=field).raise_for_status()
    return dataset


def import_series(server, folder):
    upload = server.upload(write_series(folder / "Zeitreihen", n_runs=2, n_volumes=68))
    return server.until_imported(server.post(f"/uploads/{upload['id']}/import", {}))


def run_jobs(server, study, series, folder):
    rois = {"kind": "roi", "labels": server.send_image(study, write_rois(folder / "rois.nii")).json()["id"]}
    of_all = {"classes": ["A", "B"], "regions": {"kind": "searchlight", "radius": 2}, "test": PERMUTATION}
    jobs = [
        server.submit(study, 1, classes=["A", "B", "C"], regions=rois, test=PERMUTATION, controls={}),
        server.submit(study, 2, regions={"kind": "wholebrain"}, model={"kind": "lda"}, measures=["auc", "pattern"]),
        server.submit(series, classes=["face", "house"], similarity={}),
        server.post(f"/datasets/{study['id']}/jobs", {"analysis": of_all}),
    ]
    server.until_ended(jobs[-1])
    test = {"scores": {"path": jobs[-1]["id"]}, "count": 200, "prevalence_count": 100_000}
    jobs += [server.post(f"{server.project}/group-tests", {"test": test}), server.submit(study)]
    assert {server.until_ended(job)["state"] for job in jobs} == {"done"}
    server.patch(f"/jobs/{jobs[0]['id']}", name="Für Abbildung 2", notes="顔と家")
    server.put(f"/jobs/{jobs[0]['id']}/star")
    server.delete(f"/jobs/{jobs[-1]['id']}")
    return jobs


def addresses_of(server, datasets, jobs):
    yield from ("/account", "/admin/people", *(f"{server.project}{part}" for part in ("", "/input-images")))
    for dataset in datasets:
        yield (address := f"/datasets/{dataset['id']}")
        yield from (f"/subjects/{subject['id']}" for subject in server.get(address)["subjects"])
    for job in jobs:
        for each in [job, *server.get(f"/jobs/{job['id']}/subjects")]:
            yield from (f"/jobs/{each['id']}{part}" for part in ("", "/inputs", "/result"))


def without_owner(entry):
    return entry.replace(uid=0, gid=0, uname="", gname="", deep=False)


def make(folder, archive):
    with Server(folder, accounts=True) as server:
        colleague = server.invite("colleague", with_project=False)
        server.put(f"{server.project}/members/{colleague.id}", {"role": "viewer"})
        datasets = import_study(server, folder), import_series(server, folder)
        jobs = run_jobs(server, *datasets, folder)
        server.settings["workers"] = 0
        server.restart()
        facts = {
            "answers": {address: server.get(address) for address in addresses_of(server, datasets, jobs)},
            "jobs": [job["id"] for job in jobs],
            "queued_job": server.submit(datasets[0], 3)["id"],
            "colleagues_token": colleague.post("/account/tokens", {"name": "A script"})["token"],
        }
        server.run("backup", folder / "backup").check_returncode()
    (folder / "facts.json").write_text(json.dumps(facts))
    with tarfile.open(archive, "x:xz") as packed:
        for name in ("backup", "facts.json"):
            packed.add(folder / name, name, filter=without_owner)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        make(Path(scratch), Path(__file__).with_name(f"{version('decodelab')}.tar.xz"))
