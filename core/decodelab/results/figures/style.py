"""What the figures share."""

from html import escape
from typing import Any

import plotly.graph_objects as go

# Okabe and Ito's and Paul Tol's colours, which colour-blind readers can tell apart.
BLUE, SKY, ORANGE, GREY = "#0072b2", "#a6cee9", "#e69f00", "#8b949e"
CLASS_COLOURS = ["#5b4fc4", "#117733", "#aa4499", "#44aa99", "#882255", "#999933", "#cc6677", "#0077bb", "#663300"]
FAINT = "rgba(139, 148, 158, 0.2)"


def new_figure(height: int, **layout: Any) -> go.Figure:
    figure = go.Figure(layout={"template": "none", "height": height, "dragmode": False, "showlegend": False})
    return figure.update_layout(margin={"l": 10, "r": 10, "t": 10, "b": 10}).update_layout(layout)


def literal(text: object, most: int = 200) -> str:
    """Plotly reads tags such as <b> and <a> in labels. A user's text must stay text."""
    words = str(text)
    return escape(words if len(words) <= most else words[: most - 1] + "…", quote=False)


def steps(colours: list[str]) -> dict[str, Any]:
    """Heat map settings that give the value k the k-th colour."""
    scale = [[(k + edge) / len(colours), colour] for k, colour in enumerate(colours) for edge in (0, 1)]
    return {"colorscale": scale, "zmin": -0.5, "zmax": len(colours) - 0.5, "showscale": False}
