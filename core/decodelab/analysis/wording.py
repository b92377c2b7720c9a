"""An analysis in plain words."""

from decodelab.analysis.catalogue import MEASURES
from decodelab.analysis.model import Analysis
from decodelab.analysis.plan import Plan
from decodelab.decoding.decoder import Decoder
from decodelab.decoding.solver import Candidate
from decodelab.design.contexts import context_names
from decodelab.design.settings import DesignSettings
from decodelab.inference.settings import Permutation
from decodelab.phrases import capitalised, format_count, format_list, format_quoted_list
from decodelab.regions.rois import Roi
from decodelab.regions.searchlight import Searchlight
from decodelab.similarity.comparison import COMPARISON_LABELS
from decodelab.similarity.models import model_names
from decodelab.similarity.settings import Manova, Similarity

SCALED = {"z": "z-scored", "minmax": "min-max scaled", "minmax_global": "jointly min-max scaled", "mean": "centred"}
DISTANCES = {
    "crossnobis": "crossnobis",
    "correlation": "correlation",
    "spearman": "Spearman correlation",
    "cosine": "cosine",
    "euclidean": "squared Euclidean",
    "mahalanobis": "squared Mahalanobis",
}
_REMOVED = {"sample_mean": "removing each sample's mean", "common_pattern": "removing the common pattern"}


def title(plan: Plan) -> str:
    analysis, classes = plan.analysis, plan.designs[0].classes
    what = " vs ".join(classes) if len(classes) <= 3 else f"{len(classes)} classes"
    if analysis.target:
        what = f"Predicting {format_list(analysis.target, 3)}"
    elif len(plan.designs) > 1:
        what = f"{len(plan.designs)} comparisons"
    if analysis.similarity or analysis.manova:
        what = f"{'Similarity' if analysis.similarity else 'MANOVA'} of {what.replace(' vs ', ', ')}"
        what = what.replace(" classes", " conditions") if len(classes) > 3 else what
    design = analysis.design
    across = f"over {design.generalise_over}" if design.generalise_over else "across contexts" * design.crosses_contexts
    across = across or "across subjects" * (analysis.subjects == "together")
    regions = analysis.regions
    if regions.kind == "searchlight":
        where = f"searchlight of radius {regions.radius:g}" + " mm" * (regions.unit == "mm")
    else:
        where = "ROIs" if regions.kind == "roi" else "whole brain"
    return ", ".join(filter(None, [what[:150], across[:80], "" if plan.dataset.info.holds == "distances" else where]))


def describe(plan: Plan) -> str:
    """What is learnt where, how it is tested, and what a nested search chooses."""
    analysis = plan.analysis
    asked = format_list((MEASURES[name].noun for name in analysis.measures), 12)
    source = f"from the {_features(plan)}" + (
        f", after {format_list(steps, 12)}" if (steps := _steps(analysis)) else ""
    )
    if analysis.similarity:
        text = f"{_distances(plan, analysis.similarity, source)}, giving {asked}.{_fits(analysis.similarity)}"
    elif analysis.manova:
        text = f"A cross-validated MANOVA measures {effects(plan, analysis.manova)}, {source}. "
        text += f"It is {testing(plan)}, giving {asked}."
    else:
        model = model_phrase(plan.decoders[0].candidates[0])
        text = f"{capitalised(model)} learns to {goal(plan)}, {source}. It is {testing(plan)}, giving {asked}."
        text += _search(plan)
    return " ".join(filter(None, [text, describe_noise(plan), _test(plan)]))


def _test(plan: Plan) -> str:
    test = plan.analysis.test
    if not isinstance(test, Permutation):
        return f"Accuracy gets a {test.noun}." if test else ""
    return f"A permutation test exchanges {exchanges(plan)}." * bool(plan.permuters[0])


def exchanges(plan: Plan) -> str:
    ways = (f"{permuter.wording} in {format_count(len(permuter.shuffles), 'way')}" for permuter in plan.permuters[0])
    return f"{format_list(ways)}, the true one included"


def describe_noise(plan: Plan) -> str:
    """Empty where no estimate was asked for."""
    if plan.noise == "identity":
        return "The noise could not be estimated, so voxels are not whitened." * (plan.analysis.noise_choice == "auto")
    return f"The noise covariance is {noise_estimate(plan)}."


def noise_estimate(plan: Plan) -> str:
    settings = plan.analysis.similarity or plan.analysis.manova
    shrinkage = settings and settings.shrinkage
    shrunk = "" if shrinkage == 0 else " and shrunk" + (f" by {shrinkage:g}" if shrinkage else "")
    source = (
        "the GLM's residuals" if plan.noise == "residuals" else "the patterns' scatter in each fold's training runs"
    )
    return f"estimated from {source}{shrunk}"


def effects(plan: Plan, settings: Manova) -> str:
    which = (
        f"each effect of {format_quoted_list(settings.factors)} in" if settings.factors else "the difference between"
    )
    return f"{which} {_compared(plan)}"


def items(plan: Plan, settings: Similarity) -> str:
    return "the samples of " * (settings.between == "samples") + _compared(plan)


def _compared(plan: Plan) -> str:
    if not plan.analysis.classes:
        return f"the conditions of {format_quoted_list(design.name for design in plan.designs)}"
    return "each pair of " * bool(plan.analysis.sets) + format_quoted_list(
        entry.name for entry in plan.analysis.classes
    )


