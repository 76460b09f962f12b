"""All that is learnt for a map: the classifier, its accuracy under spatial hold-out, and the bands that mattered."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..dependencies import require_scikit_learn
from ..evaluation.cross_validation import CrossValidation, HeldOut
from ..progress import SILENT, Progress
from ..samples import Samples
from .classifier import Classifier, Training, TrainingSet, train
from .local_prior import LocalPrior
from .novelty import Novelty
from .spatial_forest import Blend, Features, SpatialForest, grow


@dataclass(frozen=True)
class MapModel:
    classifier: Classifier | SpatialForest
    training: Training
    held_out: HeldOut
    folds: int
    subsampled: bool  # the hold-out used only some of the labelled pixels
    band_importance: np.ndarray
    novelty: Novelty

    @property
    def blend(self) -> Blend | None:
        return self.classifier.blend if isinstance(self.classifier, SpatialForest) else None


def fit_map_model(
    samples: Samples,
    weight: np.ndarray | None,
    training: Training,
    location: np.ndarray | None = None,
    progress: Progress = SILENT,
) -> MapModel:
    """A pixel of weight 0 is neither trained on nor tested. `location` is as for `site_folds`."""
    require_scikit_learn()
    weight = np.ones(len(samples)) if weight is None else weight
    trial = CrossValidation.of(samples, weight, training, location, progress.part(0, 0.2))
    label, own_weight = trial.samples.label, weight[trial.rows]
    classifier: Classifier | SpatialForest
    if trial.features and trial.band_importance is not None:
        blend, predicted = trial.choose(own_weight, progress.part(0.2, 0.5))
        classifier = _spatial_forest(samples, weight, trial, trial.features, blend, progress.part(0.5, 1))
        importance = trial.band_importance
    else:
        predicted = trial.predict_all(label, own_weight, None, progress.part(0.2, 0.4))
        classifier = train(samples, weight, training, progress.part(0.4, 1))
        importance = classifier.band_importance
    held_out = HeldOut.of(samples.classes, predicted, label, trial.count * trial.testable(label, own_weight > 0))
    novelty = Novelty.fit(trial.samples, trial.folds, training.seed)
    return MapModel(classifier, training, held_out, len(trial.folds), bool(trial.count.max() > 1), importance, novelty)


def _spatial_forest(
    samples: Samples, weight: np.ndarray, trial: CrossValidation, features: Features, blend: Blend, progress: Progress
) -> SpatialForest:
    training = trial.training
    chosen = TrainingSet.of(samples.label, weight, training, features.widths[-1])
    if trial.table is not None and trial.count.max() == 1:
        table = trial.table[np.searchsorted(trial.rows, chosen.rows)]
    else:
        table = features.of_samples(samples.only(chosen.rows), progress.part(0, 0.3))
    widths = [features.widths[blend.turns[index % len(blend.turns)]] for index in range(training.trees)]
    forest = grow(table, chosen, weight[chosen.rows], widths, training.seed, progress.part(0.3, 1))
    prior = LocalPrior.fit(trial.places[chosen.rows], chosen.label, chosen.weight)
    return SpatialForest(tuple(samples.classes[index] for index in chosen.classes), features, blend, forest, prior)
