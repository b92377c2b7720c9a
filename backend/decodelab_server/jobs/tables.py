from datetime import datetime
from enum import StrEnum
from typing import Any
from uuid import UUID

from sqlalchemy import JSON, ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column, relationship

from decodelab_server.accounts.tables import Person
from decodelab_server.database import Base, OnDisk
from decodelab_server.datasets.tables import StoredDataset, StoredSubject
from decodelab_server.projects.tables import Trashable


class JobState(StrEnum):
    """Queued, then running, then done or failed. It can be cancelled until then, and retried after failing."""

    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = (JobState.QUEUED, JobState.RUNNING)


class JobKind(StrEnum):
    ANALYSIS = "analysis"
    """Of one subject, or of several pooled."""
    STUDY = "study"
    """Has an analysis for each subject, and puts their results together. Its regions are its subjects."""
    GROUP = "group"


class Job(Trashable, OnDisk):
    __tablename__ = "job"
    # The history's filters are answered from this alone.
    __table_args__ = (
        Index(
            "ix_job_history",
            "project_id",
            "trashed_at",
            "study_id",
            "created_at",
            "person_id",
            "state",
            "dataset_id",
            "id",
        ),
    )

    person_id: Mapped[UUID] = mapped_column(ForeignKey("person.id"))
    notes: Mapped[str] = mapped_column(default="")
    search_text: Mapped[str]
    """Its name and notes, case-folded here since SQLite folds only ASCII."""
    dataset_id: Mapped[UUID] = mapped_column(ForeignKey("dataset.id"), index=True)
    kind: Mapped[JobKind] = mapped_column(default=JobKind.ANALYSIS)
    study_id: Mapped[UUID | None] = mapped_column(ForeignKey("job.id", ondelete="CASCADE"), index=True)
    """A study's jobs are listed, deleted and restored with it."""
    subject_id: Mapped[UUID | None] = mapped_column(ForeignKey("subject.id"), index=True)
    inputs: Mapped[list[dict[str, Any]]] = mapped_column(JSON, deferred=True, default=list)
    """Each an `Input`, frozen like the analysis."""
    analysis: Mapped[dict[str, Any]] = mapped_column(deferred=True)
    """Every setting, frozen when the job was submitted."""
    state: Mapped[JobState] = mapped_column(index=True)
    due: Mapped[float]
    """Its chunks' place in their queue."""
    n_regions: Mapped[int]
    regions_done: Mapped[int] = mapped_column(default=0)
    outcome: Mapped[str] = mapped_column(default="")
    """The result's headline, or the cause of a failure."""
    has_thumbnail: Mapped[bool] = mapped_column(default=False)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]

    dataset: Mapped[StoredDataset] = relationship(lazy="joined", innerjoin=True)
    subject: Mapped[StoredSubject | None] = relationship(lazy="joined")
    person: Mapped[Person] = relationship(lazy="joined", innerjoin=True)

    def set_words(self, name: str, notes: str) -> None:
        self.name, self.notes, self.search_text = name, notes, f"{name}\n{notes}".casefold()


class Star(Base):
    """Each person has their own."""

    __tablename__ = "star"

    person_id: Mapped[UUID] = mapped_column(ForeignKey("person.id"), primary_key=True)
    job_id: Mapped[UUID] = mapped_column(ForeignKey("job.id", ondelete="CASCADE"), primary_key=True, index=True)
