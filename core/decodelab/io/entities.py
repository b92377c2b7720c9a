"""Parse a path into entities (subject, session, task, run and other BIDS keys), from BIDS names or directories."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path, PurePosixPath

_WORD_START = r"(?<![a-z0-9])"
SUBJECT_PATTERN = re.compile(
    rf"{_WORD_START}(sub-[a-z0-9]+|(?:subject|subj|sub|participant|pp|vp)[-_ ]?\d+)", re.IGNORECASE
)
# SPM prefixes its outputs, as in swarun1.nii, so "run" need not start a word.
RUN_PATTERN = re.compile(rf"(?:run[-_ ]?|{_WORD_START}r)(\d{{1,6}})(?![0-9])", re.IGNORECASE)

ACQUISITION_ENTITIES = ("session", "task", "acq", "ce", "dir", "run")
"""Files that differ in one of these come from different scans."""
VARIANT_ENTITIES = ("space", "res", "den", "echo", "part", "rec", "desc")
"""Files that differ only in these are versions of one scan."""
ENTITY_NAMES = ("subject", *ACQUISITION_ENTITIES, *VARIANT_ENTITIES)

# Each entity has one or more notations. Two values in the same notation contradict each other.
# A subject may follow the letters of SPM's prefixes, as in swrsub-01.
_NOTATIONS = [
    ("subject", re.compile(r"(?<![bd-qtvx-z])(sub-[a-z0-9]+)", re.IGNORECASE)),
    ("subject", re.compile(rf"{_WORD_START}(?!sub-)((?:subject|subj|sub|participant|pp|vp)[-_ ]?\d+)", re.IGNORECASE)),
    ("session", re.compile(rf"{_WORD_START}((?:day|visit|wave)[-_ ]?\d+|^pre$|^post$)", re.IGNORECASE)),
    ("session", re.compile(rf"{_WORD_START}(?:ses-([a-z0-9]+)|(?:session|sess|ses)[-_ ]?(\d+))", re.IGNORECASE)),
    ("task", re.compile(rf"{_WORD_START}task-([a-z0-9]+)", re.IGNORECASE)),
    ("run", re.compile(r"run[-_ ]?(\d{1,6})(?![0-9])", re.IGNORECASE)),
    ("run", re.compile(rf"{_WORD_START}r(\d{{1,3}})(?![0-9])", re.IGNORECASE)),
]
_NUMBERED_FILE = re.compile(r"^(?:block|bold|epi|func|events|onsets|motion|confounds)[-_ ]?(\d{1,2})$", re.IGNORECASE)
_OTHER_BIDS_PAIR = re.compile(rf"(?:^|_)(?:{'|'.join(('acq', 'ce', 'dir', *VARIANT_ENTITIES))})-[^_.]+")
_EXTENSION = re.compile(r"(\.[a-z][a-z0-9]*|\.1D)(\.gz)?$", re.IGNORECASE)
_GROUP_DIRECTORY = re.compile(
    r"(healthy[-_ ]?)?(patients?|controls?|hcs?|pat|ctrl|ctl)|healthy|young(er)?([-_ ]?adults)?|older"
    r"|old(er)?[-_ ]?adults|elderly|adults"
    r"|children|cases|(group|grp|cohort|site)[-_ ]?[a-z0-9]{1,2}|.+[-_ ]group",
    re.IGNORECASE,
)
_SHORT_ID_IN_NAME = re.compile(r"(?<![A-Za-z0-9])([pPS]\d{2,3})(?![A-Za-z0-9])")
_ABBREVIATIONS = {"BOLD", "EPI", "FMRI", "GLM", "GM", "ICV", "MNI", "MNI152", "MVPA", "RSA", "SPM", "T1"}
_SHORT_ID = re.compile(r"[ps]\d{1,3}", re.IGNORECASE)

type RunColumns = dict[str, int | str]
"""A run's cells in the sample table: `run`, and any of `source_run`, `session`, `task`, `acq`, `ce` and `dir`."""


@dataclass(frozen=True)
class ParsedPath:
    """What a relative path says about a file."""

    entities: dict[str, str]
    directories: tuple[str, ...] = ()
    """The directory names that are no entities. A short id in the file name, such as P01, counts as the last."""
    n_directories_above_subject: int = 0
    remainder: str = ""
    """The file name without its entities and extension."""
    conflicts: dict[str, list[str]] = field(default_factory=dict)
    """The entities to which the path gives several values."""

    @property
    def group(self) -> str | None:
        """The directory that names a group of subjects, such as `patients`."""
        return next((name.casefold() for name in self.directories if _GROUP_DIRECTORY.fullmatch(name)), None)


