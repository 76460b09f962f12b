"""From the confidence in each label to its weight in training."""

from __future__ import annotations

import numpy as np

from .choices import Cleaning, Method
from .scores import DOUBTFUL

_PWEM_THRESHOLD = 0.75  # the paper's; PWEM scores wrong labels near 0.5
_CHECK_THRESHOLD = 0.6  # above even odds, since a wrong label harms training more than a lost one does
_LEAST_WEIGHT = 1e-6  # so that weighting alone drops nothing


def default_threshold(method: Method | str) -> float:
    if method == Method.CHECK:
        return _CHECK_THRESHOLD
    return _PWEM_THRESHOLD if method in (Method.PWEM, Method.PWEM_LITERAL) else DOUBTFUL


def training_weights(
    confidence: np.ndarray,
    cleaning: Cleaning | str = Cleaning.FILTER,
    threshold: float = DOUBTFUL,
    among: np.ndarray | None = None,
) -> np.ndarray:
    """0 for a label that is dropped. A label that was not assessed, or lies outside the mask `among`, weighs 1."""
    cleaning = Cleaning(cleaning)
    judged = ~np.isnan(confidence) if among is None else among & ~np.isnan(confidence)
    weight = np.ones(len(confidence), np.float32)
    if cleaning is not Cleaning.FILTER:
        weight[judged] = np.maximum(confidence[judged], _LEAST_WEIGHT)
    if cleaning is not Cleaning.WEIGHT:
        weight[judged & (confidence < np.float32(threshold))] = 0
    return weight
