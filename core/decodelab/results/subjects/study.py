"""The overall result of a study: the mean of its subjects' scores."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from decodelab.findings import Finding, InputError
from decodelab.io.images import open_image
from decodelab.names import folder_name
from decodelab.phrases import format_count, score_text
from decodelab.regions.rois import region_label
from decodelab.results.checks.controls import controls_of_subjects
from decodelab.results.checks.flags import below_chance_in_group
from decodelab.results.files import ANALYSIS_FILE, SCORES_FILE, SUBJECTS_FILE, SUMMARY_FILE, files_in
from decodelab.results.score_tables import write_peaks
from decodelab.results.subjects.rdms import SubjectRdms
from decodelab.results.subjects.wording import exclusions_over, findings_over, methods_over
from decodelab.results.summarising import summarise_values
from decodelab.results.summary import MeasureSummary, SetSummary, Summary
from decodelab.results.tables import read_table, write_table


def subject_folders(names: list[str]) -> dict[str, str]:
    taken: set[str] = set()
    return {name: f"subjects/{folder_name(name, taken)}" for name in names}


def read_subject_folders(folder: Path) -> dict[str, Path]:
    table = read_table(folder / SUBJECTS_FILE)
    return {name: folder / own for name, own in zip(table["subject"], table["folder"], strict=True)}


def write_study(
    results: Mapping[str, Path], places: Mapping[str, str], folder: Path, findings: list[Finding], *, has_maps: bool
) -> Summary:
    """Into an empty folder, in which the subjects' `results` will lie at `places`. Mean maps need one space."""
    summaries = {name: Summary.read(own) for name, own in results.items()}
    first = next(iter(summaries.values()))
    regions = list(dict.fromkeys(region for summary in summaries.values() for region in summary.regions))
    sets = [result for result in first.sets if all(result.name in _by_name(own) for own in summaries.values())]
    means = []
    for result in sets:
        own = {name: _by_name(summary)[result.name] for name, summary in summaries.items()}
        measures = [
            _mean_of_regions(measure, own, summaries, regions)
            if regions
            else _mean_map(measure, own, results, folder / result.folder, has_maps)
            for measure in result.measures
            if all(measure.name in [each.name for each in other.measures] for other in own.values())
        ]
        shared = result.model_dump(include={"name", "label", "comparison", "folder", "is_reference", "cell"})
        headline, controls = _headline(measures, len(results)), controls_of_subjects([*own.values()])
        means.append(SetSummary(**shared, headline=headline, measures=measures, controls=controls))

    if regions:
        write_table(pd.concat(_scores(results, means, regions)), folder / SCORES_FILE)
    write_table(
        pd.DataFrame({"subject": list(results), "folder": [places[name] for name in results]}),
        folder / SUBJECTS_FILE,
    )
    write_peaks(means, folder)
    analysis = json.loads((next(iter(results.values())) / ANALYSIS_FILE).read_bytes())
    summary = Summary(
        kind="study",
        subjects=list(results),
        data_marks=[mark for own in summaries.values() for mark in own.data_marks],
        headline=means[0].headline,
        description=f"In each subject, as in {next(iter(results))}: {first.description}",
        regions=regions,
        region_labels=[region_label(name) for name in regions]
        if analysis.get("similarity", {}).get("distance") != "given"
        else first.region_labels,
        suits_controls=first.suits_controls,
        sets=means,
        findings=[*findings, *findings_over(summaries), *_below_chance(summaries, regions)],
        exclusions=[*(finding.message for finding in findings), *exclusions_over(summaries)],
        methods=[f"Each of {format_count(len(results), 'subject')} was analysed separately.", *methods_over(summaries)],
        files=files_in(folder, SUMMARY_FILE),
    )
    summary.write(folder)
    return summary


def _by_name(summary: Summary) -> dict[str, SetSummary]:
    return {result.name: result for result in summary.sets}


def _own(result: SetSummary, measure: MeasureSummary) -> MeasureSummary:
    return next(each for each in result.measures if each.name == measure.name)


def _as_mean(mean: MeasureSummary, measure: MeasureSummary) -> MeasureSummary:
    return mean.model_copy(update={"family": measure.family, "member": measure.member})


def _mean_of_regions(
    measure: MeasureSummary, sets: Mapping[str, SetSummary], summaries: Mapping[str, Summary], regions: list[str]
) -> MeasureSummary:
    """Over the subjects that have a score there."""
    scores = [pd.Series(_own(own, measure).scores, summaries[name].regions, float) for name, own in sets.items()]
    return _as_mean(summarise_values(measure, pd.DataFrame(scores).mean()[regions].to_numpy(), None), measure)


def _mean_map(
    measure: MeasureSummary, sets: Mapping[str, SetSummary], results: Mapping[str, Path], folder: Path, has_maps: bool
) -> MeasureSummary:
    """Where all subjects have a score. Without a map, it only says that they all have this measure."""
    images = [
        open_image(results[name] / own.folder / f"{measure.name}.nii.gz") for name, own in sets.items() if has_maps
    ]
    if not images or any(images[0].grid.describe_difference(image.grid) for image in images):
        return _as_mean(summarise_values(measure, np.empty(0), None), measure)
    grid = images[0].grid
    mean = (np.sum([image.read_single_volume() for image in images], axis=0) / len(images)).reshape(
        grid.shape, order="F"
    )
    folder.mkdir(parents=True, exist_ok=True)
    grid.make_image(mean).to_filename(folder / f"{measure.name}.nii.gz")
    return _as_mean(summarise_values(measure, mean.ravel(), (grid, mean)), measure)


def _headline(measures: list[MeasureSummary], n_subjects: int) -> str:
    done = f"Done for {format_count(n_subjects, 'subject')}."
    if not measures or (main := measures[0]).minimum is None or main.maximum is None:
        return done
    low, high = (score_text(value, main.unit) for value in (main.minimum, main.maximum))
    spread = f"peaks at {high}" if not main.scores else f"is {high}" if low == high else f"ranges from {low} to {high}"
    chance = "" if main.chance is None else f" Chance is {score_text(main.chance, main.unit)}."
    return f"{done} {main.label}, as their mean, {spread}.{chance}"


def _scores(results: Mapping[str, Path], means: list[SetSummary], regions: list[str]) -> Iterator[pd.DataFrame]:
    for result in means:
        for measure in result.measures:
            place = {"subject": "", "set": result.name, "region": regions, "measure": measure.name}
            yield pd.DataFrame(place | {"value": np.array(measure.scores, float)})
    with suppress(InputError):  # only a similarity analysis between conditions has one
        yield SubjectRdms(results).noise_ceilings()
    for name, folder in results.items():
        if (folder / SCORES_FILE).is_file():
            own = read_table(folder / SCORES_FILE).assign(subject=name)
            yield own.astype(dict.fromkeys(own.columns[4:], float))


def _below_chance(summaries: Mapping[str, Summary], regions: list[str]) -> Iterator[Finding]:
    """Of the headline. A map counts by its median."""
    mains = [main for summary in summaries.values() if (main := summary.sets[0].main_measure)]
    if len(mains) == len(summaries) and len({(main.name, main.chance) for main in mains}) == 1:
        scores = [
            pd.Series(main.scores, summary.regions, float).reindex(regions) if regions else [main.median]
            for main, summary in zip(mains, summaries.values(), strict=True)
        ]
        places = [f"in {region_label(name)}" for name in regions] or ["at the median of the map"]
        yield from below_chance_in_group(mains[0], np.array(scores, float), places)
