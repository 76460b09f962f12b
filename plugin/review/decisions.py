"""What the analyst decided, and what that does to labelled pixels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

from ..core.groups import run_starts
from ..core.places import place
from ..core.samples import Samples


class Action(str, Enum):
    KEEP = "keep"
    RELABEL = "relabel"
    EXCLUDE = "exclude"
    UNSURE = "unsure"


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

    def concerns(self, name: str) -> bool:
        """Whether a label of this class on this ground is meant: the old one, or the new one once it is applied."""
        return name == self.old or (self.action is Action.RELABEL and name == self.new)


def apply_decisions(
    samples: Samples, decisions: Sequence[Decision], under: Sequence[np.ndarray]
) -> tuple[Samples, np.ndarray]:
    """The samples with corrected labels, and a mask of the rows that remain. Later decisions win.

    `under` holds the rows on each decision's ground.
    """
    classes = list(samples.classes)
    label, reviewed, confirmed = samples.label.copy(), samples.reviewed.copy(), samples.confirmed.copy()
    remains = np.ones(len(samples), bool)
    for decision, rows in zip(decisions, under):
        rows = rows[np.array([decision.concerns(name) for name in classes])[label[rows]]]
        reviewed[rows] = True
        confirmed[rows] = decision.action in (Action.KEEP, Action.RELABEL)
        remains[rows] = decision.action is not Action.EXCLUDE
        if decision.action is Action.RELABEL and len(rows):
            if decision.new not in classes:
                classes.append(decision.new)
            label[rows] = classes.index(decision.new)
    corrected = replace(samples, label=label, classes=tuple(classes), reviewed=reviewed, confirmed=confirmed)
    remains[_repeats(corrected, remains)] = False
    return corrected, remains


def _repeats(samples: Samples, remains: np.ndarray) -> np.ndarray:
    """Rows that a settled overlap has left on the same pixel, with the same class, as a reviewed row."""
    places = place(samples.row, samples.col, samples.scene)
    first = run_starts(places)
    rows = np.flatnonzero(~(first & np.r_[first[1:], True]) & remains)
    rows = rows[np.lexsort((~samples.reviewed[rows], samples.label[rows], places[rows]))]
    return rows[~run_starts(places[rows], samples.label[rows])]
