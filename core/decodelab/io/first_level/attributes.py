"""A 4D image with a label and a run for each volume, which is either a time series or a stack of betas."""

from collections import Counter
from itertools import groupby
from pathlib import Path

from decodelab.datasets.runs import normalize_run_labels
from decodelab.findings import make_input_error
from decodelab.io.discovery import FileIndex
from decodelab.io.images.volumes import Volumes
from decodelab.io.options import ChoiceNeededError, Estimation
from decodelab.io.roles import MIN_RUN_VOLUMES
from decodelab.io.side_files import SideFileMatcher
from decodelab.phrases import format_list
from decodelab.utils.numbers import parse_number

type Attributes = list[tuple[str, str]]
"""The label and the run of each volume."""

# Random labels of two classes repeat for two volumes on average, and the blocks of a time series for longer.
_MIN_MEAN_BLOCK_VOLUMES = 3


def pair_attributes(
    images: list[Volumes], files: dict[Path, Attributes], subject: str, file_index: FileIndex, matcher: SideFileMatcher
) -> tuple[Volumes, Path] | None:
    """Return the one image and attributes file that have the same length."""
    pairs = [
        (image, path)
        for path, attributes in files.items()
        for image in images
        if image.n_volumes == len(attributes)
        and (file_index.sample_table or matcher.list_applicable(image.path, subject, [path]))
    ]
    # PyMVPA's data come with the same labels as names and as numbers.
    pairs = [(image, path) for image, path in pairs if parse_number(files[path][0][0]) is None] or pairs
    if len(pairs) > 1:
        names = dict.fromkeys(
            file_index.get_relative_path(path) for image, file in pairs for path in (image.path, file)
        )
        raise ChoiceNeededError(
            "no_events",
            f"It is unclear which image and which labels belong together: {format_list(names, 6)}.",
            "Mark all but one image and one file of labels as unused in the manifest (files).",
            {"files": None},
        )
    return pairs[0] if pairs else None


def is_time_series(image: Volumes, attributes: Attributes, file_index: FileIndex, settings: Estimation) -> bool:
    """Return whether an image whose name does not tell is a time series, and not betas. Ask if it could be either."""
    if file_index.get_role(image.path) == "series" or "bold" in image.path.name.lower():
        return True
    if min(Counter(run for _, run in attributes).values()) < MIN_RUN_VOLUMES or len(set(attributes)) == len(attributes):
        return False
    baseline = {name.casefold() for name in settings.baseline}
    has_baseline = any(label.casefold() in baseline for label, _ in attributes)
    has_blocks = len(attributes) >= _MIN_MEAN_BLOCK_VOLUMES * sum(1 for _ in groupby(attributes))
    if settings.is_customized or (has_baseline and has_blocks):
        return True
    raise ChoiceNeededError(
        "unclear_role",
        f"{image.path.name} has a label for each volume, and may be a time series or a stack of betas.",
        "Give it the role “series” or “betas” in the manifest (files).",
        {"files": None},
    )


def split_runs(attributes: Attributes, path: Path) -> dict[int | str, range]:
    """Return the volumes of each run of a concatenated time series."""
    runs: dict[int | str, range] = {}
    for run, group in groupby(enumerate(normalize_run_labels([run for _, run in attributes])), lambda item: item[1]):
        volumes = [volume for volume, _ in group]
        if len(volumes) < MIN_RUN_VOLUMES or run in runs:
            message = f"In {path.name}, run {run} is not one sequence of {MIN_RUN_VOLUMES} or more volumes."
            raise make_input_error("bad_table", message, "Give the label first and the run second in each line.")
        runs[run] = range(volumes[0], volumes[-1] + 1)
    return runs
