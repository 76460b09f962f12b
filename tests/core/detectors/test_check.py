from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from second_opinion.plugin.core.detectors.check import check
from second_opinion.plugin.core.enums import Kind
from second_opinion.plugin.core.errors import Cancelled, SecondOpinionError
from second_opinion.plugin.core.progress import Progress
from second_opinion.plugin.core.samples import Samples
from support.clouds import clouds

SIDE = 14
GROUNDS = np.random.default_rng(5).normal(0, 4, (5, 6))  # the last has no class


def squares(count=24, side=SIDE, classes=4, seed=0):
    """Simulated square polygons in a row. Polygon f is of class f % classes."""
    rng = np.random.default_rng(seed)
    feature, row, col = np.indices((count, side, side)).reshape(3, -1)
    texture = ndimage.gaussian_filter(rng.normal(size=(count, side, side, 6)), (0, 0.6, 0.6, 0)).reshape(-1, 6)
    spectra = GROUNDS[feature % classes] + rng.normal(0, 0.3, (count, 6))[feature] + 2 * texture
    return Samples.of(spectra, feature % classes, feature=feature, row=row, col=col + (side + 2) * feature)


def covered(samples, where, ground):
    """With other ground under the same labels."""
    spectra = samples.spectra.copy()
    spectra[where] += GROUNDS[ground] - GROUNDS[samples.label[where]]
    return replace(samples, spectra=spectra)


def disc(samples, feature, radius):
    own = samples.feature == feature
    return own & (np.hypot(samples.row - samples.row[own].mean(), samples.col - samples.col[own].mean()) < radius)


def overlap(suspect, where):
    found = np.isin(np.arange(len(where)), suspect.pixels)
    return (found & where).sum() / (found | where).sum()


def test_good_labels_are_left_alone():
    scores = check(squares())
    assert scores.confidence.dtype == np.float32
    assert scores.confidence.min() > 0.8
    assert len(scores.suspects) <= 2


@pytest.mark.parametrize(
    ("place", "ground", "kind", "suggested"),
    [
        (lambda s: s.feature == 5, 2, Kind.WHOLE, 2),
        (lambda s: disc(s, 5, 3.5), 3, Kind.PART, 3),
        (lambda s: (s.feature == 5) & (s.row < 10), 3, Kind.PART, 3),
        (lambda s: (s.feature == 5) & (s.row == 0), 0, Kind.EDGE, 0),
        (lambda s: disc(s, 5, 3.5), 4, Kind.FOREIGN, None),
    ],
    ids=["whole", "inside", "most", "edge", "foreign"],
)
def test_one_mistake_is_one_suspect_of_its_kind(place, ground, kind, suggested):
    wrong = place(squares())
    scores = check(covered(squares(), wrong, ground))
    first = scores.suspects[0]
    assert (first.kind, first.suggested) == (kind, suggested)
    assert overlap(first, wrong) > 0.95
    assert scores.confidence[wrong].max() < 0.5 < scores.confidence[~wrong].min()
    assert first.reason.endswith(".")
    assert not any(wrong[suspect.pixels].any() for suspect in scores.suspects[1:])


def test_wrong_points_in_a_table_without_positions():
    spectra, given, truth = clouds()
    samples = Samples.of(spectra, given)
    scores, wrong = check(samples), given != truth
    assert np.mean((scores.confidence < 0.5) == wrong) > 0.98
    assert (1 - scores.confidence).sum() == pytest.approx(wrong.sum(), rel=0.2)
    first = scores.suspects[:50]
    assert {suspect.kind for suspect in first} == {Kind.PIXEL}
    assert all(samples.classes[suspect.suggested] == str(truth[suspect.pixels[0]]) for suspect in first)


def test_a_diagonal_line_holds_together():
    samples = squares()
    samples = samples.subset((samples.feature != 5) | (samples.row == samples.col - 5 * (SIDE + 2)))
    wrong = (samples.feature == 5) & (samples.row < 5)
    assert overlap(check(covered(samples, wrong, 3)).suspects[0], wrong) == 1


def test_scenes_that_share_positions_do_not_touch():
    wrong = disc(squares(), 5, 3.5)
    apart = covered(squares(), wrong, 3)
    stacked = replace(apart, col=apart.col % (SIDE + 2) + 50_000, row=apart.row + 48_000, scene=apart.feature)
    scores = check(stacked)
    assert overlap(scores.suspects[0], wrong) > 0.95
    assert (scores.findings.across < 0).all()
    assert np.array_equal(scores.confidence, check(replace(stacked, row=apart.row)).confidence)


def test_a_very_large_polygon_keeps_the_outline_of_its_mistake():
    samples = squares(count=8, side=140)
    wrong = disc(samples, 5, 30)
    scores = check(covered(samples, wrong, 3))
    first = scores.suspects[0]
    assert scores.model.step.min() > 1
    assert first.kind is Kind.PART
    assert overlap(first, wrong) > 0.98


def test_confirmed_labels_are_certain_and_reviewed_ones_are_not_asked_again():
    samples = squares()
    confirmed, skipped, unseen = (samples.feature == feature for feature in (5, 6, 7))
    samples = covered(samples, confirmed | skipped | unseen, 0)
    scores = check(replace(samples, confirmed=confirmed, reviewed=confirmed | skipped))
    assert (scores.confidence[confirmed] == 1).all()
    assert scores.confidence[skipped].max() < 0.5
    assert overlap(scores.suspects[0], unseen) == 1
    assert not any((confirmed | skipped)[suspect.pixels].any() for suspect in scores.suspects)


def test_confirming_a_polygon_vouches_for_its_like():
    samples = squares()
    one, other = samples.feature == 5, samples.feature == 9
    samples = covered(samples, one | other, 4)
    before = check(samples).confidence[other].mean()
    assert check(replace(samples, confirmed=one, reviewed=one)).confidence[other].mean() > before


