"""Does cleaning give a better detector of one class? Section 6 of the PWEM paper."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..detectors.registry import detector
from ..enums import Cleaning, Learner
from ..errors import SecondOpinionError
from ..learning.classifier import Classifier, TooFewClasses, Training, train
from ..learning.weights import class_thresholds, training_weights
from ..numerics.projection import principal_components
from ..numerics.threads import in_threads
from ..progress import SILENT, Progress
from ..reduced_imagery import in_fewer_bands
from ..samples import Samples, as_spectra
from .folds import Fold, scene_folds, site_folds

ORIGINAL, REVIEWED = "original", "reviewed"
_MIN_SHARE_TRAINED = 0.5
_REDUCED_PIXELS = 1_000  # of a class, which is plenty for a hyperplane on a few components
_MIN_RECALL = 0.1  # below it, cleaning has nothing to improve


@dataclass(frozen=True)
class Study:
    """What `evaluate` measures.

    Parameters
    ----------
    target : the name of the class to find.
    ignored : the names of classes that are used for training but not for testing.
    methods : the detectors to clean with: "check", "pwem" or "pwem-literal".
    threshold : pixels with a lower confidence are dropped. None for each method's default.
    cleaned : the names of the classes to filter and weight. Empty for all.
    c_values : the values of C at which the classifier is trained.
    learner : "svm" or "logistic".
    folds : the number of folds of sites, where scenes are not held out.
    seed : the same seed and input give the same result.
    balanced : gives every class the same total weight in training.
    components : if there are more bands, the classifier sees this many principal components. 0 for all the bands.
    """

    target: str
    ignored: Sequence[str] = ()
    methods: Sequence[str] = ("check",)
    threshold: float | None = None
    cleaned: Sequence[str] = ()
    c_values: Sequence[float] = (0.01, 0.1, 1, 10, 100)
    learner: Learner | str = Learner.SVM
    folds: int = 5
    seed: int = 0
    balanced: bool = False
    components: int = 0

    def training(self, c: float) -> Training:
        most_pixels = _REDUCED_PIXELS if self.components else 0
        return Training(self.learner, c, balanced=self.balanced, most_pixels=most_pixels, seed=self.seed)


@dataclass(frozen=True)
class Background:
    """Pixels of one image on which the target is not expected."""

    spectra: np.ndarray  # (pixels, bands)
    scale: float = 1.0  # how many of the image's pixels each stands for

    def __post_init__(self) -> None:
        if len(self.spectra):
            object.__setattr__(self, "spectra", as_spectra(self.spectra))


@dataclass(frozen=True)
class Reviewed:
    samples: Samples  # the same rows as the original, with corrected labels
    remains: np.ndarray  # a mask of those that the review did not exclude
    tests: bool = False  # test every variant on these labels, and not on the original ones


@dataclass(frozen=True)
class Outcome:
    """One way of treating the training labels. Each array has one value for each C, or NaN if it was not measured."""

    precision: np.ndarray
    recall: np.ndarray
    f_measure: np.ndarray
    mistaken: np.ndarray  # false positives among all the held-out labels
    unlabelled: np.ndarray  # false positives per image, in unlabelled areas
    free: np.ndarray  # false positives per image, on scenes free of the target
    target_kept: float  # the target's weight in training, as a share of its original pixels


@dataclass(frozen=True)
class Evaluation:
    study: Study
    by_scene: bool
    folds: int
    outcomes: dict[str, Outcome]  # by the name of the variant; the first is the original

    def median_f_measure(self, variant: str) -> float:
        return float(np.median(self.outcomes[variant].f_measure))

    def cut(self, variant: str, measure: str) -> float:
        """By what share the variant lowers the median false positives: "mistaken", "unlabelled" or "free"."""
        before, after = (float(np.median(getattr(self.outcomes[name], measure))) for name in (ORIGINAL, variant))
        return 1 - after / before if before > 0 else np.nan


def c_sweep(lowest: float, highest: float, steps: int) -> list[float]:
    """Evenly spaced on a log scale."""
    return [float(f"{c:.3g}") for c in np.unique(np.geomspace(lowest, highest, steps))]


def variant_name(method: str, cleaning: Cleaning) -> str:
    return f"{'filtered' if cleaning is Cleaning.FILTER else 'weighted'} by {detector(method).id}"


def evaluate(
    samples: Samples,
    study: Study,
    *,
    unlabelled: Sequence[Background] = (),
    free: Sequence[Background] = (),
    reviewed: Reviewed | None = None,
    location: np.ndarray | None = None,
    progress: Progress = SILENT,
) -> Evaluation:
    """Compare classifiers trained on the original and the cleaned labels. Cleaning never sees the held-out labels.

    Parameters
    ----------
    samples : from `Samples.of`.
    study : the target class and the settings.
    unlabelled : the unlabelled pixels of each scene, on which false positives are counted.
    free : the pixels of scenes where the target does not occur.
    reviewed : the labels after a review, as one more variant.
    location : (pixels,) as for `site_folds`, where scenes may cover the same area.
    progress : reports progress and cancels.
    """
    (reviewed.samples if reviewed else samples).require_classes(
        name for name in (study.target, *study.ignored, *study.cleaned) if name not in samples.classes
    )
    if study.target in study.ignored:
        raise SecondOpinionError(
            f"“{study.target}” is the target, so it cannot be among the classes whose mistakes are not counted."
        )
    test = reviewed.samples if reviewed and reviewed.tests else samples
    is_target = _among(test, [study.target])
    counts = ~_among(test, study.ignored) & (reviewed.remains if reviewed and reviewed.tests else True)
    folds, by_scene = _folds(samples, study, is_target & counts, location)
    reduce = _reduction(samples, study)
    spectra = reduce(samples.spectra)
    unlabelled, free = (
        [replace(each, spectra=reduce(each.spectra)) if len(each.spectra) else each for each in own]
        for own in (unlabelled, free)
    )
    for_detectors = in_fewer_bands(samples)
    counts_by_fold: dict[str, list[np.ndarray]] = {}
    kept: dict[str, list[float]] = {}
    for (rest, held), stage in progress.split(folds):
        own_background = unlabelled[samples.scene[held.argmax()] :][:1] if by_scene else unlabelled
        trial = _Trial(study, spectra[held & counts], is_target[held & counts], own_background, free)
        variants = training_variants(for_detectors, rest, study, reviewed, stage.part(0, 0.3))
        for (name, (labels, weight)), step in stage.part(0.3, 1).split(list(variants.items())):
            counts_by_fold.setdefault(name, []).append(
                trial.sweep(replace(labels, spectra=spectra[rest]), weight, step)
            )
            kept.setdefault(name, []).append(float(weight[_among(labels, [study.target])].sum()))
            if not kept[name][-1]:
                progress.warn(f"{name.capitalize()}: in one fold, no pixel of “{study.target}” is left to train on.")
    outcomes = {
        name: _outcome(np.array(own), sum(kept[name]), sum(kept[ORIGINAL])) for name, own in counts_by_fold.items()
    }
    return Evaluation(study, by_scene, len(folds), outcomes)


def overlooks_target(samples: Samples, study: Study, location: np.ndarray | None, progress: Progress) -> str:
    """The class that the study's classifier takes the target for, if it finds next to none of it. Otherwise empty."""
    is_target = _among(samples, [study.target])
    if not is_target.any() or study.target in study.ignored:
        return ""
    samples = replace(samples, spectra=_reduction(samples, study)(samples.spectra))
    c_values, taken = sorted(study.c_values), Counter[str]()
    training = study.training(c_values[len(c_values) // 2])
    for (rest, held), stage in progress.split(_folds(samples, study, is_target, location)[0]):
        with suppress(TooFewClasses):
            if (held & is_target).any():
                model = train(samples, rest, training, stage)
                counts = np.bincount(model.predict(samples.spectra[held & is_target]))
                taken.update(dict(zip(model.classes, counts.tolist())))
        if taken[study.target] >= _MIN_RECALL * np.count_nonzero(is_target):
            return ""
    return taken.most_common(1)[0][0] if taken else ""


def _reduction(samples: Samples, study: Study) -> Callable[[np.ndarray], np.ndarray]:
    if 0 < study.components < samples.spectra.shape[1]:
        return principal_components(samples.spectra, study.components).in_blocks
    return np.asarray


def _folds(samples: Samples, study: Study, target: np.ndarray, location: np.ndarray | None) -> tuple[list[Fold], bool]:
    """And whether they are scenes. Those are the harder test, unless they label mostly the same area."""
    if len(np.unique(samples.scene[target])) > 1:
        folds = list(scene_folds(samples, location))
        # How often each pixel is trained on, of the times that it could be.
        used = np.count_nonzero([fold.train for fold in folds], axis=0) / (len(folds) - 1)
        if min(used.mean(), used[target].mean()) >= _MIN_SHARE_TRAINED and all(fold.train.any() for fold in folds):
            return folds, True
    folds = [fold for fold in site_folds(samples, study.folds, study.seed, location) if fold.train.any()]
    if not any((test & target).any() and (rest & target).any() for rest, test in folds):
        raise SecondOpinionError(
            f"For both training and testing, “{study.target}” must be labelled in at least two polygons or points, "
            "in different places."
        )
    return folds, False


def _among(samples: Samples, names: Sequence[str]) -> np.ndarray:
    return np.array([name in names for name in samples.classes])[samples.label]


def training_variants(
    samples: Samples, rows: np.ndarray, study: Study, reviewed: Reviewed | None, progress: Progress
) -> dict[str, tuple[Samples, np.ndarray]]:
    """The labels and weights that each variant trains on, for the pixels of the mask `rows`."""
    given = samples.subset(rows)
    variants = {ORIGINAL: (given, np.ones(len(given), np.float32))}
    among = _among(given, study.cleaned) if study.cleaned else None
    for method, stage in progress.split([detector(each) for each in study.methods]):
        # A fold may leave one class, which no detector can score.
        can_score = len(given.classes) > 1
        confidence = method.confidence(given, study.seed, stage) if can_score else np.full(len(given), np.nan)
        usual = class_thresholds(confidence, given.label, len(given.classes), method.threshold)
        threshold = usual[given.label] if study.threshold is None else study.threshold
        for cleaning in (Cleaning.FILTER, Cleaning.WEIGHT):
            variants[variant_name(method.id, cleaning)] = (
                given,
                training_weights(confidence, cleaning, threshold, among),
            )
    if reviewed:
        corrected = replace(given, label=reviewed.samples.label[rows], classes=reviewed.samples.classes)
        variants[REVIEWED] = corrected, reviewed.remains[rows].astype(np.float32)
    return variants


@dataclass(frozen=True)
class _Trial:
    """What one fold's classifiers are tested on."""

    study: Study
    spectra: np.ndarray
    is_target: np.ndarray
    unlabelled: Sequence[Background]
    free: Sequence[Background]

    def sweep(self, labels: Samples, weight: np.ndarray, progress: Progress) -> np.ndarray:
        """For each C: hits, false alarms and misses among the labels, and false positives on both backgrounds."""
        models: list[Classifier | None] = []
        for c, stage in progress.part(0, 0.7).split(self.study.c_values):
            training = self.study.training(c)
            try:
                models.append(train(labels, weight, training, stage))
            except TooFewClasses:
                models.append(None)
        count = partial(self._counts, progress=progress.cancel_only)
        return np.array(list(in_threads(count, models, progress.part(0.7, 1))))

    def _counts(self, model: Classifier | None, progress: Progress) -> list[float]:
        def detects(spectra: np.ndarray) -> np.ndarray:
            if model is None or self.study.target not in model.classes:
                return np.zeros(len(spectra), bool)
            return model.predict(spectra, progress) == model.classes.index(self.study.target)

        def per_image(images: Sequence[Background]) -> float:
            return float(np.mean([detects(each.spectra).sum() * each.scale for each in images])) if images else np.nan

        found, real = detects(self.spectra), self.is_target
        labelled = [float(each.sum()) for each in (found & real, found & ~real, ~found & real)]
        return [*labelled, per_image(self.unlabelled), per_image(self.free)]


def _outcome(counts_by_fold: np.ndarray, kept: float, given: float) -> Outcome:
    """Counts are pooled over the folds, since a fold may hold none of the target."""
    hits, false_alarms, misses = counts_by_fold.sum(axis=0).T[:3]
    unlabelled, free = counts_by_fold.mean(axis=0).T[3:]
    precision = hits / np.maximum(hits + false_alarms, 1)
    f_measure = 2 * hits / (2 * hits + false_alarms + misses)
    share_kept = kept / given if given else np.nan
    return Outcome(
        precision=precision,
        recall=hits / (hits + misses),
        f_measure=f_measure,
        mistaken=false_alarms,
        unlabelled=unlabelled,
        free=free,
        target_kept=share_kept,
    )
