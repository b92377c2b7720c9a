"""Which measures an analysis computes."""

from decodelab.analysis.catalogue import MEASURES
from decodelab.analysis.model import Analysis
from decodelab.analysis.sets import ResultSet
from decodelab.decoding.measures import counts, of_fits, regression
from decodelab.decoding.measures.base import Measure
from decodelab.decoding.solver import Candidate
from decodelab.design.design import Design
from decodelab.regions.base import Regions
from decodelab.similarity import measures as similarity
from decodelab.similarity.items import Items
from decodelab.similarity.settings import Manova, Similarity

_MOST_UNASKED_VALUES = 5_000_000


def default_measure(sets: list[ResultSet]) -> Measure:
    designs = _designs(sets)
    if designs[0].classes:
        return counts.ACCURACY if all(design.has_equal_test_classes for design in designs) else counts.BALANCED_ACCURACY
    is_defined = not any(map(regression.CORRELATION.obstacle, designs))
    return regression.CORRELATION if is_defined else regression.EXPLAINED_VARIANCE


def asked_measures(names: list[str], sets: list[ResultSet]) -> list[Measure]:
    """With the default in front, if none of them says how well the model did. A pattern comes before weights."""
    measures = [MEASURES[name] for name in dict.fromkeys(names)]
    measures.sort(key=lambda measure: measure is of_fits.WEIGHTS)
    if not any(design.test.any() for design in _designs(sets)):
        return measures or [of_fits.PATTERN, of_fits.WEIGHTS]
    return measures if any(measure.is_score for measure in measures) else [default_measure(sets), *measures]


def common_measures(of_subjects: list[list[str]]) -> list[str]:
    """Subjects' defaults can differ. Then all get the one that suits every design."""
    safest = {counts.BALANCED_ACCURACY.name, regression.EXPLAINED_VARIANCE.name}
    return max(of_subjects, key=lambda names: len(safest.intersection(names)))


def criterion(measures: list[Measure], sets: list[ResultSet]) -> Measure:
    """What a nested search maximises: as in TDT, the score that was asked for if it is the only one."""
    scores = [measure for measure in measures if measure.is_score]
    return scores[0] if len(scores) == 1 else default_measure(sets)


def accompanying(
    analysis: Analysis, asked: list[Measure], candidates: list[Candidate], regions: Regions, sets: list[ResultSet]
) -> list[Measure]:
    """What comes unasked. A searchlight gets none that would cost much time or disk."""
    extra = []
    if analysis.regions.kind != "searchlight":
        if analysis.target and any(measure.is_score for measure in asked):
            extra.append(regression.PREDICTED_VALUES)
        if _has_confusions(regions, _designs(sets)):
            extra.append(counts.CONFUSION_MATRIX)
        extra.append(of_fits.MEAN_ACTIVATION)
        if analysis.selection and not analysis.pca:
            extra.append(of_fits.SELECTION_FREQUENCY)
    if len(candidates) > 1:
        extra.append(of_fits.chosen_settings(candidates))
    if analysis.per_fold:
        varying = [m for m in asked if m.per_voxel or (m.needs_predictions and not m.cells)]
        extra += [measure.by_fold() for measure in varying]
    return [measure for measure in extra if measure not in asked]


def _has_confusions(regions: Regions, designs: list[Design]) -> bool:
    """Among three classes or more, an accuracy does not say which were told apart."""
    n_values = len(regions) * sum(len(design.classes) ** 2 for design in designs)
    return n_values <= _MOST_UNASKED_VALUES and all(
        len(design.classes) > 2 and not counts.CONFUSION_MATRIX.obstacle(design) for design in designs
    )


def of_similarity(
    names: list[str], settings: Similarity, regions: Regions, sets: list[ResultSet]
) -> tuple[list[Measure], list[Measure]]:
    """What is asked for, and what is computed. Models are always fitted, and named regions get their RDMs."""
    asked = [MEASURES[name] for name in dict.fromkeys(["model_fit"] * bool(settings.models) + names)]
    if not names or not any(measure.is_score for measure in asked):
        asked.append(similarity.MEAN_DISTANCE)
    n_cells = sum(Items.of(design, settings.between).n_cells for design in _designs(sets))
    has_rdms = 0 < len(regions.names) * n_cells <= _MOST_UNASKED_VALUES and similarity.RDM not in asked
    computed = [*asked, *[similarity.RDM] * has_rdms]
    return asked, [each for measure in computed for each in similarity.of_similarity(measure, settings)]


def of_manova(names: list[str], settings: Manova) -> tuple[list[Measure], list[Measure]]:
    """What is asked for, and what is computed."""
    asked = [MEASURES[name] for name in dict.fromkeys(names)]
    if not any(measure.is_score for measure in asked):
        asked[:0] = [similarity.DISTINCTNESS, similarity.STANDARDISED_DISTINCTNESS]
    return asked, [each for measure in asked for each in similarity.of_manova(measure, settings)]


def _designs(sets: list[ResultSet]) -> list[Design]:
    return [part.design for result in sets for part in result.parts]
