"""SPM first levels: one model of all of a subject's runs, or a model for each run or session."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations
from pathlib import Path, PureWindowsPath

import numpy as np

from decodelab.datasets.dataset import OmittedRegressor
from decodelab.datasets.regressors import Regressor, describe_regressors
from decodelab.findings import Finding, InputError, make_input_error
from decodelab.io.discovery import FileIndex
from decodelab.io.entities import RunColumns
from decodelab.io.files import translate_read_errors
from decodelab.io.formats import reasons
from decodelab.io.formats.nested_models import group_nested_models, report_nested_models
from decodelab.io.formats.spm_model import SpmColumn, SpmModel, read_filtered_design, read_spm_model
from decodelab.io.grouping import group_by_subject, number_runs
from decodelab.io.images import find_image_file, get_image_stem, open_image
from decodelab.io.listing import Listing, Sample, SideFile, SubjectListings, require_amplitude
from decodelab.io.options import ChoiceNeededError, ImportOptions
from decodelab.io.residuals import ResidualSource, make_residual_source, make_residuals_error
from decodelab.phrases import format_count, format_list

_RESIDUAL_STEM = re.compile(r"Res_\d+")
# The prefixes of SPM's slice timing, realignment, unwarping, normalisation and smoothing, as in s6wrarun1.nii.
_PREPROCESSING_PREFIX = re.compile(r"([aruwm]|s\d*_?)*")

_SINGLE_RUN_REMEDY = (
    "In SPM, specify the first level again with one “Subject/Session” for each scanner run, each with its own scans "
    "and onsets, and estimate it. Do not concatenate the runs. If each run has a model of its own, import the "
    "directory that holds them all."
)


@dataclass(frozen=True)
class _ModelSamples:
    """The samples that one model contributes."""

    model: SpmModel
    column_indices: list[int]
    """The design matrix column of each sample."""
    omitted: list[tuple[SpmColumn, str]] = field(default_factory=list)
    """The other columns, each with the reason."""

    @property
    def sessions(self) -> list[int]:
        return sorted({self.model.columns[index].session for index in self.column_indices})


def list_spm(file_index: FileIndex, options: ImportOptions) -> SubjectListings:
    paths = {
        path.parent: path
        for path in file_index.files
        if path.name.lower() == "spm.mat" and file_index.is_selected(path)
    }
    nested = {
        paths[directory]: [paths[inner] for inner in inner_directories]
        for directory, inner_directories in group_nested_models(list(paths), file_index).items()
    }
    outermost = list(nested)
    without_subject = [path for path in outermost if "subject" not in file_index.parse(path).entities]
    if len(without_subject) < len(outermost):
        outermost = [path for path in outermost if not (path in without_subject and _is_second_level(path))]
    return {
        subject: partial(_list_subject, {path: nested[path] for path in subject_paths}, file_index, options)
        for subject, subject_paths in group_by_subject(outermost, file_index).items()
    }


def _is_second_level(path: Path) -> bool:
    try:
        read_spm_model(path)
    except InputError as error:
        return error.findings[0].code == "second_level"
    return False


def _list_subject(nested_by_path: dict[Path, list[Path]], file_index: FileIndex, options: ImportOptions) -> Listing:
    paths = list(nested_by_path)
    model_runs, findings = _number_models(paths, file_index)
    parts = [_select_columns(read_spm_model(path, with_contrasts=options.values == "t"), options) for path in paths]
    _require_disjoint_scans(parts, file_index)
    runs_by_session = _number_sessions(parts, model_runs)

    samples, left_out, side_files = [], [], []
    for part, runs in zip(parts, runs_by_session, strict=True):
        samples += _list_samples(part, runs, file_index, options)
        first_run = runs[part.sessions[0]]["run"]
        for column, reason in part.omitted:
            run = runs.get(column.session, {}).get("run", column.session if len(parts) == 1 else first_run)
            left_out.append(OmittedRegressor(name=column.name.strip(), run=run, reason=reason))
        model_run_labels = [None] if len(parts) == 1 else [columns["run"] for columns in runs.values()]
        side_files += [SideFile(part.model.path, "model", run) for run in model_run_labels]

    masks = [find_image_file(part.model.path.parent, part.model.mask_name) for part in parts]
    if missing := [part.model for part, mask in zip(parts, masks, strict=True) if not mask]:
        name = file_index.get_relative_path(missing[0].path.with_name(missing[0].mask_name))
        message = f"{name} is missing, so the mask is taken from the betas."
        findings.append(Finding(severity="note", code="no_mask", message=message))
    findings += report_nested_models([path for nested in nested_by_path.values() for path in nested], file_index)
    # The beta of a constant is the mean image of its run.
    constants = [column.beta_name for column, reason in parts[0].omitted if reason == reasons.CONSTANT]
    return Listing(
        source="SPM first level",
        samples=samples,
        side_files=side_files,
        single_run_remedy=_SINGLE_RUN_REMEDY,
        masks=[] if missing else [open_image(mask) for mask in masks if mask],
        anatomy=find_image_file(paths[0].parent, constants[0]) if constants else None,
        left_out=left_out,
        findings=findings,
        options=("values", "basis", "containing"),
        residuals=partial(_find_residuals, parts, file_index),
        regressors=lambda: [regressor for part in parts for regressor in _describe_columns(part)],
    )


def _number_models(paths: list[Path], file_index: FileIndex) -> tuple[list[RunColumns], list[Finding]]:
    if len(paths) == 1:
        return [{}], []
    try:
        return number_runs(paths, file_index, "SPM models")
    except ChoiceNeededError as error:
        cause = error.findings[0]
        if cause.code != "unclear_runs":
            raise
        message = f"There are {len(paths)} SPM models of one participant. {cause.message}"
        raise ChoiceNeededError("several_models", message, cause.remedy, error.suggested) from error


def _require_disjoint_scans(parts: list[_ModelSamples], file_index: FileIndex) -> None:
    """Refuse two models of the same scans, whatever their directories are called."""
    if len(parts) == 1:
        return
    scans = [_index_scans(part.model) for part in parts]
    for (first, first_scans), (second, second_scans) in combinations(zip(parts, scans, strict=True), 2):
        names = [file_index.get_relative_path(part.model.path) for part in (first, second)]
        entities = [file_index.parse(part.model.path).entities for part in (first, second)]
        is_same_series = all(entities[0].get(name) == entities[1].get(name) for name in ("session", "task"))
        if any(first_scans[key] & second_scans[key] for key in first_scans.keys() & second_scans.keys()):
            problem = "model the same scans"
        elif (
            is_same_series and max(len(first.sessions), len(second.sessions)) > 1 and not (first_scans and second_scans)
        ):
            problem = "may model the same scans, since one has several sessions"
        else:
            continue
        raise ChoiceNeededError(
            "several_models",
            f"The SPM models {names[0]} and {names[1]} {problem}.",
            "Keep one model for each run: say what the paths of the right ones contain (containing), or mark the "
            "others as unused in the manifest (files).",
            {"containing": None, "files": None},
        )


def _index_scans(model: SpmModel) -> dict[PureWindowsPath, set[str]]:
    """Return the scans' names without preprocessing prefixes, by directory. Relative paths identify no scan."""
    names = defaultdict(set)
    for path in map(PureWindowsPath, model.scans):
        if path.root:
            names[path.parent].add(_PREPROCESSING_PREFIX.sub("", path.name, count=1))
    return names


