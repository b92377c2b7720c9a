from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, stats

from decodelab.geometry.grid import Grid
from decodelab.inference.corrections import adjusted, clusters_of, infer, neighbours_of
from decodelab.inference.nulls import Stored, resampled_rows
from decodelab.inference.prevalence import prevalence
from decodelab.kernels.clusters import merge_tree, tfce
from tests.support.levels import holds_level

SHAPE = (6, 5, 4)
NEIGHBOURS = neighbours_of(Grid(shape=SHAPE, affine=np.eye(4).tolist()), np.arange(120))
PLANTED = np.arange(120) % 6 < 2
FAR = np.arange(120) % 6 > 3


def smooth_maps(rng, n):
    """(map, voxel), noisier at one end."""
    maps = ndimage.gaussian_filter(rng.standard_normal((n, *SHAPE[::-1])), (0, 0.8, 0.8, 0.8)).reshape(n, -1)
    return (maps / maps.std() * np.linspace(0.7, 1.3, 120)).astype(np.float32)


@pytest.mark.parametrize(
    ("correction", "has_one_scale"),
    [*product(["maximum", "cluster_mass", "tfce"], [False, True]), ("fdr", False), ("bonferroni", False)],
)
def test_the_level_holds_for_a_whole_map_and_an_effect_is_found(correction, has_one_scale):
    rng = np.random.default_rng(1)
    n_rows, n_experiments = (40, 200) if correction in ("maximum", "cluster_mass", "tfce") else (3000, 100)

    def is_significant(effect):
        maps = smooth_maps(rng, n_rows)
        maps[0] += effect * PLANTED
        return infer(Stored(maps.T), correction, NEIGHBOURS, 0.05, has_one_scale=has_one_scale).p_corrected <= 0.05

    false_alarms = [is_significant(0).any() for _ in range(n_experiments)]
    assert holds_level(false_alarms)
    assert any(false_alarms)
    found = np.mean([is_significant(8) for _ in range(10)], axis=0)
    assert found[PLANTED].mean() > 0.9
    assert found[FAR].mean() < 0.1


@given(st.integers(0, 999))
def test_clusters_and_tfce_agree_with_labelling_at_each_height(seed):
    heights = smooth_maps(np.random.default_rng(seed), 1)[0]
    inside = np.argsort(-heights)[: (heights > 0).sum()]
    expected, steps = np.zeros(120), np.r_[0, np.sort(heights[inside])].astype(float)
    for low, high in pairwise(steps):
        labels = ndimage.label(heights.reshape(SHAPE[::-1]) >= high)[0].ravel()
        expected += (labels > 0) * np.bincount(labels)[labels] ** 0.5 * (high**3 - low**3) / 3
        if low == 0:
            ours = clusters_of(inside, NEIGHBOURS)
            assert len(set(zip(ours, labels[inside], strict=True))) == len(set(ours)) == labels.max()
    np.testing.assert_allclose(tfce(heights[inside], *merge_tree(inside, NEIGHBOURS)), expected[inside], rtol=1e-4)


@pytest.mark.parametrize("correction", ["maximum", "cluster_mass", "tfce"])
def test_a_relabelling_without_a_score_counts_as_a_tie_in_the_correction_too(correction):
    tied = smooth_maps(np.random.default_rng(4), 100)
    tied[0] += 8 * PLANTED
    tied[90:, PLANTED] = tied[0, PLANTED]
    undefined = tied.copy()
    undefined[90:, PLANTED] = np.nan
    ours, expected = (
        infer(Stored(maps.T), correction, NEIGHBOURS, 0.2, has_one_scale=True) for maps in (undefined, tied)
    )
    np.testing.assert_array_equal(ours.p_corrected, expected.p_corrected)


def test_adjusted_p_values():
    p = np.array([0.03, np.nan, 0.001, 0.04, 0.5])
    assert adjusted(p, p, "bonferroni").p_corrected == pytest.approx([0.09, np.nan, 0.004, 0.09, 0.5], nan_ok=True)
    known = ~np.isnan(p)
    assert adjusted(p, p, "fdr").p_corrected[known] == pytest.approx(stats.false_discovery_control(p[known]))


def test_prevalence_holds_its_level_and_bounds_the_share_of_people():
    rng = np.random.default_rng(2)

    def bound(share):
        maps = smooth_maps(rng, 12 * 16)
        maps[::16] += 9 * np.outer(rng.random(12) < share, PLANTED)
        return np.nan_to_num(prevalence(maps, [16] * 12, 500, 0.05, 0).bound, nan=-1)

    assert holds_level([bound(0).max() >= 0 for _ in range(100)])
    assert holds_level([bound(0.6)[0] > 0.6 for _ in range(100)])
    assert bound(1)[PLANTED].min() > 0.7


def test_the_shortcut_for_prevalence_agrees_with_plain_minima():
    maps = np.random.default_rng(3).standard_normal((5 * 8, 700), np.float32)
    maps[::8] += np.linspace(0, 2, 700)
    maxima = maps[resampled_rows([8] * 5, 2000, 2)].min(axis=1).max(axis=1)
    expected = (maxima[:, None] >= maps[::8].min(axis=0)).mean(axis=0)
    ours = prevalence(maps, [8] * 5, 2000, 0.05, 0).p_corrected
    assert (expected < 0.4).sum() > 50
    np.testing.assert_allclose(ours[expected < 0.4], expected[expected < 0.4], atol=1e-9)
    assert (ours >= expected - 1e-9).all()
