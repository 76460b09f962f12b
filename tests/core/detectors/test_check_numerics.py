"""The check's closed forms, held against refits by scikit-learn and scipy."""

import numpy as np
import pytest
from scipy import ndimage, special, stats
from sklearn.linear_model import LogisticRegression

from second_opinion.plugin.core.detectors.check import classifiers
from second_opinion.plugin.core.detectors.check.ensemble import Stack
from second_opinion.plugin.core.detectors.check.pixels import Pixels
from second_opinion.plugin.core.detectors.check.regions import touching
from second_opinion.plugin.core.detectors.check.segments import grow
from support.clouds import clouds

AXES = np.eye(4, dtype=np.float32)


@pytest.fixture
def pixels():
    spectra, given, _ = clouds(sizes=(40, 30, 50), apart=2)
    zeros, none = 0 * given, np.empty((len(given), 0))
    return Pixels(
        spectra.astype(np.float32), none, none, given, *[np.arange(len(given)) // 5] * 2, zeros, zeros + 1, zeros > 0
    )


def test_linear_scores_are_logistic_regression(pixels):
    design = np.c_[pixels.spectrum, np.ones(len(pixels))]
    model = LogisticRegression(fit_intercept=False, tol=1e-8).fit(design, pixels.label)
    scores = classifiers.Linear(pixels.spectrum, pixels.label, 3).scores(pixels.spectrum)
    assert special.softmax(scores, axis=1) == pytest.approx(model.predict_proba(design), abs=2e-3)


@pytest.mark.skipif(not hasattr(stats, "multivariate_t"), reason="its reference came with scipy 1.6")
def test_student_scores_are_those_of_distributions_without_the_fold(pixels):
    trust = np.random.default_rng(1).uniform(0.3, 1, len(pixels))
    student, fold = classifiers.Student(pixels, trust, 3, AXES), pixels.fold(classifiers.Student.FOLDS)
    votes = special.softmax(student.scores_and_distances(pixels.spectrum, fold)[0], axis=1)
    for held in (0, 45, 119):
        scores = []
        for label in range(3):
            rest = (pixels.label == label) & (fold != fold[held])
            points, count = pixels.spectrum[rest], trust[rest].sum()
            scatter = np.cov(points.T, aweights=trust[rest], ddof=0) * count + student.PRIOR * AXES
            centre = np.average(points, axis=0, weights=trust[rest])
            distribution = stats.multivariate_t(centre, scatter / (count + student.PRIOR), student.DEGREES)
            scores.append(distribution.logpdf(pixels.spectrum[held]) + np.log(count + 0.1))
        assert votes[held] == pytest.approx(special.softmax(np.array(scores) / 2), abs=1e-3)


def test_stacking_learns_one_sided_errors_and_ignores_a_useless_classifier():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=4000)
    given = np.where((truth == 0) & (rng.random(4000) < 0.3), 1, truth)
    terms = (np.array([4 * np.eye(2)[truth], np.zeros((4000, 2))]) + rng.normal(size=(2, 4000, 2))).astype(np.float32)
    stack = Stack.fit(terms, given, np.ones(4000))
    assert stack.transition == pytest.approx(np.array([[0.7, 0.3], [0, 1]]), abs=0.03)
    assert stack.slopes[1] < 0.15 * stack.slopes[0]


def test_a_polygon_left_out_in_closed_form_is_as_far_as_from_a_refit(pixels):
    means, label, size = pixels.spectrum.astype(float), pixels.label, 2 + np.arange(len(pixels)) % 30
    rest = np.arange(len(label)) != 7
    one = means[7:8], label[7:8], size[7:8]
    closed = classifiers.RegionDistances(means, label, size, 3, np.eye(4)).distances(*one, np.array([True]))
    refit = classifiers.RegionDistances(means[rest], label[rest], size[rest], 3, np.eye(4)).distances(
        *one, np.array([False])
    )
    assert np.ravel(closed) == pytest.approx(np.ravel(refit), rel=0.01)  # the degrees of freedom differ by one


@pytest.mark.parametrize("noise", [0, 1])
def test_the_tree_ends_in_the_connected_regions(noise):
    rng = np.random.default_rng(0)
    mask = rng.random((40, 40)) < 0.45
    row, col = np.nonzero(mask)
    links = touching(0 * row, row, col)
    tree = grow(noise * rng.normal(size=(len(row), 3)).astype(np.float32), links)
    regions = np.bincount(ndimage.label(mask, np.ones((3, 3)))[0][mask])[1:]
    assert sorted(tree.sums(np.ones(len(row)))[tree.parent < 0]) == sorted(regions)


def test_a_faint_patch_is_a_piece_of_the_tree():
    row, col = np.indices((30, 30)).reshape(2, -1)
    patch = np.hypot(row - 12, col - 17) < 7
    points = np.random.default_rng(0).normal(size=(900, 6)) + 1.8 * patch[:, None]
    size, inside = grow(points.astype(np.float32), touching(0 * row, row, col)).sums(np.c_[np.ones(900), patch]).T
    assert (inside / (size + patch.sum() - inside)).max() > 0.9
