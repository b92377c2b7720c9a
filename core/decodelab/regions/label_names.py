"""Validation of a table of names against the labels that an atlas image holds."""

import re

from decodelab.findings import Finding, make_input_error
from decodelab.io.input_images import InputImage
from decodelab.phrases import format_count, format_list

_BACKGROUND_NAME = re.compile(
    r"[\W\d_]*|.*(unknown|background|unclassified|unlabell?ed|unassigned|undefined|outside|medial.?wall).*"
    r"|(clear|no).?label|none|null|empty|air|void|bg|n/?a|nan|other|not?n?.?(brain|roi|region)",
    re.IGNORECASE,
)


def match_label_names(names: dict[int, str], image: InputImage) -> tuple[dict[int, str], list[Finding]]:
    """Return the names by the image's labels, and findings about labels or names that have no counterpart.

    Raises
    ------
    InputError
        If the table and the image contradict each other, so that a region could get another region's name.
    """
    if not names:
        return {}, []
    image = image.source or image
    labels = set(range(1, len(image.volumes) + 1)) if image.roi_names else set(image.labels.tolist())
    if 0 in names and not _BACKGROUND_NAME.fullmatch(names[0]):
        return _match_zero_based_names(names, labels, image.name)

    unnamed, unused = sorted(labels - names.keys()), sorted(names.keys() - labels - {0})
    if unnamed and unused:
        raise make_input_error(
            "names_mismatch",
            f"The names do not fit the labels of {image.name}: it has {_format_labels(unnamed)} without a name, and "
            f"the table names {_format_labels(unused)} that it lacks.",
            "Use the table that belongs to this image (names), or give each of its labels a row.",
        )
    if unnamed and not image.roi_names:
        message = f"{image.name} has {_format_labels(unnamed)} without a name. The results use the numbers."
        remedy = "Check that the table belongs to this image."
        return names, [Finding(severity="warning", code="unnamed_labels", message=message, remedy=remedy)]
    if unused:
        message = f"The table names {_format_labels(unused)} that {image.name} lacks."
        return names, [Finding(severity="note", code="unused_names", message=message)]
    return names, []


def _match_zero_based_names(
    names: dict[int, str], labels: set[int], image_name: str
) -> tuple[dict[int, str], list[Finding]]:
    """Label 0 is an image's background, so a table that names a region 0 is offset by 1, or is of another image."""
    shifted = {label + 1: name for label, name in names.items()}
    if shifted.keys() != labels:
        raise make_input_error(
            "names_mismatch",
            f"The table names label 0 “{names[0]}”, but 0 is the background of {image_name}. It is ambiguous whether "
            "the table counts from 0.",
            "Number the names as the image's labels are (names), and remove the row of label 0.",
        )
    message = f"The table counts from 0 and {image_name} from 1, so “{names[0]}” is label 1, and so on."
    return shifted, [Finding(severity="note", code="names_from_zero", message=message)]


def _format_labels(labels: list[int]) -> str:
    return f"{format_count(len(labels), 'label')} ({format_list(labels, 5)})"
