"""Geometries made ready for a raster (flat, straight-edged and in its CRS), and sets of pixels as polygons.

On some maps the x axis repeats, as longitudes do every 360 degrees. A `turn` is that period in the map's units, and 0
on a map that has none.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsCoordinateTransformContext,
    QgsCsException,
    QgsGeometry,
    QgsGeometryCollection,
    QgsRectangle,
    QgsWkbTypes,
)
from qgis.PyQt.QtGui import QTransform

from ..core.samples import place
from ..data.grid import Grid
from ..data.rasterise import Shapes
from ..data.vectorise import PixelSet, multipolygon, trace

POLYGONS = QgsWkbTypes.GeometryType.PolygonGeometry
_FLAT_AND_STRAIGHT = {
    getattr(QgsWkbTypes.Type, multi + kind) for multi in ("", "Multi") for kind in ("Point", "LineString", "Polygon")
}
Span = tuple[float, float]  # west and east

_CYLINDRICAL = ("merc", "webmerc", "eqc", "cea")  # PROJ's names
_WIDEST_GUESS = 20 / 360  # of a turn; a wider shape may really be meant to go the long way round
_ROUNDING = 1e-9  # of a turn


class Projector:
    """Carries geometries from one CRS to another. Where either is missing, coordinates are taken as they are.

    One place has several longitudes, such as -170 and 190. Use `onto` to meet a raster's, and `near` to go back:

        to_grid = Projector.onto(labels_crs, grid, context)
        piece = to_grid.reversed()(cut(to_grid(label)), near=label)
    """

    def __init__(
        self,
        source: QgsCoordinateReferenceSystem | str,
        target: QgsCoordinateReferenceSystem | str,
        context: QgsCoordinateTransformContext,
        spans: tuple[Span | None, Span | None] = (None, None),
    ) -> None:
        """A CRS may be given as WKT. `spans` are the west and east of the raster, if any, on either side."""
        self.source, self.target = (
            QgsCoordinateReferenceSystem.fromWkt(crs) if isinstance(crs, str) else crs for crs in (source, target)
        )
        self._context, self._spans = context, spans
        transform = QgsCoordinateTransform(self.source, self.target, context)
        self._transform = transform if transform.isValid() and not transform.isShortCircuited() else None
        self._source_turn, self._target_turn = full_turn(self.source), full_turn(self.target)

    @classmethod
    def onto(
        cls, source: QgsCoordinateReferenceSystem | str, grid: Grid, context: QgsCoordinateTransformContext
    ) -> Projector:
        """To a grid's CRS, at the longitudes that the grid uses."""
        west, _, east, _ = grid.extent
        return cls(source, grid.crs, context, (None, (west, east)))

    def reversed(self) -> Projector:
        return Projector(self.target, self.source, self._context, self._spans[::-1])

    def __call__(self, geometry: QgsGeometry, near: QgsGeometry | None = None) -> QgsGeometry:
        """Empty where it lies outside what the target CRS can show. It takes the longitudes of `near`, if given."""
        moved = unbroken(geometry, self._source_turn)
        if self._transform is not None:
            moved = QgsGeometry(moved)
            try:
                moved.transform(self._transform)
            except QgsCsException:
                return QgsGeometry()
            moved = unbroken(moved, self._target_turn, surely=not self._source_turn)
        if not self._target_turn:
            return moved
        if near is not None:
            return beside(moved, near, self._target_turn)
        return moved if self._spans[1] is None else within(moved, self._spans[1], self._target_turn)


def flat(geometry: QgsGeometry) -> QgsGeometry:
    """Without curves, Z or M."""
    if geometry.wkbType() in _FLAT_AND_STRAIGHT or geometry.isNull():
        return geometry
    shape = geometry.constGet().segmentize()
    shape.dropZValue()
    shape.dropMValue()
    return QgsGeometry(shape)


