"""What the scores say about a few labelled pixels, as one of a few answers."""

from __future__ import annotations

from enum import Enum

import numpy as np

from ..core.enums import Support
from ..core.scores import DOUBTFUL, TIERS

NO_SUPPORT = 0  # in place of a `Support`, for a detector that gives none
_SUPPORTED = 0.75  # the confidence that stands in for it then


class Assessment(Enum):
    """The first two are the tiers of suspects. Bookmarks hold the values."""

    PROBABLY_WRONG = TIERS[True]
    WORTH_A_GLANCE = TIERS[False]
    CANNOT_TELL = "cannot tell"
    SUPPORTED = "supported"
    UNSCORED = "unscored"


def assess(confidence: np.ndarray, support: np.ndarray, is_suspect: bool) -> Assessment:
    """High confidence is not support: most labels are right, also where the imagery says nothing about them."""
    scored = ~np.isnan(confidence)
    confidence, support = confidence[scored], support[scored]
    if len(confidence) and confidence.mean() < DOUBTFUL:
        return Assessment.PROBABLY_WRONG
    if is_suspect:
        return Assessment.WORTH_A_GLANCE
    supported = np.where(support == NO_SUPPORT, confidence >= _SUPPORTED, support == Support.SUPPORTED)
    return Assessment.SUPPORTED if 2 * supported.sum() > len(supported) else Assessment.CANNOT_TELL
