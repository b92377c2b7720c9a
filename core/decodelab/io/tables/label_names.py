"""Parsers of the tables that name an atlas's labels: FSL, AAL, FreeSurfer, ITK-SNAP, Workbench, or with a header."""

import csv
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from decodelab.findings import InputError, make_input_error
from decodelab.io.files import decode_text
from decodelab.io.tables.columns import find_column
from decodelab.io.tables.text import find_table_lines, parse_table, read_table_file, require_table_size
from decodelab.io.tables.workbook import is_workbook
from decodelab.utils.numbers import parse_integer

_LABEL_COLUMNS = ("index", "id", "number", "value", "key", "label")
# These may also hold names, or accompany a table whose first column is the label.
_OTHER_LABEL_COLUMNS = ("roi_id", "region_id", "regionid", "label_id", "parcel_id", "roi", "code")
_NAME_COLUMNS = (
    *("name", "label", "region", "roi", "structure"),
    *("label_name", "region_name", "roi_name", "parcel_name", "area"),
)
_HEMISPHERES = ("l", "r", "lh", "rh", "left", "right")
_HEMISPHERE_COLUMNS = ("hemisphere", "hemi", "side", "lr")
_MAX_NAME_LENGTH = 400

_NUMBER = re.compile(r"-?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?")
_TRAILING_COLOR = re.compile(r"(?<=\S)(\s+\d{1,3}){3,4}$")
_WORKBENCH_COLOR_LINE = re.compile(r"(-?\d+)(\s+\d{1,3}){4}")
_QUOTED_NAME_LINE = re.compile(r'(\d+)(?:\s+[\d.]+){6}\s+"(.*)"')
# FSL's own files have both spellings. Their index is a volume of a 4D image, and the label image holds index + 1.
_FSL_4D_ATLAS_TYPES = ("probabilistic", "probabalistic", "statistic")


@dataclass(frozen=True)
class _Entry:
    location: str
    """Its position in the file, for messages."""
    label: str
    name: str
    hemisphere: str = ""


type _Lines = list[tuple[int, str]]


def read_label_names(path: Path) -> dict[int, str]:
    return parse_label_names(read_table_file(path), path.name)


def parse_label_names(content: bytes, file_name: str) -> dict[int, str]:
    """Return the name of each label value. The format is detected from `content`, not from `file_name`."""
    require_table_size(file_name, len(content))
    if re.search(rb"(?m)^# ColHeaders +Index +SegId", content):  # its first column counts rows, and is no label
        raise _make_table_error(f"{file_name} holds FreeSurfer's statistics, and is no label table.")
    entries = _parse_entries(content, file_name)
    name_counts = Counter(entry.name for entry in entries)
    names: dict[int, str] = {}
    for entry in entries:
        name = f"{entry.hemisphere} {entry.name}" if name_counts[entry.name] > 1 else entry.name
        name = name.replace("\0", "").strip()[:_MAX_NAME_LENGTH]
        label = parse_integer(entry.label)
        if label is None:
            raise _make_table_error(f"{file_name}, {entry.location}: the label “{entry.label}” is not an integer.")
        if names.setdefault(label, name) != name:
            raise _make_table_error(f"{file_name}, {entry.location}: label {label} has a second name, “{name}”.")
    if not any(names.values()):
        raise _make_table_error(f"{file_name} has no label numbers with names.")
    return {label: name for label, name in names.items() if name}


def _make_table_error(message: str) -> InputError:
    remedy = (
        "Use a label table of FSL, AAL, FreeSurfer, ITK-SNAP or Workbench, or a table with the columns “index” and "
        "“name” and one row for each label."
    )
    return make_input_error("bad_table", message, remedy)


def _parse_entries(content: bytes, file_name: str) -> list[_Entry]:
    text = "" if is_workbook(content) else decode_text(content)
    if text.lstrip().startswith("<"):
        return _parse_xml(text.lstrip(), file_name)
    stripped = enumerate(map(str.strip, text.splitlines()), 1)
    lines = [(number, line) for number, line in stripped if line and not line.startswith("#")]
    return (
        _parse_workbench(lines, file_name)
        or _parse_itk_snap(lines, file_name)
        or _parse_with_header(content, file_name)
        or _parse_without_header(lines, file_name)
    )


