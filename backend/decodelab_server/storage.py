"""The layout of the data directory. Paths consist of record ids, never of a user's text."""

import os
import shutil
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from errno import EDQUOT, ENOSPC
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import UUID

from filelock import FileLock, Timeout

from decodelab_server.config import Config

# The parent of the record directories, by table name.
HOMES = {"upload": "uploads", "subject": "subjects", "input_image": "input-images", "job": "jobs"}
CHUNKS, SCRATCH = "chunks", "scratch"
TO_REMOVE = ".to-remove"


class Storage:
    def __init__(self, config: Config) -> None:
        self.root = config.data_dir
        self._reserve_bytes = config.reserve_mb * 2**20

    def home(self, table: str, record_id: UUID) -> Path:
        return self.root / HOMES[table] / str(record_id)

    def arriving_file(self, upload_id: UUID, position: int) -> Path:
        return self.home("upload", upload_id) / "arriving" / str(position)

    def uploaded_files(self, upload_id: UUID) -> Path:
        return self.home("upload", upload_id) / "uploaded"

    def unpacked_files(self, upload_id: UUID) -> Path:
        """The content of the upload's zip files, until it is imported."""
        return self.home("upload", upload_id) / "unpacked"

    def get_mirror_findings_path(self, upload_id: UUID) -> Path:
        return self.home("upload", upload_id) / "mirror-findings.json"

    def source(self, upload_id: UUID) -> Path:
        unpacked = self.unpacked_files(upload_id)
        return unpacked if unpacked.exists() else self.uploaded_files(upload_id)

    def input_image(self, image_id: UUID, name: str) -> Path:
        return self.home("input_image", image_id) / f"image{suffix_of(name)}"

    def chunks(self, job_id: UUID) -> Path:
        return self.root / CHUNKS / str(job_id)

    def result(self, job_id: UUID) -> Path:
        return self.home("job", job_id) / "result"

    def thumbnail(self, job_id: UUID) -> Path:
        return self.home("job", job_id) / "thumbnail.png"

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A temporary directory on the same file system, so that finished output is moved by an atomic rename."""
        (self.root / SCRATCH).mkdir(exist_ok=True)
        with TemporaryDirectory(
            prefix=_get_scratch_prefix(os.getpid()), dir=self.root / SCRATCH, ignore_cleanup_errors=True
        ) as directory:
            yield Path(directory)

    def clear_scratch_of(self, process_id: int) -> None:
        self.remove(*self.root.glob(f"{SCRATCH}/{_get_scratch_prefix(process_id)}*"))

    @property
    def usable_bytes(self) -> int:
        return max(0, shutil.disk_usage(self.root).free - self._reserve_bytes)

    def require_room(self, n_bytes: int) -> None:
        """Raise ENOSPC as writing `n_bytes` would, but without filling the disk."""
        if n_bytes > self.usable_bytes:
            raise OSError(ENOSPC, os.strerror(ENOSPC))

    def backup_lock(self) -> FileLock:
        return FileLock(self.root / "backup.lock")

    def remove(self, *directories: Path) -> None:
        """Call after the commit that deleted their records. During a backup, they are only marked for removal."""
        try:
            with self.backup_lock().acquire(timeout=0.5):
                pass
        except Timeout:
            for directory in directories:
                with suppress(OSError):
                    (directory / TO_REMOVE).touch()
            return
        for directory in directories:
            shutil.rmtree(directory, ignore_errors=True)  # a worker may be removing them too


def _get_scratch_prefix(process_id: int) -> str:
    return f"{socket.gethostname()}-{process_id}-"


def suffix_of(name: str) -> str:
    return "".join(Path(name).suffixes[-2 if name.endswith(".gz") else -1 :])


def is_disk_full(error: BaseException) -> bool:
    # NumPy reports a short write with no error number.
    return isinstance(error, OSError) and (error.errno in (ENOSPC, EDQUOT) or " requested and " in str(error))
