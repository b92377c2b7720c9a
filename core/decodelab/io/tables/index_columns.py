"""Columns of a sample table that number its volumes, or that show it to be sorted otherwise than the volumes."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from natsort import natsorted

from decodelab.io.tables.columns import SESSION_COLUMNS, TRIAL_COLUMNS, find_column, normalize_column_name
from decodelab.io.tables.options import TableOptions
from decodelab.io.tables.samples import KNOWN_COLUMNS, SampleTable
from decodelab.io.tables.text import MISSING_VALUES
from decodelab.phrases import format_list
from decodelab.utils.numbers import parse_integer, parse_number

_INDEX_NAME = re.compile(
    r"(volume|vol|beta|frame|(sub)?brick|image|img|scan|regressor|sample|row|position|pos|order|tr|unnamed:?0|"
    r"\(column\d+\))?(index|idx|ind|number|num|nr|no|n|id|#)?"
)
# Within a run, these as often identify a stimulus as a volume.
_STIMULUS_NAME = re.compile(r"(image|img|position|pos|sample|id)(number|num|nr|no|id)?")
_ONSET_NAME = re.compile(
    r"(stim(ulus)?|trial|event|cue|image)?(onsets?|start(ed)?|timestamp)(time)?([(\[]?(s|secs?|seconds|ms|tr)[)\]]?)?"
)
_IDENTIFIER_NAME = re.compile(r"(trial|beta|volume|regressor)(id|name|label|file)?")
_IMAGE_NAME = re.compile(r"\.(nii|img)\b|\+(orig|tlrc)", re.IGNORECASE)
_NUMBER_IN_TEXT = re.compile(r"[^\W\d]+[-_ #]?(\d{1,9})")
# Fewer values form a permutation by chance.
_MIN_PERMUTATION_LENGTH = 4

ROW_ORDER_REMEDY = "confirm that the rows are in the order of the volumes (row_order)"


def parse_index(cell: str) -> int | None:
    """Return the integer in a cell such as "3" or "beta_0003"."""
    return int(match[1]) if (match := _NUMBER_IN_TEXT.fullmatch(cell)) else parse_integer(cell)


def resolve_volumes(table: SampleTable, volume_counts: Sequence[int], options: TableOptions) -> list[int]:
    """Return the 0-based index for each row's `volume`, given the number of volumes in each row's image.

    Without `first_volume`, the base is 0 if a row lists volume 0, and 1 if a row lists its image's volume count.
    """
    numbers = list(map(parse_index, table.get_cells("volume")))
    base = options.first_volume
    if base is None and 0 in numbers:
        base = 0
    elif base is None and any(number == count for number, count in zip(numbers, volume_counts, strict=True)):
        base = 1
    for row, number, count in zip(table.rows, numbers, volume_counts, strict=True):
        if number is None or not (base or 0) <= number < count + (base or 0):
            valid_range = f"write one of {base or 0} to {count - 1 + (base or 0)}"
            raise table.make_choice_error(
                "bad_table",
                f"{table.name}, line {row.line}: there is no volume {row.cells['volume']}.",
                f"Volumes count from {base or 0} (first_volume): {valid_range}, or choose another volume_column.",
                "first_volume",
                "volume_column",
            )
    if base is None:
        raise table.make_choice_error(
            "unclear_first_volume",
            f"{table.name} lists neither volume 0 nor volume {max(volume_counts)}, so it may count from 0 or from 1.",
            "Give the number of the first volume (first_volume): 0 or 1.",
            "first_volume",
        )
    return [number - base for number in numbers if number is not None]


def require_no_unsorted_index(table: SampleTable) -> None:
    """Refuse to match by row order if a column looks like an index and is not ascending."""
    for column, indexed, values, is_per_run in _iter_index_columns(table):
        groups = _group_by_run(indexed, values) if is_per_run else [values]
        is_unsorted = any(group != sorted(group) for group in groups)
        if is_unsorted or (is_per_run and not are_runs_contiguous(table)):
            raise table.make_choice_error(
                "unclear_row_order",
                f"{table.name} may be sorted otherwise than the volumes: its column “{column}” looks like an index, "
                f"with the values {format_list(table.get_cells(column), 7)}.",
                f"Choose the column that holds each row's volume (volume_column) or file (file_column), "
                f"or {ROW_ORDER_REMEDY}.",
                "volume_column",
                "file_column",
                "row_order",
            )


def get_time_order(table: SampleTable) -> list[float] | None:
    """Return each row's onset or trial number, if these are distinct within each run."""
    for column in filter(None, (find_column(table.columns, names) for names in (("onset",), TRIAL_COLUMNS))):
        values = [number for cell in table.get_cells(column) if (number := parse_number(cell)) is not None]
        if len(values) == len(table.rows) and _are_distinct_by_run(table, values):
            return values
    return None


