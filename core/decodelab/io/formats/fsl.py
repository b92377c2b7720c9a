"""FSL FEAT first levels, one directory for each run. `design.fsf` names the EVs, and `design.con` the contrasts."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from decodelab.datasets.dataset import OmittedRegressor
from decodelab.datasets.regressors import Regressor, describe_regressors
from decodelab.findings import Finding, InputError, make_input_error
from decodelab.io.discovery import FileIndex
from decodelab.io.files import read_small_text, translate_read_errors
from decodelab.io.formats import reasons
from decodelab.io.formats.nested_models import group_nested_models, report_nested_models
from decodelab.io.grouping import group_by_subject, number_runs
from decodelab.io.images import find_image_file, open_image
from decodelab.io.listing import Listing, Sample, SideFile, SubjectListings, require_amplitude
from decodelab.io.options import ChoiceNeededError, ImportOptions
from decodelab.io.residuals import ResidualSource, make_residual_source, make_residuals_error
from decodelab.io.transforms.run_alignment import align_feat_runs
from decodelab.phrases import format_count, format_list

_DESIGN_FILES = ("design.fsf", "design.con")
_SETTING = re.compile(r'^set (?:fmri\(([\w.]+)\)|(feat_files\(\d{1,6}\))) +"?(.*?)"?\s*$', re.MULTILINE)
_CONTRAST_NAME = re.compile(r"^/ContrastName(\d{1,6})[ \t]+(.*?)\s*$", re.MULTILINE)
_BASIS_SETS = {"4": "gamma", "5": "sinusoid", "6": "FIR", "7": "custom"}
_OMISSION_REASONS_BY_SHAPE = {"4": "interactions", "9": "voxelwise regressors", "10": reasons.NO_EVENTS}
_HIGHER_BASIS_FUNCTIONS = "further basis functions"
_WHOLE_DIRECTORY_REMEDY = "Use the whole FEAT directory."

type _ColumnsByModel = dict[Path, dict[int, int | None]]
"""For each FEAT directory, the design matrix column of each of its samples, by the sample's row."""


@dataclass(frozen=True)
class _Estimate:
    """A pe, cope or tstat image."""

    name: str
    image: str
    basis: int = 1
    omission_reason: str | None = None
    column: int | None = None
    """The design matrix column. A contrast has none."""


def list_feat(file_index: FileIndex, options: ImportOptions) -> SubjectListings:
    designs = [path for path in file_index.files if path.name in _DESIGN_FILES]
    # Marking a directory's design.fsf as unused excludes the directory.
    directories = [
        directory
        for directory in dict.fromkeys(path.parent for path in designs if file_index.is_selected(path))
        if file_index.get_role(directory / "design.fsf") != "unused"
    ]
    first_levels = [directory for directory in directories if _read_settings(directory).get("level", "1") == "1"]
    if directories and not first_levels:
        raise make_input_error(
            "second_level",
            "design.fsf describes a higher-level (group) analysis, which has no runs.",
            "Use one subject's first-level FEAT directories, one for each run.",
        )
    # A design.fsf without a stats directory is a template, or belongs to a run whose estimation failed.
    estimated = [directory for directory in first_levels if (directory / "stats").is_dir()] or first_levels
    failed = [directory for directory in first_levels if directory.suffix == ".feat" and directory not in estimated]
    nested = group_nested_models(estimated, file_index)
    listings: SubjectListings = {}
    for subject, subject_directories in group_by_subject([*nested, *failed], file_index).items():
        models = [directory for directory in subject_directories if directory in nested]
        findings = report_nested_models([inner for model in models for inner in nested[model]], file_index)
        findings += _report_failed_runs([path for path in subject_directories if path not in nested], file_index)
        listings[subject] = partial(_list_subject, models or subject_directories, findings, file_index, options)
    return listings


def _report_failed_runs(directories: list[Path], file_index: FileIndex) -> list[Finding]:
    if not directories:
        return []
    names = format_list(map(file_index.get_relative_path, directories), 4)
    message = f"Not imported: {format_count(len(directories), 'FEAT model')} without a “stats” directory: {names}."
    remedy = "If these are runs of the experiment, run FEAT on them with statistics switched on."
    return [Finding(severity="warning", code="unused_models", message=message, remedy=remedy)]


