from datetime import datetime
from enum import StrEnum
from typing import Any
from uuid import UUID

from sqlalchemy import BigInteger, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from decodelab_server.database import Base, OnDisk, now
from decodelab_server.projects.tables import InProject

PER_FILE_OPTIONS = ("files",)
"""Import options that name the files of one upload, and so never apply to another."""


class UploadState(StrEnum):
    """Receiving, then importing, then done or failed. An import that can be corrected or retried waits in choosing."""

    RECEIVING = "receiving"
    IMPORTING = "importing"
    CHOOSING = "choosing"
    DONE = "done"
    FAILED = "failed"


class UploadedFile(Base):
    __tablename__ = "uploaded_file"

    upload_id: Mapped[UUID] = mapped_column(ForeignKey("upload.id", ondelete="CASCADE"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    path: Mapped[str]
    size: Mapped[int] = mapped_column(BigInteger)


class Upload(InProject, OnDisk):
    """Files that become subjects of a dataset. A new dataset takes the upload's id."""

    __tablename__ = "upload"

    person_id: Mapped[UUID] = mapped_column(ForeignKey("person.id"))
    state: Mapped[UploadState]
    changed_at: Mapped[datetime] = mapped_column(default=now, onupdate=now)
    is_example: Mapped[bool] = mapped_column(default=False)
    fingerprint: Mapped[str] = mapped_column(default="")
    """A hash of the declaration, by which a second upload of the same files resumes the first."""
    adds_to: Mapped[UUID | None]
    """An existing dataset."""
    server_folder: Mapped[str | None]
    """A directory below the import root, instead of files."""
    source_dataset_id: Mapped[UUID | None]
    source_upload_id: Mapped[UUID | None]
    """For Import again: the earlier dataset, and its upload of these files. Either may have been purged."""
    options: Mapped[dict[str, Any]] = mapped_column(default=dict)
    is_confirmed: Mapped[bool] = mapped_column(default=False)
    """Whether the user has seen what these options give."""
    requires_review: Mapped[bool] = mapped_column("wants_choices", default=False)
    is_server_fault: Mapped[bool] = mapped_column(default=False)
    """Whether the last attempt failed for a reason other than the files. Such an upload does not expire."""
    findings: Mapped[list[dict[str, Any]]] = mapped_column(default=list)
    unread: Mapped[dict[str, Any]] = mapped_column(default=dict)
    """For each subject that could not be read, the finding that says why."""
    files: Mapped[list[UploadedFile]] = relationship(
        order_by=UploadedFile.position, cascade="all, delete-orphan", passive_deletes=True
    )

    @property
    def shared_options(self) -> dict[str, Any]:
        return {name: value for name, value in self.options.items() if name not in PER_FILE_OPTIONS}
