"""Run-level statistical maps in BIDS derivatives, as nilearn and FitLins write them."""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

from decodelab.datasets.dataset import OmittedRegressor
from decodelab.findings import Finding, make_input_error
from decodelab.io.discovery import FileIndex
from decodelab.io.entities import normalize_regressor_name
from decodelab.io.files import read_small_text
from decodelab.io.formats import reasons
from decodelab.io.grouping import group_by_subject, number_runs
from decodelab.io.images import get_image_stem
from decodelab.io.listing import Listing, Sample, SideFile, SubjectListings
from decodelab.io.options import ChoiceNeededError, ImportOptions
from decodelab.phrases import format_count, format_list, format_quoted_list

# A BIDS label is alphanumeric, but scripts write labels such as face-left or happy_face.
_CONTRAST = re.compile(r"(?:^|_)contrast-(.+?)(?=_[a-z]+-|_statmap\.)")
_STATISTIC = re.compile(r"_stat-([^_]+)")
_OPERATOR_WORDS = {"-": "Minus", "+": "Plus", ">": "Gt", "<": "Lt"}
_COMPARISON = re.compile(r"[a-zA-Z0-9](Minus|Plus|Vs|Gt|Lt)[A-Z0-9]")
_NUISANCE_COLUMN = re.compile(
    r"(trans|rot)_[xyz].*|drift_\d+|cosine_?\d+|[atcw]_comp_cor_\d+|(motion|non_steady_state)_outlier_?\d+"
    r"|(csf|white_matter|global_signal)(_(derivative1|power2))*|framewise_displacement"
)
_SINGLE_RUN_REMEDY = "Fit a model to each run by itself, and save each one's maps with its run in their names."


def list_statmaps(file_index: FileIndex, options: ImportOptions) -> SubjectListings:
    maps = [
        path for path in file_index.images if get_image_stem(path).endswith("_statmap") and _CONTRAST.search(path.name)
    ]
    subject_maps = [path for path in maps if "subject" in file_index.parse(path).entities]
    if maps and not subject_maps and not any("run" in file_index.parse(path).entities for path in maps):
        raise make_input_error(
            "second_level", "These statistical maps are of the group level.", "Use the maps of single runs."
        )
    return {
        subject: partial(_list_subject, paths, file_index, options)
        for subject, paths in group_by_subject(subject_maps or maps, file_index).items()
    }


def _list_subject(maps: list[Path], file_index: FileIndex, options: ImportOptions) -> Listing:
    maps, findings = _select_maps(maps, "t" if options.values == "t" else "effect", file_index)
    maps_by_model = defaultdict(list)
    for path in maps:
        entities = tuple(file_index.parse(path).entities.items())
        maps_by_model[path.parent, _CONTRAST.sub("", path.name), entities].append(path)
    models = list(maps_by_model.values())
    runs, run_findings = number_runs([paths[0] for paths in models], file_index, "maps")

    samples, left_out, side_files, masks = [], [], [], []
    for paths, run in zip(models, runs, strict=True):
        designs = _find_model_files(paths[0], "_design.tsv", file_index)
        side_files += [SideFile(path, "model", run["run"]) for path in designs]
        masks.append(_find_mask(paths[0], file_index))
        labels = [_CONTRAST.findall(path.name)[0] for path in paths]
        for path, label, condition in zip(paths, labels, _match_conditions(labels, designs), strict=True):
            if reason := reasons.CONTRAST if condition is None else _get_omission_reason(condition):
                left_out.append(OmittedRegressor(name=condition or label, run=run["run"], reason=reason))
            elif condition:
                samples.append(Sample(file_index.open(path).require_3d(), 0, {"condition": condition, **run}))
    if not samples:
        raise make_input_error(
            "no_conditions",
            f"All maps are contrasts between conditions, or nuisance regressors: "
            f"{format_quoted_list(dict.fromkeys(entry.name for entry in left_out), 4)}.",
            "Add a contrast for each condition by itself. If these are conditions, put each run's _design.tsv beside "
            "its maps.",
        )
    return Listing(
        "BIDS statistical maps",
        samples,
        side_files,
        _SINGLE_RUN_REMEDY,
        masks=[file_index.open(path) for path in dict.fromkeys(masks) if path] if all(masks) else [],
        left_out=left_out,
        findings=[*run_findings, *findings],
        options=("values", "containing"),
    )


