"""Reading, decoding and hashing files of any format."""

from collections.abc import Iterator
from contextlib import contextmanager
from errno import EDQUOT, EIO, EMFILE, ENFILE, ENOMEM, ENOSPC, ESTALE
from hashlib import file_digest
from math import prod
from pathlib import Path

import numpy as np
from blake3 import blake3
from bs4 import UnicodeDammit

from decodelab.findings import InputError, make_input_error
from decodelab.limits import MAX_HEADER_BYTES, MAX_IMAGE_VALUES

_SYSTEM_ERROR_NUMBERS = {EDQUOT, EIO, EMFILE, ENFILE, ENOMEM, ENOSPC, ESTALE}


def read_header_file(path: Path) -> bytes:
    if path.stat().st_size > MAX_HEADER_BYTES:
        raise make_input_error(
            "too_large", f"{path.name} exceeds {MAX_HEADER_BYTES >> 20} MB.", "Check that it is the right file."
        )
    return path.read_bytes()


def read_small_text(path: Path) -> str:
    return "\n".join(decode_text(read_header_file(path)).splitlines())


def decode_text(content: bytes) -> str:
    return UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def compute_file_hash(path: Path) -> str:
    """Return the BLAKE3 digest. SHA-256 would take longer than the rest of an import."""
    with path.open("rb") as file:
        return file_digest(file, blake3).hexdigest()  # type: ignore[type-var]


def make_damaged_file_error(path: Path) -> InputError:
    return make_input_error(
        "damaged_file",
        f"{path.name} cannot be read: it is cut short or damaged.",
        "Copy it again from where it was made, or estimate the model again.",
    )


@contextmanager
def translate_read_errors(path: Path) -> Iterator[None]:
    """Turn any error of a parser into an `InputError` that names the file. Errors of the system pass through."""
    try:
        with np.errstate(all="ignore"):
            yield
    except InputError, PermissionError:
        raise
    except MemoryError as error:
        # NumPy's error has the requested shape. One past the limit comes from the file, and not from the computer.
        if prod(getattr(error, "shape", ())) <= MAX_IMAGE_VALUES:
            raise
        message = f"{path.name} declares more than {MAX_IMAGE_VALUES:,} values."
        raise make_input_error("too_large", message, "Check that the file is complete and undamaged.") from error
    except Exception as error:  # a damaged file can make its library raise nearly anything
        if isinstance(error, OSError) and error.errno in _SYSTEM_ERROR_NUMBERS:
            raise
        raise make_damaged_file_error(path) from error


def resolve_path(directory: Path, path: Path | str) -> Path:
    """Return the absolute path. A relative `path` starts in `directory`."""
    return (directory / Path(path).expanduser()).resolve()
