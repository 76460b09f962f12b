"""The styles of the outputs, and the colours of the labels' own style. The ramp is safe for colour-blind readers."""

from __future__ import annotations

from collections.abc import Mapping

from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsColorRampShader,
    QgsContrastEnhancement,
    QgsExpressionContextUtils,
    QgsFeature,
    QgsFillSymbol,
    QgsGraduatedSymbolRenderer,
    QgsLineSymbol,
    QgsMapLayer,
    QgsMarkerSymbol,
    QgsPalettedRasterRenderer,
    QgsPalLayerSettings,
    QgsProperty,
    QgsRasterLayer,
    QgsRasterShader,
    QgsRenderContext,
    QgsRendererCategory,
    QgsRendererRange,
    QgsSimpleFillSymbolLayer,
    QgsSimpleLineSymbolLayer,
    QgsSimpleMarkerSymbolLayer,
    QgsSingleBandGrayRenderer,
    QgsSingleBandPseudoColorRenderer,
    QgsSingleSymbolRenderer,
    QgsSymbol,
    QgsSymbolLayer,
    QgsTextBufferSettings,
    QgsTextFormat,
    QgsVectorLayer,
    QgsVectorLayerSimpleLabeling,
)
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QColor

from ...core.classes import class_name
from ...core.enums import ContactFinding, SiteKind, Support
from ...data.write.class_legend import Legend
from ...report.colours import SUPPORT_COLOURS, colour
from ..fields import plain
from ..inputs.sources import ORIGIN

# It ends in grey, since a high confidence may mean only that the imagery shows nothing against the label.
_RAMP = ("#a50026", "#f46d43", "#fdc980", "#f1e8d0", "#d9d9d9")
_LABELLED_RANKS = 25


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
    by_code = palette_colours(layer)
    return {name: QColor(by_code[feature["code"]]) for name, feature in examples.items() if feature["code"] in by_code}


def palette_colours(layer: QgsMapLayer) -> dict[float, str]:
    """By code, as #rrggbb."""
    renderer = layer.renderer()
    classes = renderer.classes() if isinstance(renderer, QgsPalettedRasterRenderer) else []
    return {each.value: each.color.name() for each in classes}


def style_confidence(layer: QgsRasterLayer) -> None:
    steps = [index / (len(_RAMP) - 1) for index in range(len(_RAMP))]
    words = {0.0: " (likely wrong)", 1.0: " (no sign of a mistake)"}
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


def style_contacts(layer: QgsVectorLayer) -> None:
    categories = []
    for finding, support, width in zip(ContactFinding, Support, ("1", "0.5", "0.6")):
        symbol = QgsLineSymbol.createSimple({"color": SUPPORT_COLOURS[support], "width": width})
        categories.append(QgsRendererCategory(finding.value, symbol, finding.value))
    layer.setRenderer(QgsCategorizedSymbolRenderer("finding", categories))


def style_suspects(layer: QgsVectorLayer, origin: str) -> None:
    style_outlines(layer)
    layer.setCustomProperty(ORIGIN, origin)


def style_outlines(layer: QgsVectorLayer) -> None:
    """A white line with a black casing shows on any image and hides no pixel. The first ranks are numbered."""
    symbol = QgsFillSymbol.createSimple({"style": "no", "outline_color": "black", "outline_width": "0.9"})
    symbol.appendSymbolLayer(QgsSimpleLineSymbolLayer(QColor("white"), 0.4))
    layer.setRenderer(QgsSingleSymbolRenderer(symbol))
    _label_with(layer, f'if("rank" <= {_LABELLED_RANKS}, "rank", NULL)')


def style_sites(layer: QgsVectorLayer) -> None:
    """Numbered rings, which hide no pixel, in a colour for each kind of reason."""
    categories = []
    for kind, shade in zip(SiteKind, ("#f0e442", "#56b4e9", "#ff5fd2")):
        ring = {"color": "0,0,0,0", "size": "4.5"}
        symbol = QgsMarkerSymbol.createSimple(ring | {"outline_color": "black", "outline_width": "1.3"})
        symbol.appendSymbolLayer(
            QgsSimpleMarkerSymbolLayer.create(ring | {"outline_color": shade, "outline_width": "0.8"})
        )
        categories.append(QgsRendererCategory(kind.value, symbol, kind.value))
    layer.setRenderer(QgsCategorizedSymbolRenderer("kind", categories))
    layer.setDisplayExpression('"rank" || \'. \' || "reason"')
    _label_with(layer, '"rank"', distance=2.5)


