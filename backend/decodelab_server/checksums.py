"""A finished folder is sealed: flushed to the disk, and given a list of checksums against which it can be checked."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from decodelab.io.files import compute_file_hash

CHECKSUMS_FILE = "checksums.json"


def seal(home: Path, part: str = "") -> int:
    """Returns the size in bytes. Links are to other people's files, which may change."""
    paths = [path for path in (home / part).rglob("*") if not path.is_symlink()]
    files = [path for path in paths if path.is_file() and path != home / CHECKSUMS_FILE]
    entries = {path.relative_to(home).as_posix(): (path.stat().st_size, compute_file_hash(path)) for path in files}
    draft = home / f"{os.getpid()}.draft"
    draft.write_text(json.dumps({"format_version": 1, "files": entries}))
    draft.replace(home / CHECKSUMS_FILE)
    flush(*paths, home / CHECKSUMS_FILE, home)
    return sum(size for size, _ in entries.values())


def put_in_place(draft: Path, home: Path) -> None:
    """If something is there, an attempt that died before its commit has left the same."""
    home.parent.mkdir(exist_ok=True)
    if not home.exists():
        draft.rename(home)
        flush(home.parent)


def flush(*paths: Path) -> None:
    """Before a commit says that they exist, or a power cut could leave the database ahead of them."""
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def faults_of(home: Path, *, by_size_only: bool) -> Iterator[str]:
    try:
        entries = json.loads((home / CHECKSUMS_FILE).read_bytes())["files"]
    except OSError, ValueError:
        yield f"{CHECKSUMS_FILE} is missing or damaged"
        return
    for name, (size, digest) in entries.items():
        if not (home / name).is_file():
            yield f"{name} is missing"
        elif (home / name).stat().st_size != size or not (by_size_only or compute_file_hash(home / name) == digest):
            yield f"{name} has changed"
