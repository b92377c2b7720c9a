"""Writing a result where an earlier one may lie."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import ValidationError

from decodelab.findings import make_input_error
from decodelab.results.files import REPORT_FILE
from decodelab.results.summary import Summary


def write_over(folder: Path, write: Callable[[Path], Summary]) -> Summary:
    """An earlier result goes only once the new one is whole."""
    earlier_files = earlier_result(folder, overwrite=True)
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder, prefix=".unfinished-") as draft:
        summary = write(Path(draft))
        _remove(earlier_files, folder)
        (folder / REPORT_FILE).unlink(missing_ok=True)
        for name in summary.files:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            Path(draft, name).replace(folder / name)
    return summary


def earlier_result(folder: Path, overwrite: bool) -> list[Path]:
    """The files that the new result replaces. Nothing else is ever overwritten."""
    if folder.is_file():
        raise make_input_error("output_exists", f"{folder} is a file.", "Name a new or empty folder for the result.")
    if not any(not path.name.startswith(".") and path.name != "subjects" for path in folder.glob("*")):
        return []
    try:
        files = set(Summary.read(folder).files)
    except FileNotFoundError, ValidationError:
        raise make_input_error("output_exists", f"{folder} holds other files.", "Name a new or empty folder.") from None
    if not overwrite:
        raise make_input_error(
            "output_exists", f"{folder} holds a result.", "Name another folder, or allow overwriting."
        )
    return [path for path in folder.rglob("*") if path.relative_to(folder).as_posix() in files]


def _remove(files: list[Path], folder: Path) -> None:
    for path in files:
        path.unlink()
        if path.parent != folder:
            with suppress(OSError):  # unless other files are left in it
                os.removedirs(path.parent)
