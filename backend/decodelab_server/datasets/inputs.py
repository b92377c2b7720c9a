"""A job's snapshot of a subject: its edits and its space at the time of submission."""

from dataclasses import replace
from functools import lru_cache, partial
from uuid import UUID

from pydantic import BaseModel

from decodelab.datasets.dataset import Dataset
from decodelab.datasets.edits import Edits, apply_edits
from decodelab.geometry.space import Space
from decodelab.io.transforms import read_field
from decodelab_server.datasets.tables import StoredSubject
from decodelab_server.errors import not_found
from decodelab_server.storage import Storage

WARP_NAME = "y_to_data.nii"

_read_warp = lru_cache(maxsize=4)(read_field)


class Input(BaseModel):
    subject_id: UUID
    name: str
    edits: Edits
    template: str | None
    """None unless the data are in the template or have a warp to it."""
    warp_id: UUID | None
    source: str = ""
    job_id: UUID | None = None
    """In a group test: the study or dataset that it is of, and the job whose result is tested."""

    @classmethod
    def of(cls, subject: StoredSubject) -> Input:
        dataset = subject.dataset
        warp_id = subject.warp_id if dataset.template and not dataset.is_in_template else None
        template = dataset.template if dataset.is_in_template or warp_id else None
        edits = subject.effective_edits
        return cls(subject_id=subject.id, name=subject.name, edits=edits, template=template, warp_id=warp_id)

    def space(self, storage: Storage) -> Space | None:
        load_warp = partial(_read_warp, storage.input_image(self.warp_id, WARP_NAME)) if self.warp_id else None
        return Space(self.template, load_warp) if self.template else None

    def load(self, storage: Storage, *, with_space: bool = True) -> Dataset:
        if not (directory := storage.home("subject", self.subject_id)).is_dir():
            raise not_found("subject")
        data = Dataset.load(directory)
        data = replace(data, info=data.info.model_copy(update={"subject": self.name}))
        return replace(apply_edits(data, self.edits), space=self.space(storage) if with_space else None)
