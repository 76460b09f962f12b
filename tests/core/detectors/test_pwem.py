import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from second_opinion.plugin.core.detectors.pwem import pwem
from second_opinion.plugin.core.errors import Cancelled, SecondOpinionError
from second_opinion.plugin.core.progress import Progress
from second_opinion.plugin.core.samples import Samples
from support.clouds import clouds


@pytest.mark.parametrize("covariance", ["full", "diagonal"])
def test_the_formula_on_two_clusters_worked_by_hand(covariance):
    # One cluster holds 90 of a and 10 of b, the other 30 of a and 270 of b.
    spectra = clouds((100, 300), apart=40, noise=0)[0]
    samples = Samples.of(spectra, np.repeat(list("abab"), (90, 10, 30, 270)))
    options = {"k_range": (2, 2), "covariance": covariance}
    first_of_each = [0, 90, 100, 130]
    literal = pwem(samples, balanced=False, **options).confidence[first_of_each]
    np.testing.assert_allclose(literal, [0.9, 0.1, 0.1, 0.9], atol=1e-4)
    in_first, in_second = (90 / 120) / (90 / 120 + 10 / 280), (30 / 120) / (30 / 120 + 270 / 280)
    balanced = pwem(samples, **options).confidence[first_of_each]
    np.testing.assert_allclose(balanced, [in_first, 1 - in_first, in_second, 1 - in_second], atol=1e-4)


def test_a_label_is_averaged_over_the_pairs_that_hold_its_class():
    # a and b cannot be told apart, which gives a half. c stands alone, which gives one.
    spectra = clouds((2000, 1000), apart=40, noise=0)[0]
    confidence = pwem(Samples.of(spectra, np.r_[np.arange(2000) % 2, np.full(1000, 2)])).confidence
    assert confidence[:2000].mean() == pytest.approx(0.75, abs=0.01)
    assert confidence[2000:].min() > 0.999


def test_classes_larger_than_the_fitted_sample_keep_their_true_shares():
    spectra = clouds((20_000, 300), apart=40, noise=0)[0]
    labels = np.repeat([0, 1, 1], (19_900, 100, 300))
    confidence = pwem(Samples.of(spectra, labels), balanced=False, k_range=(2, 2)).confidence
    assert confidence[19_900:20_000].mean() == pytest.approx(100 / 20_000, rel=0.01)


def test_the_balanced_form_spares_a_rare_class():
    spectra, labels, _ = clouds((3000, 3000, 40), apart=2.5, noise=0)
    samples = Samples.of(spectra, labels)
    assert pwem(samples).confidence[-40:].mean() > pwem(samples, balanced=False).confidence[-40:].mean() + 0.2


def test_the_mean_of_several_runs_depends_less_on_the_seed():
    # Six clouds and at most four clusters, so a run has to choose which clouds share one.
    spectra, _, cloud = clouds((150,) * 6, bands=6, apart=8, noise=0)
    samples = Samples.of(spectra, cloud % 2)
    one, many = (np.std([pwem(samples, starts=n, seed=seed).confidence for seed in range(8)], axis=0) for n in (1, 16))
    assert many.mean() < one.mean() / 2


def test_many_small_classes_keep_the_accuracy_of_six_runs():
    rng = np.random.default_rng(0)
    truth = np.repeat(np.arange(35), 30)
    given = np.where(rng.random(len(truth)) < 0.05, (truth + 1) % 35, truth)
    samples = Samples.of(rng.normal(0, 4, (35, 4))[truth] + rng.normal(size=(len(truth), 4)), given)
    usual, six = (average_precision_score(given != truth, -pwem(samples, starts=n).confidence) for n in (None, 6))
    assert usual > max(0.8, six - 0.02)


@pytest.mark.parametrize(("classes", "expected"), [(40, 0), (300, 1)])
def test_a_long_run_says_so_before_its_first_fit(classes, expected):
    samples = Samples.of(np.random.default_rng(0).random((10 * classes, 2)), np.arange(10 * classes) % classes)
    warnings = []
    with pytest.raises(Cancelled):
        pwem(samples, progress=Progress(cancelled=lambda: True, warn=warnings.append))
    assert sum("44,850 pairs. Allow about" in each for each in warnings) == len(warnings) == expected


def test_a_hyperspectral_cube_is_reduced_and_its_errors_found():
    spectra, given, truth = clouds(bands=200, apart=15)
    lowest = [suspect.pixels[0] for suspect in pwem(Samples.of(spectra, given), suspects=90).suspects]
    assert (given != truth)[lowest].all()


@given(st.integers(0, 1000), st.sampled_from(["full", "diagonal"]), st.integers(1, 4))
def test_collinear_bands_repeated_pixels_and_outliers_give_no_nan(seed, covariance, bands):
    spectra, labels, _ = clouds((40, 40, 12), bands=bands, seed=seed)
    spectra = np.column_stack([spectra, 2 * spectra[:, 0], spectra.sum(axis=1), np.full(92, 7)])
    spectra[:30], spectra[50] = spectra[0], 1e6
    confidence = pwem(Samples.of(spectra, labels), covariance=covariance, seed=seed).confidence
    assert ((confidence >= 0) & (confidence <= 1)).all()


def test_identical_pixels_score_a_half():
    np.testing.assert_allclose(pwem(Samples.of(np.ones((40, 3)), np.arange(40) % 2)).confidence, 0.5, atol=1e-5)


def test_a_tiny_class_is_not_assessed_and_not_asked():
    spectra, labels, _ = clouds((100, 100, 2), noise=0)
    scores = pwem(Samples.of(spectra, labels), suspects=500)
    assert scores.not_assessed == {"2": "it has 2 pixels, and PWEM needs 5"}
    assert np.array_equal(np.isnan(scores.confidence), labels == 2)
    assert len(scores.suspects) == 200


def test_confirmed_pixels_are_certain_and_not_asked_again():
    spectra, labels, _ = clouds()
    asked = [suspect.pixels[0] for suspect in pwem(Samples.of(spectra, labels), suspects=20).suspects]
    scores = pwem(Samples.of(spectra, labels, confirmed=np.isin(np.arange(900), asked)), suspects=900)
    assert (scores.confidence[asked] == 1).all()
    assert {suspect.pixels[0] for suspect in scores.suspects} == set(range(900)) - set(asked)


@pytest.mark.parametrize(
    ("spectra", "labels", "options", "message"),
    [
        ([[1.0], [np.nan]], [0, 1], {}, "NaN"),
        ([1.0, 2.0], [0, 1], {}, "one row per pixel"),
        ([[1.0], [2.0]], [0], {}, "one value for each"),
        ([[1.0], [2.0]], [0, 0], {}, "two classes"),
        ([[1.0], [2.0]], [0, 1], {"k_range": (4, 3)}, "minimum number of clusters"),
        ([[1.0], [2.0]], [0, 1], {"starts": 0}, "starts must be"),
    ],
)
def test_bad_input_is_named(spectra, labels, options, message):
    with pytest.raises(SecondOpinionError, match=message):
        pwem(Samples.of(spectra, labels), **options)
