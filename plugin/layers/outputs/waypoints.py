"""Points in the form that a GPS receiver or a field app reads: a name and a description, in degrees."""

from __future__ import annotations

from collections.abc import Iterable

from qgis.core import QgsCoordinateReferenceSystem, QgsCoordinateTransformContext, QgsGeometry, QgsWkbTypes

from ...core.errors import SecondOpinionError
from ..fields import fields
from ..geometry import Projector
from .tables import Table

GPS_FORMATS = (".gpx", ".kml")


def to_degrees(crs: QgsCoordinateReferenceSystem, context: QgsCoordinateTransformContext) -> Projector:
    return Projector(crs, QgsCoordinateReferenceSystem("EPSG:4326"), context, (None, (-180, 180)))


def waypoints_table(
    points: Iterable[tuple[QgsGeometry, str, str]],
    crs: QgsCoordinateReferenceSystem,
    ending: str,
    context: QgsCoordinateTransformContext,
) -> Table:
    """Each point comes with its name and description. `ending` is one of `GPS_FORMATS`."""
    if not crs.isValid():
        raise SecondOpinionError("The raster has no CRS, so its points have no place on a GPS. Save them as .gpkg.")
    project = to_degrees(crs, context)
    columns = fields({"name": str, "desc" if ending.lower() == ".gpx" else "Description": str})
    return Table(columns, QgsWkbTypes.Type.Point, project.target, [(project(point), texts) for point, *texts in points])
