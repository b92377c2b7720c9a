"""Preprocessed time series with their events."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from math import isnan
from pathlib import Path

import numpy as np
import pandas as pd

from decodelab.findings import Finding, InputError, make_input_error
from decodelab.io.discovery import FileIndex
from decodelab.io.entities import ACQUISITION_ENTITIES, RunColumns
from decodelab.io.first_level.attributes import Attributes, is_time_series, pair_attributes, split_runs
from decodelab.io.first_level.confounds import (
    MOTION,
    NON_STEADY_STATE,
    match_confound_columns,
    pair_confounds,
    read_confounds,
    select_confounds,
)
from decodelab.io.first_level.estimation import EstimatedRun, Run, select_window
from decodelab.io.first_level.events import (
    Event,
    EventsTable,
    convert_labels_to_events,
    parse_events,
    read_attributes,
    read_events_table,
    read_protocol,
)
from decodelab.io.first_level.pairing import EventsPairing, EventsSource
from decodelab.io.first_level.sidecars import Acquisition, read_acquisition
from decodelab.io.first_level.timing import EARLIEST_ONSET_SECONDS, prepare_events
from decodelab.io.formats.tabled_images import list_attribute_samples
from decodelab.io.grouping import group_by_subject, number_runs
from decodelab.io.images.volumes import Volumes, require_grid
from decodelab.io.listing import Listing, Sample, SideFile, SubjectListings
from decodelab.io.masks import attach_masks
from decodelab.io.options import ESTIMATION_LABELS, ChoiceNeededError, ImportOptions
from decodelab.io.roles import MIN_RUN_VOLUMES, classify_file
from decodelab.io.side_files import SideFileMatcher
from decodelab.limits import MAX_RUN_TRIALS
from decodelab.phrases import format_count, format_list

_OPTIONS = ("estimation", "values", "containing")
_TABLE_OPTIONS = (
    "condition_column",
    "onset_column",
    "duration_column",
    "run_column",
    "subject_column",
    "trial_column",
    "header_row",
)
_CODES_RESOLVED_BY_OPTIONS = ("no_conditions", "no_t_values", "bad_confounds", "unknown_column", "too_large")


@dataclass(frozen=True)
class _Study:
    """What the subjects of a directory share."""

    file_index: FileIndex
    options: ImportOptions
    matcher: SideFileMatcher
    get_role: Callable[[Path], str | None]
    read_table: Callable[[Path], EventsTable]
    attributes: dict[Path, Attributes]
    has_preprocessed: bool


@dataclass(frozen=True)
class _Scan:
    """A run's volumes and events, before these are checked."""

    image: Volumes
    volumes: range
    acquisition: Acquisition
    events_path: Path
    events: list[Event]
    columns: RunColumns


def list_time_series(file_index: FileIndex, options: ImportOptions) -> SubjectListings:
    """List the subjects that have time series with events, or a 4D image with a label for each volume."""
    get_role = cache(partial(classify_file, file_index=file_index, options=options))
    files = [file_index.sample_table] if file_index.sample_table else file_index.files
    attributes = {
        path: rows
        for path in files
        if path.suffix.lower() == ".txt" and not get_role(path) and (rows := read_attributes(path))
    }
    if not (attributes or any(get_role(path) == "events" for path in files if not file_index.is_image(path))):
        return {}
    images = [path for path in file_index.images if get_role(path) == "series"]
    # Residuals are analysed as a time series where nothing else is, as after regressing out confounds.
    images = images or [path for path in file_index.images if get_role(path) == "residuals"]
    images += [path for path in file_index.images if attributes and get_role(path) == "betas"]
    subjects = group_by_subject(images, file_index)
    study = _Study(
        file_index,
        options,
        SideFileMatcher(file_index, subjects),
        get_role,
        cache(partial(read_events_table, options=options)),
        attributes,
        has_preprocessed=any(file_index.parse(path).entities.get("desc") == "preproc" for path in images),
    )
    return {name: partial(_list_subject, name, paths, study) for name, paths in subjects.items()}


def _list_subject(name: str, paths: list[Path], study: _Study) -> Listing:
    """Offer the options of time series with each error that they can resolve."""
    lister = _SubjectLister(name, study)
    try:
        return lister.list_samples(paths)
    except ChoiceNeededError as error:
        error.options = _OPTIONS
        error.columns = error.columns or lister.event_columns
        raise
    except InputError as error:
        finding = error.findings[0]
        if finding.code not in _CODES_RESOLVED_BY_OPTIONS:
            raise
        raise ChoiceNeededError(finding.code, finding.message, finding.remedy, {}, options=_OPTIONS) from error


