"""Which pixels the classifiers are fitted on, with what weight, and in which fold."""

from __future__ import annotations

import numpy as np

from ..samples import Samples
from .layout import Bodies

_SAMPLE, _SAMPLE_A_CLASS = 4000, 30
_FOLDS = 12
_CONFIRMED_WEIGHT = 3


def capped_sample(samples: Samples, bodies: Bodies, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Rows of every class, and their weights. A large polygon or class counts for more, but not in proportion."""
    say = bodies.size**-0.3
    say /= np.sqrt(np.bincount(bodies.label, say * bodies.size))[bodies.label]
    most = max(_SAMPLE, _SAMPLE_A_CLASS * len(samples.classes))
    rate = most / (say @ bodies.size)
    for _ in range(5):  # what the bodies that are taken whole cannot use goes to the others
        rate *= most / (np.minimum(rate * say, 1) @ bodies.size)
    least = _SAMPLE_A_CLASS / samples.class_sizes[bodies.label]
    chance = np.minimum(np.maximum(rate * say, least), 1) if len(samples) > most else np.ones(len(say))
    rows = np.flatnonzero(rng.random(len(samples), np.float32) < chance.astype(np.float32)[bodies.of_pixel])
    weight = (say / chance)[bodies.of_pixel[rows]] * np.where(samples.confirmed[rows], _CONFIRMED_WEIGHT, 1)
    return rows, weight / weight.mean()


def by_weight(weight: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """Rows drawn without replacement, the heavier the likelier."""
    return np.sort(np.argsort(rng.exponential(size=len(weight)) / weight)[:most])


def folds(bodies: Bodies) -> np.ndarray:
    """Each class's bodies are dealt out in turn, so that a fold holds as little of one class as it can."""
    fold = np.empty(len(bodies.size), np.int8)
    fold[np.lexsort((-bodies.size, bodies.label))] = np.arange(len(fold)) % _FOLDS
    return fold
