"""The pixels under all the shapes at once, without a raster to burn into.

GDAL's rasteriser would hide overlaps, or need a window for each feature. Here the cost follows the shapes alone.
A polygon takes the pixels whose centres it holds, a line those it passes through, and a point the one it lies in.
"""

from __future__ import annotations

import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.numerics.groups import ranges, run_starts
from ..core.samples import place
from .grid import Grid

POINT, LINE, POLYGON = 1, 2, 3  # WKB's numbers; those above are collections
_FAR = 1e12  # pixels; stands in for a vertex that could not be projected
_DIGITS = 4  # of a pixel; rounding to these lets a shape that is cut keep exactly its pixels


@dataclass(frozen=True)
class Shapes:
    """Each part of a multipart geometry stands alone."""

    x: np.ndarray  # (vertices,)
    y: np.ndarray
    ring: np.ndarray  # (vertices,) which ring, line or point
    part: np.ndarray  # (vertices,) which part; ascending
    kind: np.ndarray  # (parts,) POINT, LINE or POLYGON
    source: np.ndarray  # (parts,) which of the geometries given
    owner: np.ndarray  # (parts,) the same, or that geometry's feature

    @classmethod
    def from_wkb(cls, geometries: Iterable[bytes]) -> Shapes:
        """From flat, straight-edged, little-endian WKB, as QGIS writes it."""
        chunks: list[bytes] = []
        ring_parts: list[int] = []
        parts: list[tuple[int, int]] = []

        def read(wkb: bytes, at: int, owner: int) -> int:
            kind, count = struct.unpack_from("<II", wkb, at + 1)
            if kind > POLYGON:
                at += 9
                for _ in range(count):
                    at = read(wkb, at, owner)
                return at
            at += 9 if kind == POLYGON else 5
            before = len(chunks)
            for _ in range(count if kind == POLYGON else 1):
                start = at if kind == POINT else at + 4
                at = start + 16 * (1 if kind == POINT else struct.unpack_from("<I", wkb, at)[0])
                if at > start:
                    chunks.append(wkb[start:at])
                    ring_parts.append(len(parts))
            if len(chunks) > before:
                parts.append((kind, owner))
            return at

        for owner, wkb in enumerate(geometries):
            if wkb:
                read(wkb, 0, owner)
        x, y = np.frombuffer(b"".join(chunks), "<f8").reshape(-1, 2).T
        ring = np.repeat(np.arange(len(chunks)), np.array([len(chunk) // 16 for chunk in chunks], int))
        kinds, owners = np.array(parts, int).reshape(-1, 2).T
        return cls(x, y, ring, part=np.array(ring_parts, int)[ring], kind=kinds, source=owners, owner=owners)

    def of_features(self, feature_of: Sequence[int]) -> Shapes:
        """Owned by features, given the feature of each geometry."""
        return replace(self, owner=np.array(feature_of, int)[self.source])


@dataclass(frozen=True)
class Runs:
    """Stretches of pixels along rows."""

    part: np.ndarray
    start: np.ndarray  # the first pixel's place
    length: np.ndarray
    small: np.ndarray  # (parts,) a polygon that holds no pixel's centre, and stands for the pixel under it
    clipped: np.ndarray  # (parts,) it reaches beyond the grid

    def pixels(self) -> tuple[np.ndarray, np.ndarray]:
        """The part and the place of each pixel."""
        return np.repeat(self.part.astype(np.int32), self.length), ranges(self.start, self.length)

    def cover(self, places: np.ndarray) -> np.ndarray:
        order = np.argsort(self.start)
        reach = np.maximum.accumulate(np.r_[-1, (self.start + self.length)[order]])
        return places < reach[np.searchsorted(self.start[order], places, side="right")]


def rasterise(shapes: Shapes, grid: Grid) -> Runs:
    edges, kind = _Edges.of(shapes, grid), shapes.kind[shapes.part]
    x, y, lines = edges.x0, edges.y0, edges.only(kind == LINE)
    beyond = (x < -0.5) | (x > grid.width + 0.5) | (y < -0.5) | (y > grid.height + 0.5)
    clipped = np.bincount(shapes.part[beyond], minlength=len(shapes.kind)) > 0
    edge, _, *along_lines = lines.stretches(grid)
    part, row, left, right = edges.only(kind == POLYGON).spans(grid.height)
    first, end = np.floor(left + 0.5), np.floor(right + 0.5)
    small = (shapes.kind == POLYGON) & ~clipped
    small[part[end > first]] = False
    singles = [
        (shapes.part[kind == POINT], x[kind == POINT], y[kind == POINT]),
        (lines.part[edge], *along_lines),
        edges.only(small[shapes.part]).inner_points(),
    ]
    single_part, single_col, single_row = (np.floor(np.concatenate(column)) for column in zip(*singles))
    part, row = np.r_[part, single_part].astype(int), np.r_[row, single_row].astype(int)
    first, end = (
        np.clip(np.r_[a, b], 0, grid.width).astype(int) for a, b in ((first, single_col), (end, single_col + 1))
    )
    on = (end > first) & (row >= 0) & (row < grid.height)
    return Runs(part[on], place(row[on], first[on]), (end - first)[on], small, clipped)


def along_line(line: Shapes, grid: Grid) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each stretch of one line in one pixel, in order: how far along the line it starts, and its row and column."""
    edge, start, col, row = _Edges.of(line, grid).stretches(grid)
    lengths = np.r_[np.hypot(np.diff(line.x), np.diff(line.y)), 0]
    return (np.cumsum(lengths) - lengths)[edge] + start * lengths[edge], np.floor(row), np.floor(col)


def along_rings(polygons: Shapes, grid: Grid) -> np.ndarray:
    """The places of the pixels that the rings pass through, with the number of the geometry as the scene."""
    edges = _Edges.of(polygons, grid)
    edge, _, x, y = edges.stretches(grid)
    row, col = (np.floor(np.clip(a, -2, side + 1)).astype(np.int64) for a, side in ((y, grid.height), (x, grid.width)))
    return place(row, col, polygons.source[edges.part[edge]])


@dataclass(frozen=True)
class _Edges:
    part: np.ndarray
    x0: np.ndarray
    y0: np.ndarray
    x1: np.ndarray
    y1: np.ndarray

    @classmethod
    def of(cls, shapes: Shapes, grid: Grid) -> _Edges:
        """One from each vertex, in pixels."""
        with np.errstate(invalid="ignore", over="ignore"):
            x, y = (np.clip(np.nan_to_num(axis, nan=_FAR), -_FAR, _FAR) for axis in grid.to_pixels(shapes.x, shapes.y))
        following = np.arange(1, len(x) + 1)
        firsts = np.flatnonzero(run_starts(shapes.ring))
        lasts = np.r_[firsts[1:], len(x)][: len(firsts)] - 1
        following[lasts] = np.where(shapes.kind[shapes.part[lasts]] == POLYGON, firsts, lasts)
        return cls(shapes.part, x, y, x[following], y[following])

    def only(self, which: np.ndarray) -> _Edges:
        return _Edges(self.part[which], self.x0[which], self.y0[which], self.x1[which], self.y1[which])

    def spans(self, height: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Part, row, left and right of each stretch of a row's centre line that is inside, by the even-odd rule."""
        down = self.y0 < self.y1  # always from the top, so that neighbours get the same crossing on a shared edge
        x0, y0 = np.where(down, self.x0, self.x1), np.minimum(self.y0, self.y1)
        x1, y1 = np.where(down, self.x1, self.x0), np.maximum(self.y0, self.y1)
        edge, row = _whole_numbers(y0 - 0.5, y1 - 0.5, height)
        x = np.round(x0[edge] + (row + 0.5 - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge], _DIGITS)
        order = np.lexsort((x, self.part[edge] * height + row))
        return self.part[edge[order[::2]]], row[order[::2]], x[order[::2]], x[order[1::2]]

    def stretches(self, grid: Grid) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """For each pixel that an edge passes through: the edge, the share of it before there, and a point's x and y.

        A line that only touches a pixel, at its end or at a corner, does not pass through it.
        """
        every = np.arange(len(self.part))
        edges, steps = [every, every], [np.zeros(len(every)), np.ones(len(every))]
        for a, b, size in ((self.x0, self.x1, grid.width), (self.y0, self.y1, grid.height)):
            edge, line = _whole_numbers(np.minimum(a, b), np.maximum(a, b), size + 1)
            edges.append(edge)
            steps.append((line - a[edge]) / (b - a)[edge])
        edge, step = np.concatenate(edges), np.concatenate(steps)
        order = np.lexsort((step, edge))
        edge, step = edge[order], step[order]
        same = edge[1:] == edge[:-1]
        edge, start, end = edge[1:][same], step[:-1][same], step[1:][same]
        real = (end - start) * np.hypot(self.x1 - self.x0, self.y1 - self.y0)[edge] > 10.0**-_DIGITS
        part = self.part[edge]
        real |= run_starts(part) & (np.bincount(part, real)[part] == 0)  # a line of no length is a point
        edge, start, middle = edge[real], start[real], (start + end)[real] / 2
        x, y = (a[edge] + middle * (b - a)[edge] for a, b in ((self.x0, self.x1), (self.y0, self.y1)))
        return edge, start, x, y

    def inner_points(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Part, x and y of a point inside each polygon: the middle of its widest stretch at half height."""
        starts = run_starts(self.part)
        number, firsts = np.cumsum(starts) - 1, np.flatnonzero(starts)
        middle = (np.minimum.reduceat(self.y0, firsts) + np.maximum.reduceat(self.y0, firsts)) / 2
        shift = 0.5 - middle[number]
        found, _, left, right = _Edges(number, self.x0, self.y0 + shift, self.x1, self.y1 + shift).spans(1)
        order = np.lexsort((left - right, found))
        widest = order[run_starts(found[order])]
        return self.part[firsts][found[widest]], (left + right)[widest] / 2, middle[found[widest]]


def _whole_numbers(low: np.ndarray, high: np.ndarray, limit: int) -> tuple[np.ndarray, np.ndarray]:
    """Each interval's index, with each whole number n in it for which low <= n < high and 0 <= n < limit."""
    first, end = (np.clip(np.ceil(bound), 0, limit).astype(int) for bound in (low, high))
    return np.repeat(np.arange(len(first)), end - first), ranges(first, end - first)
