"""One subject's scores in one measure, from a result folder or from maps that another tool wrote."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from decodelab.analysis.catalogue import MEASURES
from decodelab.datasets.dataset import Dataset
from decodelab.findings import Finding, make_input_error
from decodelab.geometry.grid import Grid
from decodelab.geometry.space import Space
from decodelab.group.settings import Source
from decodelab.inference.nulls import Maps
from decodelab.io.formats.map_masks import AMBIGUOUS_ZEROS
from decodelab.io.formats.result_maps import GROUP_IMAGES
from decodelab.io.images import open_image
from decodelab.phrases import format_quoted_list
from decodelab.results.nulls import CENTRES_FILE, null_file, read_null
from decodelab.results.summary import Described, MeasureSummary, SetSummary, Summary

_SYMMETRIC_UNDER_NULL = tuple(name for name, each in MEASURES.items() if each.predicts in ("distances", "effects"))


@dataclass(frozen=True)
class Scores:
    """Nothing large is read before it is asked for."""

    measure: Described
    set_name: str
    is_distance: bool
    grid: Grid
    region_names: list[str]
    """Empty for a map."""
    n_rows: int
    """The true scores, and those of any relabellings."""
    voxels: Callable[[], NDArray[np.intp]]
    """Of a map: those that have a score."""
    rows: Callable[[int], Maps]
    """The first so many."""
    participant: dict[str, str]
    inputs: list[Path]
    space: Callable[[], Space | None] = lambda: None
    summary: Summary | None = None
    """Of the result that they are from."""
    map_file: str = ""
    """The relative path of the observed map, if another tool wrote it."""
    has_ambiguous_zeros: bool = False
    """Whether `voxels` still includes a background of zeros, beside zeros that are scores."""
    import_findings: list[Finding] = field(default_factory=list)
    """Those of the import of another tool's maps that the group test must repeat."""


def of_result(folder: Path, source: Source) -> Scores:
    summary = Summary.read(folder)
    result, measure = _chosen(summary, source)
    if source.chance is not None:
        raise make_input_error("bad_setting", "A result knows its own chance level.", "Remove “chance”.")
    if source.containing:
        raise make_input_error(
            "bad_setting", "“containing” selects among maps from another tool.", "Use “set” and “measure” instead."
        )
    image = open_image(folder / result.folder / f"{measure.name}.nii.gz")
    has_null = null_file(result.folder, measure.name) in summary.files
    null = partial(read_null, folder, result.folder, measure.name)

    def voxels() -> NDArray[np.intp]:
        return np.flatnonzero(np.isfinite(image.read_single_volume()))

    def rows(count: int) -> Maps:
        if summary.regions:
            return np.array(null()[:, :count].T if count > 1 else [measure.scores], np.float32)
        if count == 1:
            return image.read_single_volume()[None, voxels()]
        # A relabelling without a score counts as a tie.
        own = np.array(null()[np.isin(np.load(folder / CENTRES_FILE), voxels()), :count].T)
        return np.where(np.isnan(own), own[0], own)

    return Scores(
        measure=Described(**measure.model_dump(include=set(Described.model_fields))),
        set_name=result.name,
        is_distance=measure.name.startswith(_SYMMETRIC_UNDER_NULL),
        grid=image.grid,
        region_names=summary.regions,
        n_rows=null().shape[1] if has_null else 1,
        voxels=voxels,
        rows=rows,
        participant=summary.participant,
        inputs=[image.path, *[folder / null_file(result.folder, measure.name)] * has_null],
        summary=summary,
    )


def of_maps(dataset: Dataset, source: Source) -> Scores:
    if source.measure or source.set:
        raise make_input_error(
            "bad_setting", "Maps from another tool have no measures or sets to choose.", "Remove those."
        )
    if 0 in dataset.info.excluded:
        raise make_input_error(
            "empty_image", f"The true map of {dataset.info.subject} is excluded.", "Leave the subject out."
        )
    map_file = str(dataset.info.samples[0]["file"])
    if source.containing and source.containing.lower() not in map_file.lower():
        raise make_input_error(
            "bad_setting",
            f"The dataset was imported from {map_file}, which does not contain “{source.containing}” (containing).",
            "Import it again with that text as “Only paths that contain”.",
        )
    used = np.setdiff1d(np.arange(len(dataset.patterns)), list(dataset.info.excluded))
    return Scores(
        measure=Described(name="score", label="Score", help="As in the uploaded maps.", unit="", chance=source.chance),
        set_name="",
        is_distance=False,
        grid=dataset.grid,
        region_names=[],
        n_rows=len(used),
        voxels=lambda: dataset.voxels,
        rows=lambda count: np.asarray(dataset.patterns[used[:count]]),
        participant=dataset.participant,
        inputs=[],
        space=lambda: dataset.space,
        map_file=map_file,
        has_ambiguous_zeros=any(finding.code == AMBIGUOUS_ZEROS for finding in dataset.info.findings),
        import_findings=[finding for finding in dataset.info.findings if finding.code == GROUP_IMAGES],
    )


def _chosen(summary: Summary, source: Source) -> tuple[SetSummary, MeasureSummary]:
    """By default the first set of one comparison, and its first score."""
    single = [each for each in summary.sets if each.comparison is not None]
    named = [each for each in summary.sets if each.name == source.set] if source.set is not None else single
    if not named:
        names = format_quoted_list(each.name for each in summary.sets)
        raise make_input_error("unknown_set", f"{summary.subject} has no set “{source.set}”.", f"It has {names}.")
    measures = named[0].measures
    wanted = [
        each for each in measures if each.name == source.measure or (not source.measure and each.chance is not None)
    ]
    if not wanted:
        message = f"{summary.subject} has no measure “{source.measure}”." if source.measure else "There is no score."
        raise make_input_error(
            "unknown_measure", message, f"Choose one of {format_quoted_list(each.name for each in measures)}."
        )
    return named[0], wanted[0]
