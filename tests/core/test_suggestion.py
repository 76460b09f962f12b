from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from second_opinion.plugin.core.enums import SiteKind
from second_opinion.plugin.core.errors import MAX_SITES, SecondOpinionError
from second_opinion.plugin.core.imagery import ArrayImagery, NativeGrids
from second_opinion.plugin.core.samples import Samples, place
from second_opinion.plugin.core.suggestion import candidates
from second_opinion.plugin.core.suggestion.candidates import Describer, SceneWindow
from second_opinion.plugin.core.suggestion.sites import suggest_sites

SPECTRA = np.array([[60, 80, 70, 90], [150, 120, 170, 110], [100, 180, 110, 190], [220, 30, 40, 30]])
HALVES = np.tile(np.arange(120) // 60, (120, 1))
BOXES = [(10, 10, "a"), (100, 40, "a"), (10, 70, "b"), (100, 100, "b")]


def image(ground, seed=0):
    return (SPECTRA[ground].transpose(2, 0, 1) + np.random.default_rng(seed).normal(0, 6, (4, *ground.shape))).astype(
        "f4"
    )


def labelled(cube, boxes=BOXES, side=5, imagery=None):
    """Each box is (top, left, class)."""
    rows = [
        (n, top + i, left + j, name) for n, (top, left, name) in enumerate(boxes) for i, j in np.ndindex(side, side)
    ]
    feature, row, col, names = map(np.array, zip(*rows))
    samples = Samples.of(cube[:, row, col].T, names, feature=feature, row=row, col=col)
    return replace(samples, imagery=imagery or ArrayImagery([cube]))


def suggest(cube, boxes=BOXES, count=10, **options):
    return suggest_sites(labelled(cube, boxes), [SceneWindow(0, 0, 0, *cube.shape[1:])], count, **options)


def where(sites):
    return np.array([(site.row, site.col) for site in sites])


@pytest.mark.parametrize("seed", range(3))
def test_ground_like_nothing_labelled_comes_first(seed):
    ground = HALVES.copy()
    ground[45:75, 15:45] = 3
    first, *others = suggest(image(ground, seed), seed=seed)
    assert (ground[first.row, first.col], first.kind) == (3, SiteKind.UNLIKE)
    assert sum(each.kind is SiteKind.UNLIKE for each in others if ground[each.row, each.col] != 3) <= 2


def test_classes_that_look_alike_get_the_most_sites_and_are_named():
    ground = np.tile(np.arange(120) // 60, (120, 1))
    boxes = [(10, 10, "a"), (100, 40, "a"), (10, 70, "b"), (70, 100, "b"), (40, 105, "c"), (100, 70, "c")]
    sites = suggest(image(ground), boxes, 12)
    confused = [site for site in sites if site.kind is SiteKind.CONFUSED]
    assert sum(site.col >= 60 for site in sites) >= 7 and len(confused) >= 3
    assert all({site.likely, site.second} == {"b", "c"} for site in confused)
    assert f"“{confused[0].likely}” or “{confused[0].second}”" in confused[0].reason


def test_a_class_with_one_label_among_many_gets_a_site():
    ground = HALVES.copy()
    ground[50:75, 10:35] = 2
    many = [(row, col, "ab"[col // 60]) for row in (5, 25, 85, 105) for col in (10, 40, 70, 100)]
    sites = suggest(image(ground), [*many, (52, 12, "c")], 5)
    assert (SiteKind.THIN, "This looks like “c”, which has only 1 label.") in [
        (each.kind, each.reason) for each in sites
    ]


def test_sites_keep_off_contacts_labels_gaps_and_each_other():
    ground = np.tile(np.arange(120) // 20 % 2, (120, 1))
    cube = image(ground)
    cube[1, 40:70] = np.nan
    boxes = [(10, 5, "a"), (100, 45, "a"), (10, 25, "b"), (100, 105, "b")]
    row, col = where(suggest(cube, boxes, 30)).T
    assert len(row) == 30 and pdist(np.c_[row, col]).min() >= 5
    assert all(len(np.unique(ground[0, max(each - 1, 0) : each + 2])) == 1 for each in col)
    assert not ((row >= 40) & (row < 70)).any()
    assert all(np.maximum(abs(row - top - 2), abs(col - left - 2)).min() > 4 for top, left, _ in boxes)


def test_a_skipped_site_is_not_offered_again():
    cube = image(HALVES)
    before = where(suggest(cube))
    after = where(suggest(cube, skipped=place(*before.T)))
    assert len(after) == 10 and np.linalg.norm(before[:, None] - after, axis=2).min() >= 5


def test_only_the_seed_changes_the_result():
    cube = image(HALVES)
    renamed = [(top, left, {"a": "z", "b": "y"}[name]) for top, left, name in BOXES]
    np.testing.assert_array_equal(where(suggest(cube)), where(suggest(cube * 4, renamed)))
    assert not np.array_equal(where(suggest(cube)), where(suggest(cube, seed=1)))


def test_little_room_gives_fewer_sites_and_none_gives_none():
    cube = image(HALVES[:10, 50:70])
    assert 0 < len(suggest(cube, [(0, 0, "a"), (0, 15, "b")], 50)) < 10
    assert suggest(cube[:, :5, 5:15], [(0, 0, "a"), (0, 5, "b")]) == []


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("bands", [1, 4])
def test_one_point_a_class_on_an_image_without_noise_is_enough(bands):
    cube = SPECTRA[HALVES].transpose(2, 0, 1)[:bands].astype("f4")
    sites = suggest_sites(labelled(cube, BOXES[1:3], side=1), [SceneWindow(0, 0, 0, 120, 120)], 4)
    assert len(sites) == 4 and [site.likely for site in sites] == ["ab"[site.col // 60] for site in sites]


@pytest.mark.parametrize("count", [0, 2.5, MAX_SITES + 1])
def test_a_bad_count_is_refused(count):
    with pytest.raises(SecondOpinionError, match=r"whole number|at most"):
        suggest(image(HALVES), count=count)


class CountedReads:
    def __init__(self, cube):
        self.imagery, self.pixels, self.corners = ArrayImagery([cube]), [], []

    def read(self, scene, top, left, height, width):
        self.pixels.append(height * width)
        self.corners.append((top, left))
        return self.imagery.read(scene, top, left, height, width)


TILES = [SceneWindow(0, top, left, 40, 40) for top in range(0, 600, 40) for left in range(0, 600, 40)]


def test_a_large_scene_is_sampled_all_over(monkeypatch):
    monkeypatch.setattr(candidates, "_MAX_PIXELS", 30 * 40 * 40)
    cube = image(np.tile(HALVES, (5, 5)))
    reads = CountedReads(cube)
    sites = where(suggest_sites(labelled(cube, imagery=reads), TILES, 20))
    assert sum(reads.pixels) < 0.2 * cube[0].size
    assert len({(top // 200, left // 200) for top, left in reads.corners if min(top, left) >= 0}) == 9
    assert len(sites) == 20 and np.ptp(sites, axis=0).min() > 400


def test_a_little_data_in_a_large_scene_is_found(monkeypatch):
    monkeypatch.setattr(candidates, "_MAX_PIXELS", 1)
    cube = np.full((4, 600, 600), np.nan, "f4")
    cube[:, :5, :10], cube[:, 480:560, 480:560] = image(HALVES[:5, 55:65]), image(HALVES[:80, 20:100])
    sites = where(suggest_sites(labelled(cube, [(0, 0, "a"), (0, 5, "b")]), TILES, 40))
    assert len(sites) == 40 and sites.min() >= 480


def test_patches_give_the_features_of_the_whole_window():
    cube = image(HALVES)
    cube[:, 50:55] = np.nan
    samples = labelled(cube)
    row, col = np.array([0, 49, 119, 70]), np.array([0, 60, 119, 3])
    describer, pixels = Describer(samples, samples.imagery), Samples.of(cube[:, row, col].T, row, row=row, col=col)
    found = describer.in_window(cube, row, col)
    np.testing.assert_allclose(found, describer.of_samples(pixels, candidates.Progress()), atol=1e-2)


def test_distances_count_the_native_pixels_of_an_upsampled_image():
    cube = image(HALVES[:40, 40:80]).repeat(3, axis=1).repeat(3, axis=2)
    samples = replace(labelled(cube, side=9), native_grids=NativeGrids(np.eye(2, 3)[None] / 3))
    sites = suggest_sites(samples, [SceneWindow(0, 0, 0, 120, 120)], 15)
    assert pdist(where(sites)).min() >= 15 and all(site.likely == "ab"[site.col // 60] for site in sites)