def test_a_corrected_patch_is_judged_apart_from_its_feature():
    samples = squares()
    patch = disc(samples, 5, 3.5)
    samples = covered(samples, (samples.feature == 5) & ~patch, 2)
    scores = check(replace(covered(samples, patch, 3), label=np.where(patch, 3, samples.label)))
    assert overlap(scores.suspects[0], (samples.feature == 5) & ~patch) == 1
    assert scores.confidence[patch].min() > 0.5


def test_a_pixel_under_two_labels_is_judged_under_each():
    samples = squares()
    rows = np.r_[np.arange(len(samples)), np.flatnonzero(samples.feature == 5)]
    copy = np.arange(len(rows)) >= len(samples)
    twice = samples.subset(rows)
    twice = replace(twice, label=np.where(copy, 0, twice.label), feature=np.where(copy, 24, twice.feature))
    confidence = check(twice).confidence
    assert confidence[copy].max() < 0.5 < confidence[~copy].min()


def test_one_class_does_not_crowd_the_top():
    spectra, _, truth = clouds(sizes=(400, 400, 400), noise=0, apart=9)
    given = truth.copy()
    given[400:460], given[:5] = 0, 2
    samples = Samples.of(spectra, given)
    assert {given[suspect.pixels[0]] for suspect in check(samples).suspects[:6]} == {0, 2}


def test_an_inseparable_pair_does_not_fill_the_queue():
    spectra, _, truth = clouds(sizes=(600, 300), noise=0, apart=20)
    given = np.where(truth == 0, np.arange(900) % 2, 2)
    given[:5] = 2
    suspects = check(Samples.of(spectra, given)).suspects
    assert sorted(suspect.pixels[0] for suspect in suspects[:5]) == [0, 1, 2, 3, 4]
    assert not any(suspect.probable for suspect in suspects[5:])
    assert len(suspects[5:]) <= 2


def test_the_seed_fixes_the_result_and_band_units_do_not_matter():
    samples = covered(squares(), disc(squares(), 5, 3.5), 3)
    first = check(samples, seed=3).confidence
    assert np.array_equal(first, check(samples, seed=3).confidence)
    rescaled = (samples.spectra * [1e-4, 1, 1e4, 30, 1, 0.1] + [0, 100, 0, -5, 0, 0]).astype(np.float32)
    assert check(replace(samples, spectra=rescaled), seed=3).confidence == pytest.approx(first, abs=0.02)


def with_bands(make):
    samples = squares(count=8, side=6)
    return replace(samples, spectra=np.ascontiguousarray(make(samples), np.float32))


AWKWARD = {
    "one band": lambda: with_bands(lambda s: s.spectra[:, :1]),
    "constant and collinear bands": lambda: with_bands(lambda s: np.c_[s.spectra, s.spectra, 0 * s.row]),
    "one spectrum a class": lambda: with_bands(lambda s: GROUNDS[s.label]),
    "one spectrum a polygon": lambda: with_bands(lambda s: np.c_[s.feature, s.feature**2]),
    "a wild pixel": lambda: with_bands(lambda s: np.where(np.arange(len(s))[:, None] == 7, 1e30, s.spectra)),
    "more bands than pixels": lambda: with_bands(lambda s: np.random.default_rng(0).normal(size=(len(s), 600))),
    "one polygon a class": lambda: squares(count=4),
    "polygons of four pixels": lambda: squares(count=30, side=2, classes=2),
    "six points": lambda: Samples.of(*clouds(sizes=(3, 3), noise=0)[:2]),
    "many classes": lambda: Samples.of(*clouds(sizes=(6,) * 150, noise=0)[:2]),
    "no two pixels touch": lambda: replace(squares(), row=3 * squares().row, col=3 * squares().col),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_labels_get_a_probability_each(name):
    samples = AWKWARD[name]()
    scores = check(samples)
    assert ((scores.confidence >= 0) & (scores.confidence <= 1)).all()
    assert not scores.not_assessed
    for suspect in scores.suspects:
        assert len(set(samples.feature[suspect.pixels])) == len(set(samples.label[suspect.pixels])) == 1
        assert suspect.suggested != samples.label[suspect.pixels[0]]


@pytest.mark.filterwarnings("error")
def test_what_cannot_be_judged_is_named():
    spectra, given, _ = clouds(sizes=(50, 50, 2, 1), noise=0)
    scores = check(Samples.of(spectra, given))
    assert set(scores.not_assessed) == {"2", "3"}
    assert np.array_equal(np.isnan(scores.confidence), given > 1)
    flat = check(Samples.of(np.ones((40, 3)), np.arange(40) % 2))
    assert np.isnan(flat.confidence).all()
    assert "no band varies" in flat.not_assessed["0"]
    assert not flat.suspects


def test_one_class_is_refused():
    with pytest.raises(SecondOpinionError, match="two classes"):
        check(squares(classes=1))


def test_progress_rises_to_the_end_and_can_cancel():
    shown = []
    check(squares(), progress=Progress(show=shown.append))
    assert shown == sorted(shown)
    assert shown[-1] == 1
    shown.clear()
    with pytest.raises(Cancelled):
        check(squares(), progress=Progress(show=shown.append, cancelled=lambda: len(shown) > 3))


def test_thousands_of_small_polygons_are_thinned_and_still_checked():
    samples = squares(count=12_000, side=6)
    wrong = samples.feature % 100 == 7
    scores = check(covered(samples, wrong, 0))
    assert len(scores.model.samples) < len(samples) / 2
    assert np.mean((scores.confidence < 0.5) == wrong) > 0.999
