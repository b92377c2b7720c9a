"""A paper's methods paragraph, from the plan that ran. Users' words stand in quotes, and other numbers do not."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from decodelab.analysis import wording
from decodelab.analysis.catalogue import MEASURES
from decodelab.analysis.controls import Control
from decodelab.analysis.plan import Plan
from decodelab.decoding.steps.selection import Selection
from decodelab.decoding.steps.selections import External
from decodelab.inference.settings import Permutation
from decodelab.io.options import Estimation
from decodelab.io.source import DataPaths
from decodelab.phrases import capitalised, format_count, format_list, format_quoted_list
from decodelab.regions.definitions import Definition, MaskRoi, SphereRoi, TopRoi
from decodelab.regions.rois import NamedRegions, Roi
from decodelab.regions.searchlight import Searchlight
from decodelab.results.significance import correction_sentence
from decodelab.similarity.settings import Similarity

type Sentences = Iterator[str]

_ESTIMATED = {
    "glm_run": "by a GLM of each run with a regressor for each condition",
    "glm_trial": "by a GLM of each run with a regressor for each trial",
    "glm_separate": "by a GLM for each trial against the others (Mumford et al. 2012)",
    "volume": "as the volume {delay:g} s after each onset",
    "window": "as the mean of the volumes {window}, from {delay:g} s after each onset",
}
_UNITS = {"percent": "in percent of each voxel's mean", "z": "z-scored within runs", "raw": "in their own unit"}
_ORIGINS = {"unsaid": "", "independent": ", independently of the tested data", "same_data": ", using the tested data"}
_FITTED_ON = {"train": "each fold's training samples", "all": "all samples", "run": "each run"}
_REMOVED = {"sample_mean": "Each sample's mean over voxels", "common_pattern": "The training samples' mean pattern"}
_MODELS_CITED = {"svm": "Cortes and Vapnik 1995"} | dict.fromkeys(["svr", "nu_svr"], "Smola and Schölkopf 2004")
_BY_FOLD = dict.fromkeys(["auc", "pairwise_accuracy", "signed_decision_values", "fisher_z"], "")
_BY_FOLD["correlation"] = " through Fisher's z"
_PURPOSES = {
    "interpretation": "Scores served to detect information, and not as effect sizes (Hebart and Baker 2018).",
    "prediction": "The aim was prediction, and not to identify what the model relies on.",
}


def methods_of(plan: Plan, data: DataPaths | None, controls: list[Control]) -> list[str]:
    analysis = plan.analysis
    sentences = list(_data(plan, data))
    if plan.dataset.info.holds == "patterns":
        sentences += [*_regions(plan), *_steps(plan)]
    if analysis.similarity:
        sentences += _distances(plan, analysis.similarity)
    elif analysis.manova:
        sentences.append(
            f"A cross-validated MANOVA (Allefeld and Haynes 2014) measured {wording.effects(plan, analysis.manova)}, "
            f"and was {wording.testing(plan)}. The noise covariance was {wording.noise_estimate(plan)}."
        )
    else:
        sentences += _model(plan)
    return [*sentences, *_measures(plan), *_test(plan), *_controls(controls)]


def _data(plan: Plan, data: DataPaths | None) -> Sentences:
    info, space = plan.dataset.info, plan.dataset.space
    rows = plan.used_samples
    runs = format_count(plan.dataset.samples["run"].iloc[rows].nunique(), "run")
    if info.simulated:
        yield "The data were simulated."
    if info.holds == "distances":
        yield f"The data were RDMs that had been computed elsewhere, from {runs}."
        return
    what = format_count(len(rows), "t map" if data and data.values == "t" else "pattern")
    size = f"{info.n_voxels:,} features"
    if info.grid.kind != "features" and info.source != "Arrays":
        size = f"{info.n_voxels:,} voxels of {' × '.join(f'{mm:.3g}' for mm in info.grid.voxel_mm)} mm"
        size += f" in the space of “{space.template}”" if space and not space.has_warp else ""
    yield f"The analysis used {what} from {runs} ({info.source}), each with {size}."
    if data and info.source.startswith("Time series"):
        yield _estimation(data.estimation)
    if any(finding.code == "non_steady_state" for finding in info.findings):
        yield "Each non-steady-state volume that fMRIPrep had flagged was modelled by a regressor of its own."
    for reason, count in Counter(info.excluded.values()).items():
        yield f"{format_count(count, 'sample')} {'was' if count == 1 else 'were'} excluded (“{reason}”)."
    for column, values in plan.analysis.design.only.items():
        yield f"Only samples with the “{column}” {format_quoted_list(values, 30)} were used."


def _estimation(settings: Estimation) -> str:
    window = f"over {settings.window_seconds:g} s" if settings.window_seconds else "over each trial's duration"
    how = _ESTIMATED[settings.method].format(delay=settings.delay_seconds, window=window)
    drift = {"cosine": f"a high-pass filter of {settings.cutoff_seconds:g} s", "linear": "linear detrending"}
    parts = [
        settings.is_glm and "SPM's canonical HRF" + " and its temporal derivative" * settings.derivative,
        settings.is_glm and settings.noise == "ar1" and "an AR(1) noise model",
        drift.get(settings.drift),
        bool(settings.confounds)
        and f"{format_quoted_list(settings.confounds, 30)} regressed out wherever a run had such a file",
        bool(settings.shift_seconds) and f"onsets shifted by {settings.shift_seconds:g} s",
    ]
    used = format_list(filter(None, parts))
    return f"They were estimated from the time series, {_UNITS[settings.unit]}, {how}{f', with {used}' * bool(used)}."


def _regions(plan: Plan) -> Sentences:
    settings, regions = plan.analysis.regions, plan.regions
    if isinstance(settings, Searchlight):
        shape = (
            "those less than" if settings.shape == "sphere" else "a cube of those that along each axis are less than"
        )
        around = f"voxels of “{plan.source.images[str(settings.centres)].name}”" if settings.centres else "voxels"
        size = format_count(regions.typical_size, "voxel")
        yield (
            f"A searchlight (Kriegeskorte et al. 2006) was centred on each of {len(regions):,} {around}, and held "
            f"{shape} {settings.radius:g} {settings.unit} from its centre (up to {size})."
        )
    elif isinstance(settings, Roi):
        sources = [f"the labels of “{plan.source.images[str(settings.labels)].name}”"] if settings.labels else []
        sources += [_definition(plan, roi) for roi in settings.rois]
        is_warped = settings.space == "template" and plan.dataset.space and plan.dataset.space.has_warp
        warped = ", and brought from the template to the data by nearest neighbour" * bool(is_warped)
        yield f"ROIs were defined as {format_list(sources, 12)}{_ORIGINS[settings.origin]}{warped}."
        if not isinstance(regions, NamedRegions):
            yield f"The features were the means of {format_count(regions.typical_size, 'ROI')}."
        elif len(regions) <= 12:
            sizes = (f"“{name}” ({len(own):,} voxels)" for name, own in zip(regions.names, regions.voxels, strict=True))
            yield f"The {'ROI that was' if len(regions) == 1 else 'ROIs that were'} analysed: {format_list(sizes, 12)}."
        else:
            median = np.median([*map(len, regions.voxels)])
            yield f"Each of {len(regions):,} ROIs was analysed by itself; their median size was {median:,.0f} voxels."
    else:
        yield "All voxels were analysed together."


def _definition(plan: Plan, roi: Definition) -> str:
    if isinstance(roi, SphereRoi):
        return f"a sphere of radius {roi.radius_mm:g} mm at ({', '.join(f'{mm:g}' for mm in roi.centre_mm)}) mm"
    if isinstance(roi, MaskRoi | TopRoi):
        image = f"“{plan.source.images[str(roi.image)].name}”"
        if isinstance(roi, MaskRoi):
            return f"the mask {image}"
        return f"the {roi.count:,} highest voxels of {image}" + f" within {format_quoted_list(roi.within)}" * bool(
            roi.within
        )
    return f"the union of {format_quoted_list(roi.of)}"


def _steps(plan: Plan) -> Sentences:
    analysis, scaling = plan.analysis, plan.analysis.scaling
    if analysis.manova:
        return
    if analysis.smoothing_mm:
        yield f"Patterns were smoothed within the mask by a Gaussian of {analysis.smoothing_mm:g} mm FWHM."
    if analysis.confounds:
        yield (
            f"The linear effect of {format_quoted_list(analysis.confounds, 30)} was "
            "estimated in each fold's training samples "
            "and regressed out of every voxel (Snoek et al. 2019)."
        )
    if analysis.remove in _REMOVED:
        yield f"{_REMOVED[analysis.remove]} was removed."
    if plan.decoders and plan.noise != "identity":
        yield f"Patterns were whitened by the noise covariance, {wording.noise_estimate(plan)}."
    clipped = f", and clipped to between {scaling.clip[0]:g} and {scaling.clip[1]:g}" if scaling.clip else ""
    if scaling.method != "none":
        yield f"Voxels were {wording.SCALED[scaling.method]} with parameters from {_FITTED_ON[scaling.fit]}{clipped}."
    elif plan.decoders or clipped:
        yield f"Voxels were not scaled{clipped}."
    if pca := analysis.pca:
        kept = f"those that each explained more than {100 * (pca.min_variance or 0):g}% of the variance"
        if pca.components:
            kept = wording.amount(pca.components) + " of the number of voxels" * (pca.components < 1)
        yield f"They were replaced by principal components of {_FITTED_ON[pca.fit]}, keeping {kept}."
    yield from (_selection(plan, stage) for stage in analysis.selection)


def _selection(plan: Plan, stage: Selection) -> str:
    sizes = format_list(map(wording.amount, stage.keep), 12, "or")
    if isinstance(stage, External):
        images = format_quoted_list(plan.source.images[name].name for name in stage.images)
        return f"The features were ranked by {images}{_ORIGINS[stage.origin]}, and the highest {sizes} kept."
    cited = " (Guyon et al. 2002)" * (stage.method == "rfe")
    return f"In each fold's training samples, {stage.wording()}{cited} kept {sizes} of the features."


def _model(plan: Plan) -> Sentences:
    decoder, settings = plan.decoders[0], plan.analysis.design
    model = wording.model_phrase(decoder.candidates[0])
    cited = [_MODELS_CITED.get(plan.analysis.model.kind)]
    cited.append("scikit-learn, Pedregosa et al. 2011" if decoder.path is decoder.solver.general_path else None)
    if citations := "; ".join(filter(None, cited)):
        model = f"{model[:-1]}; {citations})" if model.endswith(")") else f"{model} ({citations})"
    votes = ", one against one" * (len(decoder.design.classes) > 2 and plan.analysis.model.fits_pairs)
    yield f"{capitalised(model)} learnt to {wording.goal(plan)}{votes}."
    for entry in plan.analysis.classes or []:
        if entry.conditions != [entry.name]:
            yield f"The class “{entry.name}” was made of {format_quoted_list(entry.conditions, 30)}."
    yield f"It was {wording.testing(plan)}{_n_folds(plan)}."
    if settings.balance == "weights" and any(np.ptp(each.train_counts, axis=1).any() for each in plan.designs):
        yield "Classes were weighted inversely to their numbers of training samples."
    if any(finding.code == "run_on_both_sides" for finding in plan.findings):
        yield "Samples of one run occurred in both training and testing."
    if decoder.is_nested:
        yield f"In each fold, cross-validation nested in the training samples chose {wording.searched(decoder)}."
    for name, values in plan.analysis.tuning.items():
        yield f"The values of {name} that were tried: {format_list((f'{value:g}' for value in values), 30)}."


def _n_folds(plan: Plan) -> str:
    design = plan.sets[0].design
    return f" ({format_count(design.n_folds, 'fold')})" * bool(design.test.any() and plan.analysis.design.table is None)


def _distances(plan: Plan, settings: Similarity) -> Sentences:
    between = wording.items(plan, settings)
    if settings.distance == "given":
        yield f"The distances between {between} were averaged over runs."
    else:
        cited = " (Walther et al. 2016)" * (settings.distance == "crossnobis")
        yield (
            f"The {wording.DISTANCES[settings.distance]} distance{cited} was taken between {between}"
            + (
                f", comparing {wording.sides(plan)}{_n_folds(plan)}."
                if plan.designs[0].test.any()
                else " over all runs."
            )
        )
    if plan.noise != "identity":
        yield f"The noise covariance was {wording.noise_estimate(plan)}."
    elif settings.is_whitened:
        yield "Voxels were not whitened."
    if settings.models:
        yield f"The RDM (Kriegeskorte et al. 2008) was {wording.model_comparison(settings)}."


def _measures(plan: Plan) -> Sentences:
    design = plan.sets[0].design
    for measure in (MEASURES[name] for name in plan.analysis.measures):
        if measure.is_score and measure.chance and plan.decoders:
            how = "computed over the test samples of all folds together"
            if measure.name in _BY_FOLD:
                how = f"computed in each fold and then averaged{_BY_FOLD[measure.name]}"
            yield f"{measure.label} was {how}; chance is {measure.format(measure.chance(design) or 0)}."
        elif measure.name == "pattern":
            yield "The model's weights were turned into activation patterns (Haufe et al. 2014)."
    if not plan.decoders:
        yield f"This gave {format_list(MEASURES[name].noun for name in plan.analysis.measures)}."
    elif plan.main_measure:
        yield _PURPOSES[plan.analysis.purpose]


def _test(plan: Plan) -> Sentences:
    test, regions = plan.analysis.test, "ROIs" if plan.regions.names else "voxels"
    if isinstance(test, Permutation):
        redone = ", and redid all that depends on them (Valente et al. 2021)" * bool(plan.decoders)
        yield f"A one-sided permutation test exchanged {wording.exchanges(plan)}{redone}."
        if all(len(each.shuffles) == each.shuffles.n_possible for own in plan.permuters for each in own):
            yield "These were all the distinct labellings."
        correction = plan.correction_of(test)
        if len(plan.regions) > 1:
            yield correction_sentence(correction, test.alpha, test.cluster_p, regions)
    elif test:
        yield f"Accuracy was tested by a {test.noun}."
        if len(plan.regions) > 1:
            yield correction_sentence(test.correction, test.alpha, 0, regions)


def _controls(controls: list[Control]) -> Sentences:
    if controls:
        labels = format_list((control.noun for control in controls), 30)
        yield f"As controls, the same analysis was run on {labels} (Görgen et al. 2018)."
