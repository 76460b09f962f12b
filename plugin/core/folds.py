"""Labels held out for testing. Neighbouring pixels are near copies, so a polygon is never divided."""

from __future__ import annotations

import numpy as np

from .errors import SecondOpinionError
from .groups import members, one_each, stratified
from .samples import Samples

_TEST_FOLDS = 4
_MOST_TEST_PIXELS = 20_000


def feature_folds(samples: Samples, count: int, seed: int) -> np.ndarray:
    """Each pixel's fold. A class's features go, the largest first, to the fold that has least of that class."""
    rng = np.random.default_rng(seed)
    sizes = np.bincount(samples.feature)
    fold = np.zeros(len(sizes), np.int16)
    for own in members(one_each(samples.feature, samples.label)):
        turn, load = rng.permutation(count), [0] * count
        # Sizes are blurred, so that another seed gives other folds.
        for feature in own[np.argsort(-sizes[own] * rng.uniform(0.5, 1, len(own)))].tolist():
            lightest = load.index(min(load))
            fold[feature] = turn[lightest]
            load[lightest] += sizes[feature]
    return fold[samples.feature]


def hold_out(samples: Samples, most_pixels: int, seed: int = 0) -> tuple[Samples, Samples]:
    """At most `most_pixels` for training, and about a quarter of each class's polygons for testing.

    A class with one polygon gives the first quarter of its pixels, which on a raster is its top.
    """
    fold = feature_folds(samples, _TEST_FOLDS, seed)
    held = np.zeros(len(samples), bool)
    for index in range(len(samples.classes)):
        own = samples.label == index
        sizes = np.bincount(fold[own], minlength=_TEST_FOLDS)
        if np.count_nonzero(sizes) > 1:
            held |= own & (fold == np.where(sizes > 0, sizes, len(samples)).argmin())
        else:
            held[np.flatnonzero(own)[: sizes.sum() // _TEST_FOLDS]] = True
    if not held.any():
        raise SecondOpinionError("The classes have too few pixels to hold any out for testing. Draw more labels.")
    rng = np.random.default_rng(seed)

    def thinned(mask: np.ndarray, most: int) -> Samples:
        rows = np.flatnonzero(mask)
        caps, sizes = np.arange(1, most + 1), np.bincount(samples.label[rows])
        cap = caps[sum(np.minimum(caps, size) for size in sizes) <= most].max(initial=1)
        return samples.subset(rows[stratified(samples.label[rows], cap, rng)])

    return thinned(~held, most_pixels), thinned(held, _MOST_TEST_PIXELS)
