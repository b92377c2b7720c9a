"""Matching of rows to samples under each possible numbering, and selection of the one that fits."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from natsort import natsorted

from decodelab.io.tables.join_keys import RUN_KEYS, SCAN_KEYS, KeyedRecords, KeyValue, Record, get_key, is_unique
from decodelab.io.tables.join_numbering import Numbering, list_numberings, restart_trials
from decodelab.io.tables.join_table import JoinError, JoinTable
from decodelab.phrases import format_list

# Logs and events tables round onsets differently.
ONSET_TOLERANCE_SECONDS = 0.051

_NUMBERING_SETTINGS = {
    "run": ("first_run", "run_numbering"),
    "trial": ("first_trial", "trial_numbering"),
    "volume": ("first_volume",),
    "sample": ("first_volume",),
}


@dataclass(frozen=True)
class _Attempt:
    numbering: Numbering
    pairs: dict[int, int]
    """The row index for each matched sample index."""
    surplus_row_count: int
    """Unmatched rows that are not baseline events or of an absent condition."""
    error: JoinError | None


def match_rows(table: JoinTable, data: KeyedRecords) -> dict[int, int]:
    """Return the index into `data.rows` for each matched sample index.

    Raises
    ------
    JoinError
        If no numbering fits the table, or if several fit and give different matches.
    """
    try:
        pairs = _match_numberings(table, data)
    except JoinError:
        pairs = {}
        if restarted := restart_trials(data):
            with suppress(JoinError):
                pairs = _match_numberings(table, restarted)
        if not pairs or not (len(pairs) == len(data.samples) or _has_verified_trials(data)):
            raise
    _require_determined_runs(table, data, pairs)
    _require_original_trial_numbers(table, data, pairs)
    return pairs


def _has_verified_trials(data: KeyedRecords) -> bool:
    """Return whether a row that was matched to another trial would contradict it."""
    return "onset" in data.keys or {"trial", "condition"} <= set(data.keys)


def _require_determined_runs(table: JoinTable, data: KeyedRecords, pairs: dict[int, int]) -> None:
    """Refuse a match that rests on an order of runs which neither the table nor the files give."""
    samples, identifiers = data.samples, {"onset", "file", "volume", "sample"}
    if not pairs or identifiers & set(data.keys):
        return
    runs = Counter(sample["run"] for sample in samples)
    is_counted = "trial" in data.keys and "trial" not in samples[0] and not set(RUN_KEYS) & set(data.keys)
    if is_counted and len(runs) > 1 and len(pairs) <= max(runs.values()):
        raise table.make_error(
            "join_ambiguous",
            f"{table.name} has trials for at most one run out of {len(runs)}, and does not say which.",
            "Choose or add the column of runs (columns), or put the run into the table's name, as in log_run2.csv.",
            "columns",
        )
    if "run" not in data.keys or table.options.run_numbering or _has_verified_trials(data):
        return
    is_renumbered = any(
        samples[index].get("source_run", samples[index]["run"]) != samples[index]["run"]
        and data.records[row]["run"] != samples[index]["source_run"]
        for index, row in pairs.items()
    )
    for key in SCAN_KEYS:
        labels = natsorted({str(sample.get(key, "")) for sample in samples})
        if is_renumbered and key not in data.keys and len({re.sub(r"\d+", "", label) for label in labels}) > 1:
            raise table.make_error(
                "join_ambiguous",
                f"{table.name} numbers runs through each {key}, but the names {format_list(labels)} give no order.",
                f"Add a column “{key}” and number the runs as the file names do, or confirm that the table numbers "
                "them as the sample table does (run_numbering: dataset).",
                "run_numbering",
                "columns",
            )


def _require_original_trial_numbers(table: JoinTable, data: KeyedRecords, pairs: dict[int, int]) -> None:
    """Refuse a table that lacks only the last trials of several runs, as one that was filtered and renumbered does."""
    is_numbered = "trial" in data.keys and "trial" in data.samples[0]
    if not is_numbered or _has_verified_trials(data) or table.options.allow_unmatched:
        return
    matches_by_run = defaultdict(list)
    for index in natsorted(range(len(data.samples)), key=lambda index: data.samples[index]["trial"]):
        matches_by_run[data.samples[index]["run"]].append(index in pairs)
    partial = [matches for matches in matches_by_run.values() if any(matches) and not all(matches)]
    if len(partial) > 1 and all(matches == sorted(matches, reverse=True) for matches in partial):
        raise table.make_error(
            "join_mismatch",
            f"{table.name} lacks the last trials of {len(partial)} runs and no others, so its trials may have been "
            "renumbered after some were removed.",
            "Add the column “condition” or “onset”, or confirm that equal values mean the same trial "
            "(allow_unmatched).",
            "allow_unmatched",
            "columns",
        )


def _match_numberings(table: JoinTable, data: KeyedRecords) -> dict[int, int]:
    failures: list[_Attempt] = []
    groups = [
        [_Matcher(table, data, numbering).run() for numbering in numberings]
        for numberings in list_numberings(data, table.options)
    ]
    for attempts in groups:
        if valid := [attempt for attempt in attempts if not attempt.error]:
            pairs = _select_attempt(table, valid).pairs
            # A fallback that agrees with all of these matches may account for further rows.
            extended = (other.pairs for other in groups[-1] if not other.error and other.pairs.items() > pairs.items())
            return next(extended, pairs) if attempts is not groups[-1] else pairs
        failures += attempts
    closest = max(failures, key=lambda attempt: len(attempt.pairs), default=None)
    if closest and closest.error:
        if not closest.pairs and closest.error.findings[0].code == "join_mismatch":
            return {}
        raise closest.error
    raise table.make_error(
        "bad_table",
        f"{table.name} numbers trials, but the samples have no trial numbers and need not be in the order of time.",
        "Add the column “condition”, or confirm that each run's samples are in that order (trial_numbering: run).",
        "columns",
        "trial_numbering",
    )


def describe_record(record: Record, keys: Iterable[str]) -> str:
    """Return text such as "run 2, condition face, trial 3"."""
    return ", ".join(f"{key} {record[key]}" for key in keys if record.get(key, "") != "")


def _select_attempt(table: JoinTable, attempts: list[_Attempt]) -> _Attempt:
    best, *others = sorted(
        attempts,
        key=lambda attempt: (attempt.surplus_row_count, attempt.numbering.is_underdetermined, -len(attempt.pairs)),
    )

    def is_excluded(other: _Attempt) -> bool:
        if other.pairs == best.pairs:
            return True
        if best.numbering.is_underdetermined:
            return False
        if other.surplus_row_count > best.surplus_row_count:
            return not best.surplus_row_count or len(best.pairs) == len(best.numbering.samples)
        return len(other.pairs) < len(best.pairs) == len(best.numbering.samples)

    if rival := next((other for other in others if not is_excluded(other)), None):
        first, second = best.numbering.settings, rival.numbering.settings
        names = [name for name in first if first[name] != second.get(name)]
        choices = [", ".join(f"{name}: {values.get(name)}" for name in names) for values in (first, second)]
        raise table.make_error(
            "join_ambiguous",
            f"The rows of {table.name} match different samples with {choices[0]} than with {choices[1]}.",
            f"Say how the table is numbered ({', '.join(names)}), or add a key column that decides it.",
            *names,
            "columns",
        )
    return best


class _Matcher:
    """Matches rows to samples under one numbering, and looks for evidence against that numbering."""

    def __init__(self, table: JoinTable, data: KeyedRecords, numbering: Numbering) -> None:
        self._table, self._rows, self._keys, self._numbering = table, data.rows, data.keys, numbering
        self._original_samples, self._samples = data.samples, numbering.samples
        self._run_keys = self._select_keys(RUN_KEYS)
        self._records = self._round_onsets(data.records) if "onset" in data.keys else data.records
        self._rows_by_key = defaultdict(list)
        for index, record in enumerate(self._records):
            self._rows_by_key[get_key(record, data.keys)].append(index)
        self._pairs = {
            index: rows[0]
            for index, sample in enumerate(self._samples)
            if (rows := self._rows_by_key.get(get_key(sample, data.keys)))
        }
        self._relevant_records = self._select_relevant_records()

    def run(self) -> _Attempt:
        error = self._find_duplicate() or self._find_contradiction()
        if not self._table.options.allow_unmatched:
            error = error or self._find_numbering_mismatch()
        matched_rows = set(self._pairs.values())
        surplus_row_count = sum(index not in matched_rows for index in self._relevant_records)
        return _Attempt(self._numbering, self._pairs, surplus_row_count, error)

    def _select_keys(self, keys: Iterable[str]) -> list[str]:
        return [key for key in keys if key in self._keys]

    def _collect_values(
        self, records: Iterable[Record], key: str, parents: Sequence[str]
    ) -> dict[tuple[KeyValue, ...], set[KeyValue]]:
        values = defaultdict(set)
        for record in records:
            values[get_key(record, parents)].add(record[key])
        return values

    def _round_onsets(self, records: list[Record]) -> list[Record]:
        """Replace each onset with the nearest one of the run's samples, if that is within the tolerance."""
        onsets = self._collect_values(self._samples, "onset", self._run_keys)

        def round_onset(record: Record) -> Record:
            onset, candidates = record["onset"], onsets.get(get_key(record, self._run_keys), set())
            if not isinstance(onset, float) or onset in candidates:
                return record
            distances = [(abs(value - onset), value) for value in candidates if isinstance(value, float)]
            distance, nearest = min(distances, default=(0, onset))
            return record | {"onset": nearest} if distance <= ONSET_TOLERANCE_SECONDS else record

        return list(map(round_onset, records))

    def _select_relevant_records(self) -> dict[int, Record]:
        """Return the records that should have a sample, by index."""
        records = dict(enumerate(self._records))
        if "condition" in self._keys:
            conditions = {sample["condition"] for sample in self._samples}
            records = {index: record for index, record in records.items() if record["condition"] in conditions}
        if not self._numbering.includes_baseline:
            return records
        trials = self._collect_values(self._samples, "trial", self._run_keys)

        def is_baseline(record: Record) -> bool:
            trial, numbers = record["trial"], trials.get(get_key(record, self._run_keys), set())
            last = max((number for number in numbers if isinstance(number, int)), default=0)
            first = 1 if self._table.options.first_trial is None else self._table.options.first_trial
            return isinstance(trial, int) and trial not in numbers and first <= trial < last

        return {index: record for index, record in records.items() if not is_baseline(record)}

    def _find_duplicate(self) -> JoinError | None:
        for index in self._pairs:
            first, *others = self._rows_by_key[get_key(self._samples[index], self._keys)]
            if others:
                shared = format_list(self._select_keys(self._table.keys) or ["subject"])
                return self._table.make_error(
                    "bad_table",
                    f"{self._table.name}, line {self._rows[others[0]].line}: "
                    f"it has the same {shared} as line {self._rows[first].line}.",
                    "Choose or add a key column that distinguishes them (columns), such as the trial or the subject.",
                    "columns",
                )
        return None

    def _find_contradiction(self) -> JoinError | None:
        """Find an unmatched row that identifies a sample by some keys and contradicts it in the others."""
        matched_rows = set(self._pairs.values())
        unmatched_rows = [row for row in range(len(self._records)) if row not in matched_rows]
        for key, parents in [
            ("sample", []),
            ("volume", self._select_keys(["file"])),
            ("file", []),
            ("trial", self._run_keys),
            ("onset", self._run_keys),
        ]:
            identifier = [*parents, key]
            if key not in self._keys or not is_unique(self._samples, [*identifier, "bin"]):
                continue
            identifier += self._select_keys(["bin"])
            indices = {get_key(sample, identifier): index for index, sample in enumerate(self._samples)}
            for row in unmatched_rows:
                index = indices.get(get_key(self._records[row], identifier))
                # A trial may have a further row for an event that is no sample, such as its cue.
                if index is not None and (index not in self._pairs or row in self._relevant_records):
                    return self._make_contradiction_error(self._samples[index], row, identifier, key)
        return None

    def _make_contradiction_error(self, sample: Record, row: int, identifier: list[str], key: str) -> JoinError:
        record = self._records[row]
        different = [name for name in self._keys if record[name] != sample[name]]
        settings = _NUMBERING_SETTINGS.get(key, ())
        numbering_remedy = f"say how it is numbered ({', '.join(settings)}), " if settings else ""
        return self._table.make_error(
            "join_conflict",
            f"{self._table.name}, line {self._rows[row].line}: {describe_record(record, identifier)} has "
            f"{describe_record(record, different)}, but that sample has {describe_record(sample, different)}.",
            f"Check that the table belongs to these data. If so, {numbering_remedy}"
            "or do not match on a column that means something else (columns).",
            *settings,
            "columns",
        )

    def _find_numbering_mismatch(self) -> JoinError | None:
        """Find a key of which both sides have values that the other lacks, as when one counts from 0."""
        scopes = [
            ("session", []),
            ("run", self._select_keys(SCAN_KEYS)),
            ("bin", []),
            ("sample", []),
            ("volume", self._select_keys(["file"])),
            ("trial", self._run_keys),
            ("trial", self._select_keys([*RUN_KEYS, "condition"])),
            ("onset", self._run_keys),
        ]
        for key, parents in scopes:
            if key not in self._keys:
                continue
            sample_values = self._collect_values(self._samples, key, parents)
            is_surplus_invalid = key in ("trial", "volume") and self._has_row_across_runs()
            is_surplus_invalid |= key == "trial" and self._numbering.is_counted
            is_surplus_invalid |= self._has_surplus_zero(key)
            for scope, values in self._collect_values(self._relevant_records.values(), key, parents).items():
                expected = sample_values.get(scope)
                if not expected or values <= expected or (key == "trial" and self._are_trials_verified(values)):
                    continue
                if is_surplus_invalid or not expected <= values:
                    return self._make_mismatch_error(key, dict(zip(parents, scope, strict=True)), values, expected)
        return None

    def _has_surplus_zero(self, key: str) -> bool:
        """A run or trial 0 that no sample has is either a practice or the first one."""
        if key not in ("run", "trial") or getattr(self._table.options, f"first_{key}") is not None:
            return False
        has_zero = any(record[key] == 0 for record in self._relevant_records.values())
        return has_zero and all(sample[key] != 0 for sample in self._samples)

    def _has_row_across_runs(self) -> bool:
        runs = {(row, self._original_samples[index]["run"]) for index, row in self._pairs.items()}
        return len(runs) > len(set(self._pairs.values()))

    def _are_trials_verified(self, trials: set[KeyValue]) -> bool:
        """Return whether agreeing conditions or onsets show that unmatched `trials` are gaps and not an offset."""
        if self._numbering.is_counted or not is_unique(self._samples, [*self._run_keys, "trial", "bin"]):
            return False
        matched = [self._samples[index] for index in self._pairs]
        is_informative = any(
            len({sample[key] for sample in matched}) > 1 for key in self._select_keys(["condition", "onset"])
        )
        return is_informative and trials <= {sample["trial"] for sample in self._samples}

    def _make_mismatch_error(
        self, key: str, scope: Record, values: set[KeyValue], expected: set[KeyValue]
    ) -> JoinError:
        location = f" for {describe_record(scope, scope)}" if scope else ""
        settings = _NUMBERING_SETTINGS.get(key, ())
        remedy = f"Say how the table is numbered ({', '.join(settings)})" if settings else "Correct the table"
        return self._table.make_error(
            "join_mismatch",
            f"{self._table.name} and the samples may number “{key}” differently: the table has "
            f"{_format_values(values)}{location}, and the samples have {_format_values(expected)}.",
            f"{remedy}, or confirm that equal values mean the same {key} (allow_unmatched).",
            *settings,
            "allow_unmatched",
            "columns",
        )


def _format_values(values: set[KeyValue]) -> str:
    numbers = sorted(value for value in values if isinstance(value, int))
    if len(numbers) == len(values) > 2 and numbers[-1] - numbers[0] + 1 == len(numbers):
        return f"{numbers[0]} to {numbers[-1]}"
    return format_list(natsorted(values), 6)
