"""The keys that a table and a subject's samples share, and their values in comparable form."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from decodelab.datasets.dataset import DatasetInfo
from decodelab.io.discovery import FileIndex
from decodelab.io.entities import is_short_id, parse_subject
from decodelab.io.tables.columns import KEY_COLUMNS, find_column, is_summary_label, normalize_key_value
from decodelab.io.tables.join_table import JoinTable
from decodelab.io.tables.subject_rows import AmbiguousSubjectError, is_same_subject, select_subject_rows
from decodelab.io.tables.text import MISSING_VALUES, Row
from decodelab.phrases import format_quoted_list
from decodelab.utils.numbers import parse_number

type KeyValue = str | int | float
type Record = dict[str, KeyValue]

SCAN_KEYS = ("session", "task", "dir")
RUN_KEYS = (*SCAN_KEYS, "run")


@dataclass(frozen=True)
class KeyedRecords:
    """One subject's rows and samples, reduced to their key values."""

    keys: list[str]
    """The keys to match on. `trial` may be absent from the samples, whose trials are then counted."""
    samples: list[Record]
    """Also has `source_run`, `source_trial`, `onset`, `bin`, `file` and `volume` where the samples do."""
    rows: list[Row]
    records: list[Record]
    """One for each of `rows`."""
    incomplete_rows: list[Row]
    """The rows that lack a key's value, such as a summary row."""
    other_scan_rows: list[Row]
    """The rows of a session, task or direction other than the one that all samples share."""
    key_columns: list[str]
    """The headers that served as keys."""


def get_key(record: Record, keys: Iterable[str]) -> tuple[KeyValue, ...]:
    return tuple(record.get(key, "") for key in keys)


def is_unique(records: Sequence[Record], keys: Sequence[str]) -> bool:
    return len({get_key(record, keys) for record in records}) == len(records)


def get_row_subjects(table: JoinTable) -> list[str] | None:
    """Return the subject of each row: from its column, its `file` or the table's path. None if the table has none."""
    if column := table.keys.get("subject"):
        return [row.cells[column] for row in table.rows]
    if "subject" not in table.options.columns and (column := table.keys.get("file")):
        subjects = [parse_subject(row.cells[column]) for row in table.rows]
        if any(subjects):
            return subjects
    return [table.entities["subject"]] * len(table.rows) if "subject" in table.entities else None


def select_rows(table: JoinTable, subject: str) -> list[Row]:
    """Return the rows that apply to `subject`, which is empty if the data do not name it."""
    if (row_subjects := get_row_subjects(table)) is None:
        return table.rows
    names = list(dict.fromkeys(name for name in row_subjects if name and not is_summary_label(name)))
    path_subject = table.entities.get("subject")
    if path_subject and names and not any(is_same_subject(name, path_subject) for name in names):
        message = f"The path of {table.name} names {path_subject}, but its rows name {format_quoted_list(names, 4)}."
        raise table.make_error("join_conflict", message, "Correct the file name or the rows.", "columns")
    # S04_log.csv is the log of sub-04.
    if names == [path_subject] and is_short_id(names[0]) and is_same_subject(names[0][1:], subject):
        subject = "/".join([*subject.split("/")[:-1], names[0]])
    if not subject and names:
        if not all(is_same_subject(name, names[0]) for name in names):
            raise table.make_error(
                "join_ambiguous",
                f"{table.name} lists the subjects {format_quoted_list(names, 4)}, but the data name no subject.",
                "Put the data into a directory named after the subject, such as sub-01, or keep only its rows.",
            )
        subject = names[0]
    try:
        return select_subject_rows(table.rows, row_subjects, subject, table.directories)
    except AmbiguousSubjectError:
        group, _, subject_id = subject.rpartition("/")
        raise table.make_error(
            "join_ambiguous",
            f"Several groups have a subject {subject_id}, and {table.name} does not say whether it means {subject}.",
            f"Write the subject as “{subject}”, or add a column with the group, such as “{group}”.",
        ) from None


def build_records(table: JoinTable, rows: list[Row], info: DatasetInfo) -> KeyedRecords:
    """Determine the keys that `rows` share with the samples, and normalize their values on both sides."""
    samples = _build_sample_records(info)
    shared_entities = {key: normalize_key_value(key, info.entities[key]) for key in SCAN_KEYS if key in info.entities}
    conditions = {str(sample["condition"]) for sample in samples}
    records = [_build_row_record(table, row, conditions) for row in rows]
    keys = [key for key in KEY_COLUMNS if key != "subject" and (key in table.keys or key in table.entities)]
    sample_values = [shared_entities | sample for sample in samples]
    keys = [key for key in keys if _is_shared_key(key, keys, table, records, sample_values)]

    selected, incomplete_rows, other_scan_rows = [], [], []
    for row, record in zip(rows, records, strict=True):
        if any(record[key] == "" for key in keys):
            incomplete_rows.append(row)
        elif any(record[key] != shared_entities[key] for key in keys if key in shared_entities.keys() - samples[0]):
            other_scan_rows.append(row)
        else:
            selected.append((row, record))
    key_columns = [table.keys[key] for key in ("subject", *keys) if key in table.keys]
    keys = [key for key in keys if key in samples[0] or key == "trial"]
    rows, records = [row for row, _ in selected], [record for _, record in selected]
    if "file" in keys:
        _resolve_files(table, rows, records, samples)

    other_keys = [key for key in keys if key != "trial"]
    is_counted = "trial" in keys and "trial" not in samples[0]
    if is_counted and other_keys and is_unique(records, other_keys) and is_unique(samples, [*other_keys, "bin"]):
        keys = other_keys
        key_columns.remove(table.keys["trial"])
    return KeyedRecords(keys, samples, rows, records, incomplete_rows, other_scan_rows, key_columns)


