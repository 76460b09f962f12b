"""Where the analyst is in the queue, and which pixels the next decision is about."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from enum import Enum
from typing import NamedTuple

import numpy as np

from ..core.enums import Kind, Support
from ..core.numerics.groups import means, members
from ..core.samples import Samples, place
from .assessment import NO_SUPPORT, Assessment, assess
from .changes import Announcer, Change, announces
from .decisions import UNSEEN, PixelStates, RowIndex
from .history import History
from .queue import Entry, Item, ItemKey, Items, Picked, Queue, State, View, state_of
from .rescoring import Round
from .spectra import ClassSignature, Pixels
from .verdict import Verdict, only_label, whole_label

_NO_SUSPECT = "This pixel is not among the suspects."
_NO_LONGER_SUSPECT = "The labels have been scored again, and this is no longer among the suspects."


class Scope(str, Enum):
    PIXEL = "pixel"
    ITEM = "item"
    POLYGON = "polygon"


class PauseReason(Enum):
    """Why no item is on show, though the place in the queue is kept."""

    UNLABELLED = "unlabelled"  # a pixel without a label was picked
    SITE = "site"  # a site to label is on show, or the search for some
    MISFIT = "misfit"  # a decision that no longer fits is on the map
    DRAWN = "drawn"  # a label that was just drawn or changed is on show, but has no rows yet
    EDITED = "edited"  # its label has been edited, and is not yet scored again
    CLEARED = "cleared"  # then the scores found no suspect in that label
    UNUSED = "unused"  # the label that was just drawn has no class, or no pixel
    GONE = "gone"  # its label has been deleted or hidden
    MENDED = "mended"  # the error of the table is no longer there


class Target(NamedTuple):
    item: Item
    rows: np.ndarray
    whole: bool  # the polygon as it was drawn is meant, and not just its pixels


class Cursor:
    def __init__(self, samples: Samples, history: History | None = None) -> None:
        self.announcer = Announcer()
        self.samples, self._by_feature = samples, RowIndex(samples.feature)
        self.history = history or History(PixelStates(samples.classes, samples.label))
        self.queue = Queue(self.states)
        self.confidence = np.full(len(samples), np.nan, np.float32)  # as it was when each row was last unreviewed
        self.support = np.full(len(samples), NO_SUPPORT, np.int8)  # likewise
        self.signatures: dict[str, ClassSignature] = {}
        self.slot: int | None = None  # the place in the queue, which a click on the map does not lose
        self.slots: list[int] = []  # all that are selected there
        self.scope = Scope.ITEM
        self.picked = False  # what is on show did not come from the queue
        self.pause_reason: PauseReason | None = None
        self.unlabelled: Pixels | None = None
        self.drawn: np.ndarray | None = None  # the rows of the label on show, if that was just drawn or changed
        self._chosen: list[Entry] = []
        self._withdrawn: np.ndarray | None = None  # the rows of labels that have been edited, and not yet read again
        self._edited = np.zeros(0, int)  # the rows of the label that was edited while it was on show

    @property
    def states(self) -> PixelStates:
        return self.history.states

    @property
    def chosen(self) -> list[Entry]:
        """The last is on show."""
        withdrawn = self._withdrawn
        if withdrawn is None:
            return self._chosen
        return [entry for entry in self._chosen if len(entry.rows) and not withdrawn[entry.rows[0]]]

    @property
    def current(self) -> Entry | None:
        return next(reversed(self.chosen), None)

    @property
    def is_withdrawn(self) -> bool:
        """Whether what was on show waits for the labels to be read again."""
        return bool(self._chosen) and not self.chosen

    @property
    def item_key(self) -> ItemKey:
        return self._item_key(self.chosen[-1])

    def state(self, entry: Entry) -> State:
        return state_of(self.states, entry.rows, entry.item.given)

    def mean_confidence(self, rows: np.ndarray) -> float:
        """Of those that have one. A row that another label covers has none."""
        return float(means(np.zeros(len(rows), int), self.confidence[rows], 1)[0])

    def assessment(self, item: Item, rows: np.ndarray) -> Assessment:
        """Of some of the item's rows."""
        if item.assessment:
            return Assessment(item.assessment)
        return assess(self.confidence[rows], self.support[rows], is_suspect=item.kind not in list(Picked))

    def undecidable_share(self) -> float:
        """Of the unreviewed pixels, those about which the imagery cannot tell."""
        support = self.support[self.states.action == UNSEEN]
        return int(np.count_nonzero(support == Support.CANNOT_TELL)) / max(len(support), 1)

    def label_rows(self, row: int) -> np.ndarray:
        """All those of the row's polygon, line or point, on its scene."""
        return self._by_feature.of([self.samples.feature[row]])

    @announces(Change.CURSOR)
    def go(self, slot: int | None, others: Sequence[int] = ()) -> None:
        slots = [] if slot is None else [*(each for each in others if each >= 0 and slot >= 0), slot]
        self._choose(list(map(self.queue.entry, slots)), picked=False)
        self.slot, self.slots = slot, slots

    def step(self, forwards: bool) -> None:
        """From a picked pixel, back to the place in the queue."""
        if self.picked:
            shown = self.queue.position(self.slot) is not None
            self.go(self.slot if shown else self.queue.next_open(self.slot))
        elif (slot := self.queue.neighbour(self.slot, forwards)) is not None:
            self.go(slot)

    @announces(Change.CURSOR)
    def advance(self) -> None:
        """After a decision. It stays with what was picked, and with an item that has pixels left."""
        self.queue.refresh()
        left = len(self.chosen) == 1 and self.state(self.chosen[0]) is State.OPEN
        if not self.picked and not left:
            revisiting = self.queue.view.state not in ("", State.OPEN.value)  # the unsure ones, say
            self.go(self.queue.neighbour(self.slot, True) if revisiting else self.queue.next_open(self.slot))

    @announces(Change.CURSOR)
    def pick(self, row: int, add: bool = False) -> None:
        earlier = [entry for entry in self.chosen if entry.pixel is not None] if add and self.picked else []
        others = [entry for entry in earlier if entry.pixel != row]
        taken_away = 0 < len(others) < len(earlier)
        self._choose(others if taken_away else [*others, self._entry_at(row)], picked=True)

    @announces(Change.CURSOR)
    def pick_area(self, rows: np.ndarray) -> None:
        """Those of the label on show, if it has any there. Otherwise those of every label."""
        current, feature = self.current, self.samples.feature
        own = rows[feature[rows] == feature[current.rows[0]]] if current and len(current.rows) else rows[:0]
        suggested, rows = (current.item.suggested, own) if current and len(own) else ("", rows)
        labels = (rows[each] for each in members(np.unique(feature[rows], return_inverse=True)[1]))
        items = (Item(each, self._given(each[0]), suggested, Picked.AREA.value) for each in labels)
        self._choose(list(map(Entry, items)), picked=True)

    @announces(Change.CURSOR)
    def pause(self, why: PauseReason, unlabelled: Pixels | None = None) -> None:
        """No key decides then."""
        self._choose([], picked=True)
        self.pause_reason, self.unlabelled = why, unlabelled

    @announces(Change.CURSOR)
    def show_verdict(self, verdict: Verdict, rows: np.ndarray) -> None:
        """`rows` holds the row of each of the verdict's pixels, or -1."""
        found = rows >= 0
        self.confidence[rows[found]], self.support[rows[found]] = verdict.confidence[found], verdict.support[found]
        own = rows[verdict.item.rows]
        self._show_drawn(rows[found], replace(verdict.item, rows=own[own >= 0]) if own.max() >= 0 else None)

    @announces(Change.CURSOR)
    def show_drawn_error(self, item: Item) -> None:
        """An error of the table in the label that was just drawn. The place in the queue is kept."""
        self._show_drawn(item.rows, item)

    @announces(Change.CURSOR)
    def set_scope(self, scope: Scope) -> None:
        self.scope = scope

    def return_to(self, item_key: ItemKey) -> None:
        """To its place in the queue, or else to the pixel itself."""
        slot = self.queue.find(item_key)[1]
        if slot is not None:
            self.go(slot)
        elif item_key.row >= 0:
            self.pick(item_key.row)

    @announces(Change.QUEUE)
    def arrange(self, view: View) -> None:
        item_key = self._key_in_queue()
        self.queue.arrange(view)
        slot = None if item_key is None else self.queue.find(item_key)[1]
        if self.queue.position(slot) is None:
            slot = self.queue.next_open(None) if len(self.queue.open) else self.queue.neighbour(None, True)
        self.go(slot)

    @announces(Change.QUEUE | Change.CURSOR)
    def lead_with(self, items: Sequence[Item]) -> None:
        """Items that have no pixels, such as errors of the table. They come first in the queue."""
        item_key = self._key_in_queue() if (self.slot or 0) < 0 else None
        self.queue.lead_with(items)
        if self.picked and self._chosen and (shown := self._chosen[-1].item.id):
            self._chosen = [Entry(item) for item in items if item.id == shown]
            if not self._chosen:
                self.pause(PauseReason.MENDED)
        if item_key is None:
            return
        slot = self.queue.find(item_key)[1]
        if slot is None and not self.picked:
            self.pause(PauseReason.MENDED)
        self.slot = self.queue.next_open(None) if slot is None else slot
        if not self.picked:
            self.go(slot)

    @announces(Change.QUEUE | Change.CURSOR)
    def take(self, scored: Round, pinned: Item | None = None) -> None:
        """New suspects replace the open ones. The pixels on show stay, so that no key press lands on others."""
        self.confidence[scored.scored], self.signatures = scored.confidence, scored.signatures
        self.support[scored.scored] = scored.support
        item_key, on_show = self._key_in_queue(), bool(pinned or self.slots)
        if self.slot is not None:
            pinned = self.queue.entry(self.slot).item
        taken = self.states.action != UNSEEN
        first = Items.of([pinned] if pinned else []).without(taken)
        if len(first) and (suspect := _scored_again(first[0], scored.suspects)):
            first = Items.of([suspect])
        elif len(first):
            cleared = assess(self.confidence[first.rows], self.support[first.rows], is_suspect=False).value
            first = Items.of(
                [replace(first[0], suggested="", rival="", reason=_NO_LONGER_SUSPECT, assessment=cleared)] * on_show
            )
        taken[first.rows] = True
        decided = Items.of([inspection.item for inspection in self.history.inspections()])
        self.queue.fill(decided + first + scored.suspects.without(taken), len(decided))
        self.queue.withdraw(self._outdated(self._withdrawn))
        if item_key is None and len(first):
            item_key = ItemKey(int(first.rows[0]), len(first.rows))
        slot = None if item_key is None else self.queue.find(item_key)[1]
        self.slot = self.queue.next_open(None) if slot is None else slot
        self._show_again()

    @announces(Change.QUEUE | Change.CURSOR)
    def withdraw(self, rows: np.ndarray) -> None:
        """These rows' labels have been edited. Their items are hidden until `follow` tells what became of them."""
        self._withdrawn = np.zeros(len(self.samples), bool)
        self._withdrawn[rows] = True
        outdated = self._outdated(self._withdrawn)
        self._withdrawn[self.queue.items.rows[np.repeat(outdated, self.queue.items.sizes)]] = True
        self.queue.withdraw(outdated)

    @announces(Change.EVERYTHING)
    def follow(self, samples: Samples, history: History, moved: np.ndarray, edited: np.ndarray) -> None:
        """To the labels as they are now. `moved` holds the new number of each row, or -1 if its label has changed.

        `edited` holds the new rows of the label on show, if that has changed.
        """
        items, present = self.queue.items, {"", *history.states.classes}
        named = zip(items.column("suggested"), items.column("rival"))
        outdated = self._outdated(moved < 0) | np.array([not present.issuperset(each) for each in named], bool)
        lost = items.rows[items.starts[outdated]]
        chosen = [
            entry.renumbered(moved)
            for entry in self._chosen
            if not len(entry.rows)
            or (
                moved[entry.item.rows].min() >= 0
                and present >= {entry.item.suggested, entry.item.rival}
                and entry.item.rows[0] not in lost
            )
        ]
        slots = self.queue.follow(history.states, moved, outdated)
        self.slots = [each if each < 0 else int(slots[each]) for each in self.slots if each < 0 or slots[each] >= 0]
        if self.slots or (self.slot or 0) < 0:
            self.slot = self.slots[-1] if self.slots else self.slot
        elif self.slot is not None:
            self.slot = next((int(each) for each in slots[self.slot :] if each >= 0), None)
        self.confidence = renumbered(self.confidence, moved, len(samples), np.nan)
        self.support = renumbered(self.support, moved, len(samples), NO_SUPPORT)
        self.drawn = moved[self.drawn] if self.drawn is not None and chosen else None
        if samples is not self.samples:
            self.samples, self._by_feature = samples, RowIndex(samples.feature)
        self.history, self._withdrawn = history, None
        if self._chosen and not chosen:
            self.pause(PauseReason.EDITED if len(edited) else PauseReason.GONE)
        elif self.pause_reason in (PauseReason.EDITED, PauseReason.CLEARED) and (moved[self._edited] < 0).any():
            self.pause_reason = PauseReason.EDITED if len(edited) else PauseReason.GONE
        self._chosen, self._edited = chosen, edited

    @property
    def watched_row(self) -> int | None:
        """A row of the label that is on show, or was until it was edited."""
        rows = self._chosen[-1].rows if self._chosen else self._edited if self.pause_reason else self._edited[:0]
        return int(rows[0]) if len(rows) else None

    def targets(self, maximum: int | None = None) -> list[Target]:
        """With `maximum`, those of only so many of the chosen entries. That of the one on show comes last."""
        chosen = [entry for entry in (self.chosen[-maximum:] if maximum else self.chosen) if len(entry.rows)]
        if self.scope is Scope.POLYGON:
            polygons = {self.samples.feature[row]: (entry, row) for entry in chosen for row in [self._pixel(entry)]}
            return [Target(entry.item, self._polygon(row), True) for entry, row in polygons.values()]
        groups: dict[int, list[Entry]] = {}
        for entry in chosen:
            groups.setdefault(int(entry.item.rows[0]), []).append(entry)
        if self.scope is Scope.PIXEL:
            return [Target(own[0].item, np.array([*map(self._pixel, own)]), False) for own in groups.values()]
        return [self._whole_item(own[0].item) for own in groups.values()]

    def _show_again(self) -> None:
        """With what the new scores say of it."""
        if self.pause_reason is PauseReason.EDITED:
            slot = self.queue.first_open_among(self._edited)
            if slot is None:
                self.pause_reason = PauseReason.CLEARED
            else:
                self.go(slot)
        elif self.drawn is not None:
            if len(self.drawn) and self.state(self._chosen[-1]) is State.OPEN:
                doubted = self._chosen[-1].item.assessment not in (
                    Assessment.SUPPORTED.value,
                    Assessment.UNSCORED.value,
                )
                self._show_drawn(self.drawn, self.queue.first_item_among(self.drawn), doubted)
        elif self.picked:
            self._chosen = [each if each.pixel is None else self._entry_at(each.pixel) for each in self._chosen]
        else:
            scope = self.scope if self._chosen else None
            self.go(self.slot)
            self.scope = scope or self.scope

    def _show_drawn(self, rows: np.ndarray, item: Item | None, doubted: bool = False) -> None:
        """A large label can support itself in scores that include it. So those never overrule a doubt about it."""
        if item is None:
            assessment = assess(self.confidence[rows], self.support[rows], is_suspect=False)
            if doubted and assessment is Assessment.SUPPORTED:
                assessment = Assessment.CANNOT_TELL
            item = whole_label(rows, self._given(rows[0]), assessment)
        if item.kind == Picked.LABEL and item.assessment != Assessment.UNSCORED.value and self._is_alone(rows):
            item = only_label(rows, item.given)
        self._choose([Entry(item)], picked=True)
        self.drawn = rows

    def _is_alone(self, rows: np.ndarray) -> bool:
        return bool(np.count_nonzero(self.states.label == self.states.label[rows[0]]) <= len(rows))

    def _outdated(self, changed: np.ndarray | None) -> np.ndarray:
        """A mask of the items in labels that a mask of rows picks, and of the overlaps with those labels."""
        items, samples = self.queue.items, self.samples
        if changed is None or not len(items):
            return np.zeros(len(items), bool)
        outdated = np.logical_or.reduceat(changed[items.rows], items.starts)
        for number in np.flatnonzero((items.column("kind") == Kind.OVERLAP.value) & ~outdated).tolist():
            row = items[number].rows[0]
            near = np.arange(max(row - 8, 0), min(row + 9, len(samples)))  # the rows of one pixel are adjacent
            places = place(samples.row[near], samples.col[near], samples.scene[near])
            outdated[number] = changed[near[places == places[near == row]]].any()
        return outdated

    def _whole_item(self, item: Item) -> Target:
        """Pixels of it that were decided one by one stay as decided, unless the analyst has drawn round them."""
        unseen = self.states.unseen(item.rows)
        rows = unseen if len(unseen) and item.kind != Picked.AREA.value else item.rows
        polygon = self._polygon(rows[0])
        untouched = item.kind == Kind.WHOLE.value and len(self.states.unseen(polygon)) == len(polygon)
        complete = len(polygon) == len(rows) and (self.states.label[rows] == self.states.label[rows[0]]).all()
        return Target(item, polygon, True) if untouched or complete else Target(item, rows, False)

    def _polygon(self, row: int) -> np.ndarray:
        own = self.label_rows(row)
        return own[self.states.label[own] == self.states.label[row]]

    def _pixel(self, entry: Entry) -> int:
        unseen = self.states.unseen(entry.rows)
        return int((unseen if len(unseen) else entry.rows)[0])

    def _choose(self, entries: list[Entry], picked: bool) -> None:
        self._chosen, self.picked, self.slots = entries, picked, []
        self.pause_reason = self.unlabelled = self.drawn = None
        self.scope = Scope.ITEM if not entries or entries[-1].pixel is None else Scope.PIXEL

    def _entry_at(self, row: int) -> Entry:
        number = self.queue.find(ItemKey(row))[0]
        if number is not None:
            return Entry(self.queue.items[number], row)
        return Entry(Item(np.array([row]), self._given(row), "", Picked.PIXEL.value, _NO_SUSPECT), row)

    def _given(self, row: int) -> str:
        return self.samples.classes[self.samples.label[row]]

    def _item_key(self, entry: Entry) -> ItemKey:
        if not len(entry.rows):
            return ItemKey(-1, 0, entry.item.id)
        return ItemKey(self._pixel(entry), len(entry.item.rows))

    def _key_in_queue(self) -> ItemKey | None:
        return None if self.slot is None else self._item_key(self.queue.entry(self.slot))


def renumbered(values: np.ndarray, moved: np.ndarray, count: int, missing: float) -> np.ndarray:
    result = np.full(count + 1, missing, values.dtype)  # the last takes the rows that are gone
    result[moved] = values
    return result[:-1]


def _scored_again(item: Item, suspects: Items) -> Item | None:
    """The same pixels, with a suggestion and a reason that still hold. None if they are no longer suspect."""
    sharing = np.searchsorted(suspects.starts, np.flatnonzero(np.isin(suspects.rows, item.rows)), side="right") - 1
    if not len(sharing):
        return None
    numbers, shared = np.unique(sharing, return_counts=True)
    new = suspects[int(numbers[(shared / (suspects.sizes[numbers] + len(item.rows) - shared)).argmax()])]
    if len(new.rows) == len(item.rows) == shared.max():
        return replace(new, rows=item.rows)
    if (new.kind, new.suggested, new.rival) == (item.kind, item.suggested, item.rival):
        return replace(item, assessment=new.assessment)
    reason = "The labels have been scored again. Some of these pixels are still suspect, within another outline."
    return replace(item, suggested=new.suggested, rival=new.rival, reason=reason, assessment=new.assessment)
