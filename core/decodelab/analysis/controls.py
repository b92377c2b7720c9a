"""Same-analysis controls (Görgen et al. 2018): the analysis's own folds, steps and model, on other numbers.

Each control is a made-up dataset with the real one's sample table. Its ROIs are independent draws.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from decodelab.analysis.model import Analysis
from decodelab.analysis.plan import Plan, unchecked_plan
from decodelab.analysis.scatter import scatter, some_patterns
from decodelab.datasets.dataset import Dataset
from decodelab.decoding.steps.selections import External
from decodelab.design.association import Values, means_within
from decodelab.design.design import samples_of
from decodelab.design.sample_facts import design_variances, times_in_run
from decodelab.findings import Finding, InputError, error, make_input_error
from decodelab.geometry.grid import Grid
from decodelab.io.arrays import make_image_from_array
from decodelab.phrases import noun
from decodelab.regions.rois import Roi
from decodelab.similarity.measures import MODEL_FIT

_MOST_NOISE_VOXELS = 2000
_MOST_DRAWS, _FEWEST_DRAWS = 200, 10
_SECONDS_FOR_NOISE = 2
_MOST_VALUES = 20_000_000
# A variable is spread over some voxels, as steps such as PCA need several. A trace of noise keeps them apart.
_VARIABLE_VOXELS, _VARIABLE_DRAWS, _TRACE = 8, 10, 1e-3
_DRAWS = "draws of a control"


@dataclass(frozen=True)
class Control:
    label: str
    kind: Literal["order", "column", "noise"]
    n_voxels: int
    n_draws: int
    draw: Callable[[np.random.Generator], Values]
    """(sample, voxel), of the samples that any comparison has."""

    @property
    def noun(self) -> str:
        return noun(self.label)


def can_control(plan: Plan) -> bool:
    """A distance is in the unit of the data, so that of other numbers could not stand beside it."""
    measure = plan.main_measure
    has_score = bool(measure and (plan.decoders or measure.asked_as == MODEL_FIT.name))
    return has_score and plan.dataset.info.holds == "patterns"


def check_controls(plan: Plan) -> Iterator[Finding]:
    if not plan.analysis.controls:
        return
    if not can_control(plan):
        yield error("no_controls", "Controls need patterns, and a tested model or a model RDM.", "Switch them off.")
        return
    try:
        if "order" not in [control.kind for control in _of_variables(plan)]:
            message = "There is no control of order, as nothing says when the samples were within their runs."
            yield Finding(severity="note", code="no_order", message=message, remedy="Join a table with their “onset”.")
    except InputError as refused:
        yield from refused.findings


def controls_of(plan: Plan) -> list[Control]:
    return [*_of_variables(plan), *_of_noise(plan)] if plan.analysis.controls else []


def seconds_of_controls(plan: Plan) -> float:
    return 2 * _n_noise_draws(plan) * _seconds_per_draw(plan) + 0.2 if plan.analysis.controls else 0


def plan_of_control(plan: Plan, control: Control) -> Plan:
    """Its regions are the draws."""
    rng, n_voxels = np.random.default_rng(plan.analysis.design.seed), control.n_voxels * control.n_draws
    patterns = np.zeros((len(plan.dataset.samples), control.n_draws, control.n_voxels), np.float32)
    rows = samples_of(plan.designs)
    for number in range(control.n_draws):
        patterns[rows, number] = control.draw(rng)
    grid = Grid(shape=(n_voxels, 1, 1), affine=np.eye(4).tolist())
    info = plan.dataset.info.model_copy(update={"grid": grid, "n_voxels": n_voxels, "residual_runs": []})
    images = {_DRAWS: make_image_from_array(_DRAWS, np.arange(n_voxels) // control.n_voxels + 1, grid)}
    for stage in plan.analysis.selection:
        for name in stage.images if isinstance(stage, External) else []:
            volumes = rng.random((len(plan.source.images[name].volumes), n_voxels), np.float32)
            images[name] = replace(images[_DRAWS], volumes=volumes)
    dataset = Dataset(info, patterns.reshape(len(patterns), -1), np.arange(n_voxels))
    return unchecked_plan(_on_draws(plan, control), dataset, images)


def _on_draws(plan: Plan, control: Control) -> Analysis:
    """The voxels are independent and have no residuals. Only whitening by the patterns themselves could matter."""
    analysis, is_whitened = plan.analysis, plan.noise == "patterns" and control.kind == "noise"
    changes = {"regions": Roi(kind="roi", labels=_DRAWS), "smoothing_mm": 0, "test": None, "per_fold": False}
    if analysis.similarity:
        noise = {"noise": "patterns" if is_whitened else "identity"}
        changes |= {"similarity": analysis.similarity.model_copy(update=noise), "measures": [MODEL_FIT.name]}
    else:
        scores = [measure.name for measure in plan.measures if measure.is_score]
        changes |= {"whitening": "patterns" if is_whitened else "none", "measures": scores}
    return analysis.model_copy(update=changes)


def _of_variables(plan: Plan) -> Iterator[Control]:
    rows = samples_of(plan.designs)
    if (times := times_in_run(plan.dataset, plan.columns, rows)) is not None:
        runs = np.unique(plan.source.runs[rows], return_inverse=True)[1]
        yield _of_variable("Order in the run", "order", times[:, None] - means_within(times[:, None], runs)[runs])
    for name in dict.fromkeys(plan.analysis.controls.confounds if plan.analysis.controls else []):
        values = plan.columns.variable(name, rows)
        if np.isnan(values).all():
            raise make_input_error(
                "missing_value", f"“{name}” has no value in these samples.", "Choose another control."
            )
        yield _of_variable(f"“{name}”", "column", values)


def _of_variable(label: str, kind: Literal["order", "column"], values: Values) -> Control:
    """Voxels that respond to nothing else. A missing value counts as the mean."""
    centred = np.nan_to_num(values - np.nanmean(values, axis=0))
    scaled = centred / (centred.std() or 1)
    n_voxels = max(_VARIABLE_VOXELS, min(2 * values.shape[1], _MOST_NOISE_VOXELS))

    def draw(rng: np.random.Generator) -> Values:
        response = scaled @ rng.standard_normal((scaled.shape[1], n_voxels))
        return response + _TRACE * rng.standard_normal(response.shape)

    return Control(label, kind, n_voxels, _VARIABLE_DRAWS, draw)


def _of_noise(plan: Plan) -> Iterator[Control]:
    rows, n_voxels = samples_of(plan.designs), min(plan.regions.typical_size, _MOST_NOISE_VOXELS)
    by_source = {"the design's": design_variances(plan.dataset, plan.columns, rows), "the data's": _observed(plan)}
    for source, variances in by_source.items():
        if variances is not None:
            draw = partial(_noise, np.sqrt(variances / (variances.mean() or 1)), n_voxels)
            yield Control(f"Noise with {source} variances", "noise", n_voxels, _n_noise_draws(plan), draw)


def _noise(deviations: Values, n_voxels: int, rng: np.random.Generator) -> Values:
    return deviations[:, None] * rng.standard_normal((len(deviations), n_voxels))


def _observed(plan: Plan) -> Values:
    """The scatter of each sample's class or, over several comparisons, of its condition."""
    rows, design = samples_of(plan.designs), plan.designs[0]
    if len(plan.designs) > 1:
        conditions = plan.columns.levels(plan.analysis.class_column or "condition", rows)
        design = replace(design, samples=rows, labels=conditions.codes, classes=list(conditions.categories))
    classes = np.unique(design.strata, return_inverse=True)[1]
    own = scatter(some_patterns(plan, plan.regions.used_features), design)
    variances = means_within(own[:, None], classes)[classes, 0]
    return np.where(variances > 0, variances, 1)


def _seconds_per_draw(plan: Plan) -> float:
    share = min(1, _MOST_NOISE_VOXELS / plan.regions.typical_size)
    return share * sum(method.seconds_per_region for method in plan.methods)


def _n_noise_draws(plan: Plan) -> int:
    values_per_draw = len(plan.dataset.samples) * min(plan.regions.typical_size, _MOST_NOISE_VOXELS)
    affordable = min(_SECONDS_FOR_NOISE / _seconds_per_draw(plan), _MOST_VALUES / values_per_draw)
    return int(np.clip(affordable, _FEWEST_DRAWS, _MOST_DRAWS))
