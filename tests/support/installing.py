"""Installations outside the clone, made where `node` and `npm` fail."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]

FIRST_JOB_SECONDS = 300
"""A new installation compiles its kernels first."""


def uv(folder, *arguments):
    broken = folder / "no-node"
    if not broken.exists():
        broken.mkdir()
        for name in ("node", "npm"):
            (broken / name).symlink_to(shutil.which("false"))
    environment = os.environ | {"PATH": f"{broken}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run([os.environ.get("UV", "uv"), *arguments], env=environment, cwd=folder, check=True)


def install(folder, source):
    """Returns its command."""
    uv(folder, "venv", "venv", "--python", sys.executable)
    uv(folder, "pip", "install", "--python", "venv", "--no-compile-bytecode", source)
    return folder / "venv/bin/decodelab"


def build_wheel(folder):
    """From a copy, since a build empties the page's folder, which other tests' servers are using."""
    listed = subprocess.run(["git", "ls-files"], cwd=ROOT, capture_output=True, text=True, check=True).stdout
    for name in listed.splitlines():
        (folder / "clone" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(ROOT / name, folder / "clone" / name)
    (folder / "clone/frontend/node_modules").symlink_to(ROOT / "frontend/node_modules")
    uv(folder, "build", "clone", "--out-dir", "dist")
    [wheel] = folder.glob("dist/*.whl")
    return wheel
