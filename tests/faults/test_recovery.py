"""Whatever is killed, a job ends with the result that it would have had."""

import signal
import socket
import sqlite3
import time
from contextlib import closing, suppress

import psutil
import pytest

from tests.support.client import eventually, files_of
from tests.support.faults import frozen
from tests.support.server import DROWSY, Server


@pytest.fixture
def under_way(server, dataset, slow_job):
    job, ends_undisturbed = slow_job(server, dataset)
    return server.until_under_way(job), ends_undisturbed


def test_killed_workers_are_replaced(server, under_way):
    for worker in server.workers:
        worker.kill()
    assert under_way[1]()
    assert len(server.workers) == 2


def test_a_killed_server_takes_its_workers_along_and_goes_on_after_a_restart(server, under_way):
    workers = server.workers
    server.stop(signal.SIGKILL)
    eventually(lambda: all(map(has_ended, workers)))
    server.start()
    assert under_way[1]()


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_broker_that_loses_its_messages(server, dataset, slow_job):
    with frozen(server):
        job, ends_undisturbed = slow_job(server, dataset)
        time.sleep(1)  # for the messages to be sent
        if server.redis:
            server.redis.crash()
        else:
            with closing(sqlite3.connect(server.data_dir / "broker.db")) as broker, broker:
                assert broker.execute("DELETE FROM kombu_message WHERE visible").rowcount
    if server.redis:
        server.until("/queue", lambda queue: queue["hindrance"] == "no_broker")
        server.redis.start()
        server.until_under_way(job)
        server.redis.crash()
        server.redis.start()
    assert ends_undisturbed()


def test_a_database_that_is_away_for_longer_than_the_lease(server, postgresql, under_way):
    """SQLite has no process to restart, so it is locked."""
    if server.redis:
        postgresql.crash()
        assert [server.http.get(path).status_code for path in ("/health", "/projects")] == [503, 503]
        time.sleep(3)
        postgresql.start()
    else:
        with closing(sqlite3.connect(server.data_dir / "decodelab.db")) as database:
            database.execute("BEGIN EXCLUSIVE")
            time.sleep(3)
    assert under_way[1]()


def test_a_worker_frozen_past_its_lease_changes_nothing_when_it_thaws(server, under_way):
    job, ends_undisturbed = under_way
    status = server.until("/admin/status", lambda status: any(worker["works_for"] for worker in status["workers"]))
    busy = next(worker["name"] for worker in status["workers"] if worker["works_for"])
    with frozen(server, psutil.Process(int(busy.partition(":")[2]))):
        assert ends_undisturbed()
        finished = server.get(f"/jobs/{job['id']}")
    server.until("/admin/status", lambda status: len(status["workers"]) == 2)
    time.sleep(1)  # for its chunk to end
    assert (server.get(f"/jobs/{job['id']}"), ends_undisturbed()) == (finished, True)
    assert not (server.data_dir / "chunks" / job["id"]).exists()


def test_the_page_is_told_when_no_worker_is_alive(server, dataset):
    with frozen(server):
        job = server.submit(dataset)
        server.until("/queue", lambda queue: queue["hindrance"] == "no_worker")
    assert server.until_ended(job)["state"] == "done"


def test_an_upload_that_is_cut_off_in_mid_piece_is_resumed(server, study, slow_job):
    files = files_of(study)
    upload, betas = server.declare("cut off", files), files["betas.nii"]
    request = server.http.build_request("PUT", f"/uploads/{upload['id']}/files/0?offset=0", content=betas)
    head = [f"PUT {request.url.raw_path.decode()} HTTP/1.1", *map(": ".join, request.headers.items()), "", ""]
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall("\r\n".join(head).encode() + betas[:30_000])
        eventually(lambda: server.declare("cut off", files)["received"][0])
        server.restart(signal.SIGKILL)

    received = server.declare("cut off", files)["received"]
    assert 0 < received[0] <= 30_000
    for position, content in enumerate(files.values()):
        server.send(upload, position, content[received[position] :], received[position])
    assert slow_job(server, server.until_imported(server.post(f"/uploads/{upload['id']}/import")))[1]()


def test_a_chunk_that_keeps_killing_its_worker_fails_its_job_and_a_retry_computes_the_rest(
    backing, study, slow_job, tmp_path
):
    with backing() as (settings, _), Server(tmp_path, workers=1, extension=DROWSY, **settings) as server:
        dataset = server.upload(study)
        job, ends_undisturbed = slow_job(server, dataset)
        address, chunks = f"/jobs/{job['id']}", server.data_dir / "chunks" / job["id"]
        server.until_under_way(job)

        killed = set()

        def is_killed_off():
            for worker in server.get("/admin/status")["workers"]:
                with suppress(psutil.NoSuchProcess):
                    if worker["works_for"] and len(killed) < 3:  # the fourth must live to record the failure
                        psutil.Process(int(worker["name"].partition(":")[2])).kill()
                        killed.add(worker["name"])
            return server.get(address)["state"] == "failed"

        eventually(is_killed_off)
        failed = server.get(address)
        assert "3 times, and each time its worker was killed" in failed["outcome"]
        assert server.until_ended(server.submit(dataset))["state"] == "done"

        finished = {event["chunk"] for event in server.logged(message="Chunk ended", job=job["id"])}
        assert len(list(chunks.glob("*.npz"))) >= len(finished) - 1 > 0
        assert server.post(f"{address}/retry")["regions_done"] == failed["regions_done"] > 0
        assert ends_undisturbed()
        ended = [event["chunk"] for event in server.logged(message="Chunk ended", job=job["id"])]
        assert len(ended) == len(set(ended)) + 1  # only the one that failed came twice


def test_a_chunk_that_fails_names_the_cause_but_no_path(server, study, slow_job):
    damaged = server.upload(study)
    patterns = server.data_dir / server.subject(damaged).lstrip("/") / "patterns.npy"
    with frozen(server):
        job, ends_undisturbed = slow_job(server, damaged)
        aside = patterns.rename(patterns.with_name("aside"))
    failed = server.until_ended(job)
    assert (failed["state"], "No such file" in failed["outcome"]) == ("failed", True)
    assert str(server.data_dir) not in failed["outcome"]
    aside.rename(patterns)
    server.post(f"/jobs/{job['id']}/retry")
    assert ends_undisturbed()
