"""One raster file, read by window from any thread."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from osgeo import gdal

from ..core.errors import SecondOpinionError
from ..core.limits import MOST_BANDS
from ..core.places import MOST_SIDE
from ..core.wording import unreadable
from .errors import gdal_errors
from .grid import Grid, Window
from .source import RasterSource


class Raster:
    def __init__(self, source: RasterSource) -> None:
        self.source = source
        self._local = threading.local()  # a GDAL dataset must stay on one thread
        self._unreadable = unreadable(source.name)
        dataset = self.dataset
        if not 1 <= dataset.RasterCount <= MOST_BANDS:
            raise SecondOpinionError(
                f"“{source.name}” has {dataset.RasterCount:,} bands, and 1 to {MOST_BANDS:,} are needed. "
                "Add one of its variables as a layer, or make a VRT of the bands that you want."
            )
        self.grid = Grid.of(dataset, source.crs)
        if max(self.grid.width, self.grid.height) >= MOST_SIDE:
            raise SecondOpinionError(f"“{source.name}” is over {MOST_SIDE:,} pixels across. Clip it first.")
        flags = dataset.GetRasterBand(1).GetMaskFlags()
        self._masked = bool(flags & gdal.GMF_PER_DATASET and not flags & gdal.GMF_ALPHA)  # alpha is judged apart
        self._require_whole()

    @property
    def dataset(self) -> gdal.Dataset:
        if not hasattr(self._local, "dataset"):
            with gdal_errors(self._unreadable):
                flags = gdal.OF_RASTER | gdal.OF_VERBOSE_ERROR
                dataset = gdal.OpenEx(self.source.path, flags, open_options=list(self.source.open_options))
                if dataset.GetGeoTransform(can_return_null=True) is None and dataset.GetGCPCount():
                    self._local.unwarped = dataset
                    dataset = gdal.AutoCreateWarpedVRT(dataset)  # as QGIS draws it
                self._local.dataset = dataset
        return self._local.dataset

    def read(self, window: Window, numbers: Sequence[int]) -> tuple[np.ndarray, np.ndarray | None]:
        """Stored values as (bands, rows, columns), and where the file's own mask hides them."""
        dataset = self.dataset
        with gdal_errors(self._unreadable):
            # One call for all bands: band by band is a hundred times slower on a pixel-interleaved cube.
            values = dataset.ReadAsArray(*window, band_list=list(numbers))
            values = values.reshape(len(numbers), window.height, window.width)
            hidden = dataset.GetRasterBand(1).GetMaskBand().ReadAsArray(*window) == 0 if self._masked else None
            dataset.FlushCache()  # each block is needed once, and GDAL's cache would grow to gigabytes
        return values, hidden

    def resample(self, grid: Grid, numbers: Sequence[int]) -> np.ndarray:
        """The stored value under each pixel centre of another grid; NaN off this raster.

        Nearest neighbour, since any blend would smear fill values that the file does not declare.
        """
        with gdal_errors(f"Cannot resample “{self.source.name}” to the main raster's grid. Check both CRSs."):
            options = ["-of", "VRT", "-a_nodata", "none", *(word for n in numbers for word in ("-b", str(n)))]
            chosen = gdal.Translate("", self.dataset, options=options)
            self.grid.stamp(chosen)
            target = gdal.GetDriverByName("MEM").Create("", grid.width, grid.height, len(numbers), gdal.GDT_Float32)
            grid.stamp(target)
            for index in range(len(numbers)):
                target.GetRasterBand(index + 1).Fill(np.nan)
            gdal.Warp(target, chosen, options=["-r", "near", "-et", "0", "-ovr", "NONE", "-nosrcalpha"])
            self.dataset.FlushCache()
            return target.ReadAsArray().reshape(len(numbers), grid.height, grid.width)

    def _require_whole(self) -> None:
        """Find a truncated file now, wherever the labels lie."""
        dataset, grid = self.dataset, self.grid
        driver = dataset.GetDriver().ShortName
        if driver == "GTiff":
            self.read(Window(grid.width - 1, grid.height - 1, 1, 1), [dataset.RasterCount])
        elif driver == "ENVI" and dataset.GetMetadataItem("file_compression", "ENVI") in (None, "0"):
            # GDAL reads the missing end of an ENVI file as zeros, and reports nothing.
            depth = gdal.GetDataTypeSize(dataset.GetRasterBand(1).DataType) // 8
            file = Path(self.source.path)
            if file.is_file() and file.stat().st_size < grid.width * grid.height * dataset.RasterCount * depth:
                raise SecondOpinionError(self._unreadable)
