"""A server without accounts on a computer that other people use too, and its way to having accounts."""

import httpx
import psutil
import pytest

from tests.support.server import Server


@pytest.fixture(scope="module")
def own(tmp_path_factory, study):
    with Server(tmp_path_factory.mktemp("own"), workers=1) as server:
        server.job = server.until_ended(server.submit(server.upload(study)))
        yield server


@pytest.fixture
def stranger(own):
    with httpx.Client(base_url=own.origin) as client:
        yield client


def test_without_the_token_only_health_and_the_pages_shell_answer(own, stranger):
    assert stranger.get("/api/health").json() == {"status": "ok"}
    assert "<title>DecodeLab" in stranger.get("/").text
    assert stranger.get("/api/projects", headers={"Authorization": "Bearer wrong"}).status_code == 401
    assert stranger.post("/api/login", json={"username": "you", "password": ""}).status_code == 401


def test_the_token_buys_a_login_that_ends_with_it(own, stranger):
    assert stranger.post("/api/login/token", json={"token": "wröng"}).status_code == 401
    login = stranger.post("/api/login/token", json={"token": own.token})
    assert own.token not in login.headers["set-cookie"] + login.text
    assert stranger.get(login.json()["api_prefix"] + "/api/projects").status_code == 200
    (own.data_dir / "token").unlink()
    own.restart()
    assert stranger.get(login.json()["api_prefix"] + "/api/projects").status_code == 401


def test_other_hosts_and_origins_are_refused_even_with_the_token(own):
    assert own.http.get("/projects", headers={"Host": "rebound.example"}).status_code == 400
    for origin in (f"http://127.0.0.1:{own.port + 1}", "null"):
        assert own.http.post(f"{own.project}/example", headers={"Origin": origin}).status_code == 403
    assert own.http.get("/projects", headers={"Origin": own.origin}).status_code == 200


def test_it_listens_on_loopback_and_keeps_its_files_and_token_private(own):
    process = psutil.Process(own.process.pid)
    assert {socket.laddr.ip for socket in process.net_connections() if socket.status == "LISTEN"} == {"127.0.0.1"}
    assert not [path for path in own.data_dir.rglob("*") if path.stat().st_mode & 0o077]
    assert not [one for one in [process, *own.workers] if own.token in " ".join(one.cmdline())]


def test_a_second_server_on_the_same_data_is_refused(own):
    done = own.run("serve")
    assert (done.returncode, "already running" in done.stderr) == (2, True)


def test_an_unknown_address_of_the_api_is_not_answered_with_the_page(own):
    assert own.http.get("/nothing", headers={"Accept": "text/html"}).status_code == 404


@pytest.mark.parametrize("settings", [{"host": "0.0.0.0"}, {"public_url": "https://decodelab.example.org"}])
def test_without_accounts_it_serves_no_other_computer(tmp_path, settings):
    done = Server(tmp_path, **settings).run("serve")
    assert (done.returncode, "add-admin" in done.stderr) == (2, True)


def test_the_first_administrator_takes_over_and_the_token_ends(own):
    assert own.http.post("/admin/people", json={"username": "early", "name": "Early"}).status_code == 409
    refused = own.run("add-admin", "admin", typed="hunter2\n" * 2)
    assert (refused.returncode, "hunter2" in refused.stderr) == (2, False)
    own.add_admin()
    assert own.http.get("/projects").status_code == 401
    own.log_in(own.origin, username="admin")
    assert own.get(f"/jobs/{own.job['id']}")["person"]["name"] == "The administrator"
