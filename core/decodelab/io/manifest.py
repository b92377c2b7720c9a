"""Build a subject's manifest: the role and runs of each file that is used, and why each other file is not."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from natsort import natsorted

from decodelab.datasets.manifest import ManifestEntry, Role
from decodelab.findings import Finding
from decodelab.io.discovery import FileIndex
from decodelab.io.entities import ENTITY_NAMES, normalize_label
from decodelab.io.listing import Listing, SideFile
from decodelab.io.options import ChoiceNeededError, ImportOptions
from decodelab.io.roles import classify_file, may_hold_samples
from decodelab.io.tables.samples import is_sample_table
from decodelab.phrases import format_count, format_list

MAX_UNUSED_ENTRIES = 300
"""Beyond this, the directories with the most unused files become one entry each."""

_SELECTABLE_ENTITIES = [name for name in ENTITY_NAMES if name not in ("subject", "run")]
_SIDE_FILE_NAME = re.compile(r"(events\.tsv|confounds\w*\.tsv|preproc_bold\.json)$")
_DATA_ROLES: dict[str, Role] = {"maps": "maps", "distances": "rdms"}
_UNMATCHED_REASONS = {
    "series": "A time series that is not imported",
    "events": "Events of no imported run",
    "confounds": "Confounds of no imported run",
    "mask": "A mask of other images",
}

type FileUses = dict[Path, tuple[Role, list[int | str]]]
"""The role of each used file, and the runs that it serves."""


def collect_file_uses(listing: Listing, more_files: Sequence[SideFile] = ()) -> FileUses:
    """Return the files that a listing reads. A file with several roles has the first, such as a GLM with its mask."""
    data_role = _DATA_ROLES.get(listing.holds, listing.data_role)
    files = [
        *(
            SideFile(path, data_role, sample.columns["run"])
            for sample in listing.samples
            for path in sample.image.files
        ),
        *listing.side_files,
        *(SideFile(path, "mask") for mask in listing.masks for path in mask.files),
        *more_files,
    ]
    uses: FileUses = {}
    for file in files:
        role, runs = uses.setdefault(file.path, (file.role, []))
        if role == file.role and file.run is not None and file.run not in runs:
            runs.append(file.run)
    return uses


def build_manifest(
    uses: FileUses, subject_files: list[Path], file_index: FileIndex, options: ImportOptions
) -> list[ManifestEntry]:
    """Return an entry for each used file, and then for each of `subject_files` that is unused."""
    used = [_make_entry(path, role, file_index, runs=natsorted(runs)) for path, (role, runs) in uses.items()]
    unused, summaries = _summarize_directories([path for path in subject_files if path not in uses], file_index)
    return [
        *natsorted(used, key=lambda entry: entry.file),
        *(
            _make_entry(path, "unused", file_index, reason=_explain_unused(path, file_index, options))
            for path in unused
        ),
        *summaries,
    ]


def build_provisional_manifest(
    subject_files: list[Path], file_index: FileIndex, options: ImportOptions
) -> list[ManifestEntry]:
    """Return the apparent role of each file of a subject that cannot be listed, for the user to correct."""
    entries, unused = [], []
    for path in subject_files:
        is_available = path not in file_index.broken_links and (
            not file_index.is_image(path) or file_index.is_selected(path)
        )
        role = classify_file(path, file_index, options) if is_available else None
        if role is None and is_available and _is_model_file(path):
            role = "model"
        elif role is None and is_available and file_index.is_table(path) and is_sample_table(path, options):
            role = "samples"
        if role in (None, "unused"):
            unused.append(path)
        else:
            entries.append(_make_entry(path, role, file_index))
    return [*entries, *build_manifest({}, unused, file_index, options)]


def find_shared_entities(listing: Listing, file_index: FileIndex) -> dict[str, str]:
    """Return the entities that the files of all samples have in common, without the run."""
    first, *others = (file_index.parse(path).entities for path in {sample.image.path for sample in listing.samples})
    return {
        name: value
        for name, value in first.items()
        if name != "run" and all(entities.get(name) == value for entities in others)
    }


def list_entity_values(file_index: FileIndex) -> dict[str, list[str]]:
    """Return the values of each entity that varies between the data files, whatever is selected. "" is its absence."""
    paths = [path for path in file_index.files if _is_model_file(path) or may_hold_samples(path, file_index)]
    entities = [file_index.parse(path).entities for path in paths]
    # Raw series beside preprocessed ones are never read.
    if any(each.get("desc") == "preproc" for each in entities):
        entities = [each for each in entities if "desc" in each]
    elif any("betaseries" in path.name for path in paths):  # their desc is the condition
        entities = [each | {"desc": ""} for each in entities]
    values = {name: natsorted({each.get(name, "") for each in entities}) for name in _SELECTABLE_ENTITIES}
    return {name: labels for name, labels in values.items() if len(labels) > 1 or name in file_index.options.entities}


def verify_corrections(listing: Listing, uses: FileUses, subject: str, file_index: FileIndex) -> None:
    """Refuse a correction of a used file that the reader could not follow, so that none is silently ignored."""
    columns_by_path = defaultdict(list)
    for sample in listing.samples if file_index.corrections else []:
        columns_by_path[sample.image.path].append(sample.columns)
    for path, correction in file_index.corrections.items():
        if path not in uses:
            continue
        problem = None
        if correction.role not in (None, uses[path][0]):
            problem = f"is marked as {correction.role}, but is needed as {uses[path][0]}"
        elif correction.subject and normalize_label(correction.subject) != normalize_label(subject.split("/")[-1]):
            problem = f"is given the subject {correction.subject}, but is listed as a file of {subject or 'another'}"
        elif correction.run is not None and any(
            columns.get("source_run", columns["run"]) != correction.run for columns in columns_by_path[path]
        ):
            problem = f"is given run {correction.run}, but its runs are stated elsewhere"
        if problem:
            raise ChoiceNeededError(
                "bad_correction",
                f"{file_index.get_relative_path(path)} {problem} ({listing.source}).",
                "Remove this correction (files). Samples can be edited or excluded after the import.",
                {"files": None},
            )


def report_missing_inputs(uses: FileUses, subject_files: list[Path], file_index: FileIndex) -> Iterator[Finding]:
    """Warn of broken links that are named like used files, and of corrected files that no run uses."""
    name_patterns = {re.sub(r"\d+", "#", path.name) for path in uses}

    def is_side_file_of_used_scan(path: Path) -> bool:
        if not _SIDE_FILE_NAME.search(path.name):
            return False
        entities = {name: value for name, value in file_index.parse(path).entities.items() if name != "desc"}
        series = (used for used, (role, _) in uses.items() if role == "series")
        return any(entities.items() <= file_index.parse(used).entities.items() for used in series)

    broken = [
        path
        for path in subject_files
        if path in file_index.broken_links
        and (re.sub(r"\d+", "#", path.name) in name_patterns or is_side_file_of_used_scan(path))
        and file_index.get_role(path) != "unused"
        and (file_index.is_selected(path) or not file_index.is_image(path))
    ]
    if broken:
        names = format_list(map(file_index.get_relative_path, broken), 4)
        yield Finding(
            severity="warning",
            code="missing_content",
            message=f"Left out {format_count(len(broken), 'link')} whose target is missing: {names}.",
            remedy="Fetch the content, for example with “datalad get”.",
        )
    if ignored := [
        path for path in subject_files if path not in uses and file_index.get_role(path) not in (None, "unused")
    ]:
        yield Finding(
            severity="warning",
            code="unused_correction",
            message=f"Given a role, but used by no run: {format_list(map(file_index.get_relative_path, ignored), 4)}.",
            remedy="Correct its subject, session, task and run too.",
        )


def _make_entry(
    path: Path, role: Role, file_index: FileIndex, runs: Sequence[int | str] = (), reason: str = ""
) -> ManifestEntry:
    return ManifestEntry(
        file=file_index.get_relative_path(path),
        role=role,
        runs=list(runs),
        entities=file_index.parse(path).entities,
        reason=reason,
        is_corrected=path in file_index.corrections,
    )


def _is_model_file(path: Path) -> bool:
    return path.name.lower() in ("spm.mat", "design.fsf") or path.suffix.lower() in (".glm", ".head", ".vmp")


def _explain_unused(path: Path, file_index: FileIndex, options: ImportOptions) -> str:
    if file_index.get_role(path) == "unused":
        return "Marked as unused"
    if path in file_index.broken_links:
        return "A link whose target is missing"
    if file_index.is_surface(path):
        return "Surface data"
    if name := file_index.find_unselected_entity(path, ignore_absent=True):
        return f"Another {name} is selected"
    if (file_index.is_image(path) or _is_model_file(path)) and not file_index.is_selected(path):
        return "Not selected"
    # Opening each unused image would take longer than listing the used ones.
    role = (
        None
        if file_index.is_image(path) and "bold" not in path.name and "mask" not in path.name
        else classify_file(path, file_index, options)
    )
    return _UNMATCHED_REASONS.get(role or "", "Not needed")


def _summarize_directories(paths: list[Path], file_index: FileIndex) -> tuple[list[Path], list[ManifestEntry]]:
    """Return the paths that keep an entry, and an entry for each directory that stands for the others."""
    if len(paths) <= MAX_UNUSED_ENTRIES:
        return paths, []
    directories = {path: PurePosixPath(file_index.get_relative_path(path)).parent.parts for path in paths}
    # Deep trees such as FreeSurfer's have many small directories, so these are merged upwards.
    depth = max(map(len, directories.values()))
    while depth and len({parts[:depth] for parts in directories.values()}) > MAX_UNUSED_ENTRIES // 2:
        depth -= 1
    counts = Counter(parts[:depth] for path, parts in directories.items() if path not in file_index.corrections)
    n_entries, summarized = len(paths), {}
    for parts, count in counts.most_common():
        if n_entries > MAX_UNUSED_ENTRIES and count > 1:
            summarized[parts], n_entries = count, n_entries - count + 1
    summaries = [
        ManifestEntry(file="/".join([*parts, "*"]), role="unused", reason="Not needed", file_count=count)
        for parts, count in natsorted(summarized.items())
    ]
    kept = [path for path in paths if directories[path][:depth] not in summarized or path in file_index.corrections]
    return kept, summaries