def get_run_keys(table: SampleTable) -> list[tuple[str, ...]]:
    """Return each row's subject, session and run, as far as the table has them."""
    columns = list(filter(None, (find_column(table.columns, names) for names in (["subject"], SESSION_COLUMNS))))
    return [
        (*(row.cells[column] for column in columns), str(parse_integer(row.cells["run"]) or row.cells["run"].lower()))
        for row in table.rows
    ]


def are_runs_contiguous(table: SampleTable) -> bool:
    runs = get_run_keys(table)
    return len(list(groupby(runs))) == len(set(runs))


def are_runs_ascending(table: SampleTable) -> bool:
    """Return whether the rows are in order of subject, and of numbered session and run. Named runs have no order."""
    keys = get_run_keys(table)
    is_ordered = [
        (position == 0 and table.has("subject")) or len({re.sub(r"\d+", "", value) for value in values}) == 1
        for position, values in enumerate(zip(*keys, strict=True))
    ]
    ranks = [
        {value: rank for rank, value in enumerate(natsorted(set(values)) if has_order else dict.fromkeys(values))}
        for has_order, values in zip(is_ordered, zip(*keys, strict=True), strict=True)
    ]
    ranked = [[rank[value] for rank, value in zip(ranks, key, strict=True)] for key in keys]
    return ranked == sorted(ranked)


def has_volumes_by_run(table: SampleTable) -> bool:
    """Return whether the column `volume` numbers the rows of each of several runs in order, from 0 or 1."""
    numbers = [-1 if (number := parse_index(cell)) is None else number for cell in table.get_cells("volume")]
    groups = _group_by_run(table, numbers)
    return len(groups) > 1 and any(
        all(group == list(range(base, base + len(group))) for group in groups) for base in (0, 1)
    )


def _iter_index_columns(table: SampleTable) -> Iterator[tuple[str, SampleTable, list[float], bool]]:
    """Yield each index-like column, the rows that have a value in it, these values, and whether runs restart it."""
    has_trials = max(Counter(zip(get_run_keys(table), table.get_cells("condition"), strict=True)).values()) > 1
    for column in table.columns:
        if column in KNOWN_COLUMNS:
            continue
        name = normalize_column_name(column)
        # The onsets of one beta for each condition and run are usually not in the order of the betas.
        is_onset = has_trials and bool(_ONSET_NAME.fullmatch(name))
        is_named = is_onset or bool(_INDEX_NAME.fullmatch(name) or find_column([column], TRIAL_COLUMNS))
        rows = [row for row in table.rows if not is_named or row.cells[column].lower() not in MISSING_VALUES]
        if 2 * len(rows) <= len(table.rows):
            continue
        indexed = table.with_rows(rows)
        cells = indexed.get_cells(column)
        values = [value for value in map(parse_number if is_onset else parse_index, cells) if value is not None]
        if len(values) < len(cells):
            if (ranks := _rank_identifiers(name, cells)) != sorted(ranks):
                yield column, indexed, ranks, True
        elif len(set(values)) == len(values) and not is_onset and (is_named or _is_permutation(values)):
            yield column, indexed, list(values), False
        elif len(set(values)) > 1 and _are_distinct_by_run(indexed, values):
            is_named &= not _STIMULUS_NAME.fullmatch(name)
            are_permutations = all(map(_is_permutation, _group_by_run(indexed, values)))
            if is_named or (are_permutations and not _is_stimulus_id(indexed, values)):
                yield column, indexed, list(values), True


def _rank_identifiers(name: str, cells: list[str]) -> list[float]:
    """Rank distinct texts that differ only in numbers, as run1_trial2 or beta_0003.nii do. Empty for other columns."""
    is_identifier = _IDENTIFIER_NAME.fullmatch(name) or _IMAGE_NAME.search(cells[0])
    if not is_identifier or len(set(cells)) < len(cells) or len({re.sub(r"\d+", "", cell) for cell in cells}) > 1:
        return []
    ranks = {cell: rank for rank, cell in enumerate(natsorted(cells))}
    return [ranks[cell] for cell in cells]


def _is_permutation(values: Sequence[float]) -> bool:
    """Return whether distinct integers fill a range, with at most one gap."""
    return len(values) >= _MIN_PERMUTATION_LENGTH and max(values) - min(values) <= len(values)


def _is_stimulus_id(table: SampleTable, values: Sequence[float]) -> bool:
    """Return whether each value has one condition in all runs, in a table that is not sorted by condition."""
    conditions = table.get_cells("condition")
    groups = list(zip(get_run_keys(table), conditions, strict=True))
    is_sorted = len(list(groupby(groups))) == len(set(groups)) < len(groups)
    return not is_sorted and len(set(zip(values, conditions, strict=True))) == len(set(values))


def _group_by_run(table: SampleTable, values: Sequence[float]) -> list[list[float]]:
    groups = defaultdict(list)
    for run, value in zip(get_run_keys(table), values, strict=True):
        groups[run].append(value)
    return list(groups.values())


def _are_distinct_by_run(table: SampleTable, values: Sequence[float]) -> bool:
    return all(len(set(group)) == len(group) for group in _group_by_run(table, values))
