from datetime import datetime
from enum import StrEnum
from uuid import UUID

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from decodelab_server.database import Record


class Person(Record):
    """A server without accounts has one, with no username, who later becomes the first administrator."""

    __tablename__ = "person"

    username: Mapped[str | None] = mapped_column(unique=True)
    password_hash: Mapped[str | None]
    is_admin: Mapped[bool] = mapped_column(default=False)
    is_active: Mapped[bool] = mapped_column(default=True)
    may_import: Mapped[bool] = mapped_column(default=False)
    """From the import root, where everybody's data may lie."""
    served_at: Mapped[float] = mapped_column(default=0)
    """When a worker last took one of their chunks."""

    @property
    def has_password(self) -> bool:
        return self.password_hash is not None

    @property
    def reads_server_folders(self) -> bool:
        return self.may_import or self.is_admin


class CredentialKind(StrEnum):
    LOGIN = "login"
    API_TOKEN = "api_token"
    LINK = "link"
    """An invitation or a reset: it sets a password, once."""


class Credential(Record):
    """Only a hash of its secret is stored."""

    __tablename__ = "credential"

    person_id: Mapped[UUID] = mapped_column(ForeignKey("person.id"), index=True)
    kind: Mapped[CredentialKind]
    digest: Mapped[str] = mapped_column(unique=True)
    expires_at: Mapped[datetime]

    person: Mapped[Person] = relationship(lazy="joined", innerjoin=True)
