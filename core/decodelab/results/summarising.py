"""From the outputs of all regions to their summary."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from decodelab.analysis.controls import can_control
from decodelab.analysis.plan import Plan
from decodelab.analysis.sets import ResultSet
from decodelab.analysis.wording import describe, describe_noise
from decodelab.decoding.measures.base import Measure
from decodelab.decoding.measures.of_fits import MEAN_ACTIVATION
from decodelab.design.design import Design
from decodelab.findings import Finding
from decodelab.geometry.grid import Grid
from decodelab.phrases import format_count, format_list, format_quoted_list
from decodelab.regions.rois import ROI_MEANS, WHOLE_BRAIN, region_label
from decodelab.results.checks.controls import Controlled, departures, summarise_controls
from decodelab.results.checks.flags import flags
from decodelab.results.outputs import Outputs, key
from decodelab.results.p_values import Tests
from decodelab.results.peaks import Peak, find_peaks
from decodelab.results.significance import finite_or_none
from decodelab.results.summary import (
    Activation,
    Described,
    DetailSummary,
    MeasureSummary,
    SetSummary,
    Summary,
    VoxelMapSummary,
)

_MOST_CLASSES_BESIDE_SCORES = 4
_UPLOADED = "Uploaded RDM"


def summarise(plan: Plan, outputs: Outputs, tests: Tests, controls: Controlled, methods: list[str]) -> Summary:
    """Without its files."""
    sets = [_of_set(plan, result, number, outputs, tests) for number, result in enumerate(plan.sets)]
    for number, result in enumerate(sets):
        result.controls = summarise_controls(plan, controls, number)
    test = next((main.test for each in sets if (main := each.main_measure) and main.test), None)
    after_run = [*_undefined(plan, outputs), *flags(plan, outputs, test), *departures(plan, controls)]
    return Summary(
        subject=plan.dataset.info.subject,
        participant=plan.dataset.participant,
        data_marks=plan.dataset.info.marks,
        headline=sets[0].headline,
        description=describe(plan),
        noise=describe_noise(plan),
        regions=list(plan.regions.names),
        region_labels=[_UPLOADED]
        if plan.dataset.info.holds == "distances"
        else [*map(region_label, plan.regions.names)],
        has_geometry=plan.dataset.grid.kind != "features",
        suits_controls=can_control(plan),
        sets=sets,
        findings=[*plan.dataset.info.findings, *plan.findings, *after_run],
        exclusions=list(_exclusions(plan)),
        methods=methods,
        files=[],
    )


def _of_set(plan: Plan, result: ResultSet, number: int, outputs: Outputs, tests: Tests) -> SetSummary:
    summary = SetSummary(
        name=result.name,
        label=result.label,
        comparison=None if result.is_mean else result.design.name,
        headline="",
        folder=result.folder,
        is_reference=result.is_reference,
        cell=result.cell,
    )
    design = result.design
    for measure in plan.measures_of(result):
        values = outputs[key(number, measure.name)]
        described = {name: getattr(measure, name) for name in ("name", "label", "help", "unit")}
        described["chance"] = measure.chance(design) if measure.chance else None
        if measure.per_voxel:
            summary.voxel_maps.append(VoxelMapSummary(**described, **_of_voxels(plan, measure, design, values)))
        elif measure.cells:
            summary.details.append(DetailSummary(**described, plot=measure.plot))
        else:
            test = tests.get(key(number, measure.name))
            volume = None if plan.regions.names else (plan.dataset.grid, plan.regions.paint(values))
            own = summarise_values(Described(**described), values, volume, has_peaks=bool(measure.chance))
            own.test, own.family, own.member = test, measure.family.label if measure.family else "", measure.member
            summary.measures.append(own)
        if measure is MEAN_ACTIVATION and plan.regions.names:
            summary.activations = _activations(design, values)
    summary.headline = _headline(plan, summary)
    return summary


def _activations(design: Design, values: NDArray[Any]) -> list[Activation]:
    if not 0 < len(design.classes) <= _MOST_CLASSES_BESIDE_SCORES:
        return [Activation(label="Mean activation", values=values.mean(axis=1).tolist())]
    by_class = zip(design.classes, values.T.tolist(), strict=True)
    return [Activation(label=f"Mean activation: {name}", values=column) for name, column in by_class]


def summarise_values(
    described: Described,
    values: NDArray[Any],
    volume: tuple[Grid, NDArray[np.float32]] | None,
    *,
    has_peaks: bool = True,
) -> MeasureSummary:
    """Of named regions, unless they come painted as a `volume` too."""
    defined = values[np.isfinite(values)]
    minimum, median, maximum = np.quantile(defined, [0, 0.5, 1]).tolist() if len(defined) else [None] * 3
    return MeasureSummary(
        **described.model_dump(include=set(Described.model_fields)),
        minimum=minimum,
        median=median,
        maximum=maximum,
        peaks=find_peaks(volume[1], volume[0]) if volume and has_peaks and len(defined) else [],
        scores=[] if volume else finite_or_none(values),
    )


def _of_voxels(plan: Plan, measure: Measure, design: Design, values: NDArray[Any]) -> dict[str, Any]:
    assert measure.cells
    cells = [
        [f"fold {cell}" if name == "fold" else cell for cell in np.ravel(column)]
        for name, column in measure.cells(design).items()
    ]
    grid, extremes = plan.dataset.grid, []
    for column in values.T:
        volume = np.nan_to_num(plan.regions.paint_voxels(column))
        index = np.unravel_index(np.abs(volume).argmax(), volume.shape)
        extremes.append(Peak(value=volume[index], mm=grid.to_mm(np.array(index)).round(2).tolist()))
    volumes = [", ".join(map(str, row)) for row in zip(*cells, strict=True)]
    return {"volumes": volumes, "extremes": extremes, "is_signed": bool((values < 0).any())}


def _exclusions(plan: Plan) -> Iterator[str]:
    info = plan.dataset.info
    for reason in dict.fromkeys(info.excluded.values()):
        rows = [row for row, own in info.excluded.items() if own == reason]
        named = (f"{row} (“{info.samples[row]['condition']}”, run {info.samples[row]['run']})" for row in rows)
        yield f"{'Sample' + 's' * (len(rows) > 1)} {format_list(named, 50)}: {reason}"
    for reason in dict.fromkeys(each.reason for each in info.left_out):
        names = [each.name for each in info.left_out if each.reason == reason]
        yield (
            f"{format_count(len(names), 'regressor')} of the GLM, as {reason}: "
            f"{format_quoted_list(dict.fromkeys(names))}"
        )
    for column, values in plan.analysis.design.only.items():
        yield f"All samples whose “{column}” is not one of {format_quoted_list(values, 50)}"
    left_out = ("dropped_voxels", "missing_value", "empty_rois", "not_in_comparison", "no_events")
    yield from (each.message for each in [*info.findings, *plan.findings] if each.code in left_out)


def _undefined(plan: Plan, outputs: Outputs) -> Iterator[Finding]:
    if measure := plan.main_measure:
        is_undefined = np.any([np.isnan(outputs[key(n, measure.name)]) for n in range(len(plan.sets))], axis=0)
        cause = {
            "effects": "some voxels are copies or mixtures of others, as after resampling. Shrinkage helps",
            "distances": "patterns or distances do not vary, as in single voxels",
        }.get(plan.analysis.predicts, "patterns or predictions do not vary: in single voxels, or with a tiny C")
        if is_undefined.any():
            yield Finding(
                severity="warning",
                code="undefined_scores",
                message=(
                    f"{measure.label} is undefined in {format_count(int(is_undefined.sum()), 'region')}, and NaN there."
                ),
                remedy=f"This happens where {cause}.",
            )


def _headline(plan: Plan, result: SetSummary) -> str:
    measure, names = plan.main_measure, plan.regions.names
    if measure is None:
        return f"Trained on all samples and not tested, giving {format_list(each.noun for each in plan.measures)}."
    summary = next(scored for scored in result.measures if scored.name == measure.name)
    subject = f"{measure.family.label} for “{measure.member}”" if measure.family else measure.label
    subject += f" ({result.label})" * bool(result.label)
    if summary.minimum is None or summary.median is None or summary.maximum is None:
        return f"{subject} is undefined everywhere."
    best = measure.format(summary.maximum)
    chance = "" if summary.chance is None else f" Chance is {measure.format(summary.chance)}."
    if not names:
        position = ", ".join(str(round(mm)).replace("-", "−") for mm in summary.peaks[0].mm)
        median = measure.format(summary.median)
        return f"{subject} peaks at {best} at ({position}) mm, and its median is {median}.{chance}"
    if plan.dataset.info.holds == "distances":
        return f"{subject} is {best}.{chance}"
    if len(names) == 1:
        where = {WHOLE_BRAIN: "in the whole brain", ROI_MEANS: "across ROIs"}.get(
            names[0], f"in {region_label(names[0])}"
        )
        return f"{subject} is {best} {where}.{chance}"
    return f"{subject} ranges from {measure.format(summary.minimum)} to {best} over {len(names)} ROIs.{chance}"
