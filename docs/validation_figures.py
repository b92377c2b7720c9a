"""Draws the figures of validation.md and prints its numbers: `uv run python -m docs.validation_figures`."""

from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.stats import sem

from tests.support.data import REAL_DATA
from tests.validation import simulations
from tests.validation.simulations import BRAIN, LETTER_SLICE, LETTERS, N_LETTER_VOXELS_IN_SPHERE

IMAGES = Path(__file__).with_name("images")
N_REPEATS = 100
REGION_SIZES = [1, 3, 10, 30, 100, 300, 1000]
MODELS = {
    "Linear SVM": {"kind": "svm"},
    "RBF SVM": {"kind": "svm", "kernel": "rbf"},
    "Naive Bayes": {"kind": "naive_bayes"},
}
MARKERS = ["o", "s", "^"]


def draw_searchlight(data, folder):
    accuracy = simulations.searchlight(data, folder)
    offsets = range(-2, 3)
    figure, panels = plt.subplots(1, len(offsets), figsize=(11, 2.6), sharey=True)
    for panel, offset in zip(panels, offsets, strict=True):
        title = f"Slice {LETTER_SLICE + offset + 1}"
        image = show_slice(panel, accuracy, title, LETTER_SLICE + offset, cmap="RdBu_r", vmin=0, vmax=100)
        print(f"{title}, at the letters: {accuracy[np.roll(LETTERS, offset, axis=2)].mean():.1f}%")
    figure.colorbar(image, ax=panels, label="Accuracy (%)")
    save(figure, "searchlight")
    elsewhere = accuracy[BRAIN & (N_LETTER_VOXELS_IN_SPHERE == 0)]
    print(f"{len(elsewhere):,} spheres without signal: {elsewhere.mean():.1f}%, SD {elsewhere.std():.1f}")


def draw_whole_brain(volumes, data, folder):
    difference = np.where(BRAIN, simulations.difference_of_means(volumes), np.nan)
    accuracy, weights = simulations.whole_brain(data, folder / "all")
    accuracy_after, percent_kept, chosen_sizes = simulations.elimination(data, folder / "elimination")
    figure, panels = plt.subplots(1, 3, figsize=(11, 3.2), sharey=True)
    signed_maps = [(difference, "Difference of means", "a − b"), (1000 * weights, "SVM weights", "Weight × 1,000")]
    for panel, (values, title, unit) in zip(panels[:2], signed_maps, strict=True):
        limit = np.nanmax(abs(values))
        figure.colorbar(show_slice(panel, values, title, cmap="RdBu_r", vmin=-limit, vmax=limit), label=unit)
    image = show_slice(panels[2], percent_kept, "Kept by elimination", cmap="Blues", vmin=0, vmax=100)
    panels[2].contour(np.kron(LETTERS[..., LETTER_SLICE].T, np.ones((8, 8))), [0.5], **outline_style())
    figure.colorbar(image, label="Folds (%)")
    save(figure, "weights")
    correlation = np.corrcoef(weights[BRAIN], difference[BRAIN])[0, 1]
    print(f"Whole brain: {accuracy:.1f}%; weights against the difference of means: r = {correlation:.3f}")
    share = percent_kept[LETTERS].sum() / percent_kept[BRAIN].sum()
    print(f"Elimination: {accuracy_after:.1f}%; sizes {chosen_sizes}; {share:.1%} of kept voxels hold signal")


def draw_two_rois(folder):
    accuracy = simulations.two_rois(simulations.fading_patterns(N_REPEATS), folder)
    curves = {f"{n * simulations.THIRD} voxels": accuracy[..., n - 1] for n in (1, 2)}
    figure, panel = plt.subplots(figsize=(5.5, 3.4))
    show_curves(panel, simulations.SIGNAL_SDS, curves, null=50)
    panel.set(xlabel="SD of the signal", ylabel="Accuracy (%)")
    panel.invert_xaxis()
    save(figure, "rois")


