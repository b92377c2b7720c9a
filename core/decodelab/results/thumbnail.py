"""A small picture by which a map is recognised."""

from pathlib import Path

import nibabel as nib
import numpy as np
from PIL import Image

from decodelab.regions.rois import ROI_MEANS, WHOLE_BRAIN
from decodelab.results.maps import read_volume
from decodelab.results.summary import Summary

_PIXELS = 96
_BRAIN, _LOW, _HIGH = np.array([(128, 128, 128, 70), (255, 110, 0, 255), (255, 230, 0, 255)])


def thumbnail(folder: Path, summary: Summary) -> Image.Image | None:
    """The first score's map as if through glass, from above and with left on the left. It shows the upper third."""
    measure = next((each for each in summary.measures if each.chance is not None and each.maximum is not None), None)
    is_one_score = summary.regions in ([WHOLE_BRAIN], [ROI_MEANS])
    if (
        is_one_score
        or (summary.regions and summary.subjects)
        or not measure
        or measure.chance is None
        or measure.maximum is None
    ):
        return None
    image = nib.as_closest_canonical(read_volume(folder / summary.sets[0].folder / f"{measure.name}.nii.gz", 0))
    highest = np.fmax.reduce(image.get_fdata(), axis=2).T[::-1]
    rows, columns = np.nonzero(np.isfinite(highest))
    highest = highest[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]

    lowest_shown = (measure.chance + 2 * measure.maximum) / 3
    share = ((highest - lowest_shown) / max(measure.maximum - lowest_shown, 1e-9))[..., None]
    is_shown = (share >= -1e-6) & (measure.maximum > measure.chance)
    colours = np.where(is_shown, _LOW + share.clip(0, 1) * (_HIGH - _LOW), _BRAIN * np.isfinite(share))
    millimetres = np.array(highest.shape[::-1]) * image.header.get_zooms()[:2]
    size = np.ceil(_PIXELS * millimetres / millimetres.max()).astype(int)
    return Image.fromarray(colours.astype(np.uint8)).resize(tuple(size.tolist()), Image.Resampling.NEAREST)
