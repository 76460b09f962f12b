"""A class map's codes, names and colours, as its file stores them, and a raster of labelled pixels alone."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from osgeo import gdal, gdal_array

from ...core.progress import Progress
from ..grid import Grid
from .geotiff import new_geotiff
from .sparse import write_pixels


@dataclass(frozen=True)
class Legend:
    codes: Mapping[str, int]  # by class name; ascending
    colours: Mapping[str, str]  # as #rrggbb

    @property
    def storage(self) -> tuple[np.dtype, int]:
        """The smallest type that holds the codes, and a NoData value that is none of them: 0 if that is free."""
        codes = set(self.codes.values())
        for kind in (np.uint8, np.uint16, np.int32, np.uint32):
            limits = np.iinfo(kind)
            free = [value for value in (0, limits.max) if value not in codes]
            if free and limits.min <= min(codes) and max(codes) <= limits.max:
                return np.dtype(kind), free[0]
        return np.dtype(np.float64), 0 if 0 not in codes else min(codes) - 1

    def stamp(self, dataset: gdal.Dataset) -> None:
        band, (kind, nodata) = dataset.GetRasterBand(1), self.storage
        if kind.itemsize > 2:  # too many entries for a colour table
            band.SetDefaultRAT(self._attribute_table())
            return
        table, names = gdal.ColorTable(), [""] * (max(self.codes.values()) + 1)
        table.SetColorEntry(nodata, (0, 0, 0, 0))
        for name, code in self.codes.items():
            table.SetColorEntry(code, (*bytes.fromhex(self.colours[name][1:]), 255))
            names[code] = name
        band.SetColorTable(table)
        band.SetCategoryNames(names)

    def _attribute_table(self) -> gdal.RasterAttributeTable:
        table = gdal.RasterAttributeTable()
        table.CreateColumn("Value", gdal.GFT_Real, gdal.GFU_MinMax)
        table.CreateColumn("Class", gdal.GFT_String, gdal.GFU_Name)
        for row, (name, code) in enumerate(self.codes.items()):
            table.SetValueAsDouble(row, 0, float(code))
            table.SetValueAsString(row, 1, name)
        return table


def write_labelled_classes(
    path: Path, grid: Grid, row: np.ndarray, col: np.ndarray, codes: np.ndarray, legend: Legend, progress: Progress
) -> None:
    """A class raster that has values only at these pixels."""
    kind, nodata = legend.storage
    with new_geotiff(path, grid, 1, gdal_array.NumericTypeCodeToGDALTypeCode(kind.type), nodata) as dataset:
        legend.stamp(dataset)
        write_pixels(dataset, row, col, codes, progress)
