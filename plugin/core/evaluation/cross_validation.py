"""The accuracy of a map's classifier on labels that it has not seen, and the blend of the spatial forest."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ..enums import Learner
from ..learning.classifier import TooFewClasses, Training, TrainingSet, train
from ..learning.local_prior import LocalPrior, Places
from ..learning.spatial_forest import MAJORITY, Features, Hyperparameters, blended, grow, overruled
from ..neighbourhood import tiles
from ..numerics.groups import weighted_sample
from ..progress import Progress
from ..samples import Samples
from .accuracy import Estimate
from .folds import Fold, Folds, regions, site_folds

FOLDS = 4
_PIXELS, _MIN_CLASS_PIXELS = 8_000, 200
_TREES = 30  # of a random forest, in a fold
_TREES_BY_SCALE = (24, 8, 12)  # of the spatial forest; the first stand alone in one blend, and so need to be more
_IMPORTANCE_TREES = 16
PIXEL_ALONE = Hyperparameters((0,), 0.0)
_TURNS = ((2, 0, 2, 1), (1, 0), (0,))  # the first of each is the usual one; some trees always keep edges sharp
_PRIORS = (0.25, 0.0)
_TIE = 0.005  # in Brier score
_RELIABLE = 0.9  # the share of single pixels that must be right, to do without their neighbourhood
_MISSED = 0.2  # a class with a lower recall is mostly missed


@dataclass(frozen=True)
class HeldOut:
    """Counts of labelled pixels. Where a class was subsampled, they are scaled to its size."""

    classes: tuple[str, ...]
    matrix: np.ndarray  # (predicted, labelled)

    @classmethod
    def of(cls, classes: tuple[str, ...], predicted: np.ndarray, label: np.ndarray, count: np.ndarray) -> HeldOut:
        """A pixel that is predicted as -1 was not tested."""
        size, tested = len(classes), predicted >= 0
        pairs = predicted[tested].astype(np.int64) * size + label[tested]
        return cls(classes, np.bincount(pairs, count[tested], size * size).reshape(size, size))

    @property
    def overall(self) -> float:
        """NaN if nothing could be held out."""
        return float(_ratio(self.matrix.trace(), self.matrix.sum()))

    @property
    def precision(self) -> np.ndarray:
        return np.where(np.isnan(self.recall), np.nan, _ratio(self.matrix.diagonal(), self.matrix.sum(axis=1)))

    @property
    def recall(self) -> np.ndarray:
        """NaN for a class that was not tested."""
        return _ratio(self.matrix.diagonal(), self.matrix.sum(axis=0))

    @property
    def f_measure(self) -> np.ndarray:
        both = _ratio(2 * self.matrix.diagonal(), self.matrix.sum(axis=0) + self.matrix.sum(axis=1))
        return np.where(np.isnan(self.recall), np.nan, both)

    @property
    def mean_f_measure(self) -> float:
        return float(_ratio(np.nansum(self.f_measure), np.count_nonzero(~np.isnan(self.f_measure))))

    @property
    def missed(self) -> np.ndarray:
        """The indices of the classes that the map mostly misses."""
        return np.flatnonzero(np.nan_to_num(self.recall, nan=1) < _MISSED)


class Variant(NamedTuple):
    """One of two sets of training labels that are compared."""

    held_out: HeldOut
    change: Estimate  # in accuracy, from the earlier set to the later one


def _ratio(part: np.ndarray, whole: np.ndarray | int) -> np.ndarray:
    return part / np.where(np.greater(whole, 0), whole, np.nan)


@dataclass(frozen=True)
class CrossValidation:
    """A subsample of the labels, in folds of sites. Labels and weights are given for the rows of that subsample."""

    rows: np.ndarray  # of all the samples
    samples: Samples
    count: np.ndarray  # how many labelled pixels each row stands for
    folds: Sequence[Fold]
    training: Training
    places: Places  # of all the samples
    # Only for the spatial forest:
    band_importance: np.ndarray | None = None
    features: Features | None = None
    table: np.ndarray | None = None

    @classmethod
    def of(
        cls,
        samples: Samples,
        weight: np.ndarray,
        training: Training,
        location: np.ndarray | None,
        progress: Progress,
        numbering: Folds | None = None,
        among: np.ndarray | None = None,
    ) -> CrossValidation:
        """Only pixels with some weight take part, or else those of the mask `among`.

        `location` is as for `site_folds`, which makes the folds unless `numbering` gives them.
        """
        usable = np.flatnonzero(weight > 0 if among is None else among)
        if np.count_nonzero(np.bincount(samples.label, weight)) < 2:
            raise TooFewClasses
        maximum = max(_PIXELS // len(samples.classes), _MIN_CLASS_PIXELS)
        strata = 2 * samples.label[usable] + (weight[usable] > 0)
        picked, count = weighted_sample(strata, maximum, np.random.default_rng(training.seed))
        rows = usable[picked]
        numbering = numbering or site_folds(samples, FOLDS, training.seed, location, cut_polygons=True)
        progress(0.3)
        some, spatial = samples.only(rows), Learner(training.learner) is Learner.SPATIAL
        places = Places(samples.scene, samples.row, samples.col, regions(samples))
        masks = list(Folds(numbering.number[rows], numbering.location[rows]))
        made = cls(rows, some, count, masks, training, places)
        if not spatial:
            return made
        chosen = TrainingSet.of(some.label, weight[rows] * count, replace(training, most_pixels=maximum), 1)
        widths, own_weight = [some.spectra.shape[1]] * _IMPORTANCE_TREES, weight[rows][chosen.rows]
        forest = grow(some.spectra[chosen.rows], chosen, own_weight, widths, training, progress.part(0.3, 0.5))
        features = Features.fit(some, forest.importance)
        table = features.of_samples(some, progress.part(0.6, 1))
        return replace(made, band_importance=forest.importance, features=features, table=table)

    def choose(self, weight: np.ndarray, progress: Progress) -> tuple[Hyperparameters, np.ndarray]:
        """The blend, by the Brier score on the held-out labels, and its predictions.

        A few dozen polygons cannot rank close blends, so another must beat the usual one by two standard errors.
        The pixel alone keeps contacts sharp, so it wins a tie if it is reliable. Among many errors a tie is chance.
        """
        label, importance = self.samples.label, self._importance(weight)
        trials = [(fold, self._votes(fold, label, weight, stage)) for fold, stage in progress.split(self.folds)]
        priors = _PRIORS if self.training.nearby else (0.0,)
        predicted, losses = {}, {}
        for blend in (Hyperparameters(*each) for each in product(_TURNS, priors)):
            progress.stop_if_cancelled()
            predicted[blend], loss = np.full(len(label), -1), np.zeros(len(label))
            for fold, votes in trials:
                if votes:
                    squares = np.square(votes.blended(blend))  # a forest is right more often than its votes say
                    shares = squares / squares.sum(axis=1, keepdims=True)
                    predicted[blend][fold.test] = votes.classes[shares.argmax(axis=1)]
                    loss[fold.test] = ((shares - (label[fold.test, None] == votes.classes)) ** 2).sum(axis=1)
            losses[blend] = np.bincount(self.places.region[self.rows], loss * importance / importance.sum())

        def sure_gain(blend: Hyperparameters) -> float:
            gain = losses[Hyperparameters(_TURNS[0], priors[0])] - losses[blend]
            return float(gain.sum() - 2 * gain.std() * len(gain) ** 0.5)

        chosen = max(losses, key=sure_gain)
        suffices = np.average(predicted[PIXEL_ALONE] == label, weights=importance) >= _RELIABLE
        if suffices and losses[PIXEL_ALONE].sum() <= losses[chosen].sum() + _TIE:
            return PIXEL_ALONE, predicted[PIXEL_ALONE]
        found, alone = predicted[chosen], np.full(len(label), -1)
        for fold, votes in trials:
            if votes:
                own = votes.by_scale[0]
                alone[fold.test] = np.where(own.max(axis=1) > MAJORITY, votes.classes[own.argmax(axis=1)], -1)
        distinct = _distinct_classes(alone, found, label, importance)
        return chosen._replace(distinct=distinct), np.where(np.isin(alone, distinct), alone, found)

    def predict(
        self, fold: Fold, label: np.ndarray, weight: np.ndarray, blend: Hyperparameters | None, progress: Progress
    ) -> np.ndarray:
        """The class of each of the fold's test pixels, or -1 if the fold leaves too little to train on."""
        if blend and (votes := self._votes(fold, label, weight, progress)):
            return votes.classes[votes.blended(blend).argmax(axis=1)]
        if not blend:
            numbers = tuple(map(str, range(label.max() + 1)))
            training = replace(self.training, trees=min(self.training.trees, _TREES))
            with suppress(TooFewClasses):
                labelled = replace(self.samples, label=label, classes=numbers)
                model = train(labelled, weight * self.count * fold.train, training, progress)
                return np.array(model.classes, int)[model.predict(self.samples.spectra[fold.test])]
        return np.full(np.count_nonzero(fold.test), -1)

    def predict_all(
        self, label: np.ndarray, weight: np.ndarray, blend: Hyperparameters | None, progress: Progress
    ) -> np.ndarray:
        predicted = np.full(len(label), -1)
        for fold, stage in progress.split(self.folds):
            predicted[fold.test] = self.predict(fold, label, weight, blend, stage)
        return predicted

    def testable(self, label: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Of the pixels that count, those whose fold leaves some of their class to train on."""
        found = np.zeros(len(label), bool)
        for fold in self.folds:
            found |= fold.test & np.isin(label, label[fold.train & counts])
        return found & counts

    def change(self, before: np.ndarray, after: np.ndarray, label: np.ndarray, tested: np.ndarray) -> Estimate:
        """In accuracy, between two predictions. Each region is one observation, since its pixels err together."""
        count = self.count * (tested & (before >= 0) & (after >= 0))
        region, gain = self.places.region[self.rows], 1.0 * (after == label) - (before == label)
        sizes, gains = np.bincount(region, count), np.bincount(region, count * gain)
        if (observations := np.count_nonzero(sizes)) < 2:
            return Estimate(np.array(np.nan), np.array(np.nan))
        mean = gains.sum() / sizes.sum()
        variance = ((gains - mean * sizes) ** 2).sum() * observations / (observations - 1) / sizes.sum() ** 2
        return Estimate(mean, stdtrit(observations - 1, 0.975) * variance**0.5)

    def _importance(self, weight: np.ndarray) -> np.ndarray:
        total, label = weight * self.count, self.samples.label
        return total / np.maximum(np.bincount(label, total), 1e-30)[label] if self.training.balanced else total

    def _votes(self, fold: Fold, label: np.ndarray, weight: np.ndarray, progress: Progress) -> _Votes | None:
        if self.features is None or self.table is None:
            return None
        try:
            chosen = TrainingSet.of(label, weight * self.count * fold.train, self.training, 1)
        except TooFewClasses:
            return None
        scales, test = len(self.features.widths), self.table[fold.test]
        widths = np.repeat(self.features.widths, _TREES_BY_SCALE).tolist()
        forest = grow(self.table[chosen.rows], chosen, weight[chosen.rows], widths, self.training, progress)
        votes = np.zeros((scales, len(test), len(chosen.classes)), np.float32)
        for total, count, end in zip(votes, _TREES_BY_SCALE, np.cumsum(_TREES_BY_SCALE)):
            forest.add_votes(test, total, slice(end - count, end))
            total /= count
        prior = LocalPrior.fit(self.places[self.rows[chosen.rows]], chosen.label, chosen.weight)
        tested, nearby = self.places[self.rows[fold.test]], np.empty_like(votes[0])
        for rows in tiles(tested.scene, tested.row, tested.col):
            progress.stop_if_cancelled()
            nearby[rows] = prior.in_tile(int(tested.scene[rows[0]]), tested.row[rows], tested.col[rows])
        return _Votes(chosen.classes, votes, nearby)


def _distinct_classes(alone: np.ndarray, blend: np.ndarray, label: np.ndarray, weight: np.ndarray) -> tuple[int, ...]:
    """The classes whose pixels are known by their own spectrum: where it names one, the blend does no better.

    Labels seldom lie on dykes and small outcrops, so the hold-out cannot see that the neighbourhood erases those.
    """
    named, size = alone >= 0, label.max() + 1
    right, blend_right, total = (
        np.bincount(alone[named], (weight * each)[named], size) for each in (alone == label, blend == label, 1)
    )
    return tuple(np.flatnonzero((right >= blend_right) & (right >= _RELIABLE * total)).tolist())


@dataclass(frozen=True)
class _Votes:
    """On one fold's test pixels."""

    classes: np.ndarray
    by_scale: np.ndarray  # (scales, pixels, classes)
    prior: np.ndarray  # (pixels, classes)

    def blended(self, blend: Hyperparameters) -> np.ndarray:
        shares = blended(self.by_scale[list(blend.turns)].mean(axis=0), self.prior**blend.prior)
        settled = overruled(shares, self.by_scale[0], np.flatnonzero(np.isin(self.classes, blend.distinct)))
        shares[settled] = blended(self.by_scale[0, settled], 1)
        return shares
