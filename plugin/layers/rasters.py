"""A QGIS raster layer as plain values for GDAL."""

from __future__ import annotations

import math
from pathlib import Path

from qgis.core import QgsCoordinateReferenceSystem, QgsProviderRegistry, QgsRasterLayer

from ..core.errors import SecondOpinionError
from ..data.source import RasterSource


def raster_source(layer: QgsRasterLayer) -> RasterSource:
    if layer.providerType() != "gdal" or "<GDAL_WMS>" in layer.source():
        raise SecondOpinionError(
            f"“{layer.name()}” is a web or virtual layer, with no file of band values behind it. "
            "Choose a raster file, or save this one with Export > Save As."
        )
    uri = QgsProviderRegistry.instance().decodeUri("gdal", layer.source())
    options = tuple(uri.get("openOptions") or ())
    provider = layer.dataProvider()
    numbers = range(1, layer.bandCount() + 1)
    return RasterSource(
        layer.source().split("|option:")[0],
        layer.name() or Path(layer.source()).stem,
        crs_wkt(layer.crs()),
        options,
        {
            number: tuple((_bound(each.min(), -math.inf), _bound(each.max(), math.inf)) for each in ranges)
            for number in numbers
            if (ranges := provider.userNoDataValues(number))
        },
        frozenset(n for n in numbers if provider.sourceHasNoDataValue(n) and not provider.useSourceNoDataValue(n)),
    )


def crs_wkt(crs: QgsCoordinateReferenceSystem) -> str:
    return crs.toWkt(QgsCoordinateReferenceSystem.WktVariant.WKT_PREFERRED_GDAL) if crs.isValid() else ""


def _bound(value: float, unbounded: float) -> float:
    return unbounded if math.isnan(value) else value
