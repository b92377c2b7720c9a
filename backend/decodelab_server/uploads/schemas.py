from pathlib import PurePosixPath
from typing import Any, Self
from uuid import UUID

from pydantic import BaseModel, Field, model_validator

from decodelab.findings import Finding
from decodelab.limits import MAX_FILES, MAX_TOTAL_BYTES
from decodelab_server.schemas import FilePath, Name, RecordPublic
from decodelab_server.uploads.tables import UploadState


class DeclaredFile(BaseModel):
    path: FilePath
    size: int = Field(ge=0)
    modified: float = 0
    """The modification time. An interrupted upload resumes only if it is unchanged."""


class UploadDeclaration(BaseModel):
    name: Name
    adds_to: UUID | None = None
    """A dataset that gets the subjects."""
    files: list[DeclaredFile] = Field(min_length=1, max_length=MAX_FILES)

    @model_validator(mode="after")
    def _validate_files(self) -> Self:
        if sum(file.size for file in self.files) > MAX_TOTAL_BYTES:
            raise ValueError(f"an upload may have at most {MAX_TOTAL_BYTES >> 30} GB")
        paths = {PurePosixPath(file.path.casefold()) for file in self.files}
        if len(paths) < len(self.files) or paths & {parent for path in paths for parent in path.parents}:
            raise ValueError("two files or directories have the same path")
        return self


class UploadPublic(RecordPublic):
    project_id: UUID
    state: UploadState
    findings: list[Finding]
    adds_to: UUID | None
    options: dict[str, Any]
    is_confirmed: bool
    is_server_fault: bool
    """Whether `findings` describe a failure of the server. The files are then kept for a retry."""
    source_dataset_id: UUID | None
    """For Import again, the earlier dataset."""


class ServerFolder(BaseModel):
    path: FilePath
    adds_to: UUID | None = None


class ServerFolders(BaseModel):
    is_enabled: bool
    names: list[str]


class UploadStarted(UploadPublic):
    received: list[int]
    """For each file of the declaration, how many bytes the server has."""


MAX_VERIFIED_BYTES = 64 * 2**20


class RangeChecksum(BaseModel):
    offset: int = Field(ge=0, le=MAX_TOTAL_BYTES)
    length: int = Field(ge=1, le=MAX_VERIFIED_BYTES)
    sha256: str = Field(pattern="^[0-9a-f]{64}$")


class RangeVerification(BaseModel):
    matches: bool


class Received(BaseModel):
    received: int
