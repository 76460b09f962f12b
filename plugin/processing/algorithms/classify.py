from __future__ import annotations

from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING

from qgis.core import QgsProcessingOutputMultipleLayers, QgsProcessingOutputNumber

from ...core.dependencies import require_scikit_learn
from ...core.enums import Learner
from ...core.progress import Progress
from .. import parameters as p
from ..algorithm import IMPROVE, Algorithm

if TYPE_CHECKING:
    from ..inputs import Inputs
    from ..outputs import Outputs


class Classify(Algorithm):
    NAME = "classify"
    TITLE = "Classify"
    GROUP = IMPROVE

    def definitions(self) -> list[p.Definition]:
        return [
            *p.sampling(),
            p.label_field(
                "WEIGHT_FIELD",
                "Weight field",
                "The weight of each label in training, 0 or more, such as the field “weight” from Clean labels.",
            ),
            p.choice(
                "LEARNER",
                "Classifier",
                "The spatial forest also looks at the pixels around each pixel, and at the labels nearby, where that "
                "helps on held-out labels. The others see one pixel at a time: a random forest, or a linear support "
                "vector machine (svm) or logistic regression, which are faster.",
                among=(Learner.SPATIAL, Learner.FOREST, Learner.SVM, Learner.LOGISTIC),
            ),
            p.added_later(
                p.number(
                    "MIN_AREA",
                    "Minimum mapping unit (hectares)",
                    "A smaller patch joins its largest neighbour. 0 keeps every pixel as it is classified. For a "
                    "raster with no CRS, give it in pixels.",
                    default=0.0,
                    limits=(0, 1e12),
                )
            ),
            *p.advanced(
                p.review(),
                p.label_field(
                    "CODE_FIELD",
                    "Code field",
                    "The field with the map value of each class, such as class_code. It keeps the codes the same "
                    "between maps. Without it, a class that is stored as a whole number keeps that number, and the "
                    "others are numbered in order of name.",
                ),
                p.balanced(),
                p.added_later(
                    p.flag(
                        "NEARBY",
                        "Favour the classes labelled nearby (spatial forest)",
                        "Settles doubtful pixels by the labels around them. Turn it off for a map from the image "
                        "alone, as when you look for a unit where nobody has mapped it.",
                        default=True,
                    )
                ),
                p.number(
                    "C",
                    "C (svm, logistic)",
                    "Lower it for a smoother fit to few or noisy labels.",
                    default=1.0,
                    limits=(1e-6, 1e6),
                ),
                p.integer(
                    "TREES",
                    "Trees (both forests)",
                    "More trees give a more stable map, and take longer.",
                    default=100,
                    limits=(1, 2_000),
                ),
                p.integer(
                    "DEPTH",
                    "Depth (both forests)",
                    "The maximum depth of each tree. 0 means 12 for the forest, and no limit for the spatial forest.",
                    default=0,
                    limits=(0, 50),
                ),
                p.integer(
                    "MOST_PIXELS",
                    "Maximum training pixels per class",
                    "A larger class is trained on a random sample, which gets the weight of the whole class. "
                    "0 means 5,000, or fewer where there are many bands and classes.",
                    default=0,
                    limits=(0, 10**7),
                ),
                p.seed(),
            ),
            p.raster_output(
                "OUTPUT",
                "Class map",
                "A code for each class, with its name and colour. 0 is NoData, unless a class has that code. "
                "Each further scene gets its own map in the same folder.",
            ),
            p.raster_output(
                "PROBABILITY",
                "Class probabilities",
                "One named band per class, from 0 to 1, in order of code.",
                optional=True,
            ),
            p.raster_output(
                "ENTROPY",
                "Entropy",
                "The uncertainty of the classifier: 0 where one class is certain, 1 where all are equally likely.",
                optional=True,
            ),
            p.raster_output(
                "UNLIKE",
                "Pixels like no label",
                "1 where a pixel is unlike all the training labels, so that its class is a guess, and 0 elsewhere.",
                optional=True,
            ),
            p.vector_output(
                "POLYGONS",
                "Map as polygons",
                "One polygon for each patch of the map, with its class, code and area. Set a minimum mapping unit, "
                "or there may be millions.",
                kind=p.SourceType.TypeVectorPolygon,
                optional=True,
            ),
            p.default_report(
                "Accuracy on held-out labels, the confusion matrix, each class's area, and the bands that mattered."
            ),
            QgsProcessingOutputMultipleLayers("OUTPUTS", "Class maps, one per scene"),
            QgsProcessingOutputNumber("CLASS_COUNT", "Classes"),
            QgsProcessingOutputNumber("PIXEL_COUNT", "Pixels classified"),
            QgsProcessingOutputNumber("ACCURACY", "Accuracy on held-out labels"),
        ]

    def execute(self, inputs: Inputs, outputs: Outputs, progress: Progress) -> None:
        from ...core.learning.classifier import Training
        from ...data.write.class_map import MapFiles
        from ...layers.fields import known
        from ...layers.outputs.styles import style_by_class, style_class_map, style_probability, style_unlike
        from ...layers.workflows.classification import train_on_labels
        from ...layers.workflows.mapping import MapMaker

        require_scikit_learn()
        training = Training(
            learner=inputs.choice("LEARNER", Learner),
            c=inputs.number("C"),
            trees=inputs.integer("TREES"),
            depth=inputs.integer("DEPTH"),
            balanced=inputs.flag("BALANCED"),
            most_pixels=inputs.integer("MOST_PIXELS"),
            seed=inputs.integer("SEED"),
            nearby=inputs.flag("NEARBY"),
        )
        trained = train_on_labels(
            inputs.job(progress),
            inputs.review(),
            training,
            weight_field=inputs.text("WEIGHT_FIELD"),
            code_field=inputs.text("CODE_FIELD"),
            progress=progress.part(0, 0.3),
        )
        legend, besides = inputs.legend(trained.codes), trained.sampled.output_names
        styles = {"PROBABILITY": style_probability, "ENTROPY": style_probability, "UNLIKE": style_unlike}
        as_polygons = outputs.wanted("POLYGONS")
        end = 0.8 if as_polygons else 1
        with MapMaker(trained, legend, inputs.number("MIN_AREA"), with_polygons=as_polygons) as maker:
            for (scene, beside), stage in progress.part(0.3, end).split(list(enumerate(besides))):
                with ExitStack() as files:
                    path = files.enter_context(outputs.new_raster("OUTPUT", partial(style_class_map, legend), beside))
                    paths = [
                        files.enter_context(outputs.new_raster(name, style, beside)) if outputs.wanted(name) else None
                        for name, style in styles.items()
                    ]
                    maker.write(scene, MapFiles(path, *paths), stage)
            if as_polygons:
                polygons = maker.polygons(inputs.context.transformContext(), progress.part(end, 1))
                outputs.features("POLYGONS", polygons, partial(style_by_class, legend, "class"))
        accuracy, *cautions = maker.findings
        progress.info(accuracy)
        for caution in cautions:
            progress.warn(caution)
        if outputs.wanted("REPORT"):
            outputs.text("REPORT", maker.report())
        outputs.results.update(
            OUTPUTS=outputs.rasters_of("OUTPUT", besides),
            CLASS_COUNT=len(legend.codes),
            PIXEL_COUNT=maker.pixel_count,
            ACCURACY=known(trained.model.held_out.overall),
        )
