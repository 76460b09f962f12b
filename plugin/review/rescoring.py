"""One scoring of the labels with the decisions so far, and what its scores say about a few pixels."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

from ..core.detectors.overlaps import with_overlaps
from ..core.progress import Progress
from ..core.samples import Samples
from ..core.scores import DOUBTFUL, Scores
from .decisions import Decision, apply_decisions
from .queue import Items
from .spectra import ClassSignature, signatures

_SUPPORTED = 0.75  # confidence


class Assessment(Enum):
    """What the imagery says about a label. The first two are the tiers of suspects."""

    PROBABLY_WRONG = "probably wrong"  # it contradicts the label
    WORTH_A_GLANCE = "worth a glance"
    CANNOT_TELL = "cannot tell"
    SUPPORTED = "supported"


def assess(confidence: float, is_suspect: bool) -> Assessment:
    if confidence < DOUBTFUL:
        return Assessment.PROBABLY_WRONG
    if is_suspect:
        return Assessment.WORTH_A_GLANCE
    return Assessment.CANNOT_TELL if math.isnan(confidence) or confidence < _SUPPORTED else Assessment.SUPPORTED


@dataclass(frozen=True)
class Round:
    """In the rows of the review's samples, which also hold excluded and covered pixels."""

    scored: np.ndarray  # the rows that were still unreviewed
    confidence: np.ndarray  # of those
    suspects: Items
    signatures: dict[str, ClassSignature]
    not_assessed: dict[str, str]


@dataclass(frozen=True)
class Scoring:
    """Work for any thread."""

    samples: Samples
    small: np.ndarray  # a mask of the rows of polygons that hold no pixel's centre
    detect: Callable[[Samples, Progress], Scores]
    decisions: Sequence[Decision] = ()
    under: Sequence[np.ndarray] = ()  # each decision's rows

    def __call__(self, progress: Progress) -> Round:
        corrected, remains = apply_decisions(self.samples, self.decisions, self.under, self.small)
        origin, remaining = np.flatnonzero(remains), corrected.subset(remains)
        scores = with_overlaps(remaining, self.detect(remaining, progress.part(0, 0.9)))
        items = Items.of_suspects(scores.suspects, remaining)
        progress(0.95)
        worst_first = items.rows[np.lexsort((scores.confidence[items.rows], items.owner))]
        unseen, confidence = ~remaining.reviewed, np.ones(len(corrected), np.float32)
        confidence[origin] = scores.confidence
        return Round(
            scored=origin[unseen],
            confidence=scores.confidence[unseen],
            suspects=replace(items, rows=origin[worst_first]),
            signatures=signatures(corrected, confidence, remains),
            not_assessed=scores.not_assessed,
        )
