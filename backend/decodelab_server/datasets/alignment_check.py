"""The images of the alignment check: a subject in the template's space, and an independent reference."""

from pathlib import Path
from typing import Literal

import nibabel as nib
import numpy as np
from numpy.typing import NDArray

from decodelab.datasets.dataset import BACKGROUND_FILE, Dataset
from decodelab.geometry.grid import Grid
from decodelab.geometry.space import Space
from decodelab.group.template import Placed, Resampler, common_grid, is_mni_template, load_mni_background
from decodelab.io.images import open_image
from decodelab_server.datasets.inputs import Input
from decodelab_server.datasets.tables import StoredSubject
from decodelab_server.datasets.transforms import REFERENCE_FILE
from decodelab_server.errors import HttpError
from decodelab_server.storage import Storage

type Reference = Literal["template_image", "mni", "other_subjects"]

_MAX_AVERAGED_SUBJECTS = 8


def choose_reference(storage: Storage, subject: StoredSubject) -> Reference | None:
    """Return what the subject can be compared with; None if there is nothing but itself."""
    if _find_template_image(storage, subject):
        return "template_image"
    if is_mni_template(subject.dataset.template or ""):
        return "mni"
    return "other_subjects" if _list_other_subjects(subject) else None


def render_subject(storage: Storage, subject: StoredSubject) -> nib.Nifti1Image:
    data = Input.of(subject).load(storage)
    grid = common_grid([_place_subject(data)], None)
    return grid.make_image(_resample_background(storage, subject, data, grid))


def render_reference(storage: Storage, subject: StoredSubject) -> nib.Nifti1Image:
    if path := _find_template_image(storage, subject):
        image = open_image(path)
        return image.grid.make_image(image.read_single_volume().reshape(image.grid.shape, order="F"))
    if is_mni_template(subject.dataset.template or ""):
        return load_mni_background()
    if not (others := _list_other_subjects(subject)[:_MAX_AVERAGED_SUBJECTS]):
        raise HttpError(
            409,
            "no_reference",
            f"There is no image of the template and no other subject in it to compare {subject.name} with.",
            "Attach the template's image, named like template.nii.gz, together with the transforms.",
        )
    datasets = [Input.of(other).load(storage) for other in others]
    grid = common_grid(map(_place_subject, datasets), None)
    volumes = [_resample_background(storage, *pair, grid) for pair in zip(others, datasets, strict=True)]
    return grid.make_image(np.nan_to_num(volumes).mean(axis=0))


def _find_template_image(storage: Storage, subject: StoredSubject) -> Path | None:
    if not subject.warp_id or subject.dataset.is_in_template:
        return None
    path = storage.home("input_image", subject.warp_id) / REFERENCE_FILE
    return path if path.is_file() else None


def _list_other_subjects(subject: StoredSubject) -> list[StoredSubject]:
    """Those that are in the template's space, or have transforms to it."""
    dataset = subject.dataset
    others = [other for other in dataset.subjects if other is not subject and (dataset.is_in_template or other.warp_id)]
    return others if dataset.template else []


def _place_subject(data: Dataset) -> Placed:
    return Placed(data.grid, data.voxels, data.space or Space(""))


def _resample_background(storage: Storage, subject: StoredSubject, data: Dataset, grid: Grid) -> NDArray[np.float32]:
    """Return the subject's background image within its mask, as ranks from 0 to 1, on `grid`."""
    background = open_image(storage.home("subject", subject.id) / BACKGROUND_FILE)
    values = np.nan_to_num(
        background.grid.sample_nearest(data.grid.compute_positions(data.voxels), background.read_single_volume())
    )
    ranks = (values.argsort().argsort()[None] + 1) / len(values)
    resample = Resampler(_place_subject(data), grid)
    return grid.unmask(resample.covered, resample(ranks.astype(np.float32))[0])
