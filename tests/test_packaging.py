"""Installing from a git URL. The administrator's walk in `browser/walks` installs the wheel."""

import json
import re

import httpx

from tests.support.client import eventually
from tests.support.installing import FIRST_JOB_SECONDS, ROOT, install
from tests.support.server import Server


def test_a_git_url_installs_and_runs_the_example(tmp_path):
    with Server(tmp_path, workers=1, command=install(tmp_path, f"git+{ROOT.as_uri()}")) as server:
        script = re.search(r'src="(/assets/.*?\.js)"', httpx.get(server.origin).text)[1]
        assert "Open the example study" in httpx.get(server.origin + script).text
        example = server.until_imported(server.post(f"{server.project}/example"))
        job = f"/jobs/{server.submit(example, classes=['face', 'house'])['id']}"
        assert "Accuracy peaks at 100%" in eventually(lambda: server.get(job)["outcome"], FIRST_JOB_SECONDS)
        assert "Methods" in server.http.get(f"{job}/report.html").text


def test_the_lock_files_name_only_public_addresses():
    assert set(re.findall(r"https?://([^/]+)", (ROOT / "uv.lock").read_text())) <= {
        "pypi.org",
        "files.pythonhosted.org",
    }
    packages = json.loads((ROOT / "frontend/package-lock.json").read_text())["packages"]
    assert not [name for name, package in packages.items() if "resolved" in package]
