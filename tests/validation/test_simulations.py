"""The simulations of docs/validation.md. Bounds on means are four standard errors wide."""

import numpy as np
import pytest
from scipy.stats import norm, sem
from sklearn.model_selection import LeaveOneGroupOut
from sklearn.svm import SVC

from tests.validation import simulations
from tests.validation.simulations import (
    BRAIN,
    HAS_SHARED_NOISE,
    HAS_SIGNAL,
    IS_A,
    LETTER_SLICE,
    LETTERS,
    MANY_SAMPLES,
    N_LETTER_VOXELS_IN_SPHERE,
    SAMPLES,
    difference_of_means,
)

SEED = 0
CHANCE = 50
ONE_SAMPLE = 100 / len(SAMPLES)
"""In percent. A sample within LIBSVM's stopping tolerance of the boundary can fall on either side."""
SLICES = np.indices(BRAIN.shape)[2]
CENTRES = BRAIN & (abs(SLICES - LETTER_SLICE) <= 2)
"""The other slices are more of the same noise, and would double the time."""
SIZES = [3, 30, 1000]


def reference_folds(patterns, samples=SAMPLES):
    """For each run held out: scikit-learn's SVM, and the z-scored patterns with their training and test rows."""
    is_a = (samples["condition"] == "a").to_numpy()
    for train, test in LeaveOneGroupOut().split(patterns, groups=samples["run"]):
        training = patterns[train].astype(float)
        scaled = (patterns - training.mean(axis=0)) / training.std(axis=0, ddof=1)
        yield SVC(kernel="linear", tol=1e-5).fit(scaled[train], is_a[train]), scaled, train, test


def reference_accuracy(patterns):
    return 100 * np.mean([svm.score(scaled[test], IS_A[test]) for svm, scaled, _, test in reference_folds(patterns)])


def standard_errors_above(level, values):
    """Of the mean over the first axis, along which the values must be independent."""
    return (values.mean(axis=0) - level) / sem(values)


def of_disjoint_spheres(accuracy, where):
    """Centres three voxels apart share no voxel. `where` lies in one slice."""
    return accuracy[::3, ::3][where[::3, ::3]]


@pytest.fixture(scope="module")
def volumes():
    return simulations.letter_volumes(SEED)


@pytest.fixture(scope="module")
def data(volumes, tmp_path_factory):
    return simulations.write_volumes(tmp_path_factory.mktemp("letters"), volumes)


@pytest.fixture(scope="module")
def accuracy(data, tmp_path_factory):
    return simulations.searchlight(data, tmp_path_factory.mktemp("searchlight"), CENTRES)


@pytest.mark.parametrize("offset", [-1, 0, 1])
def test_the_searchlight_shows_the_letters_on_their_slice_and_its_neighbours(accuracy, offset):
    letters = np.roll(LETTERS, offset, axis=2)
    assert standard_errors_above(CHANCE, of_disjoint_spheres(accuracy, letters)) > 4


@pytest.mark.parametrize("offset", [-2, 2])
def test_the_letters_do_not_reach_further_slices(accuracy, offset):
    letters = np.roll(LETTERS, offset, axis=2)
    assert abs(standard_errors_above(CHANCE, of_disjoint_spheres(accuracy, letters))) < 4


@pytest.mark.parametrize("offset", [-2, -1, 0, 1, 2])
def test_spheres_without_signal_are_at_chance(accuracy, offset):
    without_signal = BRAIN & (N_LETTER_VOXELS_IN_SPHERE == 0) & (offset == SLICES - LETTER_SLICE)
    assert abs(standard_errors_above(CHANCE, of_disjoint_spheres(accuracy, without_signal))) < 4


def test_spheres_score_as_in_scikit_learn(volumes, accuracy):
    reached = np.argwhere(N_LETTER_VOXELS_IN_SPHERE > 0)
    for x, y, z in np.random.default_rng(SEED).choice(reached, 10):
        sphere = volumes[:, x - 1 : x + 2, y - 1 : y + 2, z - 1 : z + 2].reshape(len(volumes), -1)
        assert accuracy[x, y, z] == pytest.approx(reference_accuracy(sphere), abs=ONE_SAMPLE + 1e-3)


def test_whole_brain_weights_resemble_the_difference_of_means(volumes, data, tmp_path):
    _, weights = simulations.whole_brain(data, tmp_path)
    # With far more voxels than samples, the samples are nearly orthogonal, so each counts about equally.
    assert np.corrcoef(weights[BRAIN], difference_of_means(volumes)[BRAIN])[0, 1] > 0.95
    assert np.isnan(weights[~BRAIN]).all()


def test_nested_elimination_reaches_the_ceiling_and_keeps_mostly_signal(data, tmp_path):
    accuracy, percent_kept, chosen_sizes = simulations.elimination(data, tmp_path)
    # The kept voxels put each class about 3.5 SD from the boundary, so a few datasets in a hundred have one miss.
    assert accuracy >= 100 - ONE_SAMPLE - 1e-3
    assert set(chosen_sizes) <= set(simulations.ELIMINATION["keep"])
    assert percent_kept[BRAIN].sum() / 100 == pytest.approx(chosen_sizes.mean())
    # The letters are 1.2% of the brain.
    assert percent_kept[LETTERS].sum() > percent_kept[BRAIN].sum() / 2


