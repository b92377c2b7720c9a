"""Decide which subject a file belongs to, and which events, confounds, sidecar or mask serves a data file."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from filecmp import cmp as have_same_content
from functools import cached_property
from os.path import commonpath
from pathlib import Path

from decodelab.io.discovery import FileIndex
from decodelab.io.entities import ParsedPath, is_short_id, looks_like_id, normalize_label
from decodelab.io.images import get_image_stem
from decodelab.io.options import ChoiceNeededError
from decodelab.io.roles import may_hold_samples
from decodelab.phrases import format_list

# Directories that are named after what they hold, and so after no subject.
_CONTENT_DIRECTORY = re.compile(
    r"(?<![a-z])(onset|event|timing|behav|beh$|log|design|regress|stim|protocol|prt|func|bold|epi|nii|nifti|image|"
    r"f?mri|data|raw|deriv|preproc|anat|mask|confound|motion|nuisance|mc$|realign|source|bids|json|sidecar|paradigm|glm$)",
    re.IGNORECASE,
)
_OTHER_MODALITIES = {"eeg", "meg", "ieeg", "nirs", "pet"}
_NUMBERED_WORD = re.compile(r"(?<![a-z0-9])([a-z]*)(\d{1,5})(?![a-z0-9])", re.IGNORECASE)


class SideFileMatcher:
    """Matches side files to data files, and never across subjects or sessions.

    Parameters
    ----------
    subjects : iterable of str
        The names of all subjects in `file_index`, as `group_by_subject` gives them.
    """

    def __init__(self, file_index: FileIndex, subjects: Iterable[str]) -> None:
        self._file_index = file_index
        self._subjects = list(subjects)
        self._subjects_by_label = defaultdict[str, list[str]](list)
        for name in filter(None, self._subjects):
            for label in dict.fromkeys(map(normalize_label, name.split("/"))):
                self._subjects_by_label[label].append(name)
        self._owners: dict[Path, list[str]] = {}
        self._name_templates: dict[Path, set[tuple[str | None, ...]]] = {}

    def get_owners(self, path: Path) -> list[str]:
        """Return the subjects that the path names: one, none for a shared file, or several if it is ambiguous."""
        if path not in self._owners:
            self._owners[path] = self._find_owners(self._file_index.parse(path))
        return self._owners[path]

    def is_shared(self, path: Path) -> bool:
        """Return whether there are several subjects, and the path names none of them."""
        return len(self._subjects) > 1 and not self.get_owners(path)

    def is_subject(self, label: str) -> bool:
        """Return whether `label` is the id of a subject, in any spelling."""
        return normalize_label(label) in self._subjects_by_label

    def is_repeated_id(self, subject: str) -> bool:
        """Return whether another group has a subject with the same id."""
        return len(self._subjects_by_label.get(normalize_label(_get_id(subject)), [])) > 1

    def list_files(self, subject: str) -> list[Path]:
        """Return all files of `subject`, and those that belong to no subject."""
        return [*self._files_by_owner.get(subject, []), *(self._files_by_owner.get("", []) if subject else [])]

    def list_applicable(
        self, data_path: Path, subject: str, candidates: Iterable[Path], *, is_strict: bool = False
    ) -> list[list[Path]]:
        """Return the candidates that can serve a data file, in tiers from the most general to the most specific.

        Unless `is_strict`, a candidate may name a task or run where the data file names none.
        """
        data = self._file_index.parse(data_path)
        tiers = defaultdict(list)
        for path in candidates:
            side = self._file_index.parse(path)
            if _do_entities_agree(side, data, is_strict) and self.can_serve(path, data_path, subject):
                tiers[self._rank(path, data_path)].append(path)
        return [tiers[rank] for rank in sorted(tiers)]

    def find(
        self,
        data_path: Path,
        subject: str,
        candidates: Iterable[Path],
        role: str,
        prefer: Callable[[Path], bool] | None = None,
    ) -> Path | None:
        """Return the most specific candidate that can serve a data file.

        Among equally specific ones, those for which `prefer` is true are taken. If several with different content
        remain, a `ChoiceNeededError` names them as the `role` of the data file.
        """
        if not (tiers := self.list_applicable(data_path, subject, candidates)):
            return None
        best = list(filter(prefer, tiers[-1])) or tiers[-1]
        # As in BIDS, a file nearer to the data overrides one further away.
        closeness = {path: len(commonpath([path.parent.absolute(), data_path.absolute()])) for path in best}
        first, *others = (path for path in best if closeness[path] == max(closeness.values()))
        self._file_index.get_consistent_entities(first)
        if different := [path for path in others if not have_same_content(first, path, shallow=False)]:
            names = format_list(map(self._file_index.get_relative_path, [first, *different]), 4)
            raise ChoiceNeededError(
                "unclear_runs",
                f"It is unclear which of {names} holds the {role} of {self._file_index.get_relative_path(data_path)}.",
                "In the manifest (files), give each its run, or mark the wrong ones as unused.",
                {"files": None},
            )
        return first

    def can_serve(self, path: Path, data_path: Path, subject: str) -> bool:
        """Return whether a file is the subject's or is shared by all, whatever run it is of."""
        side, data = self._file_index.parse(path), self._file_index.parse(data_path)
        if self._file_index.get_correction(path).subject:
            return self.get_owners(path) == [subject]
        if side.group and data.group and side.group != data.group:
            return False
        owners = self.get_owners(path)
        if owners and owners != [subject]:
            return False
        if not owners and "subject" in side.entities and (subject or any(map(str.isdecimal, data.directories))):
            return normalize_label(side.entities["subject"]) in map(normalize_label, data.directories)
        if self._file_index.get_role(path):
            return True
        if self._belongs_to_other_scans(path, data_path, subject):
            return False
        return bool(owners) or not self._may_belong_to_other_subject(path, data_path, subject)

    def list_extra_directories(self, path: Path, data_path: Path, subject: str) -> list[str]:
        """Return the directories of `path` inside the subject's that the data lack, apart from those like `onsets`."""
        side, data = self._file_index.parse(path), self._file_index.parse(data_path)
        below = _list_directories_below(side, subject)
        return [name for name in _list_distinctive_directories(side, data) if name in below]

    def _belongs_to_other_scans(self, path: Path, data_path: Path, subject: str) -> bool:
        """Directories such as `main` and `practice` tell scans apart without being entities."""
        if data_path.is_relative_to(path.parent):
            return False
        if path.parent.name in _OTHER_MODALITIES:
            return True
        siblings = self._file_index.list_siblings(path)
        if "desc-preproc" in data_path.name and any("desc-preproc_bold.nii" in file.name for file in siblings):
            return True  # the output of another run of fMRIPrep
        if not self.list_extra_directories(path, data_path, subject):
            return False
        has_images = any(may_hold_samples(file, self._file_index) for file in siblings)
        return has_images or bool(self.list_extra_directories(data_path, path, subject))

    def _may_belong_to_other_subject(self, path: Path, data_path: Path, subject: str) -> bool:
        """A file that names no imported subject may name one whose images are missing."""
        side, data = self._file_index.parse(path), self._file_index.parse(data_path)
        only_in_side = _list_distinctive_directories(side, data)
        if _have_different_ids(side.remainder, data.remainder) or any(map(is_short_id, only_in_side)):
            return True
        if not (subject or _list_distinctive_directories(data, side)):
            return False
        data_words = {normalize_label(word) for word in _split_words("_".join([*data.directories, data.remainder]))}
        words = _split_words(side.remainder)
        if only_in_side or any(looks_like_id(word) and normalize_label(word) not in data_words for word in words):
            return True
        # Beside logs/Anna_run1.tsv, the file logs/Cleo_run1.tsv is Cleo's.
        return any(
            len(template) == len(words)
            and all(part in (None, word) for part, word in zip(template, words, strict=True))
            for template in self._get_name_templates(path)
        )

    def _get_name_templates(self, path: Path) -> set[tuple[str | None, ...]]:
        """Return the words of the names beside `path` that name a subject, with None in place of the subject."""
        if path.parent not in self._name_templates:
            names = (
                _split_words(self._file_index.parse(file).remainder) for file in self._file_index.list_siblings(path)
            )
            templates = {tuple(None if self.is_subject(word) else word for word in words) for words in names}
            self._name_templates[path.parent] = {template for template in templates if None in template}
        return self._name_templates[path.parent]

    def is_named_after_other_image(self, path: Path, data_path: Path, images: Iterable[Path]) -> bool:
        """Return whether a name like localizer_run1_events.tsv assigns the file to another of `images`."""
        if self._file_index.get_correction(path).entities:
            return False
        data_stem = get_image_stem(data_path)
        stems = [stem for stem in map(get_image_stem, images) if stem in path.name and _contains_word(path.name, stem)]
        return bool(stems) and max(stems, key=len) not in data_stem

    def _rank(self, path: Path, data_path: Path) -> tuple[bool, int, bool]:
        side, data = self._file_index.parse(path), self._file_index.parse(data_path)
        n_shared_entities = sum(name in data.entities for name in side.entities if name not in ("subject", "desc"))
        return bool(self.get_owners(path)), n_shared_entities, path in self._file_index.corrections

    def _find_owners(self, parsed: ParsedPath) -> list[str]:
        directories = {normalize_label(word) for name in parsed.directories for word in (name, *name.split("_"))}
        if subject := parsed.entities.get("subject"):
            label = normalize_label(subject)
            owners = [
                name for name in self._subjects_by_label.get(label, []) if normalize_label(_get_id(name)) == label
            ]
            owners = [name for name in owners if _get_id(name).casefold() == subject.casefold()] or owners
            in_group = [name for name in owners if set(map(normalize_label, name.split("/")[:-1])) <= directories]
            return in_group or owners
        name_words = set(map(normalize_label, _split_words(parsed.remainder)))
        for words in (directories, directories | name_words):
            candidates = dict.fromkeys(name for word in sorted(words) for name in self._subjects_by_label.get(word, []))
            if owners := [name for name in candidates if set(map(normalize_label, name.split("/"))) <= words]:
                exact = [name for name in owners if set(name.split("/")) <= set(parsed.directories)] or owners
                return [name for name in exact if name.count("/") == max(other.count("/") for other in exact)]
        return []

    @cached_property
    def _files_by_owner(self) -> dict[str, list[Path]]:
        files = defaultdict(list)
        for path in self._file_index.all_files:
            for owner in self.get_owners(path) or [""]:
                files[owner].append(path)
        return files


