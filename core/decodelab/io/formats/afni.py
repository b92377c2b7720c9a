"""Buckets of AFNI's 3dDeconvolve and 3dREMLfit: one for each run, or one with an estimate for each event."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

import numpy as np

from decodelab.datasets.dataset import OmittedRegressor
from decodelab.datasets.regressors import describe_regressors
from decodelab.findings import Finding, InputError, make_input_error
from decodelab.io.discovery import FileIndex
from decodelab.io.entities import ACQUISITION_ENTITIES, RunColumns
from decodelab.io.formats import reasons
from decodelab.io.formats.afni_matrix import AfniMatrix, AfniRegressor, RegressorKey, read_afni_matrix
from decodelab.io.grouping import group_by_subject, number_runs
from decodelab.io.images.afni import AfniImage
from decodelab.io.images.volumes import Volumes
from decodelab.io.listing import Listing, Sample, SideFile, SubjectListings, require_amplitude
from decodelab.io.options import ChoiceNeededError, ImportOptions
from decodelab.io.residuals import ResidualSource, make_residual_source, make_residuals_error
from decodelab.io.roles import is_residual_image
from decodelab.phrases import format_list

# The labels of -cbucket and -Rbeta name no statistic.
_ESTIMATE_LABEL = re.compile(r"(?P<name>.+)#(?P<index>\d{1,6})(?:_(?P<statistic>Coef|Tstat))?")
_BASELINE_LABEL = re.compile(r"Run#\d+Pol")
_FILE_SUFFIX = re.compile(r"(\+(orig|acpc|tlrc))?(\.(HEAD|nii(\.gz)?|xmat\.1D))?$", re.IGNORECASE)
_REML_MARKER = re.compile(r"[._]?REML")
_SINGLE_RUN_REMEDY = "Estimate each event by itself with -stim_times_IM, or run 3dDeconvolve on each run."


@dataclass(frozen=True)
class _Model:
    bucket: Volumes
    matrix: AfniMatrix | None
    sample_regressors: dict[int, AfniRegressor] = field(default_factory=dict)
    """By the sample's row."""


def list_afni(file_index: FileIndex, options: ImportOptions) -> SubjectListings:
    buckets = [path for path in file_index.images if _is_bucket(path, file_index)]
    return {
        subject: partial(_list_subject, paths, file_index, options)
        for subject, paths in group_by_subject(buckets, file_index).items()
    }


def _is_bucket(path: Path, file_index: FileIndex) -> bool:
    is_head = path.suffix.lower() == ".head"
    if not is_head and (".nii" not in path.name.lower() or path.name.endswith(("_bold.nii", "_bold.nii.gz"))):
        return False
    try:
        image = file_index.open(path)
    except InputError:
        if is_head:
            raise
        return False  # a damaged NIfTI file is reported by the reader that needs it
    labels = (image.labels or [])[: image.n_volumes]
    if not _is_coefficient_bucket(image):
        return any(match and match["statistic"] for match in map(_ESTIMATE_LABEL.fullmatch, labels))
    has_matrix = any(sibling.name.endswith(".xmat.1D") for sibling in file_index.list_siblings(path))
    return has_matrix or any(map(_BASELINE_LABEL.match, labels))


def _is_coefficient_bucket(image: Volumes) -> bool:
    matches = list(map(_ESTIMATE_LABEL.fullmatch, (image.labels or [])[: image.n_volumes]))
    return bool(matches) and all(match and not match["statistic"] for match in matches)


def _list_estimates(bucket: Volumes) -> list[tuple[int, RegressorKey, bool]]:
    """Return each estimate's volume, its regressor, and whether it is a t value."""
    matches = map(_ESTIMATE_LABEL.fullmatch, (bucket.labels or [])[: bucket.n_volumes])
    return [
        (volume, (match["name"], int(match["index"])), match["statistic"] == "Tstat")
        for volume, match in enumerate(matches)
        if match
    ]


