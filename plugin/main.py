"""What QGIS calls: load and unload."""

from __future__ import annotations

from typing import TYPE_CHECKING

from qgis.core import QgsApplication

from .processing.provider import Provider

if TYPE_CHECKING:
    from qgis.gui import QgisInterface


class SecondOpinion:
    def __init__(self, iface: QgisInterface | None) -> None:
        self._iface = iface
        self._provider: Provider | None = None

    def initProcessing(self) -> None:
        if self._provider is None:
            self._provider = Provider()
            QgsApplication.processingRegistry().addProvider(self._provider)

    def initGui(self) -> None:
        self.initProcessing()

    def unload(self) -> None:
        if self._provider is not None:
            QgsApplication.processingRegistry().removeProvider(self._provider)
            self._provider = None