def _select_maps(maps: list[Path], statistic: str, file_index: FileIndex) -> tuple[list[Path], list[Finding]]:
    maps = [path for path in maps if statistic in _STATISTIC.findall(path.name)]
    if not maps:
        raise make_input_error(
            "no_conditions", f"There are no maps with “stat-{statistic}” in their names.", "Save these maps too."
        )
    # Beside the maps of single runs, a map without a run is their fixed-effects mean.
    run_maps = [path for path in maps if "run" in file_index.parse(path).entities] or maps
    if len(run_maps) == len(maps):
        return maps, []
    names = [file_index.get_relative_path(path) for path in maps if "run" not in file_index.parse(path).entities]
    message = f"Not imported: {format_count(len(names), 'map')} without a run: {format_list(names, 4)}."
    remedy = "If they are of single runs, give them their runs in the manifest (files)."
    return run_maps, [Finding(severity="note", code="unused_models", message=message, remedy=remedy)]


def _find_model_files(map_path: Path, suffix: str | tuple[str, ...], file_index: FileIndex) -> list[Path]:
    """Return the files beside a map that end in `suffix` and share the most entities with it, contradicting none."""
    entities, prefix = file_index.parse(map_path).entities, map_path.name.partition("contrast-")[0]
    files_by_rank = defaultdict(list)
    for path in file_index.list_siblings(map_path):
        if f"_{path.name}".endswith(suffix) and not _CONTRAST.search(path.name):
            file_entities = file_index.parse(path).entities
            # nilearn appends a run index of its own to the prefix, so a name that starts with it needs no more.
            has_prefix = "run" in entities and bool(prefix) and path.name.startswith(prefix)
            if has_prefix or all(entities.get(name, value) == value for name, value in file_entities.items()):
                files_by_rank[has_prefix, len(file_entities.keys() & entities.keys())].append(path)
    return files_by_rank[max(files_by_rank)] if files_by_rank else []


def _find_mask(map_path: Path, file_index: FileIndex) -> Path | None:
    """Return the model's mask, as nilearn names it. A mask with a `desc` or `label` may be an ROI, and is not it."""
    masks = [
        path
        for path in _find_model_files(map_path, ("_mask.nii", "_mask.nii.gz"), file_index)
        if file_index.parse(path).remainder.removesuffix("mask").strip("_") in file_index.parse(map_path).remainder
        and file_index.parse(path).entities.get("desc") in (None, "brain")
    ]
    is_usable = len(masks) == 1 and not file_index.open(map_path).grid.describe_difference(
        file_index.open(masks[0]).grid
    )
    return masks[0] if is_usable else None


def _match_conditions(labels: list[str], designs: list[Path]) -> list[str | None]:
    """Return the design matrix column that each contrast label names, or None for a contrast between columns."""
    headers = (read_small_text(path).partition("\n")[0].split("\t") for path in designs)
    columns = list(dict.fromkeys(name.strip(' "') for header in headers for name in header))
    matches = [_match_column(label, columns, designs) for label in labels]
    if not any(matches) and len(designs) == 1:
        matches = [_decode_weights(label, columns) for label in labels]
    if any(matches):
        return [match and match.removeprefix("trial_type.") for match in matches]
    return [None if _COMPARISON.search(label) else label for label in labels]


def _match_column(label: str, columns: list[str], designs: list[Path]) -> str | None:
    """Try the column names as they are, as nilearn spells them in file names, and as FitLins does."""
    spellings: list[tuple[str, Callable[[str], str]]] = [
        (label, lambda name: name),
        (normalize_regressor_name(label), lambda name: normalize_regressor_name(_spell_operators(name))),
        (normalize_regressor_name(label), normalize_regressor_name),
        (normalize_regressor_name(label), lambda name: normalize_regressor_name(name.replace(".", ""))),
    ]
    for expected, spell in spellings:
        matches = [name for name in columns if name and spell(name) == expected]
        if len(matches) > 1:
            raise ChoiceNeededError(
                "ambiguous_contrast",
                f"The label “contrast-{label}” matches several columns of {designs[0].name}: "
                f"{format_quoted_list(matches)}. Their maps may have overwritten each other.",
                "Give the conditions names that differ in letters or digits, and save the maps again. Or mark these "
                "maps as unused in the manifest (files).",
                {"files": None},
            )
        if matches:
            return matches[0]
    return None


def _spell_operators(name: str) -> str:
    return "".join(_OPERATOR_WORDS.get(character, character) for character in name)


def _decode_weights(label: str, columns: list[str]) -> str | None:
    """nilearn names a contrast that was given as an array after its weights, as in contrast-010."""
    return columns[label.index("1")] if re.fullmatch("0*10*", label) and len(label) == len(columns) else None


def _get_omission_reason(column: str) -> str | None:
    if column in ("constant", "intercept"):
        return reasons.CONSTANT
    if _NUISANCE_COLUMN.fullmatch(column):
        return reasons.NO_ONSETS
    return reasons.DERIVATIVE if column.endswith(("_derivative", "_dispersion")) else None
