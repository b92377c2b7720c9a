"""The example study: a dozen simulated participants inside the MNI brain."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from nibabel.affines import from_matvec
from nilearn.datasets import load_mni152_template
from nilearn.image import resample_img

from decodelab.datasets.dataset import Dataset
from decodelab.datasets.simulation import Effect, write_simulated_betas
from decodelab.findings import Finding
from decodelab.geometry.grid import MNI, Grid
from decodelab.io.images import read_first_volume
from decodelab.io.readers import read_dataset

ROIS_FILE = "example-rois.nii.gz"
N_SUBJECTS = 12

_CONDITIONS = ("face", "house", "body", "tool")
_RADIUS_MM, _EFFECT = 14, 0.8

# The centre in MNI mm, and the conditions that have a pattern there. An area's ROI label is its position, from 1.
_AREAS = [
    ((40, -52, -18), ("face", "body")),
    ((-27, -46, -9), ("house",)),
    ((-44, -72, 2), ("body", "tool")),
    ((0, 48, 18), ()),
]

_NOTE = Finding(
    severity="note",
    code="simulated",
    message="These data are simulated. Patterns were planted for faces and bodies in the right fusiform gyrus (ROI 1), "
    "for houses in the left parahippocampal gyrus (ROI 2), and for bodies and tools in the left lateral occipital "
    "cortex (ROI 3). Those of ROI 1 are weaker in patients. Everything else, ROI 4 and age included, is noise.",
)


def write_example(directory: Path) -> dict[str, Callable[[], Dataset]]:
    """Write what the subjects share. Each subject's function writes its files, as a user has them, and reads them."""
    # Coarse voxels let a newcomer's first permuted study end in about a minute.
    grid = Grid(shape=(40, 49, 41), affine=from_matvec(4 * np.eye(3), [-78, -112, -74]).tolist(), space_code=MNI)
    finer = np.array(grid.affine) @ from_matvec(np.eye(3) / 2, [-0.25] * 3)
    template = resample_img(load_mni152_template(), finer, np.multiply(grid.shape, 2), interpolation="linear")
    mask = template.get_fdata()[::2, ::2, ::2] > 0.2
    positions = grid.to_mm(np.moveaxis(np.indices(grid.shape), 0, -1))
    spheres = [mask & (np.linalg.norm(positions - centre, axis=-1) < _RADIUS_MM) for centre, _ in _AREAS]

    directory.mkdir(parents=True)
    labels = sum(sphere * label for label, sphere in enumerate(spheres, 1))
    grid.make_image(np.asarray(labels, np.uint8)).to_filename(directory / ROIS_FILE)
    template.set_data_dtype(np.float32)
    template.to_filename(directory / "template.nii")

    def simulate_subject(number: int) -> Dataset:
        is_patient, subject_directory = number % 2 == 0, directory / f"sub-{number:02}"
        sizes = [0.25 if is_patient else _EFFECT, *[_EFFECT] * (len(_AREAS) - 1)]
        effects = [Effect(sphere, area[1], size) for sphere, area, size in zip(spheres, _AREAS, sizes, strict=True)]
        write_simulated_betas(subject_directory, grid, mask, _CONDITIONS, n_runs=8, effects=effects, seed=number)
        columns = {"group": "patient" if is_patient else "control", "age": str(20 + 17 * number % 31)}
        dataset = read_dataset(subject_directory)
        samples = [sample | columns for sample in dataset.info.samples]
        info = dataset.info.model_copy(update={"simulated": True, "findings": [_NOTE], "samples": samples})
        return replace(dataset, info=info, anatomy=partial(read_first_volume, directory / "template.nii"))

    return {f"sub-{number:02}": partial(simulate_subject, number) for number in range(1, N_SUBJECTS + 1)}
