"""Ordering of transform files by their spaces, from the template to the data."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, permutations, product
from pathlib import Path

from decodelab.findings import InputError, make_input_error
from decodelab.io.transforms.errors import RENAME_REMEDY, make_transform_error
from decodelab.io.transforms.files import ReferenceImage, TransformFile, identify_file
from decodelab.io.transforms.names import Level, SpaceLabel, is_same_template, parse_space_label
from decodelab.io.transforms.registrations import Registration, group_registrations
from decodelab.phrases import format_list

MAX_FILES = 5

_GAP_REMEDY = "Add the missing transform, such as example_func2highres.mat or *_from-boldref_to-T1w_*_xfm.txt."


@dataclass(frozen=True)
class Chain:
    registrations: Sequence[Registration]
    """The one nearest the template first."""
    images: Sequence[ReferenceImage]
    declared_template: str | None
    data_space: SpaceLabel | None

    @property
    def template(self) -> str:
        """The template that the file names give; empty if they give none."""
        target = self.registrations[0].target
        return target.name if target and target.level == Level.TEMPLATE else ""


def build_chain(
    paths: Sequence[Path], template: str | None = None, data_space: str | None = None, *, is_ordered: bool = True
) -> Chain:
    """Identify and order transform files, without reading any field.

    Parameters
    ----------
    paths
        Transforms, and the reference images that FSL's need.
    template
        The declared template, at which the chain must start.
    data_space
        The data's BIDS space label if it is known, at which the chain must end.
    is_ordered
        Whether the order of `paths` may decide what their names leave open.
    """
    if len(paths) > MAX_FILES:
        raise make_transform_error(f"There are {len(paths)} transform files; the limit is {MAX_FILES}.")
    files = [identify_file(path) for path in dict.fromkeys(paths)]
    registrations = group_registrations([file for file in files if isinstance(file, TransformFile)])
    if not registrations:
        raise make_transform_error(f"{paths[0].name} is a 3D image, and no transform.")
    end = parse_space_label(data_space) if data_space else None
    errors, orders = [], []
    for permutation in permutations(registrations):
        for order in product(*map(_list_orientations, permutation)):
            if error := _find_link_error(order):
                errors.append((1, error))
            elif error := _find_start_error(order[0], template) or _find_end_error(order[-1], end):
                errors.append((0, error))
            else:
                orders.append(order)
    if not orders:
        raise min(errors, key=lambda ranked: ranked[0])[1]
    order = _choose_order(orders, registrations, is_ordered)
    return Chain(order, [file for file in files if isinstance(file, ReferenceImage)], template, end)


def _list_orientations(registration: Registration) -> list[Registration]:
    """Between two templates or two anatomical images, either direction may be the one that is needed."""
    source, target = registration.source, registration.target
    is_level = source and target and source.level == target.level
    return [registration, registration.reverse()] if is_level else [registration]


def _find_link_error(order: Sequence[Registration]) -> InputError | None:
    for upper, lower in pairwise(order):
        source, target = upper.source, lower.target
        if source and target:
            is_linked = source.matches(target)
        else:
            # A registration with unnamed spaces lies between the template and the functional images.
            is_linked = not (
                (source and source.level == Level.FUNCTIONAL) or (target and target.level == Level.TEMPLATE)
            )
        if not is_linked:
            steps = format_list(
                f"{step} leads from {step.source or 'an unnamed space'} to {step.target or 'an unnamed space'}"
                for step in order
            )
            remedy = "Keep one transform for each step from the data to the template, and add any that is missing."
            kinds = sorted(file.kind for file in (*upper.files, *lower.files))
            if kinds == ["itk_field", "itk_linear"] and (upper.source, upper.target) == (lower.source, lower.target):
                remedy = (
                    "If the field and the affine are the stages of one ANTs registration, give their names one prefix "
                    "and the endings 1Warp and 0GenericAffine. If the field includes the affine, keep only the field."
                )
            return make_transform_error(f"The transforms do not form one chain: {steps}.", remedy)
    return None


def _find_start_error(first: Registration, template: str | None) -> InputError | None:
    target = first.target
    if target and target.level != Level.TEMPLATE:
        if template and parse_space_label(template) == target:
            return None
        return make_transform_error(
            f"{first} leads only to {target}, and no transform leads on to the template.",
            "Add that transform, such as highres2standard.mat or *_from-T1w_to-MNI…_xfm.h5.",
        )
    if target and template and not is_same_template(target.name, template):
        return make_input_error(
            "other_template",
            f"{first} is a registration to {target}, but the declared template is {template}.",
            f"Use the transforms to {template}, or declare {target.name} as the template (space.template).",
        )
    return None


def _find_end_error(last: Registration, data_space: SpaceLabel | None) -> InputError | None:
    source = last.source
    if not data_space or (source.matches(data_space) if source else data_space.level != Level.TEMPLATE):
        return None
    message = f"By their names the data are in the space of {data_space}, but {last} starts from "
    if source and source.level > data_space.level:
        return make_transform_error(f"{message}{source}.", _GAP_REMEDY)
    return make_transform_error(f"{message}{source or 'a native space'}.", "Remove it: the data have had that step.")


def _choose_order(
    orders: list[tuple[Registration, ...]], given: list[Registration], is_ordered: bool
) -> tuple[Registration, ...]:
    def list_paths(order: Sequence[Registration]) -> list[set[Path]]:
        return [{file.path for file in registration.files} for registration in order]

    def has_rigid_last(order: Sequence[Registration]) -> bool:
        is_rigid = [all(file.is_rigid for file in registration.files) for registration in order]
        return is_rigid == sorted(is_rigid)

    # A rigid transform is a coregistration within the subject, and so follows the normalisation.
    plausible = [order for order in orders if has_rigid_last(order)] or orders
    as_given = [order for order in orders if is_ordered and list_paths(order) == list_paths(given)]
    candidates = [order for order in plausible if not as_given or any(order is other for other in as_given)]
    if len(candidates) == 1:
        return candidates[0]
    raise make_input_error(
        "unclear_transform_order",
        f"The order or direction of {format_list(given)} cannot be determined from their names.",
        RENAME_REMEDY,
    )