def draw_unequal_variance(folder):
    patterns = simulations.unequal_variance_patterns(N_REPEATS, REGION_SIZES)
    curves = {
        name: simulations.accuracy_by_size(patterns, REGION_SIZES, folder / name, model=model)
        for name, model in MODELS.items()
    }
    distances = simulations.crossnobis_by_size(patterns, REGION_SIZES, folder / "crossnobis")
    figure, panels = plt.subplots(1, 2, figsize=(10, 3.4))
    show_curves(panels[0], REGION_SIZES, curves, null=50)
    show_curves(panels[1], REGION_SIZES, {"Crossnobis": distances}, null=0, decimals=4)
    for panel, quantity in zip(panels, ["Accuracy (%)", "Distance"], strict=True):
        panel.set(xscale="log", xlabel="Voxels in the region", ylabel=quantity)
        panel.set_xticks(REGION_SIZES, [f"{size:,}" for size in REGION_SIZES])
    save(figure, "variance")


def draw_correlated_noise(folder):
    weights, pattern = simulations.weights_and_pattern(simulations.correlated_noise_patterns(), folder)
    voxels = pd.DataFrame({"SVM weight": weights, "Activation pattern": pattern}, index=np.arange(len(weights)) + 1)
    kinds = voxels.groupby(simulations.VOXEL_KINDS, sort=False)
    figure, panels = plt.subplots(1, 2, figsize=(10, 3.4))
    for panel, quantity in zip(panels, voxels, strict=True):
        for kind, values in kinds[quantity]:
            panel.bar(values.index, values, label=kind.capitalize())
        panel.axhline(0, color="black", linewidth=0.8)
        panel.set(xlabel="Voxel", ylabel=quantity, xticks=[1, 8, 16, 24])
    panels[1].legend()
    save(figure, "pattern")
    print(kinds.mean().round(2))


def draw_haxby(source, folder):
    percent = simulations.haxby_confusions(source, folder)
    figure, panel = plt.subplots(figsize=(6, 4.8))
    figure.colorbar(panel.imshow(percent, cmap="Blues", vmin=0, vmax=100), label="Share of the true category (%)")
    for (row, column), value in np.ndenumerate(percent):
        panel.text(column, row, f"{value:.0f}", ha="center", va="center", color="white" if value > 60 else "black")
    panel.set_xticks(range(len(percent)), percent.columns, rotation=45, ha="right")
    panel.set_yticks(range(len(percent)), percent.index)
    panel.set(xlabel="Predicted", ylabel="True")
    save(figure, "haxby")
    print(f"Haxby: {np.diag(percent).mean():.1f}%", percent.round().astype(int), sep="\n")


def show_slice(panel, values, title, index=LETTER_SLICE, **style):
    panel.set(title=title, xlabel="x (voxels)", ylabel="y (voxels)", facecolor="0.75")
    panel.label_outer()
    return panel.imshow(values[..., index].T, origin="lower", interpolation="nearest", **style)


def outline_style():
    edges = (-0.5, BRAIN.shape[0] - 0.5, -0.5, BRAIN.shape[1] - 0.5)
    return {"extent": edges, "origin": "lower", "colors": "0.4", "linewidths": 0.5}


def show_curves(panel, positions, curves, null, decimals=1):
    """Each curve has a row for each repeat. Draws the means with their 95% intervals, and prints them."""
    for (name, values), marker in zip(curves.items(), MARKERS, strict=False):
        panel.errorbar(positions, values.mean(axis=0), 1.96 * sem(values), marker=marker, capsize=3, label=name)
    panel.axhline(null, color="0.4", linestyle="--", linewidth=0.8)
    panel.legend()
    print(pd.DataFrame({name: values.mean(axis=0) for name, values in curves.items()}, positions).T.round(decimals))


def save(figure, name):
    figure.savefig(IMAGES / f"validation-{name}.png", dpi=100, pil_kwargs={"optimize": True})
    plt.close(figure)


def main(folder):
    okabe_ito = plt.cycler(color=["#0072B2", "#E69F00", "#009E73"])
    plt.rcParams.update({"axes.prop_cycle": okabe_ito, "figure.constrained_layout.use": True})
    volumes = simulations.letter_volumes()
    data = simulations.write_volumes(folder, volumes)
    print(f"{BRAIN.sum():,} voxels, of which {LETTERS.sum()} hold signal")
    draw_searchlight(data, folder / "searchlight")
    draw_whole_brain(volumes, data, folder / "whole-brain")
    draw_two_rois(folder / "rois")
    draw_unequal_variance(folder / "variance")
    draw_correlated_noise(folder / "pattern")
    if (haxby := REAL_DATA / "haxby_slice").exists():
        draw_haxby(haxby, folder / "haxby")
    else:
        print("Haxby's figure stays as it is: DECODELAB_TEST_DATA names no folder that holds haxby_slice.")


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(temporary))
