from datetime import datetime
from uuid import UUID

from pydantic import BaseModel, Field

from decodelab_server.accounts.schemas import Account, Username
from decodelab_server.schemas import Name


class AccountDetail(Account):
    is_active: bool
    may_import: bool
    has_password: bool


class Invitation(BaseModel, extra="forbid"):
    username: Username
    name: Name


class AccountChange(BaseModel, extra="forbid"):
    is_admin: bool | None = None
    is_active: bool | None = None
    may_import: bool | None = None


class PasswordLink(BaseModel):
    path: str
    """To follow the server's address."""
    expires_at: datetime


class WorkerStatus(BaseModel):
    name: str
    works_for: list[str]


class PersonsQueue(BaseModel):
    person_id: UUID
    name: str
    n_jobs: int
    n_imports: int
    n_chunks: int
    n_workers: int


class ProjectUse(BaseModel):
    id: UUID
    name: str
    owners: list[str]
    size_bytes: int
    quota_gb: float | None


class Status(BaseModel):
    workers: list[WorkerStatus]
    queue: list[PersonsQueue]
    projects: list[ProjectUse]
    disk_bytes: int
    usable_bytes: int
    has_import_root: bool


class Quota(BaseModel, allow_inf_nan=False):
    quota_gb: float | None = Field(gt=0, le=10**6)
