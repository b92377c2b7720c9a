"""What an analysis is to learn: classes, several comparisons of classes, or values."""

from collections.abc import Callable
from itertools import combinations
from math import comb
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from decodelab.design.building import Comparison
from decodelab.limits import MAX_CLASSES, MAX_SETS
from decodelab.settings import Name, OneOrMore, Settings, Value


class NamedClass(Settings, frozen=True):
    name: Name
    conditions: OneOrMore[Name]


def _listed_by_name(content: str) -> Callable[[Any], Any]:
    """The short forms become a list, since JavaScript and some databases reorder the keys of an object."""

    def spell_out(given: Any) -> Any:
        if isinstance(given, dict):
            return [{"name": name, content: value} for name, value in given.items()]
        if isinstance(given, list):
            return [{"name": entry, content: [entry]} if isinstance(entry, str) else entry for entry in given]
        return given

    return spell_out


def _with_different_names(entries: list[Any]) -> list[Any]:
    if len({entry.name for entry in entries}) < len(entries):
        raise ValueError("two of them have the same name")
    return entries


Classes = Annotated[
    list[NamedClass],
    Field(min_length=2, max_length=MAX_CLASSES),
    AfterValidator(_with_different_names),
    BeforeValidator(
        _listed_by_name("conditions"), json_schema_input_type=list[NamedClass | str] | dict[str, list[str]]
    ),
]


class NamedSet(Settings, frozen=True):
    name: Name
    classes: Classes


NamedSets = Annotated[
    list[NamedSet],
    Field(min_length=1, max_length=MAX_SETS),
    AfterValidator(_with_different_names),
    BeforeValidator(_listed_by_name("classes")),
]


class Question(Settings, frozen=True):
    classes: Classes | None = None
    """The conditions to tell apart. The first class is the positive one."""
    class_column: Name | None = None
    """A column whose values `classes` names in place of conditions, such as each participant's group."""
    target: OneOrMore[Name] | None = None
    """Instead of classes: columns of numbers to predict, each by a model of its own."""
    sets: Literal["all_pairs"] | NamedSets | None = None
    columns: Annotated[dict[Name, dict[Name, Value]], Field(max_length=100)] = Field({})
    """New columns for the sample table, each with a value for each condition."""

    @model_validator(mode="after")
    def _asks_one_question(self) -> Self:
        if bool(self.classes) + bool(self.target) + isinstance(self.sets, list) != 1:
            raise ValueError("give exactly one of “classes”, “target” and a list of “sets”")
        if self.class_column and self.target:
            raise ValueError("“class_column” goes with classes, not with a target")
        if self.sets == "all_pairs" and not self.classes:
            raise ValueError("“all_pairs” needs “classes”")
        if self.sets == "all_pairs" and comb(len(self.classes or []), 2) > MAX_SETS:
            raise ValueError(f"there would be over {MAX_SETS:,} pairs: choose fewer classes")
        return self

    @property
    def comparisons(self) -> list[Comparison]:
        if self.target:
            targets = list(dict.fromkeys(self.target))
            return [Comparison(name if len(targets) > 1 else "", target=name) for name in targets]
        named = self._named_classes()
        return [
            Comparison(name, conditions_by_class(own), column=self.class_column or "condition") for name, own in named
        ]

    def _named_classes(self) -> list[tuple[str, list[NamedClass]]]:
        if isinstance(self.sets, list):
            return [(entry.name, entry.classes) for entry in self.sets]
        assert self.classes
        if self.sets == "all_pairs":
            pairs = combinations(self.classes, 2)
            return [(f"{a.name} vs {b.name}", [a, b]) for a, b in pairs]
        return [("", self.classes)]


def conditions_by_class(classes: list[NamedClass]) -> dict[str, list[str]]:
    return {entry.name: entry.conditions for entry in classes}
