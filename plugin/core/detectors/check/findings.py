"""From the evidence on some regions to what is found about each pixel, and the outline of each suspect."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse, special

from ...enums import Support
from ...numerics.groups import (
    means,
    one_each,
    quantiles,
    run_starts,
)
from ...numerics.linalg import (
    group_sums,
    linked_groups,
    log_odds,
    others_only,
    own,
    softmax,
)
from ...scores import DOUBTFUL
from .error_model import ErrorModel
from .fitted_model import FOREIGN_PATCH, FOREIGN_PIXEL, Evidence, Model
from .pixels import Pixels
from .segments import smoother

# The corrections to the error model, in log odds. See `_doubt` and `_minimum_log_odds`.
_DISTINCT_LOG_ODDS, _DISTINCT_SLOPE = 1.5, 0.5
_POLYGON_VOTES = "linear vote", "spectrum vote without the region", "neighbourhood vote without the region"
_WEAK_VOTES, _WEAK_SLOPE = 3.5, 0.25
SEPARABLE, _SEPARABLE_RAMP = 0.6, 0.07  # shares of two classes' pixels that are told apart
_ALIKE_LOG_ODDS, _PLAUSIBLE = 2.0, 0.2
_REMOTE_PIXEL, _REMOTE_POLYGON, _REMOTE_SLOPE, _TAILS = 3.0, 3.6, 3.0, 5  # in log squared distances
_CLEAR_LOG_ODDS = 2.3  # of a pixel's likeliest class on average, in imagery that shows the classes clearly
_SWAPPED_LOG_ODDS = 2.5

_SEEN_MARGIN = 0.3  # in log odds, for a suspect to look more like another class
_SUPPORTED_DOUBT, _SUPPORTED_REACH = 0.2, 1.0
_MIN_LOG_RATIO = np.log(2)  # by which the imagery must raise a label's odds above those of its class, to support it
BY_PIXEL = "doubt", "support", "looks_like", "suspect"
BY_CELL = "across", "contact_distance", "contact_margin"  # kept only for the pixels that stand for a grid's cells
_ACROSS = 1.0  # added to the log odds of the class across a contact, where a suspect lies along one
_PIXELS_SEEN = 1.5  # a suspect's mean score counts as that of up to so many independent pixels
MIN_DOUBT = 0.04  # of a suspect, on average
_LEVELS = (0.7, 0.5, 0.35, 0.25, 0.17, 0.12, 0.08, 0.05, 0.03)
_POWER = 1.75  # so a suspect takes in ground with more than 1 - 1 / 1.75 of its own mean doubt


@dataclass(frozen=True)
class PixelFindings:
    """Of whole regions: first one value for each pixel, then one for each suspect."""

    doubt: np.ndarray  # the probability that the label is wrong
    support: np.ndarray
    looks_like: np.ndarray  # the likeliest class by the imagery alone, held out
    suspect: np.ndarray  # -1 for none
    across: np.ndarray  # as in `Evidence`
    contact_distance: np.ndarray
    contact_margin: np.ndarray  # the log odds of the label against the class across, by the imagery alone

    rival: np.ndarray  # the likeliest other class
    rival_chance: np.ndarray  # that it is the true one, if the label is wrong
    seen: np.ndarray  # the imagery itself prefers the rival to the label, and not only the nearby labels
    foreign: np.ndarray  # like no class
    on_edge: np.ndarray  # within two pixels of the outline of a region that has an inside

    def of_rows(self, rows: np.ndarray, names: Sequence[str]) -> PixelFindings:
        return replace(self, **{name: getattr(self, name)[rows] for name in names})


def assess(model: Model, error_model: ErrorModel, pixels: Pixels, settled: np.ndarray) -> PixelFindings:
    """The pixels are as for `Model.evidence`. Those that are `settled` lie in no suspect."""
    evidence, label = model.evidence(pixels), pixels.label
    smooth = smoother(evidence.links, len(label))
    beyond = own(evidence.distance, label) - model.agreement.far[label]
    swapped = np.any([np.zeros(len(label), bool), *(each.misnamed(pixels) for each in model.swaps)], axis=0)
    at_least = np.where(swapped, _SWAPPED_LOG_ODDS, _minimum_log_odds(model, evidence, beyond))
    doubt = _doubt(model, error_model, evidence, pixels, smooth, at_least) * ~pixels.confirmed
    probability = model.ensemble.imagery_stack.label_probabilities(smooth @ evidence.imagery_scores)
    given = own(probability, label)
    ratio = log_odds(given, 0.001) - log_odds(model.agreement.class_share, 0.001)[label]
    beyond = np.maximum(smooth @ beyond, evidence.remoteness - _REMOTE_POLYGON + _SUPPORTED_REACH)
    supported = (doubt < _SUPPORTED_DOUBT) & (given > 0.5) & (ratio > _MIN_LOG_RATIO) & (beyond < _SUPPORTED_REACH)
    # The blocks of one large polygon must not be its only support, where its class has enough others.
    found = evidence.predictors[0]
    by_others = smooth @ (
        found["neighbourhood vote without the region"] - found["neighbourhood rival without the region"]
    )
    supported &= (pixels.block == 0) | (found["share of class"] > 0.5) | (by_others > 0)
    supported |= pixels.confirmed
    unlike = (ratio < -_MIN_LOG_RATIO) | (beyond > 0) | swapped
    support = np.select(
        [supported, (doubt > DOUBTFUL) & unlike], [Support.SUPPORTED, Support.CONTRADICTED], Support.CANNOT_TELL
    )

    suspect = outlines(doubt * ~settled, smooth)
    rows, count = np.flatnonzero(suspect >= 0), suspect.max() + 1
    item, weight = suspect[rows], doubt[rows]
    size, total = np.bincount(item), np.bincount(item, weight)

    def mean(table: np.ndarray) -> np.ndarray:
        return group_sums(item, table * weight[:, None], count) / total[:, None]

    its_label = one_each(item, label[rows]) if count else item
    label_across = np.where(evidence.across < 0, -1, model.samples.label[evidence.across])
    across = label_across[rows, None] == np.arange(probability.shape[1])
    scores = mean(evidence.scores[rows]) * np.minimum(size, _PIXELS_SEEN)[:, None] + _ACROSS * mean(across)
    chance = softmax(others_only(scores, its_label))
    rival, by_imagery = chance.argmax(axis=1), mean(evidence.imagery_scores[rows])
    limit = FOREIGN_PATCH + (FOREIGN_PIXEL - FOREIGN_PATCH) / size
    foreign = (mean(evidence.distance[rows]) - model.agreement.far).min(axis=1) > limit
    foreign |= mean(evidence.remoteness[rows, None])[:, 0] > _REMOTE_POLYGON
    near_rim = smooth @ (np.diff(smooth.indptr) < 5) > 0
    region = np.unique(pixels.region, return_inverse=True)[1]
    on_edge = means(item, (near_rim & (means(region, near_rim) < 0.8)[region])[rows]) >= 0.95
    seen = own(by_imagery, rival) > own(by_imagery, its_label) + _SEEN_MARGIN
    looks_like = probability.argmax(axis=1).astype(np.int16)
    margin = own(evidence.imagery_scores, label) - own(evidence.imagery_scores, label_across)
    of_pixels = doubt, support.astype(np.int8), looks_like, suspect, evidence.across, evidence.contact_distance, margin
    return PixelFindings(*of_pixels, rival, own(chance, rival), seen, foreign, on_edge)


def _minimum_log_odds(model: Model, evidence: Evidence, beyond: np.ndarray) -> np.ndarray:
    """A pixel far `beyond` a tidy class, or a polygon far from every class, is wrong whatever else is known."""
    of_pixel = beyond - max(_REMOTE_PIXEL, _TAILS * model.agreement.tail)
    odds = _REMOTE_SLOPE * np.maximum(of_pixel, evidence.remoteness - _REMOTE_POLYGON)
    if evidence.segments or model.agreement.overall["imagery sureness"] < _CLEAR_LOG_ODDS:
        return odds
    # Among few points, position can explain a wrong one by chance, though both classifiers of spectra reject it.
    found = evidence.predictors[0]
    rejected = np.minimum(-found["student vote"] - 2.5, found["spectrum rival"] - found["spectrum vote"] - 0.5)
    return np.where(rejected > 0, np.maximum(odds, rejected), odds)


def _doubt(
    model: Model,
    error_model: ErrorModel,
    evidence: Evidence,
    pixels: Pixels,
    smooth: sparse.csr_matrix,
    at_least: np.ndarray,
) -> np.ndarray:
    """The error model's probability, corrected at extremes that its training scenes seldom reach."""
    odds, probability, label = error_model.log_odds(evidence), softmax(evidence.scores), pixels.label
    if evidence.segments:
        # Where classes are very distinct, ground of another class is wrong however small it is.
        extra = _DISTINCT_SLOPE * np.maximum(evidence.predictors[0]["stack doubt"] - _DISTINCT_LOG_ODDS, 0)
        odds += np.maximum(extra, (odds > -1) * (smooth @ extra))
        # On new scenes, the network trusts a polygon too much where hardly any of it looks like its class.
        votes = np.sum([evidence.predictors[0][name] for name in _POLYGON_VOTES], axis=0)
        region = np.cumsum(run_starts(pixels.region)) - 1
        odds += _WEAK_SLOPE * np.maximum(_WEAK_VOTES - quantiles(region, votes, 0.75), 0)[region]
    # Where two classes cannot be told apart at all, looking like the other is no sign of a mistake.
    rival = others_only(probability, label).argmax(axis=1)
    alike = np.clip((SEPARABLE - model.separation[label, rival]) / _SEPARABLE_RAMP, 0, 1)
    odds -= _ALIKE_LOG_ODDS * alike * np.clip(own(probability, label) / _PLAUSIBLE, 0, 1)
    return special.expit(np.maximum(odds, at_least).clip(-12, 12)).astype(np.float32)


