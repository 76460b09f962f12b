"""What the analyst decided, and what that does to labelled pixels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import NamedTuple

import numpy as np

from ..core.groups import in_longer_runs, run_starts
from ..core.places import place
from ..core.samples import Samples


class Action(str, Enum):
    KEEP = "keep"
    RELABEL = "relabel"
    EXCLUDE = "exclude"
    UNSURE = "unsure"


UNSEEN = 0
CODES = {action: code for code, action in enumerate(Action, UNSEEN + 1)}


@dataclass(frozen=True)
class Decision:
    """Tied to the ground and to a class, never to a feature's id, so it outlives re-runs and renumbering."""

    ground: bytes  # WKB of a multipolygon
    action: Action
    old: str  # the class that the ground had
    new: str = ""  # for RELABEL
    scene: str = ""  # empty for every scene
    note: str = ""
    who: str = ""
    when: str = ""  # ISO 8601, UTC
    # What the analyst was shown. It goes into the log, and changes no label.
    kind: str = ""
    suggested: str = ""
    reason: str = ""
    confidence: float | None = None
    pixels: int = 0

    @property
    def outcome(self) -> str:
        """The class that the ground has afterwards."""
        return self.new if self.action is Action.RELABEL else self.old

    def concerns(self, name: str) -> bool:
        """Whether a label of this class on this ground is meant: the old one, or the new one once it is applied."""
        return name in (self.old, self.outcome)


class Before(NamedTuple):
    """The rows that a decision touched, as they were."""

    rows: np.ndarray
    label: np.ndarray
    action: np.ndarray


class Marks:
    """Each row's label and last action, as decisions come and go."""

    def __init__(self, samples: Samples) -> None:
        self.classes = list(samples.classes)  # only grows, so an index stays good
        self.label = samples.label.copy()
        self.action = np.full(len(samples), UNSEEN, np.int8)

    def apply(self, decision: Decision, under: np.ndarray) -> Before:
        rows = under[np.array([decision.concerns(name) for name in self.classes])[self.label[under]]]
        before = Before(rows, self.label[rows], self.action[rows])
        self.action[rows] = CODES[decision.action]
        if decision.action is Action.RELABEL and len(rows):
            if decision.new not in self.classes:
                self.classes.append(decision.new)
            self.label[rows] = self.classes.index(decision.new)
        return before

    def restore(self, before: Before) -> None:
        self.label[before.rows], self.action[before.rows] = before.label, before.action

    def name(self, row: int) -> str:
        return self.classes[self.label[row]]

    def unseen(self, rows: np.ndarray) -> np.ndarray:
        return rows[self.action[rows] == UNSEEN]


def apply_decisions(
    samples: Samples, decisions: Sequence[Decision], under: Sequence[np.ndarray]
) -> tuple[Samples, np.ndarray]:
    """The samples with corrected labels, and a mask of the rows that remain. Later decisions win.

    `under` holds the rows on each decision's ground.
    """
    marks = Marks(samples)
    for decision, rows in zip(decisions, under):
        marks.apply(decision, rows)
    seen = marks.action != UNSEEN
    certain = (marks.action == CODES[Action.KEEP]) | (marks.action == CODES[Action.RELABEL])
    corrected = replace(
        samples,
        label=marks.label,
        classes=tuple(marks.classes),
        reviewed=samples.reviewed | seen,
        confirmed=np.where(seen, certain, samples.confirmed),
    )
    remains = marks.action != CODES[Action.EXCLUDE]
    remains[_repeats(corrected, remains)] = False
    return corrected, remains


def _repeats(samples: Samples, remains: np.ndarray) -> np.ndarray:
    """Rows that a settled overlap has left on the same pixel, with the same class, as a reviewed row."""
    places = place(samples.row, samples.col, samples.scene)
    rows = np.flatnonzero(in_longer_runs(run_starts(places)) & remains)
    rows = rows[np.lexsort((~samples.reviewed[rows], samples.label[rows], places[rows]))]
    return rows[~run_starts(places[rows], samples.label[rows])]
