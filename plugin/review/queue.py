"""The things to ask about, as a list to work down: filtered, ordered, and each with its state.

They are held in columns, so that 100,000 of them can be filtered between two key presses.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import NamedTuple

import numpy as np

from ..core.numerics.groups import places_in_group
from ..core.samples import Samples
from ..core.scores import TIERS, Suspect
from .decisions import CODES, UNSEEN, Action, PixelStates

_TEXTS = ("given", "suggested", "kind", "reason", "assessment", "rival")


class ItemKey(NamedTuple):
    """Finds an item again after the queue has changed. Items may overlap, so a row alone would not do."""

    row: int
    size: int = 1  # of the item; the nearest in size is taken
    id: str = ""  # of an item that has no rows

    def renumbered(self, moved: np.ndarray) -> ItemKey | None:
        """None if its row is gone."""
        if self.row < 0:
            return self
        return self._replace(row=int(moved[self.row])) if moved[self.row] >= 0 else None


class Picked(str, Enum):
    """The kind of an item that no method flagged. Review files hold the values."""

    PIXEL = "picked on the map"
    AREA = "drawn on the map"
    LABEL = "just edited"


@dataclass(frozen=True, eq=False)
class Item:
    rows: np.ndarray  # of the samples, the most doubtful first; none for an error of the table
    given: str
    suggested: str = ""
    kind: str = ""
    reason: str = ""
    assessment: str = ""  # the value of an `Assessment`; empty where the confidence gives it
    rival: str = ""  # the other class that the reason names
    id: str = ""  # where it has no rows


@dataclass(frozen=True)
class Items:
    rows: np.ndarray  # those of each item in turn
    sizes: np.ndarray  # (items,) none is 0
    starts: np.ndarray  # (items,) where each begins in `rows`
    texts: np.ndarray  # (items, texts) objects: an item's fields from `given` to `rival`

    @classmethod
    def of(cls, items: Sequence[Item]) -> Items:
        texts = np.array([[getattr(item, name) for name in _TEXTS] for item in items], object)
        rows = np.concatenate([np.zeros(0, int), *(item.rows for item in items)])
        return cls.packed(rows, np.array([len(item.rows) for item in items], int), texts.reshape(-1, len(_TEXTS)))

    @classmethod
    def of_suspects(cls, suspects: Sequence[Suspect], samples: Samples) -> Items:
        """Column by column, since an object for each would wake the garbage collector, which stalls the dock."""
        rows = np.concatenate([np.zeros(0, int), *(each.pixels for each in suspects)])
        sizes = np.array([len(each.pixels) for each in suspects], int)
        names, texts = np.array([*samples.classes, ""], object), np.full((len(suspects), len(_TEXTS)), "", object)
        texts[:, 0] = names[samples.label[rows[np.cumsum(sizes) - sizes]]]
        texts[:, 1] = names[[-1 if each.suggested is None else each.suggested for each in suspects]]
        texts[:, 2], texts[:, 3] = [each.kind.value for each in suspects], [each.reason for each in suspects]
        texts[:, 4] = ["" if each.probable is None else TIERS[each.probable] for each in suspects]
        texts[:, 5] = names[[-1 if each.rival is None else each.rival for each in suspects]]
        return cls.packed(rows, sizes, texts)

    @classmethod
    def packed(cls, rows: np.ndarray, sizes: np.ndarray, texts: np.ndarray) -> Items:
        some = sizes > 0
        return cls(rows, sizes[some], (np.cumsum(sizes) - sizes)[some], texts[some])

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, number: int) -> Item:
        start = self.starts[number]
        return Item(self.rows[start : start + self.sizes[number]], *self.texts[number])

    def __add__(self, other: Items) -> Items:
        joined = (np.concatenate([getattr(self, name), getattr(other, name)]) for name in ("rows", "sizes", "texts"))
        return Items.packed(*joined)

    def column(self, name: str) -> np.ndarray:
        return self.texts[:, _TEXTS.index(name)]

    @property
    def owner(self) -> np.ndarray:
        """The item of each of `rows`."""
        return np.repeat(np.arange(len(self)), self.sizes)

    def without(self, dropped: np.ndarray) -> Items:
        """Less the rows that a mask over the samples picks, and the items that this empties."""
        kept = ~dropped[self.rows]
        return Items.packed(self.rows[kept], np.bincount(self.owner[kept], minlength=len(self)), self.texts)


class State(str, Enum):
    """In the order of the actions' codes. Bookmarks hold the values."""

    OPEN = "to do"
    KEPT = "kept"
    RELABELLED = "relabelled"
    EXCLUDED = "excluded"
    UNSURE = "unsure"


