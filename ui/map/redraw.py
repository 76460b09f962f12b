"""One gesture with QGIS's own digitising tools, so that snapping and tracing work as they always do."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from qgis.core import QgsGeometry, QgsProject, QgsVectorLayer, QgsWkbTypes
from qgis.gui import QgisInterface, QgsMapTool, QgsMapToolCapture, QgsMapToolDigitizeFeature
from qgis.PyQt.QtCore import QEvent, QObject, Qt, QTimer, pyqtSignal
from qgis.PyQt.QtWidgets import QAction

from ...plugin.core.errors import EXPECTED_ERRORS, SecondOpinionError, message_of
from ...plugin.layers.editing.edit_buffer import start_editing
from ...plugin.layers.geometry import single_parts

_MODES = {
    QgsWkbTypes.GeometryType.PointGeometry: QgsMapToolCapture.CaptureMode.CapturePoint,
    QgsWkbTypes.GeometryType.LineGeometry: QgsMapToolCapture.CaptureMode.CaptureLine,
    QgsWkbTypes.GeometryType.PolygonGeometry: QgsMapToolCapture.CaptureMode.CapturePolygon,
}


class Redraw(QObject):
    ended = pyqtSignal(bool)  # whether the map is free again, or the user has chosen another tool
    failed = pyqtSignal(str)

    def __init__(self, iface: QgisInterface, layer: QgsVectorLayer, parent: QObject) -> None:
        super().__init__(parent)
        self._iface, self._canvas, self._layer = iface, iface.mapCanvas(), layer
        self.tool: QgsMapTool | None = None
        self._clean_up: Callable[[], None] = lambda: None
        start_editing(layer)
        iface.setActiveLayer(layer)

    def replace(self, kind: QgsWkbTypes.GeometryType, drawn: Callable[[QgsGeometry], None]) -> None:
        """`drawn` gets the new geometry, in the layer's CRS."""
        project, tool = (
            QgsProject.instance(),
            QgsMapToolDigitizeFeature(self._canvas, self._iface.cadDockWidget(), _MODES[kind]),
        )
        # Or the old outline would be cut out of the new one.
        overlaps = project.avoidIntersectionsMode()
        project.setAvoidIntersectionsMode(QgsProject.AvoidIntersectionsMode.AllowIntersections)

        def clean_up() -> None:
            project.setAvoidIntersectionsMode(overlaps)
            tool.deleteLater()

        self._clean_up = clean_up
        tool.digitizingCompleted.connect(lambda new: self._finish(partial(drawn, single_parts(new.geometry())[0])))
        self._canvas.setMapTool(tool)
        self._begin()

    def reshape(self, fid: int, reshaped: Callable[[], None]) -> None:
        layer, action = self._layer, self._iface.mainWindow().findChild(QAction, "mActionReshapeFeatures")
        if action is None or not action.isEnabled():
            raise SecondOpinionError("QGIS cannot reshape this label. Press E to draw it anew.")
        selection = layer.selectedFeatureIds()

        def finish() -> None:
            self._finish(reshaped)

        def clean_up() -> None:
            layer.editCommandEnded.disconnect(finish)
            layer.selectByIds(selection)

        self._clean_up = clean_up
        layer.selectByIds([fid])  # the tool then leaves the neighbours alone
        layer.editCommandEnded.connect(finish)
        action.trigger()
        self._begin()

    def end(self, map_is_free: bool = True) -> None:
        if self.tool is None:
            return
        tool, self.tool = self.tool, None
        self._canvas.removeEventFilter(self)
        self._canvas.mapToolSet.disconnect(self._tool_changed)
        self._layer.editingStopped.disconnect(self.end)
        if map_is_free:
            self._canvas.unsetMapTool(tool)
        self._clean_up()
        self.ended.emit(map_is_free)

    def eventFilter(self, _: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.KeyPress and event.key() == Qt.Key.Key_Escape:
            QTimer.singleShot(0, self.end)  # after the tool has dropped its own sketch
        return False

    def _begin(self) -> None:
        self.tool = self._canvas.mapTool()
        self._canvas.installEventFilter(self)
        self._canvas.mapToolSet.connect(self._tool_changed)
        self._layer.editingStopped.connect(self.end)
        self._canvas.setFocus()

    def _tool_changed(self) -> None:
        self.end(map_is_free=False)

    def _finish(self, act: Callable[[], None]) -> None:
        """Once the tool has returned from the click."""

        def finish() -> None:
            if self.tool is not None:
                self.end()
                try:
                    act()
                except EXPECTED_ERRORS as error:
                    self.failed.emit(message_of(error))

        QTimer.singleShot(0, finish)
