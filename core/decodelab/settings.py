"""The base of every group of settings. Labels and help stand beside the defaults, and the page's form shows them."""

import re
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    SerializerFunctionWrapHandler,
    Strict,
    StringConstraints,
    ValidationError,
    model_serializer,
    model_validator,
)

from decodelab.findings import Finding, InputError
from decodelab.phrases import capitalised

_FORM = re.compile(r"\[|^(constrained-.*|int|float)$")

Depth = Literal["basic", "usual", "advanced"]
Predicts = Literal["classes", "values", "distances", "effects"]
"""What kind of answer an analysis gives. Models predict the first two."""

# Strict, or `true` would pass for 1.
Number = Annotated[float, Strict()]
Count = Annotated[int, Strict()]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500, pattern=r"^[^\x00]*$")]
Value = Annotated[Name, BeforeValidator(lambda value: str(value) if type(value) in (int, float) else value)]
"""A cell of the sample table, which may be written as a number."""
# Pydantic would put a `type` statement's name into the schema, from which the form is built.
Item = TypeVar("Item")
OneOrMore = Annotated[
    list[Item],
    Field(min_length=1, max_length=5_000),
    BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given]),
]


class Settings(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    def unmet_condition(self, name: str) -> str | None:
        """The other setting under whose present value `name` has no effect."""
        hints: Any = type(self).model_fields[name].json_schema_extra or {}
        for other, values in hints.get("x-when", {}).items():
            if cause := other if getattr(self, other) not in values else self.unmet_condition(other):
                return cause
        return None

    @model_validator(mode="after")
    def _nothing_is_ignored(self) -> Self:
        for name, field in type(self).model_fields.items():
            if (other := self.unmet_condition(name)) and getattr(self, name) != field.default:
                raise ValueError(f"“{name}” has no effect with this “{other}”: remove one of them")
        return self

    @model_serializer(mode="wrap")
    def _only_what_applies(self, serialize: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        # With a return type, pydantic would drop the fields from the schema.
        return {name: value for name, value in serialize(self).items() if not self.unmet_condition(name)}


def setting(
    default: Any,
    label: str,
    help: str,
    *,
    options: dict[str, str] | None = None,
    option_help: dict[str, str] | None = None,
    depth: Depth | None = None,
    when: dict[str, list[Any]] | None = None,
    control: str | None = None,
    hints: dict[str, Any] | None = None,
    **limits: Any,
) -> Any:
    """A field with its wording; the default is `...` if there is none.

    `options` labels the values of a choice, and `depth` places it in the form. `when` lists the values of its
    neighbours under which it applies. `control` names the form's control where the type does not say enough.
    """
    all_hints = {"options": options, "option-help": option_help, "depth": depth, "when": when, "control": control}
    extra: dict[str, Any] = {f"x-{key}": hint for key, hint in (all_hints | (hints or {})).items() if hint}
    return Field(default, title=label, description=help, json_schema_extra=extra, **limits)


def parse_settings[Parsed: BaseModel](kind: type[Parsed], content: Any) -> Parsed:
    try:
        return kind.model_validate(content)
    except ValidationError as error:
        raise InputError(settings_findings(error.errors())) from error


def settings_findings(errors: Iterable[Mapping[str, Any]]) -> list[Finding]:
    """Pydantic's errors in our words."""
    # Where a setting has alternative forms, each reports its own error. The one that got furthest was meant.
    by_place = {tuple(part for part in map(str, error["loc"]) if not _FORM.search(part)): error for error in errors}
    outer_places = {parts[:length] for parts in by_place for length in range(len(parts))}
    findings = []
    for parts, error in islice(((parts, error) for parts, error in by_place.items() if parts not in outer_places), 20):
        place = f"“{'.'.join(parts)}”" if parts else "The analysis"
        if error["type"] == "extra_forbidden":
            message, remedy = f"{place} is not a known setting.", "Check its spelling, or remove it."
        elif error["type"] == "missing":
            message, remedy = f"{place} is missing.", "Add it."
        else:
            given = f" (given: {error['input']!r:.80})" if isinstance(error.get("input"), str | int | float) else ""
            reason = error["msg"].removeprefix("Value error, ")
            message, remedy = f"{place} is not valid{given}.", f"{capitalised(reason)}."
        findings.append(Finding(severity="error", code="bad_setting", message=message, remedy=remedy))
    return findings
