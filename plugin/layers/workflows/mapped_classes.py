"""The classes of a map with their areas, from the counts of its codes."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from qgis.core import QgsCoordinateReferenceSystem

from ...data.grid import Grid, Window
from ...data.pixel_area import PixelArea
from ...data.read.class_counts import ClassCounts
from ...report.colours import colour
from ...report.map_figure import MapPreview


@dataclass(frozen=True)
class MappedClasses:
    counts: ClassCounts
    codes: Mapping[str, Sequence[int]]  # by class name; a class may have several, or none

    @property
    def pixels(self) -> np.ndarray:
        pixels = self.counts.pixels
        return np.array([sum(pixels[code] for code in own) for own in self.codes.values()], np.int64)

    @property
    def areas(self) -> np.ndarray:
        """In hectares, or in pixels where the map has no CRS."""
        return np.array([sum(self.counts.areas.get(code, 0) for code in own) for own in self.codes.values()], float)

    @property
    def crs(self) -> QgsCoordinateReferenceSystem:
        return QgsCoordinateReferenceSystem.fromWkt(self.counts.pixel_area.grid.crs)

    def index(self, codes: np.ndarray) -> np.ndarray:
        """Each code's class, or -1."""
        pairs = sorted((code, index) for index, own in enumerate(self.codes.values()) for code in own)
        known, index = np.array([*pairs, (np.inf, -1)]).T
        at = np.minimum(np.searchsorted(known, codes), len(known) - 1)
        return np.where(known[at] == codes, index[at], -1).astype(np.int16)

    def preview(self, colours: Mapping[str, str]) -> MapPreview:
        """Classes that lack a colour get one."""
        grid = self.counts.pixel_area.grid
        aspect, metres = cell_shape(grid)
        names = [name for name, own in self.codes.items() if own]
        cells = self.index(self.counts.preview)
        return MapPreview(
            cells[::-1] if grid.transform[5] > 0 else cells,
            {name: colours.get(name) or colour(index) for index, name in enumerate(names)},
            aspect,
            metres * self.counts.preview_step,
        )

    def description(self) -> str:
        """Of the grid, and of how areas are measured on it."""
        area, crs = self.counts.pixel_area, self.crs
        size = f"{area.grid.width:,} × {area.grid.height:,} pixels"
        if not area.in_hectares:
            return f"{size}, with no CRS. Areas are in pixels."
        how = f"Each pixel covers {area.nodes.item(0) * 1e4:,.6g} m²."
        return f"{size}, in {crs.description() or 'a custom CRS'}{f' ({crs.authid()})' * bool(crs.authid())}. " + (
            how if area.is_uniform else "Areas are measured on the ellipsoid."
        )


def cell_shape(grid: Grid) -> tuple[float, float]:
    """A pixel's width over its height on the ground, and its width in metres; NaN without a CRS."""
    area, (_, a, b, _, c, d) = PixelArea.of(grid), grid.transform
    aspect = math.hypot(a, c) / math.hypot(b, d)
    if QgsCoordinateReferenceSystem.fromWkt(grid.crs).isGeographic():
        aspect *= max(math.cos(math.radians(np.mean(grid.extent[1::2]))), 0.05)
    hectares = area.corners(Window(0, 0, grid.width, grid.height))[1, 1] if area.in_hectares else math.nan
    return aspect, 100 * math.sqrt(hectares * aspect)
