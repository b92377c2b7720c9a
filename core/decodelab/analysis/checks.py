"""What can be wrong with a plan: with its designs, and with how its steps, model and measures suit them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from decodelab.analysis.audit import audit
from decodelab.analysis.checks_of_tests import check_test
from decodelab.analysis.controls import check_controls
from decodelab.analysis.model import Analysis
from decodelab.analysis.plan import Plan, unchecked_plan
from decodelab.datasets.dataset import Dataset
from decodelab.decoding.decoder import Decoder
from decodelab.decoding.measures.base import Measure
from decodelab.decoding.steps.chain import Steps
from decodelab.decoding.steps.selections import External
from decodelab.design.checks import check_folds, check_training
from decodelab.design.classes import other_spellings
from decodelab.design.design import Design
from decodelab.findings import Finding, error, has_errors
from decodelab.io.images.orientation import describe_orientation_fault, get_orientation_remedy
from decodelab.io.input_images import InputImages
from decodelab.limits import MAX_MEASURE_VALUES
from decodelab.phrases import format_count, format_quoted_list
from decodelab.regions.rois import Roi, get_image_references
from decodelab.similarity.checks import check_manova, check_rdms
from decodelab.similarity.manova import ManovaMethod
from decodelab.similarity.measures import MODEL_FIT
from decodelab.similarity.rdms import RdmMethod

# Beyond this share of the labels' variance, regressing out confounds leaves next to nothing to learn.
_CONFOUNDED = 0.9
_PURPOSES = {
    "classes": "predicting classes",
    "values": "predicting values",
    "distances": "a similarity analysis",
    "effects": "a MANOVA",
}


def draft_plan(analysis: Analysis, dataset: Dataset, images: InputImages | None = None) -> Plan:
    """A plan whose findings may hold errors, so that the builder can point at them in the design."""
    plan = unchecked_plan(analysis, dataset, images or {})
    findings = [*plan.findings, *_of_images(plan), *_of_designs(plan)]
    # The rest presumes designs that can be trained, and would only repeat their errors in other words.
    if not has_errors(findings):
        findings += _once_each(finding for decoder in plan.decoders for finding in _of_decoder(decoder, analysis))
        findings += _once_each(_of_distances_and_effects(plan))
        findings += [*_of_noise(plan), *_of_rankings(plan), *_of_measures(plan), *_of_size(plan), *check_test(plan)]
        findings += [*check_controls(plan), *audit(plan, findings)]
    distinct = {str(finding): finding for finding in findings}.values()
    return replace(plan, findings=[_as_acknowledged(finding, analysis) for finding in distinct])


def _as_acknowledged(finding: Finding, analysis: Analysis) -> Finding:
    """An error cannot be."""
    is_acknowledged = finding.severity == "warning" and finding.code in analysis.acknowledged
    return finding.model_copy(update={"is_acknowledged": True}) if is_acknowledged else finding


def _once_each(findings: Iterable[Finding]) -> list[Finding]:
    """Many comparisons often share a problem. The first speaks for all, and points at the cells of all."""
    by_kind: dict[tuple[str, str], Finding] = {}
    for finding in findings:
        first = by_kind.setdefault((finding.code, finding.severity), finding)
        cells = {"samples": sorted({*first.samples, *finding.samples}), "folds": sorted({*first.folds, *finding.folds})}
        by_kind[finding.code, finding.severity] = first.model_copy(update=cells)
    return list(by_kind.values())


def _of_images(plan: Plan) -> Iterator[Finding]:
    regions = plan.analysis.regions
    roi_references = get_image_references(regions) if isinstance(regions, Roi) else []
    if (fault := plan.dataset.grid.orientation_fault) and regions.kind == "searchlight":
        message = f"{describe_orientation_fault(fault, 'the data')} Scores are unaffected, but the maps' coordinates "
        yield Finding(
            severity="warning",
            code="bad_orientation",
            message=f"{message}and sides are unreliable.",
            remedy=get_orientation_remedy(fault),
        )
    for reference, image in plan.source.images.items():
        image.require_same_space(plan.dataset.grid)
        if reference not in roi_references:
            remedy = "Resample the image to the data's grid, or declare that the data are in the template (data.space)."
            image.require_matching_space_code(plan.dataset, remedy)
        if not image.is_on(plan.dataset.grid):
            message = f"{image.name} has {image.grid}, and is resampled to the data by nearest neighbour."
            yield Finding(severity="note", code="resampled", message=message, remedy="It must be in the same space.")


def _of_designs(plan: Plan) -> Iterator[Finding]:
    yield from _once_each(
        finding.within(design.name)
        for design in plan.designs
        for finding in [
            *check_folds(design, plan.dataset, plan.analysis.design.accepts_shared_runs),
            *(check_training(design) if plan.decoders else []),
        ]
    )
    conditions = plan.dataset.samples["condition"].to_numpy()
    yield from other_spellings(plan.dataset, {name for design in plan.designs for name in conditions[design.samples]})


def _of_distances_and_effects(plan: Plan) -> Iterator[Finding]:
    for result in plan.sets:
        method, folds = plan.methods[result.parts[0].comparison], result.parts[0].folds
        if isinstance(method, RdmMethod):
            findings = [*check_rdms(method, folds), *_of_steps(method.design, method.steps, plan.analysis)]
        else:
            findings = list(check_manova(method, folds)) if isinstance(method, ManovaMethod) else []
        yield from (finding.within(result.name) for finding in findings)


def _of_noise(plan: Plan) -> Iterator[Finding]:
    if plan.analysis.noise_choice == "auto" and plan.noise == "identity":
        message = "There are no residuals, and too few patterns to estimate the noise from, so voxels are not whitened."
        yield Finding(severity="note", code="no_noise_estimate", message=message)


def _of_decoder(decoder: Decoder, analysis: Analysis) -> Iterator[Finding]:
    design = decoder.design
    yield from _of_models(decoder, design, "")
    if (
        analysis.design.balance == "weights"
        and np.ptp(design.train_counts, axis=1).any()
        and not analysis.model.can_weigh_classes
    ):
        yield error("no_class_weights", "This model takes no class weights.", "Balance the classes by subsampling.")
    if decoder.is_nested:
        yield from _of_nested_search(decoder)
    yield from _of_steps(design, decoder.steps, analysis)


def _of_models(decoder: Decoder, design: Design, where: str) -> Iterator[Finding]:
    for candidate in decoder.candidates:
        if obstacle := candidate.model.obstacle(design):
            yield error(
                "unsuited_model", f"{where}The model {obstacle}.", "Choose other folds, settings or another model."
            )


def _of_nested_search(decoder: Decoder) -> Iterator[Finding]:
    where, inner = "Nested cross-validation leaves out each training run in turn. ", decoder.inner_design
    if inner.train_counts.min() < (1 if inner.classes else 2):
        yield error(
            "no_nested_search",
            f"{where}That leaves {'a class without training samples' if inner.classes else 'too few samples'}.",
            "Train on more runs, or give one value for each setting.",
        )
        return
    yield from _of_models(decoder, inner, where)
    if obstacle := next(filter(None, map(decoder.criterion.obstacle, decoder.inner_designs)), None):
        yield error("no_nested_search", f"{where}{decoder.criterion.label} {obstacle}.", "Choose another measure.")


def _of_steps(design: Design, steps: Steps, analysis: Analysis) -> Iterator[Finding]:
    scaling = analysis.scaling
    on_test = ["Scaling"] * (scaling.method != "none" and scaling.fit != "train")
    on_test += ["PCA"] * bool(analysis.pca and analysis.pca.fit == "all")
    if on_test and design.test.any():
        message = f"{' and '.join(on_test)}: estimated from test samples too, though not from their classes or values."
        yield Finding(severity="note", code="fitted_on_test", message=message)
    if scaling.method != "none" and scaling.fit == "run":
        runs = steps.source.dataset.samples["run"].iloc[design.samples].value_counts()
        if runs.min() == 1:
            message = f"Run {runs.idxmin()} has one sample, of which scaling within the run would leave nothing."
            yield error("nothing_to_scale", message, "Estimate the scaling from the training samples.")
    if steps.confounds is not None and _explained(design, steps.confounds) > _CONFOUNDED:
        yield Finding(
            severity="warning",
            code="confounded",
            message=f"{format_quoted_list(analysis.confounds)} almost determines what is to be predicted.",
            remedy="Regressing it out removes the signal too. No analysis of these data can tell the two apart.",
        )


def _explained(design: Design, confounds: np.ndarray) -> float:
    labels, confounds = design.regressors - design.regressors.mean(axis=0), confounds - confounds.mean(axis=0)
    return float(((confounds @ np.linalg.lstsq(confounds, labels)[0]) ** 2).sum() / (labels**2).sum())


def _of_rankings(plan: Plan) -> Iterator[Finding]:
    n_splits = max(fold.split for design in plan.designs for fold in design.folds) + 1
    for stage in plan.analysis.selection:
        if isinstance(stage, External):
            images = [plan.source.images[reference] for reference in stage.images]
            n_volumes = sum(len(image.volumes) for image in images)
            if plan.analysis.pca:
                yield error("bad_ranking", "An image ranks voxels, and PCA leaves none.", "Use one or the other.")
            elif n_volumes not in (1, n_splits):
                yield error(
                    "bad_ranking",
                    f"The ranking has {n_volumes} volumes, but the design holds out {format_count(n_splits, 'part')}.",
                    "Give one volume for all, or one for each.",
                )


def _of_measures(plan: Plan) -> Iterator[Finding]:
    asked = [measure for measure in plan.measures if measure.asked_as in plan.analysis.measures]
    for measure in asked:
        if obstacle := _unsuited(measure, plan.analysis) or next(_undefined(measure, plan), None):
            yield error("undefined_measure", f"{measure.label} {obstacle}.", "Choose another measure.")
        elif measure.favours_large_classes and not all(s.design.has_equal_test_classes for s in plan.sets):
            yield Finding(
                severity="warning",
                code="unequal_test_classes",
                message=f"{measure.label} exceeds chance for a model that always predicts the largest class, "
                "since the test classes differ in size.",
                remedy="Use balanced accuracy.",
            )


def _unsuited(measure: Measure, analysis: Analysis) -> str | None:
    if analysis.predicts not in measure.suits:
        return f"is for {_PURPOSES[measure.suits[0]]}, not for {_PURPOSES[analysis.predicts]}"
    if measure is MODEL_FIT:  # with models, each has a measure of its own
        return "needs a model RDM"
    if measure.needs == "linear_model" and not analysis.model.is_linear:
        return "needs a linear model"
    if measure.needs == "log_odds" and not analysis.model.gives_log_odds:
        return "needs logistic regression, LDA or naive Bayes"
    if measure.needs == "selection" and (analysis.pca or not analysis.selection):
        return "needs feature selection of voxels, without PCA"
    return None


def _undefined(measure: Measure, plan: Plan) -> Iterator[str]:
    for result in plan.sets:
        design = result.design
        if measure.needs_predictions and not design.test.any():
            yield "needs test samples"
        elif obstacle := measure.obstacle(design):
            yield obstacle + f" (in “{result.name}”)" * bool(result.name)


def _of_size(plan: Plan) -> Iterator[Finding]:
    regions, n_values = plan.regions, 0
    for result in plan.sets:
        design = result.design
        n_values += len(regions.names) * len(design.prediction_folds)
        for measure in plan.measures_of(result):
            if not _unsuited(measure, plan.analysis):
                n_values += measure.n_values(design) * (regions.n_painted_voxels if measure.per_voxel else len(regions))
    if n_values > MAX_MEASURE_VALUES:
        yield error(
            "too_large",
            f"The result would hold {n_values:,} values; the limit is {MAX_MEASURE_VALUES:,}.",
            "Ask for matrices and single samples in ROIs, or for fewer measures, classes or sets.",
        )