def single_parts(geometry: QgsGeometry) -> list[QgsGeometry]:
    """Its single polygons, lines and points, however deep in collections they lie."""
    if not geometry.isMultipart():
        return [] if geometry.isEmpty() else [geometry]
    return [single for part in geometry.asGeometryCollection() for single in single_parts(part)]


def assembled(parts: Sequence[QgsGeometry], wkb_type: int) -> QgsGeometry:
    """Single parts as one geometry of that type, or of its multipart kind if need be."""
    kind = QgsWkbTypes.Type(wkb_type)
    alike = {QgsWkbTypes.geometryType(kind)} == {part.type() for part in parts}
    if alike:  # with the Z, M and curves of the type, or its layer would refuse it
        single = QgsWkbTypes.singleType(kind)
        parts = [part if part.wkbType() == single else part.coerceToType(single)[0] for part in parts]
    if len(parts) == 1 and not QgsWkbTypes.isMultiType(kind):
        return QgsGeometry(parts[0])
    if alike:
        return QgsGeometry.collectGeometry(list(parts))
    collection = QgsGeometryCollection()
    for part in parts:
        collection.addGeometry(part.constGet().clone())
    return QgsGeometry(collection)


def from_wkb(wkb: bytes) -> QgsGeometry:
    geometry = QgsGeometry()
    geometry.fromWkb(wkb)
    return geometry


def to_wkb(geometry: QgsGeometry) -> bytes:
    return geometry.asWkb().data()


def shapes(geometries: Iterable[QgsGeometry]) -> Shapes:
    """From flat geometries."""
    return Shapes.from_wkb(map(to_wkb, geometries))


def outline(grid: Grid, row: np.ndarray, col: np.ndarray) -> QgsGeometry:
    """The pixels as a multipolygon in the grid's CRS."""
    if len(row) == 1:
        shape = QgsGeometry.fromRect(QgsRectangle(int(col[0]), int(row[0]), int(col[0]) + 1, int(row[0]) + 1))
    else:
        shape = from_wkb(multipolygon(trace(PixelSet.of(np.unique(place(row, col)))).polygons))
    return from_pixels(grid, shape)


def from_pixels(grid: Grid, shape: QgsGeometry) -> QgsGeometry:
    """A shape in columns and rows, as a multipart one in the grid's CRS."""
    west, a, b, north, c, d = grid.transform
    shape.transform(QTransform(a, c, b, d, west, north))
    shape.convertToMultiType()
    return shape


def full_turn(crs: QgsCoordinateReferenceSystem) -> float:
    if crs.isGeographic():
        return 360.0
    if crs.projectionAcronym() not in _CYLINDRICAL:
        return 0.0
    degrees = QgsCoordinateReferenceSystem(crs.geographicCrsAuthId())
    transform = QgsCoordinateTransform(degrees, crs, QgsCoordinateTransformContext())
    try:
        west, middle, east = (transform.transform(longitude, 0).x() for longitude in (0, 1, 2))
    except QgsCsException:
        return 0.0
    return 360 * min(abs(middle - west), abs(east - middle)) if degrees.isValid() else 0.0  # one may cross the edge


def unbroken(geometry: QgsGeometry, turn: float, surely: bool = False) -> QgsGeometry:
    """In one piece, where the antimeridian has stretched it across the map, or cut it in two as in GeoJSON.

    `surely` is for one that comes from a map on which it was whole, and so may be wide.
    """
    if not turn or not turn / 2 < geometry.boundingBox().width() < 2 * turn:
        return geometry
    parts = [_the_short_way(part, turn, turn * (0.5 if surely else _WIDEST_GUESS)) for part in single_parts(geometry)]
    box = geometry.boundingBox()
    if abs(box.width() - turn) < _ROUNDING * turn and geometry.type() == QgsWkbTypes.GeometryType.PolygonGeometry:
        west = [part for part in parts if _span(part)[0] == box.xMinimum()]
        east = [part for part in parts if _span(part)[1] == box.xMaximum()]
        halves = {id(part) for part in west + east}
        if west and east and len(halves) == len(west + east):
            joined = QgsGeometry.unaryUnion([*east, *(_shifted(part, turn) for part in west)])
            parts = (
                parts if joined.isEmpty() else [part for part in parts if id(part) not in halves] + single_parts(joined)
            )
    return _like(geometry, parts)


