"""A real `decodelab serve` in a process of its own."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import psutil

from tests.support.client import PASSWORD, Client

DECODELAB = Path(sys.executable).with_name("decodelab")
DROWSY = Path(__file__).with_name("drowsy")
SLOW = {"model": {"kind": "drowsy"}}
"""Settings that take some seconds, on a server that has the extension `DROWSY`."""


class Server(Client):
    """It is also the client of its only person or, with accounts, of its first administrator."""

    def __init__(self, folder, workers=2, command=DECODELAB, accounts=False, extension=None, **settings):
        folder.mkdir(exist_ok=True)
        self.data_dir = Path(settings.setdefault("data_dir", folder / "data"))
        self.log = folder / "server.log"
        self.port, self.settings = 0, settings | {"workers": workers}
        self._command, self._accounts = command, accounts
        self._path = {"PYTHONPATH": str(extension)} if extension else {}

    def __enter__(self):
        if self._accounts:
            self.add_admin()
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    @property
    def environment(self):
        settings = {f"DECODELAB_{name.upper()}": str(value) for name, value in self.settings.items()}
        return os.environ | settings | self._path

    def run(self, *arguments, typed=None):
        """Another command, with the server's settings."""
        options = {"env": self.environment, "input": typed, "start_new_session": True}
        return subprocess.run([self._command, *arguments], capture_output=True, text=True, timeout=120, **options)

    def add_admin(self):
        done = self.run("add-admin", "Admin", "--name", "The administrator", typed=f"{PASSWORD}\n" * 2)
        assert done.returncode == 0, done.stderr

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [self._command, "serve", "--no-browser", "--port", str(self.port)],
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                env=self.environment,
                cwd=self.log.parent,
            )
        printed = re.search(r"(http://127.0.0.1:(\d+))/(?:\?token=(\S+))?", self.process.stdout.readline())
        assert printed, self.log.read_text()
        self.address, self.port, self.token = printed[0], int(printed[2]), printed[3]
        self.connect(printed[1], self.token) if self.token else self.log_in(printed[1], username="admin")

    def stop(self, how=signal.SIGINT):
        self.http.close()
        self.process.send_signal(how)
        self.process.wait(30)
        self.process.stdout.close()

    def restart(self, how=signal.SIGINT):
        self.stop(how)
        self.start()

    @property
    def workers(self):
        return [child for child in psutil.Process(self.process.pid).children() if child.status() != "zombie"]

    def logged(self, **fields):
        events = map(json.loads, self.log.read_text().splitlines())
        return [event for event in events if fields.items() <= event.items()]
