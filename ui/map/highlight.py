"""The suspect on the map: outlined with no fill, and brought into view on request."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from qgis.core import QgsGeometry, QgsProject, QgsRectangle
from qgis.gui import QgsMapCanvas, QgsRubberBand
from qgis.PyQt.QtCore import QObject, Qt
from qgis.PyQt.QtGui import QColor

from ...plugin.layers.geometry import POLYGONS, Projector
from ...plugin.review.assessment import Assessment
from ...plugin.review.cursor import PauseReason
from ..review.model import ReviewModel

OUTLINE, CASING = QColor("#ffe600"), QColor(0, 0, 0, 210)  # together they show on any image
_VERDICT_COLOURS = {  # of a label that was just drawn and holds no suspect
    Assessment.SUPPORTED.value: QColor("#2ee6d6"),
    Assessment.CANNOT_TELL.value: QColor("white"),
    Assessment.UNSCORED.value: QColor("white"),
}
_MIN_PIXELS = 50  # across the map
_SITE_PIXELS = 100  # unlabelled ground is recognised by its surroundings
_CONTEXT = 2.2


class Highlight(QObject):
    def __init__(self, canvas: QgsMapCanvas, model: ReviewModel) -> None:
        super().__init__(model)
        self._canvas, self._model, self._crs = canvas, model, model.session.locator.crs
        self._active = False
        self._scale = 0.0  # as the last move left it
        self._misfit = QgsGeometry()
        self._polygon = [self._band(CASING, 1), self._band(QColor("white"), 1, Qt.PenStyle.DashLine)]
        self.suspect = [self._band(CASING, 4), self._band(OUTLINE, 2)]
        for signal in (model.changed, model.commands.outline.toggled, canvas.destinationCrsChanged):
            signal.connect(self._follow)

    @property
    def to_map(self) -> Projector:
        crs = self._canvas.mapSettings().destinationCrs()
        return Projector(self._crs, crs, QgsProject.instance().transformContext())

    def set_active(self, active: bool) -> None:
        self._active = active
        self._follow()

    def show_misfit(self, geometry: QgsGeometry) -> None:
        self._misfit = geometry
        self._model.cursor.pause(PauseReason.MISFIT)
        self.bring_into_view()

    def bring_into_view(self) -> None:
        """With its surroundings. A neighbour of the last suspect leaves the map still, which is easier on the eye."""
        canvas, project, geometries = self._canvas, self.to_map, self._geometries()
        box = project(QgsGeometry.collectGeometry(geometries)).boundingBox()
        one = project(self._model.session.locator.geometry(np.zeros(1, int))).boundingBox()
        if not geometries or one.isEmpty():
            return
        width, height = (
            max(_CONTEXT * own, (_SITE_PIXELS if self._model.sites.current else _MIN_PIXELS) * minimum)
            for own, minimum in ((box.width(), one.width()), (box.height(), one.height()))
        )
        shown = canvas.extent()
        fit = max(width / shown.width(), height / shown.height()) if not shown.isEmpty() else 0
        if canvas.scale() == self._scale and 0.8 < fit < 1.25 and shown.scaled(0.5).contains(box):
            return
        canvas.setExtent(QgsRectangle.fromCenterAndSize(box.center(), width, height))
        canvas.refresh()
        self._scale = canvas.scale()

    def close(self) -> None:
        self._canvas.destinationCrsChanged.disconnect(self._follow)
        for band in (*self._polygon, *self.suspect):
            self._canvas.scene().removeItem(band)

    def _geometries(self) -> list[QgsGeometry]:
        return [self._misfit] if self._model.cursor.pause_reason is PauseReason.MISFIT else self._model.geometries()

    def _follow(self) -> None:
        model = self._model
        shown = self._active and not model.commands.outline.isChecked()
        in_part = shown and model.targets and not model.targets[-1].whole
        polygon = model.session.locator.polygon(model.targets[-1].rows[0]) if in_part else None
        drawn = model.drawn
        self.suspect[-1].setStrokeColor(_VERDICT_COLOURS.get(drawn.assessment, OUTLINE) if drawn else OUTLINE)
        self._draw(self.suspect, self._geometries() if shown else [])
        self._draw(self._polygon, [] if polygon is None else [polygon])

    def _draw(self, bands: Sequence[QgsRubberBand], geometries: Sequence[QgsGeometry]) -> None:
        shape = self.to_map(QgsGeometry.collectGeometry(list(geometries)))
        for band in bands:
            band.setToGeometry(shape, None)
            band.setVisible(not shape.isEmpty())

    def _band(self, colour: QColor, width: int, style: Qt.PenStyle = Qt.PenStyle.SolidLine) -> QgsRubberBand:
        band = QgsRubberBand(self._canvas, POLYGONS)
        band.setBrushStyle(Qt.BrushStyle.NoBrush)
        band.setStrokeColor(colour)
        band.setWidth(width)
        band.setIconSize(14)
        band.setLineStyle(style)
        return band
