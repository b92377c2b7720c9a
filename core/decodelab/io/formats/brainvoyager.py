"""BrainVoyager's GLM files, and VMP files of betas."""

import re
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from bvbabel import glm

from decodelab.datasets.dataset import OmittedRegressor
from decodelab.findings import make_input_error
from decodelab.io.discovery import FileIndex
from decodelab.io.entities import RUN_PATTERN, parse_run, parse_subject
from decodelab.io.files import translate_read_errors
from decodelab.io.formats import reasons
from decodelab.io.grouping import group_by_subject, number_runs
from decodelab.io.images import open_image
from decodelab.io.images.brainvoyager import build_box_grid
from decodelab.io.images.volumes import ArrayVolumes, Volumes, make_surface_data_error
from decodelab.io.listing import Listing, Sample, SubjectListings, find_regressor_runs, require_amplitude
from decodelab.io.options import ChoiceNeededError, ImportOptions

_STUDY = re.compile(r"^Study (\d{1,6}): *")
_DELAY = re.compile(r"(?P<name>.+)_D(?P<delay>\d{1,3})")
_PARAMETRIC = "[Parametric]"
_SINGLE_SUBJECT_REMEDY = (
    "Compute a multi-study GLM of the subject's runs with separate study predictors, or one GLM for each run."
)


def list_glms(file_index: FileIndex, options: ImportOptions) -> SubjectListings:
    paths = [path for path in file_index.files if path.suffix.lower() == ".glm" and file_index.is_selected(path)]
    return {
        subject: partial(_list_glm_subject, subject_paths, file_index, options)
        for subject, subject_paths in group_by_subject(paths, file_index).items()
    }


def _list_glm_subject(paths: list[Path], file_index: FileIndex, options: ImportOptions) -> Listing:
    if options.values == "t":
        raise make_input_error("no_t_values", "A BrainVoyager GLM file holds betas, and no t maps.", "Use its betas.")
    runs, findings = number_runs(paths, file_index, "GLM files")
    samples, left_out, masks = [], [], []
    glm_by_series: dict[str, Path] = {}
    for path, run in zip(paths, runs, strict=True):
        header, image, mask = _open_glm(path)
        masks.append(mask)
        _require_new_series(path, header, glm_by_series, file_index)
        lengths = [study["Nr time points (volumes) in study"] for study in header["Study info"]]
        with translate_read_errors(path):
            row_runs = np.searchsorted(np.cumsum(lengths), np.arange(len(header["Design matrix"])), side="right") + 1
            predictor_runs = find_regressor_runs(header["Design matrix"], row_runs)
        condition_count = len(predictor_runs) - header["Nr confound predictors"]
        is_one_run = len(paths) > 1 or not any(
            len(active_runs) == 1 for active_runs in predictor_runs[:condition_count]
        )
        names = [_STUDY.sub("", predictor["Name (custom)"]).strip() for predictor in header["Predictor info"]]
        is_deconvolved = any(name.endswith("_D0") for name in names)
        for volume, (name, active_runs) in enumerate(zip(names, predictor_runs, strict=True)):
            columns = run if is_one_run or not active_runs else {"run": min(active_runs)}
            if reason := _get_omission_reason(name, volume >= condition_count, active_runs, is_one_run):
                left_out.append(OmittedRegressor(name=name, run=columns["run"], reason=reason))
            elif is_deconvolved and (delay := _DELAY.fullmatch(name)):
                require_amplitude(options, "deconvolution")
                samples.append(
                    Sample(image, volume, {"condition": delay["name"], **columns, "bin": int(delay["delay"]) + 1})
                )
            else:
                samples.append(Sample(image, volume, {"condition": name.removesuffix(" [Main]") or "?", **columns}))
    if not samples:
        raise make_input_error(
            "no_conditions", f"{paths[0].name} has only confound predictors.", "Model the conditions."
        )
    return Listing(
        "BrainVoyager GLM",
        samples,
        [],
        _SINGLE_SUBJECT_REMEDY,
        masks,
        left_out=left_out,
        findings=findings,
        options=("basis", "containing"),
    )


