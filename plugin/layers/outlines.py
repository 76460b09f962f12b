"""Sets of pixels as polygons along pixel edges."""

from __future__ import annotations

import numpy as np
from qgis.core import QgsGeometry, QgsRectangle
from qgis.PyQt.QtGui import QTransform

from ..core.groups import run_starts
from ..core.places import place, row_and_col
from ..data.grid import Grid


def outline(grid: Grid, row: np.ndarray, col: np.ndarray) -> QgsGeometry:
    """A multipolygon in the grid's CRS. The union is taken in whole pixels, where it is exact."""
    if len(row) == 1:
        shape = _box(int(col[0]), int(row[0]), 1)
    else:
        places = np.sort(place(row, col))
        starts = np.flatnonzero(run_starts(places - np.arange(len(places))))
        down, across = row_and_col(places[starts])
        lengths = np.diff(starts, append=len(places))
        shape = QgsGeometry.unaryUnion(list(map(_box, across.tolist(), down.tolist(), lengths.tolist()))).simplify(0)
    west, a, b, north, c, d = grid.transform
    shape.transform(QTransform(a, c, b, d, west, north))
    shape.convertToMultiType()
    return shape


def _box(col: int, row: int, length: int) -> QgsGeometry:
    return QgsGeometry.fromRect(QgsRectangle(col, row, col + length, row + 1))
