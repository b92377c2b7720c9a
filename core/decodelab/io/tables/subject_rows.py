"""Selection of one subject's rows from a table that lists several."""

from collections.abc import Sequence

from decodelab.io.tables.columns import normalize_key_value
from decodelab.io.tables.text import Row

_MIN_GROUP_NAME_LENGTH = 3


class AmbiguousSubjectError(LookupError):
    """Several groups use a subject id, and the table does not say which group its rows belong to."""


def is_same_subject(first: str, second: str) -> bool:
    """Return whether two subject ids are equal apart from their spelling and any group directory."""
    first_id, second_id = (normalize_key_value("subject", _split_name(name)[-1]) for name in (first, second))
    return first_id == second_id


def select_subject_rows(
    rows: Sequence[Row], row_subjects: Sequence[str], subject: str, directories: Sequence[str] = ()
) -> list[Row]:
    """Return the rows of `subject`.

    Parameters
    ----------
    rows, row_subjects
        The table's rows, and the subject that each names.
    subject
        An id such as sub-01, or patients/sub-01 if several groups use the id. A row must then give the group too: as
        part of its subject, in another column, or through `directories`.
    directories
        The directory names in the table's path.

    Raises
    ------
    AmbiguousSubjectError
        If `subject` has a group and the rows with its id have none.
    """
    *groups, _ = _split_name(subject)
    is_match = {name: is_same_subject(name, subject) for name in set(row_subjects)}
    candidates = [(row, _split_name(name)[:-1]) for row, name in zip(rows, row_subjects, strict=True) if is_match[name]]
    if not groups or not candidates:
        return [row for row, _ in candidates]
    if all(row_groups for _, row_groups in candidates):
        return [row for row, row_groups in candidates if row_groups[-len(groups) :] == groups]

    def is_group_name(text: str) -> bool:
        """A table often has the singular of a directory's name."""
        name, group = text.casefold(), groups[-1]
        return name == group or (len(name) >= _MIN_GROUP_NAME_LENGTH and name.rstrip("s") == group.rstrip("s"))

    for column in rows[0].cells:
        if any(is_group_name(row.cells[column]) for row in rows):
            return [row for row, _ in candidates if is_group_name(row.cells[column])]
    if any(map(is_group_name, directories)):
        return [row for row, _ in candidates]
    raise AmbiguousSubjectError(subject)


def _split_name(name: str) -> list[str]:
    return name.casefold().replace("\\", "/").split("/")
