"""Matching of a sample table's rows to volumes where the table names no files."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from natsort import natsorted

from decodelab.findings import Finding
from decodelab.io.discovery import FileIndex
from decodelab.io.entities import ACQUISITION_ENTITIES
from decodelab.io.images.volumes import Volumes
from decodelab.io.options import ChoiceNeededError
from decodelab.io.tables.columns import SESSION_COLUMNS, find_column, normalize_key_value
from decodelab.io.tables.index_columns import (
    ROW_ORDER_REMEDY,
    are_runs_ascending,
    are_runs_contiguous,
    get_run_keys,
    has_volumes_by_run,
    require_no_unsorted_index,
    resolve_volumes,
)
from decodelab.io.tables.options import TableOptions
from decodelab.io.tables.samples import SampleTable
from decodelab.phrases import format_count, format_list

_SPM_BETA_NAME = re.compile(r"beta_\d{4}\.")

type VolumeRef = tuple[Volumes, int]
"""An image and a 0-based volume index."""
type _Labels = tuple[str | int, ...]


@dataclass(frozen=True)
class _NameEvidence:
    """The keys that both the table and the images' paths or volume labels give, and their values on each side."""

    keys: list[str]
    row_labels: list[_Labels]
    volume_labels: dict[VolumeRef, _Labels]

    def find_conflict(self, volumes: Sequence[VolumeRef]) -> int | None:
        """Return the index of the first row that disagrees with its entry in `volumes`."""
        pairs = enumerate(zip(self.row_labels, volumes, strict=True))
        return next((index for index, (labels, volume) in pairs if labels != self.volume_labels[volume]), None)


def match_volumes(
    table: SampleTable, images: Sequence[Volumes], file_index: FileIndex | None, options: TableOptions
) -> tuple[list[VolumeRef], list[Finding]]:
    """Return the volume of each row: by the column `volume`, by the images' names, or by row order.

    Parameters
    ----------
    images
        In order of name.
    file_index
        Provides the entities of `images`. It may be None for a single image.

    Raises
    ------
    ChoiceNeededError
        If there is evidence that the rows are in another order than the volumes.
    """
    volumes = [(image, index) for image in images for index in range(image.n_volumes)]
    evidence = _collect_name_evidence(table, volumes, file_index)
    # Volume numbers that restart in each run give the order within runs, but no position in concatenated runs.
    is_concatenated = table.has("volume") and not evidence.keys and _restarts_volumes(table, len(volumes))
    if is_concatenated and not (options.row_order or (has_volumes_by_run(table) and are_runs_ascending(table))):
        message = f"The volume numbers of {table.name} restart in each run, and the table is not sorted by them."
        raise _make_order_error(table, message)
    if table.has("volume") and not is_concatenated:
        return _match_by_volume_column(table, images, evidence, options), []
    if len(volumes) != len(table.rows):
        raise table.make_choice_error(
            "bad_table",
            f"{table.name} has {format_count(len(table.rows), 'row')}, but there are "
            f"{format_count(len(volumes), 'volume')} in {format_list((image.path.name for image in images), 4)}.",
            "Give each volume a row, or choose the column that holds each row's volume (volume_column) or file.",
            "volume_column",
            "file_column",
        )

    if not options.row_order:
        volume_by_labels = {labels: volume for volume, labels in evidence.volume_labels.items()}
        if evidence.keys and Counter(evidence.row_labels) == Counter(list(volume_by_labels)):
            message = f"The rows of {table.name} were matched by the {format_list(evidence.keys)} in the images' names."
            finding = Finding(severity="note", code="matched_by_name", message=message)
            return [volume_by_labels[labels] for labels in evidence.row_labels], [finding]
        _require_agreement(table, volumes, evidence)
        require_no_unsorted_index(table)
        if file_index and len(images) > 1:
            _require_plausible_name_order(table, volumes, evidence, file_index)
    if len(images) > 1:
        message = f"{table.name} names no files, so its rows were matched to the images in order of name."
        remedy = "Check the files in the sample table."
    elif not (options.row_order or are_runs_ascending(table)):
        message = f"{table.name} is not sorted by run and names no volumes, so its rows were matched to them in order."
        remedy = "If the table was sorted after the image was written, add a column “volume”."
    else:
        return volumes, []
    return volumes, [Finding(severity="note", code="matched_by_order", message=message, remedy=remedy)]


