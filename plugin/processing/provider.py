from __future__ import annotations

from qgis.core import QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from .base import ICON
from .check import Check
from .classify import Classify
from .clean import Clean
from .detector_trial import DetectorTrial
from .evaluate import Evaluate
from .import_labels import ImportLabels
from .pwem import Pwem
from .requery import Requery
from .sample import Sample
from .select_bands import SelectBands
from .split import Split

ALGORITHMS = (Check, Pwem, Requery, Clean, Classify, Evaluate, DetectorTrial, Split, SelectBands, ImportLabels, Sample)


class Provider(QgsProcessingProvider):
    def loadAlgorithms(self) -> None:
        for algorithm in ALGORITHMS:
            self.addAlgorithm(algorithm())

    def id(self) -> str:
        return "secondopinion"

    def name(self) -> str:
        return "Second Opinion"

    def icon(self) -> QIcon:
        return QIcon(ICON)

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        return ["tif", "tiff"]
