import re
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

from tests.support.server import DECODELAB

REPEATS = 3


def timed(action: Callable[[], object], repeats: int = REPEATS) -> float:
    """The median wall time."""

    def once() -> float:
        started = time.perf_counter()
        action()
        return time.perf_counter() - started

    return median(once() for _ in range(repeats))


def command(*arguments: str | Path) -> None:
    subprocess.run([DECODELAB, *arguments], check=True, capture_output=True)


def megabytes_at_peak(process: int) -> int:
    """Linux only."""
    return int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{process}/status").read_text())[0]) // 1024


def peak_megabytes(server: Any) -> int:
    """Of any worker."""
    return max(megabytes_at_peak(worker.pid) for worker in server.workers)