def _distances(plan: Plan, settings: Similarity, source: str) -> str:
    between = items(plan, settings)
    if settings.distance == "given":
        return f"The uploaded distances between {between} are averaged over sessions"
    text = f"The {DISTANCES[settings.distance]} distance is taken between {between}, {source}. "
    if not plan.designs[0].test.any():
        return text + "No run is held out"
    return text + f"It compares {sides(plan)}"


def sides(plan: Plan) -> str:
    design = plan.analysis.design
    contexts = " and ".join(f"“{name}”" for name in context_names(design))
    what = f"patterns of {contexts}" if design.crosses_contexts else "training and test patterns"
    return f"{what}, {_held_out(design) if design.table is None else 'in an edited design'}"


def _fits(settings: Similarity) -> str:
    if not settings.models:
        return ""
    return f" The distances are {model_comparison(settings)}."


def model_comparison(settings: Similarity) -> str:
    by = COMPARISON_LABELS[settings.comparison].replace("Cosine", "cosine").replace("Regression", "regression")
    return f"compared with {format_quoted_list(model_names(settings.models))} by {by}"


def model_phrase(candidate: Candidate) -> str:
    model = candidate.model
    fixed = {name: getattr(model, name) for name in model.parameters if name not in candidate.choices}
    shown = ", ".join(f"{name} = {value:g}" for name, value in fixed.items() if value is not None)
    return model.wording() + f" ({shown})" * bool(shown)


def goal(plan: Plan) -> str:
    analysis = plan.analysis
    if analysis.target:
        return f"predict {format_quoted_list(analysis.target)}"
    if analysis.classes:
        classes = format_quoted_list(entry.name for entry in analysis.classes)
        return f"tell {'each pair of ' * bool(analysis.sets)}{classes} apart"
    return f"tell the classes apart in {format_quoted_list(design.name for design in plan.designs)}"


def _features(plan: Plan) -> str:
    regions, n_regions = plan.analysis.regions, len(plan.regions)
    scaled = SCALED.get("none" if plan.analysis.manova else plan.analysis.scaling.method, "unscaled")
    if isinstance(regions, Searchlight):
        size = f"{regions.shape} of radius {regions.radius:g} {regions.unit}"
        return f"{scaled} voxels in a {size} around each of {n_regions:,} centres"
    if not isinstance(regions, Roi):
        return f"{scaled} voxels of the whole mask"
    image = f" of {plan.source.images[str(regions.labels)].name}" if regions.labels and not regions.rois else ""
    if regions.features == "means":
        return f"{scaled} means of {format_count(plan.regions.typical_size, 'ROI')}{image}"
    return f"{scaled} voxels in {'each of ' * (n_regions > 1)}{format_count(n_regions, 'ROI')}{image}"


def _steps(analysis: Analysis) -> list[str]:
    clip = analysis.scaling.clip
    steps = [
        analysis.smoothing_mm and f"smoothing by {analysis.smoothing_mm:g} mm",
        analysis.confounds and f"regressing out {format_quoted_list(analysis.confounds)}",
        _REMOVED.get(analysis.remove),
        clip and f"clipping to between {clip[0]:g} and {clip[1]:g}",
        analysis.pca and "PCA",
        *(
            stage.wording() + f" (keeping {amount(stage.keep[0])})" * (len(stage.keep) == 1)
            for stage in analysis.selection
        ),
    ]
    return [step for step in steps if isinstance(step, str)]


def amount(size: float) -> str:
    return f"{size:,.0f}" if size >= 1 else f"{100 * size:g}%"


def testing(plan: Plan) -> str:
    design, settings = plan.designs[0], plan.analysis.design
    if not design.test.any():
        return "trained on all samples and not tested"
    if settings.table is not None:
        text = f"tested in the {format_count(sum(each.n_folds for each in plan.designs), 'fold')} of an edited design"
    elif settings.crosses_contexts:
        first, second = context_names(settings)
        both = ", and the other way round" * settings.both_directions
        text = f"trained on “{first}” and tested on “{second}”{both}, {_held_out(settings)}"
    else:
        text = f"tested {_held_out(settings)}"
    if settings.generalise_over:
        text += f", from each level of “{settings.generalise_over}” to each"
    if settings.balance == "subsample":
        within = f" within “{settings.balance_within}”" * bool(settings.balance_within)
        text += f", with {format_count(settings.subsamples, 'subsample')} balanced{within}"
    return text


def _held_out(settings: DesignSettings) -> str:
    group = settings.group
    return {
        "leave_one_run_out": f"with each {group} held out in turn",
        "leave_k_runs_out": f"with every {format_count(settings.k, group)} held out in turn",
        "odd_even": f"with the odd and the even {group}s held out in turn",
        "last_run": f"with the last {group} held out",
        "stratified": f"in {settings.repeats} × {settings.n_folds} stratified folds of whole {group}s",
        "blocks": (
            f"in {settings.n_folds} blocks held out in turn, past a gap of {format_count(settings.gap, 'sample')}"
        ),
        "none": "with no run held out",
    }[settings.folds]


def _search(plan: Plan) -> str:
    decoder = plan.decoders[0]
    return f" In each fold, nested cross-validation chooses {searched(decoder)}." if decoder.is_nested else ""


def searched(decoder: Decoder) -> str:
    names = dict.fromkeys(
        "how many voxels to keep" if name.startswith("keep") else name for name in decoder.candidates[0].choices
    )
    return f"{format_list(names)} among {len(decoder.candidates)} settings, by {decoder.criterion.noun}"
