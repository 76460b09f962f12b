"""The decisions in force, with undo and redo."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .decisions import CODES, Action, Before, Decision, PixelStates, Skip
from .queue import Item, ItemKey


@dataclass(frozen=True)
class Step:
    """What one key press decided."""

    number: int  # in the review file
    decisions: Sequence[Decision]
    under: Sequence[np.ndarray]  # each decision's rows
    item_key: ItemKey | None = None  # what was on show
    skip: Skip | None = None  # in place of decisions


@dataclass
class Inspection:
    """One outline, however often the analyst changed their mind about it."""

    first: Decision
    last: Decision
    rows: np.ndarray

    @property
    def wrong_pixels(self) -> int:
        wrong = self.last.action is Action.EXCLUDE or self.last.outcome != self.first.old
        return (self.first.pixels or len(self.rows)) if wrong else 0

    @property
    def item(self) -> Item:
        return Item(self.rows, self.first.old, self.first.suggested, self.first.kind, self.first.reason)


class History:
    def __init__(self, states: PixelStates) -> None:
        self.states = states
        self.done: list[Step] = []
        self.undone: list[Step] = []
        self._before: list[list[Before]] = []

    def do(self, step: Step) -> None:
        self.undone.clear()
        self._apply(step)

    def undo(self) -> Step:
        for before in reversed(self._before.pop()):
            self.states.restore(before)
        self.undone.append(self.done.pop())
        return self.undone[-1]

    def redo(self) -> Step:
        self._apply(self.undone.pop())
        return self.done[-1]

    def place_of(self, step: Step) -> ItemKey | None:
        """What must have been on show, for a step that is about to be done again."""
        last, rows = step.decisions[-1], step.under[-1]
        meant = np.array([name in (last.old, last.outcome) for name in self.states.classes])[self.states.label[rows]]
        return ItemKey(int(rows[meant][0]), len(rows)) if meant.any() else None

    def keep_places(self, earlier: Sequence[Step], moved: np.ndarray) -> None:
        """Take over what was on show at the same steps, before the rows were renumbered."""
        keys = {step.number: step.item_key.renumbered(moved) for step in earlier if step.item_key}
        self.done = [replace(step, item_key=keys.get(step.number) or step.item_key) for step in self.done]

    @property
    def decisions(self) -> list[Decision]:
        return [decision for step in self.done for decision in step.decisions]

    @property
    def under(self) -> list[np.ndarray]:
        return [rows for step in self.done for rows in step.under]

    @property
    def skips(self) -> list[Skip]:
        return [step.skip for step in self.done if step.skip]

    def inspections(self) -> list[Inspection]:
        inspections: list[Inspection] = []
        latest: dict[tuple[bytes, str, str], Inspection] = {}
        for step, befores in zip(self.done, self._before):
            for decision, before in zip(step.decisions, befores):
                label = decision.label.id if decision.label else decision.scene
                inspection = latest.pop((decision.geometry, label, decision.old), None)
                if inspection is None:
                    inspection = Inspection(decision, decision, before.rows)
                    inspections.append(inspection)
                inspection.last = decision
                latest[decision.geometry, label, decision.outcome] = inspection
        return inspections

    def unsure(self) -> list[Decision]:
        """Those that no later decision has settled."""
        open_to_doubt = self.states.action == CODES[Action.UNSURE]
        unsure = (each for each in self.inspections() if each.last.action is Action.UNSURE)
        return [each.last for each in unsure if open_to_doubt[each.rows].any() or not len(each.rows)]

    def last_decision(self, row: int) -> Decision | None:
        for step, befores in zip(reversed(self.done), reversed(self._before)):
            for decision, before in zip(step.decisions, befores):
                if row in before.rows:
                    return decision
        return None

    def _apply(self, step: Step) -> None:
        self._before.append([self.states.apply(*each) for each in zip(step.decisions, step.under)])
        self.done.append(step)
