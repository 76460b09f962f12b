"""A minimum mapping unit and polygons, by GDAL's own sieve and polygoniser."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from osgeo import gdal, ogr

from ...core.numerics.threads import blocks
from ...core.progress import Progress
from ..gdal_calls import NotWritten, callback, closing, gdal_errors
from ..grid import Grid, Window
from .geotiff import Derived, new_geotiff

_CONNECTEDNESS = 4  # pixels that meet only at a corner are two patches, as they are two polygons
_BATCH = 2_000


@dataclass(frozen=True)
class IndexRaster:
    """A temporary map with the classes counted from 1, since both tools take only 32-bit signed codes."""

    folder: Path
    grid: Grid
    min_pixels: int

    @classmethod
    @contextmanager
    def temporary(cls, grid: Grid, min_pixels: int) -> Iterator[IndexRaster]:
        with TemporaryDirectory(prefix="second_opinion_") as folder:
            yield cls(Path(folder), grid, min_pixels)

    @property
    def file(self) -> Derived:
        return Derived(self.folder / "classes.tif", ["Class"], gdal.GDT_UInt16, 0)

    @property
    def _result(self) -> Path:
        return self.folder / "sieved.tif" if self.min_pixels > 1 else self.file.path

    def sieve(self, progress: Progress) -> None:
        """Each patch of fewer than `min_pixels` joins its largest neighbour."""
        if self.min_pixels > 1:
            sieved = new_geotiff(self._result, self.grid, 1, gdal.GDT_UInt16, 0, progress=progress)
            with (
                _stoppable(self._result, progress),
                closing(gdal.Open(str(self.file.path))) as source,
                sieved as target,
            ):
                band, limit = source.GetRasterBand(1), min(self.min_pixels, 2**31 - 1)
                arguments = band, band.GetMaskBand(), target.GetRasterBand(1), limit, _CONNECTEDNESS
                gdal.SieveFilter(*arguments, callback=callback(progress))

    def read(self, window: Window) -> np.ndarray:
        with gdal_errors(str(NotWritten(self._result))), closing(gdal.Open(str(self._result))) as source:
            return source.ReadAsArray(*window)

    def polygons(self, progress: Progress) -> Iterator[tuple[int, bytes]]:
        """Each patch's class, counted from 0, and its outline as WKB. Only a batch is in memory at a time."""
        path = self.folder / "patches.gpkg"
        create = partial(gdal.GetDriverByName("GPKG").Create, str(path), 0, 0, 0, gdal.GDT_Unknown)
        with _stoppable(path, progress), closing(gdal.Open(str(self._result))) as source, closing(create()) as store:
            layer = store.CreateLayer("patches", None, ogr.wkbPolygon, ["SPATIAL_INDEX=NO"])
            layer.CreateField(ogr.FieldDefn("class", ogr.OFTInteger))
            band = source.GetRasterBand(1)
            layer.StartTransaction()
            gdal.Polygonize(band, band.GetMaskBand(), layer, 0, callback=callback(progress.part(0, 0.5)))
            layer.CommitTransaction()
            count = layer.GetFeatureCount()
        for batch in progress.part(0.5, 1).over(blocks(count, _BATCH)):
            with _stoppable(path, progress), closing(gdal.OpenEx(str(path), gdal.OF_VECTOR)) as store:
                features = map(store.GetLayer(0).GetFeature, range(batch.start + 1, batch.stop + 1))
                found = [
                    (each.GetField(0) - 1, bytes(each.GetGeometryRef().ExportToWkb(ogr.wkbNDR))) for each in features
                ]
            yield from found


@contextmanager
def _stoppable(path: Path, progress: Progress) -> Iterator[None]:
    """GDAL reports a cancelled call as a failure."""
    try:
        with gdal_errors(str(NotWritten(path))):
            yield
    finally:
        progress.stop_if_cancelled()
