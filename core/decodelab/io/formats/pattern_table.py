"""A sample table that holds the patterns itself, with a column for each voxel or channel."""

import re
from collections import defaultdict
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
from natsort import natsorted

from decodelab.findings import make_input_error
from decodelab.geometry.grid import make_feature_grid
from decodelab.io.images.volumes import ArrayVolumes
from decodelab.io.options import ChoiceNeededError, ImportOptions
from decodelab.io.tables.samples import KNOWN_COLUMNS, SampleTable
from decodelab.io.tables.text import Row, TextTable, is_unnamed_column, parse_number_cell
from decodelab.phrases import format_quoted_list
from decodelab.utils.numbers import find_ambiguous_number

_MIN_FEATURES = 3


def find_column_families(table: TextTable) -> dict[str, list[str]]:
    """Return the numbered columns, such as v1, v2 and v3, by prefix. Only these are detected as features."""
    families = defaultdict(list)
    for column in table.columns:
        if column[-1].isdecimal():
            families[re.sub(r"\d+$", "", column)].append(column)
    return {prefix: columns for prefix, columns in families.items() if len(columns) >= _MIN_FEATURES}


def split_patterns(path: Path, table: SampleTable, options: ImportOptions) -> tuple[SampleTable, ArrayVolumes]:
    """Return the table without its feature columns, and the patterns with their features in order of name."""
    families = find_column_families(table)
    candidates = [column for column in table.columns if column not in KNOWN_COLUMNS and not is_unnamed_column(column)]
    features = next(iter(families.values())) if len(families) == 1 else []
    if options.features:
        features = [column for column in candidates if fnmatchcase(column.lower(), options.features.lower())]
    if not features:
        raise ChoiceNeededError(
            "unclear_features",
            f"It is unclear which columns of {table.name} hold the patterns: it has {format_quoted_list(candidates)}.",
            "Give their names with a wildcard (features), as in V1_*.",
            {"features": next((f"{prefix}*" for prefix in families), None)},
            table.header,
        )

    features = natsorted(features)
    if ambiguous := find_ambiguous_number([row.cells[column] for row in table.rows for column in features]):
        message = f"In {table.name}, “{ambiguous}” may have a decimal mark or a thousands separator."
        raise make_input_error("not_a_number", message, "Write all numbers with a decimal point and no other mark.")
    with np.errstate(over="ignore"):
        patterns = np.array(
            [[parse_number_cell(table, row, column) for column in features] for row in table.rows], np.float32
        )
    dropped = set(features).union(*families.values())
    rows = [
        Row(row.line, {name: cell for name, cell in row.cells.items() if name not in dropped}) for row in table.rows
    ]
    return table.with_rows(rows), ArrayVolumes(path, make_feature_grid(len(features)), len(rows), lambda: patterns.T)
