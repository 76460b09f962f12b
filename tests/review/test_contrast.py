import numpy as np

from second_opinion.plugin.review.contrast import composite, separating_axes


def classes(seed=0):
    """Forty bands that share a strong brightness. The two classes differ in band 17 alone."""
    rng = np.random.default_rng(seed)
    one, other = (1000 + rng.normal(0, 30, (300, 1)) + rng.normal(0, 5, (300, 40)) for _ in range(2))
    other[:, 17] += 40
    return one, other


def test_the_composite_holds_the_band_that_differs_and_stretches_over_both_classes():
    both = classes()
    channels = composite(both, np.arange(40))
    columns = [each.column for each in channels]
    assert (17 in columns, columns) == (True, sorted(set(columns), reverse=True))
    for column, low, high in channels:
        values = np.concatenate(both)[:, column]
        assert np.mean((values > low) & (values < high)) > 0.97
        assert high - low < 10 * values.std()


def test_a_constant_single_band_still_gives_a_picture():
    assert [each.low < 7 < each.high for each in composite([np.full((5, 1), 7.0)], np.zeros(1))] == [True] * 3


def test_the_first_axis_separates_new_pixels_better_than_any_band():
    project, (one, other) = separating_axes(classes()), classes(seed=1)
    assert np.mean(other[:, 17] > 1020) < 0.8
    assert min(np.mean(project(one)[:, 0] < 0), np.mean(project(other)[:, 0] > 0)) > 0.97


def test_the_second_axis_leads_to_a_third_class():
    one, other = classes()
    third = classes(seed=1)[0] + 40 * np.eye(40)[3]
    project = separating_axes([one, other, third])
    assert np.percentile(project(third)[:, 1], 5) > np.percentile(project(np.r_[one, other])[:, 1], 95)
