"""Geometries made ready for a raster: flat, straight-edged and in its CRS."""

from __future__ import annotations

from collections.abc import Iterable

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsCoordinateTransformContext,
    QgsCsException,
    QgsGeometry,
    QgsWkbTypes,
)

from ..data.shapes import Shapes

POLYGONS = QgsWkbTypes.GeometryType.PolygonGeometry
_FLAT_AND_STRAIGHT = {
    getattr(QgsWkbTypes.Type, multi + kind) for multi in ("", "Multi") for kind in ("Point", "LineString", "Polygon")
}


class Projector:
    """Carries geometries from one CRS to another. Where either is missing, coordinates are taken as they are."""

    def __init__(
        self,
        source: QgsCoordinateReferenceSystem | str,
        target: QgsCoordinateReferenceSystem | str,
        context: QgsCoordinateTransformContext,
    ) -> None:
        """A CRS may be given as WKT."""
        self.source, self.target = (
            QgsCoordinateReferenceSystem.fromWkt(crs) if isinstance(crs, str) else crs for crs in (source, target)
        )
        self._context = context
        transform = QgsCoordinateTransform(self.source, self.target, context)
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
