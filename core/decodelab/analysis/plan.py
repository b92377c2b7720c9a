"""An analysis applied to a dataset: its designs, regions and measures. Making one computes nothing."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from decodelab.analysis import measuring, tuning
from decodelab.analysis.methods import MethodMaker
from decodelab.analysis.model import Analysis
from decodelab.analysis.permuting import Permuter, PermuterMaker
from decodelab.analysis.sets import ResultSet, result_sets
from decodelab.datasets.dataset import Dataset
from decodelab.decoding.decoder import Decoder
from decodelab.decoding.measures.base import Measure
from decodelab.decoding.measures.counts import ACCURACIES
from decodelab.decoding.method import Method
from decodelab.decoding.source import Source
from decodelab.decoding.steps.noise import NoiseSource, choose_noise
from decodelab.design.building import DesignBuilder
from decodelab.design.columns import Columns
from decodelab.design.design import Design
from decodelab.findings import Finding, make_input_error
from decodelab.inference import counts
from decodelab.inference.corrections import chosen_correction
from decodelab.inference.settings import Correction, Permutation
from decodelab.io.input_images import InputImages
from decodelab.regions.base import Regions
from decodelab.regions.from_template import in_data_space
from decodelab.regions.rois import Roi, RoiMeans, WholeBrain, named_rois, whole_brain
from decodelab.regions.searchlight import Searchlight, Spheres


@dataclass(frozen=True)
class Plan:
    analysis: Analysis
    """With the default measure filled in."""
    source: Source
    columns: Columns
    placed_regions: Searchlight | Roi | WholeBrain
    """The settings of the regions, with their positions in the space of the data."""
    designs: list[Design]
    """One for each comparison."""
    methods: list[Method]
    """Likewise. A decoder's design lacks the samples that no fold uses."""
    noise: NoiseSource
    sets: list[ResultSet]
    measures: list[Measure]
    permuters: list[list[Permuter]]
    """For each comparison; empty without a permutation test."""
    findings: list[Finding]

    @property
    def dataset(self) -> Dataset:
        return self.source.dataset

    @property
    def regions(self) -> Regions:
        return self.source.regions

    @property
    def decoders(self) -> list[Decoder]:
        return [method for method in self.methods if isinstance(method, Decoder)]

    @property
    def used_samples(self) -> NDArray[np.intp]:
        """The rows of the dataset that some fold trains on or tests."""
        return np.unique(np.concatenate([design.samples[design.is_used] for design in self.designs]))

    @property
    def main_measure(self) -> Measure | None:
        """None if nothing is tested."""
        return next((measure for measure in self.measures if measure.is_score), None)

    @property
    def chance(self) -> float | None:
        """Of the main measure in the first set."""
        measure = self.main_measure
        return measure.chance(self.sets[0].design) if measure and measure.chance else None

    def measures_of(self, result: ResultSet) -> list[Measure]:
        """Only single numbers can be averaged over comparisons."""
        return [measure for measure in self.measures if not (result.is_mean and measure.cells)]

    def permuter_of(self, result: ResultSet, measure: Measure) -> Permuter | None:
        """The mean of several comparisons has none: they share samples, and no one relabelling serves them all."""
        own = [] if result.is_mean else self.permuters[result.parts[0].comparison]
        return next((permuter for permuter in own if measure in permuter.measures), None)

    def correction_of(self, test: Permutation) -> Correction:
        return chosen_correction(test.correction, "tfce", has_neighbours=not self.regions.names)

    def has_test_of_counts(self, result: ResultSet, measure: Measure) -> bool:
        test = self.analysis.test
        if not test or isinstance(test, Permutation) or result.is_mean:
            return False
        return measure.name in ACCURACIES and not counts.obstacle(test.kind, result.design)

    @cached_property
    def seconds_per_region(self) -> float:
        seconds = sum(method.seconds_per_region for method in self.methods)
        seconds += sum(permuter.seconds_per_region for own in self.permuters for permuter in own)
        for result in self.sets:
            if any(measure.per_voxel for measure in self.measures_of(result)):
                decoder, design = self.decoders[result.parts[0].comparison], result.design
                share = design.n_folds / decoder.solver.n_folds * (1 + self.analysis.per_fold)
                seconds += share * decoder.solver.general_path.seconds_per_region()
        return seconds

    @property
    def core_seconds(self) -> float:
        return len(self.regions) * self.seconds_per_region