def _number_sessions(parts: list[_ModelSamples], model_runs: list[RunColumns]) -> list[dict[int, RunColumns]]:
    """Return, for each model, the run columns of each of its sessions."""
    if len(parts) == 1:
        return [{session: {"run": session} for session in parts[0].sessions}]
    if all(len(part.sessions) == 1 for part in parts):
        return [{part.sessions[0]: columns} for part, columns in zip(parts, model_runs, strict=True)]
    model_order = sorted(range(len(parts)), key=lambda index: int(model_runs[index]["run"]))
    runs: list[dict[int, RunColumns]] = [{} for _ in parts]
    sessions = [(index, session) for index in model_order for session in parts[index].sessions]
    for run, (index, session) in enumerate(sessions, 1):
        runs[index][session] = model_runs[index] | {"run": run, "source_run": session}
    return runs


def _select_columns(model: SpmModel, options: ImportOptions) -> _ModelSamples:
    if not model.basis_set.startswith("hrf") and model.n_basis_functions > 1:
        require_amplitude(options, model.basis_set)
    part = _ModelSamples(model, [])
    for index, column in enumerate(model.columns):
        if reason := _get_omission_reason(model, index, options):
            part.omitted.append((column, reason))
        else:
            part.column_indices.append(index)
    if not part.column_indices:
        raise make_input_error(
            "no_conditions",
            "The model in SPM.mat has regressors but no conditions.",
            "Specify the first level again, and enter each condition's onsets under “Conditions”.",
        )
    return part