def _list_subject(paths: list[Path], file_index: FileIndex, options: ImportOptions) -> Listing:
    read_matrix = cache(read_afni_matrix)
    buckets = list(map(file_index.open, paths))
    models = [_Model(bucket, _find_matrix(bucket, paths, file_index, read_matrix)) for bucket in buckets]
    models, findings = _drop_equivalent_buckets(models, file_index, options)
    for model in models:
        if isinstance(model.bucket, AfniImage):
            model.bucket.require_brick()
    runs, run_findings = number_runs([model.bucket.path for model in models], file_index, "buckets")

    samples, left_out, side_files = list[Sample](), list[OmittedRegressor](), []
    for model, run in zip(models, runs, strict=True):
        _append_samples(model, run, samples, left_out, options, is_only_model=len(models) == 1)
        if model.matrix:
            side_files.append(SideFile(model.matrix.path, "model", run["run"] if len(models) > 1 else None))
    if unmatched := [file_index.get_relative_path(model.bucket.path) for model in models if not model.matrix]:
        message = (
            f"No design matrix (X.xmat.1D) matches {format_list(unmatched, 4)}, so contrasts and motion regressors "
            "are told from conditions only by their labels."
        )
        findings.append(Finding(severity="note", code="no_design_matrix", message=message))
    return Listing(
        source="AFNI bucket",
        samples=samples,
        side_files=side_files,
        single_run_remedy=_SINGLE_RUN_REMEDY,
        left_out=left_out,
        findings=[*run_findings, *findings],
        options=("values", "basis", "containing"),
        residuals=partial(_find_residuals, models, file_index),
        regressors=lambda: [
            regressor
            for model in models
            if model.matrix
            for regressor in describe_regressors(
                model.matrix.design, [regressor.column for regressor in model.sample_regressors.values()]
            )
        ],
    )


def _get_prefix(name: str) -> str:
    """Return a file name without its view, its extension and 3dREMLfit's marker."""
    return _REML_MARKER.sub("", _FILE_SUFFIX.sub("", name, count=1))


def _is_reml(path: Path) -> bool:
    return bool(_REML_MARKER.search(path.name))


def _get_scan(path: Path, file_index: FileIndex) -> dict[str, str]:
    entities = file_index.parse(path).entities
    return {name: entities[name] for name in ("subject", *ACQUISITION_ENTITIES) if name in entities}


def _find_matrix(
    bucket: Volumes, bucket_paths: list[Path], file_index: FileIndex, read_matrix: Callable[[Path], AfniMatrix]
) -> AfniMatrix | None:
    """Return the design matrix beside `bucket` whose entities, stimuli and command line agree with it."""
    scan, prefix = _get_scan(bucket.path, file_index), _get_prefix(bucket.path.name)
    neighbours = [path for path in bucket_paths if path.parent == bucket.path.parent]
    has_other_scans = any(_get_scan(path, file_index) != scan for path in neighbours)
    candidates = []
    for path in file_index.list_siblings(bucket.path):
        if not path.name.endswith(".xmat.1D") or ".stim." in path.name:
            continue
        matrix_scan = _get_scan(path, file_index)
        if any(scan.get(name, value) != value for name, value in matrix_scan.items()):
            continue
        matrix = read_matrix(path)
        is_named = prefix in map(_get_prefix, [path.name, *matrix.bucket_prefixes])
        # Among the buckets of several runs, a matrix without a run is that of whichever ran last.
        is_of_scan = not has_other_scans or all(name in matrix_scan for name in scan if name != "subject")
        if (is_named or is_of_scan) and _do_stimuli_agree(matrix, bucket):
            candidates.append(((is_named, "nocensor" not in path.name, len(matrix_scan)), matrix))
    best_rank = max((rank for rank, _ in candidates), default=None)
    best = [matrix for rank, matrix in candidates if rank == best_rank]
    if any(not np.array_equal(matrix.design, best[0].design) for matrix in best[1:]):
        raise ChoiceNeededError(
            "several_models",
            f"It is unclear which of {format_list((file_index.get_relative_path(m.path) for m in best), 4)} is the "
            f"design matrix of {file_index.get_relative_path(bucket.path)}.",
            "In the manifest (files), give each its run, or mark the wrong ones as unused.",
            {"files": None},
        )
    return best[0] if best else None


