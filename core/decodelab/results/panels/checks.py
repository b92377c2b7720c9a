"""The figures that help to judge a result, and to find the cause of an odd one."""

from collections.abc import Iterator
from pathlib import Path

from decodelab.results.figures.checks import controls_figure, samples_figure
from decodelab.results.figures.scores import matrix_figure
from decodelab.results.files import DIAGNOSIS_FILE
from decodelab.results.panels import Panel
from decodelab.results.summary import Described, MeasureSummary, SetSummary, Summary
from decodelab.results.tables import read_table

_MOST_ROIS_APART = 6


def control_panels(summary: Summary, shown: SetSummary) -> Iterator[Panel]:
    if shown.controls and (measure := shown.main_measure):
        whiskers = "of the subjects" if summary.subjects else "of the draws"
        help = (
            "Blue is the real score. Grey is the same analysis on voxels that hold nothing but what is named; "
            f"whiskers span 90% {whiskers}. Grey away from chance shows what could be at work, not that it is."
        )
        figure = controls_figure(_real_scores(summary, measure), shown.controls, measure)
        yield Panel("Controls", help, figure, is_of_one_region=False)


def diagnosis_panels(folder: Path, summary: Summary, shown: SetSummary) -> Iterator[Panel]:
    if DIAGNOSIS_FILE not in summary.files:
        return
    table = read_table(folder / DIAGNOSIS_FILE)
    samples = table[table["set"] == shown.name]
    if samples.empty:
        return
    cells = samples.assign(value=samples["correct"].astype(float)).groupby(["class", "run"], sort=False)["value"].mean()
    if cells.notna().any():
        correct = Described(name="", label="", help="", unit="%", chance=100 / samples["class"].nunique())
        help = "Over all regions. One high row shows a bias towards that class, and one odd column a fault in that run."
        figure = matrix_figure(cells.reset_index(), correct, ("Class", "Run"))
        yield Panel("Correct predictions by class and run", help, figure, is_of_one_region=False)
    help = "How far each sample lies from the mean of its class; 1 is average. Classes should not differ in this."
    figure = samples_figure(samples, "scatter", "Relative variance")
    yield Panel("Scatter of each sample", help, figure, is_of_one_region=False)
    help = "Over the analysed voxels. A difference between classes here can be decoded nearly everywhere."
    yield Panel("Mean of each sample", help, samples_figure(samples, "mean", "Mean"), is_of_one_region=False)


def _real_scores(summary: Summary, measure: MeasureSummary) -> dict[str, float]:
    scores = dict(zip(summary.region_labels, measure.scores, strict=False))
    if not 0 < len(scores) <= _MOST_ROIS_APART:
        what = "ROI" if scores else "sphere"
        scores = {f"Best {what}": measure.maximum, f"Median {what}": measure.median}
    return {name: score for name, score in scores.items() if score is not None}
