"""Which input file serves which run of a subject, and which files are unused."""

from typing import Literal

from pydantic import BaseModel

Role = Literal[
    "series",
    "betas",
    "maps",
    "rdms",
    "model",
    "samples",
    "events",
    "sidecar",
    "confounds",
    "mask",
    "residuals",
    "transform",
    "unused",
]


class ManifestEntry(BaseModel, frozen=True):
    file: str
    """The path relative to the imported directory."""
    role: Role
    runs: list[int | str] = []
    """The runs of the sample table that use the file. Empty if it applies to the subject as a whole."""
    entities: dict[str, str] = {}
    """Subject, session, task, run and other BIDS entities, as parsed from the path or corrected by the user."""
    reason: str = ""
    """Why an unused file is not used."""
    is_corrected: bool = False
    file_count: int = 1
    """Above 1 if `file` is a directory that stands for so many unused files."""
