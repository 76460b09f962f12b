"""When to stop: what the inspections have found so far, and what may be left."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.messages import counted

RECENT = 20  # inspections
_MIN_FOR_A_TREND = 10


@dataclass(frozen=True)
class StoppingRule:
    found: Sequence[int]  # the wrong pixels that each inspection found
    expected: float | None = None  # wrong pixels among the unreviewed, where the method's confidence is calibrated

    @property
    def errors(self) -> int:
        return int(np.count_nonzero(self.found))

    @property
    def errors_left(self) -> float | None:
        """The two-pass removal estimate: each further half of the inspections would find the same share less again.

        None until the later half has found fewer errors than the earlier.
        """
        half = len(self.found) // 2
        if len(self.found) < _MIN_FOR_A_TREND:
            return None
        early, late = (int(np.count_nonzero(part)) for part in (self.found[-2 * half : -half], self.found[-half:]))
        return late**2 / (early - late) if late < early else None

    @property
    def summary(self) -> str:
        if not self.found:
            return "Nothing decided yet."
        pixels = counted(sum(self.found), "pixel")
        return f"{counted(self.errors, 'error')} ({pixels}) found in {counted(len(self.found), 'inspection')}."

    @property
    def estimate(self) -> str:
        if self.expected is not None:
            return f"By the scores, about {counted(_rough(self.expected), 'wrong pixel')} may remain."
        if self.errors_left is not None:
            return f"At this falling rate, about {counted(_rough(self.errors_left), 'more error')} would be found."
        return "An estimate of what remains appears once errors become rarer."

    @property
    def advice(self) -> str:
        recent = self.found[-RECENT:]
        hits = int(np.count_nonzero(recent))
        if len(recent) < _MIN_FOR_A_TREND:
            return ""
        if not hits:
            advice = "This is a good place to stop." if len(recent) == RECENT else ""
            return f"The last {len(recent)} inspections found no error. {advice}".strip()
        advice = "Keep going." if hits > len(recent) // 10 else "Errors are becoming rare."
        return f"{hits} of the last {len(recent)} inspections found an error. {advice}"


def _rough(count: float) -> int:
    return round(float(f"{count:.2g}"))
