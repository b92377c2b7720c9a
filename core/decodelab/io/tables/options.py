"""Settings for reading a sample table, an events table or a joined table."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, StrictBool

from decodelab.settings import Count, Name, Settings, setting

JoinKey = Literal[
    "subject", "session", "task", "dir", "run", "condition", "bin", "trial", "onset", "file", "volume", "sample"
]


def _reject_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("Input should be 0 or 1")
    return value


IndexBase = Annotated[Literal[0, 1], BeforeValidator(_reject_boolean)]


def _make_column_setting(label: str, help: str) -> Any:
    return setting(None, label, help, depth="basic", control="column")


def _make_base_setting(label: str, help: str) -> Any:
    return setting(None, label, help, options={"0": "0", "1": "1"}, depth="basic")


def _make_header_row_setting() -> Any:
    return setting(None, "Header row", "Its line number, from 1. If empty, detected.", depth="basic", ge=1, le=10_000)


class TableOptions(Settings, frozen=True):
    condition_column: Name | None = _make_column_setting("Column of conditions", "What was shown or done.")
    run_column: Name | None = _make_column_setting("Column of runs", "The scanner run.")
    volume_column: Name | None = _make_column_setting("Column of volumes", "Each row's index in a 4D image or matrix.")
    file_column: Name | None = _make_column_setting("Column of files", "Each row's image file.")
    subject_column: Name | None = _make_column_setting("Column of subjects", "If one table lists several subjects.")
    trial_column: Name | None = _make_column_setting("Column of trials", "The trial number.")
    header_row: Count | None = _make_header_row_setting()
    first_volume: IndexBase | None = _make_base_setting(
        "First volume", "The table's number for an image's first volume: 0 in Python, FSL and AFNI, 1 in MATLAB and R."
    )
    row_order: StrictBool = setting(
        False,
        "Rows are in image order",
        "Confirms that row 1 is the first volume, row 2 the second, and so on, with images sorted by name.",
        depth="basic",
    )
    sample_axis: Literal["rows", "columns"] | None = setting(
        None,
        "Samples of the matrix",
        "Required for a square matrix of patterns.",
        options={"rows": "One in each row", "columns": "One in each column"},
        depth="basic",
    )
    features: Name | None = setting(
        None, "Columns of the patterns", "Their names, with * for any text, as in V1_*.", depth="basic"
    )


class JoinOptions(Settings, frozen=True):
    """How to match a table's rows to samples. A setting that is None is determined from the data."""

    columns: dict[JoinKey, Name | None] = Field({})
    """The table's column for each key. None disables the key, and an omitted key is detected by its usual names."""
    header_row: Count | None = _make_header_row_setting()
    run_numbering: Literal["dataset", "source"] | None = setting(
        None,
        "Run numbering",
        "Applies where runs are numbered consecutively across sessions, tasks or directions.",
        options={"dataset": "As in the sample table", "source": "As in the file names"},
    )
    trial_numbering: Literal["run", "condition", "events"] | None = setting(
        None,
        "Trial numbering",
        "What the table's trial numbers count.",
        options={
            "run": "The samples of each run",
            "condition": "The samples of each condition in each run",
            "events": "The events of each run, including baseline",
        },
    )
    first_run: IndexBase | None = _make_base_setting("First run", "The table's number for the first run.")
    first_trial: IndexBase | None = _make_base_setting("First trial", "The table's number for the first trial.")
    first_volume: IndexBase | None = _make_base_setting(
        "First volume", "The table's number for the first volume or sample."
    )
    existing_columns: Literal["verify", "keep", "replace"] = setting(
        "verify",
        "Existing columns",
        "Applies to columns that both the table and the samples have.",
        options={"verify": "Must agree", "keep": "Keep the samples' values", "replace": "Use the table's values"},
    )
    allow_unmatched: StrictBool = setting(
        False,
        "Allow unmatched rows and samples",
        "Confirms that both sides use the same numbering, although each has numbers that the other lacks.",
    )
