import numpy as np
from scipy.spatial import ConvexHull

from second_opinion.plugin.review.spectra import Axis, Spectra, SpectrumView, plotted_range, remove_continuum


def test_the_continuum_is_the_upper_convex_hull():
    rng = np.random.default_rng(0)
    x, spectra = np.sort(rng.uniform(400, 2500, 60)), rng.uniform(0.1, 0.9, (25, 60))
    for spectrum, removed in zip(spectra, remove_continuum(x, spectra)):
        corners = np.sort(ConvexHull(np.c_[np.r_[x, x[0], x[-1]], np.r_[spectrum, -1, -1]]).vertices)[:-2]
        np.testing.assert_allclose(removed, spectrum / np.interp(x, x[corners], spectrum[corners]))


def test_a_continuum_that_is_not_positive_gives_no_value():
    removed = remove_continuum(np.arange(3.0), np.array([[-1.0, -3, -2], [2, 1, 2]]))
    np.testing.assert_array_equal(removed, [[np.nan] * 3, [1, 0.5, 1]])


def test_the_axis_is_sorted_and_breaks_at_unused_and_removed_bands():
    wavelengths = [*range(1000, 1200, 10), *range(400, 600, 10)]
    axis = Axis.of(wavelengths, [band for band in range(40) if band != 25], True)
    assert [(axis.x[axis.stretch == each].min(), axis.x[axis.stretch == each].max()) for each in range(3)] == [
        (400, 440),
        (460, 590),
        (1000, 1190),
    ]
    assert (axis.columns[0], axis.columns[-1]) == (20, 19)


def test_a_band_without_a_wavelength_shows_in_the_standardised_view():
    values = np.random.default_rng(0).normal([1, 2, 50_000], [1, 1, 900], (2001, 3))
    spectra = Spectra([500, 600, None], [0, 1, 2], values)
    view = spectra.first_view
    assert (spectra.axis(SpectrumView.VALUES).x.tolist(), spectra.axis(view).x.tolist()) == ([500, 600], [1, 2, 3])
    np.testing.assert_allclose(spectra.envelope(values, view, spectra.axis(view)).T, [[-1.28, 0, 1.28]] * 3, atol=0.1)


def test_a_spike_flattens_neither_the_plot_nor_the_continuum_and_an_absorption_shows_whole():
    wavelengths = np.linspace(400, 2400, 100)
    clean = 0.4 - 0.3 * np.exp(-(((wavelengths - 2200) / 30) ** 2)) + wavelengths / 20_000
    spiked = np.where(np.arange(100) == 70, 9, clean)[None]
    assert plotted_range([spiked]) == (clean.min(), clean.max())
    spectra = Spectra(wavelengths.tolist(), range(100), clean[None])
    axis = spectra.axis(SpectrumView.CONTINUUM)
    with_spike, without = (spectra.envelope(each, SpectrumView.CONTINUUM, axis) for each in (spiked, clean[None]))
    np.testing.assert_allclose(with_spike, without, atol=0.01)
