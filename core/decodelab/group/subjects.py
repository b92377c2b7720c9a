"""Who takes part in a group test, and with which group or covariate."""

from collections.abc import Container, Mapping
from dataclasses import dataclass

from natsort import natsorted

from decodelab.findings import Finding, make_input_error
from decodelab.group.scores import Scores
from decodelab.group.settings import Covariate, Groups, GroupTest
from decodelab.io.tables.text import MISSING_VALUES
from decodelab.phrases import format_list, format_quoted_list
from decodelab.utils.numbers import find_ambiguous_number, parse_number

type BySubject = Mapping[str, Scores]
_FEWEST_SUBJECTS = 3


@dataclass(frozen=True)
class TakingPart:
    names: list[str]
    cells: list[str]
    """Each subject's group or covariate, if the question has one."""
    levels: list[str]
    """The groups in order."""
    findings: list[Finding]


def taking_part(settings: GroupTest, sources: list[BySubject]) -> TakingPart:
    question, wanted = settings.question, _wanted(settings, sources)
    names = [name for name in wanted if all(name in source for source in sources)]
    findings = _left_out(wanted, names, "only one of the two analyses has")
    cells, levels = dict[str, str](), list[str]()
    if isinstance(question, Groups | Covariate):
        cells = _cells(question.column, {name: sources[0][name] for name in names})
        findings += _left_out(names, cells, f"no value of “{question.column}” is known for")
        if isinstance(question, Groups):
            cells, levels = _in_groups(question, cells)
        else:
            _require_numbers(question.column, list(cells.values()))
        names = list(cells)
    if len(names) < _FEWEST_SUBJECTS:
        message = f"A group test takes {_FEWEST_SUBJECTS} subjects or more, and has {len(names)}."
        raise make_input_error("too_few_subjects", message, "Analyse more subjects.")
    return TakingPart(names, list(cells.values()), levels, findings)


def _wanted(settings: GroupTest, sources: list[BySubject]) -> list[str]:
    everyone = natsorted({name for source in sources for name in source})
    if unknown := [name for name in settings.subjects if name not in everyone]:
        raise make_input_error(
            "unknown_subject",
            f"There are no scores of {format_quoted_list(unknown)}.",
            f"There are of {format_quoted_list(everyone)}.",
        )
    return [name for name in everyone if name in (settings.subjects or everyone)]


def _cells(column: str, subjects: BySubject) -> dict[str, str]:
    """Of the subjects that have a value. The column's letter case does not count."""
    rows = {name: {key.casefold(): cell for key, cell in own.participant.items()} for name, own in subjects.items()}
    cells = {name: row.get(column.casefold(), "") for name, row in rows.items()}
    cells = {name: cell for name, cell in cells.items() if cell.lower() not in MISSING_VALUES}
    if not cells:
        known = format_quoted_list(dict.fromkeys(key for own in subjects.values() for key in own.participant)) or "none"
        message = f"No subject has a value of “{column}”. The participants' columns are: {known}."
        raise make_input_error("unknown_column", message, "Join a table of participants to the dataset.")
    return cells


def _require_numbers(column: str, cells: list[str]) -> None:
    wrong = next((cell for cell in cells if parse_number(cell) is None), find_ambiguous_number(cells))
    if wrong or len(set(map(parse_number, cells))) == 1:
        message = f"“{column}” must hold different numbers, and has “{wrong or cells[0]}”."
        raise make_input_error("not_a_number", message, "Correct it, or choose another column.")


def _in_groups(question: Groups, cells: dict[str, str]) -> tuple[dict[str, str], list[str]]:
    """The cells of the chosen groups in one spelling, and those groups."""
    spellings = {level.casefold(): level for level in question.levels or natsorted(cells.values())}
    cells = {name: spellings[cell.casefold()] for name, cell in cells.items() if cell.casefold() in spellings}
    sizes = {level: list(cells.values()).count(level) for level in spellings.values()}
    if len(sizes) < 2 or min(sizes.values()) < 2:
        found = format_list(f"{size} in “{level}”" for level, size in sizes.items())
        raise make_input_error(
            "bad_groups", f"It takes two groups of two subjects or more, and there are {found}.", "Choose others."
        )
    return cells, list(sizes)


def _left_out(names: list[str], kept: Container[str], because: str) -> list[Finding]:
    lost = [name for name in names if name not in kept]
    message = f"Left out, as {because} them: {format_list(lost)}."
    return [Finding(severity="warning", code="subjects_left_out", message=message)] if lost else []