def _require_new_series(
    path: Path, header: dict[str, Any], glm_by_series: dict[str, Path], file_index: FileIndex
) -> None:
    """Record the GLM's time series in `glm_by_series`, and refuse one that another GLM has modelled."""
    for series in (study["Name of study data"] for study in header["Study info"]):
        if PureWindowsPath(series).root and glm_by_series.setdefault(series, path) != path:
            first, second = map(file_index.get_relative_path, (glm_by_series[series], path))
            raise ChoiceNeededError(
                "several_models",
                f"{first} and {second} model the same time series.",
                "Keep one GLM for each run: say what their paths contain (containing), or mark the others as unused "
                "in the manifest (files).",
                {"containing": None, "files": None},
            )


def _get_omission_reason(name: str, is_confound: bool, runs: set[int], is_one_run: bool) -> str | None:
    if name == "Constant":
        return reasons.CONSTANT
    if is_confound:
        return reasons.NO_ONSETS
    if name.endswith(_PARAMETRIC):
        return reasons.MODULATOR
    if not runs:
        return reasons.NO_EVENTS
    return reasons.SHARED if len(runs) > 1 and not is_one_run else None


def _open_glm(path: Path) -> tuple[dict[str, Any], Volumes, Volumes]:
    """Return the header, the betas, and the mask of the analysed voxels."""
    with translate_read_errors(path):
        header, _, total_variation, *_ = glm.read_glm(path)
        kind = header["Type (0: FMR-STC, 1:VMR-VTC, 2:SRF-MTC)"]
        if kind == 2:
            raise make_surface_data_error(path)
        if kind == 0:
            raise make_input_error(
                "unknown_position", f"{path.name} is a GLM of FMR slices, with no position.", "Compute it on VTC files."
            )
        subjects = {
            parse_subject(study["Name of study data"].replace("\\", "/").rpartition("/")[2])
            for study in header["Study info"]
        }
        if (
            header["RFX-GLM (0:std, 1:RFX)"]
            or header["Separate predictors (0:no, 1:studies, 2:subjects)"] == 2
            or len(subjects) > 1
        ):
            raise make_input_error(
                "second_level", f"{path.name} is a group-level GLM of several subjects.", _SINGLE_SUBJECT_REMEDY
            )
        grid = build_box_grid(header, header["Resolution multiplier (1, 2, 3 times VMR resolution)"])
        is_analysed = total_variation[..., None] > 0
        betas = ArrayVolumes(path, grid, header["Nr all predictors"], lambda: glm.read_glm(path)[3])
        return header, betas, ArrayVolumes(path, grid, 1, lambda: is_analysed)


def list_vmps(file_index: FileIndex, _options: ImportOptions) -> SubjectListings:
    paths = [path for path in file_index.images if path.suffix.lower() == ".vmp"]
    return {
        subject: partial(_list_vmp_subject, subject_paths, file_index)
        for subject, subject_paths in group_by_subject(paths, file_index).items()
    }


def _list_vmp_subject(paths: list[Path], file_index: FileIndex) -> Listing:
    """Each map is a sample, named after its condition. Its run comes from its label, or else from the path."""
    images = [open_image(path) for path in paths]
    maps = [(image, volume, label) for image in images for volume, label in enumerate(image.labels or [])]
    named_runs = [int(match[1]) if (match := _STUDY.match(label)) else parse_run(label) for _, _, label in maps]
    runs, findings = ([], []) if None not in named_runs else number_runs(paths, file_index, "VMP files")
    samples = []
    for (image, volume, label), named_run in zip(maps, named_runs, strict=True):
        run = runs[images.index(image)] if runs else {"run": named_run or 0}
        condition = RUN_PATTERN.sub("", _STUDY.sub("", label)).strip(" _-:,") or label
        samples.append(Sample(image, volume, {"condition": condition or "?", **run}))
    remedy = "Save one VMP for each run with run1, run2, … in its name, or add a sample table."
    return Listing("BrainVoyager VMP", samples, [], remedy, findings=findings, options=("containing",))
