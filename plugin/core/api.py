"""The public Python API. It needs no QGIS: see docs/python-api.md. Bad input raises `SecondOpinionError`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import wraps
from inspect import signature
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from . import scores
from .detectors import registry
from .detectors.registry import default_threshold
from .detectors.requery import Requery
from .enums import Cleaning, Covariance, Kind, Learner, Method, Metric
from .errors import Cancelled, SecondOpinionError, require_whole_number
from .evaluation import cleaning_gain, folds, simulated_review
from .evaluation.cleaning_gain import Background, Evaluation, Reviewed, Study
from .evaluation.simulated_review import Experiment, Findings
from .learning import band_selection, classifier, subclasses
from .learning.band_selection import BandChoice
from .learning.classifier import Training
from .learning.subclasses import Split
from .learning.weights import training_weights
from .numerics.outliers import clip_outliers
from .progress import SILENT, Progress
from .samples import Samples, along_rows, as_column, as_spectra
from .scores import Suspect

__all__ = [
    "BandChoice",
    "Cancelled",
    "Classifier",
    "Cleaning",
    "Covariance",
    "Evaluation",
    "Experiment",
    "Findings",
    "Ground",
    "Kind",
    "Learner",
    "Method",
    "Metric",
    "Progress",
    "Requery",
    "Reviewed",
    "Samples",
    "Scores",
    "SecondOpinionError",
    "Split",
    "Study",
    "Suspect",
    "Training",
    "check",
    "default_threshold",
    "evaluate",
    "hold_out",
    "plant_noise",
    "pwem",
    "requery",
    "run_experiment",
    "select_bands",
    "site_folds",
    "split_class",
    "train",
    "training_weights",
]

Function = TypeVar("Function", bound=Callable[..., Any])
Ground = Background  # its public name


@dataclass(frozen=True)
class Scores(scores.Scores):
    """The result of a detector.

    Attributes
    ----------
    confidence : (pixels,) the probability that each label is right. NaN where it was not assessed.
    suspects : the likely mistakes as a list of `Suspect`, in the order in which to review them.
    not_assessed : the reason for each class that was not assessed, by its name.
    classes : the values of `y` in order of appearance. A suspect's `suggested` is an index into them.
    """

    classes: np.ndarray = field(default_factory=lambda: np.empty(0))


class Classifier(classifier.Classifier):
    """What `train` returns. Its `classes` are the class names as text."""

    def predict(self, spectra: ArrayLike, progress: Progress = SILENT) -> np.ndarray:
        """For (pixels, bands) finite numbers: the index into `classes` of each pixel's most likely class."""
        return super().predict(self._checked(spectra), progress)

    def probabilities(self, spectra: ArrayLike, progress: Progress = SILENT) -> np.ndarray:
        """For (pixels, bands) finite numbers: the (classes, pixels) probabilities."""
        return super().probabilities(self._checked(spectra), progress)

    def _checked(self, spectra: ArrayLike) -> np.ndarray:
        bands = len(self.standardise.mean)
        table = np.empty((0, bands)) if getattr(spectra, "shape", None) == (0, bands) else as_spectra(spectra)
        if table.shape[1] != bands:
            raise SecondOpinionError(f"The spectra have {table.shape[1]} bands, and the classifier needs {bands}.")
        return table


def check(
    X: ArrayLike | Samples | None = None,
    y: ArrayLike | None = None,
    *,
    groups: ArrayLike | None = None,
    row: ArrayLike | None = None,
    col: ArrayLike | None = None,
    confirmed: ArrayLike | None = None,
    seed: int = 0,
    progress: Progress = SILENT,
    samples: Samples | None = None,
) -> Scores:
    """Find the labels that are probably wrong. This is the default detector.

    Parameters
    ----------
    X : (pixels, bands) numbers, as an array, a list of rows or a pandas DataFrame. Or `Samples`, without `y`.
    y : (pixels,) the class of each row, as names or numbers.
    groups : (pixels,) the id of each pixel's polygon. By default each row is a separate point.
    row, col : (pixels,) each pixel's position in its image. Give both or neither.
    confirmed : (pixels,) True where the label is certain. Those rows are never suspects.
    seed : the same seed and input give the same result.
    progress : reports progress and cancels.
    samples : the same as giving `Samples` for `X`.
    """
    given = _samples(samples if X is None else X, y, feature=groups, row=row, col=col, confirmed=confirmed)
    if not given.has_positions and given.feature.max() + 1 < len(given):
        given, progress = _in_order_of_confidence(given, seed, progress.part(0, 0.5)), progress.part(0.5, 1)
    return _run(registry.CHECK, given, y, seed, progress)


