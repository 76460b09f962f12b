"""All that is learnt from the user's own labels, fitted once on a capped sample."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..bands import principal_components
from ..progress import Progress
from ..samples import Samples
from .arrays import group_sums, own, scatter_within, telling_axes, with_floor
from .classifiers import Kernel, Linear, Neighbours, Pixels, Student
from .layout import Bodies
from .peers import Peers

_SAMPLE, _SAMPLE_A_CLASS = 4000, 30
_COMPONENTS, _CLASS_AXES, _TEXTURE_AXES = 32, 12, 12
_LANDMARKS, _REFERENCES, _FOLDS = 384, 1024, 12
_CONFIRMED_WEIGHT = 3


@dataclass(frozen=True)
class Opinions:
    """What some pixels look like. Votes are (pixels, classes)."""

    linear: np.ndarray
    kernel: np.ndarray
    consensus: np.ndarray  # the mean vote of all four classifiers
    distance: np.ndarray  # (pixels,) squared, to the nearest labelled pixel of another body


class Panel:
    """The classifiers, and the metric in which pieces of a polygon are compared."""

    def __init__(self, samples: Samples, bodies: Bodies, rng: np.random.Generator, progress: Progress) -> None:
        self.samples, self.bodies = samples, bodies
        classes = len(samples.classes)
        self.rows, weight = _weighted_sample(samples, bodies, rng)
        self._weight = weight
        self._project = principal_components(samples.spectra[self.rows], _COMPONENTS)
        plain = self.pixels(self.rows)
        self._total = (plain.points.T * weight) @ plain.points / weight.sum()
        self._unit_weight = np.bincount(plain.label, weight) / np.bincount(plain.label)
        progress(0.1)

        self.linear = Linear(plain, classes, progress=progress)
        linear_votes = self.linear.votes(plain)
        progress(0.4)
        # Labels that look wrong have little say in the flexible classifiers, which would learn them.
        first_look = linear_votes + self._student(plain).votes(plain)
        trust = np.clip(2 * own(first_look, plain.label) / first_look.max(axis=1), 0.03, 1)
        trust[samples.confirmed[self.rows]] = 1
        self._weight = weight * trust
        fit = replace(plain, weight=self._weight)
        self.student = self._student(fit)
        progress(0.5)

        axes = self._likeness_axes(fit)
        self.kernel = Kernel(fit, classes, axes, fit.points[_draw(weight, _LANDMARKS, rng)], _folds(bodies))
        progress(0.8)
        references = _draw(fit.weight, max(_REFERENCES, 8 * classes), rng)
        self.neighbours = Neighbours(replace(fit, weight=trust)[references], classes, axes)

        body = np.unique(plain.body, return_inverse=True)[1]
        # Points have no inside, so there the spread within classes stands in.
        within = scatter_within(body, plain.points, weight) + 30 * _within_classes(fit)
        within /= len(body) - body.max() - 1 + 30
        self.texture_axes = telling_axes(self._total, with_floor(within, 0.01), _TEXTURE_AXES)[0]
        self.in_sample = np.bincount(plain.body, minlength=len(bodies.size)) > 0
        self.peers = self._peers(within + (0.03 * np.trace(self._total) / len(within) + 1e-5) * np.eye(len(within)))

        self.sample = fit
        self.sample_opinions = opinions = self.opinions(fit)
        self.linear_agreement, self.kernel_agreement = (
            np.average(own(votes, fit.label), weights=weight) for votes in (opinions.linear, opinions.kernel)
        )
        self.usual_distance = np.median(opinions.distance)
        self.class_sizes = samples.class_sizes
        self.point_share = np.count_nonzero(bodies.size == 1) / len(samples)

    def pixels(self, rows: np.ndarray) -> Pixels:
        place = np.searchsorted(self.rows, rows) % len(self.rows)
        weight = np.where(self.rows[place] == rows, self._weight[place], 0)
        points = self._project(self.samples.spectra.take(rows, 0))
        return Pixels(points, self.samples.label[rows], self.bodies.of_pixel[rows], weight)

    def opinions(self, pixels: Pixels) -> Opinions:
        linear, kernel = self.linear.votes(pixels), np.maximum(self.kernel.votes(pixels), 0)
        neighbours, distance = self.neighbours.votes_and_distance(pixels)
        return Opinions(linear, kernel, (linear + kernel + neighbours + self.student.votes(pixels)) / 4, distance)

    def _student(self, fit: Pixels) -> Student:
        axes = telling_axes(self._total, with_floor(_within_classes(fit), 0.01), _CLASS_AXES)[0]
        return Student(fit, len(self.samples.classes), axes, self._unit_weight)

    def _likeness_axes(self, fit: Pixels) -> np.ndarray:
        """Axes that favour what tells classes apart, scaled so that two pixels of a class lie about 1 apart."""
        within = _within_classes(fit)
        axes, variance = telling_axes(self._total, with_floor(within, 0.1), _CLASS_AXES)
        axes = axes * np.sqrt(1.15 - 1 / np.maximum(variance, 1))
        spread = np.trace(axes.T @ within @ axes) + 1e-4 * np.trace(axes.T @ self._total @ axes) + 1e-9
        return (axes / np.sqrt(2 * spread)).astype(np.float32)

    def _peers(self, prior: np.ndarray) -> Peers:
        bodies = self.bodies
        rows = np.flatnonzero(self.in_sample[bodies.of_pixel])
        body = (np.cumsum(self.in_sample) - 1)[bodies.of_pixel[rows]]
        size = bodies.size[self.in_sample]
        # Summed about the bands' mean, a chunk at a time: float32 would lose bands with a large offset.
        sums = np.zeros((len(size), len(prior)))
        for start in range(0, len(rows), 50_000):
            chunk = slice(start, start + 50_000)
            sums += group_sums(body[chunk], self._project(self.samples.spectra.take(rows[chunk], 0)), len(size))
        return Peers(sums / size[:, None], bodies.label[self.in_sample], size, len(self.samples.classes), prior)


def _weighted_sample(samples: Samples, bodies: Bodies, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Rows of every class, and their weights. A large polygon or class counts for more, but not in proportion."""
    say = bodies.size**-0.3
    say /= np.sqrt(np.bincount(bodies.label, say * bodies.size))[bodies.label]
    most = max(_SAMPLE, _SAMPLE_A_CLASS * len(samples.classes))
    rate = most / (say @ bodies.size)
    for _ in range(5):  # what the bodies that are taken whole cannot use goes to the others
        rate *= most / (np.minimum(rate * say, 1) @ bodies.size)
    least = _SAMPLE_A_CLASS / samples.class_sizes[bodies.label]
    chance = np.minimum(np.maximum(rate * say, least), 1) if len(samples) > most else np.ones(len(say))
    taken = rng.random(len(samples), np.float32) < chance.astype(np.float32)[bodies.of_pixel]
    rows = np.flatnonzero(taken)
    weight = (say / chance)[bodies.of_pixel[rows]] * np.where(samples.confirmed[rows], _CONFIRMED_WEIGHT, 1)
    return rows, weight / weight.mean()


def _within_classes(fit: Pixels) -> np.ndarray:
    return scatter_within(fit.label, fit.points, fit.weight) / fit.weight.sum()


def _draw(weight: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """Rows drawn by weight, without replacement."""
    return np.sort(np.argsort(rng.exponential(size=len(weight)) / weight)[:most])


def _folds(bodies: Bodies) -> np.ndarray:
    """Each class's bodies are dealt out in turn, so that a fold holds as little of one class as it can."""
    fold = np.empty(len(bodies.size), np.int8)
    fold[np.lexsort((-bodies.size, bodies.label))] = np.arange(len(fold)) % _FOLDS
    return fold