def _restarts_volumes(table: SampleTable, volume_count: int) -> bool:
    cells = table.get_cells("volume")
    is_distinct_by_run = len(set(zip(get_run_keys(table), cells, strict=True))) == len(cells)
    longest_run = max(Counter(get_run_keys(table)).values())
    return is_distinct_by_run and len(set(cells)) == longest_run < len(cells) == volume_count


def _match_by_volume_column(
    table: SampleTable, images: Sequence[Volumes], evidence: _NameEvidence, options: TableOptions
) -> list[VolumeRef]:
    """Volumes are numbered within each image if the names identify each row's image, and else through all."""
    image_by_labels = {evidence.volume_labels[image, 0]: image for image in images if image.n_volumes > 1}
    if len(image_by_labels) == len(images) > 1 and image_by_labels.keys() >= set(evidence.row_labels):
        row_images = [image_by_labels[labels] for labels in evidence.row_labels]
        try:
            indices = resolve_volumes(table, [image.n_volumes for image in row_images], options)
            return list(zip(row_images, indices, strict=True))
        except ChoiceNeededError as error:
            if error.findings[0].code == "unclear_first_volume":
                raise
    all_volumes = list(evidence.volume_labels)
    volumes = [all_volumes[index] for index in resolve_volumes(table, [len(all_volumes)] * len(table.rows), options)]
    if not options.row_order:
        _require_agreement(table, volumes, evidence)
    return volumes


def _make_order_error(table: SampleTable, message: str) -> ChoiceNeededError:
    return table.make_choice_error(
        "unclear_row_order",
        message,
        f"Add or choose columns for each row's file (file_column) and volume (volume_column), or {ROW_ORDER_REMEDY}.",
        "file_column",
        "volume_column",
        "row_order",
    )


def _require_agreement(table: SampleTable, volumes: list[VolumeRef], evidence: _NameEvidence) -> None:
    if (index := evidence.find_conflict(volumes)) is None:
        return
    row_text, image_text = (
        ", ".join(f"{key} {value}" for key, value in zip(evidence.keys, labels, strict=True))
        for labels in (evidence.row_labels[index], evidence.volume_labels[volumes[index]])
    )
    raise _make_order_error(
        table,
        f"{table.name} is sorted otherwise than the images: line {table.rows[index].line} has {row_text}, "
        f"but would get {volumes[index][0].path.name}, which has {image_text}.",
    )


def _require_plausible_name_order(
    table: SampleTable, volumes: list[VolumeRef], evidence: _NameEvidence, file_index: FileIndex
) -> None:
    paths = [image.path for image, _ in volumes]
    names = list(dict.fromkeys(map(file_index.get_relative_path, paths)))
    templates = {
        (labels, re.sub(r"\d+", "", path.name.removesuffix(".gz")))
        for labels, path in zip(evidence.row_labels, paths, strict=True)
    }
    if len(templates) > len(set(evidence.row_labels)):
        message = f"{table.name} names no files, and {format_list(names, 4)} have no numbers that give their order."
        raise _make_order_error(table, message)
    if "run" in evidence.keys:
        return
    if all(_SPM_BETA_NAME.match(path.name) for path in paths) and not evidence.keys and not are_runs_contiguous(table):
        message = f"SPM numbers {format_list(names, 3)} run by run, but {table.name} is not sorted by run."
        raise _make_order_error(table, message)
    if not evidence.keys and are_runs_contiguous(table) and not are_runs_ascending(table):
        unit = "subjects and runs" if table.has("subject") else "runs"
        message = f"{table.name} names no files, and its {unit} are not ascending as {format_list(names, 4)} are."
        raise _make_order_error(table, message)
    if any("run" in file_index.parse(path).entities for path in set(paths)):
        sources: list[object] = [_get_scan(file_index, image) for image, _ in volumes]
    elif "condition" not in evidence.keys and any(image.n_volumes > 1 for image, _ in volumes):
        sources = list(paths)
    else:
        return
    runs = get_run_keys(table)
    if len(set(zip(runs, sources, strict=True))) > max(len(set(runs)), len(set(sources))):
        message = f"In the order of its rows, {table.name} would mix its runs across {format_list(names, 4)}."
        raise _make_order_error(table, message)


