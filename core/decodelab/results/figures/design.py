"""The design inspector: samples by folds, beside strips for run and class."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, groupby, islice
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from natsort import natsorted
from numpy.typing import NDArray

from decodelab.design.contexts import set_name
from decodelab.design.design import Design, Fold, samples_of
from decodelab.results.figures.style import CLASS_COLOURS, FAINT, GREY, ORANGE, SKY, literal, new_figure, steps

_ROLES = {"Unused": FAINT, "Train": SKY, "Test": ORANGE, "Both": "#c1121f"}
_MOST_CELLS = 300_000
_MOST_FOLDS = 1_000
_MOST_LABELLED_ROWS = 32
_MOST_COUNTED_FOLDS = 16
_MOST_LABELLED_SETS = 8
_MOST_OUTLINED_SETS = 100


@dataclass(frozen=True)
class _Column:
    design: Design
    position: int

    @property
    def fold(self) -> Fold:
        return self.design.folds[self.position]

    @property
    def set_name(self) -> str:
        return set_name(self.design.name, self.fold.set.name)


def design_figure(designs: list[Design], table: pd.DataFrame, context_column: str | None = None) -> go.Figure:
    """`table` has the samples by their numbers. The first trace is the matrix: 0 is unused, 1 train and 2 test.

    `layout.meta` has what the page needs to edit it: each row's sample, each column's set, and the number of folds,
    of which a very large design shows only the first.
    """
    samples = table.loc[samples_of(designs)]
    runs = pd.Categorical(samples["run"], natsorted(samples["run"].unique().tolist()))
    order = np.argsort(runs.codes, kind="stable")
    sample_of_row, run_codes = samples.index.to_numpy()[order], runs.codes[order]
    n_rows, n_folds = len(samples), sum(design.n_folds for design in designs)
    all_columns = (_Column(design, position) for design in designs for position in range(design.n_folds))
    columns = list(islice(all_columns, min(_MOST_FOLDS, _MOST_CELLS // n_rows)))

    roles = np.zeros((sample_of_row.max() + 1, len(columns)), np.uint8)
    for number, column in enumerate(columns):
        roles[column.design.samples, number] = column.fold.train + 2 * column.fold.test
    roles = roles[sample_of_row]
    # The hover text is made of the axes' categories, since a text for each cell would be slow for large designs.
    rows = [*map(_describe_sample, sample_of_row, table.loc[sample_of_row].to_dict("records"), strict=True)]
    folds = [_describe_fold(column) for column in columns]
    gaps = {"xgap": 2 * (len(columns) <= 40), "ygap": int(n_rows <= 100)}

    sets = [{"set": column.set_name, "reference": column.fold.set.is_reference} for column in columns]
    figure = new_figure(
        height=int(np.clip(110 + 15 * n_rows, 280, 480)),
        meta={"samples": sample_of_row.tolist(), "folds": sets, "n_folds": n_folds},
        showlegend=True,
        legend={
            "orientation": "h",
            "y": 0,
            "yref": "container",
            "yanchor": "bottom",
            "itemclick": False,
            "itemdoubleclick": False,
        },
    )
    hover = "%{y}<br><br>%{x}<extra></extra>"
    figure.add_heatmap(z=roles, x=folds, y=rows, hovertemplate=hover, **steps(list(_ROLES.values())), **gaps)
    strip = {"y": rows, "hovertemplate": "%{y}<extra></extra>", "ygap": gaps["ygap"]}
    figure.add_heatmap(z=run_codes[:, None] % 2, x=["Run"], xaxis="x2", **strip, **steps([FAINT, GREY]))
    labels, label_keys = _label_strip(designs, table, sample_of_row, context_column)
    figure.add_heatmap(xaxis="x3", **strip, **labels)

    role_keys = [(role, colour) for code, (role, colour) in enumerate(_ROLES.items()) if code in roles]
    for name, colour in [*role_keys, *label_keys]:
        marker = {"symbol": "square", "size": 11, "color": colour}
        figure.add_scatter(x=[None], y=[None], mode="markers", marker=marker, name=literal(name, 24))

    axis = {
        "type": "category",
        "side": "top",
        "showgrid": False,
        "fixedrange": True,
        "automargin": True,
        "tickangle": 0,
    }
    every, every_run = -(-len(columns) // 20), -(-len(runs.categories) // 20)
    is_counted = len(columns) <= _MOST_COUNTED_FOLDS
    middles = [np.flatnonzero(run_codes == code).mean() for code in range(len(runs.categories))]
    title = (
        "Fold" + " (training | test samples)" * is_counted + f" (the first of {n_folds:,})" * (len(columns) < n_folds)
    )
    return figure.update_layout(
        **_set_marks(columns),
        xaxis=axis
        | {
            "domain": [0.19, 1],
            "range": [-0.5, len(columns) - 0.5],
            "tickvals": folds[::every],
            "ticktext": [_fold_tick(column.fold, is_counted) for column in columns[::every]],
            "title": {"text": title},
        },
        xaxis2=axis | {"domain": [0, 0.035], "anchor": "y"},
        xaxis3=axis | {"domain": [0.042, 0.18], "anchor": "y"},
        yaxis=axis
        | {
            "side": "left",
            "anchor": "x2",
            "range": [n_rows - 0.5, -0.5],
            "tickvals": middles[::every_run],
            "ticktext": [literal(run, 12) for run in runs.categories[::every_run]],
        },
    )


def _label_strip(
    designs: list[Design], table: pd.DataFrame, rows: NDArray[np.intp], context_column: str | None
) -> tuple[dict[str, Any], list[tuple[str, str]]]:
    """The strip's heat map and its legend: targets, classes, or conditions if comparisons class them apart."""
    first = designs[0]
    if first.target:
        values = pd.Series(first.labels, first.samples).reindex(rows).to_numpy()
        look = {"z": values[:, None], "x": [literal(first.target, 14)], "colorscale": "Viridis", "showscale": False}
        return look | (
            {"texttemplate": "%{z:.3g}", "textfont": {"size": 10}} if len(rows) <= _MOST_LABELLED_ROWS else {}
        ), []

    classed = pd.concat(pd.Series(np.array(design.classes)[design.labels], design.samples) for design in designs)
    by_sample = classed.groupby(level=0)
    if by_sample.nunique().max() == 1:
        heading, names = "Class", list(dict.fromkeys(name for design in designs for name in design.classes))
        labels = pd.Categorical(by_sample.first().reindex(rows), names)
    else:
        heading, labels = "Condition", pd.Categorical(table.loc[rows, "condition"])
    colours = list(islice(cycle(CLASS_COLOURS), len(labels.categories)))
    look = {"z": labels.codes[:, None], "x": [heading], **steps(colours)}
    if len(rows) <= _MOST_LABELLED_ROWS:
        names = list(labels)
        if context_column in table:
            contexts = table.loc[rows, str(context_column)]
            names = [f"{name}, {context}" for name, context in zip(names, contexts, strict=True)]
            names = list(contexts) if context_column == "condition" else names
        texts = [[literal(name, 16)] for name in names]
        look |= {"text": texts, "texttemplate": "%{text}", "textfont": {"size": 10, "color": "white"}}
    return look, list(zip(labels.categories, colours, strict=True)) if len(colours) <= len(CLASS_COLOURS) else []


