"""What the map shows during a review: labels as named outlines, the decisions, and the composite of the evidence.

Only this canvas changes. No layer joins the project or loses its style, also in a project that is saved meanwhile.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsFeatureRenderer,
    QgsFillSymbol,
    QgsGeometry,
    QgsMapLayer,
    QgsMapLayerStyle,
    QgsNullSymbolRenderer,
    QgsPalLayerSettings,
    QgsProject,
    QgsProperty,
    QgsRasterLayer,
    QgsReadWriteContext,
    QgsRenderContext,
    QgsRendererCategory,
    QgsSimpleLineSymbolLayer,
    QgsSingleSymbolRenderer,
    QgsSymbol,
    QgsSymbolLayer,
    QgsTextBufferSettings,
    QgsTextFormat,
    QgsVectorLayer,
    QgsVectorLayerSimpleLabeling,
    QgsWkbTypes,
)
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtCore import QObject, QTimer
from qgis.PyQt.QtGui import QColor, QPainter
from qgis.PyQt.QtXml import QDomDocument

from ...plugin.core.numerics.groups import largest
from ...plugin.layers.geometry import POLYGONS, Projector, flat, from_wkb, to_wkb
from ...plugin.layers.outputs.styles import main_colour
from ...plugin.review.changes import Change
from ...plugin.review.decisions import Action, Decision, Fit
from ..evidence.chips import Composite
from ..review.model import ReviewModel

_LINE_WIDTH = 0.5  # millimetres
_CLASS_RASTER_OPACITY = "0.15"
_MAX_NAMES = 60  # on the map at once
_MIN_NAMED = 24  # screen pixels across
_UNDECIDED_COLOUR = "#bdbdbd"


class MapLayer:
    """A layer for the canvas alone, whose features each have a text, a colour and a fill."""

    def __init__(
        self, kind: QgsWkbTypes.GeometryType, crs: QgsCoordinateReferenceSystem, style: QgsFeatureRenderer
    ) -> None:
        options = QgsVectorLayer.LayerOptions(loadDefaultStyle=False)
        options.skipCrsValidation = True
        name = {POLYGONS: "Polygon", QgsWkbTypes.GeometryType.LineGeometry: "LineString"}.get(kind, "Point")
        fields = "field=text:string&field=colour:string&field=fill:string"
        self.layer = layer = QgsVectorLayer(f"Multi{name}?{fields}", "Second Opinion", "memory", options)
        layer.setCrs(crs)
        layer.setFlags(QgsMapLayer.LayerFlags())  # nothing to identify or search
        layer.setRenderer(style)
        layer.setLabeling(_labelling(kind))
        layer.setLabelsEnabled(True)
        self._ids: dict[tuple[Any, ...], int] = {}

    def show(self, rows: Sequence[tuple[Any, ...]]) -> None:
        """Each is a WKB geometry and the attributes. Only what differs is changed, and later ones lie on top."""
        provider, kept = self.layer.dataProvider(), set(rows)
        gone = [self._ids.pop(row) for row in list(self._ids) if row not in kept]
        added = [row for row in dict.fromkeys(rows) if row not in self._ids]
        features = [QgsFeature(self.layer.fields()) for _ in added]
        for feature, (geometry, *attributes) in zip(features, added):
            shape = flat(from_wkb(geometry))
            shape.convertToMultiType()
            feature.setGeometry(shape)
            feature.setAttributes([*attributes, None, None][:3])
        self._ids |= zip(added, (each.id() for each in provider.addFeatures(features)[1]))
        if provider.deleteFeatures(gone) and (gone or added):
            self.layer.triggerRepaint()


class Overlays(QObject):
    def __init__(self, canvas: QgsMapCanvas, model: ReviewModel, rasters: Sequence[QgsRasterLayer]) -> None:
        """`rasters` are those that a composite may be made of."""
        super().__init__(model)
        self._canvas, self._model, self._rasters = canvas, model, rasters
        self._active = False
        self._basis: object = None  # all that the labels' style on the map was made from
        table = model.session.matched.table
        self.decided = MapLayer(POLYGONS, model.session.locator.crs, _decided_style())
        self.names = MapLayer(table.geometry_of(0).type(), table.source.crs, QgsNullSymbolRenderer())
        self._composite: Composite | None = None
        self._clones: dict[str, QgsRasterLayer] = {}
        self.composite_layers: list[QgsRasterLayer] = []
        self._restyle = QTimer(self, singleShot=True, interval=0)  # one change of style sends several signals
        self._restyle.timeout.connect(self._show_labels)
        for signal in (model.labels.rendererChanged, model.labels.styleChanged, model.restyled):
            signal.connect(self._restyle.start)
        self._rename = QTimer(self, singleShot=True, interval=0)  # one key changes the item and the extent
        self._rename.timeout.connect(self._show_names)
        model.changed.connect(self._follow)
        model.restyled.connect(self._show_decisions)
        model.commands.own_style.toggled.connect(self._show_labels)
        model.commands.composite.toggled.connect(self._show_composite)
        model.commands.own_style.toggled.connect(self._show_names)
        self._canvas_links = [(canvas.layersChanged, self._place_layers), (canvas.extentsChanged, self._rename.start)]
        for signal, slot in self._canvas_links:
            signal.connect(slot)

    def set_active(self, active: bool) -> None:
        self._active = active
        self._show_labels()
        self._place_layers()

    def close(self) -> None:
        self._restyle.stop()
        self._rename.stop()
        self.set_active(False)
        for signal, slot in self._canvas_links:
            signal.disconnect(slot)
        self._canvas.waitWhileRendering()
        self._clones, self.composite_layers = {}, []  # on Windows, an open file cannot be moved

    def set_composite(self, composite: Composite) -> None:
        self._composite = composite
        self._show_composite()

    def _follow(self, change: Change) -> None:
        if change & Change.DECISIONS:
            self._show_decisions()
        self._rename.start()

    def _show_decisions(self) -> None:
        inspections = self._model.cursor.history.inspections()
        shown = (each.last for each in inspections if each.last.fit is Fit.FITS)
        self.decided.show([(each.geometry, *self._appearance(each)) for each in shown])

    def _show_names(self) -> None:
        """Of the labels in view that are large enough. The one on show and those decided as a whole have none."""
        model, canvas, table = self._model, self._canvas, self._model.session.matched.table
        in_view = model.labels.id() in (each.id() for each in canvas.layers()) and not canvas.extent().isEmpty()
        if not (self._active and in_view) or model.commands.own_style.isChecked():
            self.names.show([])
            return
        to_labels = Projector(
            canvas.mapSettings().destinationCrs(), table.source.crs, QgsProject.instance().transformContext()
        )
        box = to_labels(QgsGeometry.fromRect(canvas.extent())).boundingBox()
        near, part_of = table.parts_near(box), model.session.matched.part_of
        decided = (each for each in model.cursor.history.decisions if each.whole and each.fit is Fit.FITS)
        unnamed = {part_of[each.label.id] for each in decided if each.label and each.action is not Action.KEEP}
        unnamed |= {int(model.session.sampled.part[each.rows[0]]) for each in model.targets}
        sizes = table.extents(near) / max(box.width(), 1e-12) * canvas.width()
        large = (
            sizes >= _MIN_NAMED
            if self.names.layer.geometryType() == POLYGONS
            else np.full(len(near), len(near) <= _MAX_NAMES)
        )
        parts = [
            near[index] for index in largest(sizes, np.flatnonzero(large), _MAX_NAMES) if near[index] not in unnamed
        ]
        named = (part for part in parts if table.geometry_of(part).type() == self.names.layer.geometryType())
        self.names.show(
            [(to_wkb(table.geometry_of(part)), model.legend.abbreviated(table.name_of(part))) for part in named]
        )

    def _appearance(self, decision: Decision) -> tuple[str, str, str]:
        """Its text, colour and fill."""
        legend = self._model.legend
        colour = legend.colour(decision.outcome).name()
        return {
            Action.RELABEL: (f"→ {legend.abbreviated(decision.new)}", colour, "b_diagonal"),
            Action.EXCLUDE: ("excluded", _UNDECIDED_COLOUR, "diagonal_x"),
            Action.UNSURE: ("unsure", _UNDECIDED_COLOUR, "no"),
            Action.KEEP: ("", colour, "no"),
        }[decision.action]

    def _show_composite(self) -> None:
        shown = self._composite if self._model.commands.composite.isChecked() else None
        layers = []
        for layer in shown.layers if shown else ():
            if layer.id() not in self._clones:
                self._clones[layer.id()] = layer.clone()
                self._clones[layer.id()].setFlags(QgsMapLayer.LayerFlags())
            layers.append(clone := self._clones[layer.id()])
            clone.setRenderer(shown and shown.renderer(layer.id(), clone.dataProvider()))
            # Each raster gives its own channels, and the lowest hides what lies below.
            mode = QPainter.CompositionMode
            clone.setBlendMode(mode.CompositionMode_Plus if len(layers) > 1 else mode.CompositionMode_SourceOver)
            clone.triggerRepaint()
        self.composite_layers = layers[::-1]
        self._place_layers()

    def _place_layers(self) -> None:
        """The decisions go on top, and the composite just above the rasters."""
        before, own = (
            self._canvas.layers(),
            {each.id() for each in (self.decided.layer, self.names.layer, *self._clones.values())},
        )
        layers = [each for each in before if each.id() not in own]
        if self._active and layers:
            rasters = {each.id() for each in self._rasters}
            at = next((index for index, each in enumerate(layers) if each.id() in rasters), len(layers))
            layers = [self.decided.layer, self.names.layer, *layers[:at], *self.composite_layers, *layers[at:]]
        if [each.id() for each in layers] != [each.id() for each in before]:
            self._canvas.setLayers(layers)
        self._show_names()

    def _show_labels(self) -> None:
        """Drawing with another style makes the layer announce a change of style, which must not be answered."""
        labels, legend = self._model.labels, self._model.legend
        wanted = self._active and not self._model.commands.own_style.isChecked() and labels.renderer() is not None
        basis = (
            (_renderer_text(labels), [legend.colour(name) for name in legend.names], legend.names) if wanted else None
        )
        if basis != self._basis:
            self._basis = basis
            overrides = {key: style for key, style in self._canvas.layerStyleOverrides().items() if key != labels.id()}
            self._canvas.setLayerStyleOverrides(overrides | ({labels.id(): self._open_style(labels)} if wanted else {}))
            self._canvas.refresh()

    def _open_style(self, labels: QgsMapLayer) -> str:
        """One that hides no pixel."""
        style, document = QgsMapLayerStyle(), QDomDocument()
        style.readFromLayer(labels)
        document.setContent(style.xmlData())
        root = document.documentElement()
        if not isinstance(labels, QgsVectorLayer):
            document.elementsByTagName("rasterrenderer").at(0).toElement().setAttribute(
                "opacity", _CLASS_RASTER_OPACITY
            )
            return document.toString()
        root.replaceChild(
            self._outlines(labels).save(document, QgsReadWriteContext()), root.firstChildElement("renderer-v2")
        )
        return document.toString()

    def _outlines(self, labels: QgsVectorLayer) -> QgsFeatureRenderer:
        legend, source, renderer = self._model.legend, self._model.session.source, labels.renderer().clone()
        if not legend.styled and self._model.can_edit and QgsSymbol.defaultSymbol(labels.geometryType()) is not None:
            stored, categories = source.layer.labels.stored, []
            for name in (*(name for name in legend.names if name in stored), ""):
                symbol = QgsSymbol.defaultSymbol(labels.geometryType())
                symbol.setColor(legend.colour(name) if name else QColor(_UNDECIDED_COLOUR))
                categories.append(QgsRendererCategory(stored.get(name, ""), symbol, name))
            renderer = QgsCategorizedSymbolRenderer(source.job.class_field, categories)
        for symbol in (each for each in renderer.symbols(QgsRenderContext()) if isinstance(each, QgsFillSymbol)):
            symbol.appendSymbolLayer(QgsSimpleLineSymbolLayer(QColor(main_colour(symbol).rgb()), _LINE_WIDTH))
            while symbol.symbolLayerCount() > 1:
                symbol.deleteSymbolLayer(0)
        return renderer


def _renderer_text(labels: QgsMapLayer) -> str:
    document = QDomDocument()
    root = document.appendChild(document.createElement("style")).toElement()
    if isinstance(labels, QgsVectorLayer):
        root.appendChild(labels.renderer().save(document, QgsReadWriteContext()))
    else:
        labels.renderer().writeXml(document, root)
    return " ".join(
        sorted(document.toString().replace(">", " >").replace("/ >", " />").split())
    )  # attributes have no order


def _decided_style() -> QgsFeatureRenderer:
    symbol, named = QgsFillSymbol.createSimple({"outline_width": str(_LINE_WIDTH)}), QgsSymbolLayer.Property
    fields = {named.PropertyFillColor: "colour", named.PropertyStrokeColor: "colour", named.PropertyFillStyle: "fill"}
    for key, field in fields.items():
        symbol.symbolLayer(0).setDataDefinedProperty(key, QgsProperty.fromField(field))
    return QgsSingleSymbolRenderer(symbol)


def _labelling(kind: QgsWkbTypes.GeometryType) -> QgsVectorLayerSimpleLabeling:
    halo, text, settings = QgsTextBufferSettings(), QgsTextFormat(), QgsPalLayerSettings()
    halo.setEnabled(True)
    halo.setColor(QColor(0, 0, 0, 190))
    halo.setSize(0.7)
    text.setBuffer(halo)
    text.setColor(QColor("white"))
    text.setSize(9)
    settings.setFormat(text)
    settings.fieldName, settings.autoWrapLength, placement = "text", 20, QgsPalLayerSettings.Placement
    settings.placement = (
        placement.AroundPoint if kind == QgsWkbTypes.GeometryType.PointGeometry else placement.Horizontal
    )
    settings.dist = 1.5
    return QgsVectorLayerSimpleLabeling(settings)
