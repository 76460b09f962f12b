from __future__ import annotations

from qgis.core import QgsProcessingParameterFile

from ..core.errors import SecondOpinionError
from . import parameters as p
from .base import PREPARE, Algorithm
from .call import Call


class ImportLabels(Algorithm):
    NAME = "importlabels"
    TITLE = "Import labels from a class raster or SCP"
    GROUP = PREPARE

    def definitions(self) -> list[p.Definition]:
        return [
            p.with_help(
                QgsProcessingParameterFile("FILE", "Class raster or SCP training file"),
                "A raster with one whole number for each class, or a .scpx or .scp file.",
            ),
            p.vector_output(
                "OUTPUT", "Labels", "Polygons with the fields class and code.", p.SourceType.TypeVectorPolygon
            ),
        ]

    def execute(self, call: Call) -> None:
        from ..layers.tables import Table

        if not call.has_label_file("FILE"):
            raise SecondOpinionError(f"“{call.text('FILE')}” is neither a raster nor an SCP training file.")
        labels = call.labels("FILE")
        rows = ((feature.geometry(), feature.attributes()) for feature in labels.features(call.progress))
        call.outputs.features("OUTPUT", Table(labels.fields, labels.wkb_type, labels.crs, rows))
