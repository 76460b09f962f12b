"""Filled labels would hide the very pixels under review, so the map draws them as outlines meanwhile."""

from __future__ import annotations

from qgis.core import (
    QgsFillSymbol,
    QgsMapLayer,
    QgsMapLayerStyle,
    QgsReadWriteContext,
    QgsRenderContext,
    QgsSimpleLineSymbolLayer,
    QgsVectorLayer,
)
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtXml import QDomDocument

from ..plugin.layers.class_colours import main_colour

_LINE_WIDTH = 0.5  # millimetres
_CLASS_RASTER_OPACITY = "0.15"


def see_through(canvas: QgsMapCanvas, labels: QgsMapLayer, wanted: bool) -> None:
    """Only this canvas changes: the layer keeps its style, and so does a project that is saved meanwhile."""
    before = canvas.layerStyleOverrides()
    overrides = {key: style for key, style in before.items() if key != labels.id()}
    if wanted and (style := _open_style(labels)):
        overrides[labels.id()] = style
    if overrides != before:
        canvas.setLayerStyleOverrides(overrides)
        canvas.refresh()


def _open_style(labels: QgsMapLayer) -> str:
    """Empty where the layer hides nothing."""
    if labels.renderer() is None:
        return ""
    style, document = QgsMapLayerStyle(), QDomDocument()
    style.readFromLayer(labels)
    document.setContent(style.xmlData())
    if not isinstance(labels, QgsVectorLayer):
        document.elementsByTagName("rasterrenderer").at(0).toElement().setAttribute("opacity", _CLASS_RASTER_OPACITY)
        return document.toString()
    renderer = labels.renderer().clone()
    fills = [symbol for symbol in renderer.symbols(QgsRenderContext()) if isinstance(symbol, QgsFillSymbol)]
    for symbol in fills:
        symbol.appendSymbolLayer(QgsSimpleLineSymbolLayer(QColor(main_colour(symbol).rgb()), _LINE_WIDTH))
        while symbol.symbolLayerCount() > 1:
            symbol.deleteSymbolLayer(0)
    root = document.documentElement()
    root.replaceChild(renderer.save(document, QgsReadWriteContext()), root.firstChildElement("renderer-v2"))
    return document.toString() if fills else ""