def _do_stimuli_agree(matrix: AfniMatrix, bucket: Volumes) -> bool:
    """Return whether they share a stimulus, and each shared one has the same number of columns in both."""
    keys = {key for _, key, _ in _list_estimates(bucket)}
    shared = {name for name, _ in keys} & {name for name, _ in matrix.regressors}
    return bool(shared) and not any(name in shared for name, _ in keys ^ matrix.regressors.keys())


def _drop_equivalent_buckets(
    models: list[_Model], file_index: FileIndex, options: ImportOptions
) -> tuple[list[_Model], list[Finding]]:
    """Of the buckets of one fit, keep 3dREMLfit's over 3dDeconvolve's, and -bucket over -cbucket."""

    def rank_bucket(model: _Model) -> tuple[bool, bool, bool]:
        has_values = any(is_t == (options.values == "t") for *_, is_t in _list_estimates(model.bucket))
        return has_values, _is_reml(model.bucket.path), not _is_coefficient_bucket(model.bucket)

    def is_same_fit(first: _Model, second: _Model) -> bool:
        first_path, second_path = first.bucket.path, second.bucket.path
        if first_path.parent != second_path.parent or _get_scan(first_path, file_index) != _get_scan(
            second_path, file_index
        ):
            return False
        has_same_matrix = first.matrix is not None and first.matrix is second.matrix
        is_other_kind = _is_coefficient_bucket(first.bucket) != _is_coefficient_bucket(second.bucket)
        return _get_prefix(first_path.name) == _get_prefix(second_path.name) or (has_same_matrix and is_other_kind)

    ranks = list(map(rank_bucket, models))
    kept, dropped = [], []
    for model, rank in zip(models, ranks, strict=True):
        if any(
            other_rank > rank and is_same_fit(model, other) for other, other_rank in zip(models, ranks, strict=True)
        ):
            dropped.append(file_index.get_relative_path(model.bucket.path))
        else:
            kept.append(model)
    if not dropped:
        return kept, []
    kept_names = format_list((file_index.get_relative_path(model.bucket.path) for model in kept), 4)
    finding = Finding(
        severity="note",
        code="unused_models",
        message=f"Not imported: {format_list(dropped, 4)}. The same models' estimates are read from {kept_names}.",
        remedy="To import the former, mark the latter as unused in the manifest (files).",
    )
    return kept, [finding]


def _append_samples(
    model: _Model,
    bucket_run: RunColumns,
    samples: list[Sample],
    left_out: list[OmittedRegressor],
    options: ImportOptions,
    *,
    is_only_model: bool,
) -> None:
    regressors = model.matrix.regressors if model.matrix else _infer_regressors(model.bucket)
    is_one_run = not (is_only_model and model.matrix and any(len(each.runs) == 1 for each in regressors.values()))
    is_one_run = is_one_run or (model.matrix is not None and model.matrix.row_runs.max() == 1)
    for volume, key, is_t in _list_estimates(model.bucket):
        if is_t != (options.values == "t"):
            continue
        name, regressor = key[0], regressors.get(key)
        run = bucket_run if is_one_run or not regressor or not regressor.runs else {"run": min(regressor.runs)}
        if reason := _get_omission_reason(name, regressor, is_one_run, options):
            left_out.append(OmittedRegressor(name=name, run=run["run"], reason=reason))
        elif regressor:
            onset = {"onset": regressor.onset} if regressor.onset else {}
            bins = {"bin": regressor.basis} if options.basis == "column" else {}
            model.sample_regressors[len(samples)] = regressor
            samples.append(Sample(model.bucket, volume, {"condition": name, **run, **onset, **bins}))
    if not model.sample_regressors:
        expected = (
            "t values: 3dDeconvolve writes them with -tout" if options.values == "t" else "estimate of a condition"
        )
        raise make_input_error(
            "no_conditions", f"{model.bucket.path.name} holds no {expected}.", "Use the model's whole bucket."
        )


