"""What made a result: the versions of the software, and the hashes of the inputs."""

import platform
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from typing import Any

from decodelab.analysis.catalogue import EXTENSIONS
from decodelab.phrases import format_list

_LIBRARIES = ("decodelab", "numpy", "scipy", "numba", "scikit-learn", "nibabel")


@cache
def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES} | EXTENSIONS


def software() -> str:
    """The last sentence of a methods paragraph."""
    used = {"DecodeLab": versions()["decodelab"]} | EXTENSIONS
    return f"The analysis was run with {format_list(f'{name} {number}' for name, number in used.items())}."


def provenance_of(facts: dict[str, Any], hashes: dict[str, str]) -> dict[str, Any]:
    """The content of `provenance.json`, for a result that is finished now."""
    finished = datetime.now(UTC).isoformat(timespec="seconds")
    return {"format_version": 1, "finished": finished, **facts, "versions": versions(), "input_blake3": hashes}
