from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from decodelab_server.accounts.schemas import PersonPublic
from decodelab_server.projects.tables import Role
from decodelab_server.schemas import Name, RecordPublic


class ProjectPublic(RecordPublic):
    role: Role
    """The caller's."""
    is_open: bool


class MemberPublic(BaseModel, from_attributes=True):
    person: PersonPublic
    role: Role


class ProjectDetail(ProjectPublic):
    members: list[MemberPublic]
    size_bytes: int
    quota_gb: float | None


class ProjectChange(BaseModel, extra="forbid"):
    name: Name | None = None
    is_open: bool | None = None


class RoleChange(BaseModel):
    role: Role


class Trashed(RecordPublic):
    kind: Literal["job", "subject", "dataset"]
    trashed_at: datetime
    kept_until: datetime
