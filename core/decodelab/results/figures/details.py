"""The figure of a measure that has several values in a region, from the table of its cells and `value`."""

from itertools import cycle

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from decodelab.results.figures.scores import bars_figure, mark_level, matrix_figure, named_axis, value_axis
from decodelab.results.figures.style import BLUE, CLASS_COLOURS, FAINT, GREY, literal, new_figure
from decodelab.results.summary import DetailSummary

_DIAGONAL = {"mode": "lines", "line": {"dash": "dash", "color": GREY, "width": 1.5}, "hoverinfo": "skip"}


def detail_figure(cells: pd.DataFrame, measure: DetailSummary) -> go.Figure:
    draw = {"bars": _bars, "matrix": _matrix, "roc": _roc, "strips": _strips, "scatter": _scatter, "table": _table}
    return draw[measure.plot](cells, measure)


def _bars(cells: pd.DataFrame, measure: DetailSummary) -> go.Figure:
    keys = cells.drop(columns="value")
    names = keys.agg(", ".join, axis=1).tolist()
    return bars_figure(names, cells["value"].tolist(), measure, title=", ".join(keys.columns).capitalize())


def _matrix(cells: pd.DataFrame, measure: DetailSummary) -> go.Figure:
    return matrix_figure(cells, measure, (cells.columns[0].capitalize(), cells.columns[1].capitalize()))


def _roc(cells: pd.DataFrame, _measure: DetailSummary) -> go.Figure:
    figure = _square("False alarms (%)", "Hits (%)", [-2, 102])
    return figure.add_scatter(
        x=[0, *cells["false_alarms"].astype(float)],
        y=[0, *cells["value"]],
        mode="lines",
        line={"color": BLUE, "shape": "hv", "width": 2.5},
        hovertemplate="%{y:.1f}% hits at %{x}% false alarms<extra></extra>",
    )


def _scatter(cells: pd.DataFrame, _measure: DetailSummary) -> go.Figure:
    true = cells["true"].astype(float)
    both = pd.concat([true, cells["value"]])
    padding = 0.05 * (both.max() - both.min())
    figure = _square("True", "Predicted", [both.min() - padding, both.max() + padding])
    return figure.add_scatter(
        x=true,
        y=cells["value"],
        mode="markers",
        marker={"color": BLUE, "opacity": 0.7, "size": 7},
        hovertext=_samples(cells),
        hovertemplate="%{hovertext}: %{y:.4g} for %{x:.4g}<extra></extra>",
    )


def _strips(cells: pd.DataFrame, measure: DetailSummary) -> go.Figure:
    """A dot for each test sample, above its true class. With a column `class`, a colour for each of those."""
    has_series = "class" in cells
    series = list(cells.groupby("class", sort=False)) if has_series else [("", cells)]
    classes = list(dict.fromkeys([*cells.get("class", []), *cells["true"]]))
    figure = new_figure(
        height=340,
        xaxis=named_axis(classes, "True class") | {"range": [-0.5, len(classes) - 0.5]},
        yaxis=value_axis(measure),
        showlegend=has_series,
    )
    for number, ((name, own), colour) in enumerate(zip(series, cycle(CLASS_COLOURS if has_series else [BLUE]))):
        across = (number + 0.2 + 0.6 * np.random.default_rng(0).random(len(own))) / len(series) - 0.5
        figure.add_scatter(
            x=own["true"].map(classes.index) + 0.7 * across,
            y=own["value"],
            name=literal(name, 24),
            mode="markers",
            marker={"color": colour, "opacity": 0.7, "size": 7},
            hovertext=_samples(own),
            hovertemplate=f"%{{hovertext}}: %{{y:.4g}}{literal(measure.unit)}<extra></extra>",
        )
    return figure if has_series else mark_level(figure, 0)


def _table(cells: pd.DataFrame, _measure: DetailSummary) -> go.Figure:
    """Settings by folds. Darker is a larger value of that setting."""
    values = cells.pivot(index="setting", columns="fold", values="value").loc[
        cells["setting"].unique(), cells["fold"].unique()
    ]
    ranks = values.rank(axis=1, method="dense")
    figure = new_figure(
        height=90 + 44 * len(values),
        xaxis=named_axis(list(values.columns), "Fold"),
        yaxis=named_axis(list(values.index)) | {"autorange": "reversed"},
    )
    return figure.add_heatmap(
        z=ranks.div(ranks.max(axis=1) + 1, axis=0),
        zmin=0,
        zmax=1.4,
        colorscale="Blues",
        showscale=False,
        text=values.map("{:g}".format),
        texttemplate="%{text}" if values.shape[1] <= 20 else None,
        hovertemplate="%{text}<extra></extra>",
        xgap=2,
        ygap=2,
    )


def _square(across: str, up: str, limits: list[float]) -> go.Figure:
    axis = {"range": limits, "gridcolor": FAINT, "zeroline": False, "automargin": True, "constrain": "domain"}
    figure = new_figure(
        height=340, xaxis=axis | {"title": {"text": across}}, yaxis=axis | {"title": {"text": up}, "scaleanchor": "x"}
    )
    return figure.add_scatter(x=limits, y=limits, **_DIAGONAL)


def _samples(cells: pd.DataFrame) -> pd.Series[str]:
    return "Sample " + cells["sample"] + ", fold " + cells["fold"]
