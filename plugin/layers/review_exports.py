"""What a review hands on: the corrected labels, the log, and the places to check in the field."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransformContext,
    QgsGeometry,
    QgsWkbTypes,
)

from ..core.errors import SecondOpinionError
from ..review.decisions import Action, Decision
from .fields import fields, with_room
from .geometry import Projector, from_wkb
from .review_edits import Edits
from .review_file import Review
from .sources import FeatureSource
from .tables import Row, Table

_GPS_FORMATS = (".gpx", ".kml")  # they hold a name and a description, in degrees


def corrected_table(labels: FeatureSource, edits: Edits) -> Table:
    def rows() -> Iterator[Row]:
        for feature in edits.features:
            for shape, value in edits.pieces.get(feature.id(), [(feature.geometry(), feature[edits.column])]):
                yield QgsGeometry(shape), edits.attributes(feature, value)

    copied = with_room(labels.fields, edits.column, [edits.longest_name])
    return Table(fields({}, copied), QgsWkbTypes.multiType(labels.wkb_type), labels.crs, rows())


def log_table(review: Review) -> Table:
    """One point for each decision in force."""
    columns = {"step": int, "when": str, "who": str, "action": str, "old_class": str, "new_class": str, "note": str}
    columns |= {"pixels": int, "kind": str, "suggested": str, "confidence": float, "reason": str, "scene": str}
    rows = []
    for step, each in zip(review.steps, review.decisions):
        decided = [step, each.when, each.who, each.action.value, each.old]
        decided += [None if each.action is Action.EXCLUDE else each.outcome, each.note]
        rows.append(
            (_point(each), [*decided, each.pixels, each.kind, each.suggested, each.confidence, each.reason, each.scene])
        )
    return Table(fields(columns), QgsWkbTypes.Type.Point, QgsCoordinateReferenceSystem.fromWkt(review.crs), rows)


def unsure_table(
    unsure: Sequence[Decision], crs: QgsCoordinateReferenceSystem, ending: str, context: QgsCoordinateTransformContext
) -> Table:
    """`ending` is that of the file to be written."""
    to_degrees = Projector(crs, QgsCoordinateReferenceSystem("EPSG:4326"), context)
    names = [f"{number} {each.old}?" for number, each in enumerate(unsure, 1)]
    if ending.lower() in _GPS_FORMATS:
        if not crs.isValid():
            raise SecondOpinionError("The raster has no CRS, so its points have no place on a GPS. Save them as .gpkg.")
        text = "desc" if ending.lower() == ".gpx" else "Description"
        marks = [(to_degrees(_point(each)), [name, each.note or each.reason]) for name, each in zip(names, unsure)]
        return Table(fields({"name": str, text: str}), QgsWkbTypes.Type.Point, to_degrees.target, marks)
    rows = []
    for name, each in zip(names, unsure):
        degrees = to_degrees(_point(each)).asPoint()
        where = [round(degrees.y(), 6), round(degrees.x(), 6)] if crs.isValid() else [None, None]
        rows.append((_point(each), [name, each.old, each.suggested, each.note, each.reason, each.pixels, *where]))
    columns = {"name": str, "class": str, "suggested": str, "note": str, "reason": str, "pixels": int}
    return Table(fields(columns | {"latitude": float, "longitude": float}), QgsWkbTypes.Type.Point, crs, rows)


def _point(decision: Decision) -> QgsGeometry:
    return from_wkb(decision.ground).makeValid().pointOnSurface()
