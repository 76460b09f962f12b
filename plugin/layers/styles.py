"""How the outputs look. The ramp runs from red through yellow to blue, and is safe for colour-blind readers."""

from __future__ import annotations

from qgis.core import (
    QgsColorRampShader,
    QgsFillSymbol,
    QgsGraduatedSymbolRenderer,
    QgsPalLayerSettings,
    QgsRasterLayer,
    QgsRasterShader,
    QgsRendererRange,
    QgsSimpleLineSymbolLayer,
    QgsSingleBandPseudoColorRenderer,
    QgsSingleSymbolRenderer,
    QgsSymbol,
    QgsTextBufferSettings,
    QgsTextFormat,
    QgsVectorLayer,
    QgsVectorLayerSimpleLabeling,
)
from qgis.PyQt.QtGui import QColor

_RAMP = ("#a50026", "#f46d43", "#fee090", "#74add1", "#313695")  # from ColorBrewer's RdYlBu
_LABELLED_RANKS = 25


def style_confidence(layer: QgsRasterLayer) -> None:
    steps = [index / (len(_RAMP) - 1) for index in range(len(_RAMP))]
    words = {0.0: " (likely wrong)", 1.0: " (likely right)"}
    ramp = QgsColorRampShader(0, 1)
    ramp.setColorRampType(QgsColorRampShader.Type.Interpolated)
    ramp.setColorRampItemList(
        [
            QgsColorRampShader.ColorRampItem(step, QColor(colour), f"{step:g}{words.get(step, '')}")
            for step, colour in zip(steps, _RAMP)
        ]
    )
    ramp.setSourceColorRamp(ramp.createColorRamp())
    shader = QgsRasterShader(0, 1)
    shader.setRasterShaderFunction(ramp)
    renderer = QgsSingleBandPseudoColorRenderer(layer.dataProvider(), 1)
    renderer.setClassificationMin(0)
    renderer.setClassificationMax(1)
    renderer.setShader(shader)
    layer.setRenderer(renderer)


def style_suspects(layer: QgsVectorLayer) -> None:
    """A white line cased in black shows on any ground and hides no pixel. The first ranks are numbered."""
    symbol = QgsFillSymbol.createSimple({"style": "no", "outline_color": "black", "outline_width": "0.9"})
    symbol.appendSymbolLayer(QgsSimpleLineSymbolLayer(QColor("white"), 0.4))
    layer.setRenderer(QgsSingleSymbolRenderer(symbol))
    halo = QgsTextBufferSettings()
    halo.setEnabled(True)
    text = QgsTextFormat()
    text.setBuffer(halo)
    numbers = QgsPalLayerSettings()
    numbers.setFormat(text)
    numbers.fieldName, numbers.isExpression = f'if("rank" <= {_LABELLED_RANKS}, "rank", NULL)', True
    layer.setLabeling(QgsVectorLayerSimpleLabeling(numbers))
    layer.setLabelsEnabled(True)


def style_by_confidence(layer: QgsVectorLayer, field: str = "confidence") -> None:
    classes = []
    for index, colour in enumerate(_RAMP):
        low, high = index / len(_RAMP), (index + 1) / len(_RAMP)
        symbol = QgsSymbol.defaultSymbol(layer.geometryType())
        if symbol is None:  # a layer of mixed geometry
            return
        symbol.setColor(QColor(colour))
        classes.append(QgsRendererRange(low, high, symbol, f"{low:g} to {high:g}"))
    layer.setRenderer(QgsGraduatedSymbolRenderer(field, classes))
