"""The things to ask about, in columns, so that 100,000 of them can be sifted between two key presses."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..core.samples import Samples
from ..core.scores import Suspect

_TEXTS = ("given", "suggested", "kind", "reason")


class Spot(NamedTuple):
    """Finds an item again after the queue has changed. Items may overlap, so a row alone would not do."""

    row: int
    size: int = 1  # of the item; the nearest in size is taken


@dataclass(frozen=True, eq=False)
class Item:
    rows: np.ndarray  # of the samples as first read, the most doubtful first
    given: str
    suggested: str = ""
    kind: str = ""
    reason: str = ""


@dataclass(frozen=True)
class Items:
    rows: np.ndarray  # those of each item in turn
    sizes: np.ndarray  # (items,) none is 0
    starts: np.ndarray  # (items,) where each begins in `rows`
    texts: np.ndarray  # (items, 4) objects: given, suggested, kind and reason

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
        names, texts = np.array([*samples.classes, ""], object), np.empty((len(suspects), len(_TEXTS)), object)
        texts[:, 0] = names[samples.label[rows[np.cumsum(sizes) - sizes]]]
        texts[:, 1] = names[[-1 if each.suggested is None else each.suggested for each in suspects]]
        texts[:, 2], texts[:, 3] = [each.kind.value for each in suspects], [each.reason for each in suspects]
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
