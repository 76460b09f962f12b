import numpy as np
import pytest
from sklearn.mixture import GaussianMixture

from second_opinion.plugin.core.choices import Covariance
from second_opinion.plugin.core.k_means import k_means_starts
from second_opinion.plugin.core.mixtures import RIDGE, Moments, fit_mixtures
from support.clouds import clouds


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
    fits = fit_mixtures(moments, moments(x), weight, starts, tolerance=1e-10, most_steps=5000)
    for start, fit in zip(starts, fits):
        reference = reference_fit(x, start, covariance)
        np.testing.assert_allclose(fit.responsibilities(moments(x)).T, reference.predict_proba(x), atol=1e-3)
        assert fit.bic == pytest.approx(reference.bic(x), abs=1e-2)


def test_float32_agrees_with_float64():
    x = clouds(apart=3)[0]
    moments, weight = Moments(4), np.ones(len(x))
    starts = k_means_starts(x, weight, (3,), np.random.default_rng(0))
    single, double = (
        fit_mixtures(moments, moments(table), weight, starts)[0].responsibilities(moments(table))
        for table in (x.astype(np.float32), x)
    )
    np.testing.assert_allclose(single, double, atol=1e-3)


def test_a_weight_of_two_is_a_pixel_given_twice():
    x = clouds(apart=3)[0]
    moments, weight = Moments(4), 1 + np.arange(len(x)) % 2
    start = k_means_starts(x, weight, (3,), np.random.default_rng(0))[0]
    weighted = fit_mixtures(moments, moments(x), weight, [start])[0]
    twice = np.repeat(x, weight, axis=0)
    repeated = fit_mixtures(moments, moments(twice), np.ones(len(twice)), [np.repeat(start, weight, axis=1)])[0]
    np.testing.assert_allclose(weighted.coefficients, repeated.coefficients, atol=1e-6)
