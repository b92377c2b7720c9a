"""Controls beside the real score, and each sample by itself."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from natsort import natsorted

from decodelab.phrases import score_text
from decodelab.results.figures.scores import named_axis, value_axis
from decodelab.results.figures.style import BLUE, CLASS_COLOURS, FAINT, GREY, literal, new_figure
from decodelab.results.summary import ControlSummary, Described


def controls_figure(real: Mapping[str, float], controls: list[ControlSummary], measure: Described) -> go.Figure:
    """Bars start at chance."""
    chance, names = measure.chance or 0, [*real, *(control.label for control in controls)]
    scores = np.array([*real.values(), *(control.mean for control in controls)])
    ends = np.array([(score, score) for score in real.values()] + [(each.low, each.high) for each in controls])
    texts = [f"{name}: {score_text(score, measure.unit)}" for name, score in zip(names, scores, strict=True)]
    figure = new_figure(
        height=90 + 34 * len(names),
        margin={"t": 25, "r": 20},
        xaxis=value_axis(measure) | {"range": [0, 102] if measure.unit == "%" and chance > 0 else None},
        yaxis=named_axis(texts, most_letters=60) | {"autorange": "reversed"},
    )
    figure.add_bar(
        x=scores - chance,
        base=chance,
        orientation="h",
        width=0.6,
        marker_color=[BLUE] * len(real) + [GREY] * len(controls),
        hovertext=[literal(text) for text in texts],
        hovertemplate="%{hovertext}<extra></extra>",
    )
    whiskers = {"array": (ends[:, 1] - scores)[len(real) :], "arrayminus": (scores - ends[:, 0])[len(real) :]}
    figure.add_scatter(
        x=scores[len(real) :],
        y=np.arange(len(real), len(names)),
        error_x=whiskers | {"color": GREY, "thickness": 1.5},
        mode="markers",
        marker={"color": GREY, "size": 7},
        hoverinfo="skip",
    )
    line = {"dash": "dash", "color": GREY, "width": 1.5}
    return figure.add_vline(chance, line=line, annotation_text="chance", annotation_position="top")


def samples_figure(samples: pd.DataFrame, column: str, title: str) -> go.Figure:
    """A dot for each sample above its `run`, in the colour of its `class`."""
    runs, classes = natsorted(samples["run"].unique()), list(samples.groupby("class", sort=False))
    figure = new_figure(
        height=320,
        xaxis=named_axis(runs, "Run", 14) | {"range": [-0.5, len(runs) - 0.5]},
        yaxis={"title": {"text": title}, "gridcolor": FAINT, "zeroline": False, "automargin": True},
        showlegend=len(classes) <= len(CLASS_COLOURS),
        legend={"orientation": "h", "y": 1, "yanchor": "bottom"},
    )
    for at, ((name, own), colour) in enumerate(zip(classes, cycle(CLASS_COLOURS))):
        figure.add_scatter(
            x=own["run"].map(runs.index) + 0.6 * ((at + 0.5) / len(classes) - 0.5),
            y=own[column].astype(float),
            name=literal(name, 24),
            mode="markers",
            marker={"color": colour, "opacity": 0.75, "size": 7, "symbol": at % 5},
            hovertext="Sample " + own["sample"] + f", {literal(name)}",
            hovertemplate="%{hovertext}: %{y:.4g}<extra></extra>",
        )
    return figure
