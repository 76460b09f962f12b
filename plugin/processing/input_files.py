"""The files behind a call's inputs, which no output may replace."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from osgeo import gdal
from qgis.core import QgsMapLayer, QgsProviderRegistry

from ..data.errors import gdal_errors
from .call import Call


def input_layers(call: Call) -> dict[str, list[QgsMapLayer]]:
    layers = {}
    for definition in call.algorithm.parameterDefinitions():
        arguments = call.parameters, definition.name(), call.context
        if not call.given(definition.name()):
            continue
        if definition.type() == "multilayer":
            layers[definition.name()] = call.algorithm.parameterAsLayerList(*arguments)
        elif definition.type() in ("raster", "vector", "layer", "source"):
            layer = call.algorithm.parameterAsVectorLayer(*arguments) if definition.type() == "source" else None
            layer = call.algorithm.parameterAsLayer(*arguments) if layer is None else layer
            layers[definition.name()] = [] if layer is None else [layer]
    return layers


def input_files(call: Call) -> Iterator[Path]:
    for definition in call.algorithm.parameterDefinitions():
        if definition.type() == "file" and call.given(definition.name()):
            yield Path(call.text(definition.name()))
    for layers in input_layers(call).values():
        for layer in layers:
            yield from _layer_files(layer)


def _layer_files(layer: QgsMapLayer) -> list[Path]:
    path = QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source()).get("path")
    if not path or not Path(path).is_file():
        return []
    if layer.providerType() != "gdal":
        return [Path(path)]
    with gdal_errors(f"Cannot read “{layer.name()}”."):  # a VRT is also the files that it points to
        return [Path(name) for name in (path, *(gdal.OpenEx(path, gdal.OF_RASTER).GetFileList() or ()))]
