"""Mapping of ROIs that are defined in the template to one subject's data."""

from dataclasses import replace

import numpy as np

from decodelab.datasets.dataset import Dataset
from decodelab.findings import make_input_error
from decodelab.geometry.space import Points
from decodelab.io.images.orientation import require_orientation
from decodelab.io.input_images import InputImage, InputImages
from decodelab.regions.definitions import SphereRoi
from decodelab.regions.rois import Roi, get_image_references


def in_data_space(settings: Roi, images: InputImages, dataset: Dataset) -> tuple[Roi, InputImages]:
    """Return the ROIs and their images in the data's space.

    Labels are resampled by nearest neighbour. A sphere's centre is mapped, and its radius is kept.
    """
    space = dataset.space
    if settings.space == "template" and not space:
        causes = [
            f" {finding.message}"
            for finding in dataset.info.findings
            if finding.code in ("several_templates", "transforms_not_used")
        ]
        raise make_input_error(
            "no_space",
            f"The ROIs are in a template's space, and the dataset declares none.{''.join(causes)}",
            "Declare it under Space on the dataset's page (data.space).",
        )
    if not space or not space.has_warp or settings.space == "data":
        return settings, images
    references = get_image_references(settings)
    if settings.space == "unsaid":
        has_spheres = any(isinstance(roi, SphereRoi) for roi in settings.rois)
        if has_spheres or not all(images[reference].is_on(dataset.grid) for reference in references):
            raise make_input_error(
                "unclear_space",
                f"The dataset has transforms to {space.template}, so the ROIs could be in either space.",
                "Set “Space of the ROIs” (regions.space) to data or template.",
            )
        return settings, images

    rois = [
        roi.model_copy(update={"centre_mm": space.to_data(np.array([roi.centre_mm], float))[0].tolist()})
        if isinstance(roi, SphereRoi)
        else roi
        for roi in settings.rois
    ]
    points = space.to_template(dataset.grid.compute_positions(dataset.voxels)) if references else np.empty((0, 3))
    resampled = {reference: _resample_image(images[reference], dataset, points) for reference in references}
    return settings.model_copy(update={"rois": rois}), {**images, **resampled}


def _resample_image(image: InputImage, dataset: Dataset, points: Points) -> InputImage:
    require_orientation(image.grid, image.name)
    volumes = [
        dataset.grid.unmask(dataset.voxels, image.grid.sample_nearest(points, volume)).ravel(order="F")
        for volume in image.volumes
    ]
    return replace(image, grid=dataset.grid, volumes=np.array(volumes), source=image)
