"""Directories below the import root. Nothing outside it is ever listed or read, wherever links point."""

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from natsort import natsorted

from decodelab.findings import Finding, make_input_error
from decodelab.limits import MAX_FILES
from decodelab.phrases import format_count, format_list
from decodelab_server.errors import not_found

_SKIP_REASONS = {
    "outside": ("link", "the target is outside the import root", "Copy the data below the import root."),
    "repeated": ("link", "the target is the imported directory, lies within it or contains it", ""),
    "unreadable": ("path", "the server has no permission to read it", "Ask the administrator for access."),
}


def resolve_directory(root: Path | None, path: str) -> Path:
    directory = root and (root / path).resolve()
    if not (root and directory and directory.is_relative_to(root) and directory.is_dir()):
        raise not_found("directory below the import root")
    return directory


def list_subdirectories(root: Path, path: str) -> list[str]:
    entries = (entry for entry in resolve_directory(root, path).iterdir() if not entry.name.startswith("."))
    return natsorted(entry.name for entry in entries if entry.resolve().is_relative_to(root) and entry.is_dir())


def require_inside(root: Path | None, mirror: Path) -> None:
    """Refuse a mirror if one of its files has since been replaced by a directory or by a link out of `root`."""
    for parent, _, names in mirror.walk():  # lists links as files, and does not follow them
        for name in names:
            target = (parent / name).resolve()
            if not (root and target.is_relative_to(root)) or target.is_dir():
                raise not_found("directory below the import root")


def mirror_directory(root: Path | None, path: str, mirror: Path) -> list[Finding]:
    """Create `mirror` with a link to each file of a directory, so that readers see only files below `root`.

    Links to directories are followed. A dangling link is mirrored, and the importer reports it as it does elsewhere.

    Returns
    -------
    list of Finding
        What was left out, counted and named.
    """
    start = resolve_directory(root, path)
    assert root
    skipped: dict[str, list[str]] = defaultdict(list)
    mirror.mkdir()
    for count, (relative_path, target) in enumerate(_walk(root, start, skipped), 1):
        if count > 2 * MAX_FILES:  # directories count too, since links can multiply them
            message = f"The directory holds over {MAX_FILES:,} files."
            raise make_input_error("too_large", message, "Import fewer subjects at a time.")
        if target.is_dir():
            (mirror / relative_path).mkdir()
        else:
            (mirror / relative_path).symlink_to(target)

    findings = []
    for key, names in skipped.items():
        noun, reason, remedy = _SKIP_REASONS[key]
        message = f"Left out {format_count(len(names), noun)}, because {reason}: {format_list(natsorted(names))}."
        severity = "note" if key == "repeated" else "warning"
        findings.append(Finding(severity=severity, code="paths_left_out", message=message, remedy=remedy))
    return findings


def _walk(root: Path, start: Path, skipped: dict[str, list[str]]) -> Iterator[tuple[Path, Path]]:
    """Yield the relative path and the real path of each file and directory, a directory before its content."""
    pending = [(Path(), [start])]
    while pending:
        parent, ancestors = pending.pop()
        for entry in ancestors[-1].iterdir():
            if entry.name.startswith((".", "__MACOSX")):
                continue
            relative_path, target = parent / entry.name, entry.resolve()
            if reason := _get_skip_reason(entry, target, root, ancestors):
                skipped[reason].append(relative_path.as_posix())
            elif target.is_dir() or target.is_file() or not target.exists():  # not a pipe or a device
                yield relative_path, target
                if target.is_dir():
                    pending.append((relative_path, [*ancestors, target]))


def _get_skip_reason(entry: Path, target: Path, root: Path, ancestors: list[Path]) -> str | None:
    if not target.is_relative_to(root):
        return "outside"
    if not target.is_dir():
        return "unreadable" if target.is_file() and not os.access(target, os.R_OK) else None
    start = ancestors[0]
    is_listed_anyway = target.is_relative_to(start) and not any(
        part.startswith(".") for part in target.relative_to(start).parts
    )
    if entry.is_symlink() and (is_listed_anyway or any(ancestor.is_relative_to(target) for ancestor in ancestors)):
        return "repeated"
    return None if os.access(target, os.R_OK | os.X_OK) else "unreadable"