def _get_scan(file_index: FileIndex, image: Volumes) -> tuple[str, ...]:
    entities = file_index.parse(image.path).entities
    return tuple(entities.get(name, "") for name in ACQUISITION_ENTITIES)


def _collect_name_evidence(table: SampleTable, volumes: list[VolumeRef], file_index: FileIndex | None) -> _NameEvidence:
    images = list(dict.fromkeys(image for image, _ in volumes))
    row_values: dict[str, Sequence[str | int]] = {}
    volume_values: dict[str, Sequence[str | int]] = {}
    if file_index and len(images) > 1:
        for key, usual_names in [("session", SESSION_COLUMNS), ("task", ["task"]), ("run", ["run"])]:
            if not (column := find_column(table.columns, usual_names)):
                continue
            cells = [normalize_key_value(key, cell) for cell in table.get_cells(column)]
            if value_by_image := _get_entity_values(key, images, set(cells), file_index):
                row_values[key], volume_values[key] = cells, [value_by_image[image] for image, _ in volumes]

    names = {image: file_index.get_relative_path(image.path) if file_index else "" for image in images}
    for texts in (
        [image.labels[index] if image.labels and index < len(image.labels) else "" for image, index in volumes],
        [names[image] for image, _ in volumes],
    ):
        if conditions := _find_conditions(texts, set(table.get_cells("condition"))):
            row_values["condition"], volume_values["condition"] = table.get_cells("condition"), conditions
            break
    return _NameEvidence(
        list(row_values),
        [tuple(values[index] for values in row_values.values()) for index in range(len(table.rows))],
        {volume: tuple(values[index] for values in volume_values.values()) for index, volume in enumerate(volumes)},
    )


def _get_entity_values(
    key: str, images: list[Volumes], table_values: set[str | int], file_index: FileIndex
) -> dict[Volumes, str | int] | None:
    """Return each image's value of an entity in the table's terms, or None if the two are not comparable."""
    values = {image: normalize_key_value(key, file_index.parse(image.path).entities.get(key, "")) for image in images}
    if "" in values.values():
        return None
    if len(table_values) > 1 and set(values.values()) == table_values:
        return values
    # The table may number the runs through all sessions, or from 0.
    scans = natsorted({_get_scan(file_index, image) for image in images})
    if key == "run" and len(scans) == len(table_values) > 1 and all(isinstance(run, int) for run in table_values):
        run_by_scan = dict(zip(scans, sorted(table_values), strict=True))
        return {image: run_by_scan[_get_scan(file_index, image)] for image in images}
    return None


def _find_conditions(texts: list[str], conditions: set[str]) -> list[str] | None:
    """Return the condition that each text contains as a word, or None unless each has one and they vary."""

    def normalize(text: str) -> str:
        return re.sub(r"[\s_-]+", "_", text.casefold())

    condition_by_word = {normalize(name): name for name in conditions}
    if len(condition_by_word) < len(conditions) or not all(re.search(r"[^\W\d_]", name) for name in conditions):
        return None
    words = sorted(condition_by_word, key=len, reverse=True)
    alternatives = (re.escape(word) + (r"(?!\d)" if word[-1].isdigit() else "") for word in words)
    pattern = re.compile(rf"(?<![a-z])(?:{'|'.join(alternatives)})(?![a-z])")
    found = {text: set(pattern.findall(normalize(text))) for text in set(texts)}
    if any(len(matches) != 1 for matches in found.values()) or len(set().union(*found.values())) < 2:
        return None
    return [condition_by_word[next(iter(found[text]))] for text in texts]
