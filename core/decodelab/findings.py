"""Errors, warnings and notes as data, so that the page, the command line and the log say the same."""

from collections.abc import Iterable
from typing import Literal, Self

from pydantic import BaseModel


class Finding(BaseModel, frozen=True):
    severity: Literal["error", "warning", "note"]
    code: str
    message: str
    remedy: str = ""
    samples: list[int] = []
    """Rows of the dataset that it is about, from 0."""
    folds: list[int] = []
    """Folds that it is about, from 0."""
    columns: list[str] = []
    """Of the sample table, that it is about."""
    offer: Literal["crossnobis", "controls"] | None = None
    """What the page can do about it in one click."""
    is_acknowledged: bool = False

    def __str__(self) -> str:
        return f"{self.message} {self.remedy}".strip()

    @property
    def log_line(self) -> str:
        return f"{self.severity.capitalize()}: {self}"

    def within(self, name: str) -> Self:
        """Saying which comparison or set it is about, if that has a name."""
        return self.model_copy(update={"message": f"In “{name}”: {self.message}"}) if name else self


class InputError(Exception):
    """The data or the settings cannot be used. The findings say why, and what to do."""

    def __init__(self, findings: list[Finding]) -> None:
        super().__init__(findings)
        self.findings = findings

    def __str__(self) -> str:
        return "\n".join(map(str, self.findings))


def error(code: str, message: str, remedy: str) -> Finding:
    return Finding(severity="error", code=code, message=message, remedy=remedy)


def make_input_error(code: str, message: str, remedy: str) -> InputError:
    return InputError([error(code, message, remedy)])


def raise_errors(findings: Iterable[Finding]) -> None:
    if errors := [finding for finding in findings if finding.severity == "error"]:
        raise InputError(errors)


def has_errors(findings: Iterable[Finding]) -> bool:
    return any(finding.severity == "error" for finding in findings)
