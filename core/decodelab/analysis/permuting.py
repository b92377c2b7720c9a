"""The scores of one comparison under each of its relabellings. Every region gets the same ones."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from decodelab.decoding.decoder import Decoder
from decodelab.decoding.measures.base import Measure, Values
from decodelab.decoding.method import Method, Outcome
from decodelab.decoding.solver import Solver
from decodelab.design.building import DesignBuilder
from decodelab.design.columns import Columns
from decodelab.design.design import Design
from decodelab.design.relabelling import Exchange, Shuffles, exchange_for, sign_flips
from decodelab.design.settings import DesignSettings
from decodelab.findings import make_input_error
from decodelab.inference.settings import Permutation
from decodelab.similarity.manova import Distinctness, ManovaMethod
from decodelab.similarity.measures import MODEL_FIT
from decodelab.similarity.rdms import RdmMethod, Rdms

type Folds = NDArray[np.intp]

# Of one region, for the relabellings that are solved together.
_DECISIONS_AT_ONCE = 8192
# What was prepared for relabellings is kept from one block to the next, up to this many models.
_MOST_KEPT_FITS = 200_000
_CELLS_AT_ONCE = 2**21


@dataclass(frozen=True)
class Permuter(ABC):
    method: Method
    measures: list[Measure]
    shuffles: Shuffles
    wording: str
    """What is exchanged."""

    @abstractmethod
    def scores(self, outcome: Any, sets: list[Folds]) -> Values:
        """(set, measure, region, relabelling), without the true labels, which gave `outcome`."""

    @property
    @abstractmethod
    def seconds_per_region(self) -> float: ...

    @abstractmethod
    def labellings(self) -> dict[str, NDArray[Any]]:
        """Columns of a table with a row for each, for anyone who wants to check."""

    @property
    def values_per_region(self) -> int:
        return len(self.measures) * len(self.shuffles)

    def _of_outcomes(self, outcomes: Iterable[Outcome], n_regions: int, sets: list[Folds]) -> Values:
        scores = np.empty((len(self.shuffles) - 1, len(sets), len(self.measures), n_regions))
        with np.errstate(divide="ignore", invalid="ignore"):  # what a relabelling leaves undefined stays NaN
            for own, outcome in zip(scores, outcomes, strict=True):
                parts = (outcome.of_folds(folds) for folds in sets)
                own[:] = [[measure.evaluate(part) for measure in self.measures] for part in parts]
        return np.moveaxis(scores, 0, -1)


@dataclass(frozen=True)
class _OfLabels(Permuter):
    samples: NDArray[np.intp]
    unit_of_sample: NDArray[np.intp]

    def labellings(self) -> dict[str, NDArray[Any]]:
        units = zip(self.samples, self.unit_of_sample, strict=True)
        return {f"sample {sample}": self.shuffles.rows[:, unit] for sample, unit in units}


@dataclass(frozen=True)
class _Redoing(_OfLabels):
    """All that sees labels is done again."""

    method_for: Callable[[NDArray[Any]], Method]
    _kept: dict[int, Method] = field(default_factory=dict)

    def scores(self, outcome: Outcome, sets: list[Folds]) -> Values:
        methods = map(self._method, range(1, len(self.shuffles)))
        return self._of_outcomes((method.apply(outcome.block) for method in methods), len(outcome.block), sets)

    def _method(self, row: int) -> Method:
        method = self._kept.get(row) or self.method_for(self.shuffles.rows[row, self.unit_of_sample])
        if row * self.method.values_per_region < _MOST_KEPT_FITS:
            self._kept[row] = method
        return method

    @property
    def seconds_per_region(self) -> float:
        return (len(self.shuffles) - 1) * self.method.seconds_per_region


class _RolePermuter(_Redoing):
    """Permutes contexts with the labels. A value in `shuffles` is the index of the sample whose role a unit takes."""

    def labellings(self) -> dict[str, NDArray[Any]]:
        """Each cell is the dataset row of a sample with the class and context that the column's sample is given."""
        return {name: self.samples[donors] for name, donors in super().labellings().items()}


