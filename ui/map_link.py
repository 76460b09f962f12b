"""The walk's hold on the map: its tool and its view of the labels. A dock that is out of sight lets go of both."""

from __future__ import annotations

from qgis.core import QgsMapLayer
from qgis.gui import QgisInterface

from .commands import Commands
from .inspect_tool import InspectTool
from .keys import is_digitising
from .see_through import see_through


class MapLink:
    def __init__(self, iface: QgisInterface, labels: QgsMapLayer, commands: Commands) -> None:
        self._iface, self._canvas, self._labels, self._commands = iface, iface.mapCanvas(), labels, commands
        self._held = False
        self.tool = InspectTool(self._canvas)
        self.tool.setAction(commands.inspect)
        commands.inspect.triggered.connect(self._take_tool)
        commands.fills.triggered.connect(self.restyle)

    def hold(self, held: bool) -> None:
        self._held = held
        if held and not is_digitising(self._canvas):
            self._take_tool()
        elif not held and self._canvas.mapTool() is self.tool:
            self._canvas.unsetMapTool(self.tool)
            self._iface.actionPan().trigger()
        self.restyle()

    def restyle(self) -> None:
        see_through(self._canvas, self._labels, self._held and not self._commands.fills.isChecked())

    def _take_tool(self) -> None:
        self._canvas.setMapTool(self.tool)
        self._commands.inspect.setChecked(True)
