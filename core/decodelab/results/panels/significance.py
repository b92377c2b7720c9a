"""The figures of a test, and of the subjects behind a study or a group test."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import plotly.graph_objects as go

from decodelab.io.images import open_image
from decodelab.results.figures.tests import covariate_figure, null_figure, subjects_figure
from decodelab.results.nulls import CENTRES_FILE, null_file, read_null
from decodelab.results.panels import Panel, Place
from decodelab.results.subjects.scores import scores_at_position, scores_in_regions
from decodelab.results.summary import MeasureSummary, SetSummary, Summary
from decodelab.results.tables import read_table

_INTERVAL = "Dots are subjects. The diamond is their mean, with its 95% interval."


def significance_panels(
    folder: Path, summary: Summary, shown: SetSummary, measure: MeasureSummary, place: Place
) -> Iterator[Panel]:
    if summary.each_subject:
        yield from _of_subjects(folder, summary, place)
    if null_file(shown.folder, measure.name) in summary.files:
        yield from _of_null(folder, shown, measure, place)
    if measure.test and measure.test.maxima_label:
        maxima = read_table(folder / shown.folder / f"{measure.name}_maxima.tsv")["value"].to_numpy(np.float64)
        help = (
            "The largest value in any region, under each labelling. A corrected p is the share that reach a region's."
        )
        figure = null_figure(maxima, measure.test.maxima_label)
        yield Panel("Null distribution of the maximum", help, figure, is_of_one_region=False)


def regions_figure(folder: Path, summary: Summary, shown: SetSummary, measure: MeasureSummary) -> go.Figure | None:
    """Each subject in each named region, if the result has that for this measure."""
    scores = scores_in_regions(folder, summary, shown.name, measure.name) if summary.subjects else None
    return None if scores is None or scores.empty else subjects_figure(scores, summary.each_subject or measure)


def _of_subjects(folder: Path, summary: Summary, place: Place) -> Iterator[Panel]:
    assert summary.each_subject
    if isinstance(place, int):
        scores = scores_in_regions(folder, summary, "", summary.measures[0].name)
        scores = scores[scores["region"] == summary.region_labels[place]]
    else:
        scores = scores_at_position(folder, place)
    if scores["value"].notna().all() and "covariate" in scores:
        yield Panel(
            "Each subject", "The line is the least-squares fit.", covariate_figure(scores, summary.each_subject)
        )
    elif scores["value"].notna().all() and not isinstance(place, int):
        help = f"{_INTERVAL} At a peak, these overstate the effect, as the peak was chosen for them."
        yield Panel("Each subject", help, subjects_figure(scores, summary.each_subject))


def _of_null(folder: Path, shown: SetSummary, measure: MeasureSummary, place: Place) -> Iterator[Panel]:
    if isinstance(place, int):
        rows = [place]
    else:
        grid = open_image(folder / shown.folder / f"{measure.name}.nii.gz").grid
        if (index := grid.find_index(place)) is None:
            return
        number = np.ravel_multi_index(tuple(index), grid.shape, order="F")
        rows = np.flatnonzero(np.load(folder / CENTRES_FILE) == number).tolist()
    for values in read_null(folder, shown.folder, measure.name)[rows]:
        if np.isfinite(values[0]):
            help = f"Of {len(values):,} labellings. The uncorrected p is the share that reach the true score."
            yield Panel(
                "Null distribution",
                help,
                null_figure(values, measure.label_with_unit),
            )
