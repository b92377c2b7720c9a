"""The ways in which a table may number the runs, trials and volumes of the samples."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise

from natsort import natsort_key, natsorted

from decodelab.io.tables.join_keys import RUN_KEYS, SCAN_KEYS, KeyedRecords, KeyValue, Record, get_key, is_unique
from decodelab.io.tables.options import JoinOptions


@dataclass(frozen=True)
class Numbering:
    """The samples, with their keys renumbered as a table may have them."""

    samples: list[Record]
    settings: dict[str, str | int] = field(default_factory=dict)
    """The values of `JoinOptions` that select this numbering."""
    is_counted: bool = False
    """Whether trials were counted, so that a row without a sample invalidates the count."""
    includes_baseline: bool = False
    """Whether gaps in the samples' trial numbers are baseline events."""
    is_underdetermined: bool = False
    """Whether several runs have the same values in the table's keys."""

    def replace_key(self, key: str, values: Sequence[KeyValue], **settings: str | int) -> Numbering:
        samples = [sample | {key: value} for sample, value in zip(self.samples, values, strict=True)]
        return replace(self, samples=samples, settings=self.settings | settings)

    def get_values(self, key: str) -> list[KeyValue]:
        return [sample[key] for sample in self.samples]


def list_numberings(data: KeyedRecords, options: JoinOptions) -> tuple[list[Numbering], list[Numbering]]:
    """Return the numberings that `options` permit: those to try first, and those to try if none of them fits."""
    numberings = [
        with_volumes
        for with_runs in _iter_run_numberings(data, options)
        for with_volumes in _iter_volume_numberings(with_runs, data, options)
    ]
    if "trial" not in data.keys:
        return numberings, []
    ranked = list(filter(None, (_rank_trials(numbering, data, options) for numbering in numberings)))
    numbered = [result for numbering in numberings for result in _iter_trial_numberings(numbering, data, options)]
    has_trials = "trial" in data.samples[0] and options.trial_numbering in (None, "events")
    return (numbered, ranked) if has_trials else (ranked, numbered)


def restart_trials(data: KeyedRecords) -> KeyedRecords | None:
    """Return `data` with the table's trial numbers restarted in each run, if they continue from run to run."""
    run_keys = [key for key in RUN_KEYS if key in data.keys]
    if "trial" not in data.keys or not run_keys:
        return None
    trials: dict[tuple[KeyValue, ...], list[int]] = defaultdict(list)
    for record in data.records:
        if not isinstance(trial := record["trial"], int):
            return None
        trials[get_key(record, run_keys)].append(trial)
    ranges = sorted((min(numbers), max(numbers)) for numbers in trials.values())
    # A gap between runs leaves open which of them lacks a trial.
    if len(ranges) < 2 or ranges[0][0] > 1 or any(last + 1 != first for (_, last), (first, _) in pairwise(ranges)):
        return None
    offsets = {run: min(numbers) - ranges[0][0] for run, numbers in trials.items()}
    records = [record | {"trial": int(record["trial"]) - offsets[get_key(record, run_keys)]} for record in data.records]
    return replace(data, records=records)


def _shift_to_base(values: list[KeyValue], first_number: int | None) -> list[KeyValue]:
    """Shift numbers that start at 0 or 1 so that they start at `first_number`."""
    if first_number is None:
        return values
    offset = first_number - (0 if 0 in values else 1)
    return [value + offset if isinstance(value, int) else value for value in values]


def _iter_run_numberings(data: KeyedRecords, options: JoinOptions) -> Iterator[Numbering]:
    original = Numbering(data.samples)
    if "run" not in data.keys:
        yield original
        return
    has_source_runs = "source_run" in data.samples[0]
    if options.run_numbering != "source":
        settings = {"run_numbering": "dataset"} if has_source_runs else {}
        yield original.replace_key("run", _shift_to_base(original.get_values("run"), options.first_run), **settings)
    if options.run_numbering == "source" or (has_source_runs and options.run_numbering is None):
        runs = original.get_values("source_run") if has_source_runs else _count_runs_by_scan(data.samples)
        source = original.replace_key("run", _shift_to_base(runs, options.first_run), run_numbering="source")
        run_keys = [key for key in RUN_KEYS if key in data.keys]
        run_count = len({get_key(sample, run_keys) for sample in source.samples})
        yield replace(source, is_underdetermined=run_count < len(set(original.get_values("run"))))


def _count_runs_by_scan(samples: list[Record]) -> list[KeyValue]:
    runs = defaultdict(set)
    for sample in samples:
        runs[get_key(sample, SCAN_KEYS)].add(sample["run"])
    ordered = {scan: natsorted(labels) for scan, labels in runs.items()}
    return [ordered[get_key(sample, SCAN_KEYS)].index(sample["run"]) + 1 for sample in samples]


