from uuid import uuid4

import httpx
import pytest

from tests.support.client import PASSWORD, Client
from tests.support.data import write_study


def log_in(server, person, password=PASSWORD, address=None):
    """The test plays a trusted proxy, so as to have several addresses."""
    given = {"username": person["username"].upper(), "password": password}
    return httpx.post(f"{server.origin}/api/login", json=given, headers={"X-Forwarded-For": address or "192.0.2.1"})


def is_let_in(client):
    return client.http.get("/account").status_code == 200


def script_of(person):
    return Client().connect(person.origin, person.post("/account/tokens", {"name": "script"})["token"])


def test_a_login_gives_a_cookie_that_is_sent_below_a_secret_path_only(server, colleague):
    account = colleague().get("/account")
    login = log_in(server, account)
    cookie, prefix = login.headers["set-cookie"].lower(), login.json()["api_prefix"]
    assert all(part in cookie for part in ("httponly", "samesite=strict", f"path={prefix}"))
    with httpx.Client(base_url=server.origin, cookies=login.cookies) as browser:
        assert [browser.get(f"{start}/api/account").status_code for start in (prefix, "")] == [200, 401]
        stolen = {"Cookie": f"decodelab={login.cookies['decodelab']}"}
        assert browser.post(f"{prefix}/api/logout").status_code == 204
        assert browser.get("/api/account", headers=stolen).status_code == 401


def test_an_unknown_name_and_a_wrong_password_get_the_same_answer(server, colleague):
    wrong, unknown = log_in(server, colleague().get("/account"), "wrong"), log_in(server, {"username": "nobody"}, "")
    assert (wrong.status_code, wrong.text) == (401, unknown.text)


def test_guessing_is_throttled_without_locking_the_owner_out(server, colleague):
    account = colleague().get("/account")
    assert [log_in(server, account, "guess", "192.0.2.7").status_code for _ in range(6)] == [401] * 5 + [429]
    assert log_in(server, account, address="192.0.2.7").status_code == 429
    assert log_in(server, account, address="192.0.2.8").status_code == 200


def test_a_link_sets_a_password_once_and_ends_all_that_the_old_one_gave(server, colleague):
    person = colleague()
    account, script = person.get("/account"), script_of(person)
    older, link = (server.post(f"/admin/people/{person.id}/link")["path"].partition("#")[2] for _ in range(2))

    def use(secret, password="a whole new password"):
        return httpx.post(f"{server.origin}/api/login/password", json={"token": secret, "password": password})

    assert "hunter2" not in use(link, "hunter2").text
    assert httpx.get(f"{server.origin}/api/account", headers={"Authorization": f"Bearer {link}"}).status_code == 401
    assert [use(secret).status_code for secret in (older, link, link)] == [404, 200, 404]
    assert (is_let_in(person), is_let_in(script), log_in(server, account).status_code) == (False, False, 401)
    assert log_in(server, account, "a whole new password").status_code == 200


def test_an_invited_person_cannot_log_in_without_a_password(server):
    invitation = {"username": f"new-{uuid4().hex}", "name": "New"}
    server.post("/admin/people", invitation)
    assert log_in(server, invitation, "").status_code == 401
    assert server.http.post("/admin/people", json=invitation).status_code == 409


def test_changing_the_password_needs_the_old_one_and_ends_other_logins(server, colleague):
    person = colleague()
    account = person.get("/account")
    elsewhere, change = Client().log_in(server.origin, username=account["username"]), {"new_password": "x" * 12}
    assert person.http.put("/account/password", json=change | {"password": "wrong"}).status_code == 403
    person.put("/account/password", change | {"password": PASSWORD})
    assert (is_let_in(elsewhere), log_in(server, account, "x" * 12).status_code) == (False, 200)


def test_a_scripts_token_works_on_data_until_it_is_revoked(server, colleague, study):
    person = colleague()
    script = script_of(person)
    assert script.until_ended(script.submit(script.upload(study)))["person"]["id"] == person.id
    assert script.http.post("/account/tokens", json={"name": "another"}).status_code == 403
    assert script_of(server).http.get("/admin/people").status_code == 403
    [token] = person.get("/account/tokens")
    assert server.http.delete(f"/account/tokens/{token['id']}").status_code == 404
    person.delete(f"/account/tokens/{token['id']}")
    assert not is_let_in(script)


def test_deactivation_ends_logins_tokens_and_streams(server, colleague, tmp_path):
    person = colleague()
    account, script = person.get("/account"), script_of(person)
    job = person.submit(
        person.upload(write_study(tmp_path / "study", "ABCDEFGH")), solver="general", classes=list("ABCDEFGH")
    )
    with script.http.stream("GET", f"/jobs/{job['id']}/events") as stream:
        server.patch(f"/admin/people/{person.id}", is_active=False)
        assert '"done"' not in stream.read().decode()
    server.post(f"/admin/people/{person.id}/cancel-jobs")
    assert (is_let_in(person), is_let_in(script), log_in(server, account).status_code) == (False, False, 401)

    server.patch(f"/admin/people/{person.id}", is_active=True)
    assert (is_let_in(script), log_in(server, account).status_code) == (False, 200)


@pytest.mark.parametrize("change", [{"is_admin": False}, {"is_active": False}])
def test_an_administrator_cannot_lock_themselves_out(server, change):
    assert server.http.patch(f"/admin/people/{server.id}", json=change).status_code == 409


def test_a_stranger_cannot_send_much(server):
    for content in (b" " * 5000, iter([b"{}"])):
        assert httpx.post(f"{server.origin}/api/login", content=content).status_code == 413


def test_no_secret_is_stored_or_logged(server, colleague):
    person = colleague()
    token = person.post("/account/tokens", {"name": "script"})["token"]
    secrets = [PASSWORD, token, person.http.cookies["decodelab"], person.http.base_url.path.split("/")[2]]
    stored = b"".join(path.read_bytes() for path in [server.log, *server.data_dir.glob("decodelab.db*")])
    assert not [secret for secret in secrets if secret.encode() in stored]
    assert server.logged(
        message="Request", path="/api/account/tokens", status=201, person=person.get("/account")["username"]
    )
