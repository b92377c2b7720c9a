"""The API and a worker in the test's own process, on SQLite. The queue advances only while a test waits."""

import os
from contextlib import contextmanager
from unittest.mock import patch

from starlette.testclient import TestClient

from decodelab_server.accounts.token import read_token
from decodelab_server.app import create_app
from decodelab_server.config import Config
from decodelab_server.installation import prepare
from decodelab_server.queue.waker import Waker
from decodelab_worker.heartbeat import Heartbeat
from decodelab_worker.worker import Worker
from tests.support.client import Client


class InProcessServer(Client):
    def __init__(self, data_dir, **settings):
        self.data_dir = data_dir
        self.config = Config(data_dir=data_dir, lease_seconds=3600, reserve_mb=0, workers=1, **settings)
        umask = os.umask(0o077)
        self.sessions = prepare(self.config)
        os.umask(umask)
        with self.sessions() as session:
            token = read_token(session, data_dir)
        app = create_app(self.config, self.sessions, Waker(self.config, self.sessions), token)
        self.http = TestClient(app, base_url="http://127.0.0.1/api", headers={"Authorization": f"Bearer {token}"})
        self.project = f"/projects/{self.get('/projects')[0]['id']}"
        with patch.object(Heartbeat, "_beat"):  # its thread never ends
            self._worker = Worker(self.sessions, self.config)

    def until(self, path, condition):
        while self._worker.work_on_next_chunk():
            pass
        current = self.get(path)
        assert condition(current), current
        return current


@contextmanager
def run_in_process(data_dir, **settings):
    server = InProcessServer(data_dir, **settings)
    yield server
    server.http.close()
    server.sessions.kw["bind"].dispose()
