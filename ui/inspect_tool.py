"""A map tool: a click inspects the pixel under it, and a drag still pans."""

from __future__ import annotations

from qgis.core import QgsPointXY
from qgis.gui import QgsMapCanvas, QgsMapMouseEvent, QgsMapTool
from qgis.PyQt.QtCore import QPoint, Qt, pyqtSignal
from qgis.PyQt.QtWidgets import QApplication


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
