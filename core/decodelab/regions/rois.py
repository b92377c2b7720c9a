"""Named regions: ROIs, their means as one region, or the whole mask."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from decodelab.datasets.dataset import Dataset
from decodelab.findings import Finding, make_input_error
from decodelab.io.input_images import InputImages, Origin, make_origin_setting
from decodelab.limits import MAX_ROIS
from decodelab.phrases import format_list
from decodelab.regions.base import Block, Regions
from decodelab.regions.definitions import Definition, ImageReference, Voxels, matching, of_labels
from decodelab.regions.label_names import match_label_names
from decodelab.settings import Name, Settings, setting

WHOLE_BRAIN, ROI_MEANS = "wholebrain", "roi_means"
_SPACE_REMEDY = (
    "Declare the dataset's space or attach its transforms (data.space), and set “Space of the ROIs” (regions.space), "
    "which outranks the headers."
)


class Roi(Settings, frozen=True, title="ROIs"):
    """One score for each region of interest."""

    kind: Literal["roi"]
    labels: ImageReference | None = setting(
        None,
        "ROI image",
        "A mask, an atlas with a whole number for each ROI, or a VOI file. Another grid is resampled.",
        control="image",
    )
    names: Annotated[dict[int, Name], Field(max_length=10**5)] | Name | None = setting(
        None,
        "Names of its labels",
        "A label table of FSL, AAL, FreeSurfer, ITK-SNAP or Workbench, or any table of numbers and names.",
        control="names",
    )
    rois: Annotated[list[Definition], Field(max_length=MAX_ROIS)] = setting(
        [], "Further ROIs", "Masks, spheres, unions, or the top voxels of a localiser.", hints={"item": "ROI"}
    )
    only: Annotated[list[Name], Field(max_length=MAX_ROIS)] = setting(
        [], "Analyse only", "If empty, all ROIs. * is any text.", control="rois"
    )
    space: Literal["unsaid", "data", "template"] = setting(
        "unsaid",
        "Space of the ROIs",
        "Outranks the images' headers. From a template, the dataset's transforms bring ROIs to each subject.",
        options={"unsaid": "Not said", "data": "The data's", "template": "The template's"},
        hints={"settles": "unclear_space"},
        depth="usual",
    )
    origin: Origin = make_origin_setting("Origin of the ROIs")
    features: Literal["voxels", "means"] = setting(
        "voxels",
        "Decode from",
        "With means, each ROI is one feature, and there is one score across all ROIs.",
        options={"voxels": "Each ROI's voxels", "means": "The ROIs' means"},
    )

    @model_validator(mode="after")
    def _has_rois(self) -> Self:
        if not self.labels and (self.names or not self.rois):
            raise ValueError("give an ROI image as “labels”, or define “rois”")
        return self


class WholeBrain(Settings, frozen=True, title="Whole brain"):
    """One score from all voxels of the mask together."""

    kind: Literal["wholebrain"]


class NamedRegions(Regions):
    def __init__(self, dataset: Dataset, voxels: dict[str, NDArray[np.intp]], findings: Sequence[Finding] = ()) -> None:
        self._dataset = dataset
        self.voxels = list(voxels.values())
        self.names = list(voxels)
        self.findings = findings
        self.n_painted_voxels = sum(map(len, self.voxels))
        self.typical_size = round(self.n_painted_voxels / len(voxels))

    def __len__(self) -> int:
        return len(self.voxels)

    def block(self, regions: range) -> Block:
        voxels = self.voxels[regions.start : regions.stop]
        return Block(np.cumsum([0, *map(len, voxels)]), np.concatenate(voxels).astype(np.uint32))

    def paint(self, values: NDArray[Any]) -> NDArray[np.float32]:
        return self.paint_voxels(np.repeat(values, [len(region) for region in self.voxels]))

    def own_voxels(self, regions: range, values: NDArray[Any]) -> NDArray[Any]:
        return values

    def paint_voxels(self, values: NDArray[Any]) -> NDArray[np.float32]:
        return self._dataset.grid.unmask(self._dataset.voxels[self.used_features], values)

    @property
    def used_features(self) -> NDArray[np.intp]:
        return np.concatenate(self.voxels)


class RoiMeans(Regions):
    """One region, whose "voxels" are the means of ROIs."""

    names = (ROI_MEANS,)
    features_are_voxels = False

    def __init__(self, rois: NamedRegions) -> None:
        self._rois = rois
        self.findings = rois.findings
        self.typical_size = self.n_painted_voxels = len(rois)

    def __len__(self) -> int:
        return 1

    def block(self, regions: range) -> Block:
        return Block(np.array([0, len(self._rois)]), np.arange(len(self._rois), dtype=np.uint32))

    def paint(self, values: NDArray[Any]) -> NDArray[np.float32]:
        return self._rois.paint(np.repeat(values, len(self._rois)))

    def own_voxels(self, regions: range, values: NDArray[Any]) -> NDArray[Any]:
        return values

    def paint_voxels(self, values: NDArray[Any]) -> NDArray[np.float32]:
        return self._rois.paint(values)

    def features(self, patterns: NDArray[np.float32]) -> NDArray[np.float32]:
        means = [patterns[:, voxels].mean(axis=1, dtype=np.float64) for voxels in self._rois.voxels]
        return np.column_stack(means).astype(np.float32)


def region_label(name: str) -> str:
    return {WHOLE_BRAIN: "Whole brain", ROI_MEANS: "Across ROIs"}.get(
        name, f"ROI {name}" if name.lstrip("-").isdecimal() else name
    )


def whole_brain(dataset: Dataset) -> NamedRegions:
    return NamedRegions(dataset, {WHOLE_BRAIN: np.arange(len(dataset.voxels))})


def get_image_references(settings: Roi) -> list[str]:
    references = [settings.labels, *(getattr(roi, "image", None) for roi in settings.rois)]
    return [str(reference) for reference in references if reference]


def all_rois(dataset: Dataset, settings: Roi, images: InputImages) -> dict[str, Voxels]:
    """Those of the label image and then the defined ones, even if empty or not to be analysed."""
    if isinstance(settings.names, str):
        raise make_input_error(
            "bad_setting", "A table of names cannot be given by a path here.", "Upload it, or list them."
        )
    if settings.space == "unsaid":
        for reference in get_image_references(settings):
            images[reference].require_matching_space_code(dataset, _SPACE_REMEDY)
    rois = of_labels(dataset, images[str(settings.labels)], settings.names or {}) if settings.labels else {}
    for roi in settings.rois:
        if roi.name in (*rois, WHOLE_BRAIN, ROI_MEANS):
            raise make_input_error(
                "bad_setting", f"The name “{roi.name}” is taken.", "Give each ROI a name of its own."
            )
        rois[roi.name] = roi.voxels(dataset, images, rois)
    return rois


def wanted_rois(settings: Roi, rois: dict[str, Voxels]) -> list[str]:
    return matching(settings.only, rois) if settings.only else list(rois)


def named_rois(dataset: Dataset, settings: Roi, images: InputImages) -> NamedRegions:
    rois = all_rois(dataset, settings, images)
    wanted = wanted_rois(settings, rois)
    empty = [name for name in wanted if not len(rois[name])]
    if empty == wanted:
        remedy = "Check that they are in the space of the data."
        raise make_input_error("empty_rois", f"No ROI lies within the data's mask: {format_list(empty)}.", remedy)
    message = f"These ROIs lie outside the data's mask and get no score: {format_list(empty)}."
    findings = [Finding(severity="warning", code="empty_rois", message=message)] * bool(empty)
    if settings.labels and isinstance(settings.names, dict):
        findings += match_label_names(settings.names, images[str(settings.labels)])[1]
    return NamedRegions(dataset, {name: rois[name] for name in wanted if len(rois[name])}, findings)
