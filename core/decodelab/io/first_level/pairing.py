"""Assign events files to a subject's time series."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from decodelab.findings import Finding
from decodelab.io.discovery import FileIndex
from decodelab.io.first_level.event_rows import select_run_rows, select_subject_rows
from decodelab.io.first_level.events import EventsTable
from decodelab.io.grouping import number_runs
from decodelab.io.options import ChoiceNeededError
from decodelab.io.side_files import SideFileMatcher
from decodelab.io.tables.columns import normalize_key_value
from decodelab.io.tables.text import Row, format_lines
from decodelab.phrases import format_count, format_list


@dataclass(frozen=True)
class EventsSource:
    path: Path
    table: EventsTable | None
    """None for a protocol."""
    rows: list[Row]


class EventsPairing:
    """Finds the events of each time series of one subject, and accounts for the files and rows that are left over."""

    def __init__(
        self, subject: str, file_index: FileIndex, matcher: SideFileMatcher, read_table: Callable[[Path], EventsTable]
    ) -> None:
        self._subject, self._file_index, self._matcher, self._read_table = subject, file_index, matcher, read_table
        self._subject_rows: dict[Path, list[Row]] = {}
        self._images = list(filter(file_index.is_image, matcher.list_files(subject)))

    def pair(self, series: list[Path], candidates: list[Path]) -> tuple[dict[Path, EventsSource], list[Finding]]:
        """Return the events of those `series` that have any among `candidates`."""
        sources = {}
        for path in series:
            if source := self._find_source(path, candidates):
                sources[path] = source
        # Two versions of one run are reported as such, and not as runs that share their events.
        number_runs(list(sources), self._file_index, "time series")
        self._require_distinct_events(sources)
        self._require_consistent_run_cells(sources)
        unpaired = [path for path in series if path not in sources]
        unused_rows = self._find_unused_rows(sources)
        self._require_same_numbering(unpaired, sources, candidates, unused_rows)

        findings = []
        if unpaired and sources:
            names = format_list(map(self._file_index.get_relative_path, unpaired), 4)
            message = f"Left out {len(unpaired)} of {len(series)} time series, as they have no events: {names}."
            findings.append(Finding(severity="warning", code="no_events", message=message))
        for path, rows in unused_rows.items():
            message = (
                f"Not used, as they are of no imported run: {format_count(len(rows), 'row')} "
                f"of {path.name} ({format_lines(rows)})."
            )
            findings.append(Finding(severity="note", code="unused_events", message=message))
        return sources, findings

    def _find_source(self, series: Path, candidates: list[Path]) -> EventsSource | None:
        if self._file_index.sample_table:
            return self._select_rows(self._file_index.sample_table, series)
        applicable = [
            path
            for tier in self._matcher.list_applicable(series, self._subject, candidates)
            for path in tier
            if not self._matcher.is_named_after_other_image(path, series, self._images)
        ]
        # A table that is called events outranks a log that merely has onsets.
        is_declared = {
            path: bool(re.search(r"(?<![a-z])events", path.name.lower())) or path in self._file_index.corrections
            for path in applicable
        }
        while path := self._matcher.find(series, self._subject, applicable, "events", prefer=is_declared.__getitem__):
            if source := self._select_rows(path, series):
                return source
            applicable.remove(path)
        return None

    def _select_rows(self, path: Path, series: Path) -> EventsSource | None:
        if path.suffix.lower() == ".prt":
            return EventsSource(path, None, [])
        table = self._read_table(path)
        if path not in self._subject_rows:
            self._subject_rows[path] = select_subject_rows(
                table, self._subject, series, self._file_index, self._matcher
            )
        rows = select_run_rows(table, self._subject_rows[path], series, self._file_index)
        return EventsSource(path, table, rows) if rows else None

    def _require_distinct_events(self, sources: dict[Path, EventsSource]) -> None:
        series_by_events = defaultdict(list)
        for series_path, source in sources.items():
            series_by_events[source.path, source.rows[0].line if source.rows else 0].append(series_path)
        for (path, _), series in series_by_events.items():
            source = sources[series[0]]
            # BIDS defines that a task's events apply to all of its runs.
            is_inherited = path.stem.endswith("_events") and "task" in self._file_index.parse(path).entities
            is_whole_table = not source.table or "run" not in source.table.key_columns
            if (
                len(series) > 1
                and not (is_inherited and is_whole_table)
                and self._file_index.get_role(path) != "events"
            ):
                raise ChoiceNeededError(
                    "shared_events",
                    f"{format_list(map(self._file_index.get_relative_path, series), 3)} would take the same events "
                    f"from {self._file_index.get_relative_path(path)}.",
                    "Say which column tells runs apart (run_column), or give the file its session and run in the "
                    "manifest (files). If these runs did have the same events, give it the role “events” there.",
                    {"files": None, "run_column": None},
                    source.table.table.columns if source.table else [],
                )

    def _require_consistent_run_cells(self, sources: dict[Path, EventsSource]) -> None:
        """A column `run` in each run's file may be constant or have an offset, but not another order."""
        stated = defaultdict[tuple[str | None, ...], list[tuple[int, int, Path]]](list)
        for series, source in sources.items():
            entities, table = self._file_index.parse(series).entities, source.table
            if (
                table
                and "run" in table.key_columns
                and "run" in entities
                and source.path not in self._file_index.corrections
            ):
                value = table.get_key_value(source.rows[0], "run")
                scan = tuple(entities.get(key) for key in ("session", "task", "dir"))
                stated[scan] += [(int(entities["run"]), value, source.path)] if isinstance(value, int) else []
        for runs in stated.values():
            for (_, value, path), (_, next_value, next_path) in pairwise(sorted(runs)):
                if next_value < value:
                    message = (
                        f"{path.name} has the run {value} in its rows, but {next_path.name} has the run {next_value}."
                    )
                    remedy = "Give both files their right runs in the manifest (files)."
                    raise ChoiceNeededError("contradictory_path", message, remedy, {"files": None})

    def _find_unused_rows(self, sources: dict[Path, EventsSource]) -> dict[Path, list[Row]]:
        used = {(source.path, row.line) for source in sources.values() for row in source.rows}
        unused = {
            path: [row for row in rows if (path, row.line) not in used] for path, rows in self._subject_rows.items()
        }
        return {path: rows for path, rows in unused.items() if rows}

    def _require_same_numbering(
        self,
        unpaired: list[Path],
        sources: dict[Path, EventsSource],
        candidates: list[Path],
        unused_rows: dict[Path, list[Row]],
    ) -> None:
        """A series without events beside events without a series suggests that they count runs differently."""
        used_files = {source.path for source in sources.values()}
        for series in unpaired:
            entities = self._file_index.parse(series).entities
            if "run" not in entities:
                continue
            leftovers = [
                self._file_index.get_relative_path(path)
                for path in candidates
                if path not in used_files
                and "run" in (file_entities := self._file_index.parse(path).entities)
                and all(file_entities.get(key) in (None, entities.get(key)) for key in ("session", "task"))
                and self._matcher.can_serve(path, series, self._subject)
                and not self._matcher.is_named_after_other_image(path, series, self._images)
            ]
            for path, rows in unused_rows.items():
                table = self._read_table(path)
                keys = [key for key in ("session", "task") if key in table.key_columns and key in entities]
                expected = [normalize_key_value(key, entities[key]) for key in keys]
                same_task = [row for row in rows if [table.get_key_value(row, key) for key in keys] == expected]
                leftovers += [f"{path.name}, {format_lines(same_task)}"] if same_task else []
            if leftovers:
                raise ChoiceNeededError(
                    "unclear_runs",
                    f"{self._file_index.get_relative_path(series)} has no events, "
                    f"while those in {format_list(leftovers, 3)} "
                    "have no time series, so the two may number their runs differently.",
                    "In the manifest (files), correct the runs, or mark this time series as unused.",
                    {"files": None},
                )
