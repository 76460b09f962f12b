"""GeoTIFFs written block by block."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from osgeo import gdal

from .errors import gdal_errors
from .grid import Grid

TILE = 256
_OPTIONS = ("TILED=YES", "COMPRESS=DEFLATE", "ZLEVEL=1", "INTERLEAVE=BAND", "SPARSE_OK=TRUE", "BIGTIFF=IF_SAFER")


@contextmanager
def new_geotiff(
    path: Path, grid: Grid, bands: int, data_type: int, nodata: float, threads: int = 1
) -> Iterator[gdal.Dataset]:
    """A tiled, compressed file in which unwritten blocks take no room. Any failed write raises. `threads` compress it.

    The file closes when the last reference to it goes, so keep the `with` in a function of its own.
    """
    with gdal_errors(f"Cannot write “{path.name}”. Check that the disk has room."):
        driver = gdal.GetDriverByName("GTiff")
        dataset = driver.Create(
            str(path), grid.width, grid.height, bands, data_type, [*_OPTIONS, f"NUM_THREADS={threads}"]
        )
        grid.stamp(dataset)
        for number in range(1, bands + 1):
            dataset.GetRasterBand(number).SetNoDataValue(nodata)
        yield dataset
        dataset.FlushCache()
