"""The values of one run's parameters. What it needs of layers is copied on their thread, before the run leaves it."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import partial, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

from qgis.core import (
    QgsMapLayer,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
    QgsProperty,
    QgsRasterLayer,
)

from ..core.classes import class_name
from ..core.enums import Choice, CodeZero
from ..core.errors import SecondOpinionError
from ..core.progress import Progress
from ..data.scenes import RasterSource
from ..data.write.class_legend import Legend
from ..layers.fields import plain
from ..layers.inputs.class_lists import confusable_groups, named_classes, one_class, read_cells
from ..layers.inputs.importers import SCP_ENDINGS, LabelReader, label_reader, scp_training, vector_labels
from ..layers.inputs.job import OPTIONS, SamplingJob
from ..layers.inputs.refusals import why_unreadable
from ..layers.inputs.sources import CLASS_FIELD, FeatureSource, layer_files, raster_source
from ..layers.outputs.styles import class_legend, label_colours, palette_colours
from ..layers.review.file import Review, ReviewFile

Reader = TypeVar("Reader", bound=Callable[..., Any])
_LABELS = ("LABELS", "LAYER", "FILE", "TRAINING")
_PLAIN_TYPES = ("number", "boolean", "string", "enum", "field", "file")


def _snapshot(read: Reader) -> Reader:
    """For a method that touches layers. `take_snapshots` must call it. Later calls give the same value or error."""

    @wraps(read)
    def once(self: Inputs, *names: str) -> Any:
        key = read, names
        if key not in self.snapshots:
            try:
                self.snapshots[key] = read(self, *names)
            except Exception as error:  # noqa: BLE001 (raised below)
                self.snapshots[key] = error
        if isinstance(self.snapshots[key], Exception):
            raise self.snapshots[key]
        return self.snapshots[key]

    return cast(Reader, once)


class Inputs:
    def __init__(
        self, algorithm: QgsProcessingAlgorithm, parameters: dict[str, Any], context: QgsProcessingContext
    ) -> None:
        self.algorithm, self.parameters, self.context = algorithm, parameters, context
        self.snapshots: dict[object, Any] = {}
        self._aliases: dict[str, str] = {}  # class names by stored value, once the labels are open

    def take_snapshots(self) -> dict[object, Any]:
        readings: list[Callable[[], object]] = []
        for definition in self.algorithm.parameterDefinitions():
            name = definition.name()
            if name in _LABELS:
                readings += [partial(self._label_reader, name)] * self.given(name)
            elif definition.type() in ("raster", "multilayer"):
                readings.append(partial(self.raster if definition.type() == "raster" else self.rasters, name))
        readings += [self._job_reader] * self.given("INPUT") + [self.class_map] * self.given("MAP")
        for read in (*readings, self._label_colours, self.files, self.sources, self.origin):
            with suppress(Exception):  # it is raised again if the run needs that input
                read()
        return self.snapshots

    def given(self, name: str) -> bool:
        return self.algorithm.parameterDefinition(name) is not None and self.parameters.get(name) not in (None, "", [])

    def integer(self, name: str) -> int:
        return self.algorithm.parameterAsInt(self.parameters, name, self.context)

    def number(self, name: str) -> float:
        return self.algorithm.parameterAsDouble(self.parameters, name, self.context)

    def flag(self, name: str) -> bool:
        if str(self.parameters.get(name)).lower() in ("no", "off"):  # QGIS would read these as true
            return False
        return self.algorithm.parameterAsBoolean(self.parameters, name, self.context)

    def text(self, name: str) -> str:
        return self.algorithm.parameterAsString(self.parameters, name, self.context)

    def choice(self, name: str, among: type[Choice]) -> Choice:
        if not self.given(name):
            return among(self.algorithm.parameterDefinition(name).defaultValue())
        return among(self.algorithm.parameterAsEnumString(self.parameters, name, self.context))

    def options(self, defaults: Mapping[str, Any]) -> dict[str, Any]:
        """The values of these parameters, each read as the type of its default."""
        readers: dict[type, Callable[[str], Any]] = {bool: self.flag, int: self.integer, float: self.number}
        given = (name for name in defaults if self.given(name))
        return {name: readers.get(type(defaults[name]), self.text)(name) for name in given}

    def threshold(self) -> float | None:
        return self.number("THRESHOLD") if self.given("THRESHOLD") else None

    def methods(self) -> list[str]:
        definition, value = self.algorithm.parameterDefinition("METHODS"), self.parameters.get("METHODS")
        if isinstance(value, QgsProperty):
            value = value.value(self.context.expressionContext())[0]
        chosen = definition.names(definition.defaultValue() if value is None else value)
        if not definition.checkValueIsAcceptable(chosen):
            raise SecondOpinionError(f"Choose one or more methods from: {', '.join(definition.options())}.")
        return chosen

    def classes(self, name: str, among: Collection[str]) -> list[str]:
        aliases = self._aliases_among(among)
        typed = named_classes(self.text(name), [*among, *aliases], self._title(name))
        return list(dict.fromkeys(aliases.get(each, each) for each in typed))

    def one_class(self, name: str, among: Collection[str]) -> str | None:
        text = self.text(name)
        meant = self._aliases_among(among).get(class_name(text), text)
        return one_class(meant, among, self._title(name)) if text else None

    def confusable(self, among: Collection[str], progress: Progress) -> list[list[str]]:
        groups = []
        cells = self.algorithm.parameterAsMatrix(self.parameters, "CONFUSABLE", self.context)
        cells = [plain(cell) for cell in cells] if self.given("CONFUSABLE") else []
        if any(cell not in (None, "") for cell in cells):
            pairs = [cells[index : index + 2] for index in range(0, len(cells), 2)]
            groups += confusable_groups(pairs, among, self._title("CONFUSABLE"), progress)
        if self.given("CONFUSABLE_FILE"):
            path = Path(self.text("CONFUSABLE_FILE"))
            groups += confusable_groups(read_cells(path), among, f"“{path.name}”", progress)
        return groups

    def review(self) -> Review:
        """With no decisions where none is given."""
        return ReviewFile(Path(self.text("REVIEW").split("|")[0])).read() if self.given("REVIEW") else Review([], "")

    def labels(self, progress: Progress, name: str = "LABELS") -> FeatureSource:
        """A vector layer or file, a raster of class codes or an SCP training file."""
        return self._with_aliases(self._label_reader(name)(progress.part(0, 0)))

    def job(self, progress: Progress) -> SamplingJob:
        job = self._job_reader()(progress.part(0, 0))
        self._with_aliases(job.labels)
        return job

    def legend(self, codes: Mapping[str, int]) -> Legend:
        return class_legend(codes, self._label_colours(), self._aliases)

    @_snapshot
    def raster(self, name: str) -> RasterSource:
        return raster_source(self._raster_layer(name))

    @_snapshot
    def class_map(self) -> tuple[RasterSource, dict[float, str]]:
        """MAP with the names that QGIS shows, and its colours by code."""
        layer = self._as_shown(self._raster_layer("MAP"))
        return raster_source(layer), palette_colours(layer)

    @_snapshot
    def rasters(self, name: str) -> list[RasterSource]:
        return [raster_source(layer) for layer in self._raster_layers(name)]

    @_snapshot
    def sources(self) -> list[tuple[str, str]]:
        """The provider and source of each input layer."""
        return [(layer.providerType(), layer.source()) for layers in self._layers().values() for layer in layers]

    @_snapshot
    def files(self) -> list[Path]:
        """Those that no output may replace."""
        files = [Path(self.text(name)) for name in self._given_of_type("file")]
        return files + [file for layers in self._layers().values() for layer in layers for file in layer_files(layer)]

    @_snapshot
    def origin(self) -> str:
        """The algorithm and its inputs as JSON, from which the dock opens a result. Passwords are left out."""
        values = {name: self.text(name) for name in self._given_of_type(*_PLAIN_TYPES)}
        layers = {
            name: [{"id": each.id(), "provider": each.providerType(), "source": each.publicSource()} for each in found]
            for name, found in self._layers().items()
        }
        return json.dumps({"algorithm": self.algorithm.name(), "values": values, "layers": layers})

    def has_label_file(self, name: str = "LABELS") -> bool:
        algorithm, arguments = self.algorithm, (self.parameters, name, self.context)
        return self._is_scp(name) or (
            algorithm.parameterAsVectorLayer(*arguments) is None
            and algorithm.parameterAsRasterLayer(*arguments) is not None
        )

    def cannot_open(self, name: str) -> str:
        wants_raster = self.algorithm.parameterDefinition(name).type() in ("raster", "multilayer")
        value = self.parameters.get(name)
        value = value.source.staticValue() if isinstance(value, QgsProcessingFeatureSourceDefinition) else value
        for each in value if isinstance(value, list) else [value]:
            if not wants_raster or self.algorithm.parameterAsRasterLayer({name: each}, name, self.context) is None:
                source = each.source() if isinstance(each, QgsMapLayer) else str(each)
                return f"Cannot open {name}. {why_unreadable(source, wants_raster)}"
        return f"Cannot open {name}. Add its files to the project, and choose the layers."

    @_snapshot
    def _job_reader(self) -> Callable[[Progress], SamplingJob]:
        values = self.options(OPTIONS) | {"CLASS_FIELD": self.text("CLASS_FIELD"), "INPUT": self._raster_layer("INPUT")}
        if self.given("MASK"):
            values["MASK"] = self._loaded(
                "MASK", self.algorithm.parameterAsLayer(self.parameters, "MASK", self.context)
            )
        values |= {name: self._raster_layers(name) for name in ("SCENES", "EXTRA_RASTERS")}
        return SamplingJob.prepare(values | {"LABELS": self._label_reader("LABELS")}, self.context.transformContext())

    @_snapshot
    def _label_reader(self, name: str) -> LabelReader:
        arguments = self.parameters, name, self.context
        if self._is_scp(name):
            return partial(scp_training, self.text(name))
        if self.has_label_file(name):
            raster = self._as_shown(self.algorithm.parameterAsRasterLayer(*arguments))
            return label_reader(raster, self.choice("CODE_ZERO", CodeZero))
        layer = self._as_shown(self.algorithm.parameterAsVectorLayer(*arguments))
        read = vector_labels(self._features(name, layer), layer)
        return lambda _: read()

    @_snapshot
    def _label_colours(self) -> dict[str, str]:
        if not self.given("LABELS"):
            return {}
        layer = self.algorithm.parameterAsVectorLayer(self.parameters, "LABELS", self.context)
        return label_colours(layer, self.text("CLASS_FIELD"))

    def _raster_layer(self, name: str) -> QgsRasterLayer:
        return self._loaded(name, self.algorithm.parameterAsRasterLayer(self.parameters, name, self.context))

    def _raster_layers(self, name: str) -> list[QgsRasterLayer]:
        if not self.given(name):
            return []
        layers = self.algorithm.parameterAsLayerList(self.parameters, name, self.context)
        asked = self.parameters[name]
        # QGIS silently leaves out of the list what it cannot open.
        whole = len(layers) >= (len(asked) if isinstance(asked, list) else 1)
        self._loaded(name, whole and all(isinstance(layer, QgsRasterLayer) for layer in layers))
        return layers

    def _layers(self) -> dict[str, list[QgsMapLayer]]:
        algorithm, layers = self.algorithm, {}
        for name in self._given_of_type("multilayer", "raster", "vector", "layer", "source"):
            kind, arguments = algorithm.parameterDefinition(name).type(), (self.parameters, name, self.context)
            if kind == "multilayer":
                layers[name] = algorithm.parameterAsLayerList(*arguments)
            else:
                layer = algorithm.parameterAsVectorLayer(*arguments) if kind == "source" else None
                layer = algorithm.parameterAsLayer(*arguments) if layer is None else layer
                layers[name] = [] if layer is None else [layer]
        return layers

    def _given_of_type(self, *types: str) -> list[str]:
        names = (each.name() for each in self.algorithm.parameterDefinitions() if each.type() in types)
        return list(filter(self.given, names))

    def _title(self, name: str) -> str:
        return self.algorithm.parameterDefinition(name).description()

    def _with_aliases(self, labels: FeatureSource) -> FeatureSource:
        self._aliases = labels.class_aliases(str(self.parameters.get("CLASS_FIELD") or CLASS_FIELD))
        return labels

    def _aliases_among(self, classes: Collection[str]) -> dict[str, str]:
        return {value: name for value, name in self._aliases.items() if name in classes and value not in classes}

    def _features(self, name: str, layer: QgsMapLayer | None) -> FeatureSource:
        """Processing's own source reads through the layer, so it serves only for its limit and its filter."""
        source = self._loaded(name, self.algorithm.parameterAsSource(self.parameters, name, self.context))
        value = self.parameters.get(name)
        if layer is None or getattr(value, "featureLimit", -1) >= 0 or getattr(value, "filterExpression", ""):
            return FeatureSource.of_parameter(source).read_from(layer)
        return FeatureSource.of_layer(layer, getattr(value, "selectedFeaturesOnly", False))

    def _as_shown(self, layer: QgsMapLayer | None) -> Any:
        """Processing opens a file without its style, which may hold the names of its classes."""
        if layer is not None and self.context.temporaryLayerStore().mapLayer(layer.id()) is not None:
            layer.loadDefaultStyle()
        return layer

    def _is_scp(self, name: str) -> bool:
        value = self.parameters.get(name)
        return isinstance(value, str) and Path(value).suffix.lower() in SCP_ENDINGS

    def _loaded(self, name: str, found: Any) -> Any:
        if found is None or found is False:
            raise SecondOpinionError(self.cannot_open(name))
        return found