def _split_words(name: str) -> list[str]:
    return [word for word in re.split(r"[-_. ]", name) if word]


def _list_directories_below(parsed: ParsedPath, subject: str) -> list[str]:
    """Return the directories inside the subject's, or all if it has no name."""
    if "subject" in parsed.entities:
        return list(parsed.directories[parsed.n_directories_above_subject :])
    if not subject:
        return list(parsed.directories)
    name = _get_id(subject)
    return list(parsed.directories[parsed.directories.index(name) + 1 :]) if name in parsed.directories else []


def _get_id(subject: str) -> str:
    return subject.rpartition("/")[2]


def _do_entities_agree(side: ParsedPath, data: ParsedPath, is_strict: bool) -> bool:
    for name, value in side.entities.items():
        if name in ("subject", "desc") or (name not in (*data.entities, "space", "res", "den") and not is_strict):
            continue
        if normalize_label(value) != normalize_label(data.entities.get(name, "")):
            return False
    return True


def _have_different_ids(first: str, second: str) -> bool:
    """Return whether two names hold words of the same form with different numbers, such as 101 and 102."""
    first_ids, second_ids = (
        {(letters.casefold(), len(digits)): digits for letters, digits in _NUMBERED_WORD.findall(name)}
        for name in (first, second)
    )
    return any(second_ids.get(form, digits) != digits for form, digits in first_ids.items())


def _list_distinctive_directories(parsed: ParsedPath, other: ParsedPath) -> list[str]:
    others = {name.casefold() for name in other.directories}
    return [
        name for name in parsed.directories if name.casefold() not in others and not _CONTENT_DIRECTORY.search(name)
    ]


def _contains_word(text: str, word: str) -> bool:
    return bool(re.search(rf"(?<![A-Za-z0-9]){re.escape(word)}(?![A-Za-z0-9])", text))
