"""Spatial hold-out: an area that is tested is never trained on.

Neighbouring pixels are near copies, and so are two dates of one place. So labels are held out by site, and a fold
trains on no pixel that overlaps or touches one that it tests, whatever its class or scene.

`location` is each pixel's `place` on a grid that all scenes share, in which pixels that touch lie in the same or in
touching cells. Without it, each scene is taken to cover a different area.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..errors import SecondOpinionError, require_whole_number
from ..numerics.groups import members, number_by_appearance, stratified
from ..samples import MAX_SIDE, Samples, place, row_and_col

_TEST_FOLDS = 4
_MAX_TEST_PIXELS = 20_000
_WIDER_REACHES = (3, 6)  # pixels between labels of one site, where the class is spread widely enough
_WIDE_SITE_SHARE = 1 / 3  # of its class: no wider reach may make a site larger than this
_DOMINANT_SHARE = 3 / 4  # holding out a larger site would leave too little of its class


class Fold(NamedTuple):
    """Masks of the samples. Pixels beside the tested ones are in neither."""

    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class Folds:
    """Every pixel is tested once."""

    number: np.ndarray  # each pixel's fold; some numbers may be unused
    location: np.ndarray

    def __iter__(self) -> Iterator[Fold]:
        return map(self.fold, np.flatnonzero(np.bincount(self.number)))

    def fold(self, number: int) -> Fold:
        test = self.number == number
        return Fold(~_touching(self.location, test), test)


def scene_folds(samples: Samples, location: np.ndarray | None = None) -> Folds:
    """One scene at a time. Where scenes label the same area, little may be left to train on."""
    return Folds(samples.scene, _located(samples, location))


def site_folds(
    samples: Samples, count: int, seed: int = 0, location: np.ndarray | None = None, *, cut_polygons: bool = False
) -> Folds:
    """Folds for spatial cross-validation. Iterate over the result for (train, test) masks.

    A site is the labels of one class that overlap, touch or lie close together, on any scene. Sites go, the largest
    first, to the fold that has least of their class. One that is nearly all of its class is cut into strips.

    Parameters
    ----------
    samples : from `Samples.of`.
    count : the number of folds.
    seed : the same seed and input give the same result.
    location : (pixels,) `row * 2**24 + col` on a grid that all scenes share. By default scenes do not overlap.
    cut_polygons : lets the strips cut through features, so that a class of one polygon is still trained on.
    """
    require_whole_number("The number of folds", count, 2)
    location, rng = _located(samples, location), np.random.default_rng(seed)
    number = np.zeros(len(samples), np.int16)
    for own in (own for own in members(samples.label) if len(own)):
        feature = number_by_appearance(samples.feature[own])[0]
        site = _sites(location[own], feature)
        sizes = np.bincount(site)
        if sizes.max() > _DOMINANT_SHARE * len(own):
            rows = np.flatnonzero(site == sizes.argmax())
            whole = np.arange(len(rows)) if cut_polygons else feature[rows]
            site[rows] = len(sizes) + _strips(location[own[rows]], whole, count)
            site = number_by_appearance(site)[0]
        number[own] = _assign_folds(np.bincount(site), count, rng)[site]
    return Folds(number, location)


def regions(samples: Samples) -> np.ndarray:
    """A number for each pixel, shared by the labels of one class that overlap or touch on one scene."""
    location, number, count = _located(samples, None), np.zeros(len(samples), np.int32), 0
    for own in (own for own in members(samples.label) if len(own)):
        feature, order = number_by_appearance(samples.feature[own])[0], np.argsort(location[own], kind="stable")
        number[own] = count + _linked(location[own][order], feature[order], 1)[feature]
        count = number[own].max() + 1
    return number


def hold_out(
    samples: Samples, most_pixels: int, seed: int = 0, location: np.ndarray | None = None
) -> tuple[Samples, Samples]:
    """Samples for training, and about a quarter of each class's sites for testing.

    Parameters
    ----------
    samples : from `Samples.of`.
    most_pixels : the maximum number of pixels for training.
    seed : the same seed and input give the same result.
    location : (pixels,) as for `site_folds`.
    """
    require_whole_number("most_pixels", most_pixels)
    folds = site_folds(samples, _TEST_FOLDS, seed, location, cut_polygons=True)
    held = np.zeros(len(samples), bool)
    for own in (own for own in members(samples.label) if len(own)):
        sizes = np.bincount(folds.number[own], minlength=_TEST_FOLDS)
        held[own] = folds.number[own] == np.where(sizes > 0, sizes, len(samples) + 1).argmin()
    trained = np.bincount(samples.label[~_touching(folds.location, held)], minlength=len(samples.classes)) > 0
    held &= trained[samples.label]  # a class too small for both is only trained on
    if not held.any():
        raise SecondOpinionError("The classes have too few pixels to hold any out for testing. Draw more labels.")
    rng = np.random.default_rng(seed)

    def thinned(mask: np.ndarray, maximum: int) -> Samples:
        rows = np.flatnonzero(mask)
        caps, sizes = np.arange(1, maximum + 1), np.bincount(samples.label[rows])
        cap = caps[sum(np.minimum(caps, size) for size in sizes) <= maximum].max(initial=1)
        return samples.subset(rows[stratified(samples.label[rows], cap, rng)])

    return thinned(~_touching(folds.location, held), most_pixels), thinned(held, _MAX_TEST_PIXELS)


def _located(samples: Samples, location: np.ndarray | None) -> np.ndarray:
    return place(samples.row, samples.col, samples.scene) if location is None else location


def _touching(location: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """A mask of the pixels in or around the cells of the chosen ones."""
    cells = np.append(np.sort(location[chosen]), np.iinfo(np.int64).max)
    near = np.zeros(len(location), bool)
    for down in (-1, 0, 1):
        middle = location + down * MAX_SIDE
        near |= cells[np.searchsorted(cells, middle - 1)] <= middle + 1
    return near


def _sites(location: np.ndarray, feature: np.ndarray) -> np.ndarray:
    """For the pixels of one class."""
    order = np.argsort(location, kind="stable")
    cells, owner = location[order], feature[order]
    site = _linked(cells, owner, 1)[feature]
    largest = max(np.bincount(site).max(), _WIDE_SITE_SHARE * len(site))
    for reach in _WIDER_REACHES:
        wider = _linked(cells, owner, reach)[feature]
        if np.bincount(wider).max() > largest:
            break
        site = wider
    return site


def _linked(cells: np.ndarray, owner: np.ndarray, reach: int) -> np.ndarray:
    """A number for each owner, shared by those whose sorted cells come within `reach` of each other."""
    pairs = [np.stack([owner[:-1], owner[1:]])[:, np.diff(cells) <= reach]]
    for down in range(1, reach + 1):
        middle = cells + down * MAX_SIDE
        first, end = np.searchsorted(cells, middle - reach), np.searchsorted(cells, middle + reach, "right")
        some = first < end
        # The cells between the first and the last are linked to one of those along their row.
        for other in (owner[first[some]], owner[end[some] - 1]):
            pairs.append(np.stack([owner[some], other])[:, owner[some] != other])
    one, other = np.concatenate(pairs, axis=1)
    graph = sparse.coo_matrix((np.ones(len(one), bool), (one, other)), (owner.max() + 1,) * 2)
    return connected_components(graph, directed=False)[1]


def _strips(location: np.ndarray, whole: np.ndarray, count: int) -> np.ndarray:
    """Of like size, across the longer side. Pixels with one number in `whole` stay together."""
    along = max(row_and_col(location), key=np.ptp)
    middle = (np.bincount(whole, along) // np.maximum(np.bincount(whole), 1))[whole]
    return np.searchsorted(np.sort(middle), middle).astype(np.int64) * count // len(middle)


def _assign_folds(sizes: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Each site's fold. Sizes are perturbed, so that another seed gives other folds."""
    turn, load, fold = rng.permutation(count), [0] * count, np.zeros(len(sizes), np.int16)
    for site in np.argsort(-sizes * rng.uniform(0.5, 1, len(sizes))).tolist():
        lightest = load.index(min(load))
        fold[site] = turn[lightest]
        load[lightest] += sizes[site]
    return fold
