"""The tables of what was found: in named regions, at peaks, and the model RDMs that were fitted."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from decodelab.analysis.plan import Plan
from decodelab.decoding.measures.base import Cells, prediction_cells
from decodelab.design.design import Design
from decodelab.results.files import PEAKS_FILE
from decodelab.results.outputs import DECISION_VALUE, PREDICTED, Outputs, key
from decodelab.results.summary import SetSummary, Tested
from decodelab.results.tables import write_table
from decodelab.similarity.measures import pair_cells
from decodelab.similarity.models import model_names
from decodelab.similarity.rdms import RdmMethod


def region_tables(plan: Plan, outputs: Outputs, tests: Mapping[str, Tested]) -> dict[str, pd.DataFrame]:
    """Of named regions, by the name of their file. Each holds the rows of all sets."""
    tables = defaultdict(list)
    for number, result in enumerate(plan.sets if plan.regions.names else []):
        design, measures = result.design, plan.measures_of(result)
        rows: dict[str, tuple[Cells, dict[str, NDArray[Any]]]] = {}
        if names := [measure.name for measure in measures if not measure.cells]:
            rows["scores"] = {"measure": names}, {"value": np.column_stack([outputs[key(number, n)] for n in names])}
            if tests:
                own, untested = [tests.get(key(number, name)) for name in names], [None] * len(plan.regions)
                for column in ("p", "p_corrected"):
                    by_measure = [getattr(test, column) if test else untested for test in own]
                    rows["scores"][1][column] = np.array(by_measure, float).T
        if key(number, PREDICTED) in outputs and design.test.any():
            values = _predictions(design, outputs[key(number, PREDICTED)], outputs[key(number, DECISION_VALUE)])
            rows["predictions"] = prediction_cells(design), values
        for measure in measures:
            if measure.cells and not measure.per_voxel:
                rows[measure.name] = measure.cells(design), {"value": outputs[key(number, measure.name)]}
        for name, (cells, values) in rows.items():
            tables[name].append(_for_each_region(plan, result.name, cells, values))
    return {name: pd.concat(parts, ignore_index=True) for name, parts in tables.items()}


def write_peaks(sets: list[SetSummary], folder: Path) -> None:
    rows = [
        (result.name, measure.name, *peak.mm, peak.value)
        for result in sets
        for measure in result.measures
        for peak in measure.peaks
    ]
    if rows:
        write_table(pd.DataFrame(rows, columns=["set", "measure", *"xyz", "value"]), folder / PEAKS_FILE)


def model_table(plan: Plan) -> pd.DataFrame | None:
    """The model RDMs as they were fitted."""
    tables = [
        pd.DataFrame(
            {"comparison": method.design.name, "model": name}
            | pair_cells(method.settings.between, method.design)
            | {"value": distances}
        )
        for method in plan.methods
        if isinstance(method, RdmMethod)
        for name, distances in zip(model_names(method.settings.models), method.models, strict=True)
    ]
    return pd.concat(tables, ignore_index=True) if tables else None


def _predictions(
    design: Design, predicted: NDArray[Any], decision_values: NDArray[np.float64]
) -> dict[str, NDArray[Any]]:
    if design.classes:
        predicted = np.array([*design.classes, None], object)[np.where(np.isnan(decision_values), -1, predicted)]
    return {"predicted": predicted, "decision_value": decision_values}


def _for_each_region(plan: Plan, set_name: str, cells: Cells, values: dict[str, NDArray[Any]]) -> pd.DataFrame:
    """A long table. `cells` are the same in each region, and `values` have a leading axis of regions."""
    names = plan.regions.names
    return pd.DataFrame(
        {"subject": "", "set": set_name, "region": np.repeat(names, np.size(next(iter(cells.values()))))}
        | {column: np.tile(content, len(names)) for column, content in cells.items()}
        | {column: content.ravel() for column, content in values.items()}
    )
