"""Plan, compute each chunk, assemble. The command line and the workers both go this way, so their results are equal."""

import time
from collections.abc import Iterable, Iterator
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from decodelab.analysis.checks import draft_plan
from decodelab.analysis.controls import controls_of, plan_of_control
from decodelab.analysis.model import Analysis
from decodelab.analysis.plan import Plan
from decodelab.datasets.dataset import Dataset
from decodelab.decoding.method import Outcome
from decodelab.decoding.predictions import Predictions
from decodelab.findings import raise_errors
from decodelab.inference import counts
from decodelab.io.input_images import InputImages
from decodelab.io.source import DataPaths
from decodelab.results.folder import write_result
from decodelab.results.nulls import without_nulls
from decodelab.results.outputs import (
    DECISION_VALUE,
    HITS,
    ONLY_ANSWER,
    PREDICTED,
    REGIONS,
    Outputs,
    key,
    null_key,
    p_key,
)
from decodelab.results.summary import Summary

_CHUNK_SECONDS = 0.5
_CHUNK_BYTES = 64 * 2**20
_MAX_CHUNKS = 5_000


def plan(analysis: Analysis, dataset: Dataset, images: InputImages | None = None) -> Plan:
    draft = draft_plan(analysis, dataset, images)
    raise_errors(draft.findings)
    return draft


def divide(plan: Plan, n_workers: int) -> list[range]:
    """Chunks of regions, short enough to keep a queue moving, and at least two for each worker."""
    n_regions = len(plan.regions)
    size = min(_CHUNK_SECONDS / plan.seconds_per_region, n_regions / (2 * n_workers))
    return _pieces(plan, range(n_regions), max(size, n_regions / _MAX_CHUNKS))


def compute(plan: Plan, chunk: range) -> Outputs:
    # Lists of voxels count for more than their size: short ones stay in the cache, and need no fresh memory.
    n_values = sum(method.values_per_region for method in plan.methods) + 6 * plan.regions.typical_size
    bytes_per_region = 8 * (n_values + sum(each.values_per_region for own in plan.permuters for each in own))
    return _joined(_score(plan, piece) for piece in _pieces(plan, chunk, _CHUNK_BYTES / bytes_per_region))


def assemble(plan: Plan, chunks: Iterable[Outputs], folder: Path, data: DataPaths | None, started: float) -> Summary:
    """Write the result from the outputs of all chunks, in order. `data` goes into its analysis file.

    `started` is in seconds since 1970.
    """
    outputs = _joined(without_nulls(plan, chunks, folder))
    if not np.array_equal(outputs[REGIONS], np.arange(len(plan.regions))):
        raise RuntimeError("the chunks do not add up to the plan's regions")
    controls = [(control, _scores_of_draws(plan_of_control(plan, control))) for control in controls_of(plan)]
    return write_result(plan, outputs, controls, folder, data, time.time() - started)


def _scores_of_draws(plan: Plan) -> Outputs:
    return compute(plan, range(len(plan.regions)))


def _pieces(plan: Plan, regions: range, size: float) -> list[range]:
    at_once = max(method.regions_at_once for method in plan.methods)
    step = at_once * ceil(size / at_once)
    return [regions[start : start + step] for start in range(0, len(regions), step)]


def _joined(parts: Iterable[Outputs]) -> Outputs:
    """Empties the parts as it goes, so that the whole is in memory only once."""
    listed = list(parts)
    return {name: np.concatenate([part.pop(name) for part in listed]) for name in list(listed[0])}


def _score(plan: Plan, regions: range) -> Outputs:
    block = plan.regions.block(regions)
    by_comparison = [method.apply(block) for method in plan.methods]
    outputs: dict[str, NDArray[Any]] = {REGIONS: np.array(regions)}
    for number, result in enumerate(plan.sets):
        parts = [by_comparison[part.comparison].of_folds(part.folds) for part in result.parts]
        for measure in plan.measures_of(result):
            first, *others = [measure.evaluate(outcome) for outcome in parts]
            values = measure.average([first, *others]) if others else first
            if measure.per_voxel:
                values = plan.regions.own_voxels(regions, values)
            is_small = plan.regions.names and not measure.per_voxel
            outputs[key(number, measure.name)] = values if is_small else values.astype(np.float32)
            if plan.analysis.test and isinstance(parts[0], Predictions) and plan.has_test_of_counts(result, measure):
                outputs[p_key(number, measure.name)] = counts.p_values(plan.analysis.test.kind, parts[0])
        if not result.is_mean and isinstance(parts[0], Predictions):
            outputs |= {key(number, name): values for name, values in _of_predictions(plan, parts[0])}
    return outputs | dict(_nulls(plan, by_comparison, outputs))


def _of_predictions(plan: Plan, predictions: Predictions) -> Iterator[tuple[str, NDArray[Any]]]:
    """What the table of predictions and the checks of the result need."""
    if plan.regions.names:
        yield PREDICTED, predictions.predicted
        yield DECISION_VALUE, predictions.decision_values
    if len(predictions.folds) and predictions.design.classes:
        yield ONLY_ANSWER, predictions.only_answer
        yield HITS, predictions.n_hits[None]


def _nulls(plan: Plan, outcomes: list[Outcome], true: Outputs) -> Iterator[tuple[str, NDArray[np.float32]]]:
    """(region, labelling), with the true one first."""
    for comparison, (permuters, outcome) in enumerate(zip(plan.permuters, outcomes, strict=True)):
        own = {
            number: result.parts[0].folds
            for number, result in enumerate(plan.sets)
            if [part.comparison for part in result.parts] == [comparison]
        }
        for permuter in permuters:
            for number, by_measure in zip(own, permuter.scores(outcome, list(own.values())), strict=True):
                for measure, scores in zip(permuter.measures, by_measure, strict=True):
                    both = np.column_stack([true[key(number, measure.name)], scores])
                    yield null_key(number, measure.name), both.astype(np.float32)
