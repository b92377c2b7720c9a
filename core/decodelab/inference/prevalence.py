"""How many people have an effect, from the minimum over subjects (Allefeld, Görgen and Haynes 2016)."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from decodelab.inference.corrections import TIE, Values
from decodelab.inference.nulls import Maps, resampled_rows

_PILOT_DRAWS = 200
_DRAWS_AT_ONCE = 100_000
_FEW_REGIONS = 256


@dataclass(frozen=True)
class Prevalence:
    p: Values
    """That nobody has the effect."""
    p_corrected: Values
    majority_p_corrected: Values
    """That at most half of all people have it."""
    bound_uncorrected: Values
    bound: Values
    """The share of people that have it is at least this. NaN where not even that somebody has it can be said."""
    cap: float
    """The highest `bound` that these numbers of subjects, relabellings and resamplings allow."""


def prevalence(maps: Maps, n_rows: list[int], count: int, alpha: float, seed: int) -> Prevalence:
    """`maps` has each subject's `n_rows` in turn, with its true map first. Where one of those is NaN, so is all."""
    n_subjects, starts = len(n_rows), np.cumsum([0, *n_rows])
    minima = maps[starts[:-1]].min(axis=0)
    minima = minima - TIE * np.abs(minima)
    # Subjects are resampled independently, so the uncorrected p is a product and needs no drawing.
    p = np.prod([(maps[start:stop] >= minima).mean(axis=0) for start, stop in pairwise(starts)], axis=0)
    p[np.isnan(minima)] = np.nan
    maxima, floor = _maxima(maps, n_rows, count, seed)
    p_corrected = np.where(minima >= floor, 1 - np.searchsorted(maxima, minima) / count, 1).clip(p)
    majority = (0.5 * p ** (1 / n_subjects) + 0.5) ** n_subjects
    return Prevalence(
        p,
        p_corrected,
        p_corrected + (1 - p_corrected) * majority,
        _bound(p, np.zeros(1), alpha, n_subjects),
        _bound(p, p_corrected, alpha, n_subjects),
        highest_bound(n_rows, count, alpha),
    )


def highest_bound(n_rows: list[int], count: int, alpha: float) -> float:
    lowest = np.array([np.prod(1 / np.array(n_rows))])
    return float(_bound(lowest, lowest.clip(1 / count), alpha, len(n_rows))[0])


def _bound(p: Values, p_corrected: Values, alpha: float, n_subjects: int) -> Values:
    with np.errstate(divide="ignore", invalid="ignore"):
        level, root = (alpha - p_corrected) / (1 - p_corrected), p ** (1 / n_subjects)
        return np.where(level >= p, (level ** (1 / n_subjects) - root) / (1 - root), np.nan)


def _maxima(maps: Maps, n_rows: list[int], count: int, seed: int) -> tuple[NDArray[np.float32], float]:
    """Ascending. Those below the floor are not worked out, as p would be above about 0.5 there."""
    from decodelab.kernels.minima import largest_minima

    floor = -np.inf
    if maps.shape[1] > _FEW_REGIONS:
        pilot = resampled_rows(n_rows, _PILOT_DRAWS, seed + 1)
        floor = np.median([np.fmax.reduce(maps[rows].min(axis=0)) for rows in pilot])
        floor -= 2 * TIE * abs(floor)
    reaches = np.zeros((len(maps), 8 * -(-maps.shape[1] // 64)), np.uint8)
    for own, values in zip(reaches, maps, strict=True):
        own[: -(-len(values) // 8)] = np.packbits(values >= floor, bitorder="little")
    maxima = []
    for start in range(0, count, _DRAWS_AT_ONCE):
        picks = resampled_rows(n_rows, min(_DRAWS_AT_ONCE, count - start) + bool(start), seed + 2 + start)
        maxima.append(largest_minima(maps, reaches.view("<u8"), picks[bool(start) :]))
    return np.sort(np.concatenate(maxima)), float(floor)
