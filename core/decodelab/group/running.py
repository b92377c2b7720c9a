"""Carry out a group test, and write its result folder."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from decodelab.datasets.dataset import BACKGROUND_FILE
from decodelab.findings import Finding
from decodelab.geometry.grid import Grid
from decodelab.group import wording
from decodelab.group.plan import GroupPlan
from decodelab.group.settings import GroupFile, Groups
from decodelab.group.stack import Stack, stack_scores
from decodelab.group.template import template_background
from decodelab.group.testing import effect_of, inference_of, null_of
from decodelab.inference.corrections import Values
from decodelab.inference.prevalence import prevalence
from decodelab.io.files import compute_file_hash
from decodelab.phrases import format_count
from decodelab.regions.rois import region_label
from decodelab.results.checks.controls import controls_of_subjects
from decodelab.results.checks.flags import significant_everywhere
from decodelab.results.files import (
    GROUP_FILE,
    LOG_FILE,
    PROVENANCE_FILE,
    SCORES_FILE,
    SUBJECT_MAPS_FILE,
    SUBJECTS_FILE,
    SUMMARY_FILE,
    files_in,
    write_json,
    write_log,
)
from decodelab.results.nulls import null_file
from decodelab.results.provenance import provenance_of
from decodelab.results.score_tables import write_peaks
from decodelab.results.significance import write_test
from decodelab.results.subjects.wording import exclusions_over, findings_over
from decodelab.results.summarising import summarise_values
from decodelab.results.summary import ControlSummary, Described, MeasureSummary, SetSummary, Summary, Tested
from decodelab.results.tables import write_table

_PREVALENCE = Described(
    name="prevalence",
    label="Prevalence",
    help="At least this share of people have the effect, after correction. Empty where not even one is shown to.",
    unit="%",
    chance=None,
)
_COVERAGE = Described(name="coverage", label="Coverage", help="How many subjects have a score.", unit="", chance=None)


def run_group_test(plan: GroupPlan, file: GroupFile, folder: Path) -> Summary:
    """Into an empty folder. `file` is what gets recorded."""
    stack, described = stack_scores(plan), wording.effect(plan)
    effect, null = effect_of(plan, stack), null_of(plan, stack)
    inference = inference_of(plan, stack, null)
    stem, alpha = folder / described.name, plan.settings.alpha
    tested = write_test(stem, effect, inference, alpha, wording.meaning(plan), stack.voxels, _labeller(plan, stack))
    values = {described.name: effect}
    measures = [
        _summary(described, effect, stack).model_copy(update={"test": tested, "is_signed": not plan.is_against_chance})
    ]
    if plan.has_prevalence:
        bound, of_prevalence = _prevalence(plan, stack)
        measures.append(bound)
        values |= of_prevalence

    if stack.voxels and stack.coverage is not None:
        measures.append(_write_maps(plan, stack, values, folder))
    else:
        write_table(_score_table(plan, stack, values, measures[0]), folder / SCORES_FILE)
        if null and plan.method == "resampling":
            (path := folder / null_file("", described.name)).parent.mkdir()
            np.save(path, np.ascontiguousarray(null.part(slice(None), slice(None)).T))
    participants = pd.DataFrame({"subject": plan.subjects})
    if plan.cells:
        participants["group" if isinstance(plan.settings.question, Groups) else "covariate"] = (
            plan.cells if plan.levels else plan.regressor
        )
    write_table(participants, folder / SUBJECTS_FILE)
    write_json(file.model_dump(mode="json", exclude_none=True), folder / GROUP_FILE)
    write_json(_provenance(plan), folder / PROVENANCE_FILE)

    findings = [*plan.findings, *stack.findings, *_undefined(inference.p)]
    of_subjects = (finding for own in plan.summaries for finding in findings_over(own))
    findings += [each for each in of_subjects if each.severity == "warning" and each.code != "too_few_relabellings"]
    if plan.is_against_chance and not plan.settings.mask:
        findings += significant_everywhere(tested, len(effect), is_map=bool(stack.voxels))
    result = SetSummary(name="", label="", comparison="", headline=tested.outcome, folder="", measures=measures)
    result.controls = _controls(plan)
    write_peaks([result], folder)
    summary = Summary(
        kind="group",
        subjects=plan.subjects,
        each_subject=described if len(plan.sources) > 1 else plan.first.measure,
        data_marks=[mark for own in plan.summaries[0].values() for mark in own.data_marks],
        headline=tested.outcome,
        description=wording.describe(plan),
        regions=plan.region_names,
        region_labels=[region_label(name) for name in plan.region_names],
        sets=[result],
        findings=list({str(finding): finding for finding in findings}.values()),
        exclusions=[
            *(finding.message for finding in findings if finding.code in ("subjects_left_out", "low_coverage")),
            *exclusions_over(plan.summaries[0]),
        ],
        methods=wording.methods_of(plan, len(effect)),
        files=files_in(folder, LOG_FILE, SUMMARY_FILE),
    )
    lines = [summary.description, *(each.log_line for each in findings)]
    lines += [text for each in measures if each.test for text in (each.test.outcome, each.test.meaning)]
    write_log(lines, folder)
    summary.write(folder)
    return summary


def _controls(plan: GroupPlan) -> list[ControlSummary]:
    """Those of the subjects, if they are of the score that is tested against chance."""
    name, measure = plan.first.set_name, plan.first.measure.name
    sets = [each for summary in plan.summaries[0].values() for each in summary.sets if each.name == name]
    own = [each for each in sets if each.main_measure and each.main_measure.name == measure]
    return controls_of_subjects(own) if plan.is_against_chance else []


def _summary(described: Described, values: Values, stack: Stack) -> MeasureSummary:
    voxels = stack.voxels
    return summarise_values(
        described, values, (voxels.grid, voxels.grid.unmask(voxels.numbers, values)) if voxels else None
    )


def _prevalence(plan: GroupPlan, stack: Stack) -> tuple[MeasureSummary, dict[str, Values]]:
    settings = plan.settings
    found = prevalence(stack.maps, plan.rows_used, settings.prevalence_count, settings.alpha, settings.seed)
    tested = Tested(
        outcome=wording.prevalence_outcome(found, settings.alpha, "voxel" if stack.voxels else "region"),
        meaning="This does speak of people in general, as far as the subjects were drawn at random. "
        "The best of many bounds tends to be too high.",
        alpha=settings.alpha,
        n_significant=int((found.majority_p_corrected <= settings.alpha).sum()),
        has_files=False,
    )
    return _summary(_PREVALENCE, 100 * found.bound, stack).model_copy(update={"test": tested}), {
        "prevalence": 100 * found.bound,
        "prevalence_uncorrected": 100 * found.bound_uncorrected,
        "prevalence_p": found.p,
        "prevalence_p_corrected": found.p_corrected,
        "prevalence_majority_p_corrected": found.majority_p_corrected,
    }


def _labeller(plan: GroupPlan, stack: Stack) -> Callable[[int], str]:
    settings = plan.settings
    if not (settings.atlas and stack.voxels):
        return lambda _voxel: ""
    atlas, (names, _) = plan.images[settings.atlas], plan.match_atlas_names()
    labels = np.nan_to_num(atlas.resample(stack.voxels.grid, stack.voxels.numbers, atlas.label_volume)).astype(int)
    return lambda voxel: names.get(labels[voxel], region_label(str(labels[voxel]))) if labels[voxel] else ""


def _write_maps(plan: GroupPlan, stack: Stack, values: dict[str, Values], folder: Path) -> MeasureSummary:
    """Returns the summary of the coverage."""
    assert stack.voxels
    assert stack.coverage is not None
    grid, numbers = stack.voxels.grid, stack.voxels.numbers
    for name, own in values.items():
        stack.voxels.write(own, folder / f"{name}.nii.gz")
    grid.make_image(np.stack([grid.unmask(numbers, own) for own in stack.true], axis=-1)).to_filename(
        folder / SUBJECT_MAPS_FILE
    )
    coverage = _as_volume(grid, np.where(stack.coverage > 0, stack.coverage, np.nan))
    grid.make_image(coverage).to_filename(folder / "coverage.nii.gz")
    template_background(plan.template, grid, coverage).to_filename(folder / BACKGROUND_FILE)
    return summarise_values(_COVERAGE, coverage.ravel(), (grid, coverage)).model_copy(update={"peaks": []})


def _as_volume(grid: Grid, values: NDArray[np.floating]) -> NDArray[np.float32]:
    return values.astype(np.float32).reshape(grid.shape, order="F")


def _score_table(plan: GroupPlan, stack: Stack, values: dict[str, Values], main: MeasureSummary) -> pd.DataFrame:
    assert main.test
    place = {"set": "", "region": plan.region_names}
    overall = [pd.DataFrame({"subject": ""} | place | {"measure": name, "value": own}) for name, own in values.items()]
    overall[0] = overall[0].assign(p=np.array(main.test.p, float), p_corrected=np.array(main.test.p_corrected, float))
    of_subjects = [
        pd.DataFrame({"subject": name} | place | {"measure": main.name, "value": own})
        for name, own in zip(plan.subjects, stack.true, strict=True)
    ]
    return pd.concat([*overall, *of_subjects])


def _undefined(p: Values) -> list[Finding]:
    message = (
        f"There is no p in {format_count(int(np.isnan(p).sum()), 'region')}, where scores are undefined or all equal."
    )
    return [Finding(severity="warning", code="undefined_scores", message=message)] * bool(np.isnan(p).any())


def _provenance(plan: GroupPlan) -> dict[str, object]:
    hashes = {
        f"{'minus, ' * at}{name}: {path.name}": compute_file_hash(path)
        for at, source in enumerate(plan.sources)
        for name, scores in source.items()
        for path in scores.inputs
    }
    facts = {
        "method": plan.method,
        "correction": plan.correction,
        "seed": plan.settings.seed,
        "template": plan.template,
    }
    return provenance_of(facts, hashes | {image.name: image.digest for image in plan.images.values()})
