"""Opening an image of any format."""

import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from decodelab.findings import make_input_error
from decodelab.geometry.grid import Grid
from decodelab.io.images.afni import AfniImage
from decodelab.io.images.brainvoyager import OPENERS
from decodelab.io.images.nifti import MghImage, NiftiImage
from decodelab.io.images.volumes import Volumes, make_surface_data_error


def get_image_stem(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).stem


def find_image_file(directory: Path, name: str) -> Path | None:
    """Return the NIfTI or Analyze image `name` in `directory`, also if it has since been gzipped or converted."""
    stem = re.sub(r"\.(nii|img|hdr)(\.gz)?$", "", name)
    names = [name] if name != stem else []
    names += [stem + suffix for suffix in (".nii.gz", ".nii", ".img", ".img.gz")]
    return next((path for candidate in names if (path := directory / candidate).is_file()), None)


def open_image(path: Path) -> Volumes:
    if not path.is_file():
        raise make_input_error(
            "missing_file", f"The image {path.name} is missing.", "Check its name and its directory."
        )
    suffix = Path(path.name.removesuffix(".gz")).suffix.lower()
    if suffix in (".head", ".brik"):
        return AfniImage(path.with_name(f"{get_image_stem(path)}.HEAD") if suffix == ".brik" else path)
    if suffix in OPENERS:
        return OPENERS[suffix](path)
    if suffix in (".mgz", ".mgh"):
        return MghImage(path)
    if suffix == ".gii":
        raise make_surface_data_error(path)
    if suffix not in (".nii", ".img", ".hdr"):
        raise make_input_error(
            "not_an_image", f"{path.name} is not an image.", "Use a NIfTI, AFNI, MGZ or BrainVoyager file."
        )
    return NiftiImage(path)


def read_first_volume(path: Path) -> tuple[Grid, NDArray[np.float32]]:
    """Return the grid of an image and its first volume, shape (x, y, z)."""
    image = open_image(path)
    return image.grid, next(image.iter_volumes([0])).reshape(image.grid.shape, order="F")
