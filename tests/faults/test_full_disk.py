import shutil
import time
from contextlib import contextmanager, suppress

from tests.support.client import files_of
from tests.support.server import DROWSY, Server
from tests.support.services import small_disk


@contextmanager
def filled(disk, leaving=0):
    with suppress(OSError), (disk / "filler").open("wb", buffering=0) as filler:
        filler.write(bytes(shutil.disk_usage(disk).free - leaving))
        while not leaving:
            filler.write(bytes(4096))
    yield
    (disk / "filler").unlink()


def test_work_waits_while_the_disk_is_full_and_then_goes_on(backing, study, slow_job, tmp_path):
    (tmp_path / "disk").mkdir()
    with (
        small_disk(tmp_path / "disk", megabytes=40) as disk,
        backing() as (settings, _),
        Server(tmp_path, data_dir=disk / "data", extension=DROWSY, reserve_mb=0, lease_seconds=2, **settings) as server,
    ):
        files = files_of(study)
        upload = server.declare("late", files)
        job, ends_undisturbed = slow_job(server, server.upload(study))
        server.until_under_way(job)
        with filled(disk):
            assert server.send(upload, 0, files["betas.nii"]).status_code == 507
            time.sleep(3)  # past the lease
            waiting = server.get(f"/jobs/{job['id']}")
            assert (waiting["state"], server.get("/queue")["hindrance"]) == ("running", "disk_full")
        assert ends_undisturbed()

        for position, content in enumerate(files.values()):
            assert server.send(upload, position, content).is_success
        with filled(disk, leaving=20_000):  # too little for the patterns
            if server.http.post(f"/uploads/{upload['id']}/import").is_success:
                time.sleep(2)
                assert server.get(f"/uploads/{upload['id']}")["state"] == "importing"
        dataset = server.until_imported(server.post(f"/uploads/{upload['id']}/import"))
        assert slow_job(server, dataset)[1]()
        assert server.run("check").stdout == "All stored files are intact.\n"
