"""Preparing an upload's files for the importer."""

import os
import shutil
from pathlib import Path
from tempfile import mkdtemp

from pydantic import TypeAdapter

from decodelab.findings import Finding
from decodelab.io.archive import unpack_source
from decodelab_server.storage import Storage
from decodelab_server.uploads.server_folders import mirror_directory, require_inside
from decodelab_server.uploads.tables import Upload

_FINDINGS = TypeAdapter(list[Finding])


def prepare_source(storage: Storage, upload: Upload, import_root: Path | None, scratch: Path) -> Path:
    """Assemble the upload's directory and unpack its archives, unless an earlier attempt has. Return the result."""
    directory = storage.uploaded_files(upload.id)
    directory.parent.mkdir(parents=True, exist_ok=True)
    if upload.server_folder and not directory.exists():
        findings = mirror_directory(import_root, upload.server_folder, scratch / "mirror")
        storage.get_mirror_findings_path(upload.id).write_bytes(_FINDINGS.dump_json(findings))
        (scratch / "mirror").rename(directory)
    elif upload.server_folder:
        require_inside(import_root, directory)
    for file in upload.files:
        received_file = storage.arriving_file(upload.id, file.position)
        if received_file.exists():
            (directory / file.path).parent.mkdir(parents=True, exist_ok=True)
            received_file.replace(directory / file.path)
    unpacked = storage.unpacked_files(upload.id)
    if not unpacked.exists() and (source := unpack_to_scratch(storage, directory, scratch)) != directory:
        source.rename(unpacked)
    return storage.source(upload.id)


def unpack_to_scratch(storage: Storage, directory: Path, scratch: Path) -> Path:
    """Return a new directory in `scratch` with the unpacked files, or `directory` if it has no archives."""
    output_directory = Path(mkdtemp(dir=scratch))
    return output_directory if unpack_source(directory, output_directory, storage.require_room) else directory


def read_mirror_findings(storage: Storage, upload: Upload) -> list[Finding]:
    """Return what was left out of a directory on the server."""
    path = storage.get_mirror_findings_path(upload.id)
    return _FINDINGS.validate_json(path.read_bytes()) if path.is_file() else []


def link_tree(source: Path, target: Path) -> None:
    """Copy a directory without using disk space. Symbolic links are copied, not followed."""
    shutil.copytree(source, target, symlinks=True, copy_function=os.link)
