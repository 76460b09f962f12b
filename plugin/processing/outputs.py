"""An algorithm's outputs: checked before the work, and written out of sight."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessing,
    QgsProcessingContext,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingUtils,
    QgsProperty,
    QgsRasterLayer,
    QgsVectorLayer,
    QgsWkbTypes,
)

from ..core.errors import SecondOpinionError
from ..layers.staging import Staging, refuse_review_file
from ..layers.tables import Table, vector_driver
from .call import Call
from .input_files import input_files, input_layers
from .styling import Style, save_style, style_on_loading

_NOT_A_FILE = re.compile(r"[a-z]{3,}:")  # memory:, ogr:, postgis: and the like; not a drive letter
_GEOPACKAGE_TABLE = re.compile(r"ogr:dbname='(.*?)' +table=\"(.*?)\"")


class Outputs:
    def __init__(self, call: Call, staging: Staging) -> None:
        self._call, self._staging = call, staging
        self._files: dict[str, Path] = {}
        self.results: dict[str, Any] = {}  # Python values only: numpy's come out empty in qgis_process

    @classmethod
    @contextmanager
    def prepared(cls, call: Call) -> Iterator[Outputs]:
        with Staging(input_files(call)) as staging:
            outputs = cls(call, staging)
            for definition in call.algorithm.destinationParameterDefinitions():
                if outputs.wanted(definition.name()):
                    outputs._prepare(definition)
            call.outputs = outputs
            try:
                yield outputs
            finally:
                del call.outputs  # the cycle would keep the input files open, and on Windows locked

    def wanted(self, name: str) -> bool:
        definition = self._call.algorithm.parameterDefinition(name)
        return bool(self._destination(name)) or not definition.flags() & definition.Flag.FlagOptional

    def text(self, name: str, content: str) -> None:
        self._staging.path(self._files[name]).write_text(content, "utf-8")

    def raster(self, name: str, write: Callable[[Path], None], style: Style, beside: str = "") -> str:
        """With `beside`, a further raster next to the output's own, with that added to its name."""
        with self.new_raster(name, style, beside) as staged:
            write(staged)
        return str(path_beside(self._files[name], beside)) if beside else self.results[name]

    @contextmanager
    def new_raster(self, name: str, style: Style, beside: str = "") -> Iterator[Path]:
        """Where to write it, for rasters that are written together. It must be closed when the block ends."""
        final = own = self._files[name]
        context = self._call.context
        if beside:
            final = path_beside(own, beside)
            if context.willLoadLayerOnCompletion(self.results[name]):
                project = context.layerToLoadOnCompletionDetails(self.results[name]).project
                context.addLayerToLoadOnCompletion(str(final), QgsProcessingContext.LayerDetails(final.stem, project))
        staged = self._staging.path(final)
        yield staged
        options = QgsRasterLayer.LayerOptions(False)
        save_style(QgsRasterLayer(str(staged), "", "gdal", options), style, self._staging.style_path(final))
        style_on_loading(context, str(final) if beside else self.results[name], style)

    def features(self, name: str, table: Table, style: Style | None = None) -> None:
        call = self._call
        if self._destination(name).split(":")[0] in ("", "memory", QgsProcessing.TEMPORARY_OUTPUT):
            table = replace(table, rows=list(table.rows))
            # A memory layer holds one kind of geometry, but a KML or a GeoPackage that claims one may hold several.
            if {shape.type() for shape, _ in table.rows if not shape.isNull()} - {
                QgsWkbTypes.geometryType(table.wkb_type)
            }:
                table = replace(table, wkb_type=QgsWkbTypes.Type.Unknown)
                temporary = QgsProcessingUtils.generateTempFilename(f"{name}.gpkg")
                self._prepare_file(call.algorithm.parameterDefinition(name), temporary)
        if name in self._files:
            staged = self._staging.path(self._files[name])
            table.write(staged, call.context.transformContext())
            if style:
                options = QgsVectorLayer.LayerOptions(call.context.transformContext(), False)
                layer = QgsVectorLayer(str(staged), "", "ogr", options)
                save_style(layer, style, self._staging.style_path(self._files[name]))
        else:
            parameters = {name: call.parameters.get(name) or QgsProcessing.TEMPORARY_OUTPUT}
            arguments = table.fields, table.wkb_type, table.crs
            sink, self.results[name] = call.algorithm.parameterAsSink(parameters, name, call.context, *arguments)
            table.fill(sink)
        if style:
            style_on_loading(call.context, self.results[name], style)

    def _destination(self, name: str) -> str:
        value = self._call.parameters.get(name)
        value = value.sink if isinstance(value, QgsProcessingOutputLayerDefinition) else value
        if isinstance(value, QgsProperty):
            return value.valueAsString(self._call.context.expressionContext())[0]
        return str(value or "")

    def _prepare(self, definition: Any) -> None:
        name = definition.name()
        asked = self._destination(name) or QgsProcessing.TEMPORARY_OUTPUT
        temporary = asked == QgsProcessing.TEMPORARY_OUTPUT
        if definition.type() == "sink" and (temporary or _NOT_A_FILE.match(asked)):
            self._check_geopackage_table(asked)
            return
        ending = f".{definition.defaultFileExtension()}"
        if temporary:
            asked = QgsProcessingUtils.generateTempFilename(name + ending)
        elif not Path(asked).suffix:
            asked += ending
        self._prepare_file(definition, asked)

    def _prepare_file(self, definition: Any, asked: str) -> None:
        call, name = self._call, definition.name()
        value = call.parameters.get(name)
        if isinstance(value, QgsProcessingOutputLayerDefinition):
            value = QgsProcessingOutputLayerDefinition(asked, value.destinationProject)
            value.destinationName = call.parameters[name].destinationName
        else:
            value = asked
        if definition.type() == "sink":
            vector_driver(Path(asked))
        if definition.type() == "rasterDestination" and Path(asked).suffix.lower() not in (".tif", ".tiff"):
            raise SecondOpinionError(f"“{Path(asked).name}” must end in .tif, since the output is a GeoTIFF.")
        if definition.type() != "fileDestination":
            call.algorithm.parameterAsOutputLayer({name: value}, name, call.context)  # has QGIS load it afterwards
        self._files[name], self.results[name] = Path(asked), asked
        self._staging.claim(Path(asked))

    def _check_geopackage_table(self, destination: str) -> None:
        """A new table may go into an input's GeoPackage, but not over an input."""
        if not (match := _GEOPACKAGE_TABLE.match(destination)):
            return
        file, table = Path(match[1]), match[2]
        refuse_review_file(file)
        for layer in (layer for layers in input_layers(self._call).values() for layer in layers):
            path, _, options = layer.source().partition("|")
            named = re.search(r"layername=([^|]*)", options)
            if Path(path).resolve() == file.resolve() and (not named or named[1].lower() == table.lower()):
                raise SecondOpinionError(f"The output “{table}” in “{file}” may replace an input. Choose another file.")


def path_beside(own: Path, scene: str) -> Path:
    """Where a further scene's raster goes."""
    safe = re.sub(r"[^\w.-]+", "_", scene)
    return own.with_name(f"{own.stem}_{safe}{own.suffix}")
