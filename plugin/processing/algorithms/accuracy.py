from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from qgis.core import QgsProcessingOutputNumber, QgsProcessingParameterFeatureSource, QgsProcessingParameterRasterLayer

from ...core.enums import CodeZero, LetterCase
from ...core.errors import SecondOpinionError
from ...core.progress import Progress
from .. import parameters as p
from ..algorithm import IMPROVE, Algorithm

if TYPE_CHECKING:
    from ..inputs import Inputs
    from ..outputs import Outputs


def _optional_labels(name: str, title: str, text: str) -> p.Definition:
    kinds = [p.SourceType.TypeVectorAnyGeometry]
    return p.with_help(QgsProcessingParameterFeatureSource(name, title, kinds, optional=True), text)


class Accuracy(Algorithm):
    NAME = "accuracy"
    TITLE = "Assess a map's accuracy"
    GROUP = IMPROVE

    def definitions(self) -> list[p.Definition]:
        return [
            p.with_help(
                QgsProcessingParameterRasterLayer("MAP", "Class map"),
                "A raster of class codes, from Classify or from any other program.",
            ),
            _optional_labels(
                "LABELS",
                "Reference labels",
                "Points, lines or polygons of known class that the map was not trained on, in any CRS. Leave empty "
                "to draw a random sample first.",
            ),
            p.added_later(
                p.label_field(
                    "CLASS_FIELD", "Class field", "The field that holds the map's names or codes.", default="class"
                )
            ),
            p.number(
                "MARGIN",
                "Precision of the random sample (± percent)",
                "The sample is sized so that the 95% interval of the overall accuracy is about this wide on each side. "
                "Half the margin takes four times the points.",
                default=5.0,
                limits=(0.3, 25),
            ),
            *p.advanced(
                p.integer(
                    "MIN_POINTS",
                    "Minimum random points per class",
                    "A rare class needs its own points. With 30 its user's accuracy is known to about ± 16%, and "
                    "with 100 to about ± 9%.",
                    default=30,
                    limits=(2, 10_000),
                ),
                _optional_labels(
                    "TRAINING",
                    "Training labels",
                    "What another program's map was trained on, so that reference labels on the same pixels are "
                    "pointed out. A map from Classify records this itself.",
                ),
                p.code_zero(),
                p.letter_case(),
                p.seed(),
            ),
            p.default_report("The map, its error matrix, and each class's accuracy and area with 95% intervals."),
            p.table_output(
                "TABLE",
                "Accuracy and area by class",
                "One row for each class. The field hectares is the estimated area, and hectares_95 is half of its 95% "
                "interval.",
                by_default=True,
            ),
            p.vector_output(
                "SAMPLE",
                "Random sample to label",
                "Points drawn at random within each class of the map. Fill in their field “class”, and give them as "
                "the reference labels.",
                kind=p.SourceType.TypeVectorPoint,
                optional=True,
            ),
            QgsProcessingOutputNumber("OVERALL", "Overall accuracy, from 0 to 1"),
            QgsProcessingOutputNumber("OVERALL_95", "Half of its 95% interval"),
            QgsProcessingOutputNumber("TRAINED_COUNT", "Reference labels that the map was trained on"),
        ]

    def execute(self, inputs: Inputs, outputs: Outputs, progress: Progress) -> None:
        from ...layers.fields import known
        from ...layers.inputs.sources import CLASS_FIELD
        from ...layers.outputs.styles import style_sample
        from ...layers.workflows.map_accuracy import AssessmentJob

        draws = outputs.wanted("SAMPLE")
        if not (draws or inputs.given("LABELS")):
            raise SecondOpinionError("Give Reference labels (LABELS), or ask for a Random sample to label (SAMPLE).")
        reference, training = (
            inputs.labels(progress, name) if inputs.given(name) else None for name in ("LABELS", "TRAINING")
        )
        assessment = AssessmentJob(
            *inputs.class_map(),
            reference=reference,
            class_field=inputs.text("CLASS_FIELD"),
            context=inputs.context.transformContext(),
            training=training,
            code_zero=inputs.choice("CODE_ZERO", CodeZero),
            letter_case=inputs.choice("LETTER_CASE", LetterCase),
        ).run(progress.part(0, 0.5 if draws else 1))
        plan, found = None, assessment.comparison
        if draws:
            design = inputs.number("MARGIN") / 100, inputs.integer("MIN_POINTS"), inputs.integer("SEED")
            points, plan = assessment.sample(*design, progress.part(0.5, 1))
            outputs.features("SAMPLE", points, partial(style_sample, field=CLASS_FIELD))
        if outputs.wanted("REPORT"):
            outputs.text("REPORT", assessment.report(plan))
        if outputs.wanted("TABLE"):
            outputs.features("TABLE", assessment.table())
        overall, margin = (known(float(each)) for each in found.accuracy.overall) if found else (None, None)
        outputs.results.update(OVERALL=overall, OVERALL_95=margin, TRAINED_COUNT=found.trained if found else None)
