"""The stratified estimators, against the worked example of Olofsson et al. (2014) and against simulation."""

import numpy as np
import pytest

from second_opinion.plugin.core.evaluation.accuracy import Observations, estimate_accuracy, sample_sizes
from second_opinion.plugin.core.evaluation.class_matching import match_classes
from support.olofsson import COUNTS, PIXELS


def points(counts):
    mapped, reference = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), len(counts))
    return Observations(np.arange(len(mapped)), mapped, reference, np.ones(len(mapped)), np.ones(len(mapped)))


def test_the_papers_example():
    found = estimate_accuracy(points(COUNTS), PIXELS * 0.09, PIXELS)
    hectares = np.array(found.area) * PIXELS.sum() * 0.09
    np.testing.assert_allclose(hectares, [[21_158, 11_686, 285_770, 581_386], [6_158, 3_756, 15_510, 16_282]], atol=0.6)
    np.testing.assert_allclose(found.overall, [0.947, 0.0185], atol=5e-4)
    np.testing.assert_allclose(found.users, [[0.88, 0.73, 0.93, 0.96], [0.07, 0.10, 0.04, 0.02]], atol=0.005)
    np.testing.assert_allclose(found.producers.value, [0.75, 0.85, 0.93, 0.96], atol=0.005)


def test_the_producers_interval_is_the_papers_equation_7():
    found, n = estimate_accuracy(points(COUNTS), PIXELS, PIXELS), COUNTS.sum(axis=1)
    for j, (producers, margin) in enumerate(zip(*found.producers)):
        rate = COUNTS[:, j] / n
        terms = PIXELS.astype(float) ** 2 * rate * (1 - rate) / (n - 1)
        variance = (1 - producers) ** 2 * terms[j] + producers**2 * (terms.sum() - terms[j])
        assert margin == pytest.approx(1.96 * np.sqrt(variance) / (PIXELS @ rate))


def test_more_pixels_in_the_same_polygons_give_no_more_precision():
    one = points(COUNTS)
    small, large = (
        estimate_accuracy(
            Observations(one.unit, one.mapped, one.reference, one.pixels * n, one.weight), PIXELS, PIXELS * 1e6
        )
        for n in (4, 4_000)
    )
    np.testing.assert_allclose(small.area, large.area, rtol=1e-4)
    assert (large.area.margin >= estimate_accuracy(one, PIXELS, PIXELS).area.margin * 0.999).all()


def test_intervals_from_a_few_polygons_hold_the_truth():
    rng = np.random.default_rng(0)
    true, size = rng.choice(3, 4_000, p=[0.6, 0.3, 0.1]), rng.integers(20, 400, 4_000)
    look = np.where(rng.random(4_000) < 0.2, rng.integers(3, size=4_000), true)  # whole polygons go wrong
    pixels = np.array([rng.multinomial(n, 0.85 * np.eye(3)[k] + 0.05) for n, k in zip(size, look)])
    area, held = pixels.sum(axis=0), []
    for _ in range(300):
        unit, mapped = np.repeat(rng.choice(4_000, 30, replace=False), 3), np.tile(np.arange(3), 30)
        sample = Observations(unit, mapped, true[unit], pixels[unit, mapped], np.ones(90)).only(
            pixels[unit, mapped] > 0
        )
        found = estimate_accuracy(sample, area, area)
        real = pixels[np.arange(4_000), true].sum() / area.sum(), size[true == 0].sum() / area.sum()
        held.append([abs(found.overall.value - real[0]) <= found.overall.margin])
        held[-1].append(abs(found.area.value[0] - real[1]) <= found.area.margin[0])
    assert (np.mean(held, axis=0) >= 0.94).all()


@pytest.mark.parametrize("right", [0.93, 0.97])
def test_intervals_hold_the_truth_where_a_class_often_shows_no_error(right):
    rng, area, held = np.random.default_rng(0), np.array([6e6, 4e6]), []
    for wrong in rng.binomial(30, 1 - right, (400, 2)):
        found = estimate_accuracy(points(np.array([[30 - wrong[0], wrong[0]], [wrong[1], 30 - wrong[1]]])), area, area)
        held.append([abs(value - right) <= margin for value, margin in (found.overall, np.array(found.users)[:, 0])])
    assert (np.mean(held, axis=0) >= 0.94).all()


def test_a_class_with_no_reference_keeps_its_area_and_widens_every_interval():
    counts, area = np.array([[50, 0, 0], [0, 50, 0], [0, 0, 0]]), np.array([5, 4, 1])
    found = estimate_accuracy(points(counts), area, area * 1_000)
    rest = estimate_accuracy(points(counts[:2, :2]), area[:2], area[:2] * 1_000).area.margin * 0.9
    np.testing.assert_allclose(found.area, [[0.5, 0.4, 0.1], 0.1 + np.r_[rest, 0]])
    assert found.unsampled.tolist() == [False, False, True]
    assert np.isnan([found.users.value[2], found.producers.value[2]]).all()


def test_a_sample_of_the_planned_size_reaches_its_margin():
    earlier = estimate_accuracy(points(COUNTS), PIXELS, PIXELS)
    sizes = sample_sizes(PIXELS, 0.01, 2, earlier)
    counts = np.round(COUNTS / COUNTS.sum(axis=1, keepdims=True) * sizes[:, None]).astype(int)
    assert 0.009 < estimate_accuracy(points(counts), PIXELS, PIXELS).overall.margin <= 0.01
    assert sample_sizes(np.array([99.0, 1, 0]), 0.05, 30).tolist() == [320, 30, 0]


@pytest.mark.parametrize(
    ("legend", "reference", "stored", "expected"),
    [
        ({1: "water", 2: "rock"}, ["rock", "water"], {"rock": 1, "water": 2}, ["rock", "water"]),
        ({1: "1 - Water", 2: "Rock"}, ["rock", "water"], {}, ["Rock", "1 - Water"]),
        ({1: "water", 2: "rock"}, ["2", "3"], {}, ["rock", None]),
        ({1: "1", 2: "2"}, ["rock", "water"], {"rock": 2, "water": 1}, ["2", "1"]),
        ({1: "20", 2: "1"}, ["1", "20"], {}, ["1", "20"]),
        ({1: "water"}, ["rock"], {"rock": 1}, [None]),
        ({1: "Qa"}, ["QA", "Qa"], {}, [None, "Qa"]),
    ],
)
def test_names_match_first_and_codes_only_where_a_side_has_no_name(legend, reference, stored, expected):
    assert list(map(match_classes(legend, reference, stored).get, reference)) == expected
