"""The review's own map tools: one to inspect a pixel, and one to draw the area that a decision applies to."""

from __future__ import annotations

from qgis.core import QgsGeometry, QgsPointXY
from qgis.gui import QgsMapCanvas, QgsMapMouseEvent, QgsMapTool, QgsRubberBand
from qgis.PyQt.QtCore import QPoint, Qt, pyqtSignal
from qgis.PyQt.QtGui import QColor, QKeyEvent
from qgis.PyQt.QtWidgets import QApplication

from ...plugin.layers.geometry import POLYGONS
from .highlight import OUTLINE


class InspectTool(QgsMapTool):
    clicked = pyqtSignal(QgsPointXY, bool)  # and whether it adds to the pixels already picked

    def __init__(self, canvas: QgsMapCanvas) -> None:
        super().__init__(canvas)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self._pressed: QPoint | None = None
        self._panning = False

    def canvasPressEvent(self, event: QgsMapMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._pressed = event.pos()

    def canvasMoveEvent(self, event: QgsMapMouseEvent) -> None:
        if self._pressed is not None:
            self._panning |= (event.pos() - self._pressed).manhattanLength() >= QApplication.startDragDistance()
            if self._panning:
                self.canvas().panAction(event)

    def canvasReleaseEvent(self, event: QgsMapMouseEvent) -> None:
        if self._panning:
            self.canvas().panActionEnd(event.pos())
        elif self._pressed is not None:
            adding = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier
            self.clicked.emit(event.mapPoint(), bool(event.modifiers() & adding))
        self._pressed, self._panning = None, False


class AreaTool(QgsMapTool):
    """Click the corners and finish with a right click, or drag round the area. It needs no editable layer."""

    drawn = pyqtSignal(QgsGeometry)  # in the map's CRS; empty if the user gave up

    def __init__(self, canvas: QgsMapCanvas) -> None:
        super().__init__(canvas)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self._corners: list[QgsPointXY] = []
        self._pressed: QPoint | None = None
        self._dragged = False
        self._band: QgsRubberBand | None = None

    def flags(self) -> QgsMapTool.Flags:
        return QgsMapTool.Flags(QgsMapTool.Flag.EditTool)  # so that no key decides in mid-drawing

    def activate(self) -> None:
        super().activate()
        self._corners, self._pressed, self._band = [], None, QgsRubberBand(self.canvas(), POLYGONS)
        self._band.setStrokeColor(OUTLINE)
        self._band.setFillColor(QColor(255, 230, 0, 40))
        self._band.setWidth(2)

    def deactivate(self) -> None:
        if self._band is not None:
            self.canvas().scene().removeItem(self._band)
        self._band = None
        super().deactivate()

    def canvasPressEvent(self, event: QgsMapMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._pressed, self._dragged = event.pos(), False
            self._corners.append(QgsPointXY(event.mapPoint()))

    def canvasMoveEvent(self, event: QgsMapMouseEvent) -> None:
        if self._pressed is not None:
            self._dragged |= (event.pos() - self._pressed).manhattanLength() >= 2 * QApplication.startDragDistance()
            self._corners += [QgsPointXY(event.mapPoint())] * self._dragged
        if self._band is not None and self._corners:
            self._band.setToGeometry(QgsGeometry.fromPolygonXY([[*self._corners, event.mapPoint()]]), None)

    def canvasReleaseEvent(self, event: QgsMapMouseEvent) -> None:
        self._pressed = None
        if self._dragged or event.button() == Qt.MouseButton.RightButton:
            self._finish(self._corners)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Escape):
            self._finish([] if event.key() == Qt.Key.Key_Escape else self._corners)

    def _finish(self, corners: list[QgsPointXY]) -> None:
        self._dragged = False
        self.drawn.emit(QgsGeometry.fromPolygonXY([corners]) if len(corners) > 2 else QgsGeometry())
