"""The tables and figures of a report."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from decodelab.design.table import designs_in
from decodelab.phrases import format_count, score_text
from decodelab.reporting.layers import MapChoice, layer_of
from decodelab.reporting.montage import montage
from decodelab.reporting.privacy import settings_without_folders, without_folders
from decodelab.results.figures.design import design_figure
from decodelab.results.files import ANALYSIS_FILE, DESIGN_FILE, GROUP_FILE, PROVENANCE_FILE, SUBJECTS_FILE
from decodelab.results.panels import Panel, Place
from decodelab.results.panels.checks import control_panels
from decodelab.results.panels.showing import panels_at, scores_figure
from decodelab.results.summary import MeasureSummary, SetSummary, Summary, VoxelMapSummary
from decodelab.results.tables import read_table

MOST_MEASURES, MOST_REGIONS_IN_DETAIL = 4, 4


@dataclass(frozen=True)
class Table:
    title: str
    head: list[str]
    rows: list[list[Any]]


@dataclass(frozen=True)
class Slices:
    title: str
    caption: str
    png: bytes
    svg: bytes


type Item = Panel | Table | Slices


@dataclass(frozen=True)
class Result:
    """A result folder, and what lies elsewhere on a server."""

    folder: Path
    summary: Summary
    subjects: Mapping[str, Path] = field(default_factory=dict)
    """The folders of a study's."""
    background: Path | None = None

    @property
    def homes(self) -> Mapping[str, Path]:
        """Where the settings, the design and the provenance are."""
        return self.subjects or {"": self.folder}


def items_of_set(result: Result, shown: SetSummary) -> Iterator[Item]:
    """Only the first set has more than its main measure."""
    summary, is_first = result.summary, shown is result.summary.sets[0]
    scores = sorted((each for each in shown.measures if each.maximum is not None), key=lambda m: m.chance is None)
    scores = scores[: MOST_MEASURES if is_first else 1]
    for measure in scores:
        if summary.regions:
            help = measure.help + " Dots are subjects; the diamond is their mean, with its 95% interval." * bool(
                summary.subjects
            )
            yield Panel(measure.label, help, scores_figure(result.folder, summary, shown, measure))
        else:
            yield _slices(result, MapChoice(set=shown.name, measure=measure.name))
            yield from filter(lambda table: table.rows, [_clusters_or_peaks(measure)])
    if summary.regions and shown.measures:
        yield _scores_table(summary, shown)
    yield from control_panels(summary, shown)
    if is_first:
        yield from (
            _slices(result, MapChoice(set=shown.name, measure=each.name)) for each in _voxel_maps(result, shown)
        )
        yield from _details(result, shown, next(iter(scores), None))


def design_items(result: Result) -> Iterator[Item]:
    name, folder = next(iter(result.homes.items()))
    if (folder / DESIGN_FILE).is_file():
        table = read_table(folder / DESIGN_FILE)
        samples = table.set_index(table["sample"].astype(int)).filter(["condition", "run", "file", "volume"])
        figure = design_figure(designs_in(table), samples)
        yield Panel("Samples by folds" + f", in {name}" * bool(name), "", figure)
    if result.summary.subjects:
        subjects = read_table(result.folder / SUBJECTS_FILE).drop(columns="folder", errors="ignore")
        if len(subjects.columns) > 1:
            yield Table("Subjects", [name.capitalize() for name in subjects.columns], subjects.to_numpy().tolist())


def settings_text(result: Result) -> str:
    """Of a study, its first subject's."""
    path = next(iter(result.homes.values())) / (GROUP_FILE if result.summary.kind == "group" else ANALYSIS_FILE)
    return json.dumps(settings_without_folders(json.loads(path.read_bytes())), indent=2, ensure_ascii=False)


