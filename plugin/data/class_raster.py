"""A raster of class codes as polygons."""

from __future__ import annotations

from uuid import uuid4

import numpy as np
from osgeo import gdal, ogr

from ..core.errors import SecondOpinionError
from ..core.limits import MOST_CLASSES
from ..core.progress import Progress
from .errors import gdal_errors
from .source import RasterSource
from .stack import Stack

_MEMORY_DRIVER = "MEM" if int(gdal.VersionInfo()) >= 3_11_00_00 else "Memory"


def class_patches(source: RasterSource, progress: Progress) -> list[tuple[bytes, str, int]]:
    """WKB, class name and code of each patch. NoData is unlabelled, and so is 0 where no cell is NoData."""
    stack = Stack.open(source)
    if len(stack.bands) > 1:
        raise SecondOpinionError(f"“{source.name}” has {len(stack.bands)} bands. A raster of class codes has one.")
    names = dict(enumerate(stack.rasters[0].dataset.GetRasterBand(1).GetCategoryNames() or ()))
    scratch = f"/vsimem/{uuid4()}.tif"
    with gdal_errors(f"Cannot read “{source.name}” as class codes."):
        options = ["TILED=YES", "COMPRESS=LZW", "SPARSE_OK=TRUE"]
        driver = gdal.GetDriverByName("GTiff")
        numbered = driver.Create(scratch, stack.grid.width, stack.grid.height, 1, gdal.GDT_UInt16, options)
        try:
            stack.grid.stamp(numbered)
            band = numbered.GetRasterBand(1)
            codes = _number_codes(stack, band, progress.part(0, 0.5))
            store = ogr.GetDriverByName(_MEMORY_DRIVER).CreateDataSource("")
            patches = store.CreateLayer("patches")
            patches.CreateField(ogr.FieldDefn("number", ogr.OFTInteger))
            gdal.Polygonize(band, band, patches, 0, callback=lambda *_: not progress.cancelled())
        finally:
            del numbered
            gdal.Unlink(scratch)
            progress.stop_if_cancelled()
    found = [(patch.GetGeometryRef().ExportToIsoWkb(), codes.get(patch["number"])) for patch in patches]
    return [(bytes(wkb), names.get(code) or str(code), code) for wkb, code in found if code is not None]


def _number_codes(stack: Stack, band: gdal.Band, progress: Progress) -> dict[int, int]:
    """Write each code's number from 1, leaving 0 for NoData. Returns the code of each number that is a class."""
    numbers: dict[int, int] = {}
    has_nodata = False
    for window in progress.over(stack.grid.windows(*stack.tile)):
        values = stack.read(window)[0]
        known = ~np.isnan(values)
        has_nodata |= not known.all()
        found, index = np.unique(values[known], return_inverse=True)
        if len({*found.tolist(), *numbers}) > MOST_CLASSES or (found % 1).any():
            raise SecondOpinionError(
                f"“{stack.name}” does not hold class codes, which are whole numbers, at most {MOST_CLASSES} of them."
            )
        block = np.zeros(values.shape, np.uint16)
        block[known] = np.array([numbers.setdefault(int(code), len(numbers) + 1) for code in found])[index]
        band.WriteArray(block, window.col, window.row)
    return {number: code for code, number in numbers.items() if code or has_nodata}
