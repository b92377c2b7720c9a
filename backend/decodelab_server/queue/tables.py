from enum import StrEnum
from uuid import UUID

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from decodelab_server.database import Base


class Step(StrEnum):
    IMPORT = "import"
    COMPUTE = "compute"
    ASSEMBLE = "assemble"


class Chunk(Base):
    """A piece of unfinished work. Finishing or cancelling it deletes the row. Times are seconds since 1970."""

    __tablename__ = "chunk"
    # An id is never used twice, or a worker that lost its chunk could finish another.
    __table_args__ = (Index(None, "person_id", "due", "id"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(primary_key=True)
    step: Mapped[Step]
    person_id: Mapped[UUID | None] = mapped_column(ForeignKey("person.id"))
    """In whose queue it waits: in nobody's while its job has failed."""
    job_id: Mapped[UUID | None] = mapped_column(ForeignKey("job.id", ondelete="CASCADE"), index=True)
    upload_id: Mapped[UUID | None] = mapped_column(ForeignKey("upload.id", ondelete="CASCADE"), index=True)
    start: Mapped[int] = mapped_column(default=0)
    stop: Mapped[int] = mapped_column(default=0)
    due: Mapped[float] = mapped_column(default=0)
    """The order within a person's queue."""
    is_short: Mapped[bool] = mapped_column(default=True)
    attempt: Mapped[int] = mapped_column(default=0)
    worker: Mapped[str | None]
    """Who has claimed it and not given it back."""
    lease_until: Mapped[float] = mapped_column(default=0, index=True)
    """By the database's clock."""
    n_losses: Mapped[int] = mapped_column(default=0)
    """How often its worker died or fell silent."""
    cause_of_loss: Mapped[str] = mapped_column(default="fell silent")
    lacks_room: Mapped[bool] = mapped_column(default=False)
    """Whether it was given back because the disk was full."""


class WorkerSign(Base):
    """A worker's sign of life."""

    __tablename__ = "worker"

    name: Mapped[str] = mapped_column(primary_key=True)
    alive_until: Mapped[float]
