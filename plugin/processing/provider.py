from __future__ import annotations

from typing import Any

import qgis.core
from qgis.core import QgsApplication, QgsProcessingModelAlgorithm, QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from .algorithm import ICON, RESOURCES
from .algorithms.accuracy import Accuracy
from .algorithms.check import Check
from .algorithms.classify import Classify
from .algorithms.clean import Clean
from .algorithms.evaluate import Evaluate
from .algorithms.importlabels import ImportLabels
from .algorithms.pwem import Pwem
from .algorithms.requery import Requery
from .algorithms.sample import Sample
from .algorithms.selectbands import SelectBands
from .algorithms.split import Split
from .algorithms.suggest import Suggest
from .algorithms.testdetectors import CompareDetectors

ALGORITHMS = (
    Check,
    Pwem,
    Requery,
    Suggest,
    Clean,
    Classify,
    Accuracy,
    Evaluate,
    CompareDetectors,
    Split,
    SelectBands,
    ImportLabels,
    Sample,
)


class Provider(QgsProcessingProvider):
    def load(self) -> bool:
        # A model finds its steps through the registry, which lists this provider only after it has loaded.
        QgsApplication.processingRegistry().providerAdded.connect(self._on_added)
        return super().load()

    def loadAlgorithms(self) -> None:
        for algorithm in ALGORITHMS:
            self.addAlgorithm(algorithm())
        if QgsApplication.processingRegistry().providerById(self.id()) is self:
            self._add_models()

    def _on_added(self, name: str) -> None:
        if name == self.id():
            QgsApplication.processingRegistry().providerAdded.disconnect(self._on_added)
            self._add_models()
            self.algorithmsLoaded.emit()

    def _add_models(self) -> None:
        for file in sorted((RESOURCES / "models").glob("*.model3")):
            model = QgsProcessingModelAlgorithm()
            model.fromFile(str(file))
            self.addAlgorithm(model)

    def id(self) -> str:
        return "secondopinion"

    def name(self) -> str:
        return "Second Opinion"

    def icon(self) -> QIcon:
        return QIcon(ICON)

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        return ["tif", "tiff"]

    def supportedOutputRasterLayerFormatAndExtensions(self) -> list[Any]:
        """QGIS 4 asks this instead. Its first releases take plain pairs."""
        pair = getattr(qgis.core, "QgsProcessingFormatExtensionPair", lambda *both: both)
        return [pair("GTiff", ending) for ending in self.supportedOutputRasterLayerExtensions()]
