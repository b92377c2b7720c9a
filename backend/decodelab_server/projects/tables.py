from datetime import datetime
from enum import StrEnum
from uuid import UUID

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from decodelab_server.accounts.tables import Person
from decodelab_server.database import Base, Record


class Role(StrEnum):
    """Each may do all that the one before may."""

    VIEWER = "viewer"
    EDITOR = "editor"
    OWNER = "owner"

    def includes(self, other: Role) -> bool:
        return list(Role).index(self) >= list(Role).index(other)


class Project(Record):
    __tablename__ = "project"

    is_open: Mapped[bool] = mapped_column(default=False)
    """Everybody with an account is a viewer."""
    quota_gb: Mapped[float | None]

    @property
    def project_id(self) -> UUID:
        return self.id


class Member(Base):
    __tablename__ = "member"

    project_id: Mapped[UUID] = mapped_column(ForeignKey("project.id", ondelete="CASCADE"), primary_key=True)
    person_id: Mapped[UUID] = mapped_column(ForeignKey("person.id"), primary_key=True, index=True)
    role: Mapped[Role]

    person: Mapped[Person] = relationship(lazy="joined", innerjoin=True)


class InProject(Record):
    __abstract__ = True

    project_id: Mapped[UUID] = mapped_column(ForeignKey("project.id"), index=True)


class Trashable(InProject):
    __abstract__ = True

    trashed_at: Mapped[datetime | None]