def _iter_volume_numberings(numbering: Numbering, data: KeyedRecords, options: JoinOptions) -> Iterator[Numbering]:
    if "sample" in data.keys and options.first_volume:
        numbering = numbering.replace_key("sample", _shift_to_base(numbering.get_values("sample"), 1))
    if "volume" not in data.keys:
        yield numbering
        return
    bases = [0] if any(record["volume"] == 0 for record in data.records) else [0, 1]
    for base in bases if options.first_volume is None else [options.first_volume]:
        volumes = [volume + base if isinstance(volume, int) else volume for volume in numbering.get_values("volume")]
        yield numbering.replace_key("volume", volumes, first_volume=base)


def _iter_trial_numberings(numbering: Numbering, data: KeyedRecords, options: JoinOptions) -> Iterator[Numbering]:
    available, requested = numbering.samples[0], options.trial_numbering

    def replace_trials(trials: list[KeyValue], **settings: str) -> Numbering:
        return numbering.replace_key("trial", _shift_to_base(trials, options.first_trial), **settings)

    if "trial" in available and requested in (None, "events"):
        if "source_trial" not in available:
            yield replace_trials(numbering.get_values("trial"))
            return
        if requested is None:
            yield replace_trials(numbering.get_values("trial"), trial_numbering="run")
        with_baseline = replace_trials(numbering.get_values("source_trial"), trial_numbering="events")
        yield replace(with_baseline, includes_baseline=True)
        return

    run_keys = [key for key in RUN_KEYS if key in data.keys]
    has_condition = "condition" in data.keys
    is_verifiable = has_condition or "onset" in available
    for scope, keys, is_default in [("condition", ["condition"], has_condition), ("run", [], is_verifiable)]:
        if requested == scope or (requested is None and is_default):
            trials: list[KeyValue] = [""] * len(numbering.samples)
            for indices in _group_in_order(numbering.samples, [*run_keys, *keys, "bin"]).values():
                for number, index in enumerate(indices, 1):
                    trials[index] = number
            yield replace(replace_trials(trials, trial_numbering=scope), is_counted=True)


def _rank_trials(numbering: Numbering, data: KeyedRecords, options: JoinOptions) -> Numbering | None:
    """Pair the k-th sample of each condition and run with its k-th row, which holds for any ascending numbering.

    Return None unless both sides have equally many, and agree on the sequence of conditions wherever both know it.
    """
    samples, has_trials = numbering.samples, "trial" in numbering.samples[0]
    if "condition" not in data.keys or options.trial_numbering == "events" or options.first_trial is not None:
        return None
    run_keys = [key for key in RUN_KEYS if key in data.keys]
    group_keys = [*run_keys, "condition"]
    row_trials = defaultdict(set)
    for record in data.records:
        row_trials[get_key(record, group_keys)].add(record["trial"])

    trials: list[KeyValue] = [""] * len(samples)
    for group, indices in _group_in_order(samples, [*group_keys, "bin"]).items():
        if not (numbers := natsorted(row_trials.get(group[:-1], ()))):
            continue
        if len(numbers) != len(indices):
            return None
        for index, number in zip(indices, numbers, strict=True):
            trials[index] = number

    is_time_ordered = "onset" in samples[0] or (has_trials and is_unique(samples, ["run", "trial", "bin"]))
    for indices in _group_in_order(samples, [*run_keys, "bin"]).values():
        numbers = [trials[index] for index in indices if trials[index] != ""]
        conditions = [samples[index]["condition"] for index in indices if trials[index] != ""]
        if has_trials and len(set(conditions)) == 1:
            return None
        counts_within_condition = len(set(numbers)) < len(numbers) or options.trial_numbering == "condition"
        is_grouped = len(list(groupby(conditions))) == len(set(conditions))
        is_sequence_unknown = not is_time_ordered and (has_trials or is_grouped)
        if not (counts_within_condition or is_sequence_unknown or numbers == natsorted(numbers)):
            return None
    return numbering.replace_key("trial", trials)


def _group_in_order(samples: list[Record], keys: list[str]) -> dict[tuple[KeyValue, ...], list[int]]:
    """Return the sample indices of each group, in the best available approximation of temporal order."""
    available = samples[0].keys()
    order_keys: list[str] = next(([key] for key in ("onset", "trial") if key in available), [])
    # Storage order does not depend on how a sample table was sorted. Names that differ in words have no order.
    if not order_keys and len({re.sub(r"\d+", "", str(sample["file"])) for sample in samples}) == 1:
        order_keys = ["file", "volume"]
    groups = defaultdict(list)
    sort_keys = [natsort_key(get_key(sample, [*SCAN_KEYS, "run", *order_keys])) for sample in samples]
    for index in sorted(range(len(samples)), key=sort_keys.__getitem__):
        groups[get_key(samples[index], keys)].append(index)
    return groups