def unchecked_plan(analysis: Analysis, dataset: Dataset, images: InputImages) -> Plan:
    """Its findings are only those that came up on the way."""
    _require_matching_data(analysis, dataset)
    columns = Columns(dataset, analysis.columns)
    builder = DesignBuilder(dataset, columns, analysis.design)
    designs = builder.build(analysis.comparisons)
    has_scores = bool(analysis.similarity or analysis.manova or designs[0].test.any())
    sets = result_sets(designs, columns, analysis.design.generalise_over, has_scores=has_scores)
    placed = analysis.regions
    if isinstance(placed, Roi):
        placed, images = in_data_space(placed, images, dataset)
    source = Source(dataset, _regions(placed, analysis, dataset, images), images, analysis.smoothing_mm)
    maker = MethodMaker(analysis, source, columns, choose_noise(analysis.noise_choice, source, designs))

    if analysis.similarity:
        asked, measures = measuring.of_similarity(analysis.measures, analysis.similarity, source.regions, sets)
        method_for = partial(maker.rdms, settings=analysis.similarity, measures=asked)
    elif analysis.manova:
        asked, measures = measuring.of_manova(analysis.measures, analysis.manova)
        method_for = partial(maker.manova, settings=analysis.manova)
    else:
        candidates = tuning.candidates(analysis.model, analysis.tuning, analysis.selection)
        asked = measuring.asked_measures(analysis.measures, sets)
        measures = [*asked, *measuring.accompanying(analysis, asked, candidates, source.regions, sets)]
        method_for = partial(maker.decoder, candidates=candidates, criterion=measuring.criterion(asked, sets))
    methods = [method_for(design) for design in designs]
    permuters: list[list[Permuter]] = [[] for _ in designs]
    if isinstance(analysis.test, Permutation):
        permuting = PermuterMaker(analysis.test, analysis.design, builder, columns, method_for)
        permuters = [list(permuting.for_comparison(*each, measures)) for each in zip(designs, methods, strict=True)]
    return Plan(
        analysis=analysis.model_copy(update={"measures": [measure.name for measure in asked]}),
        source=source,
        columns=columns,
        placed_regions=placed,
        designs=designs,
        methods=methods,
        noise=maker.noise,
        sets=sets,
        measures=measures,
        permuters=permuters,
        findings=[*builder.findings, *source.regions.findings],
    )


def _require_matching_data(analysis: Analysis, dataset: Dataset) -> None:
    if dataset.info.holds == "maps":
        raise make_input_error(
            "no_patterns", "This dataset holds maps of results, and no patterns.", "Start a group test."
        )
    takes_distances = bool(analysis.similarity and analysis.similarity.distance == "given")
    if dataset.info.holds == "distances" and not takes_distances:
        remedy = "Ask how alike the conditions are, with the distance as in the uploaded RDMs (distance: given)."
        raise make_input_error("no_patterns", "This dataset holds RDMs, and no patterns.", remedy)
    if takes_distances and dataset.info.holds != "distances":
        raise make_input_error("bad_setting", "This dataset holds patterns, and no RDMs.", "Choose another distance.")
    changes_patterns = analysis.confounds or analysis.remove != "nothing" or analysis.scaling.clip
    if takes_distances and (changes_patterns or analysis.scaling.method != "none"):
        raise make_input_error(
            "bad_setting", "Uploaded RDMs have no patterns to scale or correct.", "Remove those steps."
        )


def _regions(
    settings: Searchlight | Roi | WholeBrain, analysis: Analysis, dataset: Dataset, images: InputImages
) -> Regions:
    if dataset.grid.kind == "features" and (settings.kind != "wholebrain" or analysis.smoothing_mm):
        remedy = "Analyse them as one region (whole brain), without smoothing."
        raise make_input_error(
            "no_geometry", "These patterns have no geometry, so nothing says which voxels are neighbours.", remedy
        )
    if isinstance(settings, Searchlight):
        return Spheres(dataset, settings, images[str(settings.centres)] if settings.centres else None)
    if isinstance(settings, Roi):
        rois = named_rois(dataset, settings, images)
        return RoiMeans(rois) if settings.features == "means" else rois
    return whole_brain(dataset)
