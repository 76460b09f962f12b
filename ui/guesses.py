"""Which of a project's layers are probably meant."""

from __future__ import annotations

import re

from qgis.core import QgsCategorizedSymbolRenderer, QgsMapLayer, QgsProject, QgsRasterLayer, QgsVectorLayer

from ..plugin.layers.geometry import POLYGONS
from ..plugin.layers.score_tables import SUSPECT_COLUMNS
from ..plugin.processing.origin import ORIGIN

_LABEL_WORDS = re.compile(r"label|train|roi|sample|truth|geol|litho|unit|class|(?<![a-z])gt(?![a-z])", re.IGNORECASE)
_FIELD_WORDS = (
    "^class$",
    "^class",
    "^mc_name$",
    "macroclass",
    "class",
    "label",
    "litho",
    "unit",
    "type",
    "code",
    "name",
)
_IDS = re.compile(r"(ogc_|object|source_)?f?id$", re.IGNORECASE)


def toolbox_results(project: QgsProject) -> list[QgsMapLayer]:
    return [layer for layer in _from_the_top(project) if layer.customProperty(ORIGIN)]


def guess_raster(project: QgsProject) -> QgsRasterLayer | None:
    return max(_raster_files(project), key=QgsRasterLayer.bandCount, default=None)


def guess_labels(project: QgsProject, active: QgsMapLayer | None) -> QgsMapLayer | None:
    def promise(layer: QgsVectorLayer) -> tuple[bool, ...]:
        return layer is active, bool(_LABEL_WORDS.search(layer.name())), layer.geometryType() == POLYGONS

    vectors = [
        layer
        for layer in _from_the_top(project)
        if isinstance(layer, QgsVectorLayer) and layer.isSpatial() and not _holds_suspects(layer)
    ]
    codes = (each for each in _raster_files(project) if each.bandCount() == 1 and _LABEL_WORDS.search(each.name()))
    return max(vectors, key=promise, default=next(codes, None))


def guess_field(layer: QgsVectorLayer) -> str:
    """The one that the layer is coloured by, or one with a likely name, or the first text."""
    names, renderer = layer.fields().names(), layer.renderer()
    if isinstance(renderer, QgsCategorizedSymbolRenderer) and renderer.classAttribute() in names:
        return renderer.classAttribute()
    likely = [name for word in _FIELD_WORDS for name in names if re.search(word, name, re.IGNORECASE)]
    others = sorted(layer.fields(), key=lambda field: (bool(_IDS.match(field.name())), field.isNumeric()))
    return next(iter(likely + [field.name() for field in others]), "")


def _holds_suspects(layer: QgsVectorLayer) -> bool:
    """A file opened without its style has no origin, so its fields count too."""
    return bool(layer.customProperty(ORIGIN)) or set(SUSPECT_COLUMNS) <= set(layer.fields().names())


def _from_the_top(project: QgsProject) -> list[QgsMapLayer]:
    layers = (node.layer() for node in project.layerTreeRoot().findLayers())
    return [layer for layer in layers if layer is not None and layer.isValid()]


def _raster_files(project: QgsProject) -> list[QgsRasterLayer]:
    return [layer for layer in _from_the_top(project) if layer.providerType() == "gdal"]
