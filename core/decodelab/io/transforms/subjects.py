"""Matching of transform files to subjects by name."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from decodelab.findings import Finding, make_input_error
from decodelab.io.entities import normalize_label, parse_subject
from decodelab.io.transforms.names import get_stem, is_template_image_name, parse_transform_name
from decodelab.phrases import format_count, format_list

_N_NAMING_DIRECTORIES = 4


@dataclass(frozen=True)
class FileMatches:
    indices_by_subject: dict[str, list[int]]
    findings: list[Finding]


def require_subject_files(paths: Iterable[Path], subject_names: Sequence[str], other_names: Sequence[str] = ()) -> None:
    """Refuse a file whose name or directory is that of another subject.

    Parameters
    ----------
    subject_names
        The aliases of the subject that `paths` are given to.
    other_names
        The other subjects, for names that are not of the form sub-01.
    """
    labels = {label for name in subject_names if (label := _parse_label(name))}
    for path in paths:
        directories = [part for part in path.parent.parts[-_N_NAMING_DIRECTORIES:] if parse_subject(part) == part]
        label = _parse_file_label(path) or (_parse_label(directories[-1]) if directories else "")
        owner = label if labels and label not in labels else ""
        if not owner and not _has_subject_name(path, subject_names):
            owner = next((name for name in other_names if not name.isdecimal() and _has_subject_name(path, [name])), "")
        if owner and not is_template_image_name(path):
            raise make_input_error(
                "other_subject",
                f"The name or directory of {path.name} is that of another subject ({owner}) than {subject_names[0]}.",
                "Use each subject's own transforms. In an analysis file, {subject} stands for its name.",
            )


def match_files_to_subjects(file_names: Sequence[str], aliases_by_subject: Mapping[str, Sequence[str]]) -> FileMatches:
    """Assign each file to the one subject that it names, and a template's image to all of these subjects.

    Files of subjects that do not exist are left out with a warning. Any other file without a subject could be a
    step of any chain, and is refused.
    """
    matched: dict[str, list[int]] = {}
    shared, absent, unclear = [], [], []
    for index, path in enumerate(map(Path, file_names)):
        owners = [subject for subject, aliases in aliases_by_subject.items() if _has_subject_name(path, aliases)]
        if len(owners) == 1:
            matched.setdefault(owners[0], []).append(index)
        elif not owners and is_template_image_name(path):
            shared.append(index)
        elif not owners and _parse_file_label(path):
            absent.append(path.name)
        else:
            unclear.append(path.name)
    if unclear or not matched:
        raise make_input_error(
            "unmatched_transforms",
            f"Nothing was attached. These files match no subject, or several: {format_list(unclear or file_names, 4)}.",
            "Put each subject's name into its files' names, or use “Choose files” in that subject's row.",
        )
    message = f"Left out {format_count(len(absent), 'file')} of subjects not in the dataset: {format_list(absent, 4)}."
    findings = [Finding(severity="warning", code="unmatched_transforms", message=message)] if absent else []
    return FileMatches({subject: [*indices, *shared] for subject, indices in matched.items()}, findings)


def _has_subject_name(path: Path, aliases: Sequence[str]) -> bool:
    if label := _parse_file_label(path):
        return any(label == (_parse_label(alias) or normalize_label(alias)) for alias in aliases)
    return any(_join_words(alias) in _join_words(_strip_stage(path)) for alias in aliases if alias)


def _parse_label(text: str) -> str:
    subject = parse_subject(text)
    return normalize_label(subject) if subject else ""


def _parse_file_label(path: Path) -> str:
    stem = _strip_stage(path)
    # SPM prefixes the names of the images that it writes, as in y_msub-01_T1w.nii. subject2standard names nobody.
    return _parse_label(re.sub(r"^(i?y_)[a-z]{1,4}(?=sub-)|subj(ect)?2(?=[a-z])", r"\1", stem))


def _strip_stage(path: Path) -> str:
    """Without ANTs' suffix, whose digit would extend a subject's number in sub-011Warp."""
    prefix = parse_transform_name(path).ants_prefix
    return get_stem(path) if prefix is None else prefix


def _join_words(text: str) -> str:
    return f" {' '.join(re.findall(r'[^\W_]+', text.casefold()))} "
