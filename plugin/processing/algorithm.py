"""What all the algorithms share, and what the detectors share besides."""

from __future__ import annotations

import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingOutputMultipleLayers,
    QgsProcessingOutputNumber,
)
from qgis.PyQt.QtGui import QIcon

from ..core.dependencies import import_failure
from ..core.detectors.registry import detector
from ..core.errors import EXPECTED_ERRORS, SecondOpinionError, message_of
from ..core.progress import Progress
from . import parameters as p

if TYPE_CHECKING:
    from ..layers.workflows.scoring import Scoring
    from .inputs import Inputs
    from .outputs import Outputs

RESOURCES = Path(__file__).resolve().parents[2] / "resources"
ICON = str(RESOURCES / "icons" / "second_opinion.svg")
FIND, IMPROVE, PREPARE, STUDY = (
    ("find", "Find wrong labels"),
    ("improve", "Make a better map"),
    ("prepare", "Prepare"),
    ("study", "Measure the gain"),
)


@contextmanager
def _expected_errors_as_messages() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        failed_import = None if isinstance(error, (SecondOpinionError, MemoryError)) else import_failure(error)
        if not (failed_import or isinstance(error, EXPECTED_ERRORS)):
            raise
        _clear_tracebacks(error)
        raise QgsProcessingException(message_of(failed_import or error)) from None


def _clear_tracebacks(error: BaseException | None) -> None:
    """A traceback keeps half-read layers open. QGIS allows a file only a few readers, and then waits for ever."""
    while error is not None:
        traceback.clear_frames(error.__traceback__)
        error = error.__context__


class Algorithm(QgsProcessingAlgorithm):
    """A subclass names itself, lists its parameters and does its work in `execute`. Its help is resources/help/NAME."""

    NAME: str
    TITLE: str
    GROUP: tuple[str, str]
    _snapshots: dict[object, Any] | None = None

    def definitions(self) -> list[Any]:
        """The parameters and the numeric outputs."""
        raise NotImplementedError

    def execute(self, inputs: Inputs, outputs: Outputs, progress: Progress) -> None:
        raise NotImplementedError

    def initAlgorithm(self, config: dict[str, Any] | None = None) -> None:
        for definition in self.definitions():
            (self.addParameter if hasattr(definition, "isDestination") else self.addOutput)(definition)

    def checkParameterValues(self, parameters: dict[str, Any], context: QgsProcessingContext) -> tuple[bool, str]:
        try:
            inputs = self._inputs(parameters, context)
        except QgsProcessingException as error:
            return False, str(error)
        if "LABELS" in parameters and inputs.has_label_file():
            # QGIS would reject it because it is not a vector layer. Without a context it checks only the types.
            for definition in self.parameterDefinitions():
                name = definition.name()
                if name != "LABELS" and not definition.checkValueIsAcceptable(parameters.get(name)):
                    return False, f"Incorrect parameter value for {name}"
            return True, ""
        valid, message = super().checkParameterValues(parameters, context)
        for definition in self.parameterDefinitions() if not valid else ():
            # QGIS says "not found", or nothing, of a file that it finds but cannot open.
            name = definition.name()
            is_layer = definition.type() in ("raster", "multilayer", "source", "layer") and parameters.get(name)
            if is_layer and not definition.checkValueIsAcceptable(parameters[name], context):
                return False, inputs.cannot_open(name)
        return valid, message

    def prepareAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> bool:
        self._snapshots = self._inputs(parameters, context).take_snapshots()
        return True

    def processAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> dict[str, Any]:
        inputs = self._inputs(parameters, context)
        inputs.snapshots, self._snapshots = self._snapshots or {}, None
        progress = Progress(
            lambda done: feedback.setProgress(100 * done), feedback.isCanceled, feedback.pushInfo, feedback.pushWarning
        )
        try:
            with _expected_errors_as_messages():
                from .outputs import Outputs

                with Outputs.prepared(inputs, progress) as outputs:
                    self.execute(inputs, outputs, progress)
                    progress(1)
        finally:
            inputs.snapshots.clear()  # they hold the input files open
        return outputs.results

    def _inputs(self, parameters: dict[str, Any], context: QgsProcessingContext) -> Inputs:
        with _expected_errors_as_messages():
            from .inputs import Inputs
        return Inputs(self, parameters, context)

    def name(self) -> str:
        return self.NAME

    def displayName(self) -> str:
        return self.TITLE

    def groupId(self) -> str:
        return self.GROUP[0]

    def group(self) -> str:
        return self.GROUP[1]

    def icon(self) -> QIcon:
        return QIcon(ICON)

    def shortHelpString(self) -> str:
        paragraphs = (RESOURCES / "help" / f"{self.NAME}.txt").read_text("utf-8").split("\n\n")
        return "\n".join(" ".join(paragraph.split()) for paragraph in paragraphs)

    def createInstance(self) -> Algorithm:
        return type(self)()