def within(geometry: QgsGeometry, span: Span, turn: float) -> QgsGeometry:
    """Each part at the longitudes of a raster. One that lies on both ends of a world map is cut at its edge."""
    middle, (west, east) = sum(span) / 2, _span(geometry)
    if geometry.isEmpty() or middle - turn / 2 <= west <= east <= middle + turn / 2:
        return geometry
    parts = []
    for part in single_parts(geometry):
        shifts = _shifts(part, span, turn)
        met = [shift for shift in shifts if _gap(_span(part), shift, span) < 0]
        if len(met) < 2:
            parts.append(_shifted(part, shifts[0]))
            continue
        box = part.boundingBox().buffered(1)
        world = QgsGeometry.fromRect(QgsRectangle(middle - turn / 2, box.yMinimum(), middle + turn / 2, box.yMaximum()))
        cut = (each for shift in met for each in single_parts(_shifted(part, shift).makeValid().intersection(world)))
        parts += [each for each in cut if each.type() == part.type()]
    return _like(geometry, parts)


def beside(geometry: QgsGeometry, other: QgsGeometry, turn: float) -> QgsGeometry:
    """Each part at the longitudes of the nearest part of `other`."""
    (west, east), (other_west, other_east) = _span(geometry), _span(other)
    if geometry.isEmpty() or other.isEmpty() or max(east, other_east) - min(west, other_west) <= turn / 2:
        return geometry
    spans = [_span(part) for part in single_parts(other)]

    def nearest(part: QgsGeometry) -> float:
        return min((0, turn, -turn), key=lambda shift: min(_gap(_span(part), shift, span) for span in spans))

    return _like(geometry, [_shifted(part, nearest(part)) for part in single_parts(geometry)])


def _the_short_way(part: QgsGeometry, turn: float, widest: float) -> QgsGeometry:
    west, east = _span(part)
    if east - west <= turn / 2:
        return part
    vertices = [vertex.clone() for vertex in part.vertices()]
    xs = [vertex.x() + turn * (vertex.x() < east - turn / 2) for vertex in vertices]
    if not _ROUNDING * turn < max(xs) - min(xs) < widest:
        return part
    joined = QgsGeometry(part)
    for index, (vertex, x) in enumerate(zip(vertices, xs)):
        vertex.setX(x)
        joined.moveVertex(vertex, index)
    return joined


def _shifts(part: QgsGeometry, span: Span, turn: float) -> list[float]:
    """The one that brings it best on to the span comes first."""
    return sorted((0, turn, -turn), key=lambda shift: _gap(_span(part), shift, span))


def _gap(own: Span, shift: float, other: Span) -> float:
    """Negative where they overlap."""
    return max(own[0] + shift - other[1], other[0] - own[1] - shift)


def _span(geometry: QgsGeometry) -> Span:
    box = geometry.boundingBox()
    return box.xMinimum(), box.xMaximum()


def _shifted(geometry: QgsGeometry, shift: float) -> QgsGeometry:
    moved = QgsGeometry(geometry)
    moved.translate(shift, 0)
    return moved


def _like(original: QgsGeometry, parts: Sequence[QgsGeometry]) -> QgsGeometry:
    if len(parts) == 1 and not original.isMultipart():
        return parts[0]
    if not original.isMultipart():
        return QgsGeometry.collectGeometry(parts)
    collection = original.constGet().createEmptyWithSameType()
    for part in parts:
        collection.addGeometry(part.constGet().clone())
    return QgsGeometry(collection)
