"""The outlines of a set of pixels, as valid polygons, in a time that follows the number of runs.

A union of boxes gives the same polygons many times more slowly, and GDAL's polygoniser needs a whole raster.
"""

from __future__ import annotations

import struct
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..core.numerics.groups import ranges, run_starts
from ..core.samples import MAX_SIDE, row_and_col
from .rasterise import POLYGON

SCENE_PLACES = MAX_SIDE**2
_MULTIPOLYGON = 6
_MIDDLE = (MAX_SIDE + 1) * (MAX_SIDE // 2)  # an inverse may reach row or column -1

Rings = list[bytes]  # of one polygon, as WKB, the outer one first


@dataclass(frozen=True)
class PixelSet:
    """Pixels as runs along rows, in order and never touching. Places are those of `core.samples.place`."""

    start: np.ndarray
    end: np.ndarray  # the place after the run's last pixel

    @classmethod
    def of(cls, places: np.ndarray) -> PixelSet:
        """From ascending places, each given once."""
        firsts = np.flatnonzero(run_starts(places - np.arange(len(places))))
        return cls(places[firsts], places[firsts] + np.diff(firsts, append=len(places)))

    @property
    def scene(self) -> np.ndarray:
        return _scene(self.start)

    def inverse(self) -> PixelSet:
        """On each scene, the other pixels of its bounding box, with a margin of one pixel all round."""
        firsts, line = np.flatnonzero(run_starts(self.scene)), self.start // MAX_SIDE
        heights = np.maximum.reduceat(line, firsts) - line[firsts] + 3
        rows = ranges(line[firsts] - 1, heights) * MAX_SIDE
        left = rows + np.repeat(np.minimum.reduceat(self.start % MAX_SIDE, firsts) - 1, heights)
        right = rows + np.repeat(np.maximum.reduceat(self.end % MAX_SIDE, firsts) + 1, heights)
        return PixelSet(np.sort(np.r_[left, self.end]), np.sort(np.r_[self.start, right]))

    def components(self, diagonal: bool = False) -> np.ndarray:
        """A number for each run, from 0 in order of first appearance, which the runs that are joined share."""
        first = np.searchsorted(self.end, self.start + MAX_SIDE - diagonal, side="right")
        counts = np.searchsorted(self.start, self.end + MAX_SIDE + diagonal) - first
        if counts[:-1].all():  # each run leads down to the last, as in most small shapes
            return np.zeros(len(first), np.int32)
        below = ranges(first, counts)
        links = sparse.csr_matrix((np.ones(len(below)), below, np.r_[0, np.cumsum(counts)]), (len(first),) * 2)
        return connected_components(links, directed=False)[1]

    def runs_at(self, places: np.ndarray) -> np.ndarray:
        """The runs that hold any of these pixels."""
        run = np.searchsorted(self.start, places, side="right") - 1
        return run[(run >= 0) & (places < self.end[run])]


@dataclass(frozen=True)
class Outlines:
    """One polygon for each component, with x and y in pixels."""

    polygons: list[Rings]
    inside: np.ndarray  # for each ring of them all, the place of a pixel of its polygon that borders it

    @cached_property
    def scene(self) -> np.ndarray:
        """Of each ring."""
        return _scene(self.inside)

    def by_scene(self) -> dict[int, list[Rings]]:
        scenes, ring, grouped = self.scene.tolist(), 0, defaultdict(list)
        for rings in self.polygons:
            grouped[scenes[ring]].append(rings)
            ring += len(rings)
        return grouped


def trace(pixels: PixelSet) -> Outlines:
    """Each run has a left side, which a ring climbs, and a right side, which it descends."""
    if not len(pixels.start):
        return Outlines([], pixels.start)
    component = pixels.components()
    runs = np.argsort(component, kind="stable")
    component = np.repeat(component[runs], 2)
    top = np.column_stack([pixels.start[runs], pixels.end[runs]]).ravel()
    right = np.arange(len(top)) % 2
    begins, ends = top + MAX_SIDE * (1 - right), top + MAX_SIDE * right
    # Along a line between two rows, the corners of one component pair up in order. Where two of its pixels meet
    # diagonally, the left side comes first, so that no ring touches itself.
    pairs = np.lexsort((np.tile(right, 2), np.r_[ends, begins], np.tile(component, 2))).reshape(-1, 2)
    following = np.empty(len(top), int)
    following[pairs.min(axis=1)] = pairs.max(axis=1) - len(top)
    ring, order = _cycles(following)
    turns = order[ends[order] != begins[following[order]]]
    firsts = np.flatnonzero(run_starts(ring[turns]))
    corners = np.column_stack([ends[turns], begins[following[turns]]]).ravel()
    points = (np.column_stack(row_and_col(corners + _MIDDLE)[::-1]) - MAX_SIDE // 2).astype("<f8").tobytes()
    bounds = (32 * np.r_[firsts, len(turns)]).tolist()
    rings = [
        struct.pack("<I", (b - a) // 16 + 1) + points[a:b] + points[a : a + 16] for a, b in zip(bounds, bounds[1:])
    ]
    sides = turns[firsts]
    outer = np.r_[np.flatnonzero(run_starts(component[sides])), len(rings)].tolist()
    return Outlines([rings[a:b] for a, b in zip(outer, outer[1:])], top[sides] - right[sides])


def with_holes(polygon: bytes, rings: Sequence[bytes]) -> bytes:
    """A flat polygon's WKB, with more rings after its own."""
    return b"".join(
        [polygon[:5], struct.pack("<I", struct.unpack_from("<I", polygon, 5)[0] + len(rings)), polygon[9:], *rings]
    )


def vertices(polygon: bytes) -> np.ndarray:
    """Those of a flat polygon's WKB, as x + iy."""
    rings, at = [], 9
    while at < len(polygon):
        start, at = at + 4, at + 4 + 16 * struct.unpack_from("<I", polygon, at)[0]
        rings.append(polygon[start:at])
    return np.frombuffer(b"".join(rings), "<c16")


def multipolygon(polygons: Sequence[Sequence[bytes]]) -> bytes:
    """As WKB."""
    each = (struct.pack("<BII", 1, POLYGON, len(rings)) + b"".join(rings) for rings in polygons)
    return struct.pack("<BII", 1, _MULTIPOLYGON, len(polygons)) + b"".join(each)


def _scene(places: np.ndarray) -> np.ndarray:
    return (places + _MIDDLE) // SCENE_PLACES


def _cycles(following: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of a permutation: the lowest member of each one's cycle, and all members in order, cycle after cycle."""
    lowest, distance, ahead, reach = np.arange(len(following)), np.zeros(len(following), int), following, 1
    while (lower := lowest[ahead] < lowest).any():  # each pass looks twice as far
        distance = np.where(lower, distance[ahead] + reach, distance)
        lowest, ahead, reach = np.minimum(lowest, lowest[ahead]), ahead[ahead], 2 * reach
    return lowest, np.lexsort((-distance, lowest))