def test_two_rois_fall_to_chance_with_the_signal_and_the_smaller_is_lower(tmp_path):
    patterns = simulations.fading_patterns(n_repeats=30, seed=SEED)
    accuracy = simulations.two_rois(patterns, tmp_path)
    at = dict(zip(simulations.SIGNAL_SDS, accuracy.swapaxes(0, 1), strict=True))
    assert (at[0.8].mean(axis=0) > 99).all()
    for stronger, weaker in [(0.8, 0.3), (0.4, 0.2), (0.2, 0.0)]:
        assert (standard_errors_above(0, at[stronger] - at[weaker]) > 4).all()
    assert (abs(standard_errors_above(CHANCE, at[0.0])) < 4).all()
    larger_less_smaller = np.concatenate([at[sd][:, 1] - at[sd][:, 0] for sd in (0.4, 0.3, 0.2)])
    assert standard_errors_above(0, larger_less_smaller) > 4

    weak = simulations.SIGNAL_SDS.index(0.2)
    theirs = [reference_accuracy(roi) for roi in np.split(patterns[:, 0, weak], [simulations.THIRD], axis=1)]
    assert accuracy[0, weak] == pytest.approx(theirs, abs=ONE_SAMPLE + 1e-3)


@pytest.fixture(scope="module")
def unequal_variance():
    return simulations.unequal_variance_patterns(n_repeats=40, sizes=SIZES, seed=SEED)


def test_a_linear_svm_decodes_unequal_variance_unless_voxels_far_outnumber_samples(unequal_variance, tmp_path):
    accuracy = simulations.accuracy_by_size(unequal_variance, SIZES, tmp_path)
    assert (standard_errors_above(CHANCE, accuracy[:, :2]) > 4).all()
    assert accuracy[:, 2].mean() == pytest.approx(CHANCE, abs=ONE_SAMPLE)
    # The best plane lies where the two classes' densities along its normal cross.
    sd = simulations.WIDE_SD
    crossing = sd * np.sqrt(2 * np.log(sd) / (sd**2 - 1))
    best_of_any_plane = 100 * (norm.cdf(crossing) + norm.sf(crossing / sd)) / 2
    assert (standard_errors_above(best_of_any_plane, accuracy[:, :2]) < 4).all()
    theirs = reference_accuracy(unequal_variance[:, 0, : SIZES[0]])
    assert accuracy[0, 0] == pytest.approx(theirs, abs=ONE_SAMPLE + 1e-3)


def test_an_rbf_kernel_decodes_unequal_variance_in_large_regions_too(unequal_variance, tmp_path):
    accuracy = simulations.accuracy_by_size(unequal_variance, SIZES, tmp_path, model={"kind": "svm", "kernel": "rbf"})
    assert standard_errors_above(CHANCE, accuracy[:, 0]) > 4
    assert (accuracy[:, 1:].mean(axis=0) > 99).all()


def test_crossnobis_is_blind_to_unequal_variance_but_not_to_unequal_means(unequal_variance, tmp_path):
    distances = simulations.crossnobis_by_size(unequal_variance, SIZES, tmp_path / "variance")
    assert (abs(standard_errors_above(0, distances)) < 4).all()
    shifted = unequal_variance + 2 * IS_A[:, None, None]
    assert (standard_errors_above(0, simulations.crossnobis_by_size(shifted, SIZES, tmp_path / "means")) > 4).all()


def test_with_correlated_noise_weights_mislead_and_the_pattern_does_not(tmp_path):
    patterns = simulations.correlated_noise_patterns(SEED)
    weights, pattern = simulations.weights_and_pattern(patterns, tmp_path)
    only_noise = HAS_SHARED_NOISE & ~HAS_SIGNAL
    # In theory, the weights that cancel the noise are about -0.9 times those of the signal, and their pattern is 0.
    assert weights[only_noise].mean() < -weights[HAS_SIGNAL].mean() / 2 < 0
    # In units of the signal, a voxel's pattern has about the standard error of a difference of two means.
    standard_error = np.sqrt(2) * np.sqrt(4 / len(patterns))
    signal = pattern[HAS_SIGNAL].mean() - pattern[only_noise].mean()
    assert signal > 0
    assert pattern / signal == pytest.approx(HAS_SIGNAL.astype(float), abs=4 * standard_error)

    their_weights, their_patterns = [], []
    for svm, scaled, train, _ in reference_folds(patterns, MANY_SAMPLES):
        covariance = np.cov(svm.decision_function(scaled[train]), patterns[train], rowvar=False)
        their_weights.append(svm.coef_[0])
        their_patterns.append(covariance[0, 1:] / covariance[0, 0])
    np.testing.assert_allclose(weights, np.mean(their_weights, axis=0), atol=0.01)
    np.testing.assert_allclose(pattern, np.mean(their_patterns, axis=0), atol=0.001)
