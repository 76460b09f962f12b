"""One run of an algorithm: its parameters' values, its progress and its outputs."""

from __future__ import annotations

from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from qgis.core import (
    QgsMapLayer,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsRasterLayer,
)

from ..core.errors import SecondOpinionError
from ..core.progress import SILENT, Progress
from ..data.source import RasterSource
from ..layers.rasters import raster_source
from ..layers.sources import FeatureSource

if TYPE_CHECKING:
    from .outputs import Outputs

Choice = TypeVar("Choice", bound=Enum)
_SCP_ENDINGS = (".scpx", ".scp")


class Call:
    outputs: Outputs

    def __init__(
        self,
        algorithm: QgsProcessingAlgorithm,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback | None = None,
    ) -> None:
        self.algorithm, self.parameters, self.context = algorithm, parameters, context
        self.progress = SILENT if feedback is None else _progress_of(feedback)

    def given(self, name: str) -> bool:
        return self.algorithm.parameterDefinition(name) is not None and self.parameters.get(name) not in (None, "", [])

    def integer(self, name: str) -> int:
        return self.algorithm.parameterAsInt(self.parameters, name, self.context)

    def number(self, name: str) -> float:
        return self.algorithm.parameterAsDouble(self.parameters, name, self.context)

    def flag(self, name: str) -> bool:
        if str(self.parameters.get(name)).lower() in ("no", "off"):  # QGIS would read these as true
            return False
        return self.algorithm.parameterAsBoolean(self.parameters, name, self.context)

    def text(self, name: str) -> str:
        return self.algorithm.parameterAsString(self.parameters, name, self.context)

    def choice(self, name: str, among: type[Choice]) -> Choice:
        return among(self.algorithm.parameterAsEnumString(self.parameters, name, self.context))

    def layer(self, name: str) -> QgsMapLayer:
        return self._loaded(name, self.algorithm.parameterAsLayer(self.parameters, name, self.context))

    def raster(self, name: str) -> RasterSource:
        layer = self.algorithm.parameterAsRasterLayer(self.parameters, name, self.context)
        return raster_source(self._loaded(name, layer))

    def rasters(self, name: str) -> list[RasterSource]:
        if not self.given(name):
            return []
        layers = self.algorithm.parameterAsLayerList(self.parameters, name, self.context)
        asked = self.parameters[name]
        # QGIS leaves out of the list, in silence, what it cannot open.
        whole = len(layers) >= (len(asked) if isinstance(asked, list) else 1)
        self._loaded(name, whole and all(isinstance(layer, QgsRasterLayer) for layer in layers))
        return [raster_source(layer) for layer in layers]

    def labels(self, name: str = "LABELS") -> FeatureSource:
        """A vector layer, a raster of class codes or an SCP training file."""
        if not self.has_label_file(name):
            source = self.algorithm.parameterAsSource(self.parameters, name, self.context)
            return FeatureSource.of_parameter(self._loaded(name, source))
        from ..layers.label_files import class_raster, scp_training

        if self._is_scp(name):
            return scp_training(self.text(name))
        return class_raster(raster_source(self.layer(name)), self.progress.part(0, 0))

    def has_label_file(self, name: str = "LABELS") -> bool:
        algorithm, arguments = self.algorithm, (self.parameters, name, self.context)
        return self._is_scp(name) or (
            algorithm.parameterAsVectorLayer(*arguments) is None
            and algorithm.parameterAsRasterLayer(*arguments) is not None
        )

    def cannot_open(self, name: str) -> str:
        return (
            f"Cannot open {name} ({self.parameters.get(name)}). The file may be missing, cut short or of another kind: "
            "copy or export it again. For ENVI, give the data file and not the .hdr. For NetCDF, give one variable."
        )

    def _is_scp(self, name: str) -> bool:
        value = self.parameters.get(name)
        return isinstance(value, str) and Path(value).suffix.lower() in _SCP_ENDINGS

    def _loaded(self, name: str, found: Any) -> Any:
        if found is None or found is False:
            raise SecondOpinionError(self.cannot_open(name))
        return found


def _progress_of(feedback: QgsProcessingFeedback) -> Progress:
    def show(done: float) -> None:
        feedback.setProgress(100 * done)

    return Progress(show, feedback.isCanceled, feedback.pushInfo, feedback.pushWarning)
