"""docker-compose.yml without Docker: Compose reads it, and its commands and settings run as plain processes."""

import json
import os
import re
import secrets
import shutil
import signal
import subprocess
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
import yaml

from tests.support.client import PASSWORD, Client, eventually
from tests.support.server import DECODELAB
from tests.support.services import PostgreSQL, Redis, free_port

ROOT = Path(__file__).parents[1]
PUBLIC_URL = "https://decodelab.example.org"
GIVEN = {
    "POSTGRES_PASSWORD": secrets.token_hex(),
    "REDIS_PASSWORD": secrets.token_hex(),
    "DECODELAB_PUBLIC_URL": PUBLIC_URL,
}


def compose_config(variables, folder):
    (folder / "empty.env").touch()  # in place of a developer's own .env
    compose = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    command = [*compose, "--env-file", folder / "empty.env", "--file", ROOT / "docker-compose.yml", "config"]
    return subprocess.run(command, env={"PATH": os.environ["PATH"]} | variables, capture_output=True, text=True)


@pytest.mark.parametrize("missing", GIVEN)
def test_no_secret_has_a_default(missing, tmp_path):
    done = compose_config({name: value for name, value in GIVEN.items() if name != missing}, tmp_path)
    assert (done.returncode != 0, "Set it in .env" in done.stderr) == (True, True)


def test_only_the_api_is_published_and_not_as_root(tmp_path):
    services = yaml.safe_load(compose_config(GIVEN, tmp_path).stdout)["services"]
    assert [name for name, service in services.items() if "ports" in service] == ["api"]
    assert "127.0.0.1" in str(services["api"]["ports"])
    assert [name for name, service in services.items() if "healthcheck" not in service] == ["migrate"]
    assert re.findall(r"^USER (.*)", (ROOT / "Dockerfile").read_text(), re.MULTILINE) == ["decodelab"]


def test_its_commands_make_a_working_server(study, tmp_path):
    services = yaml.safe_load(compose_config(GIVEN, tmp_path).stdout)["services"]
    database, port = services["postgres"]["environment"], free_port()
    with ExitStack() as stack, (tmp_path / "log").open("w") as log:
        postgresql = stack.enter_context(PostgreSQL(database["POSTGRES_USER"], database["POSTGRES_PASSWORD"]))
        postgresql.new_database(database["POSTGRES_DB"])
        redis = stack.enter_context(Redis(services["redis"]["command"][1:]))
        # What Docker's networks and volumes would do.
        here = {"@postgres:5432": f"@127.0.0.1:{postgresql.port}", "@redis:6379": f"@127.0.0.1:{redis.port}"}
        here |= {"6379": redis.port, "8765": port, "/data": tmp_path / "data", "0.0.0.0": "127.0.0.1"}
        places = re.compile(
            "|".join(rf"{re.escape(place)}\b" if "@" in place else rf"(?<!\w){re.escape(place)}\b" for place in here)
        )

        def start(name, command=None, **options):
            def local(text):
                return places.sub(lambda place: str(here[place[0]]), str(text))

            path = os.pathsep.join(map(str, [DECODELAB.parent, postgresql.programs, os.environ["PATH"]]))
            environment = {key: local(value or "") for key, value in services[name]["environment"].items()}
            return subprocess.Popen(
                list(map(local, command or services[name]["command"])),
                env=os.environ | environment | {"PATH": path, "PGPORT": str(postgresql.port)},
                start_new_session=True,
                **{"stdout": subprocess.DEVNULL, "stderr": log} | options,
            )

        def is_healthy(name):
            return start(name, services[name]["healthcheck"]["test"][1:], stderr=subprocess.DEVNULL).wait() == 0

        assert (is_healthy("postgres"), is_healthy("redis"), start("migrate").wait()) == (True, True, 0)
        assert (is_healthy("worker"), start("api", stderr=subprocess.DEVNULL).wait()) == (False, 2)
        adding = start("migrate", ["decodelab", "add-admin", "admin"], stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)
        adding.communicate(f"{PASSWORD}\n".encode() * 2)
        api, worker = start("api"), start("worker")
        for process in (api, worker):
            stack.callback(process.kill)
        eventually(lambda: is_healthy("api") and is_healthy("worker"))

        admin = Client().log_in(f"http://127.0.0.1:{port}", username="admin")
        assert admin.until_ended(admin.submit(admin.upload(study)))["state"] == "done"
        as_proxy = {"Host": "decodelab.example.org", "Origin": PUBLIC_URL, "X-Forwarded-For": "192.0.2.1"}
        login = httpx.post(
            f"{admin.origin}/api/login", json={"username": "admin", "password": PASSWORD}, headers=as_proxy
        )
        assert "; Secure" in login.headers["set-cookie"]

        worker.terminate()
        assert (worker.wait(30), admin.get("/admin/status")["workers"]) == (0, [])
        api.terminate()
        assert api.wait(30) in (0, -signal.SIGTERM)
    events = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
    assert "192.0.2.1" in [event.get("address") for event in events]
