"""Values at labelled pixels only. The cost follows their number, not the scene's size."""

from __future__ import annotations

import numpy as np
from osgeo import gdal

from ...core.progress import Progress
from ..grid import by_tile
from .geotiff import TILE

_WIDEST_VIEW = 2_048  # pixels that QGIS draws at once without an overview
_OVERVIEW_STEP = 4


def write_pixels(
    dataset: gdal.Dataset, row: np.ndarray, col: np.ndarray, values: np.ndarray, progress: Progress
) -> None:
    """To the first band and its overviews. Where several values fall on one pixel, the lowest is written."""
    side, band = max(dataset.RasterXSize, dataset.RasterYSize), dataset.GetRasterBand(1)
    factors = [_OVERVIEW_STEP**n for n in range(1, 12) if side > _WIDEST_VIEW * _OVERVIEW_STEP ** (n - 1)]
    if factors:
        dataset.BuildOverviews("NONE", factors)
    for index, level in enumerate([band, *(band.GetOverview(index) for index in range(len(factors)))]):
        stage = progress.part(1 - 0.25**index, 1 - 0.25 ** (index + 1))
        row, col, values = _write_level(level, band.GetNoDataValue(), row, col, values, stage)


def _write_level(
    band: gdal.Band, nodata: float, row: np.ndarray, col: np.ndarray, values: np.ndarray, progress: Progress
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Write the pixels, and return those of the next overview."""
    coarse = [(row[:0], col[:0], values[:0])]
    side = TILE // _OVERVIEW_STEP
    for rows in progress.over(by_tile(row, col, TILE, TILE)):
        top, left = int(row[rows[0]]) // TILE * TILE, int(col[rows[0]]) // TILE * TILE
        tile = np.full((TILE, TILE), np.inf, np.float32)
        down, across, own = row[rows] - top, col[rows] - left, values[rows]
        while len(own):  # again only for pixels that lie under several labels
            tile[down, across] = own
            lower = own < tile[down, across]
            down, across, own = down[lower], across[lower], own[lower]
        shown = tile[: band.YSize - top, : band.XSize - left]
        band.WriteArray(np.where(np.isinf(shown), np.float32(nodata), shown), left, top)
        band.FlushCache()
        lowest = (
            tile.reshape(side, _OVERVIEW_STEP, TILE).min(axis=1).T.reshape(side, _OVERVIEW_STEP, side).min(axis=1).T
        )
        down, across = np.nonzero(np.isfinite(lowest))
        coarse.append((down + top // _OVERVIEW_STEP, across + left // _OVERVIEW_STEP, lowest[down, across]))
    rows_of, cols_of, values_of = zip(*coarse)
    return np.concatenate(rows_of), np.concatenate(cols_of), np.concatenate(values_of)
