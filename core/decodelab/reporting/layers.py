"""One map of a result, with how it is coloured."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field

from decodelab.findings import make_input_error
from decodelab.phrases import format_quoted_list
from decodelab.results.summary import Summary
from decodelab.settings import Settings

_NO_TEST = "The threshold is for display, and is not a test."


class MapChoice(Settings, frozen=True):
    measure: str | None = None
    """By default the first score."""
    set: str | None = None
    volume: int = Field(0, ge=0)
    """Of weights or a pattern."""
    significant: bool = True
    """Where a test found something, only that is shown."""
    threshold: float | None = Field(None, ge=-1e30, le=1e30)
    colours: Literal["warm", "viridis", "plasma", "cividis"] = "warm"
    plane: Literal["axial", "coronal", "sagittal"] = "axial"
    slices: int = Field(12, ge=1, le=48)


@dataclass(frozen=True)
class Layer:
    path: Path
    mask_path: Path
    """Of the map that has a value wherever one was computed."""
    volume: int
    label: str
    threshold: float
    maximum: float
    is_signed: bool
    """Then both apply to the size of values."""
    caption: str


def layer_of(folder: Path, summary: Summary, choice: MapChoice) -> Layer:
    shown = next((each for each in summary.sets if choice.set in (each.name, None)), None)
    if not shown:
        sets = format_quoted_list(each.name for each in summary.sets)
        raise make_input_error("unknown_set", f"The result has no set “{choice.set}”.", f"It has {sets}.")
    scores = [each for each in shown.measures if each.maximum is not None and not summary.regions]
    names = [each.name for each in [*scores, *shown.voxel_maps]]
    if not names:
        raise make_input_error(
            "no_map", "This result has no map to show.", "Use a searchlight, or ask for the pattern."
        )
    if (name := choice.measure or names[0]) not in names:
        raise make_input_error(
            "unknown_measure", f"The result has no map of “{name}”.", f"It has {format_quoted_list(names)}."
        )
    path = folder / shown.folder / f"{name}.nii.gz"

    for voxel_map in (each for each in shown.voxel_maps if each.name == name):
        if choice.volume >= len(voxel_map.volumes):
            message = f"“{name}” has no volume {choice.volume}."
            raise make_input_error(
                "unknown_volume", message, f"They are numbered from 0 to {len(voxel_map.volumes) - 1}."
            )
        high = abs(voxel_map.extremes[choice.volume].value)
        label = voxel_map.label_with_unit + f": {voxel_map.volumes[choice.volume]}" * (len(voxel_map.volumes) > 1)
        low = _threshold(choice, high / 4, high)
        return Layer(path, path, choice.volume, label, low, high, voxel_map.is_signed, f"{voxel_map.help} {_NO_TEST}")

    [measure] = [each for each in scores if each.name == name]
    low, high, chance = measure.minimum or 0, measure.maximum or 0, measure.chance
    if measure.is_signed:
        low, high = 0, max(-low, high)
    if choice.significant and measure.test and measure.test.clusters:
        own, start = path.with_name(f"{name}_significant.nii.gz"), max(low, min(chance or low, high))
        caption = measure.test.outcome + " Lower values are hidden too." * ((choice.threshold or start) > start)
    else:
        own, start, caption = path, low if chance is None or chance >= high else (chance + 2 * high) / 3, _NO_TEST
    return Layer(
        own, path, 0, measure.label_with_unit, _threshold(choice, start, high), high, measure.is_signed, caption
    )


def _threshold(choice: MapChoice, usual: float, maximum: float) -> float:
    return min(usual if choice.threshold is None else choice.threshold, maximum)