def _list_subject(
    models: list[Path], selection_findings: list[Finding], file_index: FileIndex, options: ImportOptions
) -> Listing:
    for model in models:
        if not (model / "stats").is_dir():
            raise make_input_error(
                "not_estimated",
                f"{file_index.get_relative_path(model / 'design.fsf')} has no “stats” directory beside it.",
                "Run FEAT with statistics switched on, and use its whole output directory.",
            )
    runs, findings = number_runs(models, file_index, "FEAT directories")
    _require_distinct_inputs(models, file_index)

    samples, left_out, side_files = list[Sample](), [], []
    columns_by_model: _ColumnsByModel = {model: {} for model in models}
    for model, run in zip(models, runs, strict=True):
        for estimate in _list_estimates(model, options):
            if estimate.omission_reason:
                left_out.append(OmittedRegressor(name=estimate.name, run=run["run"], reason=estimate.omission_reason))
                continue
            if not (path := find_image_file(model / "stats", estimate.image)):
                name = file_index.get_relative_path(model / "stats" / estimate.image)
                raise make_input_error(
                    "missing_file", f"{name} (“{estimate.name}”) is missing.", _WHOLE_DIRECTORY_REMEDY
                )
            bins = {"bin": estimate.basis} if options.basis == "column" else {}
            columns_by_model[model][len(samples)] = estimate.column
            samples.append(Sample(open_image(path).require_3d(), 0, {"condition": estimate.name, **run, **bins}))
        design_files = filter(Path.is_file, (model / name for name in (*_DESIGN_FILES, "design.mat")))
        side_files += [SideFile(path, "model", run["run"]) for path in design_files]
    if not samples:
        raise make_input_error("no_conditions", "The FEAT design has no conditions.", "Model each condition as an EV.")
    if any(entry.reason == _HIGHER_BASIS_FUNCTIONS for entry in left_out):
        message = "Each condition is its first basis function, which only approximates its amplitude."
        findings.append(Finding(severity="note", code="first_basis_function", message=message))
    masks = {model: path for model in models if (path := find_image_file(model, "mask"))}
    if masks and (unmasked := [file_index.get_relative_path(model) for model in models if model not in masks]):
        message = f"The mask is missing in {format_list(unmasked, 4)}, so the other runs' masks are not used."
        findings.append(Finding(severity="note", code="no_mask", message=message))
    listing = Listing(
        source="FSL FEAT",
        samples=samples,
        side_files=side_files,
        single_run_remedy="Import the directory that holds the FEAT directories of all of the subject's runs.",
        masks=list(map(open_image, masks.values())) if len(masks) == len(models) else [],
        anatomy=find_image_file(models[0], "mean_func"),
        left_out=left_out,
        findings=[*findings, *selection_findings],
        options=("values", "containing", *_list_applicable_options(models[0], options)),
        residuals=partial(_find_residuals, columns_by_model),
        regressors=partial(_describe_columns, columns_by_model),
    )
    return align_feat_runs(listing, models)


def _require_distinct_inputs(models: list[Path], file_index: FileIndex) -> None:
    """FEAT copies a design with several inputs into each output, so n inputs account for at most n directories."""
    inputs = {model: _read_input_series(model) for model in models}
    for series in filter(None, inputs.values()):
        sharing = [model for model, other_series in inputs.items() if other_series and other_series <= series]
        if len(sharing) > len(series):
            raise ChoiceNeededError(
                "unclear_runs",
                f"Several FEAT directories model the same time series: "
                f"{format_list(map(file_index.get_relative_path, sharing), 4)} have "
                f"{format_count(len(series), 'input')} in all.",
                "Keep one for each run: say what their paths contain (containing), or mark the others' design.fsf as "
                "unused in the manifest (files).",
                {"containing": None, "files": None},
            )


def _read_input_series(model: Path) -> set[str]:
    """Return the design's input paths without extensions. A relative path identifies no file, and is skipped."""
    paths = (value for key, value in _read_settings(model).items() if key.startswith("feat_files("))
    return {re.sub(r"\.nii(\.gz)?$", "", path) for path in paths if path.startswith("/")}


def _describe_columns(columns_by_model: _ColumnsByModel) -> list[Regressor]:
    regressors = []
    for model, column_by_sample in columns_by_model.items():
        columns = [column for column in column_by_sample.values() if column is not None]
        with suppress(InputError, IndexError):  # the patterns are usable without the design matrix
            regressors += describe_regressors(_read_matrix(model / "design.mat"), columns)
    return regressors


def _find_residuals(columns_by_model: _ColumnsByModel) -> list[ResidualSource]:
    paths = {model: path for model in columns_by_model if (path := find_image_file(model / "stats", "res4d"))}
    if paths and (missing := [model.name for model in columns_by_model if model not in paths]):
        raise make_residuals_error(f"{format_list(missing, 4)}: stats/res4d is missing.")
    sources = []
    for model, path in paths.items():
        image, design = open_image(path), _read_matrix(model / "design.mat")
        columns = list(columns_by_model[model].values())
        with translate_read_errors(model / "design.mat"):
            regressors = None if None in columns else design[:, np.array(columns)]
        volumes, dof = list(range(image.n_volumes)), len(design) - int(np.linalg.matrix_rank(design))
        sources.append(make_residual_source([(image, volumes)], list(columns_by_model[model]), dof, regressors))
    return sources


def _read_matrix(path: Path) -> NDArray[np.float64]:
    if not path.is_file():
        raise make_input_error("missing_file", f"{path.parent.name} lacks {path.name}.", _WHOLE_DIRECTORY_REMEDY)
    with translate_read_errors(path):
        lines = read_small_text(path).partition("/Matrix")[2].strip().splitlines()
        return np.array([line.split() for line in lines], float, ndmin=2)