def _get_omission_reason(model: SpmModel, index: int, options: ImportOptions) -> str | None:
    column = model.columns[index]
    if column.basis is None:
        return reasons.CONSTANT if column.name == "constant" else reasons.NO_ONSETS
    if column.name not in model.conditions_by_session[column.session - 1]:
        return reasons.MODULATOR
    if column.basis != 1 and options.basis != "column":
        return reasons.DERIVATIVE
    return None if model.design[:, index].any() else reasons.NO_EVENTS


def _list_samples(
    part: _ModelSamples, runs: dict[int, RunColumns], file_index: FileIndex, options: ImportOptions
) -> list[Sample]:
    samples, missing = [], []
    for column in (part.model.columns[index] for index in part.column_indices):
        name, run = _get_t_map_name(column) if options.values == "t" else column.beta_name, runs[column.session]
        if path := find_image_file(part.model.path.parent, name):
            bins = {"bin": column.basis or 1} if options.basis == "column" else {}
            samples.append(Sample(open_image(path).require_3d(), 0, {"condition": column.name.strip(), **run, **bins}))
        else:
            missing.append(f"{name} (“{column.name.strip()}”, run {run['run']})")
    if missing:
        raise make_input_error(
            "missing_file",
            f"{file_index.get_relative_path(part.model.path)} names {format_count(len(missing), 'image')} that its "
            f"directory lacks: {format_list(missing, 4)}.",
            "Use the whole first-level directory, or estimate the model again.",
        )
    return samples


def _get_t_map_name(column: SpmColumn) -> str:
    if not column.t_map_name:
        raise make_input_error(
            "no_contrast",
            f"The model has no t contrast of {column.full_name} alone.",
            "In SPM's contrast manager, add one for each condition in each session. Or use the betas.",
        )
    return column.t_map_name


def _describe_columns(part: _ModelSamples) -> list[Regressor]:
    model = part.model
    columns = (model.columns[index] for index in part.column_indices)
    trial_counts = [model.trial_counts.get((column.session, column.name), 0) for column in columns]
    return describe_regressors(
        model.design, part.column_indices, trial_counts if all(trial_counts) else None, model.beta_variances
    )


def _find_residuals(parts: list[_ModelSamples], file_index: FileIndex) -> list[ResidualSource]:
    """“Write residuals” saves an image for each scan, filtered and whitened like the design in `xKXs`."""
    images = [_list_residual_images(part.model.path, file_index) for part in parts]
    sources, first_sample = [], 0
    for part, paths in zip(parts, images, strict=True) if any(images) else []:
        if not paths:
            raise make_residuals_error(f"{file_index.get_relative_path(part.model.path)} has no Res images beside it.")
        sources += _split_residuals(part, paths, first_sample)
        first_sample += len(part.column_indices)
    return sources


def _list_residual_images(model_path: Path, file_index: FileIndex) -> list[Path]:
    """An image that is there both gzipped and uncompressed counts once."""
    images = {get_image_stem(path): path for path in file_index.list_siblings(model_path) if file_index.is_image(path)}
    return [path for stem, path in images.items() if _RESIDUAL_STEM.fullmatch(stem)]


def _split_residuals(part: _ModelSamples, paths: list[Path], first_sample: int) -> list[ResidualSource]:
    design, filters = read_filtered_design(part.model.path)
    if len(paths) != len(design):
        raise make_residuals_error(f"There are {len(paths):,} Res images for {len(design):,} scans.")
    sources = []
    with translate_read_errors(part.model.path):
        regressors = design[:, part.column_indices]
        # Concatenated runs have a filter each but share their regressors, so a sample goes to its strongest run.
        run_indices = np.argmax([np.abs(regressors[rows]).sum(axis=0) for rows, _ in filters], axis=0)
        for run_index, (rows, drift_count) in enumerate(filters):
            if len(samples := np.flatnonzero(run_indices == run_index)):
                dof = len(rows) - drift_count - int(np.linalg.matrix_rank(design[rows]))
                volumes = [(open_image(paths[row]).require_3d(), [0]) for row in rows]
                sample_rows = (samples + first_sample).tolist()
                sources.append(make_residual_source(volumes, sample_rows, dof, regressors[rows][:, samples]))
    return sources