def outlines(doubt: np.ndarray, smooth: sparse.csr_matrix) -> np.ndarray:
    """Each pixel's suspect, numbered from 0; -1 for none. `smooth` links each pixel to those beside it.

    Around each peak of doubt, the contour is chosen that holds the most pixels times a power of their mean doubt.
    """
    rows = np.flatnonzero(doubt >= _LEVELS[-1])
    beside = smooth[rows]
    near = sparse.triu(beside @ beside.T, 1)  # so a gap of one pixel does not part a place
    links = np.array([near.row, near.col])
    weakest = doubt[rows][links].min(axis=0)
    count, values = len(rows), doubt[rows]
    best, chosen = np.zeros(count), np.full(count, -1, np.int64)
    for index, level in enumerate(_LEVELS if count else ()):
        first, second = links[:, weakest >= level]
        patch = linked_groups(first, second, count)[1]
        size = np.bincount(patch)
        mean = np.bincount(patch, values) / size
        value = (size * mean**_POWER * (mean >= max(level, MIN_DOUBT)))[patch]
        better = (value > 0) & (np.bincount(patch, best > value)[patch] == 0)
        best[better], chosen[better] = value[better], index * count + patch[better]
    item = np.full(len(doubt), -1)
    item[rows[chosen >= 0]] = np.unique(chosen[chosen >= 0], return_inverse=True)[1]
    return item
