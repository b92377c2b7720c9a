from datetime import datetime
from typing import Annotated
from uuid import UUID

from pydantic import BaseModel, Field, StringConstraints

from decodelab_server.schemas import Name, RecordPublic

Username = Annotated[
    str,
    StringConstraints(strip_whitespace=True, to_lower=True, max_length=100, pattern=r"^[A-Za-z0-9][A-Za-z0-9._@+-]*$"),
]
Secret = Annotated[str, StringConstraints(max_length=200)]
NewPassword = Annotated[str, StringConstraints(min_length=12, max_length=200)]


class PersonPublic(BaseModel, from_attributes=True):
    id: UUID
    name: str
    username: str | None
    """None on a server without accounts."""


class Account(PersonPublic):
    is_admin: bool


class NewAdmin(BaseModel):
    username: Username
    name: Name | None
    password: NewPassword


class PasswordLogin(BaseModel):
    username: Username
    password: Secret


class GivenToken(BaseModel):
    token: Secret


class PasswordByLink(GivenToken):
    password: NewPassword


class PasswordChange(BaseModel):
    password: Secret
    new_password: NewPassword


class Login(BaseModel):
    api_prefix: str
    """Goes in front of `/api`, for the cookie to be sent."""


class ApiTokenRequest(BaseModel):
    name: Name
    days: int = Field(365, ge=1, le=3650)


class ApiTokenPublic(RecordPublic):
    expires_at: datetime