def _normalize(key: str, cell: str | int) -> KeyValue:
    text = str(cell)
    if key == "condition":
        return text
    if text.lower() in MISSING_VALUES or (key not in SCAN_KEYS and is_summary_label(text)):
        return ""
    if key == "onset":
        return text if (number := parse_number(text)) is None else number
    return text.replace("\\", "/").casefold() if key == "file" else normalize_key_value(key, text)


def _build_sample_records(info: DatasetInfo) -> list[Record]:
    header = list(info.samples[0])
    # A sample table keeps its own headers, such as "Session" or "trial_nr".
    columns = {
        key: find_column(header, names) for key, names in KEY_COLUMNS.items() if key not in ("subject", "volume")
    }
    # A column that an earlier join filled only in part cannot identify every sample.
    columns = {
        key: column
        for key, column in columns.items()
        if column and all(sample[column] != "" for sample in info.samples)
    }
    columns |= {name: name for name in ("volume", "source_run", "source_trial") if name in header}
    return [
        {key: _normalize(key, sample[column]) for key, column in columns.items() if column} | {"sample": index}
        for index, sample in enumerate(info.samples)
    ]


def _build_row_record(table: JoinTable, row: Row, conditions: set[str]) -> Record:
    cells = table.entities | {key: row.cells[column] for key, column in table.keys.items()}
    record = {key: _normalize(key, cell) for key, cell in cells.items()}
    if "condition" in cells and (name := cells["condition"]) not in conditions:
        number = parse_number(name)
        matches = [
            condition
            for condition in conditions
            if condition.casefold() == name.casefold() or (number is not None and parse_number(condition) == number)
        ]
        record["condition"] = matches[0] if len(matches) == 1 else name
    return record


def _is_shared_key(key: str, keys: list[str], table: JoinTable, records: list[Record], samples: list[Record]) -> bool:
    """Return whether the samples have the key, and the table's column is no different variable of the same name."""
    if key == "trial" or key not in samples[0]:
        return key == "trial"
    if key in table.options.columns:
        return True
    values = {record[key] for record in records} - {""}
    if key == "file":
        # Logs name their stimuli or themselves in such a column.
        stems = {_get_stem(str(sample[key])) for sample in samples}
        return any(FileIndex.is_image(Path(name)) or _get_stem(name) in stems for name in map(str, values))
    if not values.isdisjoint(sample[key] for sample in samples):
        return True
    if key == "condition":
        return table.keys[key].casefold() == "condition"
    if key in ("task", "dir") and "run" in keys:
        # An experimental factor varies between the trials of a run. An entity does not.
        run_keys = [name for name in ("session", "run") if name in keys]
        counts = Counter(run for run, _ in {(get_key(record, run_keys), record[key]) for record in records})
        return max(counts.values()) == 1 or not is_unique(records, [name for name in keys if name != key])
    return True


def _get_stem(path: str) -> str:
    name = path.rpartition("/")[2]
    return name.removesuffix(".gz").rpartition(".")[0] if FileIndex.is_image(Path(name)) else name


def _resolve_files(table: JoinTable, rows: list[Row], records: list[Record], samples: list[Record]) -> None:
    """Replace each record's `file` with the samples' path that ends in the same components."""
    runs_by_stem = defaultdict[str, dict[str, set[KeyValue]]](dict)
    for sample in samples:
        runs = runs_by_stem[_get_stem(str(sample["file"]))].setdefault(str(sample["file"]), set())
        runs.update([sample["run"], sample.get("source_run", "")])
    for row, record in zip(rows, records, strict=True):
        written = str(record["file"])
        runs_by_path = runs_by_stem.get(_get_stem(written), {})
        if written in runs_by_path:
            continue
        directories = PureWindowsPath(written).parts[-2::-1]
        paths = [
            path
            for path in runs_by_path
            if all(first == second for first, second in zip(path.split("/")[-2::-1], directories, strict=False))
        ]
        if len(paths) != 1 and "run" in record:
            paths = [path for path in paths or runs_by_path if record["run"] in runs_by_path[path]] or paths
        if len(paths) > 1:
            message = f"{table.name}, line {row.line}: {len(paths)} of the samples' files are called {written}."
            raise table.make_error("join_ambiguous", message, "Give more of each path, or add a column “run”.")
        record["file"] = paths[0] if paths else written
