"""The design matrix of a run's GLM."""

import pandas as pd
import plotly.graph_objects as go

from decodelab.results.figures.scores import named_axis
from decodelab.results.figures.style import new_figure


def regressors_figure(design: pd.DataFrame) -> go.Figure:
    names = [str(name) for name in design.columns]
    figure = new_figure(
        height=420,
        xaxis=named_axis(names, most_letters=18) | {"side": "top", "tickangle": -50},
        yaxis={
            "title": {"text": "Volume"},
            "autorange": "reversed",
            "automargin": True,
            "showgrid": False,
            "zeroline": False,
        },
    )
    values = design.to_numpy()
    scaled = values / abs(values).max(axis=0).clip(1e-12)
    return figure.add_heatmap(
        z=scaled.round(3),
        zmin=-1,
        zmax=1,
        colorscale="gray",
        showscale=False,
        hoverinfo="skip",
    )
