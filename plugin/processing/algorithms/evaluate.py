from __future__ import annotations

import math
from typing import TYPE_CHECKING

from qgis.core import QgsProcessingOutputNumber

from ...core.dependencies import require_scikit_learn
from ...core.detectors.registry import METHODS
from ...core.enums import Automatic, Cleaning, Learner
from ...core.errors import SecondOpinionError
from ...core.progress import Progress
from .. import parameters as p
from ..algorithm import STUDY, Algorithm

if TYPE_CHECKING:
    from ..inputs import Inputs
    from ..outputs import Outputs

_COMPONENTS = 24


class Evaluate(Algorithm):
    NAME = "evaluate"
    TITLE = "Evaluate the gain from cleaning"
    GROUP = STUDY

    def definitions(self) -> list[p.Definition]:
        return [
            *p.sampling(),
            p.string(
                "TARGET",
                "Target class",
                "Leave empty to compare all classes, with the classifier that makes the map. Name one class to "
                "study its false positives, as in the PWEM paper.",
            ),
            p.string(
                "IGNORED",
                "Classes whose mistakes are not counted",
                "Class names separated by commas. Their pixels are used for training but not for testing, like dark "
                "sulfur in the PWEM paper.",
            ),
            p.methods(
                "Each method gives a filtered and a weighted set of labels. pwem-literal is the exact formula of the "
                "paper, without class balance. The numeric outputs refer to the first method.",
                among=[each.id for each in METHODS if not each.batch_option],
                default=["check"],
            ),
            *p.cleaning(),
            p.review(),
            p.rasters(
                "FREE_SCENES",
                "Scenes free of the target",
                "Images with the same bands, of areas where the target does not occur. Every detection there is a "
                "false positive. If no target is named, it is the rarest class.",
            ),
            *p.advanced(
                p.flag(
                    "TEST_REVIEWED",
                    "Test on the reviewed labels",
                    "Tests every variant on the corrected labels. Otherwise the original labels are used, and "
                    "disagreeing with a wrong label counts as an error.",
                    default=False,
                ),
                p.choice(
                    "LEARNER",
                    "Classifier",
                    "With automatic, all classes are compared with the spatial forest, and a target is studied with a "
                    f"linear svm, on at most {_COMPONENTS} principal components. A target needs a linear classifier.",
                    among=(Automatic.AUTOMATIC, Learner.SVM, Learner.LOGISTIC, Learner.FOREST, Learner.SPATIAL),
                ),
                p.balanced(),
                p.number("C_MIN", "Lowest C", "A low C gives a smoother fit.", default=0.01, limits=(1e-6, 1e6)),
                p.number(
                    "C_MAX", "Highest C", "A high C follows the labels closely.", default=100.0, limits=(1e-6, 1e6)
                ),
                p.integer(
                    "C_STEPS",
                    "Values of C",
                    "Evenly spaced on a log scale. Only for a target.",
                    default=5,
                    limits=(1, 25),
                ),
                p.integer(
                    "FOLDS",
                    "Cross-validation folds",
                    "Each fold holds out whole sites. A site is a group of nearby labels of one class. If the scenes "
                    "cover different areas, each scene is a fold instead.",
                    default=5,
                    limits=(2, 20),
                ),
                p.seed(),
            ),
            p.report_output(
                "REPORT",
                "Report",
                "Accuracy and F-measure for each variant, and the false positives of a target.",
                optional=False,
            ),
            p.table_output(
                "OUTPUT", "Results", "One row for each variant and class, or with a target for each value of C."
            ),
            QgsProcessingOutputNumber("ORIGINAL_F", "F-measure, original labels"),
            QgsProcessingOutputNumber("FILTERED_F", "F-measure, filtered labels"),
            QgsProcessingOutputNumber("ORIGINAL_ACCURACY", "Accuracy of all classes, original labels"),
            QgsProcessingOutputNumber("FILTERED_ACCURACY", "Accuracy of all classes, filtered labels"),
            QgsProcessingOutputNumber("UNLABELLED_CUT", "Reduction of false positives in unlabelled areas"),
            QgsProcessingOutputNumber("FREE_CUT", "Reduction of false positives on scenes free of the target"),
        ]

    def execute(self, inputs: Inputs, outputs: Outputs, progress: Progress) -> None:
        from ...core.evaluation.cleaning_gain import ORIGINAL, Study, c_sweep, variant_name
        from ...layers.fields import known
        from ...layers.workflows.experiments import EvaluationData, comparison_table, evaluation_table

        require_scikit_learn()
        data = EvaluationData.read(
            inputs.job(progress),
            inputs.review(),
            inputs.rasters("FREE_SCENES"),
            test_reviewed=inputs.flag("TEST_REVIEWED"),
            progress=progress.part(0, 0.05),
        )
        classes = data.sampled.samples.classes
        ignored = inputs.classes("IGNORED", classes)
        target = inputs.one_class("TARGET", classes) or (
            data.default_target(ignored, progress) if data.free_scenes else ""
        )
        named = inputs.given("LEARNER") and inputs.text("LEARNER") != Automatic.AUTOMATIC
        learner = inputs.choice("LEARNER", Learner) if named else Learner.SVM if target else Learner.SPATIAL
        if target and learner not in (Learner.SVM, Learner.LOGISTIC):
            raise SecondOpinionError("A target is studied with svm or logistic. Leave it empty to use a forest.")
        study = Study(
            target=target,
            ignored=ignored,
            methods=inputs.methods(),
            threshold=inputs.threshold(),
            cleaned=inputs.classes("CLASSES", classes),
            c_values=c_sweep(inputs.number("C_MIN"), inputs.number("C_MAX"), inputs.integer("C_STEPS")),
            learner=learner,
            folds=inputs.integer("FOLDS"),
            seed=inputs.integer("SEED"),
            balanced=inputs.flag("BALANCED"),
            components=0 if named else _COMPONENTS,
        )
        filtered = variant_name(study.methods[0], Cleaning.FILTER)
        figures = dict.fromkeys(("ORIGINAL_ACCURACY", "FILTERED_ACCURACY", "UNLABELLED_CUT", "FREE_CUT"), math.nan)
        if target:
            result, report = data.evaluate(study, progress.part(0.05, 1))
            table = evaluation_table(result)
            figures.update(
                ORIGINAL_F=result.median_f_measure(ORIGINAL),
                FILTERED_F=result.median_f_measure(filtered),
                UNLABELLED_CUT=result.cut(filtered, "unlabelled"),
                FREE_CUT=result.cut(filtered, "free"),
            )
        else:
            comparison, report = data.compare(study, progress.part(0.05, 1))
            table = comparison_table(comparison)
            before, after = (comparison.variants[name].held_out for name in (ORIGINAL, filtered))
            figures.update(ORIGINAL_F=before.mean_f_measure, FILTERED_F=after.mean_f_measure)
            figures.update(ORIGINAL_ACCURACY=before.overall, FILTERED_ACCURACY=after.overall)
        outputs.text("REPORT", report)
        if outputs.wanted("OUTPUT"):
            outputs.features("OUTPUT", table)
        outputs.results.update({name: known(value) for name, value in figures.items()})
