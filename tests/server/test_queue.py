"""Workers are shared between people."""

from tests.support.client import eventually
from tests.support.data import write_study
from tests.support.server import SLOW


def test_a_small_job_passes_another_persons_hundred(server, dataset, colleague, study):
    busy = colleague()
    theirs = busy.upload(study)
    last = [busy.submit(theirs, **SLOW) for _ in range(100)][-1]
    job = server.submit(dataset)
    assert (job["queue"]["own_jobs_ahead"], job["queue"]["other_people"]) == (0, 1)
    assert server.until_ended(job)["state"] == "done"

    waiting = busy.get(f"/jobs/{last['id']}")
    assert (waiting["state"], waiting["queue"]["own_jobs_ahead"] > 50) == ("queued", True)
    [queue] = server.get("/admin/status")["queue"]
    assert (queue["person_id"], queue["n_jobs"] > 50) == (busy.id, True)
    server.post(f"/admin/people/{busy.id}/cancel-jobs")
    assert server.get("/admin/status")["queue"] == []


def test_a_small_job_does_not_wait_for_chunks_that_cannot_be_cut_up(server, dataset, colleague, tmp_path):
    busy, classes = colleague(), list("ABCDEFGH")
    theirs = busy.upload(write_study(tmp_path / "study", classes * 3, n_runs=10))
    endless = {"regions": {"kind": "wholebrain"}, "solver": "general", "tuning": {"C": list(range(1, 300))}}
    for _ in range(2):
        busy.submit(theirs, classes=classes, **endless)
    server.until("/admin/status", lambda status: [queue["n_workers"] for queue in status["queue"]] == [2])
    assert server.until_ended(server.submit(dataset))["state"] == "done"
    assert busy.get(f"{busy.project}/jobs", state="running")["total"] == 2

    occupied = set(server.workers)
    server.post(f"/admin/people/{busy.id}/cancel-jobs")
    eventually(lambda: len(set(server.workers) - occupied) == 2)
