"""Every route of the OpenAPI schema, as everybody who must not get through."""

import re
from types import SimpleNamespace

import httpx
import pytest

from tests.support.data import write_rois

OPEN = {"/api/health", "/api/login", "/api/login/link", "/api/login/password", "/api/login/token"}
# These concern only the caller, or nobody's data. A new route outside a project has to be added here on purpose.
OF_NO_PROJECT = {
    *("/api/account", "/api/account/password", "/api/account/tokens", "/api/account/tokens/{token_id}", "/api/logout"),
    *("/api/analysis-schema", "/api/import-schema", "/api/label-names", "/api/people", "/api/projects"),
    *("/api/group-schema", "/api/join-schema", "/api/model-rdms", "/api/queue", "/api/server-folders"),
}
OPEN_TO_VIEWERS = {"/api/jobs/{job_id}/star", "/api/projects/{project_id}/membership"}
FOR_OWNERS = {
    *((method, "/api/projects/{project_id}") for method in ("patch", "delete")),
    *((method, "/api/projects/{project_id}/members/{person_id}") for method in ("put", "delete")),
    ("delete", "/api/projects/{project_id}/trash"),
}


@pytest.fixture(scope="module")
def lab(server, study, tmp_path_factory):
    owner, editor, viewer, outsider = map(server.invite, ["owner", "editor", "viewer", "outsider"])
    for person, role in [(editor, "editor"), (viewer, "viewer")]:
        owner.put(f"{owner.project}/members/{person.id}", {"role": role})
    dataset = owner.upload(study)
    image = owner.send_image(dataset, write_rois(tmp_path_factory.mktemp("rois") / "rois.nii")).json()
    settings = {"regions": {"kind": "roi", "labels": image["id"]}, "measures": ["accuracy", "pattern"]}
    job = owner.until_ended(owner.submit(dataset, **settings))
    ids = {"job_id": job["id"], "dataset_id": dataset["id"], "upload_id": dataset["id"], "position": 0}
    ids |= {
        "project_id": job["project_id"],
        "subject_id": job["subject"]["id"],
        "person_id": viewer.id,
        "token_id": job["id"],
        "table_id": job["id"],
    }

    def address(path):
        name, measure = (
            "mask.nii.gz" if "images" in path else "scores.tsv",
            "pattern" if "voxel" in path else "accuracy",
        )
        return path.removeprefix("/api").format(name=name, **ids) + f"?measure={measure}" * bool(
            re.search("figures|voxel", path)
        )

    routes = [
        (method, path, address(path))
        for path, methods in server.get("/openapi.json")["paths"].items()
        for method in methods
    ]
    of_project = [route for route in routes if route[1] not in OPEN | OF_NO_PROJECT and "/admin/" not in route[1]]
    assert len(of_project) > 45
    return SimpleNamespace(**locals())


def statuses(http, routes):
    return {(method, path): http.request(method, address).status_code for method, path, address in routes}


def test_anonymous(server, lab):
    headers = [{}, {"Authorization": "Bearer wrong"}, {"Cookie": "decodelab=wrong"}, {"Authorization": "Bearer None"}]
    for given in headers:
        with httpx.Client(base_url=f"{server.origin}/api", headers=given) as stranger:
            assert set(statuses(stranger, [route for route in lab.routes if route[1] not in OPEN]).values()) == {401}


@pytest.mark.parametrize("who", ["outsider", "administrator"])
def test_to_outsiders_nothing_of_a_project_exists(server, lab, who):
    person = lab.outsider if who == "outsider" else server
    found = statuses(person.http, lab.of_project)
    assert found == dict.fromkeys(found, 404)
    assert lab.ids["project_id"] not in str(person.get("/projects"))


def test_viewers_read_everything_and_change_nothing(lab):
    found = statuses(lab.viewer.http, [route for route in lab.of_project if route[1] not in OPEN_TO_VIEWERS])
    assert found == {(method, path): 200 if method == "get" else 403 for method, path in found}


def test_editors_do_not_manage_the_project(lab):
    found = statuses(lab.editor.http, [route for route in lab.of_project if route[:2] in FOR_OWNERS])
    assert found == dict.fromkeys(FOR_OWNERS, 403)


def test_only_administrators_administer(lab):
    found = statuses(lab.owner.http, [route for route in lab.routes if "/admin/" in route[1]])
    assert set(found.values()) == {403}


def test_ids_of_another_project_do_not_work_in_ones_own(lab, study):
    person, own = lab.editor, lab.editor.upload(study)  # who may even see both
    analysis = {"classes": ["A", "B"]} | lab.settings
    manifest = {"name": "more", "files": [{"path": "a", "size": 1}], "adds_to": lab.dataset["id"]}
    for address, body in [
        (f"{person.subject(own)}/preview", analysis),
        (f"{person.subject(own)}/design-table", analysis),
        (f"{person.subject(own)}/jobs", {"analysis": analysis}),
        (f"{person.project}/uploads", manifest),
    ]:
        assert person.http.post(address, json=body).status_code == 404
    assert person.get(f"{person.project}/jobs", dataset_id=lab.dataset["id"])["total"] == 0


def test_membership_comes_and_goes(server, colleague):
    owner, other = colleague(), colleague()

    def role():
        return other.http.get(owner.project).json().get("role")

    assert role() is None
    owner.patch(owner.project, is_open=True)
    assert role() == "viewer"
    owner.patch(owner.project, is_open=False)
    assert "needs an owner" in owner.http.delete(f"{owner.project}/membership").text
    server.put(f"/admin{owner.project}/owners/{other.id}")
    owner.delete(f"{owner.project}/membership")
    assert (role(), owner.http.get(owner.project).status_code) == ("owner", 404)