_STATES = tuple(State)


@dataclass(frozen=True)
class View:
    """An empty filter lets all through."""

    given: str = ""
    kind: str = ""
    state: str = ""
    by_pixel: bool = False
    round_robin: bool = False
    assessment: str = ""

    @property
    def filters(self) -> bool:
        return bool(self.given or self.kind or self.state or self.assessment)


class Entry(NamedTuple):
    """An item, or one pixel of it."""

    item: Item
    pixel: int | None = None

    @property
    def rows(self) -> np.ndarray:
        return self.item.rows if self.pixel is None else np.array([self.pixel])

    def renumbered(self, moved: np.ndarray) -> Entry:
        pixel = None if self.pixel is None else int(moved[self.pixel])
        return Entry(replace(self.item, rows=moved[self.item.rows]), pixel)


def state_of(states: PixelStates, rows: np.ndarray, given: str) -> State:
    """Open while any of the rows is unseen."""
    if not len(rows) or len(states.unseen(rows)):
        return State.OPEN
    return _STATES[_settled(states, rows[:1], np.array([given], object))[0]]


def _settled(states: PixelStates, rows: np.ndarray, given: np.ndarray) -> np.ndarray:
    """The state of each decided row. One that was relabelled and then changed back counts as kept."""
    action = states.action[rows]
    same = np.array(states.classes, object)[states.label[rows]] == given
    certain = np.where(same, CODES[Action.KEEP], CODES[Action.RELABEL])
    return np.where(action <= CODES[Action.RELABEL], certain, action)