def _get_omission_reason(
    name: str, regressor: AfniRegressor | None, is_one_run: bool, options: ImportOptions
) -> str | None:
    if regressor is None:
        return "drift and run constants" if _BASELINE_LABEL.match(name) else "contrasts, or regressors of no interest"
    if regressor.is_modulator:
        return reasons.MODULATOR
    if not regressor.runs:
        return reasons.NO_EVENTS
    if len(regressor.runs) > 1 and not is_one_run:
        return reasons.SHARED
    if regressor.basis_set:
        require_amplitude(options, regressor.basis_set)
    return reasons.DERIVATIVE if regressor.basis > 1 and options.basis != "column" else None


def _infer_regressors(bucket: Volumes) -> dict[RegressorKey, AfniRegressor]:
    """Take the conditions from the labels alone, where these suffice."""
    keys = {key for _, key, _ in _list_estimates(bucket) if not _BASELINE_LABEL.match(key[0]) and "GLT" not in key[0]}
    if repeated := sorted(name for name, count in Counter(name for name, _ in keys).items() if count > 1):
        problem = f"has several estimates of {format_list(repeated, 4)}, of events or of basis functions"
    elif _is_coefficient_bucket(bucket):
        problem = "holds all coefficients (-cbucket), and its labels do not tell conditions from motion regressors"
    else:
        return {key: AfniRegressor({1}) for key in keys}
    raise make_input_error(
        "missing_file",
        f"{bucket.path.name} {problem}. No design matrix with these stimuli and this run is beside it.",
        "Put its design matrix, X.xmat.1D, beside it. Where each run has one, put the run into its name.",
    )


def _find_residuals(models: list[_Model], file_index: FileIndex) -> list[ResidualSource]:
    candidates = [_list_errts(model.bucket.path, file_index) for model in models]
    sources = []
    for model, paths in zip(models, candidates, strict=True) if any(candidates) else []:
        bucket_path, matrix = model.bucket.path, model.matrix
        paths = [path for path in paths if _is_reml(path) == _is_reml(bucket_path)]
        if len(models) > 1:
            run = _get_scan(bucket_path, file_index).get("run")
            paths = [path for path in paths if _get_scan(path, file_index).get("run") == run]
        if len(paths) != 1 or not matrix:
            raise make_residuals_error(f"{bucket_path.name} needs exactly one errts file and its X.xmat.1D beside it.")
        image, volume_count = file_index.open(paths[0]), matrix.header.get("NRowFull")
        if str(image.n_volumes) != volume_count:
            raise make_residuals_error(
                f"{image.path.name} has {image.n_volumes} volumes, but {matrix.path.name} has {volume_count}."
            )
        sources += _split_residuals(image, matrix, model.sample_regressors)
    return sources


def _list_errts(bucket_path: Path, file_index: FileIndex) -> list[Path]:
    """Return the residual images beside a bucket, except those of another subject, session or task."""
    scan = _get_scan(bucket_path, file_index)
    return [
        path
        for path in file_index.list_siblings(bucket_path)
        if file_index.is_image(path)
        and is_residual_image(path)
        and all(name == "run" or scan.get(name, value) == value for name, value in _get_scan(path, file_index).items())
    ]


def _split_residuals(image: Volumes, matrix: AfniMatrix, regressors: dict[int, AfniRegressor]) -> list[ResidualSource]:
    is_one_run = any(len(regressor.runs) > 1 for regressor in regressors.values())
    sources = []
    for run in [0] if is_one_run else sorted({min(regressor.runs) for regressor in regressors.values()}):
        rows = is_one_run | (matrix.row_runs == run)
        columns = {sample: each.column for sample, each in regressors.items() if is_one_run or run in each.runs}
        design = matrix.design[rows]
        dof, volumes = len(design) - int(np.linalg.matrix_rank(design)), matrix.volumes[rows].tolist()
        sources.append(make_residual_source([(image, volumes)], list(columns), dof, design[:, list(columns.values())]))
    return sources
