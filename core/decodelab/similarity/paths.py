"""Three ways to compare the sides of each fold: a general one, and two in which spheres share their work."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky, solve_triangular

from decodelab.decoding.steps.chain import Steps
from decodelab.decoding.steps.noise import PatternNoise, ResidualNoise, without_rounding
from decodelab.decoding.steps.whitening import oracle_shrinkage, standardised
from decodelab.design.design import Design
from decodelab.regions.base import Block
from decodelab.similarity.scatter import SlidingScatter
from decodelab.similarity.settings import Distance
from decodelab.similarity.sides import Crossed, Sides, Values

_MOST_KERNEL_PATTERNS = 320
# Below this, single precision loses the directions in which there is little noise.
_LEAST_KERNEL_SHRINKAGE = 0.01
_MOST_COVARIANCE_VOXELS = 2_000


@dataclass(frozen=True)
class Path(ABC):
    design: Design
    steps: Steps
    sides: list[Sides]
    distance: Distance
    name: ClassVar[str]

    @abstractmethod
    def crossed(self, block: Block) -> list[Crossed]:
        """For each fold."""

    @abstractmethod
    def seconds_per_region(self) -> float: ...

    @property
    def _n_voxels(self) -> int:
        return self.steps.source.regions.typical_size

    @cached_property
    def _stages(self) -> list[list[int]]:
        """Folds that see the same features."""
        folds = list(range(self.design.n_folds))
        return [[fold] for fold in folds] if self.steps.differ_between_folds else [folds]

    def _unfilled(self, n_regions: int) -> list[Crossed]:
        return [np.empty((sides.n_train, len(sides.weights) - sides.n_train, n_regions)) for sides in self.sides]

    def _crossed(self, fold: int, patterns: Values) -> Crossed:
        """In one region."""
        sides, squares = self.sides[fold], np.einsum("pv,pv->p", patterns, patterns)
        return sides.from_products(patterns[: sides.n_train] @ patterns[sides.n_train :].T, squares)

    def _stacked_weights(self, folds: list[int]) -> tuple[Values, NDArray[np.intp]]:
        """With where to split the result into folds again."""
        weights = [self.sides[fold].weights for fold in folds]
        return np.vstack(weights), np.cumsum([len(own) for own in weights])[:-1]

    def _shared_voxels(self, block: Block) -> tuple[NDArray[np.intp], Block]:
        """Each voxel once, and the block with its voxels numbered among those."""
        from decodelab.kernels.neighbours import renumber

        used, voxels = renumber(block.voxels, self.steps.source.all_patterns.shape[1])
        return used, Block(block.starts, voxels)

    def _of_stages(self, used: NDArray[np.intp]) -> Iterator[tuple[list[int], Values]]:
        """(voxel, sample), after the steps that treat voxels apart."""
        patterns, last, values = self.steps.read(used), None, np.empty(0)
        for folds in self._stages:
            if (scaled := self.steps.scaled(patterns, self.design.train[folds[0]])) is not last:
                last, values = scaled, np.ascontiguousarray(scaled.T, np.float64)
            yield folds, values

    @cached_property
    def _contrasts(self) -> list[Values]:
        assert isinstance(self.steps.noise, PatternNoise)
        return [self.steps.noise.contrasts(self.design, fold) for fold in range(self.design.n_folds)]

    def _scatter_of(self, values: Values, fold: int) -> tuple[Values, Values]:
        """Each voxel's standardised noise, and its scale."""
        contrasts = self._contrasts[fold]
        return standardised(without_rounding(values @ contrasts.T, values), len(contrasts))


class GeneralPath(Path):
    name = "NumPy"

    def crossed(self, block: Block) -> list[Crossed]:
        by_fold = self._unfilled(len(block))
        for region, voxels in enumerate(block):
            patterns = self.steps.read(voxels)
            for folds in self._stages:
                values = self.steps.features(patterns, voxels, self.design, folds[0], ()).values
                for fold in folds:
                    by_fold[fold][..., region] = self._crossed(fold, self._prepared(self.sides[fold].weights @ values))
        return by_fold

    def _prepared(self, patterns: Values) -> Values:
        if self.distance == "spearman":
            from scipy.stats import rankdata

            patterns = rankdata(patterns, axis=1)
        is_centred = self.distance in ("correlation", "spearman")
        return patterns - patterns.mean(axis=1, keepdims=True) if is_centred else patterns

    def seconds_per_region(self) -> float:
        n_patterns, n_voxels = sum(len(sides.weights) for sides in self.sides), self._n_voxels
        per_value = 2e-9 + 4e-11 * len(self.design.samples) + 2e-8 * (self.distance == "spearman")
        folds = self.design.n_folds * (1.5e-5 + 5e-5 * (self.distance == "spearman"))
        return len(self._stages) * self.steps.seconds(n_voxels) + folds + n_patterns * n_voxels * per_value