def _label_with(layer: QgsVectorLayer, expression: str, distance: float = 0) -> None:
    """`distance` is in millimetres."""
    halo = QgsTextBufferSettings()
    halo.setEnabled(True)
    text = QgsTextFormat()
    text.setBuffer(halo)
    numbers = QgsPalLayerSettings()
    numbers.setFormat(text)
    numbers.fieldName, numbers.isExpression = expression, True
    numbers.dist = distance
    layer.setLabeling(QgsVectorLayerSimpleLabeling(numbers))
    layer.setLabelsEnabled(True)


def style_by_confidence(layer: QgsVectorLayer, field: str = "confidence") -> None:
    classes = []
    for index, shade in enumerate(_RAMP):
        low, high = index / len(_RAMP), (index + 1) / len(_RAMP)
        symbol = QgsSymbol.defaultSymbol(layer.geometryType())
        if symbol is None:  # a layer of mixed geometry
            return
        symbol.setColor(QColor(shade))
        classes.append(QgsRendererRange(low, high, symbol, f"{low:g} to {high:g}"))
    layer.setRenderer(QgsGraduatedSymbolRenderer(field, classes))


def class_legend(codes: Mapping[str, int], drawn: Mapping[str, str], aliases: Mapping[str, str]) -> Legend:
    """In the labels' own colours, where they are drawn by class. Otherwise a low code always has the same colour."""
    low = min(codes.values()) > 0 and max(codes.values()) <= 2 * len(codes)
    colours = {name: colour(code - 1 if low else index) for index, (name, code) in enumerate(codes.items())}
    own = {aliases.get(value, value): each for value, each in drawn.items()}
    return Legend(codes, colours | own)


def label_colours(layer: QgsVectorLayer | None, class_field: str) -> dict[str, str]:
    """By stored value."""
    renderer = None if layer is None else layer.renderer()
    if not isinstance(renderer, QgsCategorizedSymbolRenderer) or renderer.classAttribute().strip('"') != class_field:
        return {}
    colours = {}
    for category in renderer.categories():
        if (symbol := category.symbol()) is not None and symbol.symbolLayerCount():
            colours[class_name(plain(category.value()))] = main_colour(symbol).name()
    return colours


def style_by_class(legend: Legend, field: str, layer: QgsVectorLayer) -> None:
    """`field` holds each class's code, or else its name."""
    categories, numeric = [], layer.fields().lookupField(field) >= 0 and layer.fields().field(field).isNumeric()
    for name, code in legend.codes.items():
        symbol = QgsSymbol.defaultSymbol(layer.geometryType())
        if symbol is None:  # a layer of mixed geometry
            return
        symbol.setColor(QColor(legend.colours[name]))
        categories.append(QgsRendererCategory(code if numeric else name, symbol, name))
    layer.setRenderer(QgsCategorizedSymbolRenderer(field, categories))


def style_sample(layer: QgsVectorLayer, field: str) -> None:
    """Rings, which hide no pixel. Those that still lack a class stand out."""
    symbol = QgsMarkerSymbol.createSimple({"color": "0,0,0,0", "outline_width": "0.6", "size": "4"})
    done = QgsProperty.fromExpression(f"if(coalesce(\"{field}\", '') = '', '#f0e442', '#0072b2')")
    symbol.symbolLayer(0).setDataDefinedProperty(QgsSymbolLayer.Property.PropertyStrokeColor, done)
    layer.setRenderer(QgsSingleSymbolRenderer(symbol))


def style_class_map(legend: Legend, layer: QgsRasterLayer) -> None:
    entry = QgsPalettedRasterRenderer.Class
    classes = [entry(code, QColor(legend.colours[name]), name) for name, code in legend.codes.items()]
    layer.setRenderer(QgsPalettedRasterRenderer(layer.dataProvider(), 1, classes))


def style_unlike(layer: QgsRasterLayer) -> None:
    """Clear elsewhere, so that it can lie over the map."""
    classes = [QgsPalettedRasterRenderer.Class(1, QColor(0, 0, 0, 200), "Like no training label")]
    layer.setRenderer(QgsPalettedRasterRenderer(layer.dataProvider(), 1, classes))


def style_probability(layer: QgsRasterLayer) -> None:
    """The first band, from black at 0 to white at 1."""
    renderer = QgsSingleBandGrayRenderer(layer.dataProvider(), 1)
    renderer.setContrastEnhancement(stretch_to(1, layer))
    layer.setRenderer(renderer)


def stretch_to(white: float, layer: QgsRasterLayer) -> QgsContrastEnhancement:
    """From black at 0."""
    stretch = QgsContrastEnhancement(layer.dataProvider().dataType(1))
    stretch.setContrastEnhancementAlgorithm(QgsContrastEnhancement.ContrastEnhancementAlgorithm.StretchToMinimumMaximum)
    stretch.setMinimumValue(0)
    stretch.setMaximumValue(white)
    return stretch
