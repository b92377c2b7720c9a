"""Which figures a result shows, in the page and in the report alike."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import plotly.graph_objects as go

from decodelab.findings import InputError
from decodelab.results.figures.scores import bars_figure
from decodelab.results.panels import Panel, Place
from decodelab.results.panels.details import detail_panels
from decodelab.results.panels.rdms import subject_panels
from decodelab.results.panels.significance import regions_figure, significance_panels
from decodelab.results.subjects.rdms import SubjectRdms
from decodelab.results.summary import MeasureSummary, SetSummary, Summary


def scores_figure(folder: Path, summary: Summary, shown: SetSummary, measure: MeasureSummary) -> go.Figure:
    """A measure in each named region."""
    figure = regions_figure(folder, summary, shown, measure)
    return bars_figure(summary.region_labels, measure.scores, measure) if figure is None else figure


def panels_at(
    folder: Path,
    summary: Summary,
    shown: SetSummary,
    measure: MeasureSummary | None,
    place: Place,
    subjects: Mapping[str, Path],
) -> list[Panel]:
    """`subjects` are the result folders of a study's."""
    if subjects and isinstance(place, int):
        with suppress(InputError):  # unless they have RDMs between conditions
            results = SubjectRdms(subjects)
            if group := results.of(shown.name, summary.regions[place]):
                return list(subject_panels(group, results.comparison))
    found = list(significance_panels(folder, summary, shown, measure, place)) if measure else []
    if summary.regions or summary.kind == "analysis":
        found += detail_panels(folder, summary, shown, measure.name if measure else None, place)
    return found