def pwem(
    X: ArrayLike | Samples | None = None,
    y: ArrayLike | None = None,
    *,
    groups: ArrayLike | None = None,
    row: ArrayLike | None = None,
    col: ArrayLike | None = None,
    confirmed: ArrayLike | None = None,
    k_range: tuple[int, int] = (2, 4),
    covariance: Covariance | str = Covariance.FULL,
    balanced: bool = True,
    most_bands: int = 12,
    starts: int | None = None,
    suspects: int = 100,
    seed: int = 0,
    progress: Progress = SILENT,
    samples: Samples | None = None,
) -> Scores:
    """Score each label by pair-wise expectation maximisation. Each pixel is scored alone, whatever its group.

    Parameters
    ----------
    X : (pixels, bands) numbers, as an array, a list of rows or a pandas DataFrame. Or `Samples`, without `y`.
    y : (pixels,) the class of each row, as names or numbers.
    groups : (pixels,) the id of each pixel's polygon. By default each row is a separate point.
    row, col : (pixels,) each pixel's position in its image. Give both or neither.
    confirmed : (pixels,) True where the label is certain. Those rows are never suspects.
    k_range : the minimum and maximum number of clusters for each pair of classes.
    covariance : "full" or "diagonal".
    balanced : gives both classes of a pair the same total weight. False is the exact formula of the paper.
    most_bands : more bands than this are reduced to their principal components.
    starts : the number of runs to average. By default six, and fewer with many large classes. The paper uses 1.
    suspects : the number of pixels to list, the lowest confidence first.
    seed : the same seed and input give the same result.
    progress : reports progress and cancels.
    samples : the same as giving `Samples` for `X`.
    """
    given = _samples(samples if X is None else X, y, feature=groups, row=row, col=col, confirmed=confirmed)
    if np.shape(k_range) != (2,):
        raise SecondOpinionError("k_range must be two numbers, such as (2, 4).")
    options = {
        "K_MIN": require_whole_number("k_range", k_range[0], 2),
        "K_MAX": require_whole_number("k_range", k_range[1], 2),
        "COVARIANCE": Covariance(covariance),
        "BALANCED": bool(balanced),
        "MOST_BANDS": require_whole_number("most_bands", most_bands),
        "STARTS": 0 if starts is None else require_whole_number("starts", starts),
        "COUNT": require_whole_number("suspects", suspects, 0),
    }
    return _run(registry.PWEM, given, y, seed, progress, **options)


def requery(
    X: ArrayLike | Samples | None = None,
    y: ArrayLike | None = None,
    *,
    groups: ArrayLike | None = None,
    row: ArrayLike | None = None,
    col: ArrayLike | None = None,
    confirmed: ArrayLike | None = None,
    metric: Metric | str = Metric.MNM,
    learner: Learner | str = Learner.LOGISTIC,
    batch: int = 100,
    seed: int = 0,
    progress: Progress = SILENT,
    samples: Samples | None = None,
) -> Scores:
    """One round of re-querying: a linear classifier picks the next pixels to review. It needs scikit-learn.

    Parameters
    ----------
    X : (pixels, bands) numbers, as an array, a list of rows or a pandas DataFrame. Or `Samples`, without `y`.
    y : (pixels,) the class of each row, as names or numbers.
    groups : (pixels,) the id of each pixel's polygon. By default each row is a separate point.
    row, col : (pixels,) each pixel's position in its image. Give both or neither.
    confirmed : (pixels,) True where the label is certain. Those rows are never suspects.
    metric : the query strategy: "MNM", "MM", "USE", "USMS", "QBC", "KNN" or "RAND", in any letter case.
    learner : "logistic" or "svm".
    batch : the number of pixels to list.
    seed : the same seed and input give the same result.
    progress : reports progress and cancels.
    samples : the same as giving `Samples` for `X`.
    """
    given = _samples(samples if X is None else X, y, feature=groups, row=row, col=col, confirmed=confirmed)
    options = {"METRIC": Metric(metric), "LEARNER": Learner(learner), "BATCH": require_whole_number("batch", batch, 0)}
    return _run(registry.REQUERY, given, y, seed, progress, **options)


