"""A raster's pixel grid, and windows on it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from osgeo import gdal, osr

from ..core.numerics.groups import members, run_starts

# Where QGIS draws an image that has no georeferencing. GDAL's default would mirror it.
_UNREFERENCED = (0.0, 1.0, 0.0, 0.0, 0.0, -1.0)


class Window(NamedTuple):
    col: int
    row: int
    width: int
    height: int

    @classmethod
    def around(cls, row: np.ndarray, col: np.ndarray) -> Window:
        left, top = int(col.min()), int(row.min())
        return cls(left, top, int(col.max()) - left + 1, int(row.max()) - top + 1)


@dataclass(frozen=True)
class Grid:
    width: int
    height: int
    transform: tuple[float, ...]  # GDAL's six numbers; it may be rotated
    crs: str  # WKT; empty where there is none

    @classmethod
    def of(cls, dataset: gdal.Dataset, crs: str) -> Grid:
        transform = dataset.GetGeoTransform(can_return_null=True)
        return cls(dataset.RasterXSize, dataset.RasterYSize, tuple(transform or _UNREFERENCED), crs)

    def to_map(self, col: np.ndarray, row: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A pixel's centre is at (col + 0.5, row + 0.5)."""
        west, a, b, north, c, d = self.transform
        return west + a * col + b * row, north + c * col + d * row

    def to_map_move(self, rows: float, cols: float) -> tuple[float, float]:
        _, a, b, _, c, d = self.transform
        return a * cols + b * rows + 0.0, c * cols + d * rows + 0.0  # never -0

    def to_pixels(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Fractional (col, row), rounded so that float noise cannot move a vertex across a pixel's centre or edge."""
        west, a, b, north, c, d = self.transform
        east, up, area = x - west, y - north, a * d - b * c
        return np.round((d * east - b * up) / area, 6), np.round((a * up - c * east) / area, 6)

    @property
    def extent(self) -> tuple[float, float, float, float]:
        """West, south, east, north."""
        x, y = self.to_map(np.array([0, 1, 0, 1]) * self.width, np.array([0, 0, 1, 1]) * self.height)
        return float(x.min()), float(y.min()), float(x.max()), float(y.max())

    def cut(self, window: Window) -> Grid:
        x, y = self.to_map(np.array(window.col), np.array(window.row))
        _, a, b, _, c, d = self.transform
        return Grid(window.width, window.height, (float(x), a, b, float(y), c, d), self.crs)

    def windows(self, width: int, height: int) -> list[Window]:
        return [
            Window(col, row, min(width, self.width - col), min(height, self.height - row))
            for row in range(0, self.height, height)
            for col in range(0, self.width, width)
        ]

    def matches(self, other: Grid) -> bool:
        """The same pixels in the same place. A missing CRS is taken to be the other's."""
        corners = np.array([0, self.width, 0]), np.array([0, 0, self.height])
        return (
            (self.width, self.height) == (other.width, other.height)
            and np.allclose(other.to_pixels(*self.to_map(*corners)), corners, rtol=0, atol=1e-3)
            and (not self.crs or not other.crs or self.crs == other.crs or _same_crs(self.crs, other.crs))
        )

    def stamp(self, dataset: gdal.Dataset) -> None:
        dataset.SetGeoTransform(self.transform)
        if self.crs:
            dataset.SetProjection(self.crs)


def by_tile(row: np.ndarray, col: np.ndarray, width: int, height: int) -> list[np.ndarray]:
    """The indices of the pixels in each tile that has any."""
    tile = (row // height).astype(np.int64) * (col.max(initial=0) // width + 1) + col // width
    starts = np.flatnonzero(run_starts(tile))  # far fewer than the pixels, which come in rows
    return members(np.repeat(np.unique(tile[starts], return_inverse=True)[1], np.diff(starts, append=len(tile))))


def _same_crs(one: str, other: str) -> bool:
    return bool(osr.SpatialReference(one).IsSame(osr.SpatialReference(other)))
