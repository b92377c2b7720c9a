from typing import Any
from uuid import UUID

from natsort import natsorted
from pydantic import BaseModel
from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from decodelab.datasets.edits import Edits
from decodelab.findings import Finding
from decodelab_server.database import OnDisk, Record
from decodelab_server.projects.tables import InProject, Trashable
from decodelab_server.uploads.tables import Upload


class JoinedTable(Record):
    """A table of trials or participants, stored so that it can be joined to subjects that are added later."""

    __tablename__ = "joined_table"

    dataset_id: Mapped[UUID] = mapped_column(ForeignKey("dataset.id", ondelete="CASCADE"), index=True)
    content: Mapped[bytes] = mapped_column(deferred=True)
    options: Mapped[dict[str, Any]]
    condition_names: Mapped[dict[str, Any]]
    """The dataset's when the table was joined."""
    is_subject_specific: Mapped[bool]
    """It describes runs or trials, names no subject, and was joined to a single one. It is not joined to others."""


class SubjectJoin(BaseModel):
    """The result of matching a joined table to one subject."""

    table_id: UUID
    cells: dict[str, dict[int, str]] = {}
    n_matched: int = 0
    first_line: int | None = None
    """The line number of the table's first row for this subject."""
    findings: list[Finding] = []
    replaced_cells: dict[str, dict[int, str]] = {}
    """Manual edits that the join overwrote. Undoing it restores them."""


class StoredDataset(Trashable):
    """The counts are those of its first subject, as imported."""

    __tablename__ = "dataset"

    source: Mapped[str]
    simulated: Mapped[bool]
    holds: Mapped[str] = mapped_column(default="patterns")
    template: Mapped[str | None]
    """The template of its declared space."""
    is_in_template: Mapped[bool] = mapped_column(default=False)
    """If not, each subject needs a warp to the template."""
    n_subjects: Mapped[int] = mapped_column(default=0)
    n_conditions: Mapped[int]
    n_runs: Mapped[int]
    n_voxels: Mapped[int]
    condition_names: Mapped[dict[str, Any]] = mapped_column(default=dict)
    """The new name of each imported condition that was renamed."""

    joined_tables: Mapped[list[JoinedTable]] = relationship(
        order_by=JoinedTable.created_at, cascade="all, delete-orphan", passive_deletes=True
    )
    all_subjects: Mapped[list[StoredSubject]] = relationship(
        back_populates="dataset", order_by="StoredSubject.created_at"
    )

    @property
    def subjects(self) -> list[StoredSubject]:
        return [subject for subject in self.all_subjects if not subject.trashed_at]

    @property
    def subjects_by_name(self) -> list[StoredSubject]:
        return natsorted(self.subjects, key=lambda subject: subject.name)

    def count_subjects(self) -> None:
        self.n_subjects = len(self.subjects)


class StoredSubject(Trashable, OnDisk):
    __tablename__ = "subject"

    dataset_id: Mapped[UUID] = mapped_column(ForeignKey("dataset.id"), index=True)
    upload_id: Mapped[UUID] = mapped_column(ForeignKey("upload.id"), index=True)
    name_in_upload: Mapped[str]
    """Empty if its files do not name it."""
    edits: Mapped[dict[str, Any]] = mapped_column(default=dict, deferred=True)
    joins: Mapped[list[dict[str, Any]]] = mapped_column(default=list, deferred=True)
    """Each a `SubjectJoin`, in the order of joining."""
    condition_names: Mapped[dict[str, Any]] = mapped_column(default=dict)
    """Those of the dataset's that concern this subject's conditions."""
    warp_id: Mapped[UUID | None] = mapped_column(ForeignKey("input_image.id"))

    dataset: Mapped[StoredDataset] = relationship(back_populates="all_subjects")
    upload: Mapped[Upload] = relationship()

    @property
    def manual_edits(self) -> Edits:
        return Edits.model_validate(self.edits)

    @manual_edits.setter
    def manual_edits(self, edits: Edits) -> None:
        self.edits = edits.model_dump(mode="json")

    @property
    def effective_edits(self) -> Edits:
        """Renamed conditions, then joins, then manual edits, each taking precedence over those before."""
        manual_edits, edits = self.manual_edits, Edits(conditions=self.condition_names)
        for cells in (*(join.cells for join in self.list_joins()), manual_edits.cells):
            edits = edits.with_cells(cells) if cells else edits
        return edits.merge_subject_edits(manual_edits.model_copy(update={"cells": edits.cells}))

    def list_joins(self) -> list[SubjectJoin]:
        return [SubjectJoin.model_validate(join) for join in self.joins]

    def set_join(self, join: SubjectJoin) -> None:
        """Append `join`, or replace the one of the same table."""
        joins = {stored["table_id"]: stored for stored in self.joins}
        self.joins = [*(joins | {str(join.table_id): join.model_dump(mode="json")}).values()]


class StoredImage(InProject, OnDisk):
    """ROIs, searchlight centres, a localiser or a ranking of voxels; or a subject's warp."""

    __tablename__ = "input_image"

    n_rois: Mapped[int]
    """0 for an image that holds no labels."""
    is_warp: Mapped[bool] = mapped_column(default=False)
    digest: Mapped[str]
