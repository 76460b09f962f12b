"""Wrong labels planted on purpose, as in both papers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .samples import Samples


def plant_noise(samples: Samples, share: float, confusable: Sequence[Sequence[str]] = (), seed: int = 0) -> Samples:
    """With another class for this share of all the pixels. Class numbers are kept, so the labels can be compared.

    Given groups of `confusable` classes, a label changes only within a group. Those may hold less than the share.
    """
    allowed = np.full((len(samples.classes),) * 2, not confusable)
    for group in confusable:
        own = np.array([name in group for name in samples.classes])
        allowed |= np.outer(own, own)
    np.fill_diagonal(allowed, False)
    rng = np.random.default_rng(seed)
    rows = rng.permutation(np.flatnonzero(allowed.any(axis=1)[samples.label]))[: round(share * len(samples))]
    label = samples.label.copy()
    for index in np.unique(samples.label[rows]):
        own = rows[samples.label[rows] == index]
        label[own] = rng.choice(np.flatnonzero(allowed[index]), len(own))
    return replace(samples, label=label)
