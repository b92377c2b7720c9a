"""Group data files into subjects, and number each subject's runs."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from natsort import natsorted

from decodelab.findings import Finding
from decodelab.io.discovery import FileIndex
from decodelab.io.entities import ACQUISITION_ENTITIES, VARIANT_ENTITIES, ParsedPath, RunColumns, is_short_id
from decodelab.io.options import ChoiceNeededError
from decodelab.phrases import format_list, format_quoted_list

# Directories that tell analyses of the same subject apart. Taken for subjects, they would count one person twice.
_ANALYSIS_DIRECTORY = re.compile(
    r"(?<![a-z])(glms?|models?|(un)?smooth(ed)?|fwhm|\d+ ?mm|lss|lsa|locali[sz]er|func|native|mni|backup|copy"
    r"|mvpa|rsa|univariate)(?![a-z])",
    re.IGNORECASE,
)

type _SubjectKey = tuple[str, ...]


def group_by_subject(paths: list[Path], file_index: FileIndex) -> dict[str, list[Path]]:
    """Group paths by a subject id such as sub-01, or else by their directories.

    Returns
    -------
    dict
        The paths by subject name, in natural order. A single subject whose paths hold no id has the name "". Where
        group directories repeat an id, the names are like `patients/sub-01`.
    """
    with_id, without_id = defaultdict[_SubjectKey, list[Path]](list), defaultdict[_SubjectKey, list[Path]](list)
    spellings: dict[str, str] = {}
    groups = {file_index.parse(path).group for path in paths}
    # A directory `old` is a group only beside `young`. A group beside any other directory may be beside its own copy.
    uses_all_directories = file_index.options.subject_directories or "young" in groups
    for path in paths:
        parsed = file_index.parse(path)
        if subject := parsed.entities.get("subject"):
            subject = spellings.setdefault(re.sub(r"[-_ ]", "", subject.casefold()), subject)
            above = parsed.directories[: parsed.n_directories_above_subject]
            group = [
                name
                for name in above
                if uses_all_directories or (name.casefold() == parsed.group and None not in groups)
            ]
            with_id[*group, subject].append(path)
        else:
            without_id[_get_subject_directories(parsed, file_index)].append(path)
    if not uses_all_directories and groups == {None}:
        without_id = _merge_repeated_subdirectories(without_id)

    has_repeated_ids = len({key[-1] for key in with_id}) < len(with_id)
    n_common = len(find_common_affixes([key[:-1] for key in with_id])[0])
    subjects = {"/".join(key[n_common:]) if has_repeated_ids else key[-1]: files for key, files in with_id.items()}
    n_prefix, n_suffix = map(len, find_common_affixes(list(without_id)))
    for key, files in without_id.items():
        if len(without_id) > 1:
            name = "/".join(key[n_prefix : len(key) - n_suffix] or key) or "top folder"
        elif key and is_short_id(key[-1]):
            name = key[-1]
        else:
            name = ("/".join(key) or "top folder") if with_id else ""
        subjects.setdefault(name, []).extend(files)
    return dict(natsorted(subjects.items(), key=lambda item: item[0]))


def _merge_repeated_subdirectories(paths_by_key: dict[_SubjectKey, list[Path]]) -> defaultdict[_SubjectKey, list[Path]]:
    """Subdirectories that recur, as in Anna/faces, Anna/words and Bert/faces, are no subjects of their own."""
    n_prefix, n_suffix = map(len, find_common_affixes(list(paths_by_key)))
    tails = Counter(key[n_prefix + 1 : len(key) - n_suffix] for key in paths_by_key)
    do_recur = any(tail and count > 1 for tail, count in tails.items())
    merged = defaultdict[_SubjectKey, list[Path]](list)
    for key, paths in paths_by_key.items():
        merged[key[: n_prefix + 1] if do_recur else key] += paths
    return merged


def _get_subject_directories(parsed: ParsedPath, file_index: FileIndex) -> _SubjectKey:
    names = parsed.directories
    if file_index.options.subject_directories:
        return names
    if id_indices := [index for index, name in enumerate(names) if is_short_id(name)]:
        # In P01/S1, the second is a session.
        names = names[: next((i for i in id_indices if names[i][0] in "pP"), id_indices[-1]) + 1]
    return tuple(word for name in names for word in _drop_analysis_name(name))


def _drop_analysis_name(directory: str) -> list[str]:
    """Keep an ordinary name, and of one like glm_P01 only the id."""
    if not _ANALYSIS_DIRECTORY.search(directory):
        return [directory]
    return [word for word in re.split(r"[-_ ]", directory) if is_short_id(word) and len(word) > 2]


def find_common_affixes(names: Sequence[Sequence[str]]) -> tuple[list[str], list[str]]:
    """Return the parts with which all names start, and those with which all end."""

    def find_common_prefix(names: Sequence[Sequence[str]]) -> list[str]:
        return [parts[0] for parts in takewhile(lambda parts: len(set(parts)) == 1, zip(*names, strict=False))]

    return find_common_prefix(names), find_common_prefix([name[::-1] for name in names])[::-1]


def number_runs(paths: list[Path], file_index: FileIndex, what: str) -> tuple[list[RunColumns], list[Finding]]:
    """Give each of one subject's files or directories its run.

    Two versions of one scan must never pass for two runs, or a model would be tested on its training data.

    Parameters
    ----------
    paths : list of Path
        One for each run.
    what : str
        Their kind in the plural, for messages.

    Returns
    -------
    columns : list of dict
        For each path `run`, and the entities that vary. Runs keep the numbers in their paths if these are unique.
        Otherwise they are numbered from 1 over sessions, tasks and directions, and `source_run` has the path's number.
    findings : list of Finding
    """
    if not paths:
        return [], []
    names = [file_index.get_relative_path(path) for path in paths]
    entities = [file_index.get_consistent_entities(path) for path in paths]
    scans = [tuple(each.get(name, "") for name in ACQUISITION_ENTITIES) for each in entities]
    if len(paths) > 1 and len(set(scans)) == 1 and not scans[0][-1] and file_index.options.runs_in_order:
        _require_one_variant(entities, what)
        ordered_names = natsorted(names)
        message = f"Taken as {len(paths)} runs of one subject, in this order: {format_list(ordered_names, 4)}."
        finding = Finding(severity="note", code="runs_by_order", message=message)
        return [{"run": ordered_names.index(name) + 1} for name in names], [finding]

    # A file without a number beside numbered ones may well be their concatenation or their mean.
    counts, numbered = Counter(scans), {scan[:-1] for scan in scans if scan[-1]}
    repeated = [i for i, scan in enumerate(scans) if counts[scan] > 1 or (not scan[-1] and scan[:-1] in numbered)]
    if repeated:
        _require_one_variant([entities[index] for index in repeated], what)
        same_scan = [index for index, scan in enumerate(scans) if scan[:-1] == scans[repeated[0]][:-1]]
        examples = [index for index in repeated if scans[index] == scans[repeated[0]]]
        examples = examples if len(examples) > 1 else same_scan
        raise _make_repeated_run_error([paths[index] for index in examples], file_index, what)

    columns = dict[str, Sequence[int | str]](zip(ACQUISITION_ENTITIES, zip(*scans, strict=True), strict=False))
    source_runs: list[int | str] = [int(run) if run else "" for run in columns.pop("run", ())]
    columns = {name: cells for name, cells in columns.items() if len(set(cells)) > 1}
    if "" in source_runs or len(set(source_runs)) < len(source_runs):
        run_by_scan = {scan: run for run, scan in enumerate(natsorted(scans), 1)}
        columns = {"run": [run_by_scan[scan] for scan in scans]} | columns
        if any(run != "" for run in source_runs):
            columns["source_run"] = source_runs
    else:
        columns = {"run": source_runs} | columns
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)], []


def _require_one_variant(entities: list[dict[str, str]], what: str) -> None:
    for name in VARIANT_ENTITIES:
        if len(values := natsorted({each.get(name, "") for each in entities})) > 1:
            raise ChoiceNeededError(
                "unclear_runs",
                f"Some {what} may be of the same run, and differ in their {name}: "
                f"{format_quoted_list(value or 'none' for value in values)}.",
                f"Select one {name} (entities.{name}).",
                {"entities": None},
            )


def _make_repeated_run_error(paths: list[Path], file_index: FileIndex, what: str) -> ChoiceNeededError:
    parsed = [file_index.parse(path) for path in paths]
    remedies = {
        "containing": "say what the paths of the right ones contain (containing)",
        "files": "correct their subjects and runs in the manifest (files)",
    }
    if len({each.directories[: each.n_directories_above_subject] for each in parsed}) > 1:
        remedies["subject_directories"] = "say that their directories hold different subjects (subject_directories)"
    if not any("run" in each.entities for each in parsed):
        remedies["runs_in_order"] = "say that they are one subject's runs (runs_in_order)"
    return ChoiceNeededError(
        "unclear_runs",
        f"These {what} may be of the same run: {format_list(map(file_index.get_relative_path, paths), 4)}.",
        f"Either {format_list(remedies.values(), last='or')}.",
        dict.fromkeys(remedies),
    )
