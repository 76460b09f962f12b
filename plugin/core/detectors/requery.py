"""Margin-based re-querying: train a linear classifier, and ask again about the labels that it doubts."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from ..enums import Kind, Learner, Metric
from ..errors import SecondOpinionError, require_whole_number
from ..learning.linear import Hyperplanes, fit_hyperplanes
from ..numerics.groups import members, weighted_sample
from ..numerics.projection import Projection, standardiser
from ..numerics.threads import blocks, one_blas_thread
from ..progress import SILENT, Progress
from ..samples import Samples
from ..scores import Scores, Suspect
from . import query_strategies
from .query_strategies import nearest_others, round_robin

COMMITTEE = 15
_FIT_PIXELS, _FIT_VALUES = 60_000, 3_000_000  # beyond either, the classifier is trained on a weighted sample
_BLOCK_PIXELS = 32_768

_REASONS = {
    Metric.MNM: "It is among the pixels of its class that lie furthest towards the other classes.",
    Metric.MM: "It lies close to the boundary of its class.",
    Metric.USE: "The classifier finds several classes likely here.",
    Metric.USMS: "The two most likely classes have nearly the same probability here.",
    Metric.QBC: "It is among the pixels of its class on which a committee of classifiers agrees least.",
    Metric.KNN: "It is among the pixels of its class whose nearest spectra have the most mixed labels.",
    Metric.RAND: "Picked at random.",
}


@dataclass
class Requery:
    """Call it once per round with the corrected `Samples`. Each fit starts from the last, so later rounds are fast.

    Parameters
    ----------
    metric : the query strategy: "MNM", "MM", "USE", "USMS", "QBC", "KNN" or "RAND".
    learner : "logistic" or "svm".
    batch : the number of pixels to list in each round.
    seed : the same seed and input give the same result.
    """

    metric: Metric | str = Metric.MNM
    learner: Learner | str = Learner.LOGISTIC
    batch: int = 100
    seed: int = 0
    planes: Hyperplanes | None = field(default=None, init=False)  # of the last round, on standardised bands
    _classes: tuple[str, ...] = field(default=(), init=False)
    _spectra: np.ndarray = field(default_factory=lambda: np.empty((0, 0)), init=False, repr=False)
    _standard: Projection = field(init=False, repr=False)
    _neighbours: np.ndarray | None = field(default=None, init=False)

    @one_blas_thread()
    def __call__(self, samples: Samples, progress: Progress = SILENT) -> Scores:
        if not isinstance(samples, Samples):
            raise SecondOpinionError("Call a Requery with Samples.of(X, y).")
        samples.require_two_classes()
        require_whole_number("batch", self.batch, 0)
        metric, learner, label = Metric(self.metric), Learner(self.learner), samples.label
        if learner not in (Learner.LOGISTIC, Learner.SVM):
            raise SecondOpinionError("Re-querying needs a linear classifier: logistic or svm.")
        if samples.spectra is not self._spectra:
            self._spectra, self._neighbours = samples.spectra, None
            self._standard = standardiser(samples.spectra)
        rng = np.random.default_rng(self.seed)
        rows, weight = _training_rows(samples, rng)
        start = self._start(samples.classes)
        planes = fit_hyperplanes(
            self._x(rows), label[rows], weight, learner=learner, start=start, progress=progress.part(0, 0.3)
        )
        self.planes, self._classes = planes, samples.classes

        def probabilities(which: slice | np.ndarray) -> np.ndarray:
            return planes.probabilities(planes.decisions(self._x(which)))

        if metric is Metric.QBC:
            priority = self._committee_entropy(samples, planes, rows, weight, rng, progress.part(0.3, 0.9))
        elif metric is Metric.KNN:
            priority = self._neighbour_entropy(samples, rng, progress.part(0.3, 0.9))
        elif metric is Metric.RAND:
            priority = rng.random(len(samples))
        else:
            priority = self._by_block(lambda block: _measure(metric, planes, self._x(block), label[block]), progress)
        confidence = self._by_block(
            lambda block: probabilities(block)[label[block], np.arange(len(label[block]))], progress.part(0.9, 1)
        )
        confidence[samples.confirmed] = 1

        def class_probability(index: int) -> np.ndarray:
            return self._by_block(lambda block: probabilities(block)[index], progress)

        turns = np.zeros_like(label) if metric is Metric.RAND else label
        batch = round_robin(
            priority, turns, ~samples.reviewed, self.batch, class_probability if metric is Metric.USMS else None
        )
        likeliest = probabilities(np.array(batch, int)).argmax(axis=0).tolist()
        queue = [
            Suspect(
                np.array([row]), Kind.PIXEL, _REASONS[metric], float(priority[row]), None if to == label[row] else to
            )
            for row, to in zip(batch, likeliest)
        ]
        return Scores(confidence, queue, {})

    def _x(self, which: slice | np.ndarray) -> np.ndarray:
        """Standardised as needed, since a second copy of a hyperspectral table can take a gigabyte."""
        return self._standard(self._spectra[which])

    def _start(self, classes: tuple[str, ...]) -> Hyperplanes | None:
        last = self.planes
        if last is None or last.theta.shape[1] != self._spectra.shape[1] or not set(classes) <= set(self._classes):
            return None
        order = [self._classes.index(name) for name in classes]
        return replace(last, theta=last.theta[order], intercept=last.intercept[order])

    def _by_block(self, measure: Callable[[slice], np.ndarray], progress: Progress) -> np.ndarray:
        parts = []
        for block in blocks(len(self._spectra), _BLOCK_PIXELS):
            progress.stop_if_cancelled()
            parts.append(measure(block))
        return np.concatenate(parts)

    def _committee_entropy(
        self,
        samples: Samples,
        planes: Hyperplanes,
        rows: np.ndarray,
        weight: np.ndarray | None,
        rng: np.random.Generator,
        progress: Progress,
    ) -> np.ndarray:
        by_class = members(samples.label[rows])
        committee = []
        for _, stage in progress.split(range(COMMITTEE)):
            # Half of each class, so that every member knows every class.
            half = np.concatenate([rng.permutation(own)[: (len(own) + 1) // 2] for own in by_class])
            x, label, weights = self._x(rows[half]), samples.label[rows[half]], None if weight is None else weight[half]
            learner = Learner(self.learner)
            committee.append(fit_hyperplanes(x, label, weights, learner=learner, start=planes, progress=stage))

        def measure(block: slice) -> np.ndarray:
            votes = np.array([member.decisions(self._x(block)).argmax(axis=0) for member in committee])
            return query_strategies.vote_entropy(votes, len(samples.classes))

        return self._by_block(measure, progress)

    def _neighbour_entropy(self, samples: Samples, rng: np.random.Generator, progress: Progress) -> np.ndarray:
        if self._neighbours is None:
            self._neighbours = nearest_others(self._x, len(samples), _training_rows(samples, rng)[0], progress)
        near, classes = self._neighbours, len(samples.classes)
        return self._by_block(
            lambda block: query_strategies.vote_entropy(samples.label[near[block].T], classes), progress
        )


def _training_rows(samples: Samples, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray | None]:
    maximum = min(_FIT_PIXELS, _FIT_VALUES // samples.spectra.shape[1])
    if len(samples) <= maximum:
        return np.arange(len(samples)), None
    return weighted_sample(samples.label, maximum // len(samples.classes), rng)


def _measure(metric: Metric, planes: Hyperplanes, x: np.ndarray, label: np.ndarray) -> np.ndarray:
    decisions = planes.decisions(x)
    if metric is Metric.MNM:
        return query_strategies.negative_margin(decisions, planes.theta, label)
    if metric is Metric.MM:
        return query_strategies.minimum_margin(decisions, planes.theta, label)
    probabilities = planes.probabilities(decisions)
    return (
        query_strategies.entropy(probabilities) if metric is Metric.USE else query_strategies.top_two_gap(probabilities)
    )
