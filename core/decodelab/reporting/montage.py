"""Slices of a map at print resolution. They are cut along the axes of space, so a tilted grid is drawn true."""

from io import BytesIO
from pathlib import Path
from typing import Literal, Self

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from nibabel.affines import apply_affine
from numpy.typing import NDArray
from scipy.ndimage import map_coordinates

from decodelab.reporting.layers import Layer, MapChoice
from decodelab.results.maps import read_volume

type Values = NDArray[np.float64]
Format = Literal["png", "svg"]

DPI = 300
_WIDTH_INCHES, _COLUMNS = 7.09, 6  # two columns of a journal
_BAR_INCHES, _LABEL_INCHES = 0.55, 0.14
_PIXELS = 360
_GREY_OF_MASK = 0.55
# The axes of space that run across, up and through the slices, and the marks on their left and right.
_PLANES = {"axial": ((0, 1, 2), "LR"), "coronal": ((0, 2, 1), "LR"), "sagittal": ((1, 2, 0), "PA")}
_WARM = LinearSegmentedColormap.from_list("warm", ["#ff7f00", "#fffe00"])
_COOL = LinearSegmentedColormap.from_list("cool", ["#00ff80", "#0000ff"])


class _Volume:
    def __init__(self, path: Path, volume: int = 0) -> None:
        image = read_volume(path, volume)
        self.values, self.affine = np.asarray(image.dataobj, np.float64), np.array(image.affine)

    def at(self, points: Values, order: int = 0) -> Values:
        indices = np.moveaxis(apply_affine(np.linalg.inv(self.affine), points), -1, 0)
        values = np.nan_to_num(self.values) if order else self.values
        return map_coordinates(values, indices, order=order, mode="grid-constant", cval=0 if order else np.nan)

    def in_greys(self) -> Self:
        """From 0 to 1. A mean pattern, unlike an anatomy, is negative in places."""
        is_inside = np.nan_to_num(self.values) != 0
        darkest, brightest = np.quantile(self.values[is_inside], [0.005, 0.995]) if is_inside.any() else (0, 1)
        self.values = is_inside * (self.values - min(darkest, 0)) / (brightest - min(darkest, 0) or 1)
        return self

    def positions(self, chosen: NDArray[np.bool_]) -> Values:
        return apply_affine(self.affine, np.argwhere(chosen))


def montage(layer: Layer, choice: MapChoice, background: Path | None, format: Format) -> bytes:
    content = BytesIO()
    montage_figure(layer, choice, background).savefig(content, format=format, dpi=DPI)
    return content.getvalue()


def montage_figure(layer: Layer, choice: MapChoice, background: Path | None) -> Figure:
    """Without a `background`, the map lies on the shape of its mask."""
    (across, up, through), marks = _PLANES[choice.plane]
    overlay, anatomy = _Volume(layer.path, layer.volume), _Volume(background).in_greys() if background else None
    mask = _Volume(layer.mask_path, layer.volume)
    brain = mask.positions(np.isfinite(mask.values) | np.isnan(mask.values).all())
    low, high = _bounds(brain, overlay.affine)
    shown = overlay.positions(_is_shown(overlay.values, layer))
    cuts = _cuts((shown if len(shown) else brain)[:, through], choice.slices, overlay.affine, through)

    n_columns = min(len(cuts), _COLUMNS)
    n_rows, side = -(-len(cuts) // n_columns), _WIDTH_INCHES / max(n_columns, 3)
    step = (high - low)[[across, up]].max() / _PIXELS
    xs, ys = (np.arange(low[axis], high[axis], step) + step / 2 for axis in (across, up))
    height = n_rows * (min(side * len(ys) / len(xs), 1.5 * side) + _LABEL_INCHES) + _BAR_INCHES
    figure = Figure((_WIDTH_INCHES, height), facecolor="white")
    grid = figure.add_gridspec(
        n_rows, n_columns, left=0.01, right=0.99, bottom=_BAR_INCHES / height, top=1 - _LABEL_INCHES / height
    )
    grid.update(wspace=0.04, hspace=0.16)
    for cell, cut in enumerate(cuts):
        points = np.empty((len(ys), len(xs), 3))
        points[..., across], points[..., up], points[..., through] = xs, ys[:, None], cut
        grey = anatomy.at(points, order=1) if anatomy else _GREY_OF_MASK * np.isfinite(mask.at(points))
        pixels = _coloured(overlay.at(points), grey, layer, _colours(choice))
        axes = figure.add_subplot(grid[cell])
        axes.imshow(pixels, origin="lower", extent=(low[across], high[across], low[up], high[up]), interpolation="none")
        _label(axes, f"{'xyz'[through]} = {cut:z.0f} mm".replace("-", "−"), marks)
    _add_colour_bars(figure, layer, _colours(choice), height)
    return figure


def _bounds(points: Values, affine: Values) -> tuple[Values, Values]:
    margin = np.maximum(2 * np.abs(affine[:3, :3]).max(), 0.06 * np.ptp(points, axis=0))
    return points.min(axis=0) - margin, points.max(axis=0) + margin


def _cuts(positions: Values, count: int, affine: Values, through: int) -> Values:
    """Evenly among the levels that have something to show."""
    thickness = np.abs(affine[through, :3]).max()
    levels = np.unique(np.rint((positions - positions[0]) / thickness)) * thickness + positions[0]
    return levels[np.unique(((np.arange(count) + 0.5) * len(levels) / count).astype(int))]


def _is_shown(values: Values, layer: Layer) -> NDArray[np.bool_]:
    # Maps are float32, and a value that equals the threshold must not fall short by its rounding.
    return (np.abs(values) if layer.is_signed else values) >= layer.threshold - 1e-6 * abs(layer.threshold)


def _colours(choice: MapChoice) -> Colormap:
    return _WARM if choice.colours == "warm" else colormaps[choice.colours]


def _scale(layer: Layer) -> Normalize:
    return Normalize(layer.threshold, max(layer.maximum, layer.threshold + 1e-6 * (abs(layer.threshold) or 1)))


def _coloured(values: Values, grey: Values, layer: Layer, colours: Colormap) -> Values:
    pixels, is_shown = np.repeat(grey.clip(0, 1)[..., None], 3, axis=-1), _is_shown(values, layer)
    is_negative = is_shown & (values < 0) & layer.is_signed
    pixels[is_shown] = colours(_scale(layer)(values[is_shown]))[:, :3]
    pixels[is_negative] = _COOL.reversed()(_scale(layer)(-values[is_negative]))[:, :3]
    return pixels


def _label(axes: Axes, title: str, marks: str) -> None:
    axes.set_axis_off()
    axes.set_title(title, fontsize=7, pad=2)
    for x, side, mark in zip((0.02, 0.98), ("left", "right"), marks, strict=True):
        axes.text(x, 0.97, mark, transform=axes.transAxes, color="white", fontsize=7, ha=side, va="top")


def _add_colour_bars(figure: Figure, layer: Layer, colours: Colormap, height: float) -> None:
    scale = _scale(layer)
    bars = [ScalarMappable(scale, colours)]
    if layer.is_signed:
        bars.insert(0, ScalarMappable(Normalize(-scale.inverse(1), -layer.threshold), _COOL))
    for at, bar in enumerate(bars):
        axes = figure.add_axes((0.5 + 0.32 * (at - len(bars) / 2) + 0.02, 0.36 / height, 0.28, 0.09 / height))
        figure.colorbar(bar, axes, orientation="horizontal").ax.tick_params(labelsize=7, length=2, pad=1)
    figure.text(0.5, 0.06 / height, layer.label, ha="center", fontsize=8, parse_math=False)
