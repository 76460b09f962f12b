"""What a review hands on: the corrected labels, the log, and the places to check in the field."""

from __future__ import annotations

from collections.abc import Sequence

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransformContext,
    QgsGeometry,
    QgsWkbTypes,
)

from ...review.decisions import Action, Decision, Fit
from ..editing.apply_review import MatchedReview
from ..editing.label_table import LabelTable
from ..fields import fields, with_room
from ..geometry import from_wkb
from ..outputs.tables import Table
from ..outputs.waypoints import GPS_FORMATS, to_degrees, waypoints_table

FIT_TEXTS = {
    Fit.FITS: "in force",
    Fit.PRESENT: "already in the labels",
    Fit.STALE: "not applied: its label has changed",
    Fit.IRREVERSIBLE: "not taken back: its label has changed",
}


def corrected_table(corrected: LabelTable) -> Table:
    source = corrected.source
    copied = with_room(source.fields, corrected.column, set(corrected.labels.names))
    rows = ((feature.geometry(), feature.attributes()) for feature in corrected.features)
    return Table(fields({}, copied), QgsWkbTypes.multiType(source.wkb_type), source.crs, rows)


def log_table(matched: MatchedReview) -> Table:
    """One point for each decision in force, and for each that could not be taken back."""
    columns = {
        "step": int,
        "when": str,
        "who": str,
        "feature": str,
        "action": str,
        "old_class": str,
        "new_class": str,
        "note": str,
    }
    columns |= {"pixels": int, "kind": str, "suggested": str, "confidence": float, "reason": str, "scene": str}
    rows = []
    for each in matched.decisions + [each for each in matched.misfits if each.fit is Fit.IRREVERSIBLE]:
        decided = [each.step, each.when, each.who, each.feature_name, each.action.value, each.old]
        decided += [None if each.action is Action.EXCLUDE else each.outcome, each.note]
        shown = [each.pixels, each.kind, each.suggested, each.confidence, each.reason, each.scene]
        rows.append((_point(each), [*decided, *shown, FIT_TEXTS[each.fit]]))
    crs = QgsCoordinateReferenceSystem.fromWkt(matched.review.crs)
    return Table(fields(columns | {"state": str}), QgsWkbTypes.Type.Point, crs, rows)


def unsure_table(
    unsure: Sequence[Decision], crs: QgsCoordinateReferenceSystem, ending: str, context: QgsCoordinateTransformContext
) -> Table:
    """`ending` is that of the file to be written."""
    names = [f"{each.feature_name or number} {each.old}?" for number, each in enumerate(unsure, 1)]
    if ending.lower() in GPS_FORMATS:
        return waypoints_table(zip(map(_point, unsure), names, map(_description, unsure)), crs, ending, context)
    rows, project = [], to_degrees(crs, context)
    for name, each in zip(names, unsure):
        degrees = project(_point(each)).asPoint()
        where = [round(degrees.y(), 6), round(degrees.x(), 6)] if crs.isValid() else [None, None]
        rows.append(
            (
                _point(each),
                [name, each.old, each.suggested, each.note, each.reason, each.pixels, *where, each.who, each.when],
            )
        )
    columns = {"name": str, "class": str, "suggested": str, "note": str, "reason": str, "pixels": int}
    columns |= {"latitude": float, "longitude": float, "who": str, "when": str}
    return Table(fields(columns), QgsWkbTypes.Type.Point, crs, rows)


def _description(decision: Decision) -> str:
    signed = ", ".join(filter(None, (decision.who, decision.when[:10])))
    return (decision.note or decision.reason) + f" ({signed})" * bool(signed)


def _point(decision: Decision) -> QgsGeometry:
    return from_wkb(decision.geometry).makeValid().pointOnSurface()
