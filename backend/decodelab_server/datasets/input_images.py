"""Keeping the images that analyses refer to."""

import shutil
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from decodelab.datasets.dataset import Dataset
from decodelab.findings import InputError
from decodelab.io.images import open_image
from decodelab.io.input_images import InputImage, read_input_image
from decodelab.regions.definitions import of_labels
from decodelab_server.checksums import seal
from decodelab_server.datasets.tables import StoredImage
from decodelab_server.storage import Storage


@lru_cache(maxsize=4)
def load_input_image(path: Path, name: str) -> InputImage:
    return replace(read_input_image(path), name=name)


def add_input_image(
    session: Session, storage: Storage, project_id: UUID, dataset: Dataset, path: Path, *, as_labels: bool = True
) -> StoredImage:
    """Keep a copy, if it fits the dataset. The caller commits."""
    image = read_input_image(path)
    image.require_same_space(dataset.grid)
    if as_labels:
        of_labels(dataset, image, {})  # refuses one that misses the data
    identity = {"project_id": project_id, "name": image.name, "digest": image.digest}
    if record := session.scalar(select(StoredImage).filter_by(**identity)):
        return record
    record = StoredImage(**identity, n_rois=_count_rois(image))
    session.add(record)
    session.flush()
    for file in open_image(path).files:
        copy = storage.input_image(record.id, file.name)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    record.size_bytes = seal(storage.home("input_image", record.id))
    return record


def _count_rois(image: InputImage) -> int:
    try:
        return len(image.roi_names or image.labels)
    except InputError:
        return 0