class DetectorAlgorithm(Algorithm):
    """For the registry's detector whose id is NAME. A subclass defines the parameters for its options."""

    GROUP = FIND

    def own_definitions(self, defaults: Mapping[str, Any]) -> list[p.Definition]:
        raise NotImplementedError

    def write_own_outputs(self, scoring: Scoring, inputs: Inputs, outputs: Outputs, progress: Progress) -> None:
        """For a detector that has more outputs."""

    def displayName(self) -> str:
        return detector(self.NAME).title

    def definitions(self) -> list[Any]:
        return [
            *p.sampling(),
            p.review(),
            *p.advanced(p.seed()),
            p.raster_output(
                "OUTPUT",
                "Label confidence",
                "The probability that each label is right, from 0 to 1. NoData where there is no label or it was not "
                "assessed. Each further scene gets its own raster in the same folder.",
            ),
            p.vector_output(
                "SUSPECTS",
                "Suspects",
                "The areas that may be mislabelled, outlined along pixel edges. Start with rank 1.",
                kind=p.SourceType.TypeVectorPolygon,
                optional=True,
                by_default=True,
            ),
            p.vector_output(
                "SCORED",
                "Labels with scores",
                "Your features, with their pixel count, mean and lowest confidence, and fraction of pixels below 0.5.",
                optional=True,
            ),
            p.vector_output(
                "PIXELS",
                "Labelled pixels",
                "One point for each labelled pixel, with its class and confidence.",
                kind=p.SourceType.TypeVectorPoint,
                optional=True,
            ),
            *self.own_definitions(detector(self.NAME).defaults),
            QgsProcessingOutputMultipleLayers("OUTPUTS", "Label confidence, one raster per scene"),
            QgsProcessingOutputNumber("PIXEL_COUNT", "Labelled pixels"),
            QgsProcessingOutputNumber("ASSESSED_COUNT", "Pixels assessed"),
            QgsProcessingOutputNumber("DOUBTFUL_COUNT", "Pixels with confidence below 0.5"),
            QgsProcessingOutputNumber("SUSPECT_COUNT", "Suspects"),
            QgsProcessingOutputNumber("MEAN_CONFIDENCE", "Mean confidence"),
        ]

    def execute(self, inputs: Inputs, outputs: Outputs, progress: Progress) -> None:
        from ..layers.outputs.styles import style_by_confidence, style_confidence, style_suspects
        from ..layers.workflows.scoring import Scoring

        method, review = detector(self.NAME), inputs.review()
        options = inputs.options(method.defaults)
        scoring = Scoring.run(method, options, inputs.job(progress), review, progress.part(0, 0.8))
        besides = scoring.sampled.output_names
        for scene, stage in progress.part(0.8, 0.88).split(range(len(besides))):
            outputs.raster("OUTPUT", partial(scoring.write_raster, scene, stage), style_confidence, besides[scene])
        if outputs.wanted("SUSPECTS"):
            style = partial(style_suspects, origin=inputs.origin())
            outputs.features("SUSPECTS", scoring.suspects_table(progress.part(0.88, 0.92)), style)
        if outputs.wanted("SCORED"):
            table = scoring.features_table(progress.part(0.92, 0.94))
            outputs.features("SCORED", table, partial(style_by_confidence, field=table.fields.names()[-3]))
        if outputs.wanted("PIXELS"):
            outputs.features("PIXELS", scoring.pixels_table(progress.part(0.94, 0.96)), style_by_confidence)
        outputs.results.update(
            OUTPUTS=outputs.rasters_of("OUTPUT", besides),
            PIXEL_COUNT=len(scoring.sampled.samples),
            ASSESSED_COUNT=len(scoring.assessed),
            DOUBTFUL_COUNT=scoring.doubtful_count,
            SUSPECT_COUNT=len(scoring.scores.suspects),
            MEAN_CONFIDENCE=scoring.mean_confidence,
        )
        self.write_own_outputs(scoring, inputs, outputs, progress.part(0.96, 1))
