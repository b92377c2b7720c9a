"""The usual names of key columns, and the usual spellings of their values."""

import re
from collections.abc import Iterable

from decodelab.utils.numbers import parse_integer

_NUMBER_SUFFIXES = ("number", "num", "nr", "no", "n", "index", "idx")


def _add_suffixes(*stems: str, suffixes: tuple[str, ...] = _NUMBER_SUFFIXES) -> tuple[str, ...]:
    return (*stems, *(f"{stem}_{suffix}" for stem in stems for suffix in suffixes))


# Each tuple is in order of preference. Compare names with `find_column`.
SUBJECT_COLUMNS = _add_suffixes("subject", "participant", "subj", "sub", suffixes=("id", *_NUMBER_SUFFIXES))
SESSION_COLUMNS = _add_suffixes("session", "ses", "sess", suffixes=("id", *_NUMBER_SUFFIXES))
RUN_COLUMNS = _add_suffixes("run", suffixes=("id", *_NUMBER_SUFFIXES))
TRIAL_COLUMNS = _add_suffixes("trial")
VOLUME_COLUMNS = _add_suffixes("volume", "vol")

KEY_COLUMNS: dict[str, tuple[str, ...]] = {
    "subject": SUBJECT_COLUMNS,
    "session": SESSION_COLUMNS,
    "task": ("task",),
    "dir": ("dir",),
    "run": RUN_COLUMNS,
    "condition": ("condition", "trial_type", "cond"),
    "bin": ("bin",),
    "trial": TRIAL_COLUMNS,
    "onset": ("onset",),
    "file": ("file", "file_name"),
    "volume": VOLUME_COLUMNS,
    "sample": ("sample",),
}

# Too unspecific to be used without the user's confirmation.
SUGGESTED_CONDITION_COLUMNS = ("condition", "cond", "trial_type", "label", "labels", "category", "targets", "class")
SUGGESTED_RUN_COLUMNS = (*RUN_COLUMNS, "runs", "chunk", "chunks", "session", "block", "partition", "scan")

_VALUE_PREFIXES = {
    "subject": r"sub-|(subject|subj|sub|participant|pp|vp)[-_ ]?(?=\d)",
    "session": r"ses-|(session|sess|ses)[-_ ]?(?=\d)",
    "task": r"task-",
    "dir": r"dir-",
    "run": r"run[-_ ]|(run|r)(?=\d)",
    "trial": r"trial[-_ ]?(?=\d)",
}
_SUMMARY_LABEL = re.compile(
    r"((grand |sub)?totals?|sum|mean|average|avg|median|sd|std|count|summe|gesamt|mittelwert|moyenne):?", re.IGNORECASE
)


def normalize_column_name(name: str) -> str:
    """Return the name without case and word separators, so that "Subject ID" equals "subject_id"."""
    return re.sub(r"[\s_.-]", "", name.casefold())


def find_column(header: Iterable[str], usual_names: Iterable[str]) -> str | None:
    """Return the column of `header` that has the earliest of `usual_names`, ignoring case and word separators."""
    columns = list(header)[::-1]
    exact = {column: column for column in columns}
    lowercase = {column.lower(): column for column in columns}
    normalized = {normalize_column_name(column): column for column in columns}
    matches = (
        exact.get(name) or lowercase.get(name.lower()) or normalized.get(normalize_column_name(name))
        for name in usual_names
    )
    return next(filter(None, matches), None)


def normalize_key_value(key: str, value: str | int) -> str | int:
    """Return a comparable form of a key's value: for key="session", "ses-01", "01" and 1 all give 1."""
    text = str(value).strip().casefold()
    if prefix := _VALUE_PREFIXES.get(key):
        text = re.sub(f"^({prefix})(?=.)", "", text)
    return text if (number := parse_integer(text)) is None else number


def is_summary_label(cell: str) -> bool:
    """Return whether a cell reads like the label of a spreadsheet's summary row, such as "Total"."""
    return bool(_SUMMARY_LABEL.fullmatch(cell))
