"""The classifiers, fitted on a sample of the labels, and the stacking that weighs their votes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import optimize

from ...numerics.linalg import (
    discriminant_axes,
    group_centres,
    group_sums,
    own,
    product,
    scatter_within,
    search_tree,
    softmax,
    with_floor,
)
from ...progress import Progress
from .classifiers import KernelRidge, Kernels, Student
from .pixels import Pixels

_AXES, _STUDENT_AXES = 12, 16
_PRIOR = 30  # pixels' worth of the spread within classes in that within regions, since points have no inside
_IMAGERY_TERMS = 5  # of the stack's terms, the first so many know nothing of position
_MIN_TRUST = 0.03
# Where a distinct cluster holds two labels, vague probabilities and wrong labels explain it equally well.
# The priors settle that in favour of wrong labels.
_USUAL_LOG_ODDS = -2.0  # of a wrong label
_USUAL_SPREAD = 4.0  # of the log probabilities, between classes
_MAX_PAIRED = 40  # with more classes than this, no pair is taken to be confused more than another


@dataclass(frozen=True)
class Votes:
    """What some pixels look like, by fits that did not see the labels around them. Tables end in (pixels, classes)."""

    kernel: np.ndarray  # for each kernel, without the pixel's block
    kernel_without_region: np.ndarray
    student: np.ndarray  # probabilities
    distance: np.ndarray  # log squared Mahalanobis

    @cached_property
    def terms(self) -> np.ndarray:
        """What the stacks weigh. The votes themselves tell likely classes apart, and their logs unlikely ones."""
        pairs = [(3 * each, np.log(np.maximum(each, 0) + 0.03)) for each in self.kernel]
        return np.array([np.log(self.student + 0.003) / 2, *(term for pair in pairs for term in pair)])


class Ensemble:
    """Fitted twice: labels that look wrong the first time have little say in the second."""

    def __init__(
        self, references: Pixels, classes: int, blocks: list[slice], located: bool, progress: Progress
    ) -> None:
        """`blocks` are the groups of columns in the references' surroundings."""
        self.references, label, hold_out = references, references.label, references.hold_out
        in_block = np.bincount(hold_out)[hold_out]
        # A block that is most of its class leaves nothing to be compared with.
        share = in_block / np.bincount(label)[label]
        self.weight = in_block**-0.5 * (1.001 - share)
        spectrum = references.spectrum.astype(np.float64)
        total = np.atleast_2d(np.cov(spectrum.T))
        scale, spacing = _scale(references, blocks), _spacing(references) if located else 0
        self.trust = np.ones(len(references))
        for last in (False, True):
            within = scatter_within(label, spectrum, self.trust) / self.trust.sum()
            kernels = Kernels(references, _kernel_axes(total, within), scale, spacing)
            self._ridge = KernelRidge(kernels, references, self.trust, classes)
            axes = discriminant_axes(total, with_floor(within, 0.01), _STUDENT_AXES)[0]
            self.student = Student(references, self.trust, classes, axes)
            self.reference_votes = self.votes(references)
            terms = self.reference_votes.terms
            self.stack = Stack.fit(terms, label, self.weight)
            progress(0.5 + 0.4 * last)
            if not last:
                doubt = self.stack.doubt(softmax(self.stack.scores(terms)), label)
                self.trust = np.where(references.confirmed, 1, np.maximum(1 - doubt, np.maximum(share, _MIN_TRUST)))
        self.imagery_stack = Stack.fit(terms[:_IMAGERY_TERMS], label, self.weight)
        self.paired_stack = Stack.fit(terms, label, self.weight, by_pair=True)
        regions, region = np.unique(references.region, return_inverse=True)
        inside = scatter_within(region, spectrum, np.ones(len(region))) + _PRIOR * within
        inside /= len(region) - len(regions) + _PRIOR
        self.region_covariance = inside + with_floor(total, 0.03) - total
        self.texture_axes = discriminant_axes(total, with_floor(inside, 0.01), _AXES)[0]

    def votes(self, pixels: Pixels) -> Votes:
        scores, distance = self.student.scores_and_distances(pixels.spectrum, pixels.fold(Student.FOLDS))
        return Votes(*self._ridge.votes(pixels), softmax(scores), distance)

    def pair_thresholds(self, stack: Stack) -> tuple[np.ndarray, np.ndarray]:
        """(classes, classes) the margin halfway between two classes, and the share of their pixels that it tells apart.

        Against a margin of 0, a rare class would always lose.
        """
        label, weight = self.references.label, self.weight * self.trust
        scores = stack.scores(self.reference_votes.terms)
        margins = own(scores, label)[:, None] - scores
        mean = group_centres(label, margins, weight, scores.shape[1])
        threshold = (mean - mean.T) / 2
        right = group_centres(label, margins > threshold[label], weight, scores.shape[1])
        return threshold, (right + right.T) / 2


def _kernel_axes(total: np.ndarray, within: np.ndarray) -> np.ndarray:
    """Axes that favour what tells the classes apart."""
    axes, variance = discriminant_axes(total, with_floor(within, 0.05), len(total))
    axes = axes * np.sqrt(1.2 - 1 / np.maximum(variance, 1))
    return (axes / (2 * np.sqrt(np.trace(axes.T @ total @ axes)) + 1e-9)).astype(np.float32)


