"""Labels held out for testing. Neighbouring pixels are near copies, so a polygon is never divided."""

from __future__ import annotations

import numpy as np

from .groups import members
from .samples import Samples


def feature_folds(samples: Samples, count: int, seed: int) -> np.ndarray:
    """Each pixel's fold. A class's features go, the largest first, to the fold that has least of that class."""
    rng = np.random.default_rng(seed)
    sizes = np.bincount(samples.feature)
    label = np.zeros(len(sizes), int)
    label[samples.feature] = samples.label
    fold = np.zeros(len(sizes), np.int16)
    for own in members(label):
        turn, load = rng.permutation(count), [0] * count
        # Sizes are blurred, so that another seed gives other folds.
        for feature in own[np.argsort(-sizes[own] * rng.uniform(0.5, 1, len(own)))].tolist():
            lightest = load.index(min(load))
            fold[feature] = turn[lightest]
            load[lightest] += sizes[feature]
    return fold[samples.feature]
