"""The method that answers each comparison of an analysis."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from decodelab.analysis.model import Analysis
from decodelab.decoding.decoder import Decoder
from decodelab.decoding.measures.base import Measure
from decodelab.decoding.method import Method
from decodelab.decoding.solver import Candidate
from decodelab.decoding.source import Source
from decodelab.decoding.steps.chain import Steps
from decodelab.decoding.steps.noise import Noise, NoiseSource, ResidualNoise, noise_for
from decodelab.design.columns import Columns
from decodelab.design.design import Design
from decodelab.findings import make_input_error
from decodelab.limits import MAX_RDM_ITEMS
from decodelab.phrases import format_quoted_list
from decodelab.similarity.effects import effects_of
from decodelab.similarity.items import Items
from decodelab.similarity.manova import ManovaMethod
from decodelab.similarity.measures import LDT, LDT_MATRIX
from decodelab.similarity.models import Table, model_distances
from decodelab.similarity.rdms import RdmMethod
from decodelab.similarity.settings import Manova, Similarity


@dataclass(frozen=True)
class MethodMaker:
    analysis: Analysis
    source: Source
    columns: Columns
    noise: NoiseSource
    _models: dict[str, NDArray[np.float64]] = field(default_factory=dict)
    """By comparison. Its relabellings come later and keep them, as a relabelled condition has no one category."""
    _of_residuals: dict[str, ResidualNoise] = field(default_factory=dict)
    """Likewise, so that they share a region's estimate."""

    def decoder(self, design: Design, candidates: list[Candidate], criterion: Measure) -> Method:
        design = design.without_unused_samples()
        return Decoder(design, self._steps(design, None), candidates, criterion, self.analysis.solver == "auto")

    def rdms(self, design: Design, settings: Similarity, measures: list[Measure]) -> Method:
        items = Items.of(design, settings.between)
        if len(items) > MAX_RDM_ITEMS:
            message = f"The RDM would have {len(items):,} rows; the limit is {MAX_RDM_ITEMS:,}."
            raise make_input_error("too_large", message, "Take the distances between conditions.")
        _require_all_classes(design)
        if design.name not in self._models:
            self._models[design.name] = model_distances(settings.models, Table(self.columns, design, items))
        models = self._models[design.name]
        wants_t, steps = LDT in measures or LDT_MATRIX in measures, self._steps(design, settings.shrinkage)
        return RdmMethod(design, steps, settings, items, models, wants_t, self.analysis.solver == "auto")

    def manova(self, design: Design, settings: Manova) -> Method:
        residuals = self.source.dataset.residuals
        assert residuals
        if residuals.regressors is None:
            raise make_input_error(
                "no_design_matrix",
                "A MANOVA needs each sample's regressor, and this dataset has residuals only.",
                "Put each run's design matrix beside them, as design_run-1.tsv with a column named after each "
                "condition. From FEAT, import the EVs and not the contrasts.",
            )
        effects = effects_of(design, self.columns, settings.factors)
        return ManovaMethod(design, self.source, residuals, effects, settings.shrinkage)

    def _steps(self, design: Design, shrinkage: float | None) -> Steps:
        analysis = self.analysis
        regressors = [self.columns.regressors(name, design.samples) for name in analysis.confounds]
        return Steps(
            self.source,
            design.samples,
            np.hstack(regressors) if regressors else None,
            analysis.remove,
            self._noise(design, shrinkage),
            analysis.scaling,
            analysis.pca,
            analysis.selection,
        )

    def _noise(self, design: Design, shrinkage: float | None) -> Noise | None:
        noise = noise_for(self.noise, self.source, design, shrinkage)
        return self._of_residuals.setdefault(design.name, noise) if isinstance(noise, ResidualNoise) else noise


def _require_all_classes(design: Design) -> None:
    if absent := [name for label, name in enumerate(design.classes) if label not in design.labels]:
        message = f"No sample of {format_quoted_list(absent)} is left."
        raise make_input_error("class_not_trained", message, "Remove the condition, or use more of the samples.")
