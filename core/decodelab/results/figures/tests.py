"""Null distributions, and subjects' scores as dots."""

from itertools import cycle

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import NDArray
from scipy.special import stdtrit

from decodelab.results.figures.scores import mark_level, named_axis, value_axis
from decodelab.results.figures.style import BLUE, CLASS_COLOURS, FAINT, GREY, ORANGE, SKY, literal, new_figure
from decodelab.results.summary import Described

_MOST_BINS = 40


def null_figure(values: NDArray[np.floating], label: str) -> go.Figure:
    """The first of `values` is the true one. Scores that come in few, wide steps get a bar each."""
    defined = values[np.isfinite(values)].astype(np.float64)
    centres: NDArray[np.floating]
    centres, counts = np.unique(defined.astype(np.float32).round(5), return_counts=True)
    if len(centres) > 1 and np.ptp(centres) > _MOST_BINS * np.diff(centres).min():
        counts, edges = np.histogram(defined, _MOST_BINS)
        centres = (edges[1:] + edges[:-1]) / 2
    axis = {"gridcolor": FAINT, "zeroline": False, "automargin": True}
    figure = new_figure(
        height=300,
        margin={"t": 25, "r": 30},
        bargap=0.08,
        xaxis=axis | {"title": {"text": literal(label)}, "showgrid": False},
        yaxis=axis | {"title": {"text": "Labellings"}},
    )
    figure.add_bar(x=centres, y=counts, marker_color=SKY, hovertemplate="%{y} at %{x:.4g}<extra></extra>")
    return figure.add_vline(
        float(values[0]), line={"color": ORANGE, "width": 2.5}, annotation_text="true", annotation_position="top"
    )


def subjects_figure(scores: pd.DataFrame, measure: Described) -> go.Figure:
    """A dot for each `subject` in each `region`, with their mean and its 95% interval. Any `group` gets a colour."""
    regions = list(dict.fromkeys(scores["region"]))
    groups = list(scores.groupby("group", sort=False)) if "group" in scores else [("", scores)]
    figure = new_figure(
        height=360,
        margin={"r": 55, "t": 20},
        xaxis=named_axis(regions) | {"range": [-0.6, len(regions) - 0.4]},
        yaxis=value_axis(measure),
        showlegend=len(groups) > 1,
        legend={"orientation": "h", "y": 1.12},
    )
    width = 0.7 / len(groups)
    for at, ((name, own), colour) in enumerate(zip(groups, cycle(CLASS_COLOURS if len(groups) > 1 else [BLUE]))):
        middle, by_region = (at + 0.5) * width - 0.35, own.dropna(subset="value").groupby("region", sort=False)["value"]
        across = pd.factorize(own["subject"])[0] / own["subject"].nunique()
        figure.add_scatter(
            x=own["region"].map(regions.index) + middle + width * (0.45 * across - 0.4),
            y=own["value"],
            name=literal(name, 24),
            mode="markers",
            marker={"color": colour, "opacity": 0.7, "size": 7},
            hovertext=own["subject"].map(literal),
            hovertemplate="%{hovertext}: %{y:.4g}<extra></extra>",
        )
        means = by_region.mean()
        figure.add_scatter(
            x=means.index.map(regions.index) + middle + 0.2 * width,
            y=means,
            error_y={"array": by_region.sem() * stdtrit(by_region.size() - 1, 0.975), "color": colour, "width": 5},
            mode="markers",
            marker={"color": colour, "size": 11, "symbol": "diamond"},
            showlegend=False,
            hovertemplate="Mean: %{y:.4g}<extra></extra>",
        )
    return figure if measure.chance is None else mark_level(figure, measure.chance, "chance" * bool(measure.chance))


def covariate_figure(scores: pd.DataFrame, measure: Described) -> go.Figure:
    x = scores["covariate"].astype(float)
    axis = {"title": {"text": "Covariate"}, "gridcolor": FAINT, "zeroline": False, "automargin": True}
    figure = new_figure(height=340, xaxis=axis, yaxis=value_axis(measure))
    figure.add_scatter(
        x=x,
        y=scores["value"],
        mode="markers",
        marker={"color": BLUE, "size": 8},
        hovertext=scores["subject"].map(literal),
        hovertemplate="%{hovertext}: %{y:.4g}<extra></extra>",
    )
    ends = [x.min(), x.max()]
    line = np.polyval(np.polyfit(x, scores["value"].fillna(0), 1), ends)
    return figure.add_scatter(x=ends, y=line, mode="lines", line={"color": GREY}, hoverinfo="skip")
