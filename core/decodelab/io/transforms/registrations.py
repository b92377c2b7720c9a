"""Grouping of transform files into registrations: ANTs writes one registration as several numbered files."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from decodelab.io.transforms.errors import make_transform_error
from decodelab.io.transforms.files import TransformFile
from decodelab.io.transforms.names import Level, SpaceLabel
from decodelab.phrases import format_list


@dataclass(frozen=True)
class Registration:
    """Resamples images from `source` to `target`, and so maps points from `target` to `source`."""

    files: tuple[TransformFile, ...]
    """In the order in which they apply to a point."""
    source: SpaceLabel | None
    target: SpaceLabel | None
    is_reversed: bool = False
    """It is used against the direction in which it was estimated."""

    def reverse(self) -> Registration:
        return Registration(self.files[::-1], self.target, self.source, not self.is_reversed)

    def is_inverted(self, file: TransformFile) -> bool:
        return file.name.is_inverse != self.is_reversed

    def __str__(self) -> str:
        return " + ".join(file.path.name for file in self.files)


def group_registrations(files: list[TransformFile]) -> list[Registration]:
    """Return the registrations in the order of their first files, each oriented towards the template.

    Of a transform and its inverse, only the one that needs no inversion is kept.
    """
    files = _assign_legacy_stages(files)
    stages = [(file.name.ants_prefix, file.name.ants_index, file.name.is_inverse) for file in files]
    repeated_prefixes = {stage[0] for stage in stages if stages.count(stage) > 1}
    groups: dict[tuple[Path | None, str | None], list[TransformFile]] = defaultdict(list)
    for file in files:
        prefix = file.name.ants_prefix
        directory = file.path.parent if prefix in repeated_prefixes else None
        groups[file.path if prefix is None else directory, prefix].append(file)
    has_renamed_affine = any(
        file.kind == "itk_linear" and file.name.ants_index is None and not (file.name.source or file.is_rigid)
        for file in files
    )
    registrations = [_create_registration(group, has_renamed_affine) for group in groups.values()]
    return [
        registration
        for registration in registrations
        if not any(_is_inverse_of(registration, other) for other in registrations)
    ]


def _assign_legacy_stages(files: list[TransformFile]) -> list[TransformFile]:
    """The program ANTS writes <prefix>Warp and <prefix>Affine.txt, so a digit before them is no stage number."""
    prefixes = [file.path.name.removesuffix("Affine.txt") for file in files if file.path.name.endswith("Affine.txt")]
    stages = {
        prefix + suffix: (prefix, index)
        for prefix in prefixes
        if not prefix.endswith("Generic")
        for suffix, index in [("Affine", 0), ("Warp", 1), ("InverseWarp", 1)]
    }
    return [
        replace(file, name=replace(file.name, ants_prefix=stage[0], ants_index=stage[1]))
        if (stage := stages.get(file.path.name.rpartition(".nii")[0] or file.path.stem))
        else file
        for file in files
    ]


def _create_registration(files: list[TransformFile], has_renamed_affine: bool) -> Registration:
    source, target = files[0].name.source, files[0].name.target
    is_reversed = source is not None and source.level > (target.level if target else Level.ANATOMICAL)
    preferred_last = sorted(files, key=lambda file: file.name.is_inverse == is_reversed)
    stages = {file.name.ants_index: file for file in preferred_last}
    names = format_list(file.path.name for file in files)
    if None in stages and len(stages) > 1:
        raise make_transform_error(f"{names} hold the same registration twice.", "Keep only the composite file.")
    indices = sorted((index for index in stages if index is not None), reverse=True)
    if indices and (len(indices) > 1 or files[0].kind == "itk_field"):
        missing = [index for index in range(has_renamed_affine, indices[0]) if index not in stages]
        if missing:
            raise make_transform_error(
                f"The ANTs registration of {names} lacks its stage {missing[0]}, "
                f"such as {files[0].name.ants_prefix}{missing[0]}GenericAffine.mat.",
                "Add that file. If the field holds the whole registration, remove the stage number from its name.",
            )
    ordered = tuple(stages[index] for index in indices) or (stages[None],)
    registration = Registration(ordered, source, target)
    return registration.reverse() if is_reversed else registration


def _is_inverse_of(registration: Registration, other: Registration) -> bool:
    """Return whether `registration` would have to be inverted to do what `other` does as stored."""
    file, other_file = registration.files[0], other.files[0]
    has_same_spaces = (registration.source, registration.target) == (other.source, other.target)
    return (
        has_same_spaces
        and registration.target is not None
        and file.kind == other_file.kind
        and registration.is_inverted(file)
        and not other.is_inverted(other_file)
    )
