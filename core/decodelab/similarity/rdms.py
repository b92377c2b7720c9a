"""The RDM of every region, and how well each model fits it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import squareform

from decodelab.decoding.method import Method
from decodelab.decoding.steps.chain import Steps
from decodelab.design.design import Design
from decodelab.kernels import WIDTH
from decodelab.regions.base import Block
from decodelab.similarity.comparison import compare
from decodelab.similarity.items import Items
from decodelab.similarity.paths import GeneralPath, KernelPath, Path, fastest_path
from decodelab.similarity.settings import Similarity
from decodelab.similarity.sides import Crossed, Sides, Values

type Folds = NDArray[np.intp]


@dataclass(frozen=True)
class RdmMethod(Method):
    design: Design
    steps: Steps
    settings: Similarity
    items: Items
    models: Values
    """(model, cell)"""
    wants_t: bool
    wants_speed: bool

    def apply(self, block: Block) -> Rdms:
        crossed = [] if self.settings.distance == "given" else self._path.crossed(block)
        return Rdms(self, block, crossed, np.arange(self.design.n_folds))

    @cached_property
    def sides(self) -> list[Sides]:
        runs = self.steps.source.runs[self.design.samples] if self.wants_t else None
        folds = range(self.design.n_folds)
        return [Sides.of(self.design, fold, self.items, self.settings.distance, runs) for fold in folds]

    def counts(self, folds: Folds) -> NDArray[np.intp]:
        """How many estimates of each cell these folds give."""
        counts = np.zeros((len(self.items),) * 2, np.intp)
        for fold in folds:
            counts[np.ix_(*self.sides[fold].cells)] += 1
        return (counts + counts.T)[self.items.pairs]

    def compared(self, folds: Folds) -> NDArray[np.bool_]:
        """All models are fitted to the same cells, so that their fits can be set side by side."""
        return (self.counts(folds) > 0) & ~np.isnan(self.models).any(axis=0)

    def given_distances(self) -> Values:
        """(1, cell): the mean over the uploaded RDMs, each of whose rows is a sample."""
        dataset, is_used = self.steps.source.dataset, self.design.is_used
        n_rows = dataset.patterns.shape[1]
        sums, counts = np.zeros((2, len(self.items), len(self.items)))
        for rdm in np.unique(self.design.samples[is_used] // n_rows):
            own = is_used & (self.design.samples // n_rows == rdm)
            rows, members = self.design.samples[own], np.arange(len(self.items))[:, None] == self.items.of_sample[own]
            sums += members @ dataset.patterns[np.ix_(rows, rows % n_rows)].astype(np.float64) @ members.T
            counts += np.outer(members.sum(axis=1), members.sum(axis=1))
        return (sums / counts)[self.items.pairs][None]

    @cached_property
    def _path(self) -> Path:
        general = GeneralPath(self.design, self.steps, self.sides, self.settings.distance)
        return fastest_path(general) if self.wants_speed else general

    @property
    def solver_name(self) -> str:
        return self._path.name

    @cached_property
    def seconds_per_region(self) -> float:
        per_cell = 6e-9 * self.design.n_folds + len(self.models) * (
            1e-9 + 1e-7 * (self.settings.comparison == "kendall")
        )
        per_cell += 5e-8 * bool(len(self.models)) + 2e-8 * self.wants_t * self.design.n_folds
        return self._path.seconds_per_region() + self.items.n_cells * per_cell

    @cached_property
    def values_per_region(self) -> int:
        sizes = [(sides.n_train, len(sides.weights)) for sides in self.sides]
        return sum(n_train * (n - n_train) + n for n_train, n in sizes) + 2 * max(n for _, n in sizes) ** 2

    @property
    def regions_at_once(self) -> int:
        return WIDTH if isinstance(self._path, KernelPath) else 1

    @property
    def releases_gil(self) -> bool:
        return isinstance(self._path, KernelPath)


@dataclass(frozen=True)
class Rdms:
    method: RdmMethod
    block: Block
    crossed: list[Crossed]
    """Of all of the method's folds."""
    folds: Folds

    def of_folds(self, folds: Folds) -> Rdms:
        return replace(self, folds=folds)

    @cached_property
    def distances(self) -> Values:
        """(region, cell): the mean of the folds that give one, or else NaN."""
        method = self.method
        with np.errstate(divide="ignore", invalid="ignore"):
            if method.settings.distance == "given":
                return method.given_distances()
            sums = np.zeros((len(method.items), len(method.items), len(self.block)))
            for fold in self.folds:
                rows, columns = method.sides[fold].cells
                is_whole = len(rows) == len(columns) == len(sums)
                sums[... if is_whole else np.ix_(rows, columns)] += method.sides[fold].distances(self.crossed[fold])
            first, second = method.items.pairs
            means = (sums[first, second] + sums[second, first]).T / method.counts(self.folds)
        means[np.isinf(means)] = np.nan
        is_sum = method.settings.distance in ("crossnobis", "euclidean", "mahalanobis")
        return means / self.block.sizes[:, None] if is_sum else means

    @property
    def mean_distance(self) -> Values:
        return self.distances[:, self.method.counts(self.folds) > 0].mean(axis=1)

    @cached_property
    def model_fits(self) -> Values:
        """(region, model)"""
        cells = self.method.compared(self.folds)
        return compare(self.distances[:, cells], self.method.models[:, cells], self.method.settings.comparison)

    def fits_in_orders(self, orders: NDArray[np.intp]) -> Values:
        """(region, order, model), with the rows and columns of all models in each of these orders of the items."""
        method, comparison = self.method, self.method.settings.comparison
        squares, (first, second) = (
            np.array([squareform(own, checks=False) for own in method.models]),
            method.items.pairs,
        )
        models = squares[:, orders[:, first], orders[:, second]].transpose(1, 0, 2)
        is_estimated = method.counts(self.folds) > 0
        if comparison != "regression" and not np.isnan(models).any():
            fits = compare(
                self.distances[:, is_estimated], models[..., is_estimated].reshape(-1, is_estimated.sum()), comparison
            )
            return fits.reshape(len(fits), *models.shape[:2])
        cells = is_estimated & ~np.isnan(models).any(axis=1)
        pairs = zip(models, cells, strict=True)
        return np.stack([compare(self.distances[:, own], rdms[:, own], comparison) for rdms, own in pairs], axis=1)

    @cached_property
    def _t_sums(self) -> tuple[Values, Values]:
        items = self.method.items
        sums, counts = np.zeros((len(items), len(items), len(self.block))), np.zeros((len(items),) * 2)
        with np.errstate(divide="ignore", invalid="ignore"):
            for fold in self.folds:
                for first, second, values in self.method.sides[fold].t_values(self.crossed[fold]):
                    sums[first, second] += np.where(np.isinf(values), np.nan, values)
                    counts[first, second] += 1
        return sums[items.pairs].T, counts[items.pairs]

    @property
    def t_values(self) -> Values:
        """(region, cell): the mean of the folds that give one, or else NaN."""
        sums, counts = self._t_sums
        return sums / np.where(counts > 0, counts, np.nan)

    @property
    def mean_t(self) -> Values:
        return self.t_values[:, self._t_sums[1] > 0].mean(axis=1)
