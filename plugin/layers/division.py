"""A label divided along the edges of its pixels."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from qgis.core import QgsGeometry, QgsPointXY

from ..core.groups import look_up
from ..core.places import MOST_SIDE, place, row_and_col
from ..core.progress import Progress
from ..data.grid import Grid
from .cutting import Pixels, cut, repaired, single_parts
from .footprint import Footprint
from .geometry import POLYGONS, flat
from .outlines import outline
from .parts import Part

_MOST_RUNS = 3_000  # stretches of pixels in one cut, which cannot be cancelled


def divide(
    footprint: Footprint, index: int, group: np.ndarray, main: int, progress: Progress
) -> list[tuple[int, Part]]:
    """A part's pieces, each with its group. `group` has a number for each of the part's pixels.

    The `main` group also takes the ground that has no pixel, such as what lies beyond the raster.
    """
    grid, part, own = footprint.grid, footprint.parts[index], footprint.places[footprint.rows_of(index)]
    if group.min() == group.max() and (group[0] == main or index not in footprint.clipped):
        return [(int(group[0]), part)]
    shape = repaired(footprint.to_grid(flat(part.geometry)))
    pieces, done = [], 0
    for sheet, rest, rows in _sheets(grid, part.sheet, shape, own, np.flatnonzero(group != main)):
        progress(done / np.count_nonzero(group != main))
        done += len(rows)
        for number in np.unique(group[rows]).tolist():
            places = own[rows[group[rows] == number]]
            places = np.r_[places, _margin(grid, own, places)] if shape.type() == POLYGONS else places
            on, off = cut(rest, outline(grid, *row_and_col(places)), Pixels(grid))
            pieces += [(number, sheet, each) for each in on]
            rest = QgsGeometry.collectGeometry(off)
        pieces.append((main, sheet, rest))
    singles = [(number, sheet, each) for number, sheet, geometry in pieces for each in single_parts(geometry)]
    if len({number for number, *_ in singles}) == 1:
        return [(singles[0][0], part)]
    return [(number, replace(part, geometry=footprint.to_labels(each), sheet=sheet)) for number, sheet, each in singles]


def _sheets(
    grid: Grid, name: str, shape: QgsGeometry, own: np.ndarray, rows: np.ndarray
) -> Iterator[tuple[str, QgsGeometry, np.ndarray]]:
    """The shape, halved until each sheet has few enough of the `rows` to cut quickly."""
    if np.count_nonzero(np.diff(own[rows]) != 1) < _MOST_RUNS:
        yield name, shape, rows
        return
    row, col = row_and_col(own[rows])
    by_row = np.ptp(row) > np.ptp(col)
    along = row if by_row else col
    middle = (int(along.min()) + int(along.max()) + 1) // 2
    width, height = (grid.width, middle) if by_row else (middle, grid.height)
    corners = grid.to_map(np.array([0, width, width, 0]), np.array([0, 0, height, height]))
    before = QgsGeometry.fromPolygonXY([[QgsPointXY(x, y) for x, y in zip(*corners)]])
    for side, parts, half in zip("01", cut(shape, before, Pixels(grid)), (along < middle, along >= middle)):
        yield from _sheets(grid, name + side, QgsGeometry.collectGeometry(parts), own, rows[half])


def _margin(grid: Grid, own: np.ndarray, picked: np.ndarray) -> np.ndarray:
    """The pixels beside the picked ones that the part only grazes. Left alone, they would make whiskers."""
    steps = place(*np.indices((3, 3)).reshape(2, -1) - 1)
    near = np.unique(picked[:, None] + steps)
    near = near[(near >= 0) & (near // MOST_SIDE < grid.height) & (near % MOST_SIDE < grid.width)]
    return near[~look_up(own, near)[1]]
