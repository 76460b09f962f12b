"""The pixels under labels, and labels divided along those pixels' edges."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from qgis.core import QgsGeometry, QgsPointXY

from ..core.errors import SecondOpinionError
from ..core.groups import run_starts
from ..core.limits import MOST_PIXELS
from ..core.places import MOST_SIDE, place, row_and_col
from ..core.progress import Progress
from ..data.grid import Grid
from ..data.rasterise import rasterise
from .cutting import Pixels, cut, repaired, single_parts
from .geometry import POLYGONS, Projector, flat, shapes
from .outlines import outline
from .parts import Part

_MOST_RUNS = 3_000  # stretches of pixels in one cut, which cannot be cancelled


class Footprint:
    """The pixels under each part on one grid, sorted by part and then by place."""

    def __init__(
        self, parts: Sequence[Part], present: Sequence[bool], grid: Grid, to_grid: Projector, progress: Progress
    ) -> None:
        """`present` says of each feature whether it counts on this scene."""
        self.parts, self.grid = parts, grid
        self._to_grid, self.to_labels = to_grid, to_grid.reversed()
        self._pixels = Pixels(grid)
        found = shapes(to_grid(flat(p.geometry)) if present[p.feature] else QgsGeometry() for p in progress.over(parts))
        runs = rasterise(found, grid)
        if runs.length.sum() > MOST_PIXELS:
            raise SecondOpinionError(
                f"The labels cover {runs.length.sum():,} pixels, and the limit is {MOST_PIXELS:,}. Use part of them."
            )
        progress.stop_if_cancelled()
        order = np.lexsort((runs.start, runs.part))
        order = order[run_starts(runs.part[order], runs.start[order])]  # a line can cross its own pixel twice
        owner = found.owner[runs.part[order]]
        self.part, self.places = replace(runs, part=owner, start=runs.start[order], length=runs.length[order]).pixels()
        self._ends = np.searchsorted(self.part, np.arange(len(parts) + 1))
        self._clipped = set(found.owner[runs.clipped].tolist())

    def rows_of(self, index: int) -> slice:
        return slice(self._ends[index], self._ends[index + 1])

    def parts_at(self, rows: np.ndarray | slice) -> list[Part]:
        return [self.parts[index] for index in np.flatnonzero(np.bincount(self.part[rows])).tolist()]

    def per_pixel(self, values: Sequence[Any], dtype: type) -> np.ndarray:
        """From one value a part."""
        return np.array(values, dtype)[self.part]

    def one_for_each_class(self, rows: np.ndarray) -> np.ndarray:
        """Those rows, less any that repeats a pixel of its class."""
        numbers = {name: number for number, name in enumerate({part.name for part in self.parts})}
        label = self.per_pixel([numbers[part.name] for part in self.parts], np.int64)[rows]
        keys = self.places[rows] + label * MOST_SIDE**2
        order = np.argsort(keys, kind="stable")
        first = np.zeros(len(rows), bool)
        first[order] = run_starts(keys[order])
        return rows[first]

    def class_counts(self, rows: np.ndarray) -> Counter[str]:
        counts: Counter[str] = Counter()
        for part, size in zip(self.parts, np.bincount(self.part[rows]).tolist()):
            counts[part.name] += size
        return +counts

    def divide(self, index: int, group: np.ndarray, main: int, progress: Progress) -> list[tuple[int, Part]]:
        """A part's pieces, each with its group. `group` has a number for each of the part's pixels.

        The `main` group also takes the ground that has no pixel, such as what lies beyond the raster.
        """
        part, own = self.parts[index], self.places[self.rows_of(index)]
        if group.min() == group.max() and (group[0] == main or index not in self._clipped):
            return [(int(group[0]), part)]
        shape = repaired(self._to_grid(flat(part.geometry)))
        pieces, done = [], 0
        for sheet, rest, rows in self._sheets(part.sheet, shape, own, np.flatnonzero(group != main)):
            progress(done / np.count_nonzero(group != main))
            done += len(rows)
            for number in np.unique(group[rows]).tolist():
                places = own[rows[group[rows] == number]]
                places = np.r_[places, self._margin(own, places)] if shape.type() == POLYGONS else places
                on, off = cut(rest, outline(self.grid, *row_and_col(places)), self._pixels)
                pieces += [(number, sheet, each) for each in on]
                rest = QgsGeometry.collectGeometry(off)
            pieces.append((main, sheet, rest))
        singles = [(number, sheet, each) for number, sheet, geometry in pieces for each in single_parts(geometry)]
        if len({number for number, *_ in singles}) == 1:
            return [(singles[0][0], part)]
        return [(number, replace(part, geometry=self.to_labels(each), sheet=sheet)) for number, sheet, each in singles]

    def _sheets(
        self, name: str, shape: QgsGeometry, own: np.ndarray, rows: np.ndarray
    ) -> Iterator[tuple[str, QgsGeometry, np.ndarray]]:
        """The shape, halved until each sheet has few enough of the `rows` to cut quickly."""
        if np.count_nonzero(np.diff(own[rows]) != 1) < _MOST_RUNS:
            yield name, shape, rows
            return
        row, col = row_and_col(own[rows])
        by_row = np.ptp(row) > np.ptp(col)
        along = row if by_row else col
        middle = (int(along.min()) + int(along.max()) + 1) // 2
        width, height = (self.grid.width, middle) if by_row else (middle, self.grid.height)
        corners = self.grid.to_map(np.array([0, width, width, 0]), np.array([0, 0, height, height]))
        before = QgsGeometry.fromPolygonXY([[QgsPointXY(x, y) for x, y in zip(*corners)]])
        for side, parts, half in zip("01", cut(shape, before, self._pixels), (along < middle, along >= middle)):
            yield from self._sheets(name + side, QgsGeometry.collectGeometry(parts), own, rows[half])

    def _margin(self, own: np.ndarray, picked: np.ndarray) -> np.ndarray:
        """The pixels beside the picked ones that the part only grazes. Left alone, they would make whiskers."""
        steps = place(*np.indices((3, 3)).reshape(2, -1) - 1)
        near = np.unique(picked[:, None] + steps)
        near = near[(near >= 0) & (near // MOST_SIDE < self.grid.height) & (near % MOST_SIDE < self.grid.width)]
        return near[own[np.minimum(np.searchsorted(own, near), len(own) - 1)] != near]