class KernelPath(Path):
    """Without a noise estimate, or with one from few samples."""

    name = "sliding Gram matrices"

    def crossed(self, block: Block) -> list[Crossed]:
        from decodelab.kernels.distances import pattern_products, sums_and_squares, to_angles, voxel_rows
        from decodelab.kernels.gram import changes

        used, block = self._shared_voxels(block)
        regions = block.starts, block.voxels, *changes(block.starts, block.voxels, len(used))
        noise, by_fold, needs_means = self.steps.noise, [], self.distance in ("correlation", "cosine")
        shrinkage = (noise and noise.shrinkage) or 0.0
        for folds, values in self._of_stages(used):
            # Large means would use up the digits of single precision.
            means = values.mean(axis=1).astype(np.float32)
            centred = values - means[:, None] if self.distance != "crossnobis" else values
            sums = sums_and_squares(means, regions) if needs_means else np.empty(0)
            weights, ends = self._stacked_weights(folds)
            for fold, patterns in zip(folds, np.split(weights @ centred.T, ends), strict=True):
                scatter, scales = (
                    self._scatter_of(values, fold) if noise else (values[:, :0].copy(), np.ones(len(used)))
                )
                rows, n_train = voxel_rows(scatter, patterns, scales), self.sides[fold].n_train
                n_test = len(patterns) - n_train
                cross, squares = pattern_products(rows, scatter.shape[1], n_train, n_test, shrinkage, regions)
                if needs_means:
                    to_angles(cross, squares, rows, means, sums, self.distance == "correlation", regions)
                own = cross if needs_means else self.sides[fold].from_products(cross, squares)
                by_fold.append(own[..., : len(block)])
        return by_fold

    @cached_property
    def widths(self) -> list[int]:
        noise = self.steps.noise
        return [
            len(sides.weights) + (noise.dof(self.design, fold) if isinstance(noise, PatternNoise) else 0)
            for fold, sides in enumerate(self.sides)
        ]

    def seconds_per_region(self) -> float:
        elimination = 6e-12 * bool(self.steps.noise)
        return sum(1e-6 + n**2 * (5e-10 + 2.5e-12 * self._n_voxels + elimination * n) for n in self.widths)


class CovariancePath(Path):
    """For noise with more observations than a sphere has voxels."""

    name = "sliding covariance"

    def crossed(self, block: Block) -> list[Crossed]:
        by_fold = self._unfilled(len(block))
        used, block = self._shared_voxels(block)
        for folds, values in self._of_stages(used):
            weights, ends = self._stacked_weights(folds)
            for region, whitened in enumerate(self._whitened(block, used, values, folds[0], weights)):
                for fold, patterns in zip(folds, np.split(whitened, ends), strict=True):
                    by_fold[fold][..., region] = self._crossed(fold, patterns)
        return by_fold

    def _whitened(
        self, block: Block, used: NDArray[np.intp], values: Values, fold: int, weights: Values
    ) -> Iterator[Values]:
        """Each region's patterns, by the Cholesky factor of its noise."""
        noise = self.steps.noise
        assert noise
        if isinstance(noise, ResidualNoise):
            dof, n_observations, scales = noise.dof, noise.n_observations, np.empty(len(used))

            def read(voxels: NDArray[np.intp]) -> Values:
                rows, scales[voxels] = standardised(noise.of_voxels(used[voxels]), dof)
                return rows
        else:
            scatter, scales = self._scatter_of(values, fold)
            dof = n_observations = scatter.shape[1]

            def read(voxels: NDArray[np.intp]) -> Values:
                return scatter[voxels]

        sliding = SlidingScatter(read, [n_observations], np.ones((1, 1), bool), int(block.sizes.max()))
        is_sample_cheaper = weights.shape[1] < len(weights)
        sides = values if is_sample_cheaper else values @ weights.T
        for region in block:
            voxels, [correlations] = sliding.of(region)
            squares = np.einsum("uv,uv->", correlations, correlations)
            rho = noise.shrinkage or oracle_shrinkage(squares, max(correlations.trace(), 1), dof)
            covariance = (1 - rho) * correlations
            covariance[np.diag_indices(len(voxels))] += rho
            factor = cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False)
            whitened = solve_triangular(factor, sides[voxels] * scales[voxels, None], lower=True, check_finite=False).T
            yield weights @ whitened if is_sample_cheaper else whitened

    def seconds_per_region(self) -> float:
        noise, n = self.steps.noise, self._n_voxels
        n_observations = noise.n_observations if isinstance(noise, ResidualNoise) else len(self.design.samples)
        per_stage = 2e-4 + n**2 * (5e-9 + 7e-12 * n + 7e-12 * n_observations)
        return len(self._stages) * per_stage + self.design.n_folds * 1e-5


def fastest_path(general: GeneralPath) -> Path:
    steps, parts = general.steps, (general.design, general.steps, general.sides, general.distance)
    noise, is_unscaled = steps.noise, steps.scaling.method == "none" and not steps.scaling.clip
    treats_voxels_apart = steps.removal == "nothing" and (is_unscaled if noise else steps.scaling.treats_voxels_apart)
    if steps.source.regions.names or not treats_voxels_apart or general.distance == "spearman":
        return general
    paths: list[Path] = []
    kernel, is_precise = KernelPath(*parts), not noise or (noise.shrinkage or 1) >= _LEAST_KERNEL_SHRINKAGE
    if not isinstance(noise, ResidualNoise) and is_precise and max(kernel.widths) <= _MOST_KERNEL_PATTERNS:
        paths.append(kernel)
    if noise and steps.source.regions.typical_size <= _MOST_COVARIANCE_VOXELS:
        paths.append(CovariancePath(*parts))
    return min(paths, key=lambda path: path.seconds_per_region(), default=general)
