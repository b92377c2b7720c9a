"""A plan as the builder shows it."""

from math import log10

from decodelab.analysis.controls import seconds_of_controls
from decodelab.analysis.plan import Plan
from decodelab.analysis.wording import describe
from decodelab.findings import has_errors
from decodelab.regions.rois import Roi, all_rois, region_label, wanted_rois
from decodelab.results.figures.design import design_figure
from decodelab.results.panels.rdms import model_panels
from decodelab_server.jobs.schemas import Panel, Preview, Relabellings, RoiSize
from decodelab_server.schemas import Figure

_SECONDS_AROUND_A_JOB = 1
_CHANGES_TO_SAMPLES = ("edited", "excluded", "empty_image")


def preview_of(plan: Plan, n_workers: int) -> Preview:
    design = plan.analysis.design
    measure, chance = plan.main_measure, plan.chance
    context_column = next(iter(design.train | design.test), design.generalise_over)
    seconds = _SECONDS_AROUND_A_JOB + plan.core_seconds / min(n_workers, len(plan.regions)) + seconds_of_controls(plan)
    return Preview(
        description=describe(plan),
        findings=[*plan.findings, *(each for each in plan.dataset.info.findings if each.code in _CHANGES_TO_SAMPLES)],
        design=Figure.of(design_figure(plan.designs, plan.dataset.samples, context_column)),
        models=Panel.all_of(model_panels(plan)),
        rois=_roi_sizes(plan),
        is_searchlight=not plan.regions.names,
        n_regions=len(plan.regions),
        region_size=None if plan.dataset.info.holds == "distances" else plan.regions.typical_size,
        chance=measure.format(chance) if measure and chance is not None else None,
        relabellings=_relabellings(plan),
        expected_seconds=None if has_errors(plan.findings) else seconds,
    )


def _relabellings(plan: Plan) -> Relabellings | None:
    """Of the comparison and measure that have the fewest."""
    shuffles = min(
        (each.shuffles for own in plan.permuters for each in own), key=lambda own: own.n_possible, default=None
    )
    if shuffles is None:
        return None
    n = shuffles.n_possible
    possible = f"{n:,}" if n < 10**9 else f"over 10^{int(log10(n))}"
    return Relabellings(possible=possible, used=len(shuffles), smallest_p=1 / len(shuffles))


def _roi_sizes(plan: Plan) -> list[RoiSize]:
    settings = plan.placed_regions
    if not isinstance(settings, Roi):
        return []
    rois = all_rois(plan.dataset, settings, plan.source.images)
    wanted = set(wanted_rois(settings, rois))
    return [
        RoiSize(name=name, label=region_label(name), n_voxels=len(voxels), is_analysed=name in wanted)
        for name, voxels in rois.items()
    ]
