"""An output's style: saved beside its file, and applied when Processing loads it."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsMapLayer,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
)

Style = Callable[[Any], None]


def style_on_loading(context: QgsProcessingContext, destination: str, style: Style) -> None:
    if context.willLoadLayerOnCompletion(destination):
        _STYLERS.append(_Styler(style))
        context.layerToLoadOnCompletionDetails(destination).setPostProcessor(_STYLERS[-1])


def save_style(layer: QgsMapLayer, style: Style, file: Path | None) -> None:
    """Beside the file, so that it also opens styled by hand. Processing itself ignores it."""
    if file and layer.isValid():
        style(layer)
        layer.saveNamedStyle(str(file))


class _Styler(QgsProcessingLayerPostProcessorInterface):
    def __init__(self, style: Style) -> None:
        super().__init__()
        self._style = style

    def postProcessLayer(self, layer: QgsMapLayer, context: QgsProcessingContext, _: QgsProcessingFeedback) -> None:
        self._style(layer)


_STYLERS: list[_Styler] = []  # QGIS skips a post-processor that only the algorithm keeps alive