def _parse_xml(text: str, file_name: str) -> list[_Entry]:
    """Parse FSL's atlas description, or AAL's variant of it, in which index and name are child elements."""
    if "<!ENTITY" in text:
        raise _make_table_error(f"{file_name} declares XML entities, which no atlas description does.")
    try:
        root = ElementTree.fromstring(text)
    except (ElementTree.ParseError, ValueError) as error:
        raise _make_table_error(f"{file_name} is not well-formed XML: {error}.") from error
    atlas_type = root.findtext("header/type", "").strip().lower()
    entries = []
    for number, element in enumerate(root.iterfind("data/label"), 1):
        label, name = element.get("index"), element.text or ""
        if label is None:
            label, name = element.findtext("index", ""), element.findtext("name", "")
        elif atlas_type in _FSL_4D_ATLAS_TYPES:
            label = label if (index := parse_integer(label)) is None else str(index + 1)
        elif atlas_type != "label":
            raise _make_table_error(
                f"{file_name} has the atlas type “{atlas_type}”. It must be “Label” or “Probabilistic”, which "
                "determines whether an index is the label or the label minus 1."
            )
        entries.append(_Entry(f"label element {number}", label.strip(), name.strip()))
    return entries


def _parse_workbench(lines: _Lines, file_name: str) -> list[_Entry]:
    """Parse pairs of lines: a name, and then `key red green blue alpha`."""
    matches = [_WORKBENCH_COLOR_LINE.fullmatch(line) for _, line in lines]
    if not any(matches):
        return []
    entries = []
    for index in range(0, len(lines), 2):
        number, name = lines[index]
        if matches[index] or index + 1 == len(lines) or not (match := matches[index + 1]):
            raise _make_table_error(f"{file_name}, line {number}: expected a name, followed by a line “key R G B A”.")
        entries.append(_Entry(f"line {number}", match[1], name))
    return entries


def _parse_itk_snap(lines: _Lines, file_name: str) -> list[_Entry]:
    """Parse lines of `index red green blue alpha visibility mesh "name"`."""
    matches = {number: _QUOTED_NAME_LINE.fullmatch(line) for number, line in lines}
    entries = [_Entry(f"line {number}", match[1], match[2]) for number, match in matches.items() if match]
    if entries and len(entries) < len(lines):
        number = next(number for number, match in matches.items() if not match)
        raise _make_table_error(f"{file_name}, line {number}: expected seven numbers and a quoted name.")
    return entries


def _parse_with_header(content: bytes, file_name: str) -> list[_Entry]:
    for label_column in (*_LABEL_COLUMNS, *_OTHER_LABEL_COLUMNS):
        cells = lines[0][1] if (lines := find_table_lines(content, [label_column])) else []
        # FreeSurfer's header is a comment whose words are not its columns, and "0 Clear Label" is a row.
        if not cells or cells[0].startswith("#") or _is_number(cells[0]):
            continue
        known = [label_column, *_LABEL_COLUMNS, *_NAME_COLUMNS, *_HEMISPHERE_COLUMNS]
        table = parse_table(content, file_name, [label_column], known)
        columns = [column for column in table.rows[0].cells if column != label_column]
        name_column, hemisphere_column = find_column(columns, _NAME_COLUMNS), find_column(columns, _HEMISPHERE_COLUMNS)
        labels = list(map(parse_integer, table.get_cells(label_column)))
        if label_column in _OTHER_LABEL_COLUMNS and (not name_column or None in labels):
            continue
        for column in filter(_LABEL_COLUMNS.__contains__, columns):
            numbers = list(map(parse_integer, table.get_cells(column)))
            if numbers != labels and None not in numbers and set(numbers) == set(labels):
                raise _make_table_error(
                    f"{file_name} gives the same labels to different rows in “{label_column}” and in “{column}”."
                )
        if not name_column:
            raise _make_table_error(f"{file_name} has the column “{label_column}”, but no column of names.")
        return [
            _Entry(
                f"line {row.line}",
                row.cells[label_column],
                row.cells[name_column],
                row.cells[hemisphere_column] if hemisphere_column else "",
            )
            for row in table.rows
        ]
    return []


