"""The figures that a result folder has to show for one place: a named region, or a searchlight's centre."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd

from decodelab.results.figures.details import detail_figure
from decodelab.results.figures.rdms import Rdm
from decodelab.results.figures.scores import bars_figure, matrix_figure
from decodelab.results.maps import read_at, volumes_table
from decodelab.results.panels import Panel, Place
from decodelab.results.panels.rdms import rdm_panels
from decodelab.results.summary import DetailSummary, MeasureSummary, SetSummary, Summary
from decodelab.results.tables import read_table
from decodelab.similarity.measures import RDM


def detail_panels(
    folder: Path, summary: Summary, shown: SetSummary, measure: str | None, place: Place
) -> Iterator[Panel]:
    """The sets side by side in `measure`, and then the details of the `shown` set. Nothing outside the mask."""
    if measure and len(summary.sets) > 1:
        yield from _of_sets(folder, summary, measure, place)
    yield from _of_families(folder, shown, place)
    for detail in shown.details:
        cells = _cells(folder, summary, shown, detail, place)
        if cells["value"].notna().any() and detail.plot == "rdm":
            yield from rdm_panels(Rdm.of(cells), detail.label, detail.help, has_layouts=detail.name == RDM.name)
        elif cells["value"].notna().any():
            yield Panel(detail.label, detail.help, detail_figure(cells, detail))


def _of_families(folder: Path, shown: SetSummary, place: Place) -> Iterator[Panel]:
    """The fits of all models, or all effects, side by side."""
    for family, group in groupby(shown.measures, lambda measure: measure.family):
        members = list(group)
        scores = [_score(folder, shown, measure, place) for measure in members] if family else []
        if len(scores) > 1 and not np.isnan(scores).all():
            described = members[0].model_copy(update={"label": family})
            yield Panel(family, described.help, bars_figure([each.member for each in members], scores, described))


def _of_sets(folder: Path, summary: Summary, name: str, place: Place) -> Iterator[Panel]:
    measures = [next(measure for measure in result.measures if measure.name == name) for result in summary.sets]
    scores = [_score(folder, result, measure, place) for result, measure in zip(summary.sets, measures, strict=True)]
    if np.isnan(scores).all():
        return
    described = measures[0]
    if len({measure.chance for measure in measures}) > 1:
        described = described.model_copy(update={"chance": None})

    apart = [(result, score) for result, score in zip(summary.sets, scores, strict=True) if not result.cell]
    if len(apart) > 1:
        muted = [result.is_reference for result, _ in apart]
        help = "Grey: decoding within a context, which is what a score across contexts can hope to reach." * any(muted)
        help += " Chance differs between these sets." * (described.chance != measures[0].chance)
        figure = bars_figure(
            [result.label for result, _ in apart], [score for _, score in apart], described, muted=muted
        )
        yield Panel("Sets side by side", help, figure)

    cells = [
        result.cell.model_dump() | {"value": score, "number": number}
        for number, (result, score) in enumerate(zip(summary.sets, scores, strict=True))
        if result.cell
    ]
    for matrix, own in pd.DataFrame(cells).groupby("matrix", sort=False) if cells else []:
        figure = matrix_figure(own.drop(columns="matrix"), measures[own["number"].iloc[0]], ("Trained on", "Tested on"))
        yield Panel(
            "Generalisation" + f": {matrix}" * bool(matrix), f"{described.label} from each level to each.", figure
        )


def _score(folder: Path, result: SetSummary, measure: MeasureSummary, place: Place) -> float:
    if isinstance(place, int):
        score = measure.scores[place]
        return np.nan if score is None else score
    return float(read_at(folder / result.folder / f"{measure.name}.nii.gz", place)[0])


def _cells(folder: Path, summary: Summary, result: SetSummary, detail: DetailSummary, place: Place) -> pd.DataFrame:
    if isinstance(place, int):
        table = read_table(folder / f"{detail.name}.tsv")
        own = table[(table["set"] == result.name) & (table["region"] == summary.regions[place])]
        return own.drop(columns=["subject", "set", "region"]).astype({"value": float})
    image = folder / result.folder / f"{detail.name}.nii.gz"
    return read_table(volumes_table(image)).drop(columns="volume").assign(value=read_at(image, place))
