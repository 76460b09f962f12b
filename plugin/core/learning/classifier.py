"""A classifier trained on labelled pixels, for mapping and for measuring what cleaning gains."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from ..dependencies import require_scikit_learn
from ..enums import Learner
from ..errors import SecondOpinionError, require_whole_number
from ..numerics.groups import largest, members
from ..numerics.projection import Projection, standardiser
from ..numerics.threads import blocks
from ..progress import SILENT, Progress
from ..samples import Samples
from .forest import Forest, fit_forest
from .linear import Hyperplanes, fit_hyperplanes

_BLOCK_PIXELS = 16_384  # small enough to stay in the processor's cache
_FIT_VALUES = 2_500_000  # pixels x bands; each thread copies them, and one fit cannot be cancelled
_DEPTH = 12
_FIT_PIXELS = 300, 5_000  # of each class


class TooFewClasses(SecondOpinionError):
    def __init__(self) -> None:
        super().__init__("Fewer than two classes have any weight. Check the weights, or clean the labels less.")


@dataclass(frozen=True)
class Training:
    """How to train a classifier.

    Parameters
    ----------
    learner : "forest", "svm" or "logistic".
    c : the C of the linear learners. A lower value gives a smoother fit.
    trees, depth : the number of trees in a forest, and their maximum depth. 0 means 12.
    balanced : gives every class the same total weight.
    most_pixels : a larger class is subsampled, and keeps its full weight. With 0 the limit is chosen automatically.
    seed : the same seed and input give the same result.
    nearby : lets the spatial forest of the Classify algorithm favour the classes that are labelled nearby.
    """

    learner: Learner | str = Learner.FOREST
    c: float = 1.0
    trees: int = 100
    depth: int = 0
    balanced: bool = False
    most_pixels: int = 0
    seed: int = 0
    nearby: bool = True

    def __post_init__(self) -> None:
        Learner(self.learner)
        for name, minimum in (("trees", 1), ("depth", 0), ("most_pixels", 0), ("seed", 0)):
            require_whole_number(name, getattr(self, name), minimum)
        if not (isinstance(self.c, Real) and 0 < self.c < np.inf):
            raise SecondOpinionError(f"c must be a number above 0, and not {self.c!r}.")


@dataclass(frozen=True)
class Classifier:
    """Spectra are (pixels, bands) tables with no NaN."""

    classes: tuple[str, ...]
    standardise: Projection
    model: Hyperplanes | Forest

    def predict(self, spectra: np.ndarray, progress: Progress = SILENT) -> np.ndarray:
        """The index of each pixel's likeliest class."""
        found = np.empty(len(spectra), np.uint16)
        for block in progress.over(blocks(len(spectra), _BLOCK_PIXELS)):
            x = self._standard(spectra[block])
            if isinstance(self.model, Forest):
                found[block] = self.model.predict(x)
            else:
                slope, offset = self.model.sigmoid.astype(np.float32)
                found[block] = (self.model.decisions(x) * slope + offset).argmax(axis=0)
        return found

    def probabilities(self, spectra: np.ndarray, progress: Progress = SILENT) -> np.ndarray:
        """(classes, pixels)"""
        found = np.empty((len(self.classes), len(spectra)), np.float32)
        for block in progress.over(blocks(len(spectra), _BLOCK_PIXELS)):
            x = self._standard(spectra[block])
            found[:, block] = self.model.probabilities(x if isinstance(self.model, Forest) else self.model.decisions(x))
        return found

    @property
    def band_importance(self) -> np.ndarray:
        """Shares that add up to 1: of the impurity that a forest's splits remove, or of a linear model's slopes."""
        if isinstance(self.model, Forest):
            return self.model.importance
        slopes = np.abs(self.model.theta * self.model.sigmoid[0]).sum(axis=0)
        return slopes / (slopes.sum() or 1)

    def _standard(self, spectra: np.ndarray) -> np.ndarray:
        return self.standardise(spectra.astype(np.float32, copy=False))


@dataclass(frozen=True)
class TrainingSet:
    """The pixels that are trained on."""

    rows: np.ndarray  # indices into the samples, class after class; pseudo-labels follow, and have none
    classes: np.ndarray  # the indices of the samples' classes that have any weight
    label: np.ndarray  # index into `classes`
    weight: np.ndarray  # gives each class its full weight again

    @classmethod
    def of(cls, label: np.ndarray, weight: np.ndarray, training: Training, columns: int) -> TrainingSet:
        """The draw ignores the weights, so that two cleanings of one set of labels differ by those alone."""
        draw = np.random.default_rng(training.seed).random(len(label), np.float32)
        maximum = training.most_pixels or int(np.clip(_FIT_VALUES // ((label.max() + 1) * columns), *_FIT_PIXELS))
        weighing = (own[weight[own] > 0] for own in members(label))
        picked = {index: np.sort(largest(draw, own, maximum)) for index, own in enumerate(weighing) if len(own)}
        if len(picked) < 2:
            raise TooFewClasses
        totals = np.bincount(label, weight)[list(picked)]
        totals = np.full(len(totals), totals.mean()) if training.balanced else totals
        own_weight = np.concatenate(
            [weight[own] * total / weight[own].sum() for own, total in zip(picked.values(), totals)]
        )
        # Only the weights' ratios matter: their unit must not act as C does.
        own_weight = own_weight * np.count_nonzero(weight) / own_weight.sum(dtype=float)
        own_label = np.repeat(np.arange(len(picked)), [len(own) for own in picked.values()])
        return cls(np.concatenate(list(picked.values())), np.array(list(picked)), own_label, own_weight)


def train(
    samples: Samples, weight: ArrayLike | None = None, training: Training | None = None, progress: Progress = SILENT
) -> Classifier:
    """A pixel of weight 0 is left out, and so is a class that has no other."""
    require_scikit_learn()
    training = training or Training()
    learner = Learner(training.learner)
    if learner is Learner.SPATIAL:
        raise SecondOpinionError("The spatial forest needs the image. For a table, choose forest, svm or logistic.")
    weight = np.ones(len(samples)) if weight is None else np.asarray(weight)
    if (
        weight.shape != (len(samples),)
        or weight.dtype.kind not in "biuf"
        or not (np.isfinite(weight) & (weight >= 0)).all()
    ):
        raise SecondOpinionError("The weights must be one number of 0 or more for each pixel.")
    chosen = TrainingSet.of(samples.label, weight, training, samples.spectra.shape[1])
    spectra = samples.spectra[chosen.rows]
    standardise = standardiser(spectra)
    table = standardise(spectra), chosen.label, chosen.weight
    model: Hyperplanes | Forest = (
        fit_forest(*table, trees=training.trees, depth=training.depth or _DEPTH, seed=training.seed, progress=progress)
        if learner is Learner.FOREST
        else fit_hyperplanes(*table, learner=learner, c=training.c, progress=progress)
    )
    return Classifier(tuple(samples.classes[index] for index in chosen.classes), standardise, model)
