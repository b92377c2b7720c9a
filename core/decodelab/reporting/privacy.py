"""A report is passed on, and the folders above a file may hold a person's name."""

from pathlib import PureWindowsPath
from typing import Any

# Only these, as a condition may look like a path too: "/ba/".
_PATH_SETTINGS = {"path", "samples", "mask", "join", "transforms", "labels", "image", "images", "centres", "atlas"}


def without_folders(text: str) -> str:
    """Only the name of an absolute path, from any system."""
    path = PureWindowsPath(text)  # takes both kinds of slash
    return f"…/{path.name}" if path.root else text


def settings_without_folders(settings: Any, *, holds_paths: bool = False) -> Any:
    """Of an analysis file or a group test's file, as JSON."""
    if isinstance(settings, dict):
        return {
            name: settings_without_folders(value, holds_paths=holds_paths or name in _PATH_SETTINGS)
            for name, value in settings.items()
        }
    if isinstance(settings, list):
        return [settings_without_folders(each, holds_paths=holds_paths) for each in settings]
    return without_folders(settings) if holds_paths and isinstance(settings, str) else settings
