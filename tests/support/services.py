"""Real PostgreSQL and Redis servers on free loopback ports, and a small real disk."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import psycopg
import pytest

from tests.support.client import eventually


class PostgreSQL:
    def __init__(self, user="test", password=None):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        self.programs = Path(debian[-1] if debian else shutil.which("initdb")).resolve().parent
        self.port, self._user, self._password = free_port(), user, password
        self._owner = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root

    def __enter__(self):
        self._folder = tempfile.mkdtemp()
        if self._owner:
            shutil.chown(self._folder, self._owner)
        Path(self._folder, "password").write_text(self._password or "unused")
        Path(self._folder, "password").chmod(0o644)
        login = [
            "--username",
            self._user,
            "--pwfile=password",
            "--auth",
            "scram-sha-256" if self._password else "trust",
        ]
        self._call("initdb", *login, "--encoding=UTF8", "--no-locale", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self._folder)

    def start(self):
        self._call("pg_ctl", "--wait", "--log=log", "-o", f"-h 127.0.0.1 -p {self.port} -k {self._folder}", "start")

    def crash(self):
        self._call("pg_ctl", "--mode=immediate", "stop")

    def new_database(self, name=None):
        """Its address."""
        name, login = name or f"test_{uuid4().hex}", {"user": self._user, "password": self._password}
        with psycopg.connect(host="127.0.0.1", port=self.port, dbname="postgres", autocommit=True, **login) as admin:
            admin.execute(f"CREATE DATABASE {name}")
        return f"postgresql+psycopg://{self._user}@127.0.0.1:{self.port}/{name}"

    def _call(self, program, *arguments):
        command = [self.programs / program, "-D", "data", *arguments]
        subprocess.run(command, user=self._owner, cwd=self._folder, check=True, stdout=subprocess.DEVNULL)


class Redis:
    def __init__(self, arguments=("--save", "")):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        program = shutil.which("redis-server") or shutil.which("valkey-server")
        self._command = [program, *arguments, "--bind", "127.0.0.1", "--port", str(self.port)]

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()

    def start(self):
        self._process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        eventually(lambda: is_listening(self.port))

    def crash(self):
        self._process.kill()
        self._process.wait()


@contextmanager
def small_disk(folder, megabytes):
    as_root = [] if os.geteuid() == 0 else ["sudo", "--non-interactive"]
    mount = [*as_root, "mount", "-t", "tmpfs", "-o", f"size={megabytes}m,uid={os.geteuid()}", "tmpfs", folder]
    if os.geteuid() and (not shutil.which("sudo") or subprocess.run([*as_root, "true"]).returncode):
        pytest.skip("mounting a small disk needs root")
    subprocess.run(mount, check=True)
    try:
        yield folder
    finally:
        subprocess.run([*as_root, "umount", "--lazy", folder], check=True)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
