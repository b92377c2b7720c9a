"""What the names of transforms and reference images say about spaces and direction."""

import re
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path


class Level(IntEnum):
    FUNCTIONAL = 0
    ANATOMICAL = 1
    TEMPLATE = 2


@dataclass(frozen=True)
class SpaceLabel:
    level: Level
    name: str
    """Empty for a template that is called only "standard" or "template"."""

    def matches(self, other: SpaceLabel) -> bool:
        if self.level == other.level == Level.TEMPLATE:
            return is_same_template(self.name, other.name)
        return self == other

    def __str__(self) -> str:
        return f"the template {self.name}".strip() if self.level == Level.TEMPLATE else self.name


FUNCTIONAL = SpaceLabel(Level.FUNCTIONAL, "the functional images (example_func, boldref)")
ANATOMICAL = SpaceLabel(Level.ANATOMICAL, "the anatomical image (highres, T1w)")
TEMPLATE = SpaceLabel(Level.TEMPLATE, "")

_FUNCTIONAL_WORDS = r"example_?func|mean_?func|functional|func|boldref|bold|sbref|epi|fmri|scanner"
_ANATOMICAL_WORDS = r"high_?res|anatomical|anatomy|anat|structural|struct|str|t1w|t1|mprage"
_OTHER_ANATOMICAL_WORDS = r"initial_highres|fsnative|t2w|acpc|orig"
_TEMPLATE_WORDS = r"standard|std|template|talairach|mni[a-z0-9]*"
_NATIVE_WORDS = r"native|individual|subject|subj|sub"
_WORD = "|".join([_OTHER_ANATOMICAL_WORDS, _FUNCTIONAL_WORDS, _ANATOMICAL_WORDS, _TEMPLATE_WORDS, _NATIVE_WORDS])

_BIDS_PAIR = re.compile(r"(?:^|_)from-([^_.]+)_to-([^_.]+)")
# The 2 in MNI152_T1 and in sub-2_T1w does not mean "to".
_SECOND_SUBJECT = rf"(?:{_NATIVE_WORDS})[-_]?2[-_](?!{_TEMPLATE_WORDS})"
_WORD_PAIR = re.compile(
    rf"(?<![a-z])(?!{_SECOND_SUBJECT})({_WORD})(?:_brain)?[-_]?(?:(?<!15)2|to)[-_]?({_WORD})", re.IGNORECASE
)
_FROM_TEMPLATE = re.compile(rf"(?<![a-z])({_TEMPLATE_WORDS})[-_]to[-_]", re.IGNORECASE)
_TO_TEMPLATE = re.compile(rf"(?:2|to[-_]?)({_TEMPLATE_WORDS})", re.IGNORECASE)
_INVERSE_OUTPUT = re.compile(r"^iy_|Inverse(Warp|Composite)")
_INVERSE_WORD = re.compile(r"(?<![a-z])inv(erse|erted|warp)?(?![a-z])", re.IGNORECASE)
_ANTS_OUTPUT = re.compile(
    r"(?P<prefix>.*?)(?:(?:Inverse)?Composite|(?P<index>\d)?(?:(?:Inverse)?Warp|(?:Generic)?Affine|Rigid|Similarity"
    r"|(?:DerivedInitial(?:Moving|Fixed))?Translation))"
)
_SUFFIX = re.compile(r"\.(nii(\.gz)?|h5|hdf5|mat|txt|tfm)$", re.IGNORECASE)
_MNI_VARIANT = re.compile(r"2009[abc]?(a?sym)?|nlin6(a?sym)?|152lin|305|colin|(pediatric|infant).*")
_STANDARD_TEMPLATE = re.compile(r"MNI|ICBM|IXI549|Talairach|OASIS30|NKI|UNCInfant|PNC|dhcp", re.IGNORECASE)
_GENERIC_TEMPLATE_WORDS = ("standard", "std", "template")
_OTHER_POPULATION = ("pediatric", "infant")


@dataclass(frozen=True)
class TransformName:
    """A registration of images in `source` to images in `target`. None stands for a space that is not named."""

    source: SpaceLabel | None = None
    target: SpaceLabel | None = None
    is_inverse: bool = False
    """The file holds the inverse of that registration."""
    is_ambiguous: bool = False
    """The name has both a reversed pair of spaces and "inv", which may mean one inversion or two."""
    ants_prefix: str | None = None
    ants_index: int | None = None
    """The stage number of an ANTs output, such as 1 for 1Warp."""

    @property
    def has_direction(self) -> bool:
        return self.target is not None or bool(self.source and self.source.level == Level.TEMPLATE)


def get_stem(path: Path) -> str:
    return _SUFFIX.sub("", path.name)