class _SubjectLister:
    def __init__(self, subject: str, study: _Study) -> None:
        self._subject, self._study, self._file_index = subject, study, study.file_index
        self._settings = study.options.estimation
        self._findings: list[Finding] = []
        self._side_files: list[SideFile] = []
        self.event_columns: list[str] = []
        self._confound_columns: list[str] = []
        self._omitted_events = defaultdict[str, list[str]](list)

    def list_samples(self, paths: list[Path]) -> Listing:
        options, settings = self._study.options, self._settings
        series = self._select_preprocessed([path for path in paths if self._study.get_role(path) != "betas"])
        scans = self._pair_events(series)
        if not scans:
            image, attributes_path = self._pair_attributes(paths)
            attributes = self._study.attributes[attributes_path]
            if image.path not in series or not is_time_series(image, attributes, self._file_index, settings):
                return list_attribute_samples([image], attributes_path, attributes, self._file_index, options)
            scans = self._split_concatenated(image, attributes_path, attributes)
        if options.values == "t" and not settings.is_glm:
            raise make_input_error("no_t_values", "Only a GLM gives t values.", "Choose a GLM, or betas.")

        masks = self._find_masks(scans)
        confound_files = self._pair_confounds(scans)
        runs = [(scan, self._build_run(scan, confound_files.get(scan.image.path))) for scan in scans]
        estimated = [
            (scan, EstimatedRun(run, settings, options.values == "t", masks)) for scan, run in runs if run.trials
        ]
        if not estimated:
            message = "No event of a condition lies within its run."
            raise make_input_error("no_conditions", message, "Check the onsets, and the baseline conditions.")
        samples = [sample for scan, image in estimated for sample in self._iter_samples(image, scan.columns)]
        images = [image for _, image in estimated]
        glm_images = images if settings.is_glm else []
        return Listing(
            source=f"Time series, {ESTIMATION_LABELS[settings.method]}",
            samples=samples,
            side_files=self._side_files,
            single_run_remedy="Add the subject's other runs, each with its events.",
            masks=masks,
            keeps_zeros=True,
            anatomy=scans[0].image.path,
            findings=[*self._findings, *self._summarize(runs, masks)],
            options=(*_OPTIONS, *(_TABLE_OPTIONS if self.event_columns else ())),
            columns=self.event_columns,
            confounds=[MOTION, *self._confound_columns] if self._confound_columns else [],
            design_matrix=lambda: [image.design for image in images][0],  # noqa: RUF015 (all must be estimable)
            residuals=lambda: [
                image.get_residuals([row for row, sample in enumerate(samples) if sample.image is image])
                for image in glm_images
            ],
            regressors=lambda: [regressor for image in glm_images for regressor in image.regressors],
            data_role="series",
        )

    def _list_files(self, role: str) -> list[Path]:
        file_index, files = self._file_index, self._study.matcher.list_files(self._subject)
        available = (path for path in files if path not in file_index.broken_links and not file_index.is_image(path))
        return [path for path in available if self._study.get_role(path) == role]

    def _warn(self, code: str, message: str, remedy: str = "") -> None:
        self._findings.append(Finding(severity="warning", code=code, message=message, remedy=remedy))

    def _select_preprocessed(self, series: list[Path]) -> list[Path]:
        """A BIDS directory holds the raw series beside their derivatives."""
        if not self._study.has_preprocessed:
            return series
        entities = {path: self._file_index.parse(path).entities for path in series}
        scans = {path: tuple(entities[path].get(name) for name in ACQUISITION_ENTITIES) for path in series}
        selected = [
            path for path in series if entities[path].get("desc") == "preproc" or self._file_index.get_role(path)
        ]
        selected_scans = {scans[path] for path in selected}
        if raw := [path.name for path in series if scans[path] not in selected_scans]:
            message = f"There is no preprocessed version (desc-preproc) of {format_list(raw, 4)}."
            remedy = "Preprocess it as the others, or give it the role “series” in the manifest (files)."
            if not selected:
                raise make_input_error("not_preprocessed", message, remedy)
            self._warn("not_preprocessed", f"Left out {format_count(len(raw), 'run')}. {message}", remedy)
        return selected

    def _pair_events(self, series: list[Path]) -> list[_Scan]:
        study, file_index = self._study, self._file_index
        if file_index.sample_table in study.attributes:
            return []
        candidates = [] if file_index.sample_table else self._list_files("events")
        pairing = EventsPairing(self._subject, file_index, study.matcher, study.read_table)
        sources, pairing_findings = pairing.pair(series, candidates)
        run_columns, run_findings = number_runs(list(sources), file_index, "time series")
        self._findings += [*pairing_findings, *run_findings]
        scans = [self._read_scan(*item, columns) for item, columns in zip(sources.items(), run_columns, strict=True)]
        return sorted(scans, key=lambda scan: scan.columns["run"])

    def _read_scan(self, path: Path, source: EventsSource, columns: RunColumns) -> _Scan:
        image = self._file_index.open(path)
        is_marked = self._file_index.get_role(path) == "series"
        if image.n_volumes < MIN_RUN_VOLUMES or (
            image.n_volumes <= len(source.rows) and not is_marked and "bold" not in path.name.lower()
        ):
            raise ChoiceNeededError(
                "unclear_role",
                f"{path.name} has {format_count(image.n_volumes, 'volume')} for "
                f"{format_count(len(source.rows), 'event')} "
                f"in {source.path.name}, so it may hold betas and no time series.",
                "For betas, add a sample table with the columns “condition” and “run”. For a time series, give it "
                "the role “series” in the manifest (files).",
                {"files": None},
            )
        if source.table:
            self.event_columns = source.table.table.columns
        acquisition = self._read_acquisition(image)
        if source.table:
            unit = {"seconds": 1, "milliseconds": 1e-3, "scans": acquisition.tr_seconds}[self._settings.onset_unit]
            events = parse_events(source.table, source.rows, unit)
        else:
            events = read_protocol(source.path, acquisition.tr_seconds)
        return _Scan(image, range(image.n_volumes), acquisition, source.path, events, columns)

    def _read_acquisition(self, image: Volumes) -> Acquisition:
        candidates = self._list_files("sidecar")
        return read_acquisition(image, self._subject, candidates, self._file_index, self._study.matcher, self._settings)

    def _pair_attributes(self, paths: list[Path]) -> tuple[Volumes, Path]:
        study, file_index = self._study, self._file_index
        images = [file_index.open(path) for path in paths] if study.attributes else []
        if pair := pair_attributes(images, study.attributes, self._subject, file_index, study.matcher):
            return pair
        raise make_input_error(
            "no_events",
            f"No events belong to {format_list(map(file_index.get_relative_path, paths), 4)}.",
            "Give each run an events file with the same subject and run in its path, assign them in the manifest "
            "(files), or add a file with a label and a run for each volume.",
        )

    def _split_concatenated(self, image: Volumes, path: Path, attributes: Attributes) -> list[_Scan]:
        settings, acquisition = self._settings, self._read_acquisition(image)
        if settings.is_glm or settings.delay_seconds:
            self._warn(
                "labels_as_onsets",
                f"The labels in {path.name} are taken as the times of the stimuli, before the response's delay.",
                "If they already allow for it, set the delay to 0, or for a GLM shift the onsets by −5 s.",
            )
        scans = []
        for run, volumes in split_runs(attributes, path).items():
            labels = [attributes[volume][0] for volume in volumes]
            events = convert_labels_to_events(labels, acquisition.tr_seconds, as_blocks=settings.method != "volume")
            scans.append(_Scan(image, volumes, acquisition, path, events, {"run": run}))
        return scans

    def _find_masks(self, scans: list[_Scan]) -> list[Volumes]:
        series = Listing("", [Sample(scan.image, 0, scan.columns) for scan in scans], [])
        masked = attach_masks(series, self._subject, self._file_index, self._study.matcher)
        self._side_files += masked.side_files
        self._findings += masked.findings
        first = scans[0].image
        for image in [*(scan.image for scan in scans), *masked.masks]:
            require_grid(first.grid, image.grid, image.path.name, first.path.name)
        return masked.masks

    def _pair_confounds(self, scans: list[_Scan]) -> dict[Path, Path]:
        """Return the confounds file of each time series, and report those that have none."""
        settings, file_index, matcher = self._settings, self._file_index, self._study.matcher
        candidates = [path for path in self._list_files("confounds") if not matcher.is_shared(path)]
        if not settings.confounds:
            candidates = [path for path in candidates if settings.non_steady_state and "desc-confounds" in path.name]
        series = list(dict.fromkeys(scan.image.path for scan in scans))
        files = pair_confounds(series, candidates, self._subject, file_index, matcher)
        missing = [path.name for path in series if path not in files]
        if missing and set(settings.confounds) - {MOTION}:
            message = f"{missing[0]} has no file of confounds."
            raise make_input_error("bad_confounds", message, "Add it, or choose none (estimation.confounds).")
        if missing and settings.confounds:
            message = f"No motion file was found for {format_list(missing, 3)}."
            self._findings.append(
                Finding(severity="warning" if files else "note", code="no_confounds", message=message)
            )
        return files

    def _read_confounds(self, scan: _Scan, path: Path | None) -> tuple[pd.DataFrame, list[int]]:
        """Return the regressors of a run, and the indices of its non-steady-state volumes."""
        if path is None:
            return pd.DataFrame(index=range(len(scan.volumes))), []
        table, settings = read_confounds(path), self._settings
        flags = match_confound_columns(table, NON_STEADY_STATE) if settings.non_steady_state else []
        self._confound_columns = table.columns
        if not (flags or settings.confounds):
            return self._read_confounds(scan, None)
        if len(table.rows) != scan.image.n_volumes:
            raise make_input_error(
                "bad_confounds",
                (
                    f"{path.name} has {len(table.rows)} rows, but {scan.image.path.name} has "
                    f"{scan.image.n_volumes} volumes."
                ),
                "Use the confounds of this very series, or mark the file as unused in the manifest (files).",
            )
        self._side_files.append(SideFile(path, "confounds", scan.columns["run"]))
        confounds = select_confounds(table, [*settings.confounds, *flags], scan.volumes)
        return confounds, np.flatnonzero((confounds[flags] > 0).any(axis=1)).tolist()

    def _build_run(self, scan: _Scan, confounds_path: Path | None) -> Run:
        settings, acquisition, name = self._settings, scan.acquisition, scan.image.path.name
        self._side_files.append(SideFile(scan.events_path, "events", scan.columns["run"]))
        self._side_files += [SideFile(path, "sidecar", scan.columns["run"]) for path in acquisition.sidecars]
        timed = prepare_events(scan.events, scan.events_path.name, name, len(scan.volumes), acquisition, settings)
        if timed.accepted_problem:
            self._findings.append(Finding(severity="note", code="accepted_timing", message=timed.accepted_problem))
        confounds, non_steady = self._read_confounds(scan, confounds_path)
        run = Run(
            scan.image, scan.volumes, acquisition.tr_seconds, acquisition.start_seconds, [], [], confounds, non_steady
        )
        if settings.is_glm:
            events, last_onset = timed.events, run.times[-1] - run.tr_seconds
            is_inside = [EARLIEST_ONSET_SECONDS < event.onset < last_onset for event in events]
        else:
            events = [event for event in timed.events if event.condition]
            is_inside = [bool(select_window(event, run, settings).any()) for event in events]
        inside = [event for event, is_kept in zip(events, is_inside, strict=True) if is_kept]
        if len(inside) > MAX_RUN_TRIALS:
            message = f"{name} has over {MAX_RUN_TRIALS:,} events."
            raise make_input_error("too_large", message, "Leave some out as baseline.")
        run_label = scan.columns["run"]
        self._omitted_events["missing_onset"] += [
            f"{scan.events_path.name}, line {event.line}" for event in timed.without_onset
        ]
        self._omitted_events["events_outside"] += [
            f"run {run_label} at {event.onset:g} s"
            for event, is_kept in zip(events, is_inside, strict=True)
            if not is_kept
        ]
        return replace(run, trials=[e for e in inside if e.condition], unnamed=[e for e in inside if not e.condition])

    def _iter_samples(self, image: EstimatedRun, run_columns: RunColumns) -> Iterator[Sample]:
        if self._settings.method == "glm_run":
            for volume, condition in enumerate(image.run.conditions):
                yield Sample(image, volume, {"condition": condition, **run_columns})
            return
        for volume, trial in enumerate(image.run.trials):
            timing = {
                "onset": f"{trial.onset:.10g}",
                "duration": "" if isnan(trial.duration) else f"{trial.duration:g}",
            }
            columns = {"condition": trial.condition, **run_columns, "trial": trial.columns["trial"], **timing}
            yield Sample(image, volume, columns | trial.columns | run_columns)

    def _summarize(self, runs: list[tuple[_Scan, Run]], masks: list[Volumes]) -> Iterator[Finding]:
        if not masks:
            message = "There is no brain mask on this grid, so all voxels that vary are analysed."
            yield Finding(severity="note", code="no_mask", message=message)
        times = format_list(sorted({f"{run.tr_seconds:g} s" for _, run in runs}))
        confounds = format_count(max(run.confounds.shape[1] for _, run in runs), "confound")
        message = f"{format_count(len(runs), 'run')} with a repetition time of {times}, and {confounds}."
        yield Finding(severity="note", code="time_series", message=message)
        if n_non_steady := sum(len(run.non_steady_volumes) for _, run in runs):
            message = f"Modelled {format_count(n_non_steady, 'non-steady-state volume')} that fMRIPrep flagged."
            yield Finding(severity="note", code="non_steady_state", message=message)
        if empty := [scan.image.path.name for scan, run in runs if not run.trials]:
            message = (
                f"Left out {format_count(len(empty), 'run')} without events of a condition: {format_list(empty, 4)}."
            )
            yield Finding(severity="warning", code="no_events", message=message)
        causes = {"missing_onset": "without an onset", "events_outside": "whose response lies outside the run"}
        for code, locations in self._omitted_events.items():
            if locations:
                message = (
                    f"Left out {format_count(len(locations), 'event')} {causes[code]}: {format_list(locations, 4)}."
                )
                yield Finding(severity="warning", code=code, message=message)
