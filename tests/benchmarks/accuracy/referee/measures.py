"""How good a ranking of suspects is, given which pixels are wrong."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice

import numpy as np
from sklearn.metrics import average_precision_score

from .cases import Case


def average_precision(case: Case, confidence: np.ndarray) -> float:
    """Wrong pixels should have the lowest confidence. An unscored pixel counts as trusted."""
    return float(average_precision_score(case.wrong, -np.nan_to_num(confidence, nan=2.0)))


def found(case: Case, queue: Iterable[np.ndarray]) -> float:
    """Share of the wrong pixels that an analyst fixes with two looks per planted mistake.

    Each queue item is a mask over the labelled pixels. One decision settles an item, so it
    helps only when it lies in one feature and at least two thirds of its pixels are wrong.
    """
    fixed = np.zeros_like(case.wrong)
    for item in islice(queue, 2 * case.mistakes):
        if len(np.unique(case.feature[item])) == 1 and case.wrong[item].mean() >= 2 / 3:
            fixed |= item & case.wrong
    return float(fixed.sum() / case.wrong.sum())
