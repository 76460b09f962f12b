"""Geometries made ready for a raster: flat, straight-edged, in its CRS, and shrunk if the user asks."""

from __future__ import annotations

from collections.abc import Iterable

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsCoordinateTransformContext,
    QgsCsException,
    QgsDistanceArea,
    QgsGeometry,
    QgsPointXY,
    QgsWkbTypes,
)
from qgis.PyQt.QtGui import QTransform

from ..core.errors import SecondOpinionError
from ..data.shapes import Shapes

POLYGONS = QgsWkbTypes.GeometryType.PolygonGeometry
_FLAT_AND_STRAIGHT = {
    getattr(QgsWkbTypes.Type, multi + kind) for multi in ("", "Multi") for kind in ("Point", "LineString", "Polygon")
}


class Projector:
    """Carries geometries from one CRS to another. Where either is missing, coordinates are taken as they are."""

    def __init__(
        self,
        source: QgsCoordinateReferenceSystem,
        target: QgsCoordinateReferenceSystem | str,
        context: QgsCoordinateTransformContext,
    ) -> None:
        self.source = source
        self.target = QgsCoordinateReferenceSystem.fromWkt(target) if isinstance(target, str) else target
        self._context = context
        transform = QgsCoordinateTransform(source, self.target, context)
        self._transform = transform if transform.isValid() and not transform.isShortCircuited() else None

    def reversed(self) -> Projector:
        return Projector(self.target, self.source, self._context)

    def __call__(self, geometry: QgsGeometry) -> QgsGeometry:
        """Empty where the geometry lies outside what the target CRS can show."""
        if self._transform is None:
            return geometry
        moved = QgsGeometry(geometry)
        try:
            moved.transform(self._transform)
        except QgsCsException:
            return QgsGeometry()
        return moved


def flat(geometry: QgsGeometry) -> QgsGeometry:
    """Without curves, Z or M."""
    if geometry.wkbType() in _FLAT_AND_STRAIGHT or geometry.isNull():
        return geometry
    shape = geometry.constGet().segmentize()
    shape.dropZValue()
    shape.dropMValue()
    return QgsGeometry(shape)


def from_wkb(wkb: bytes) -> QgsGeometry:
    geometry = QgsGeometry()
    geometry.fromWkb(wkb)
    return geometry


def to_wkb(geometry: QgsGeometry) -> bytes:
    return geometry.asWkb().data()


def shapes(geometries: Iterable[QgsGeometry]) -> Shapes:
    """From flat geometries."""
    return Shapes.from_wkb(map(to_wkb, geometries))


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