def parse_transform_name(path: Path) -> TransformName:
    stem = get_stem(path)
    ants = _ANTS_OUTPUT.fullmatch(stem)
    if not ants and (pair := _BIDS_PAIR.search(stem)):
        # A file that maps points from A to B resamples images from B to A.
        labels = pair.groups()[::-1] if "_mode-points" in stem else pair.groups()
        return TransformName(parse_space_label(labels[0]), parse_space_label(labels[1]))
    source, target = _parse_spaces(ants["prefix"] if ants else stem)
    has_inverse_word = bool(_INVERSE_WORD.search(stem)) and not _INVERSE_OUTPUT.search(stem)
    is_reversed = source is not None and source.level > (target.level if target else Level.ANATOMICAL)
    return TransformName(
        source,
        target,
        is_inverse=has_inverse_word or bool(_INVERSE_OUTPUT.search(stem)),
        is_ambiguous=has_inverse_word and is_reversed,
        ants_prefix=ants["prefix"] if ants else None,
        ants_index=int(ants["index"]) if ants and ants["index"] else None,
    )


def _parse_spaces(text: str) -> tuple[SpaceLabel | None, SpaceLabel | None]:
    if pair := _BIDS_PAIR.search(text) or _WORD_PAIR.search(text):
        return parse_space_label(pair[1]), parse_space_label(pair[2])
    if match := _FROM_TEMPLATE.search(text):
        return parse_space_label(match[1]), None
    target = _TO_TEMPLATE.search(text)
    return FUNCTIONAL if _has_word(_FUNCTIONAL_WORDS, text) else None, parse_space_label(target[1]) if target else None


def parse_space_label(label: str) -> SpaceLabel | None:
    """Classify a space's label. Any that is not known as one of a subject's spaces is a template's."""
    word = label.casefold()
    if re.fullmatch(_NATIVE_WORDS, word):
        return None
    if re.fullmatch(_FUNCTIONAL_WORDS, word):
        return FUNCTIONAL
    if re.fullmatch(_ANATOMICAL_WORDS, word):
        return ANATOMICAL
    if re.fullmatch(_OTHER_ANATOMICAL_WORDS, word):
        return SpaceLabel(Level.ANATOMICAL, f"the space “{word}”")
    return TEMPLATE if word in _GENERIC_TEMPLATE_WORDS else SpaceLabel(Level.TEMPLATE, label)


def parse_image_space(path: Path) -> SpaceLabel | None:
    """Return the space of a reference image such as highres.nii.gz, or None if its name gives none."""
    stem = get_stem(path)
    if match := re.search(r"(?:^|_)space-([^_.]+)", stem):
        return parse_space_label(match[1])
    if pair := _WORD_PAIR.search(stem):
        return parse_space_label(pair[2])
    if _has_word(rf"{_TEMPLATE_WORDS}|tpl|icbm|avg152t1", stem):
        return TEMPLATE
    if match := re.search(rf"(?<![a-z])({_OTHER_ANATOMICAL_WORDS})(?![a-z])", stem, re.IGNORECASE):
        return parse_space_label(match[1])
    if _has_word(_FUNCTIONAL_WORDS, stem):
        return FUNCTIONAL
    return ANATOMICAL if _has_word(_ANATOMICAL_WORDS, stem) else None


def is_template_image_name(path: Path) -> bool:
    """Return whether the name is that of a template itself, and not of a transform or of a resampled subject."""
    stem = get_stem(path)
    is_derived = re.search(r"warp|field|^(i?y|u|v)_|^w|space-|xfm|sub", stem, re.IGNORECASE) or _TO_TEMPLATE.search(
        stem
    )
    return ".nii" in path.name.lower() and not is_derived and parse_image_space(path) == TEMPLATE


def is_same_template(first: str, second: str) -> bool:
    """Return whether two names can mean one template: MNI152 matches MNI152NLin6Asym, which MNI152Lin does not."""
    first, second = map(_normalize_template_name, (first, second))
    if "mni" not in first or "mni" not in second:
        return first == second or not (first and second)
    short, long = sorted(
        (match[0] if (match := _MNI_VARIANT.search(name)) else "" for name in (first, second)), key=len
    )
    return long.startswith(short) and long.startswith(_OTHER_POPULATION) == short.startswith(_OTHER_POPULATION)


def is_standard_template(name: str) -> bool:
    """Return whether `name` is that of a published template, as opposed to a label of the user's."""
    return bool(_STANDARD_TEMPLATE.match(name))


def _normalize_template_name(name: str) -> str:
    name = re.sub(r"[\W_]", "", name.casefold())
    return "" if name in _GENERIC_TEMPLATE_WORDS else re.sub(r"icbm|ixi549", "mni", name)


def _has_word(words: str, text: str) -> bool:
    return bool(re.search(rf"(?<![a-z])({words})(?![a-z])", text, re.IGNORECASE))
