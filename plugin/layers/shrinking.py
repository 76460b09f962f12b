"""The inward buffer."""

from __future__ import annotations

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransformContext,
    QgsDistanceArea,
    QgsGeometry,
    QgsPointXY,
)
from qgis.PyQt.QtGui import QTransform

from ..core.errors import SecondOpinionError
from .geometry import POLYGONS


class Shrinker:
    """An inward buffer in metres on the ground, whatever the CRS's unit and distortion."""

    def __init__(
        self, metres: float, crs: QgsCoordinateReferenceSystem, context: QgsCoordinateTransformContext
    ) -> None:
        if not crs.isValid():
            raise SecondOpinionError(
                "An inward buffer in metres needs a CRS, and neither the labels nor the raster has one. "
                "Assign it under Layer Properties > Source, or set the buffer to 0."
            )
        self._metres = metres
        self._step = 1e-4 if crs.isGeographic() else 10.0
        self._ruler = QgsDistanceArea()
        self._ruler.setSourceCrs(crs, context)
        self._ruler.setEllipsoid(crs.ellipsoidAcronym() or "WGS84")

    def __call__(self, geometry: QgsGeometry) -> tuple[QgsGeometry, int]:
        """What is left of a flat geometry, and how many of its parts are erased. Lines and points stay."""
        if geometry.type() != POLYGONS:
            return geometry, 0
        parts = [self._shrink(part) for part in geometry.asGeometryCollection()]
        left = [part for part in parts if not part.isEmpty()]
        return QgsGeometry.collectGeometry(left), len(parts) - len(left)

    def _shrink(self, part: QgsGeometry) -> QgsGeometry:
        centre = part.boundingBox().center()
        east, north = (
            self._ruler.measureLine(centre, QgsPointXY(centre.x() + dx, centre.y() + dy)) / self._step
            for dx, dy in ((self._step, 0), (0, self._step))
        )
        to_metres = QTransform.fromScale(east, north).translate(-centre.x(), -centre.y())
        part.transform(to_metres)
        shrunk = part.makeValid().buffer(-self._metres, 8)
        shrunk.transform(to_metres.inverted()[0])
        return shrunk
