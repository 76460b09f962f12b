"""All that is learnt for a map: the classifier, its accuracy under spatial hold-out, and the bands that mattered."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..dependencies import require_scikit_learn
from ..evaluation.cross_validation import CrossValidation, HeldOut, Variant
from ..evaluation.folds import Fold
from ..progress import SILENT, Progress
from ..samples import Samples
from .classifier import Classifier, Training, TrainingSet, train
from .local_prior import LocalPrior
from .novelty import Novelty
from .self_training import with_pseudo_labels
from .spatial_forest import Features, Hyperparameters, SpatialForest, grow

_FIRST_TREES = 36


@dataclass(frozen=True)
class MapModel:
    classifier: Classifier | SpatialForest
    training: Training
    held_out: HeldOut
    folds: int
    subsampled: bool  # the hold-out used only some of the labelled pixels
    band_importance: np.ndarray
    novelty: Novelty
    earlier: Variant | None  # trained on the labels before a review, and tested like `held_out`

    @property
    def blend(self) -> Hyperparameters | None:
        return self.classifier.blend if isinstance(self.classifier, SpatialForest) else None


def fit_map_model(
    samples: Samples,
    weight: np.ndarray | None,
    training: Training,
    location: np.ndarray | None = None,
    progress: Progress = SILENT,
    earlier: tuple[np.ndarray, np.ndarray] | None = None,
) -> MapModel:
    """A pixel of weight 0 is neither trained on nor tested. `location` is as for `site_folds`.

    `earlier` is each pixel's label and weight before a review.
    """
    require_scikit_learn()
    weight = np.ones(len(samples)) if weight is None else weight
    among = (weight > 0) | (earlier[1] > 0) if earlier else None
    trial = CrossValidation.of(samples, weight, training, location, progress.part(0, 0.2), among=among)
    label, own_weight = trial.samples.label, weight[trial.rows]
    classifier: Classifier | SpatialForest
    blend: Hyperparameters | None
    if trial.features and trial.band_importance is not None:
        blend, predicted = trial.choose(own_weight, progress.part(0.2, 0.5))
        classifier = _spatial_forest(samples, weight, trial, trial.features, blend, progress.part(0.5, 0.9))
        importance = trial.band_importance
    else:
        blend, predicted = None, trial.predict_all(label, own_weight, None, progress.part(0.2, 0.4))
        classifier = train(samples, weight, training, progress.part(0.4, 0.9))
        importance = classifier.band_importance
    tested, before = trial.testable(label, own_weight > 0), None
    if earlier:
        found = trial.predict_all(earlier[0][trial.rows], earlier[1][trial.rows], blend, progress.part(0.9, 1))
        change = trial.change(found, predicted, label, tested)
        before = Variant(HeldOut.of(samples.classes, found, label, trial.count * tested), change)
    held_out = HeldOut.of(samples.classes, predicted, label, trial.count * tested)
    kept = own_weight > 0
    folds = [Fold(fold.train[kept], fold.test[kept]) for fold in trial.folds]
    novelty, subsampled = Novelty.fit(trial.samples.only(kept), folds, training.seed), bool(trial.count.max() > 1)
    return MapModel(classifier, training, held_out, len(folds), subsampled, importance, novelty, before)


def _spatial_forest(
    samples: Samples,
    weight: np.ndarray,
    trial: CrossValidation,
    features: Features,
    blend: Hyperparameters,
    progress: Progress,
) -> SpatialForest:
    training = trial.training
    chosen = TrainingSet.of(samples.label, weight, training, features.widths[-1])
    if trial.table is not None and trial.count.max() == 1:
        table = trial.table[np.searchsorted(trial.rows, chosen.rows)]
    else:
        table = features.of_samples(samples.only(chosen.rows), progress.part(0, 0.3))
    classes = tuple(samples.classes[index] for index in chosen.classes)
    widths = [features.widths[blend.turns[index % len(blend.turns)]] for index in range(training.trees)]
    prior, given = LocalPrior.fit(trial.places[chosen.rows], chosen.label, chosen.weight), weight[chosen.rows]
    distinct = np.flatnonzero(np.isin(chosen.classes, blend.distinct))
    if blend.scales and not training.balanced:  # the map's own classes would undo the balance
        first = grow(table, chosen, given, widths[:_FIRST_TREES], training, progress.part(0.3, 0.4))
        model = SpatialForest(classes, features, blend, first, prior, distinct)
        table, chosen, given = with_pseudo_labels(
            model, samples, table, chosen, given, training.seed, progress.part(0.4, 0.5)
        )
    forest = grow(table, chosen, given, widths, training, progress.part(0.5, 1))
    return SpatialForest(classes, features, blend, forest, prior, distinct)