@dataclass(frozen=True)
class _Sharing(_OfLabels):
    """Only the model sees labels, so a region's dot products serve many relabellings."""

    method: Decoder
    _kept: dict[int, Solver] = field(default_factory=dict)

    def scores(self, outcome: Outcome, sets: list[Folds]) -> Values:
        return self._of_outcomes(self._predictions(outcome), len(outcome.block), sets)

    def _predictions(self, outcome: Outcome) -> Iterator[Outcome]:
        n_fits = self.method.design.n_folds * (len(self.method.design.pairs) or 1)
        for start in range(1, len(self.shuffles), self._at_once):
            labels = self.shuffles.rows[start : start + self._at_once, self.unit_of_sample]
            solver = self._kept.get(start) or self.method.solver_for(labels)
            if start * n_fits < _MOST_KEPT_FITS:
                self._kept[start] = solver
            yield from self.method.apply_to_labels(outcome.block, labels, solver)

    @cached_property
    def _at_once(self) -> int:
        return max(1, min(len(self.shuffles) - 1, _DECISIONS_AT_ONCE // self.method.values_per_region))

    @cached_property
    def seconds_per_region(self) -> float:
        batch = self.method.solver_for(np.tile(self.method.design.labels, (min(self._at_once, 64), 1)))
        scoring = 1e-8 * self.method.values_per_region + 1e-4 * bool(self.method.steps.source.regions.names)
        return (len(self.shuffles) - 1) * (batch.path.seconds_per_region() / min(self._at_once, 64) + scoring)

    @property
    def values_per_region(self) -> int:
        return super().values_per_region + self._at_once * self.method.values_per_region


@dataclass(frozen=True)
class _ReorderingModels(Permuter):
    """The distances stay, so this tests whether a model fits them better than it would with its rows mixed up."""

    method: RdmMethod
    members: list[NDArray[np.intp]]
    """The items of each unit."""

    def scores(self, outcome: Rdms, sets: list[Folds]) -> Values:
        orders, at_once = self._orders[1:], max(1, _CELLS_AT_ONCE // self.method.models.size)
        batches = [orders[start : start + at_once] for start in range(0, len(orders), at_once)]
        fits = [np.hstack([rdms.fits_in_orders(own) for own in batches]) for rdms in map(outcome.of_folds, sets)]
        return np.transpose(fits, (0, 3, 1, 2))

    def labellings(self) -> dict[str, NDArray[Any]]:
        return {f"row {item}": column for item, column in enumerate(self._orders.T)}

    @cached_property
    def _orders(self) -> NDArray[np.intp]:
        orders = np.empty((len(self.shuffles), len(self.method.items)), np.intp)
        orders[:, np.concatenate(self.members)] = [
            np.concatenate([self.members[unit] for unit in row]) for row in self.shuffles.rows
        ]
        return orders

    @property
    def seconds_per_region(self) -> float:
        per_cell = {"kendall": 3e-8, "regression": 2e-9}.get(self.method.settings.comparison, 1e-10)
        return len(self.shuffles) * (2e-8 + self.method.models.size * per_cell)


class _FlippingRuns(Permuter):
    """Turning one effect over in some runs leaves the other effects and the noise as they are."""

    def scores(self, outcome: Distinctness, sets: list[Folds]) -> Values:
        signs = 1.0 - 2 * self.shuffles.rows[1:, ::2]
        return self._of_outcomes((replace(outcome, signs=row) for row in signs), len(outcome.block), sets)

    def labellings(self) -> dict[str, NDArray[Any]]:
        return {f"sign {run}": 1 - 2 * turned for run, turned in enumerate(self.shuffles.rows.T[::2], 1)}

    @property
    def seconds_per_region(self) -> float:
        return len(self.shuffles) * 3e-9 * self.method.values_per_region


@dataclass(frozen=True)
class PermuterMaker:
    test: Permutation
    settings: DesignSettings
    builder: DesignBuilder
    columns: Columns
    method_for: Callable[[Design], Method]

    def for_comparison(self, design: Design, method: Method, measures: list[Measure]) -> Iterator[Permuter]:
        scores = [measure for measure in measures if measure.is_score]
        if isinstance(method, ManovaMethod):
            flips = sign_flips(len(method.runs), self.test.count, self.test.seed, merges_mirrors=True)
            yield _FlippingRuns(method, scores, flips, "the effect's sign in each run")
            return
        fits = [measure for measure in scores if measure.asked_as == MODEL_FIT.name]
        if fits and isinstance(method, RdmMethod):
            yield self._for_models(design, method, fits)
        if others := [measure for measure in scores if measure not in fits]:
            is_given = isinstance(method, RdmMethod) and method.settings.distance == "given"
            is_of_samples = isinstance(method, RdmMethod) and method.settings.between == "samples"
            if not (is_given or is_of_samples):  # their mean distance is the same under any labels
                yield self._for_labels(design, method, others)

    def _exchange(self, design: Design) -> Exchange:
        unbalanced = self.builder.unbalanced(design) if self.settings.balance == "subsample" else design
        return exchange_for(unbalanced, self.settings, self.columns, self.test.exchange, self.test.block)

    def _for_labels(self, design: Design, method: Method, measures: list[Measure]) -> Permuter:
        exchange, settings = self._exchange(design), self.settings
        folds_see_labels = settings.folds == "stratified" or settings.balance == "subsample"
        is_nested = isinstance(method, Decoder) and method.is_nested
        is_symmetric = bool(design.classes) and all(measure.is_symmetric for measure in measures)
        shuffles = exchange.build_shuffles(design.labels, self.test.count, self.test.seed, is_symmetric=is_symmetric)
        if exchange.roles is not None:

            def build_method(donors: NDArray[np.intp]) -> Method:
                labels = design.labels[donors]
                return self.method_for(self.builder.relabelled(design, labels, needs_groups=is_nested, donors=donors))

            wording = f"the labels and contexts of {exchange.wording}"
            units = exchange.unit_of_sample
            return _RolePermuter(method, measures, shuffles, wording, design.samples, units, build_method)
        wording = f"the labels of {exchange.wording}"
        if isinstance(method, Decoder) and not (folds_see_labels or is_nested or method.steps.see_labels):
            return _Sharing(
                method, measures, shuffles, wording, method.design.samples, exchange.unit_of_sample[design.is_used]
            )

        def method_for(labels: NDArray[Any]) -> Method:
            return self.method_for(self.builder.relabelled(design, labels, needs_groups=is_nested))

        return _Redoing(method, measures, shuffles, wording, design.samples, exchange.unit_of_sample, method_for)

    def _for_models(self, design: Design, method: RdmMethod, measures: list[Measure]) -> Permuter:
        members: list[NDArray[np.intp]] = list(np.arange(len(method.items))[:, None])
        strata, wording = np.zeros(len(members), np.intp), "the models' conditions"
        if method.settings.between == "samples":
            exchange = self._exchange(design)
            strata, wording = exchange.strata, f"the models' {exchange.wording}"
            members = [method.items.of_sample[exchange.unit_of_sample == unit] for unit in range(len(strata))]
            if len({(stratum, len(own)) for stratum, own in zip(strata, members, strict=True)}) > len(set(strata)):
                message = f"The {exchange.wording} differ in size, so a model's rows cannot be exchanged between them."
                raise make_input_error("no_exchange", message, "Take the distances between conditions.")
        shuffles = Shuffles(np.arange(len(members)), strata, self.test.count, self.test.seed)
        return _ReorderingModels(method, measures, shuffles, wording, members)
