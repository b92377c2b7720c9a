"""Selection among first-level models that lie inside each other's directories."""

from pathlib import Path

from decodelab.findings import Finding
from decodelab.io.discovery import FileIndex
from decodelab.phrases import format_count, format_list


def group_nested_models(directories: list[Path], file_index: FileIndex) -> dict[Path, list[Path]]:
    """Return each outermost model directory with the models of the same subject inside it, such as a PPI."""
    subjects = {directory: file_index.parse(directory).entities.get("subject") for directory in directories}
    groups: dict[Path, list[Path]] = {}
    for directory, subject in subjects.items():
        outer = [parent for parent in directory.parents if parent in subjects and subjects[parent] == subject]
        nested = groups.setdefault(outer[-1] if outer else directory, [])
        if outer:
            nested.append(directory)
    return groups


def report_nested_models(nested: list[Path], file_index: FileIndex) -> list[Finding]:
    if not nested:
        return []
    names = format_list(map(file_index.get_relative_path, nested), 4)
    return [
        Finding(
            severity="note",
            code="unused_models",
            message=f"Not imported: {format_count(len(nested), 'model')} inside the directory of another: {names}.",
            remedy="To import one instead, say what its path contains (containing).",
        )
    ]
