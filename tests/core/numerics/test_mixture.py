import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture

from second_opinion.plugin.core.enums import Covariance
from second_opinion.plugin.core.numerics.mixture import RIDGE, Moments, Problem, Stacked, fit_mixtures, k_means_starts
from support.clouds import clouds


def fit(moments, expanded, weight, starts, pixels=None, rivals=None, **options):
    return fit_mixtures(moments, [Problem(expanded, weight, starts, pixels, rivals)], **options)[0]


def reference_fit(x, start, covariance):
    """scikit-learn's EM from the parameters that the same first responsibilities give."""
    sizes = start.sum(axis=1)
    spreads = np.array([np.cov(x.T, aweights=own, bias=True) + RIDGE * np.eye(x.shape[1]) for own in start])
    full = covariance is Covariance.FULL
    return GaussianMixture(
        len(start),
        covariance_type="full" if full else "diag",
        reg_covar=RIDGE,
        tol=1e-10,
        max_iter=5000,
        weights_init=sizes / sizes.sum(),
        means_init=start @ x / sizes[:, None],
        precisions_init=np.linalg.inv(spreads) if full else 1 / np.diagonal(spreads, axis1=1, axis2=2),
    ).fit(x)


@pytest.mark.parametrize("covariance", list(Covariance))
def test_batched_em_ends_where_scikit_learn_does_from_the_same_start(covariance):
    x = clouds((150, 250, 200, 100), apart=3.5)[0]
    moments, weight = Moments(4, covariance), np.ones(len(x))
    starts = k_means_starts(x, weight, (2, 3, 4), np.random.default_rng(0))
    fits = fit(moments, moments(x), weight, starts, tolerance=1e-10, max_steps=5000)
    for start, mixture in zip(starts, fits):
        reference = reference_fit(x, start, covariance)
        np.testing.assert_allclose(mixture.responsibilities(moments(x)).T, reference.predict_proba(x), atol=1e-3)
        assert mixture.bic == pytest.approx(reference.bic(x), abs=1e-2)


def test_float32_agrees_with_float64():
    x = clouds(apart=3)[0]
    moments, weight = Moments(4), np.ones(len(x))
    starts = k_means_starts(x, weight, (3,), np.random.default_rng(0))
    single, double = (
        fit(moments, moments(table), weight, starts)[0].responsibilities(moments(table))
        for table in (x.astype(np.float32), x)
    )
    np.testing.assert_allclose(single, double, atol=1e-3)


def test_a_weight_of_two_is_a_pixel_given_twice():
    x = clouds(apart=3)[0]
    moments, weight = Moments(4), 1 + np.arange(len(x)) % 2
    start = k_means_starts(x, weight, (3,), np.random.default_rng(0))[0]
    weighted = fit(moments, moments(x), weight, [start])[0]
    twice = np.repeat(x, weight, axis=0)
    repeated = fit(moments, moments(twice), np.ones(len(twice)), [np.repeat(start, weight, axis=1)])[0]
    np.testing.assert_allclose(weighted.coefficients, repeated.coefficients, atol=1e-6)


def test_the_bic_of_a_sample_is_that_of_the_pixels_it_stands_for():
    x = clouds(apart=3)[0]
    moments, weight = Moments(4), np.ones(len(x))
    start = k_means_starts(x, weight, (3,), np.random.default_rng(0))[0]
    sampled = fit(moments, moments(x), weight, [start], pixels=5 * len(x))[0]
    whole = fit(moments, moments(np.tile(x, (5, 1))), np.tile(weight, 5), [np.tile(start, 5)])[0]
    assert sampled.bic == pytest.approx(whole.bic)


def test_mixtures_fitted_and_read_together_equal_those_taken_one_by_one():
    x = clouds(apart=3)[0]
    moments, weight = Moments(4), np.ones(len(x))
    expanded, starts = moments(x), k_means_starts(x, weight, (4, 2, 3), np.random.default_rng(0), draws=2, steps=1)
    together = Stacked.of(fit(moments, expanded, weight, starts)).responsibilities(expanded)
    alone = [fit(moments, expanded, weight, [start])[0].responsibilities(expanded) for start in starts]
    assert [len(each) for each in alone] == [4, 4, 2, 2, 3, 3]
    np.testing.assert_allclose(together, np.concatenate(alone), atol=1e-6)


def test_tables_of_different_sizes_fitted_together_equal_those_taken_one_by_one():
    moments, problems = Moments(4), []
    for seed, size in enumerate((100, 40, 70)):
        x = clouds((size,) * 3, apart=3, seed=seed)[0]
        weight = 1.0 + np.arange(len(x)) % 3
        starts = k_means_starts(x, weight, (3, 2), np.random.default_rng(0), draws=2, steps=1)
        problems.append(Problem(moments(x), weight, starts, 1000 * size, np.arange(4) % 2))
    for problem, together in zip(problems, fit_mixtures(moments, problems)):
        for one, other in zip(together, fit(moments, *problem)):
            np.testing.assert_allclose(one.coefficients, other.coefficients, atol=1e-6)
            assert one.bic == pytest.approx(other.bic)


def test_giving_up_the_rivals_that_trail_leaves_the_best_mixture_as_it_was():
    x = clouds((300,) * 4, apart=4)[0]
    moments, weight = Moments(4), np.ones(len(x))
    starts = k_means_starts(x, weight, (2, 3, 4), np.random.default_rng(0), steps=1)
    alone, rivals = (fit(moments, moments(x), weight, starts, rivals=r) for r in (None, np.zeros(3, int)))
    assert min(each.bic for each in rivals) == pytest.approx(min(each.bic for each in alone))
    assert sum(each.bic for each in rivals) > sum(each.bic for each in alone)


def test_each_draw_of_k_means_ends_where_scikit_learn_would_leave_it():
    x = clouds(apart=3)[0]
    weight = 1.0 + np.arange(len(x)) % 3
    for start in k_means_starts(x, weight, (2, 4), np.random.default_rng(0), draws=3, steps=200):
        centres = (start * weight) @ x / (start @ weight)[:, None]
        reference = KMeans(len(start), init=centres, n_init=1).fit(x, sample_weight=weight)
        np.testing.assert_array_equal(start.argmax(axis=0), reference.labels_)
