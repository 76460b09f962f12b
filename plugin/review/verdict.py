"""What the model of the last scoring says at once about one label that was just drawn, or about any pixel."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..core.detectors.check import Model, check_label
from ..core.imagery import NativeImagery
from ..core.samples import Samples, place
from .assessment import NO_SUPPORT, Assessment, assess
from .queue import Item, Items, Picked
from .spectra import ClassSignature, Pixels, nearest_classes, spread

_REASONS = {
    Assessment.SUPPORTED: "The imagery supports “{}” here.",
    Assessment.CANNOT_TELL: "The imagery neither supports nor contradicts “{}” here.",
    Assessment.PROBABLY_WRONG: "The imagery does not fit “{}” here.",
}
_ALONE = "No other label has the class “{}”. Draw one in another place, so that they can be compared."
_UNSCORED = "It is being scored with the other labels."


@dataclass(frozen=True)
class Verdict:
    samples: Samples  # the label's pixels
    item: Item  # its first suspect or, where it has none, all of it; in the rows of those samples
    confidence: np.ndarray
    support: np.ndarray


def verdict_on(samples: Samples, model: Model | None) -> Verdict:
    """Without a model that knows the class, the verdict is that it must wait for the next scoring."""
    rows, given = np.arange(len(samples)), samples.classes[samples.label[0]]
    scores = None if model is None else check_label(model, _with_native_pixels(samples, model))
    if model is None or scores is None:
        item = Item(rows, given, "", Picked.LABEL.value, _UNSCORED, Assessment.UNSCORED.value)
        return Verdict(samples, item, np.full(len(rows), np.nan, np.float32), np.full(len(rows), NO_SUPPORT, np.int8))
    classes = model.samples.classes
    as_in_model = replace(samples, classes=classes, label=np.full(len(rows), classes.index(given)))
    suspects = Items.of_suspects(scores.suspects[:1], as_in_model)
    assessment = assess(scores.confidence, scores.support, is_suspect=False)
    item = suspects[0] if len(suspects) else whole_label(rows, given, assessment)
    return Verdict(samples, item, scores.confidence, scores.support)


def whole_label(rows: np.ndarray, given: str, assessment: Assessment) -> Item:
    """One that holds no suspect."""
    return Item(rows, given, "", Picked.LABEL.value, _REASONS[assessment].format(given), assessment.value)


def only_label(rows: np.ndarray, given: str) -> Item:
    return replace(whole_label(rows, given, Assessment.CANNOT_TELL), reason=_ALONE.format(given))


class LikeClasses(NamedTuple):
    shares: dict[str, float]  # the probability of each class by the imagery alone, the likeliest first
    foreign: bool  # it is far from all of them


def like_classes(pixels: Pixels, model: Model) -> LikeClasses:
    """On average over the pixels."""
    row, col = spread(pixels.row), spread(pixels.col)
    found = model.probabilities(pixels.spectra, np.full(len(row), pixels.scene), row, col)
    shares = sorted(zip(model.samples.classes, found.probability.mean(axis=0).tolist()), key=lambda pair: -pair[1])
    return LikeClasses(dict(shares), bool(found.foreign.mean() > 0.5))


def likeliest_class(pixels: Pixels, signatures: dict[str, ClassSignature], model: Model | None) -> str:
    """By the model if it has all these classes, and otherwise by the classes' medians. It may be empty."""
    has_places = len(pixels.spectra) == len(spread(pixels.row))  # none was dropped for having no data
    if model and has_places and set(model.samples.classes) == set(signatures):
        return next(iter(like_classes(pixels, model).shares))
    return next(iter(nearest_classes(pixels.spectra, signatures)), "")


def _with_native_pixels(samples: Samples, model: Model) -> Samples:
    """On the grid that the model was fitted on, if the image is upsampled."""
    imagery = model.samples.imagery
    if not isinstance(imagery, NativeImagery):
        return samples
    native = imagery.grids.native(samples.scene, samples.row, samples.col)
    row, col = imagery.grids.centre(samples.scene, *native)
    central = (row == samples.row) & (col == samples.col)
    return replace(samples, native_place=place(*native), native_centre=central, native_grids=imagery.grids)
