"""Each class's colour, as the labels' own layer draws it."""

from __future__ import annotations

from collections.abc import Mapping

from qgis.core import (
    QgsExpressionContextUtils,
    QgsFeature,
    QgsMapLayer,
    QgsPalettedRasterRenderer,
    QgsRenderContext,
    QgsSimpleFillSymbolLayer,
    QgsSymbol,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QColor


def class_colours(layer: QgsMapLayer, examples: Mapping[str, QgsFeature]) -> dict[str, QColor]:
    """From one feature of each class. Empty where the style does not tell the classes apart."""
    found = _of_vector(layer, examples) if isinstance(layer, QgsVectorLayer) else _of_raster(layer, examples)
    opaque = {name: QColor(colour.rgb()) for name, colour in found.items()}
    return opaque if len({colour.rgb() for colour in opaque.values()}) > 1 else {}


def _of_vector(layer: QgsVectorLayer, examples: Mapping[str, QgsFeature]) -> dict[str, QColor]:
    if layer.renderer() is None:
        return {}
    renderer, context = layer.renderer().clone(), QgsRenderContext()
    context.expressionContext().appendScopes(QgsExpressionContextUtils.globalProjectLayerScopes(layer))
    renderer.startRender(context, layer.fields())
    colours = {}
    for name, feature in examples.items():
        context.expressionContext().setFeature(feature)
        for symbol in renderer.originalSymbolsForFeature(feature, context)[:1]:
            colours[name] = main_colour(symbol)
    renderer.stopRender(context)
    return colours


def main_colour(symbol: QgsSymbol) -> QColor:
    first = symbol.symbolLayer(0)
    if isinstance(first, QgsSimpleFillSymbolLayer) and (
        first.brushStyle() == Qt.BrushStyle.NoBrush or not first.color().alpha()
    ):
        return first.strokeColor()
    return symbol.color()


def _of_raster(layer: QgsMapLayer, examples: Mapping[str, QgsFeature]) -> dict[str, QColor]:
    renderer = layer.renderer()
    if not isinstance(renderer, QgsPalettedRasterRenderer):
        return {}
    by_code = {each.value: QColor(each.color) for each in renderer.classes()}
    return {name: by_code[feature["code"]] for name, feature in examples.items() if feature["code"] in by_code}