def _set_marks(columns: list[_Column]) -> dict[str, Any]:
    """A line between sets, and their names below them."""
    spans = list(_set_spans(columns))
    line = {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "line": {"color": "#6e7681", "width": 2}}
    note = {"yref": "paper", "y": 0, "yanchor": "top", "showarrow": False, "font": {"size": 11}}
    is_labelled = len(spans) <= _MOST_LABELLED_SETS and any(name for name, _, _ in spans)
    return {
        "shapes": [
            line | {"x0": start - 0.5, "x1": start - 0.5}
            for _, start, _ in spans[1:]
            if len(spans) <= _MOST_OUTLINED_SETS
        ],
        "annotations": [
            note | {"x": (start + stop - 1) / 2, "text": literal(name, max(4, 90 * (stop - start) // len(columns)))}
            for name, start, stop in spans
            if is_labelled and name
        ],
        "margin": {"b": 54 if is_labelled else 34},
    }


def _set_spans(columns: list[_Column]) -> Iterator[tuple[str, int, int]]:
    for name, group in groupby(enumerate(columns), lambda entry: entry[1].set_name):
        numbers = [number for number, _ in group]
        yield name, numbers[0], numbers[-1] + 1


def _describe_sample(row: int, sample: dict[Any, Any]) -> str:
    volume = f", volume {sample['volume']}" if "volume" in sample else ""
    others = (f"{name}: {cell}" for name, cell in sample.items() if name not in ("condition", "run", "file", "volume"))
    lines = [
        f"Sample {row}: {sample['condition']}, run {sample['run']}",
        f"{sample['file']}{volume}",
        *islice(others, 5),
    ]
    return "<br>".join(map(literal, lines))


def _describe_fold(column: _Column) -> str:
    design, fold = column.design, column.fold
    names = design.classes or ["Samples"]
    counts = zip(names, design.train_counts[column.position], design.test_counts[column.position], strict=True)
    lines = [f"{name[:40]}: {train} train, {test} test" for name, train, test in islice(counts, 10)]
    heading = f"Fold {fold.number + 1}" + f" tests {fold.name}" * bool(fold.name)
    return "<br>".join(map(literal, [heading, *[f"Set: {column.set_name}"] * bool(column.set_name), *lines]))


def _fold_tick(fold: Fold, is_counted: bool) -> str:
    counts = f"<br><span style='font-size:9px'>{fold.train.sum()}|{fold.test.sum()}</span>"
    return f"{fold.number + 1}" + counts * is_counted
