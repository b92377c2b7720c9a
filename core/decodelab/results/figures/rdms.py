"""An RDM as a heat map, as a map of its conditions and as a tree; and figures of models."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import NDArray
from scipy.cluster.hierarchy import dendrogram, linkage
from scipy.spatial.distance import squareform

from decodelab.results.figures.scores import matrix_figure, named_axis
from decodelab.results.figures.style import BLUE, FAINT, GREY, SKY, literal, new_figure
from decodelab.results.subjects.rdms import RegionAcrossSubjects
from decodelab.results.summary import Described
from decodelab.similarity.comparison import Comparison, compare

_MOST_LABELLED_CELLS = 10
_MOST_NAMED_CELLS = 100
_MOST_LABELLED_POINTS = 40


@dataclass(frozen=True)
class Rdm:
    names: list[str]
    distances: NDArray[np.float64]
    """The upper triangle, row by row."""

    @classmethod
    def of(cls, cells: pd.DataFrame) -> Rdm:
        """From a whole triangle in a table with the columns `first`, `second` and `value`."""
        return cls(list(dict.fromkeys([*cells["first"], *cells["second"]])), cells["value"].to_numpy(np.float64))

    @cached_property
    def drawable(self) -> NDArray[np.float64]:
        """With 0 for what is negative, and the mean for what is missing."""
        return np.nan_to_num(self.distances, nan=float(np.nanmean(self.distances))).clip(0)


def heat_map(rdm: Rdm, height: int | None = None) -> go.Figure:
    """The diagonal stays empty. Where some distances are negative, white is 0."""
    n, values = len(rdm.names), squareform(rdm.distances, checks=False)
    np.fill_diagonal(values, np.nan)
    figure = new_figure(
        height=height or int(np.clip(200 + 24 * n, 340, 620)),
        xaxis=named_axis(rdm.names, most_letters=16) | {"constrain": "domain"},
        yaxis=named_axis(rdm.names, most_letters=16)
        | {"constrain": "domain", "autorange": "reversed", "scaleanchor": "x"},
    )
    look: dict[str, object] = (
        {"colorscale": "RdBu_r", "zmid": 0} if (rdm.distances < 0).any() else {"colorscale": "Reds"}
    )
    if n <= _MOST_NAMED_CELLS:
        look |= {"hovertext": [[literal(f"{row}, {column}: ") for column in rdm.names] for row in rdm.names]}
    if n <= _MOST_LABELLED_CELLS and not height:
        texts = [["" if np.isnan(value) else f"{value:.2g}" for value in row] for row in values]
        look |= {"text": texts, "texttemplate": "%{text}"}
    return figure.add_heatmap(
        z=values.astype(np.float32),
        **look,
        colorbar={"thickness": 10},
        hovertemplate="%{hovertext}" * (n <= _MOST_NAMED_CELLS) + "%{z:.4g}<extra></extra>",
        hoverongaps=False,
        xgap=int(n <= 30),
        ygap=int(n <= 30),
    )


def scaling_coordinates(rdm: Rdm) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Classical multidimensional scaling of squared distances: (item, 2), and each axis's share of the spread."""
    centring = np.eye(len(rdm.names)) - 1 / len(rdm.names)
    spreads, axes = np.linalg.eigh(-centring @ squareform(rdm.drawable) @ centring / 2)
    spreads, axes = spreads[::-1].clip(0), axes[:, ::-1]
    return axes[:, :2] * np.sqrt(spreads[:2]), spreads[:2] / (spreads.sum() or 1)


def scaling_figure(rdm: Rdm) -> go.Figure:
    points, shares = scaling_coordinates(rdm)
    axis = {"showticklabels": False, "gridcolor": FAINT, "zeroline": False, "automargin": True}
    across, up = (axis | {"title": {"text": f"Dimension {at} ({share:.0%})"}} for at, share in enumerate(shares, 1))
    return new_figure(height=380, xaxis=across, yaxis=up | {"scaleanchor": "x"}, margin={"t": 25, "r": 40}).add_scatter(
        x=points[:, 0],
        y=points[:, 1],
        mode="markers+text" if len(points) <= _MOST_LABELLED_POINTS else "markers",
        marker={"color": BLUE, "size": 9},
        text=[literal(name, 24) for name in rdm.names],
        textposition="top center",
        cliponaxis=False,
        hovertemplate="%{text}<extra></extra>",
    )


def dendrogram_figure(rdm: Rdm) -> go.Figure:
    tree = dendrogram(linkage(rdm.drawable, "average"), no_plot=True)
    names = [rdm.names[leaf] for leaf in tree["leaves"]]
    figure = new_figure(
        height=380,
        xaxis=named_axis(names, most_letters=16) | {"range": [-0.5, len(names) - 0.5]},
        yaxis={"title": {"text": "Distance"}, "gridcolor": FAINT, "zeroline": False, "automargin": True},
    )
    # SciPy puts the leaves at 5, 15, 25, …
    x, y = ([each for link in links for each in (*link, np.nan)] for links in (tree["icoord"], tree["dcoord"]))
    return figure.add_scatter(x=(np.array(x) - 5) / 10, y=y, mode="lines", line={"color": GREY}, hoverinfo="skip")


def fits_figure(group: RegionAcrossSubjects, label: str) -> go.Figure:
    """Each model's mean fit as a bar, subjects as dots, and the noise ceiling as a band."""
    n_subjects, n_models = group.fits.shape
    figure = new_figure(
        height=380,
        margin={"t": 25},
        xaxis=named_axis(group.models) | {"range": [-0.6, n_models - 0.4]},
        yaxis={"title": {"text": label}, "gridcolor": FAINT, "zerolinecolor": GREY, "automargin": True},
    )
    figure.add_bar(
        y=group.fits.mean(axis=0),
        width=min(0.7, 0.2 * n_models),
        marker_color=SKY,
        hovertemplate="Mean: %{y:.3f}<extra></extra>",
    )
    spread = np.linspace(-1, 1, n_subjects)[:, None] * min(0.2, 0.06 * n_models)
    figure.add_scatter(
        x=(np.arange(n_models) + spread).ravel(),
        y=group.fits.ravel(),
        mode="markers",
        marker={"color": BLUE, "size": 7},
        hovertext=[literal(name) for name in group.subjects for _ in group.models],
        hovertemplate="%{hovertext}: %{y:.3f}<extra></extra>",
    )
    if group.ceiling and np.isfinite(group.ceiling).all():
        text = "noise ceiling: {:.2f} to {:.2f}".format(*group.ceiling)
        figure.add_hrect(*group.ceiling, fillcolor=FAINT, line_width=0, layer="below", annotation_text=text)
    return figure


def correlations_figure(names: list[str], models: NDArray[np.float64], comparison: Comparison) -> go.Figure:
    """Of (model, cell) with each other, by the comparison that is used for fits, or by Pearson's."""
    values = compare(models, models, "pearson" if comparison == "regression" else comparison)
    cells = pd.DataFrame({"row": np.repeat(names, len(names)), "column": np.tile(names, len(names))})
    described = Described(name="", label="", help="", unit="", chance=0)
    return matrix_figure(cells.assign(value=values.ravel()), described, ("", "")).update_traces(zmin=-1, zmax=1)
