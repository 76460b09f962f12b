"""One scoring of the labels with the decisions so far."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.detectors.check import CheckScores, Model
from ..core.detectors.overlaps import with_overlaps
from ..core.progress import Progress
from ..core.samples import Samples
from ..core.scores import Scores
from .assessment import NO_SUPPORT
from .decisions import Decision, apply_decisions
from .queue import Items
from .spectra import ClassSignature, signatures


@dataclass(frozen=True)
class Round:
    """In the rows of the review's samples, which also hold excluded and covered pixels."""

    scored: np.ndarray  # the rows that were still unreviewed
    confidence: np.ndarray  # of those
    suspects: Items
    signatures: dict[str, ClassSignature]
    not_assessed: dict[str, str]
    # Only the check gives these.
    support: np.ndarray | int = NO_SUPPORT  # of the scored rows
    model: Model | None = None
    offset: tuple[float, float] = (0, 0)  # the rows and columns by which to move all the labels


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
        scored = Round(
            scored=origin[unseen],
            confidence=scores.confidence[unseen],
            suspects=replace(items, rows=origin[worst_first]),
            signatures=signatures(corrected, confidence, remains),
            not_assessed=scores.not_assessed,
        )
        if isinstance(scores, CheckScores):
            return replace(scored, support=scores.support[unseen], model=scores.model, offset=scores.offset)
        return scored
