"""Bars and matrices of scores."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from decodelab.results.figures.style import BLUE, FAINT, GREY, literal, new_figure
from decodelab.results.summary import Described

_MOST_LABELLED = 16


def value_axis(measure: Described) -> dict[str, Any]:
    title = literal(measure.label_with_unit)
    return {"title": {"text": title}, "gridcolor": FAINT, "zeroline": False, "automargin": True}


def named_axis(names: Sequence[str], title: str = "", most_letters: int = 28) -> dict[str, Any]:
    """Over positions, so that names which are equal once shortened keep a place each."""
    every = -(-len(names) // 40)
    return {
        "tickvals": list(range(len(names)))[::every],
        "ticktext": [literal(name, most_letters) for name in names][::every],
        "title": {"text": literal(title)},
        "automargin": True,
        "showgrid": False,
        "zeroline": False,
    }


def mark_level(figure: go.Figure, level: float, name: str = "") -> go.Figure:
    line = {"dash": "dash", "color": GREY, "width": 1.5}
    return figure.add_hline(level, line=line, annotation_text=name, annotation_position="right")


def bars_figure(
    names: Sequence[str],
    values: Sequence[float | None],
    measure: Described,
    *,
    muted: Sequence[bool] = (),
    title: str = "",
) -> go.Figure:
    """Bars start at chance. `muted` ones are references."""
    chance, scores = measure.chance or 0, np.array(values, float)
    is_share = measure.unit == "%" and chance > 0
    texts = ["undefined" if np.isnan(score) else f"{score:.{3 if abs(score) < 1000 else 6}g}" for score in scores]
    figure = new_figure(
        height=340,
        margin={"r": 55, "t": 20},
        xaxis=named_axis(names, title) | {"range": [-0.6, len(names) - 0.4]},
        yaxis=value_axis(measure) | {"range": [0, 104] if is_share else None},
    )
    figure.add_bar(
        y=np.nan_to_num(scores - chance),
        base=chance,
        width=min(0.7, 0.15 * len(names)),
        marker_color=[GREY if is_muted else BLUE for is_muted in muted] or BLUE,
        text=texts,
        hovertext=[literal(name) for name in names],
        textposition="outside" if len(names) <= _MOST_LABELLED else "none",
        cliponaxis=False,
        hovertemplate=f"%{{hovertext}}: %{{text}}{literal(measure.unit)}<extra></extra>",
    )
    return figure if measure.chance is None else mark_level(figure, chance, "chance")


def matrix_figure(cells: pd.DataFrame, measure: Described, titles: tuple[str, str]) -> go.Figure:
    """`cells` has a column for the rows, one for the columns, and `value`."""
    (row_codes, rows), (column_codes, columns) = (pd.factorize(cells[name]) for name in cells.columns[:2])
    values = np.full((len(rows), len(columns)), np.nan)
    values[row_codes, column_codes] = cells["value"]
    figure = new_figure(
        height=int(np.clip(200 + 30 * len(rows), 340, 700)),
        xaxis=named_axis(list(columns), titles[1], 20) | {"constrain": "domain"},
        yaxis=named_axis(list(rows), titles[0], 20)
        | {"constrain": "domain", "autorange": "reversed", "scaleanchor": "x"},
    )
    if measure.chance is not None:
        scale = {"colorscale": "RdBu_r", "zmid": measure.chance}
    else:
        scale = {"colorscale": "Blues"} | ({"zmin": 0, "zmax": 100} if measure.unit == "%" else {})
    is_labelled = max(values.shape) <= _MOST_LABELLED
    return figure.add_heatmap(
        z=values,
        **scale,
        colorbar={"title": {"text": literal(measure.unit)}, "thickness": 12},
        text=[
            ["" if np.isnan(value) else f"{value:.{0 if measure.unit == '%' else 2}f}" for value in row]
            for row in values
        ],
        texttemplate="%{text}" if is_labelled else None,
        hovertext=[
            [literal(f"{titles[0]} {row}, {titles[1].lower()} {column}".strip()) for column in columns] for row in rows
        ],
        hovertemplate=f"%{{hovertext}}: %{{z:.4g}}{literal(measure.unit)}<extra></extra>",
        hoverongaps=False,
        xgap=1,
        ygap=1,
    )
