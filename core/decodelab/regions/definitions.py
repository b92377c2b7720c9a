"""The ways to define an ROI, and its voxels in one subject's data."""

from collections import Counter
from collections.abc import Callable
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from decodelab.datasets.dataset import Dataset
from decodelab.findings import make_input_error
from decodelab.io.images.orientation import require_orientation
from decodelab.io.input_images import InputImage, InputImages
from decodelab.limits import MAX_SUBJECTS
from decodelab.names import fits
from decodelab.phrases import format_quoted_list
from decodelab.regions.label_names import match_label_names
from decodelab.settings import Count, Name, Number, OneOrMore, Settings, setting

type Voxels = NDArray[np.intp]
"""Columns of the dataset."""
ImageReference = Name | Annotated[dict[Name, Name], Field(min_length=1, max_length=MAX_SUBJECTS)]
"""One image, or one for each subject."""
type Rename = Callable[[ImageReference], ImageReference]

# An affine is stored as float32. Its rounding must not let in a voxel that lies exactly on the boundary.
SHARE_OF_RADIUS = 1 - 1e-5


class _Definition(Settings, frozen=True):
    name: Name = setting(..., "Name", "As it appears in the results.")

    def with_images(self, rename: Rename) -> Self:
        return self.model_copy(update={"image": rename(image)}) if (image := getattr(self, "image", None)) else self


class MaskRoi(_Definition, frozen=True, title="Mask"):
    """All voxels that are not 0 in an image."""

    kind: Literal["mask"]
    image: ImageReference = setting(
        ..., "Mask", "In the space that is chosen for the ROIs; on any grid.", control="image"
    )

    def voxels(self, dataset: Dataset, images: InputImages, _earlier: dict[str, Voxels]) -> Voxels:
        image = images[str(self.image)]
        voxels = np.flatnonzero(image.resample(dataset.grid, dataset.voxels, image.mask) > 0)
        if not len(voxels):
            raise misses_data(image)
        return voxels


class SphereRoi(_Definition, frozen=True, title="Sphere"):
    """The voxels around a position."""

    kind: Literal["sphere"]
    centre_mm: Annotated[list[Annotated[Number, Field(ge=-1e6, le=1e6)]], Field(min_length=3, max_length=3)] = setting(
        ..., "Centre (x y z in mm)", "In the space that is chosen for the ROIs.", control="numbers"
    )
    radius_mm: Number = setting(8, "Radius (mm)", "Voxels less than this far away belong to it.", gt=0, le=1000)

    def voxels(self, dataset: Dataset, _images: InputImages, _earlier: dict[str, Voxels]) -> Voxels:
        require_orientation(dataset.grid, "the data")
        positions = dataset.grid.compute_positions(dataset.voxels)
        return np.flatnonzero(np.linalg.norm(positions - self.centre_mm, axis=1) < self.radius_mm * SHARE_OF_RADIUS)


class UnionRoi(_Definition, frozen=True, title="Union"):
    """Earlier ROIs together, such as both hemispheres."""

    kind: Literal["union"]
    of: OneOrMore[Name] = setting(..., "Of", "Their names. * is any text.", control="rois")

    def voxels(self, _dataset: Dataset, _images: InputImages, earlier: dict[str, Voxels]) -> Voxels:
        return union(self.of, earlier)


class TopRoi(_Definition, frozen=True, title="Top voxels of a localiser"):
    """The voxels with the highest values in a map. It must come from other data than those that are decoded."""

    kind: Literal["top"]
    image: ImageReference = setting(..., "Localiser map", "Such as a t map.", control="map")
    count: Count = setting(100, "Voxels", "How many to take.", ge=1, le=10**8)
    within: Annotated[list[Name], Field(max_length=5000)] = setting(
        [], "Within", "Earlier ROIs, or else everywhere.", control="rois"
    )

    def voxels(self, dataset: Dataset, images: InputImages, earlier: dict[str, Voxels]) -> Voxels:
        image = images[str(self.image)]
        among = union(self.within, earlier) if self.within else np.arange(len(dataset.voxels))
        values = image.resample(dataset.grid, dataset.voxels[among], image.single_volume)
        has_value = np.isfinite(values) & (values != 0)  # most maps are 0 where they were not computed
        if len(among) and not has_value.any():
            raise misses_data(image)
        return np.sort(among[has_value][np.argsort(-values[has_value], kind="stable")[: self.count]])


Definition = Annotated[MaskRoi | SphereRoi | UnionRoi | TopRoi, Field(discriminator="kind")]


def of_labels(dataset: Dataset, image: InputImage, names: dict[int, str]) -> dict[str, Voxels]:
    """By name, or else by number. A name that repeats gets its number too."""
    grid, voxels = dataset.grid, dataset.voxels
    names, _ = match_label_names(names, image)
    if image.roi_names:
        numbers, names = list(range(1, len(image.volumes) + 1)), dict(enumerate(image.roi_names, 1)) | names
        members = [np.flatnonzero(image.resample(grid, voxels, volume) > 0) for volume in image.volumes]
    else:
        numbers, labels = image.labels.tolist(), image.resample(grid, voxels, image.label_volume)
        members = [np.flatnonzero(labels == number) for number in numbers]
    if not any(map(len, members)):
        raise misses_data(image)
    texts = [names.get(number) or str(number) for number in numbers]
    uses = Counter(texts)
    return {
        text + f" ({number})" * (uses[text] > 1): own for number, text, own in zip(numbers, texts, members, strict=True)
    }


def matching(patterns: list[str], rois: dict[str, Voxels]) -> list[str]:
    names = []
    for pattern in patterns:
        if not (found := [pattern] if pattern in rois else [name for name in rois if fits(name, pattern)]):
            raise make_input_error(
                "unknown_roi",
                f"No ROI before this one is called “{pattern}”.",
                f"There are {format_quoted_list(rois, 12) or 'none'}.",
            )
        names += found
    return list(dict.fromkeys(names))


def union(patterns: list[str], rois: dict[str, Voxels]) -> Voxels:
    return np.unique(np.concatenate([rois[name] for name in matching(patterns, rois)]))


def misses_data(image: InputImage) -> Exception:
    return make_input_error(
        "empty_rois",
        f"No ROI of {image.name} lies within the data's mask.",
        "Check that it belongs to this participant, and to the same space.",
    )