class Queue:
    """A slot is a place in the ordered entries. It stays good while decisions hide or show entries.

    Items that have no rows lead the queue, in negative slots.
    """

    _number: np.ndarray  # the item of each slot
    _row: np.ndarray  # and its first row, or its one pixel

    def __init__(self, states: PixelStates) -> None:
        self._states = states
        self.view = View()
        self.leading: Sequence[Item] = ()
        self.fill(Items.of([]), 0)

    def fill(self, items: Items, decided: int) -> None:
        """The first `decided` items come from earlier rounds, and stay at the top."""
        self.items, self._decided = items, decided
        self._withdrawn = np.zeros(len(items), bool)
        self.arrange(self.view)

    def lead_with(self, items: Sequence[Item]) -> None:
        self.leading = items
        self.refresh()

    def withdraw(self, which: np.ndarray) -> None:
        """Hide the items that a mask picks, and show the others again."""
        self._withdrawn = which
        self.refresh()

    def follow(self, states: PixelStates, moved: np.ndarray, dropped: np.ndarray) -> np.ndarray:
        """To renumbered rows, without the items that a mask picks. Returns the new number of each slot, or -1."""
        items, kept = self.items, ~dropped[self._number]
        rows = moved[items.rows[np.repeat(~dropped, items.sizes)]]
        self.items = Items.packed(rows, np.where(dropped, 0, items.sizes), items.texts)
        self._states, self._decided = states, int(np.count_nonzero(~dropped[: self._decided]))
        self._number, self._row = (np.cumsum(~dropped) - 1)[self._number[kept]], moved[self._row[kept]]
        self.withdraw(np.zeros(len(self.items), bool))
        return np.where(kept, np.cumsum(kept) - 1, -1)

    def arrange(self, view: View) -> None:
        self.view, items = view, self.items
        wanted = np.ones(len(items), bool)
        for name in ("given", "kind", "assessment"):
            if getattr(view, name):
                wanted &= items.column(name) == getattr(view, name)
        number = items.owner if view.by_pixel else np.arange(len(items))
        row = items.rows if view.by_pixel else items.rows[items.starts]
        order = np.flatnonzero(wanted[number])
        if view.round_robin:
            order = order[np.argsort(self._turns(number[order]), kind="stable")]
        self._number, self._row = number[order], row[order]
        self.refresh()

    def refresh(self) -> None:
        """Call it when the pixels' states have changed."""
        items, action = self.items, self._states.action
        if self.view.by_pixel or not len(items):
            is_open = action[self._row] == UNSEEN
        else:
            is_open = np.logical_or.reduceat(action[items.rows] == UNSEEN, items.starts)[self._number]
        state = np.full(len(is_open), UNSEEN, np.int8)
        done = np.flatnonzero(~is_open)
        state[done] = _settled(self._states, self._row[done], items.column("given")[self._number[done]])
        view, wanted = self.view, ~self._withdrawn[self._number]
        if view.state:
            wanted &= state == _STATES.index(State(view.state))
        leading = [
            slot
            for slot, item in enumerate(self.leading, -len(self.leading))
            if view.given in ("", item.given) and view.kind in ("", item.kind) and view.state in ("", State.OPEN.value)
            if view.assessment in ("", item.assessment)
        ]
        self.shown, self.open = (
            np.r_[np.array(leading, int), np.flatnonzero(each)] for each in (wanted, wanted & is_open)
        )

    def entry(self, slot: int) -> Entry:
        if slot < 0:
            return Entry(self.leading[slot])
        number = int(self._number[slot])
        return Entry(self.items[number], int(self._row[slot]) if self.view.by_pixel else None)

    def position(self, slot: int | None) -> int | None:
        """Where a slot is in the list, if it is shown."""
        if slot is None:
            return None
        position = int(np.searchsorted(self.shown, slot))
        return position if position < len(self.shown) and self.shown[position] == slot else None

    def neighbour(self, slot: int | None, forwards: bool) -> int | None:
        if slot is None:
            position = 0 if forwards else len(self.shown) - 1
        else:
            position = int(np.searchsorted(self.shown, slot + 1) if forwards else np.searchsorted(self.shown, slot) - 1)
        return int(self.shown[position]) if 0 <= position < len(self.shown) else None

    def next_open(self, slot: int | None) -> int | None:
        """From this slot on, and then from the top, for those that were skipped."""
        if not len(self.open):
            return None
        return int(self.open[0 if slot is None else np.searchsorted(self.open, slot) % len(self.open)])

    def open_in_tier(self, tier: str) -> int:
        numbers = self._number[self.open[self.open >= 0]]
        return int(np.count_nonzero((self.items.column("assessment") == tier)[numbers]))

    def first_item_among(self, rows: np.ndarray) -> Item | None:
        """That is still to do, whatever the filters hide."""
        numbers = np.flatnonzero(np.isin(self.items.rows[self.items.starts], self._states.unseen(rows)))
        return self.items[int(numbers[0])] if len(numbers) else None

    def first_open_among(self, rows: np.ndarray) -> int | None:
        slots = self.open[self.open >= 0]
        return next(iter(slots[np.isin(self._row[slots], rows)].tolist()), None)

    def find(self, item_key: ItemKey) -> tuple[int | None, int | None]:
        """The number of an item, and its slot if the filters on class and kind allow one."""
        row, items = item_key.row, self.items
        if row < 0:
            slots = enumerate(self.leading, -len(self.leading))
            return None, next((slot for slot, item in slots if item.id == item_key.id), None)
        newest_first = np.searchsorted(items.starts, np.flatnonzero(items.rows == row), side="right")[::-1] - 1
        if not len(newest_first):
            return None, None
        number = int(newest_first[np.abs(items.sizes[newest_first] - item_key.size).argmin()])
        own = np.flatnonzero(self._number == number)
        own = own[self._row[own] == row] if self.view.by_pixel else own
        return number, int(own[0]) if len(own) else None

    def _turns(self, number: np.ndarray) -> np.ndarray:
        """How many entries of its class come before each. Those of earlier rounds get -1."""
        names: dict[str, int] = {}
        given = np.array([names.setdefault(name, len(names)) for name in self.items.column("given")], np.int16)
        turns = np.full(len(number), -1)
        fresh = np.flatnonzero(number >= self._decided)
        turns[fresh] = places_in_group(given[number[fresh]])
        return turns