def _list_applicable_options(model: Path, options: ImportOptions) -> tuple[str, ...]:
    """Copes have no basis functions, and without design.fsf there are only copes."""
    if options.feat_images == "cope":
        return ("feat_images",)
    return ("feat_images", "basis") if _read_settings(model) else ()


def _read_settings(model: Path) -> dict[str, str]:
    path = model / "design.fsf"
    matches = _SETTING.findall(read_small_text(path)) if path.is_file() else []
    return {key or input_key: value for key, input_key, value in matches}


def _list_estimates(model: Path, options: ImportOptions) -> list[_Estimate]:
    settings, prefix = _read_settings(model), "tstat" if options.values == "t" else "cope"
    if options.feat_images == "cope" or not settings:
        return list(_iter_contrast_estimates(model, prefix))
    with translate_read_errors(model / "design.fsf"):
        estimates = list(_iter_ev_estimates(settings, options))
        if len(estimates) != int(settings["evs_real"]):
            raise make_input_error(
                "unknown_design",
                f"The EVs of design.fsf give {len(estimates)} columns, but evs_real is {settings['evs_real']}.",
                "Use the contrasts (feat_images: cope).",
            )
    if options.values == "t" or not find_image_file(model / "stats", "pe1"):
        estimates = _substitute_contrast_images(model, estimates, prefix)
    # FEAT appends motion parameters and confound EVs to the columns that design.fsf counts.
    confounds = range(len(estimates) + 1, _count_columns(model) + 1)
    return estimates + [_Estimate(f"pe{number}", "", 1, reasons.NO_ONSETS) for number in confounds]


def _iter_ev_estimates(settings: dict[str, str], options: ImportOptions) -> Iterator[_Estimate]:
    evs, column = range(1, int(settings["evs_orig"]) + 1), 0
    has_hrf = any(settings[f"convolve{ev}"] != "0" for ev in evs)
    for ev in evs:
        convolution = settings[f"convolve{ev}"]
        reason = _OMISSION_REASONS_BY_SHAPE.get(settings[f"shape{ev}"])
        if has_hrf and convolution == "0":
            reason = reason or reasons.NO_ONSETS
        if basis_set := _BASIS_SETS.get(convolution):
            n_columns, higher_reason = min(int(settings[f"basisfnum{ev}"]), 1000), _HIGHER_BASIS_FUNCTIONS
            if basis_set in ("sinusoid", "FIR") and n_columns > 1 and not reason:
                require_amplitude(options, basis_set)
        else:
            n_columns, higher_reason = 1 + (settings.get(f"deriv_yn{ev}") == "1"), reasons.DERIVATIVE
        name = settings.get(f"evtitle{ev}", "").strip() or f"EV{ev}"
        for basis in range(1, n_columns + 1):
            is_omitted = basis > 1 and options.basis != "column"
            yield _Estimate(name, f"pe{column + 1}", basis, reason or (higher_reason if is_omitted else None), column)
            column += 1


def _read_contrasts(model: Path) -> tuple[dict[int, str], NDArray[np.float64]]:
    """Return the names by contrast number, and the weights, shape (n_contrasts, n_columns)."""
    weights = _read_matrix(path := model / "design.con")
    return {int(number): name for number, name in _CONTRAST_NAME.findall(read_small_text(path))}, weights


def _iter_contrast_estimates(model: Path, prefix: str) -> Iterator[_Estimate]:
    names, weights = _read_contrasts(model)
    for number, row in enumerate(weights, 1):
        if names.get(number) or find_image_file(model / "stats", f"{prefix}{number}"):
            reason = reasons.CONTRAST if (row < 0).any() else None
            yield _Estimate(names.get(number) or f"cope{number}", f"{prefix}{number}", 1, reason)


def _substitute_contrast_images(model: Path, estimates: list[_Estimate], prefix: str) -> list[_Estimate]:
    """Replace each EV's image by that of the contrast which weights only this EV."""
    _, weights = _read_contrasts(model)
    contrast_by_column = {
        int(row.argmax()): number
        for number, row in enumerate(weights, 1)
        if np.count_nonzero(row) == 1 and row.max() == 1
    }
    if missing := [
        estimate.name
        for column, estimate in enumerate(estimates)
        if not estimate.omission_reason and column not in contrast_by_column
    ]:
        raise make_input_error(
            "no_contrast",
            f"{model.name} has no {prefix} image of {format_list(missing, 4)} against baseline.",
            "Add a contrast for each condition by itself in FEAT, or use the betas of the whole directory.",
        )
    return [
        replace(estimate, image=f"{prefix}{contrast_by_column.get(column)}")
        for column, estimate in enumerate(estimates)
    ]


def _count_columns(model: Path) -> int:
    path = model / "design.mat"
    match = re.search(r"/NumWaves\s+(\d{1,4})\b", read_small_text(path)) if path.is_file() else None
    return int(match[1]) if match else 0
