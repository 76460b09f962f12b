"""How class maps and their probabilities look."""

from __future__ import annotations

from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsContrastEnhancement,
    QgsPalettedRasterRenderer,
    QgsRasterLayer,
    QgsSingleBandGrayRenderer,
    QgsVectorLayer,
)
from qgis.PyQt.QtGui import QColor

from ..core.class_names import class_name
from ..data.class_map import Legend
from .fields import plain


def label_colours(layer: QgsVectorLayer | None, class_field: str) -> dict[str, str]:
    """The colours in which the labels are drawn, where they are categorised by class."""
    renderer = None if layer is None else layer.renderer()
    if not isinstance(renderer, QgsCategorizedSymbolRenderer) or renderer.classAttribute().strip('"') != class_field:
        return {}
    colours = {}
    for category in renderer.categories():
        if (symbol := category.symbol()) is not None and symbol.symbolLayerCount():
            top = symbol.symbolLayer(0)
            hollow = top.properties().get("style") == "no"
            colours[class_name(plain(category.value()))] = (top.strokeColor() if hollow else symbol.color()).name()
    return colours


def style_class_map(legend: Legend, layer: QgsRasterLayer) -> None:
    entry = QgsPalettedRasterRenderer.Class
    classes = [entry(code, QColor(legend.colours[name]), name) for name, code in legend.codes.items()]
    layer.setRenderer(QgsPalettedRasterRenderer(layer.dataProvider(), 1, classes))


def style_share(layer: QgsRasterLayer) -> None:
    """The first band, from black at 0 to white at 1."""
    stretch = QgsContrastEnhancement(layer.dataProvider().dataType(1))
    stretch.setContrastEnhancementAlgorithm(QgsContrastEnhancement.ContrastEnhancementAlgorithm.StretchToMinimumMaximum)
    stretch.setMinimumValue(0)
    stretch.setMaximumValue(1)
    renderer = QgsSingleBandGrayRenderer(layer.dataProvider(), 1)
    renderer.setContrastEnhancement(stretch)
    layer.setRenderer(renderer)