def _parse_without_header(lines: _Lines, file_name: str) -> list[_Entry]:
    """Parse lines of `label name [numbers]`, or AAL's `code name label`. Lines above the first such line are titles."""
    delimited = {number: cells for number, line in lines if (cells := _split_cells(line))}
    rows = {number: delimited.get(number) or _split_words(line) for number, line in lines}
    rows = {number: fields for number, fields in rows.items() if len(fields) > 1}
    aal_rows = {number: fields[2:0:-1] if len(fields) > 2 else fields for number, fields in rows.items()}
    rows = max(rows, aal_rows, key=lambda layout: sum(_is_number(fields[0]) for fields in layout.values()))
    numbered = [number for number, fields in rows.items() if _is_number(fields[0])]
    if not numbered:
        return []
    for number, fields in rows.items():
        is_row = number < numbered[-1] or len(fields) == len(rows[numbered[-1]])
        if number > numbered[0] and is_row and not _is_number(fields[0]):
            raise _make_table_error(f"{file_name}, line {number}: expected a label number, not “{fields[0]}”.")

    spaced = [number for number in numbered if number not in delimited]
    words = [rows[number][1:] for number in spaced]
    # AAL3 repeats the label after the name, except in the rows of regions that it has removed.
    has_repeat = [len(rows[number]) > 2 and rows[number][-1] == rows[number][0] for number in spaced]
    stripped = [fields[:-1] if is_repeated else fields for fields, is_repeated in zip(words, has_repeat, strict=True)]
    if len(set(map(tuple, stripped))) == len(stripped) and 2 * sum(has_repeat) > len(stripped):
        words = stripped
    names = {
        number: name.removeprefix("- ") for number, name in zip(spaced, _remove_numeric_columns(words), strict=True)
    }
    for number in set(numbered) - set(spaced):
        texts = [cell for cell in rows[number][1:] if not _is_number(cell)] or [rows[number][1]]
        name = " ".join(texts[:2]) if texts[0].lower() in _HEMISPHERES else texts[0]
        names[number] = _TRAILING_COLOR.sub("", name)  # FreeSurfer's tables mix tabs and spaces
    return [_Entry(f"line {number}", rows[number][0], names[number]) for number in numbered]


def _is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))


def _split_cells(line: str) -> list[str]:
    """Return the non-empty cells if a tab, semicolon or comma ends the first field, and otherwise an empty list."""
    if match := re.match(r'(?:"[^"]*"|[^\s,;]*) *([\t,;])', line):
        with suppress(csv.Error):
            cells = next(csv.reader([line], delimiter=match[1], skipinitialspace=True))
            return list(filter(None, map(str.strip, cells)))
    return []


def _split_words(line: str) -> list[str]:
    return [word.strip('"') for word in re.findall(r'"[^"]*"|\S+', line.partition(" #")[0])]


def _remove_numeric_columns(rows: list[list[str]]) -> list[str]:
    """Return each row's name without the colours or codes around it. The number in "Area 17" stays if names need it."""

    def count_leading_numbers(fields: list[str]) -> int:
        return next((index for index, field in enumerate(fields) if not _is_number(field)), len(fields) - 1)

    leading_count = min(map(count_leading_numbers, rows), default=0)
    trailing_count = min((count_leading_numbers(fields[leading_count:][::-1]) for fields in rows), default=0)
    while True:
        names = [" ".join(fields[leading_count : len(fields) - trailing_count]) for fields in rows]
        if trailing_count in (0, 3, 4) or len(set(names)) == len(names):  # 3 and 4 are RGB and RGBA
            return names
        trailing_count -= 1