def parse_path(relative_path: str) -> ParsedPath:
    """Parse a POSIX path that starts in the imported directory."""
    *directory_names, file_name = PurePosixPath(relative_path).parts or ("",)
    stem = _EXTENSION.sub("", file_name)
    values_by_notation: list[dict[str, str]] = [{} for _ in _NOTATIONS]
    entities: dict[str, str] = {}
    directories: list[str] = []
    n_above_subject: int | None = None

    for position, component in enumerate([*directory_names, stem]):
        other_entities, notation_values, remainder = _parse_component(component)
        entities |= other_entities
        for notation, value in notation_values:
            values_by_notation[notation].setdefault(normalize_label(value), value)
            if _NOTATIONS[notation][0] == "subject" and n_above_subject is None:
                # The rest of a name like sub-01_control or sub-MIT-02 may tell subjects apart.
                if position < len(directory_names) and len(notation_values) == 1 and remainder:
                    directories.append(remainder)
                    remainder = ""
                n_above_subject = len(directories)
        if position < len(directory_names) and not notation_values and remainder:
            directories.append(remainder)
        elif position < len(directory_names) and (prefix := _get_id_prefix(component, remainder)):
            directories.append(prefix)
        elif (short_id := _SHORT_ID_IN_NAME.search(remainder)) and short_id[1] not in directories:
            directories.append(short_id[1])

    conflicts = {}
    for (name, _), values in zip(_NOTATIONS, values_by_notation, strict=True):
        if not values or (name in entities and name != "session"):
            continue
        *_, value = values.values()
        entities[name] = f"{entities[name]}_{value}" if name in entities else value
        if len(values) > 1:
            conflicts[name] = list(values.values())
    if "run" not in entities and (numbered := _NUMBERED_FILE.match(remainder)):
        entities["run"] = numbered[1]
    if "run" in entities:
        entities["run"] = str(int(entities["run"]))
    return ParsedPath(
        {name: entities[name] for name in ENTITY_NAMES if name in entities},
        tuple(directories),
        len(directories) if n_above_subject is None else n_above_subject,
        remainder,
        conflicts,
    )


@lru_cache(maxsize=4096)
def _parse_component(component: str) -> tuple[dict[str, str], list[tuple[int, str]], str]:
    """Return the BIDS entities that have no notation above, the values by notation index, and the remaining text."""
    other_entities = {}
    if _OTHER_BIDS_PAIR.search(component):
        other_entities = {key: value for key, value in _parse_bids_pairs(component).items() if key in ENTITY_NAMES}
        other_entities = {key: value for key, value in other_entities.items() if key not in dict(_NOTATIONS)}
    # The label of a contrast is the user's text, in which "run1" or "day2" is no entity.
    remainder = re.sub(r"_contrast-[^_]+", "", _OTHER_BIDS_PAIR.sub("", component))
    notation_values = []
    for notation, (_, pattern) in enumerate(_NOTATIONS):
        # A name with several values, such as run1_to_run6, is a description. Its last value is taken.
        notation_values += [(notation, match[match.lastindex or 0]) for match in pattern.finditer(remainder)][-1:]
        remainder = pattern.sub("", remainder).strip("_-. ")
    return other_entities, notation_values, remainder


def _get_id_prefix(component: str, remainder: str) -> str:
    """Return the id with which a directory name like AB_day1 starts."""
    word = re.split(r"[-_. ]", remainder)[0]
    return word if component.startswith(word) and (looks_like_id(word) or word.istitle()) else ""


def looks_like_id(word: str) -> bool:
    """Return whether a word is initials or has a number, other than a date."""
    return word.upper() not in _ABBREVIATIONS and bool(re.fullmatch(r"[A-Z]{2,4}|[A-Za-z]{0,4}\d{1,5}", word))


def parse_bids_entities(path: Path) -> dict[str, str]:
    """Return all key-value pairs of a BIDS file name, under their BIDS keys. Runs lose their leading zeros."""
    pairs = _parse_bids_pairs(_EXTENSION.sub("", path.name)) if "-" in path.name else {}
    return pairs | ({"run": pairs["run"].lstrip("0") or "0"} if "run" in pairs else {})


def _parse_bids_pairs(stem: str) -> dict[str, str]:
    from nilearn.interfaces.bids import parse_bids_filename  # takes a second, which other data need not wait for

    # The parser takes the last part for the suffix, and needs an extension.
    return {key: value for key, value in parse_bids_filename(f"{stem}_suffix.ext")["entities"].items() if value}


def parse_subject(text: str) -> str:
    """Return the first subject id in `text`, such as sub-01 or VP12, or an empty string."""
    match = SUBJECT_PATTERN.search(text)
    return match[1] if match else ""


def parse_run(text: str) -> int | None:
    """Return the last run number in `text`."""
    numbers = RUN_PATTERN.findall(text)
    return int(numbers[-1]) if numbers else None


def is_short_id(name: str) -> bool:
    """Return whether `name` looks like P01 or s3, which is a subject unless the path names one more clearly."""
    return bool(_SHORT_ID.fullmatch(name))


@lru_cache(maxsize=4096)
def normalize_label(label: str) -> str:
    """Return a subject, session or run label in the form in which sub-01, 01 and 1 are equal."""
    return re.sub(r"^((sub(ject|j)?|participant|ses(s|sion)?|run)([-_ ]|(?=\d)))?0*(?=.)", "", label.casefold())


def normalize_regressor_name(name: str) -> str:
    """Return what is left of a regressor's name in the file names that nilearn and FitLins write."""
    return re.sub(r"[\W_]", "", name.removeprefix("trial_type.")).casefold()
