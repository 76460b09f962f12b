"""What to review: a detector and its Processing parameters, with layers given by their ids."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from qgis.core import QgsMapLayer, QgsProject, QgsRasterLayer, QgsVectorLayer

from ...core.detectors.registry import Detector, detector
from ...core.errors import SecondOpinionError
from ...core.progress import Progress
from ..inputs.job import SamplingJob
from ..inputs.sources import ORIGIN, layer_files, raster_source

_SEVERAL = ("EXTRA_RASTERS", "SCENES")


@dataclass(frozen=True)
class Settings:
    """Projects store these fields under their names."""

    algorithm: str = "check"
    parameters: dict[str, Any] = field(default_factory=dict)
    review: str = ""  # the file's path; empty for the usual place
    selected_only: bool = False

    @classmethod
    def of_result(cls, suspects: QgsMapLayer, project: QgsProject) -> Settings:
        """That of the toolbox run which made a suspects layer. Inputs that are not in the project are added to it."""
        origin = json.loads(suspects.customProperty(ORIGIN))
        parameters = dict(origin["values"])
        for name, described in origin["layers"].items():
            ids = [_in_project(project, **each).id() for each in described]
            parameters[name] = ids if name in _SEVERAL else "".join(ids)
        if "LABELS" in origin["layers"] and not parameters["LABELS"]:
            raise SecondOpinionError("The labels of that result are an SCP file. Run Import labels, and choose those.")
        review = parameters.pop("REVIEW", "").split("|")[0]
        return cls(origin["algorithm"], parameters, review)

    @classmethod
    def of_entry(cls, entry: dict[str, Any], project: QgsProject) -> Settings:
        """The review file may have moved with the project, or stayed where it was."""
        settings = cls(**entry["setup"])
        moved = project.readPath(entry["relative"])
        return replace(settings, review=moved) if Path(moved).is_file() else settings

    def entry(self, project: QgsProject) -> dict[str, Any]:
        return {"setup": asdict(self), "relative": project.writePath(self.review)}

    @property
    def detector(self) -> Detector:
        return detector(self.algorithm)

    @property
    def method(self) -> str:
        """As a bookmark names it."""
        return f"{self.algorithm} {self.parameters.get('METRIC', '')}".strip()

    def layer(self, name: str, project: QgsProject) -> QgsMapLayer:
        """None where it is not chosen, or gone."""
        return project.mapLayer(self.parameters.get(name) or "")

    @property
    def layer_ids(self) -> list[str]:
        several = [each for name in _SEVERAL for each in self.parameters.get(name, ())]
        return [self.parameters[name] for name in ("INPUT", "LABELS", "MASK") if self.parameters.get(name)] + several

    def rasters(self, name: str, project: QgsProject) -> list[QgsRasterLayer]:
        """The main one, and those of SCENES or EXTRA_RASTERS, in the order of the sampling job."""
        main = project.mapLayer(self.parameters["INPUT"])
        others = map(project.mapLayer, self.parameters.get(name, ()))
        return [main, *(each for each in others if raster_source(each).path != raster_source(main).path)]

    def reading(self, project: QgsProject) -> Callable[[Progress], SamplingJob]:
        """Work for another thread, on a snapshot of the layers as they are now."""
        labels = self.layer("LABELS", project)
        if labels is None or self.layer("INPUT", project) is None:
            raise SecondOpinionError("Choose a raster and a layer of labels. Add them to the project if you need to.")
        return SamplingJob.prepare(self._with_layers(project), project.transformContext(), self.selected_only)

    def files(self, project: QgsProject) -> list[Path]:
        layers = (each for each in map(project.mapLayer, self.layer_ids) if each is not None)
        return [file for layer in layers for file in layer_files(layer)]

    def _with_layers(self, project: QgsProject) -> dict[str, Any]:
        if any(project.mapLayer(each) is None for each in self.layer_ids):
            raise SecondOpinionError("A raster or the mask is no longer in the project. Choose the layers again.")
        single = {name: self.layer(name, project) for name in ("INPUT", "LABELS", "MASK")}
        several = {name: list(map(project.mapLayer, self.parameters.get(name, ()))) for name in _SEVERAL}
        return self.parameters | single | several


def _in_project(project: QgsProject, id: str, provider: str, source: str) -> QgsMapLayer:
    layers = project.mapLayers()
    same = [layers[id]] if id in layers else [each for each in layers.values() if each.publicSource() == source]
    if same:
        return same[0]
    name = Path(source.split("|")[0]).stem
    layer = (QgsRasterLayer if provider == "gdal" else QgsVectorLayer)(source, name, provider)
    if provider == "memory" or not layer.isValid():
        raise SecondOpinionError(f"An input of that result is gone ({source}). Choose the layers yourself.")
    return project.addMapLayer(layer)
