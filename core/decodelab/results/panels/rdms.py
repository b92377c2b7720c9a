"""The figures of a similarity analysis: an RDM, the models, one sphere, and all subjects together."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from decodelab.analysis.plan import Plan
from decodelab.phrases import format_count
from decodelab.regions.searchlight import Spheres
from decodelab.results.figures.rdms import (
    Rdm,
    correlations_figure,
    dendrogram_figure,
    fits_figure,
    heat_map,
    scaling_figure,
)
from decodelab.results.maps import Position
from decodelab.results.panels import Panel
from decodelab.results.subjects.rdms import RegionAcrossSubjects
from decodelab.similarity.comparison import COMPARISON_LABELS, Comparison
from decodelab.similarity.measures import MODEL_FIT, RDM
from decodelab.similarity.models import model_names
from decodelab.similarity.rdms import RdmMethod

_MOST_MODELS_DRAWN = 12
_MOST_ITEMS_DRAWN = 200


def model_panels(plan: Plan) -> Iterator[Panel]:
    """Before anything is run: the first comparison's models, without the pairs that will not be fitted."""
    method = plan.methods[0]
    if not (isinstance(method, RdmMethod) and len(method.models)):
        return
    names, comparison = model_names(method.settings.models), method.settings.comparison
    cells = method.compared(np.arange(method.design.n_folds))
    if not cells.any():
        return
    n_drawn = _MOST_MODELS_DRAWN if len(method.items) <= _MOST_ITEMS_DRAWN else 0
    for name, distances in zip(names[:n_drawn], method.models, strict=False):
        yield Panel(name, "", heat_map(Rdm(method.items.names, np.where(cells, distances, np.nan)), height=260))
    if len(names) > 1:
        help = COMPARISON_LABELS["pearson" if comparison == "regression" else comparison]
        figure = correlations_figure(names, method.models[:, cells], comparison)
        yield Panel("How the models agree", f"{help}. Models that agree cannot be told apart.", figure)


def sphere_panels(plan: Plan, set_number: int, mm: Position) -> Iterator[Panel]:
    """The RDMs of all spheres would be too many to keep, so one is computed when it is wanted."""
    [part, *others], regions = plan.sets[set_number].parts, plan.regions
    method = plan.methods[part.comparison]
    if others or not (isinstance(method, RdmMethod) and isinstance(regions, Spheres)):
        return
    if (number := regions.number_at(mm)) is not None:
        rdms = replace(method, wants_speed=False).apply(regions.block(range(number, number + 1)))
        [distances] = rdms.of_folds(part.folds).distances
        if not np.isnan(distances).all():
            help = f"The distances in this sphere of {format_count(rdms.block.sizes[0], 'voxel')}."
            yield Panel(RDM.label, help, heat_map(Rdm(method.items.names, distances)))


def subject_panels(group: RegionAcrossSubjects, comparison: Comparison) -> Iterator[Panel]:
    if group.models:
        help = "Bars are means, and dots are subjects."
        if group.ceiling:
            help += " Given how much subjects differ, the true model would fit within the grey band."
        label = "Standardised slope" if comparison == "regression" else COMPARISON_LABELS[comparison]
        yield Panel(MODEL_FIT.label, help, fits_figure(group, label))
    if group.mean_rdm["value"].notna().any():
        yield from rdm_panels(Rdm.of(group.mean_rdm), "Mean RDM", f"Of {format_count(len(group.subjects), 'subject')}.")


def rdm_panels(rdm: Rdm, title: str, help: str, *, has_layouts: bool = True) -> Iterator[Panel]:
    yield Panel(title, help, heat_map(rdm))
    if has_layouts and len(rdm.names) > 2:
        caveat = " Negative distances count as 0." * bool((rdm.distances < 0).any())
        caveat += " Missing distances count as the mean." * bool(np.isnan(rdm.distances).any())
        yield Panel(
            "MDS", f"Alike conditions lie close together, as far as two dimensions allow.{caveat}", scaling_figure(rdm)
        )
        yield Panel("Dendrogram", f"Groups are joined at their mean distance.{caveat}", dendrogram_figure(rdm))
