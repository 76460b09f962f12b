"""Features on their way out. No row is ever dropped in silence."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from osgeo import gdal
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransformContext,
    QgsFeature,
    QgsFeatureSink,
    QgsFields,
    QgsGeometry,
    QgsVectorFileWriter,
    QgsWkbTypes,
)

from ..core.errors import SecondOpinionError
from ..data.errors import gdal_errors

Row = tuple[QgsGeometry, list[Any]]
_FORMULA = re.compile(r"\s*(?![-+]?\d+(\.\d+)?$)[-+=@]")  # what a spreadsheet would run


@dataclass(frozen=True)
class Table:
    fields: QgsFields
    wkb_type: QgsWkbTypes.Type
    crs: QgsCoordinateReferenceSystem
    rows: Iterable[Row]  # attributes are Python values, never numpy's

    def fill(self, sink: QgsFeatureSink, for_spreadsheet: bool = False) -> int:
        count = 0
        multi = QgsWkbTypes.isMultiType(self.wkb_type)
        feature = QgsFeature(self.fields)
        for geometry, attributes in self.rows:
            if multi and not geometry.isMultipart():
                geometry.convertToMultiType()
            feature.setGeometry(geometry)
            feature.setAttributes([_inert(value) for value in attributes] if for_spreadsheet else attributes)
            count += 1
            if not sink.addFeature(feature, QgsFeatureSink.Flag.FastInsert):
                raise SecondOpinionError(f"Cannot write row {count:,} of the output: {sink.lastError()}")
        return count

    def write(self, path: Path, context: QgsCoordinateTransformContext) -> None:
        """In the format that the file's ending names."""
        options = QgsVectorFileWriter.SaveVectorOptions()
        options.driverName = driver = vector_driver(path)
        options.fileEncoding = "UTF-8"
        options.datasourceOptions = QgsVectorFileWriter.defaultDatasetOptions(driver)
        # Excel needs the byte-order mark to read accents.
        csv = ["GEOMETRY=AS_WKT", "WRITE_BOM=YES"] if driver == "CSV" else None
        options.layerOptions = csv or QgsVectorFileWriter.defaultLayerOptions(driver)
        failure = f"Cannot write “{path.name}”. Check that the disk has room."
        writer = QgsVectorFileWriter.create(str(path), self.fields, self.wkb_type, self.crs, context, options)
        try:
            if writer.hasError() != QgsVectorFileWriter.WriterError.NoError:
                raise SecondOpinionError(f"{failure} ({writer.errorMessage()})")
            count = self.fill(writer, for_spreadsheet=bool(csv))
        finally:
            del writer  # closes the file, and reports no failure in doing so
        if count:
            with gdal_errors(failure):
                store = gdal.OpenEx(str(path), gdal.OF_VECTOR | gdal.OF_VERBOSE_ERROR)
                layer = store.GetLayer(0)
                if driver == "ESRI Shapefile":
                    layer.GetFeature(count - 1)  # its header can be whole while its rows are not
                if layer.GetFeatureCount() != count:
                    raise SecondOpinionError(failure)


def vector_driver(path: Path) -> str:
    driver = QgsVectorFileWriter.driverForExtension(path.suffix)
    if not driver:
        raise SecondOpinionError(f"“{path.name}” does not end in a vector format that QGIS writes. Try .gpkg.")
    return driver


def _inert(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
