"""Writing and reading a result's tables."""

import re
from pathlib import Path

import pandas as pd

from decodelab.io.tables.text import FORMULA_START, strip_formula_guard


def as_text(table: pd.DataFrame) -> str:
    """Tab-separated, with an apostrophe before text that a spreadsheet would run as a formula."""
    guarded = {}
    for column in table.select_dtypes(exclude="number").columns:
        safe = {text: re.sub(f"^{FORMULA_START}", "'", str(text)) for text in table[column].dropna().unique()}
        if any(own != str(text) for text, own in safe.items()):
            guarded[column] = table[column].map(safe)
    return table.assign(**guarded).to_csv(sep="\t", index=False, float_format="%.8g", na_rep="NaN", lineterminator="\n")


def write_table(table: pd.DataFrame, path: Path) -> None:
    path.write_bytes(as_text(table).encode())


def read_table(path: Path) -> pd.DataFrame:
    """All cells as text."""
    table = pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False)
    return table.apply(lambda column: column.map({text: strip_formula_guard(text) for text in column.unique()}))
