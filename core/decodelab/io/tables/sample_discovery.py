"""Finding the sample table of a subject, and the subject's rows in it."""

from dataclasses import replace
from pathlib import Path

from decodelab.findings import Finding, make_input_error
from decodelab.io.discovery import FileIndex
from decodelab.io.entities import parse_subject
from decodelab.io.options import ChoiceNeededError
from decodelab.io.side_files import SideFileMatcher
from decodelab.io.tables.columns import normalize_key_value
from decodelab.io.tables.options import TableOptions
from decodelab.io.tables.samples import SampleTable, is_sample_table, make_header_choice_error
from decodelab.io.tables.subject_rows import AmbiguousSubjectError, is_same_subject, select_subject_rows
from decodelab.phrases import format_count, format_list, format_quoted_list


def find_sample_tables(file_index: FileIndex, options: TableOptions) -> list[Path]:
    """Return the tables that have the role `samples`, or no role and the columns of a sample table."""
    return [
        path
        for path in file_index.tables
        if (role := file_index.get_role(path)) == "samples"
        or not (role or _is_result_design(path) or "events" in path.stem.lower() or not is_sample_table(path, options))
    ]


def select_sample_table(tables: list[Path], file_index: FileIndex) -> Path:
    """Return the one of a subject's `tables` that the user's corrections or selection leave."""
    tables = [path for path in tables if file_index.get_role(path) == "samples"] or tables
    tables = [path for path in tables if file_index.is_selected(path)] or tables
    if len(tables) > 1:
        raise ChoiceNeededError(
            "several_tables",
            f"There are {len(tables)} sample tables: {format_list(map(file_index.get_relative_path, tables), 4)}.",
            "Keep one for each subject or one for all, or mark the others as unused in the manifest (files).",
            {"files": None, "containing": None},
        )
    return tables[0]


def find_table_for_file(
    path: Path, subject: str, tables: list[Path], file_index: FileIndex, matcher: SideFileMatcher, options: TableOptions
) -> Path:
    """Return the sample table of a matrix file: the subject's own, or else the nearest that all subjects share."""
    if file_index.sample_table:
        return file_index.sample_table

    def select_candidates(paths: list[Path]) -> list[Path]:
        nearby = [table for table in paths if table.parent in path.parents or matcher.get_owners(table)]
        tiers = matcher.list_applicable(path, subject, nearby)
        return tiers[-1] if tiers else []

    if candidates := select_candidates(tables):
        above = [table.parent for table in candidates if table.parent in path.parents]
        nearest = max(above, key=lambda directory: len(directory.parts), default=None)
        return select_sample_table([table for table in candidates if nearest in (None, table.parent)], file_index)
    raise make_header_choice_error(select_candidates(file_index.tables), options) or make_input_error(
        "no_table",
        f"No table gives the condition and run of each sample in {file_index.get_relative_path(path)}.",
        "Add a table with the columns “condition” and “run”, and a row for each sample in their order.",
    )


def get_root_subject(file_index: FileIndex) -> str:
    """Return the subject whose directory was imported, as in sub-01 or sub-01/glm, or an empty string."""
    root = (file_index.parent or file_index).root
    return parse_subject(root.name) or parse_subject(root.parent.name)


def select_table_rows(table: SampleTable, subject: str, directories: tuple[str, ...] = ()) -> SampleTable:
    """Return `table` with only the rows of `subject`, whose directory or file it describes."""
    if not subject or not table.has("subject"):
        return table
    cells = table.get_cells("subject")
    names = list(dict.fromkeys(cells))
    try:
        rows = select_subject_rows(table.rows, cells, subject, directories)
    except AmbiguousSubjectError:
        message = f"Several groups have a subject like {subject}, and {table.name} does not give its rows' groups."
        raise make_input_error("bad_table", message, f"Write the subject as “{subject}”.") from None
    if not rows:
        # A code such as "AB" may be an alias of sub-01, but another number is another subject.
        kinds = {type(normalize_key_value("subject", name.rpartition("/")[2])) for name in (names[0], subject)}
        is_alias = len(kinds) > 1 or (kinds == {str} and not parse_subject(names[0]))
        if is_alias and all(is_same_subject(name, names[0]) for name in names):
            return table
        raise make_input_error(
            "bad_table",
            f"{table.name} describes the data of {subject}, but lists the subjects {format_quoted_list(names, 4)}.",
            "Check that it is the right table. If so, correct or remove its column of subjects.",
        )
    if len(rows) == len(table.rows):
        return table
    message = f"Left out {format_count(len(table.rows) - len(rows), 'row')} of other subjects in {table.name}."
    finding = Finding(severity="note", code="unmatched_rows", message=message)
    return replace(table, rows=rows, findings=[*table.findings, finding])


def _is_result_design(path: Path) -> bool:
    """A result that was written next to its data has a design.tsv, which looks like a sample table."""
    return path.name == "design.tsv" and path.with_name("provenance.json").is_file()
