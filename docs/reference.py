"""Brings the tables of analysis-file.md up to date with the settings' models: `uv run python -m docs.reference`.

A heading in code font names a place in the file whose title stands above it, and the table below it lists that place's
keys. The rows' order and their last column are written in the page. A new key starts with its help from the builder.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from decodelab.analysis.file import AnalysisFile
from decodelab.group.settings import GroupFile

Schema = dict[str, Any]

PAGE = Path(__file__).with_name("analysis-file.md")
FILES = {"Keys of an analysis": AnalysisFile, "Keys of a group test": GroupFile}

_SECTION = re.compile(r"(?=^#+ )", re.MULTILINE)
_TABLE = re.compile(r"^\| Key \|.*\n(?:\|.*\n)+", re.MULTILINE)
_NOUNS = {"string": "string", "integer": "whole number", "number": "number", "object": "object", "array": "list"}
_LIMITS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
_NO_REAL_LIMIT = 10**9


@dataclass(frozen=True)
class Row:
    key: str
    values: str
    default: str
    only_with: str
    help: str


class Tables:
    """The rows under each heading. An object without a heading of its own is spelt out once, with dotted keys."""

    def __init__(self, headings: list[str]) -> None:
        self.rows: dict[str, list[Row]] = {}
        self._headings = headings
        self._homes: dict[str, str] = {}
        self._definitions: dict[str, Schema] = {}

    def add_file(self, title: str, schema: Schema) -> None:
        self._definitions = schema["$defs"]
        self.rows[title] = list(self._rows([schema], {}, "", ""))

    def _rows(self, forms: list[Schema], whole: Schema, place: str, prefix: str) -> Iterator[Row]:
        """Several forms are told apart by a key, such as `kind`."""
        tag = next((key for key, field in forms[0]["properties"].items() if len(forms) > 1 and "const" in field), "")
        if tag:
            kinds = _coded(form["properties"][tag]["const"] for form in forms)
            usual = whole.get("default")
            yield Row(prefix + tag, kinds, _coded([usual[tag]]) if usual else "required", "", "")

        uses: dict[tuple[str, str, str], list[tuple[str, Schema]]] = defaultdict(list)
        for form in forms:
            for key, field in form["properties"].items():
                if key != tag:
                    self._give_table(field, place + key)
                    default = "required" if key in form.get("required", []) else _default(field)
                    kind = form["properties"][tag]["const"] if tag else ""
                    uses[key, self._values(field), default].append((kind, field))
        for (key, values, default), used in uses.items():
            field = used[0][1]
            yield Row(prefix + key, values, default, _only_with(used, len(forms)), field.get("description", ""))
            if inner := self._claim(field, ""):
                yield from self._rows(inner, field, f"{place}{key}.", f"{prefix}{key}.")

    def _give_table(self, field: Schema, place: str) -> None:
        if (heading := f"`{place}`") in self._headings and (forms := self._claim(field, place)):
            self.rows[heading] = list(self._rows(forms, field, f"{place}.", ""))

    def _claim(self, field: Schema, home: str) -> list[Schema]:
        """The objects that the field can hold, and that have no rows yet."""
        names = dict.fromkeys(re.findall(r'"\$ref": "#/\$defs/(\w+)"', json.dumps(field)))
        # The two files may each have a class of one name.
        new = [self._definitions[name] for name in names if str(self._definitions[name]) not in self._homes]
        self._homes |= {str(form): home for form in new}
        return new

    def _values(self, field: Schema, *, plural: bool = False) -> str:
        if forms := field.get("anyOf") or field.get("oneOf"):
            given = dict.fromkeys(self._values(form, plural=plural) for form in forms if form.get("type") != "null")
            return (", or " if any("list" in each for each in given) else " or ").join(given)
        if "$ref" in field:
            home = self._homes.get(str(self._definitions[field["$ref"].rpartition("/")[2]]))
            return f"[object{'s' * plural}](#{home.replace('.', '')})" if home else "object" + "s" * plural
        if "enum" in field or "const" in field:
            return _coded(field.get("enum") or [field["const"]])
        if field["type"] == "boolean":
            return _coded([True, False])
        noun = _NOUNS[field["type"]] + "s" * plural
        if field["type"] == "array":
            return f"{noun} of {self._values(field.get('items') or field['prefixItems'][0], plural=True)}"
        return f"{noun} {_limits(field)}".strip()


def _limits(field: Schema) -> str:
    limits = {sign: field[key] for key, sign in _LIMITS.items() if key in field and abs(field[key]) < _NO_REAL_LIMIT}
    written = {sign: f"{limit:,.12g}" for sign, limit in limits.items()}
    return " to ".join(written.values()) if [*written] == ["≥", "≤"] else ", ".join(map(" ".join, written.items()))


def _coded(values: Iterable[Any], separator: str = ", ") -> str:
    return separator.join(f"`{value if isinstance(value, str) else json.dumps(value)}`" for value in values)


def _default(field: Schema) -> str:
    default = field.get("default")
    return "" if isinstance(default, dict) or default in (None, [], "") else _coded([default])


def _only_with(used: list[tuple[str, Schema]], n_kinds: int) -> str:
    kinds_by_condition = defaultdict(list)
    for kind, field in used:
        conditions = [
            f"no `{other}`" if values == [None] else f"`{other}` {_coded(values, ' or ')}"
            for other, values in sorted(field.get("x-when", {}).items())
        ]
        kinds_by_condition[", ".join(conditions)].append(kind)
    return "; ".join(
        " with ".join(filter(None, [_coded(kinds) * (len(kinds) < n_kinds), condition]))
        for condition, kinds in kinds_by_condition.items()
    )


def _table(rows: list[Row], written: str) -> str:
    meanings = dict(re.findall(r"^\| `([\w.]+)` (?:\|.*)?\| (.*) \|$", written, re.MULTILINE))
    order = [*meanings, *(row.key for row in rows)]
    lines = [["Key", "Values", "Default", "Only with", "Meaning"], ["---"] * 5]
    for row in sorted(rows, key=lambda row: order.index(row.key)):
        lines.append([f"`{row.key}`", row.values, row.default, row.only_with, meanings.get(row.key) or row.help])
    columns = [column for column in zip(*lines, strict=True) if any(column[2:])]
    return "".join(f"| {' | '.join(line)} |\n" for line in zip(*columns, strict=True))


def updated(page: str) -> str:
    sections = {section.partition("\n")[0].lstrip("# "): section for section in _SECTION.split(page)}
    tables = Tables(list(sections))
    for title, model in FILES.items():
        tables.add_file(title, model.model_json_schema())
    if unknown := [heading for heading in sections if heading.startswith("`") and heading not in tables.rows]:
        raise ValueError(f"{PAGE.name} has headings for what is no setting: {', '.join(unknown)}")
    for heading, rows in tables.rows.items():
        [written] = _TABLE.findall(sections[heading])
        sections[heading] = sections[heading].replace(written, _table(rows, written))
    return "".join(sections.values())


if __name__ == "__main__":
    PAGE.write_text(updated(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
