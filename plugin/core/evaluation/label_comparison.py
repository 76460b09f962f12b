"""Does cleaning or a review give a better map of all the classes?"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..errors import SecondOpinionError
from ..learning.classifier import Training
from ..learning.spatial_forest import Hyperparameters
from ..progress import SILENT, Progress
from ..reduced_imagery import in_fewer_bands
from ..samples import Samples
from .cleaning_gain import ORIGINAL, REVIEWED, Reviewed, Study, training_variants
from .cross_validation import CrossValidation, HeldOut, Variant
from .folds import site_folds


@dataclass(frozen=True)
class LabelComparison:
    study: Study
    blend: Hyperparameters | None  # of the spatial forest
    folds: int
    tested_on_review: bool
    variants: dict[str, Variant]  # the first is the original, and each change is from that
    kept: dict[str, float]  # each variant's weight in training, as a share of the original's


def compare_labels(
    samples: Samples,
    study: Study,
    reviewed: Reviewed | None = None,
    location: np.ndarray | None = None,
    progress: Progress = SILENT,
) -> LabelComparison:
    """The study's target and values of C are not used. Cleaning never sees the held-out labels."""
    samples = in_fewer_bands(samples)
    training = Training(study.learner, balanced=study.balanced, seed=study.seed)
    numbering = site_folds(samples, study.folds, study.seed, location, cut_polygons=True)
    trial = CrossValidation.of(samples, np.ones(len(samples)), training, location, progress.part(0, 0.1), numbering)
    rows, ones = trial.rows, np.ones(len(trial.rows))
    blend = trial.choose(ones, progress.part(0.1, 0.2))[0] if trial.features else None

    on_review = reviewed if reviewed and reviewed.tests else None
    classes, truth = (reviewed.samples if reviewed else samples).classes, (on_review.samples if on_review else samples)
    label = truth.label[rows]
    tested = trial.testable(label, on_review.remains[rows] if on_review else ones > 0)
    tested &= ~np.isin(classes, study.ignored)[label]

    predicted: dict[str, np.ndarray] = {}
    totals: dict[str, float] = {}
    for fold, stage in progress.part(0.2, 1).split(trial.folds):
        rest = numbering.fold(numbering.number[rows[fold.test.argmax()]]).train
        if not rest.any():
            continue
        variants = training_variants(samples, rest, study, reviewed, stage.part(0, 0.8))
        for (name, (_, own)), step in stage.part(0.8, 1).split(list(variants.items())):
            weight = np.zeros(len(samples))
            weight[rest], totals[name] = own, totals.get(name, 0) + float(own.sum())
            given = (reviewed.samples if reviewed and name == REVIEWED else samples).label[rows]
            found = trial.predict(fold, given, weight[rows], blend, step)
            predicted.setdefault(name, np.full(len(rows), -1))[fold.test] = found
    if not (predicted and (predicted[ORIGINAL][tested] >= 0).any()):
        raise SecondOpinionError("The classes have too few pixels to hold any out for testing. Draw more labels.")
    outcomes = {
        name: Variant(
            HeldOut.of(classes, found, label, trial.count * tested),
            trial.change(predicted[ORIGINAL], found, label, tested),
        )
        for name, found in predicted.items()
    }
    kept = {name: total / totals[ORIGINAL] for name, total in totals.items()}
    return LabelComparison(study, blend, len(trial.folds), bool(on_review), outcomes, kept)
