"""A client for the API."""

import time

import httpx

PASSWORD = "correct horse battery"

PATIENCE_SECONDS = 180
"""Workers yield to all else, and so are many times slower while another test keeps the cores busy."""


def eventually(condition, seconds=PATIENCE_SECONDS):
    """The first true value of `condition()`."""
    started = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - started
        assert waited < seconds, "waited in vain"
        time.sleep(min(0.05 + waited / 10, 0.25))  # asking takes a core's time from what is waited for
    return value


class Client:
    project = None

    def connect(self, origin, token=None, prefix="", cookies=None):
        self.origin = origin
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self.http = httpx.Client(base_url=f"{origin}{prefix}/api", headers=headers, cookies=cookies, timeout=60)
        self.id = self.get("/account")["id"]
        self.project = self.project or next((f"/projects/{project['id']}" for project in self.get("/projects")), None)
        return self

    def log_in(self, origin, path="/login", **given):
        answer = httpx.post(f"{origin}/api{path}", json={"password": PASSWORD} | given)
        return self.connect(origin, prefix=_body(answer)["api_prefix"], cookies=answer.cookies)

    def invite(self, username, with_project=True):
        """A colleague, logged in."""
        link = self.post("/admin/people", {"username": username, "name": username.title()})
        colleague = Client().log_in(self.origin, "/login/password", token=link["path"].partition("#")[2])
        if with_project:
            colleague.project = f"/projects/{colleague.post('/projects', {'name': f'Of {username}'})['id']}"
        return colleague

    def put(self, path, body=None):
        return _body(self.http.put(path, json=body))

    def patch(self, path, **body):
        return _body(self.http.patch(path, json=body))

    def delete(self, path):
        return _body(self.http.delete(path))

    def get(self, path, /, **params):
        return _body(self.http.get(path, params=params))

    def post(self, path, body=None):
        return _body(self.http.post(path, json=body))

    def declare(self, name, files, adds_to=None):
        manifest = [{"path": path, "size": len(content)} for path, content in files.items()]
        return self.post(f"{self.project}/uploads", {"name": name, "files": manifest, "adds_to": adds_to})

    def send(self, upload, position, content, offset=0):
        return self.http.put(f"/uploads/{upload['id']}/files/{position}", params={"offset": offset}, content=content)

    def upload(self, path, adds_to=None):
        """Upload and import a folder or a file, and return the upload once that has worked, failed or needs options."""
        files = files_of(path)
        upload = self.declare(path.name, files, adds_to)
        for position, content in enumerate(files.values()):
            for offset in range(0, len(content), 2**24):
                _body(self.send(upload, position, content[offset : offset + 2**24], offset))
        return self.until_imported(self.post(f"/uploads/{upload['id']}/import"))

    def until_imported(self, upload):
        return self.until(f"/uploads/{upload['id']}", lambda upload: upload["state"] in ("done", "failed", "choosing"))

    def subject(self, dataset, position=0):
        """Its address."""
        subjects = self.get(f"/datasets/{dataset['id']}")["subjects"]
        return f"/subjects/{subjects[position]['id']}"

    def send_image(self, dataset, *paths, subject=0, **query):
        files = [("files", (path.name, path.read_bytes())) for path in paths]
        return self.http.post(f"{self.subject(dataset, subject)}/input-images", params=query, files=files)

    def submit(self, dataset, subject=0, **analysis):
        analysis = {"classes": ["A", "B"], "regions": {"kind": "searchlight", "radius": 2}} | analysis
        return self.post(f"{self.subject(dataset, subject)}/jobs", {"analysis": analysis})

    def until_ended(self, job):
        return self.until(f"/jobs/{job['id']}", lambda job: job["state"] not in ("queued", "running"))

    def until_under_way(self, job):
        return self.until(f"/jobs/{job['id']}", lambda job: job["regions_done"])

    def until(self, path, condition):
        return eventually(lambda: condition(current := self.get(path)) and current)


def files_of(path):
    if path.is_file():
        return {path.name: path.read_bytes()}
    return {file.relative_to(path).as_posix(): file.read_bytes() for file in sorted(path.rglob("*")) if file.is_file()}


def _body(response):
    assert response.is_success, f"{response.status_code}: {response.text}"
    return response.json() if response.content else None
