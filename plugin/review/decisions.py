"""What the analyst decided, and what that does to labelled pixels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property
from hashlib import sha256
from typing import NamedTuple
from uuid import uuid4

import numpy as np

from ..core.numerics.groups import in_longer_runs, ranges, run_starts
from ..core.samples import Samples, place


class Action(str, Enum):
    KEEP = "keep"
    RELABEL = "relabel"
    EXCLUDE = "exclude"
    UNSURE = "unsure"


UNSEEN = 0
CODES = {action: code for code, action in enumerate(Action, UNSEEN + 1)}


class Fit(str, Enum):
    """How a decision stands to the labels as they are now."""

    FITS = "fits"
    PRESENT = "present"  # its label has changed, but the labels already say what was decided
    STALE = "stale"  # its label has changed, so it changes nothing
    IRREVERSIBLE = "irreversible"  # applied and then undone, but its label has been edited since


class PixelGrid(NamedTuple):
    width: int
    height: int
    transform: tuple[float, ...]
    crs: str


@dataclass(frozen=True)
class Label:
    """One polygon, line or point, described so that it is found again in a copy whose features are renumbered."""

    wkb: bytes
    crs: str
    name: str
    fid: int = -1
    values: Mapping[str, str] = field(default_factory=dict)  # of the fields that tell it from others of its shape
    copies: int = 1  # of it in the layer, alike in all of that; 0 for one that is known to be gone
    id: str = field(default_factory=lambda: uuid4().hex)
    changes: tuple[str, ...] = ()  # the renamings and moves of the layer that were in force when it was described


class Version(NamedTuple):
    """A label as an edit left it, to which a decision was carried over."""

    label: Label
    whole: bool


@dataclass(frozen=True)
class Decision:
    """About the pixels of one label that have the class `old`."""

    geometry: bytes  # WKB of a multipolygon: what was outlined
    action: Action
    old: str
    new: str = ""  # for RELABEL
    scene: str = ""  # where it was seen, if there were several
    note: str = ""
    who: str = ""
    when: str = ""  # ISO 8601, UTC
    # What the analyst was shown. It goes into the log, and changes no label.
    kind: str = ""
    suggested: str = ""
    reason: str = ""
    confidence: float | None = None
    pixels: int = 0
    feature_name: str = ""
    # Format version 1 has neither label nor grid.
    label: Label | None = None
    grid: PixelGrid | None = None
    whole: bool = False  # all of the label is meant, also where it gave no pixel
    versions: tuple[Version, ...] = ()  # oldest first
    changes: tuple[str, ...] = ()  # as for a label
    id: int = field(default=0, compare=False)  # these two come from the review file
    step: int = field(default=0, compare=False)
    fit: Fit = field(default=Fit.FITS, compare=False)

    @property
    def outcome(self) -> str:
        """The class that its pixels have afterwards."""
        return self.new if self.action is Action.RELABEL else self.old

    @property
    def changes_label(self) -> bool:
        return self.action in (Action.RELABEL, Action.EXCLUDE)


@dataclass(frozen=True)
class Skip:
    """An item that is about no label, such as a suggested site, and is not to be offered again."""

    geometry: bytes  # WKB of its place, in the CRS of the decisions
    kind: str
    item: str = ""  # its id
    note: str = ""
    who: str = ""
    when: str = ""
    step: int = field(default=0, compare=False)


def digest(decisions: Sequence[Decision]) -> str:
    """The same only for the same decisions in the same order."""
    return sha256(
        b"".join(each.geometry + f"{each.action.value} {each.old}>{each.new};".encode() for each in decisions)
    ).hexdigest()


class RowIndex:
    """The rows of each group, such as a label, found without a search through all of them."""

    def __init__(self, group: np.ndarray) -> None:
        self._group = group

    def of(self, groups: Sequence[int] | np.ndarray) -> np.ndarray:
        order, starts = self._index
        wanted = np.minimum(np.asarray(groups, int), len(starts) - 2)
        return order[ranges(starts[wanted], starts[wanted + 1] - starts[wanted])]

    @cached_property
    def _index(self) -> tuple[np.ndarray, np.ndarray]:
        """It ends with an empty group, which stands for all higher numbers."""
        starts = np.cumsum(np.r_[0, np.bincount(self._group), 0])
        keys = self._group.astype(np.uint16) if len(starts) < 1 << 16 else self._group  # sorted in linear time
        return np.argsort(keys, kind="stable"), starts


class Before(NamedTuple):
    """The rows that a decision touched, as they were."""

    rows: np.ndarray
    label: np.ndarray
    action: np.ndarray


class PixelStates:
    """Each row's label and last action, as decisions come and go. Samples and geometries both follow these."""

    def __init__(self, classes: Sequence[str], label: np.ndarray) -> None:
        self.classes = list(classes)  # only grows, so an index stays good
        self.label = label.copy()
        self.action = np.full(len(label), UNSEEN, np.int8)

    def apply(self, decision: Decision, under: np.ndarray) -> Before:
        """`under` holds the rows of the decision's label that lie within its outline."""
        present = decision.fit is Fit.PRESENT
        meant = decision.outcome if present else decision.old
        rows = under[np.array([name == meant for name in self.classes])[self.label[under]]]
        rows = rows[~self.excluded(rows)] if present else rows
        before = Before(rows, self.label[rows], self.action[rows])
        self.action[rows] = CODES[decision.action]
        if decision.action is Action.RELABEL and len(rows):
            if decision.new not in self.classes:
                self.classes.append(decision.new)
            self.label[rows] = self.classes.index(decision.new)
        return before

    def restore(self, before: Before) -> None:
        self.label[before.rows], self.action[before.rows] = before.label, before.action

    def copy(self) -> PixelStates:
        copy = PixelStates(self.classes, self.label)
        copy.action[:] = self.action
        return copy

    def same_as(self, other: PixelStates) -> bool:
        """Of the same rows."""
        number = np.array([other.classes.index(name) if name in other.classes else -1 for name in self.classes])
        return np.array_equal(self.action, other.action) and np.array_equal(number[self.label], other.label)

    def name(self, row: int) -> str:
        return self.classes[self.label[row]]

    def unseen(self, rows: np.ndarray) -> np.ndarray:
        return rows[self.action[rows] == UNSEEN]

    def excluded(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return self.action[rows] == CODES[Action.EXCLUDE]

    @property
    def certain(self) -> np.ndarray:
        return (self.action == CODES[Action.KEEP]) | (self.action == CODES[Action.RELABEL])


def apply_decisions(
    samples: Samples, decisions: Sequence[Decision], under: Sequence[np.ndarray], small: np.ndarray
) -> tuple[Samples, np.ndarray]:
    """The samples with corrected labels, and a mask of the rows that remain. Later decisions win.

    `under` holds each decision's rows, and `small` marks the rows of polygons that hold no pixel's centre.
    """
    states = PixelStates(samples.classes, samples.label)
    for decision, rows in zip(decisions, under):
        states.apply(decision, rows)
    seen = states.action != UNSEEN
    corrected = replace(
        samples,
        label=states.label,
        classes=tuple(states.classes),
        reviewed=samples.reviewed | seen,
        confirmed=np.where(seen, states.certain, samples.confirmed),
    )
    return corrected, uncovered(corrected, ~states.excluded(), small)


def uncovered(samples: Samples, among: np.ndarray, small: np.ndarray) -> np.ndarray:
    """That mask, less the rows that yield their pixel as they do in sampling.

    A pixel counts once for each class, and a polygon that holds no centre yields to any other label.
    """
    places = place(samples.row, samples.col, samples.scene)
    rows = np.flatnonzero(in_longer_runs(run_starts(places)) & among)
    by_name = np.argsort(np.argsort(np.array(samples.classes, object)))[samples.label[rows]]
    rows = rows[np.lexsort((~samples.reviewed[rows], ~samples.confirmed[rows], by_name, small[rows], places[rows]))]
    remains = among.copy()
    remains[rows[~run_starts(places[rows], samples.label[rows]) | (small[rows] & ~run_starts(places[rows]))]] = False
    return remains
