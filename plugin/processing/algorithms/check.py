from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, cast

from qgis.core import QgsProcessingOutputNumber

from .. import parameters as p
from ..algorithm import DetectorAlgorithm

if TYPE_CHECKING:
    from ...core.detectors.check import CheckScores
    from ...core.progress import Progress
    from ...layers.workflows.scoring import Scoring
    from ..inputs import Inputs
    from ..outputs import Outputs


class Check(DetectorAlgorithm):
    NAME = "check"

    def own_definitions(self, defaults: Mapping[str, Any]) -> list[p.Definition]:
        support = p.raster_output(
            "SUPPORT",
            "Support from the imagery",
            "For each labelled pixel: 1 where the imagery contradicts the label, 2 where it cannot tell, and 3 where "
            "it supports the label.",
            optional=True,
        )
        support.setCreateByDefault(True)
        return [
            support,
            p.raster_output(
                "LOOKS_LIKE",
                "What the ground looks like",
                "The class that each labelled pixel is most like, by a model that did not see the labels around it.",
                optional=True,
            ),
            p.vector_output(
                "CONTACTS",
                "Contacts",
                "Short stretches of line where polygons of two classes touch. Each has its support in the imagery, "
                "and the side to which the imagery would move it.",
                kind=p.SourceType.TypeVectorLine,
                optional=True,
            ),
            p.vector_output(
                "BODIES",
                "Possible unmapped bodies",
                "The suspects that lie inside a polygon, and not along its outline.",
                kind=p.SourceType.TypeVectorPolygon,
                optional=True,
            ),
            p.report_output(
                "REPORT",
                "Report",
                "The inputs, a map of the suspects, the error rate of each class, the classes' spectra, the classes "
                "that are confused, and the worst features.",
            ),
            QgsProcessingOutputNumber("OFFSET_X", "Move in x that would bring the labels on to the imagery"),
            QgsProcessingOutputNumber("OFFSET_Y", "Move in y that would bring the labels on to the imagery"),
        ]

    def write_own_outputs(self, scoring: Scoring, inputs: Inputs, outputs: Outputs, progress: Progress) -> None:
        from ...core.classes import class_codes
        from ...layers.outputs.styles import style_class_map, style_contacts, style_outlines
        from ...layers.workflows.audit import SUPPORT_LEGEND, Audit

        audit, besides = Audit(scoring, cast("CheckScores", scoring.scores)), scoring.sampled.output_names
        if audit.offset_message:
            progress.warn(audit.offset_message)
        outputs.results["OFFSET_X"], outputs.results["OFFSET_Y"] = audit.offset
        for scene, stage in progress.part(0, 0.5).split(range(len(besides))):
            if outputs.wanted("SUPPORT"):
                write = partial(audit.write_support, scene, stage.part(0, 0.5))
                outputs.raster("SUPPORT", write, partial(style_class_map, SUPPORT_LEGEND), besides[scene])
            if outputs.wanted("LOOKS_LIKE"):
                legend = inputs.legend(class_codes(scoring.sampled.samples.classes))
                write = partial(audit.write_looks_like, legend, scene, stage.part(0.5, 1))
                outputs.raster("LOOKS_LIKE", write, partial(style_class_map, legend), besides[scene])
        if outputs.wanted("CONTACTS"):
            outputs.features("CONTACTS", audit.contacts_table(progress.part(0.5, 0.8)), style_contacts)
        if outputs.wanted("BODIES"):
            outputs.features("BODIES", audit.bodies_table(progress.part(0.8, 0.9)), style_outlines)
        if outputs.wanted("REPORT"):
            outputs.text("REPORT", audit.report(inputs.integer("SEED")))
