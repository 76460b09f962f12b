"""Where the labelled pixels lie: which belong together, which touch, and how they are cut into blocks."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..groups import look_up, number_by_appearance, one_each
from ..samples import Samples


@dataclass(frozen=True)
class Bodies:
    """A body is the pixels of one feature that share one label: as a rule a polygon, a line or a point."""

    of_pixel: np.ndarray  # (pixels,)
    size: np.ndarray  # (bodies,)
    label: np.ndarray  # (bodies,)

    @classmethod
    def of(cls, samples: Samples) -> Bodies:
        body = samples.feature
        label = one_each(body, samples.label)
        if (label[body] != samples.label).any():
            pairs = body.astype(np.int64) * len(samples.classes) + samples.label
            body = number_by_appearance(np.unique(pairs, return_inverse=True)[1])[0]
            label = one_each(body, samples.label)
        return cls(body, np.bincount(body), label)

    def in_blocks(self, which: np.ndarray, pixels: int) -> list[np.ndarray]:
        """The rows of the bodies picked by a mask, body by body, in blocks of about so many. No body is divided."""
        rows = np.flatnonzero(which[self.of_pixel])
        rows = rows[np.argsort(self.of_pixel[rows], kind="stable")]
        starts = np.cumsum(self.size[which])[:-1]
        return np.split(rows, starts[np.diff(starts // pixels, prepend=0) > 0]) if len(rows) else []


def touching(group: np.ndarray, row: np.ndarray, col: np.ndarray) -> np.ndarray:
    """(2, links) pairs of pixels of one group that share a side, or a corner where no side joins them."""
    row, col = (values.astype(np.int64) - values.min() for values in (row, col))
    width = col.max() + 2
    place = (group.astype(np.int64) * (row.max() + 2) + row) * width + col
    order = np.argsort(place, kind="stable")
    place = place[order]

    def beside(pixels: np.ndarray, step: int) -> np.ndarray:
        other, found = look_up(place, place[pixels] + step)
        return np.stack([pixels, other])[:, found]

    def unlinked(*linked: np.ndarray) -> np.ndarray:
        return np.flatnonzero(np.bincount(np.concatenate(linked), minlength=len(place)) == 0)

    west = np.flatnonzero(np.diff(place) <= 1)
    north, south = beside(np.arange(len(place)), width)
    corners = beside(unlinked(north, west), width + 1), beside(unlinked(north, west + 1), width - 1)
    return order[np.hstack([[west, west + 1], [north, south], *corners])]