def provenance_tables(result: Result) -> tuple[Table, Table]:
    """The facts, and the hashes of the inputs."""
    records = {name: json.loads((folder / PROVENANCE_FILE).read_bytes()) for name, folder in result.homes.items()}
    hashes = [
        [f"{name}: " * bool(name) + without_folders(file), digest]
        for name, record in records.items()
        for file, digest in record.pop("input_blake3").items()
    ]
    facts = pd.json_normalize(list(records.values()), sep=": ")
    facts = facts.drop(columns=["format_version", "manifest"], errors="ignore").astype(str)
    facts = facts.replace({"True": "yes", "False": "no"}).rename(
        columns=lambda name: name.replace("versions:", "version of")
    )
    if "finished" in facts:
        facts["finished"] = facts["finished"].max()
    rows = [[str(name).replace("_", " ").capitalize(), ", ".join(own.unique())] for name, own in facts.items()]
    return Table("", [], rows), Table(f"{format_count(len(hashes), 'input')}", ["File", "BLAKE3"], hashes)


def _voxel_maps(result: Result, shown: SetSummary) -> list[VoxelMapSummary]:
    """Those of features without geometry would show nothing."""
    return [each for each in shown.voxel_maps[:MOST_MEASURES] if result.summary.has_geometry]


def _slices(result: Result, choice: MapChoice) -> Slices:
    layer = layer_of(result.folder, result.summary, choice)
    png, svg = (montage(layer, choice, result.background, format) for format in ("png", "svg"))
    return Slices(layer.label, layer.caption, png, svg)


def _clusters_or_peaks(measure: MeasureSummary) -> Table:
    if measure.test and (clusters := measure.test.clusters):
        rows = [
            [
                _mm(each.mm),
                f"{each.n_voxels:,}",
                f"{each.volume_mm3:,.0f}",
                score_text(each.value, measure.unit),
                _p(each.p_corrected),
                each.label,
            ]
            for each in clusters
        ]
        head = ["Peak (x, y, z in mm)", "Voxels", "mm³", "Value at the peak", "Corrected p", "Label"]
        return Table("Significant clusters", head[: 5 + any(each.label for each in clusters)], rows)
    rows = [[_mm(peak.mm), score_text(peak.value, measure.unit)] for peak in measure.peaks]
    return Table("Peaks, which overstate the score as they were chosen for it", ["x, y, z in mm", "Value"], rows)


def _scores_table(summary: Summary, shown: SetSummary) -> Table:
    columns = [("Region", summary.region_labels)]
    for measure in shown.measures:
        scores = ["–" if score is None else score_text(score, measure.unit) for score in measure.scores]
        columns.append((measure.label, scores))
        if measure.test and measure.test.p:
            columns.append(("p", [*map(_p, measure.test.p)]))
            columns += [("Corrected p", [*map(_p, measure.test.p_corrected)])] * (len(summary.regions) > 1)
    head, cells = zip(*columns, strict=True)
    return Table("Scores", list(head), [list(row) for row in zip(*cells, strict=True)])


def _details(result: Result, shown: SetSummary, measure: MeasureSummary | None) -> Iterator[Panel]:
    summary = result.summary
    places: dict[Place, str] = dict(enumerate(summary.region_labels[:MOST_REGIONS_IN_DETAIL]))
    if measure and not summary.regions and summary.kind != "study":
        peaks = [each.mm for each in (measure.test and measure.test.clusters) or measure.peaks]
        places = {(x, y, z): f"at {_mm([x, y, z])} mm" for x, y, z in peaks[:1]}
    for at, (place, name) in enumerate(places.items()):
        for panel in panels_at(result.folder, summary, shown, measure, place, result.subjects):
            if panel.is_of_one_region:
                yield Panel(f"{panel.title}, {name}", panel.help, panel.figure)
            elif not at:
                yield panel


def _mm(position: list[float]) -> str:
    return ", ".join(f"{mm:z.0f}" for mm in position).replace("-", "−")


def _p(p: float | None) -> str:
    return "–" if p is None else f"{p:.2g}"
