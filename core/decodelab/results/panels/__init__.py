"""Figures with their titles and help, made from a result for the page and for the report alike."""

from dataclasses import dataclass

import plotly.graph_objects as go

from decodelab.results.maps import Position

type Place = int | Position
"""A named region's position in the summary, or a position in the brain."""


@dataclass(frozen=True)
class Panel:
    title: str
    help: str
    figure: go.Figure
    is_of_one_region: bool = True
