"""The cells of an Excel workbook as text."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

from decodelab.findings import InputError, make_input_error
from decodelab.limits import MAX_TABLE_BYTES, MAX_TABLE_CELLS

type Lines = list[tuple[int, list[str]]]

# Approximate size of a sheet's XML relative to the same table as text.
_XML_SIZE_FACTOR = 10


def is_workbook(content: bytes) -> bool:
    return content.startswith(b"PK\x03\x04")


def read_sheets(content: bytes) -> list[Lines]:
    """Return the numbered rows of each sheet. Formulas yield their cached values."""
    from openpyxl import load_workbook

    try:
        if (
            sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(content)).infolist())
            > _XML_SIZE_FACTOR * MAX_TABLE_BYTES
        ):
            raise _make_size_error()
        with warnings.catch_warnings(action="ignore"):  # openpyxl warns about styles and drawings
            workbook = load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            return [list(_iter_lines(sheet)) for sheet in workbook.worksheets]
    except InputError, MemoryError:
        raise
    except Exception as error:  # openpyxl raises many exception types for a damaged file
        raise make_input_error(
            "damaged_file", "The workbook cannot be read.", "Save it again as .xlsx, or as CSV."
        ) from error


def _iter_lines(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # some programs store wrong dimensions
    n_cells = 0
    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        if (n_cells := n_cells + len(row) + 1) > MAX_TABLE_CELLS:
            raise _make_size_error()
        if row:
            yield number, ["" if cell is None else str(cell).strip() for cell in row]


def _make_size_error() -> InputError:
    return make_input_error(
        "too_large", f"The workbook has over {MAX_TABLE_CELLS:,} cells.", "Keep only the table in it."
    )