def _scale(references: Pixels, blocks: list[slice]) -> np.ndarray:
    """The spectrum, halfway to white, and each block of means count alike; a block of variances counts for less."""
    variance = references.spectrum.var(axis=0) + 1e-6
    parts, weights = [variance**-0.25 / np.sqrt(np.sqrt(variance).sum())], [1.0, *(1.0, 0.5) * (len(blocks) // 2)]
    for block in blocks:
        variance = references.surroundings[:, block].var(axis=0)
        parts.append(np.full(len(variance), (variance.sum() + 1e-3) ** -0.5))
    scale = np.concatenate([part * weight for part, weight in zip(parts, weights)])
    return (scale / (2 * np.linalg.norm(weights))).astype(np.float32)


def _spacing(references: Pixels) -> float:
    """How far it usually is from one block to the fourth nearest, in pixels."""
    hold_out = references.hold_out
    centres = group_centres(hold_out, references.position, np.ones(len(references)), hold_out.max() + 1)
    distance = search_tree(centres).query(centres, [min(5, len(centres))])[0]
    return max(float(np.median(distance)), 1)


@dataclass(frozen=True)
class Stack:
    slopes: np.ndarray  # (terms,) never negative
    offsets: np.ndarray  # (classes,)
    transition: np.ndarray  # (true, given) the share of each class that is given each name

    @classmethod
    def fit(cls, terms: np.ndarray, label: np.ndarray, weight: np.ndarray, by_pair: bool = False) -> Stack:
        """By the likelihood of the given labels. `terms` is (terms, pixels, classes), held out.

        With `by_pair`, a class may be mistaken for some more than for others. That counts wrong labels better, and
        ranks them worse, since it also takes real overlap for error.
        """
        count, pixels, classes = terms.shape
        # Classes first, since numpy is slow to reduce along short rows.
        table = np.ascontiguousarray((terms - terms.mean(axis=2, keepdims=True)).transpose(0, 2, 1)).reshape(count, -1)
        spread, other = float(table.mean(axis=0).std()) + 1e-3, 1 - np.eye(classes)
        pairs, weight = classes**2 * (by_pair and classes <= _MAX_PAIRED), weight.astype(np.float32)
        # The terms' shares and sharpness, the offsets, and the log odds of a wrong label: overall, by class, by pair.
        sizes = [count, 1, classes, 1, classes, pairs]
        centre = np.repeat([1 / count, np.log(_USUAL_SPREAD), 0, _USUAL_LOG_ODDS, 0, 0], sizes)
        precision = np.repeat([30, 2, 5, 0.5, 4 if pairs else 2, 1.5], sizes)
        # In these units the loss curves about alike in all directions, and few steps are needed.
        curvature = np.repeat([1, 0.2, 0.2 / classes, 0.05, 0.05 / classes, 0.05 / classes**2], sizes)
        unit = 1 / np.sqrt(precision + weight.sum() * curvature)

        def unpack(scaled: np.ndarray) -> tuple[Stack, float]:
            shares, sharpness, offsets, overall, of_class, of_pair = np.split(scaled * unit, np.cumsum(sizes)[:-1])
            log_odds = (overall + of_class)[:, None] + (of_pair.reshape(other.shape) if pairs else 0)
            gain, transition = np.exp(sharpness[0]) / spread, softmax(other * (log_odds - np.log(classes - 1)))
            return cls(*(each.astype(np.float32) for each in (shares * gain, offsets, transition))), gain

        def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
            stack, gain = unpack(scaled)
            true = softmax(((stack.slopes @ table).reshape(classes, pixels) + stack.offsets[:, None]).T).T
            joint = true * stack.transition[:, label]
            likelihood = joint.sum(axis=0) + 1e-12
            posterior = joint * (weight / likelihood)
            pull, counts = true * weight - posterior, group_sums(label, posterior.T, classes).T
            by_slope, by_cell = table @ pull.ravel(), (counts.sum(axis=1)[:, None] * stack.transition - counts) * other
            by_flip = np.r_[by_cell.sum(), by_cell.sum(axis=1), by_cell.ravel()[:pairs]]
            gradient = np.r_[by_slope * gain, by_slope @ stack.slopes, pull.sum(axis=1), by_flip]
            away = scaled * unit - centre
            return precision @ away**2 / 2 - weight @ np.log(likelihood, dtype=float), (
                gradient + precision * away
            ) * unit

        bounds = [(0, None)] * count + [(None, 4 / unit[count])] + [(None, None)] * sum(sizes[2:])
        options = {"maxiter": 40, "ftol": 1e-6}
        return unpack(
            optimize.minimize(loss, centre / unit, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
        )[0]

    def scores(self, terms: np.ndarray) -> np.ndarray:
        """(pixels, classes) logs of the probability of each true class, but for a constant in each row."""
        return np.einsum("t,tpc->pc", self.slopes, terms[: len(self.slopes)]) + self.offsets

    def label_probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Of the name that a pixel would be given. Unlike those of the true class, these are tested against the data.

        So they stay even where the imagery shows nothing.
        """
        return product(softmax(scores), self.transition)

    def doubt(self, probability: np.ndarray, label: np.ndarray) -> np.ndarray:
        """That the label is wrong, for a pixel taken alone."""
        joint = probability * self.transition.T[label]
        return 1 - own(joint, label) / (np.einsum("pc->p", joint) + 1e-20)
