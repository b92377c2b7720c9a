"""Measures of the regions and of the fitted models, rather than of predictions."""

import numpy as np

from decodelab.decoding.fits import Fits
from decodelab.decoding.measures.base import Cells, Measure, Values, fold_numbers
from decodelab.decoding.predictions import Predictions
from decodelab.decoding.solver import Candidate
from decodelab.design.design import Design


def _fits(predictions: Predictions) -> Fits:
    assert predictions.fits
    return predictions.fits


def _outputs(design: Design) -> Cells:
    pairs = [f"{design.classes[first]} vs {design.classes[second]}" for first, second in design.pairs]
    return {"model": pairs or [design.target]}


def _mean_activation(predictions: Predictions) -> Values:
    design = predictions.design
    members = (design.strata[:, None] == np.arange(len(design.classes) or 1)) & design.is_used[:, None]
    return _fits(predictions).sample_means @ (members / members.sum(axis=0))


def chosen_settings(candidates: list[Candidate]) -> Measure:
    names = list(candidates[0].choices)
    values = np.array([list(candidate.choices.values()) for candidate in candidates])
    return Measure(
        "chosen",
        "Chosen settings",
        "What nested cross-validation chose in each fold, from its training samples alone.",
        lambda predictions: values[_fits(predictions).choices].reshape(len(predictions.decisions), -1),
        unit="",
        predicts=None,
        cells=lambda design: {
            "setting": np.tile(names, design.n_folds),
            "fold": fold_numbers(design).repeat(len(names)),
        },
        plot="table",
        needs="nothing",
    )


N_VOXELS = Measure(
    "n_voxels",
    "Number of voxels",
    "The size of each region. Spheres are smaller at the edge of the mask.",
    lambda outcome: outcome.block.sizes,
    unit="",
    predicts=None,
    needs="regions",
)
MEAN_ACTIVATION = Measure(
    "mean_activation",
    "Mean activation",
    "The ordinary mean over a region's voxels, in the unit of the data. A difference here can be what is decoded.",
    _mean_activation,
    unit="",
    predicts=None,
    cells=lambda design: {"class": design.classes or ["all samples"]},
    needs="nothing",
)
PATTERN = Measure(
    "pattern",
    "Activation pattern",
    "How each voxel follows the model's output (Haufe et al. 2014). This, not the weights, shows where the signal is.",
    lambda predictions: _fits(predictions).weights_and_patterns[1],
    unit="",
    predicts=None,
    cells=_outputs,
    per_voxel=True,
    needs="linear_model",
)
WEIGHTS = Measure(
    "weights",
    "Weights",
    "What the model multiplies each scaled voxel by. Not activation: a voxel may get weight only to cancel noise.",
    lambda predictions: _fits(predictions).weights_and_patterns[0],
    unit="",
    predicts=None,
    cells=_outputs,
    per_voxel=True,
    needs="linear_model",
)
SELECTION_FREQUENCY = Measure(
    "selection_frequency",
    "Selection frequency",
    "The share of folds in which feature selection kept each voxel.",
    lambda predictions: 100 * _fits(predictions).share_kept,
    predicts=None,
    cells=lambda _design: {"model": ["all"]},
    per_voxel=True,
    needs="selection",
)
