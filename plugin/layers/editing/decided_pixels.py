"""The pixels that a decision outlines, and the labels that lie on them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, lru_cache

import numpy as np
from qgis.core import QgsGeometry, QgsPointXY

from ...core.progress import SILENT
from ...data.grid import Grid
from ...data.rasterise import Runs, rasterise
from ...review.decisions import Action, Decision, Fit, PixelGrid
from ..geometry import Projector, flat, from_wkb, shapes
from .cutting import divide
from .label_table import LabelTable
from .parts import Footprint, Part

_TOLERANCE = 0.01  # pixels; a vertex that has moved less was only rounded or reprojected
_CACHED_PARTS = 256


def stored_grid(grid: Grid) -> PixelGrid:
    return PixelGrid(grid.width, grid.height, tuple(grid.transform), grid.crs)


class DecidedPixels:
    def __init__(
        self, table: LabelTable, crs: str, decided_on: Iterable[PixelGrid | None], others: Sequence[Grid]
    ) -> None:
        """`crs` is that of the decisions' outlines."""
        self.table = table
        self.outline_to_labels = Projector(crs, table.source.crs, table.context)
        self._labels_onto = cache(lambda grid: Projector.onto(table.source.crs, grid, table.context))
        self._outline_onto = cache(lambda grid: Projector.onto(crs, grid, table.context))
        self.runs = lru_cache(_CACHED_PARTS)(self._runs)
        grids = [Grid(*each) for each in decided_on if each] or others
        self.tolerance = _TOLERANCE * min(
            filter(None, map(self._pixel_size, grids)), default=1e-6
        )  # in the labels' CRS

    def places(self, decision: Decision) -> np.ndarray:
        """On the decision's own grid."""
        return self.outlined(decision, grid_of(decision)).pixels()[1]

    def footprint(self, part: Part, decision: Decision) -> Footprint:
        grid = grid_of(decision)
        return Footprint([part], None, grid, self._labels_onto(grid), SILENT)

    def on_grid(self, decision: Decision, parts: Sequence[int], grid: Grid) -> Runs:
        """What it outlines of its parts. On another grid, those are the pixels of the piece that it cuts."""
        if decision.fit is not Fit.FITS or grid.matches(grid_of(decision)):
            return self.outlined(decision, grid)
        footprint = self.footprint(Part(0, "", self.table.geometry_of(parts[0])), decision)
        outlined = np.isin(footprint.places, self.places(decision)).astype(np.int8)
        pieces = divide(footprint, 0, outlined, 0, SILENT)
        runs = rasterise(
            shapes(self._labels_onto(grid)(flat(piece.geometry)) for inside, piece in pieces if inside), grid
        )
        # A piece that holds no centre on this grid yields its pixel to the rest of the label.
        return runs if len(pieces) == 1 else replace(runs, length=np.where(runs.small[runs.part], 0, runs.length))

    def parts_on(self, decision: Decision) -> list[int]:
        """Those that label any of its pixels, less those of other scenes or that its layer's filter hid."""
        grid, places = grid_of(decision), self.places(decision)
        box = self.outline_to_labels(from_wkb(decision.geometry)).boundingBox().buffered(self.tolerance)
        near = self.table.parts_near(box) if len(places) else []
        near = [part for part in near if decision.label is None or self.table.agrees(part, decision.label)]
        return [part for part in near if self.runs(part, grid).cover(places).any()]

    def lies_on(self, decision: Decision, part: int) -> bool:
        return bool(self.runs(part, grid_of(decision)).cover(self.places(decision)).any())

    def show_result(self, decision: Decision) -> bool:
        """Whether the labels on its pixels say what it decided."""
        names = set(map(self.table.name_of, self.parts_on(decision)))
        if decision.action is Action.EXCLUDE:
            return not names
        return decision.outcome in names and (decision.old == decision.outcome or decision.old not in names)

    def runs_of(self, label: QgsGeometry, grid: Grid) -> Runs:
        return rasterise(shapes([self._labels_onto(grid)(flat(label))]), grid)

    def outlined(self, decision: Decision, grid: Grid) -> Runs:
        return rasterise(shapes([self._outline_onto(grid)(from_wkb(decision.geometry))]), grid)

    def _runs(self, part: int, grid: Grid) -> Runs:
        return self.runs_of(self.table.geometry_of(part), grid)

    def _pixel_size(self, grid: Grid) -> float:
        x, y = grid.to_map(np.array([0, 1]) + grid.width // 2, np.full(2, grid.height // 2))
        edge = QgsGeometry.fromPolylineXY(list(map(QgsPointXY, x.tolist(), y.tolist())))
        return max(self._labels_onto(grid).reversed()(edge).length(), 0)


def grid_of(decision: Decision) -> Grid:
    if decision.grid is None:
        raise ValueError("A decision of format version 1 must be given its grid first.")
    return Grid(*decision.grid)