def _takes_samples(function: Function) -> Function:
    """For a function whose first argument must be `Samples`."""

    @wraps(function)
    def checked(*arguments: Any, **named: Any) -> Any:
        given = signature(function).bind(*arguments, **named).arguments
        require_whole_number("seed", given.get("seed", 0), 0)
        name, first = next(iter(given.items()))
        if not isinstance(first, Samples):
            raise SecondOpinionError(f"{function.__name__} needs Samples.of(X, y) as its argument “{name}”.")
        return function(*arguments, **named)

    return cast(Function, checked)


@_takes_samples
def train(
    samples: Samples, weight: ArrayLike | None = None, training: Training | None = None, progress: Progress = SILENT
) -> Classifier:
    """Train a classifier. It needs scikit-learn.

    Parameters
    ----------
    samples : from `Samples.of`.
    weight : (pixels,) numbers of 0 or more, as from `training_weights`. A pixel of weight 0 is left out.
    training : the learner and its settings. By default a random forest.
    progress : reports progress and cancels.
    """
    return Classifier(**vars(classifier.train(samples, weight, training, progress)))


def split_class(spectra: ArrayLike, *, most_parts: int = 2, seed: int = 0, progress: Progress = SILENT) -> Split:
    """Split one class into subclasses by Gaussian mixtures and BIC.

    Parameters
    ----------
    spectra : (pixels, bands) numbers, of that class alone.
    most_parts : the maximum number of subclasses.
    seed : the same seed and input give the same result.
    progress : reports progress and cancels.
    """
    table = as_spectra(spectra, copy=True)
    clip_outliers(table, np.zeros(len(table), int))
    maximum, seed = require_whole_number("most_parts", most_parts, 2), require_whole_number("seed", seed, 0)
    return subclasses.split_class(table, max_subclasses=maximum, seed=seed, progress=progress)


evaluate = _takes_samples(cleaning_gain.evaluate)
hold_out = _takes_samples(folds.hold_out)
plant_noise = _takes_samples(simulated_review.plant_noise)
run_experiment = _takes_samples(simulated_review.run_experiment)
select_bands = _takes_samples(band_selection.select_bands)
site_folds = _takes_samples(folds.site_folds)


def _samples(X: ArrayLike | Samples | None, y: ArrayLike | None, **columns: ArrayLike | None) -> Samples:
    if not isinstance(X, Samples):
        if X is None or y is None:
            raise SecondOpinionError("Give the spectra X and their labels y.")
        return Samples.of(X, y, **columns)
    if any(each is not None for each in (y, *columns.values())):
        raise SecondOpinionError("Samples already hold the labels, groups and positions. Give those to Samples.of.")
    return X


def _run(
    detector: registry.Detector, samples: Samples, y: ArrayLike | None, seed: int, progress: Progress, **options: Any
) -> Scores:
    found = detector.build({**options, "SEED": require_whole_number("seed", seed, 0)})(samples, progress)
    first_rows = np.unique(samples.label, return_index=True)[1]
    classes = np.array(samples.classes) if y is None else as_column("y", y, len(samples))[first_rows]
    return Scores(found.confidence, found.suspects, found.not_assessed, classes)


def _in_order_of_confidence(samples: Samples, seed: int, progress: Progress) -> Samples:
    """Each group as a line of pixels, in order of their scores as separate points.

    The check finds a wrong part of a polygon among neighbouring pixels. Without positions it would find only
    polygons that are wrong as a whole.
    """
    points = replace(samples, feature=np.arange(len(samples), dtype=np.int32))
    order = np.lexsort((_run(registry.CHECK, points, None, seed, progress).confidence, samples.label, samples.feature))
    row, col = along_rows(np.argsort(order) + samples.feature)
    return replace(samples, row=row, col=col)
