"""What a check says about the classes and features as a whole. Worked out only for the report."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...learning.subclasses import Split, split_class
from ...numerics.groups import largest, means, members
from ...samples import Samples
from ...scores import DOUBTFUL, doubtful_share
from .detector import CheckScores
from .regions import Regions

MAX_CLASSES_SPLIT = 40  # the largest are tried
CONFUSED = 0.1  # the share of a class that must look like another, for the pair to be listed
# Chosen so that the range held the true share nine times in ten, on scenes that the error model had not seen.
_CHANCE, _BIAS = 1.0, 0.6


@dataclass(frozen=True)
class ErrorRates:
    """One value for each group of pixels; NaN where none was assessed."""

    estimate: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def overall_and_by_class(cls, samples: Samples, scores: CheckScores) -> tuple[ErrorRates, ErrorRates]:
        doubt, regions = 1 - scores.confidence, Regions.of(samples)
        assessed, doubt = ~np.isnan(doubt), np.nan_to_num(doubt)
        totals = [np.bincount(regions.of_pixel, each) for each in (assessed, doubt, doubt * (1 - doubt))]
        return cls._of(0 * regions.label, *totals), cls._of(regions.label, *totals)

    @classmethod
    def _of(cls, group: np.ndarray, pixels: np.ndarray, wrong: np.ndarray, variance: np.ndarray) -> ErrorRates:
        """From each region's totals.

        Many pixels of a region are misjudged together and, where the imagery says little, so are many regions.
        """
        total = np.bincount(group, pixels)
        total[total == 0] = np.nan
        estimate, unsure = np.bincount(group, wrong) / total, np.bincount(group, variance) / total
        chance = np.bincount(group, variance * pixels**0.75) / total**2
        # On the scale of the square root, where the range of a small share is about even.
        half = np.sqrt((_CHANCE**2 * chance + (_BIAS * unsure) ** 2) / (estimate + 1e-6))
        return cls(estimate, np.maximum(np.sqrt(estimate) - half, 0) ** 2, np.minimum(np.sqrt(estimate) + half, 1) ** 2)


@dataclass(frozen=True)
class Tally:
    """One entry for each class, or for each feature. The shares are NaN where nothing was assessed."""

    pixels: np.ndarray
    error_rate: np.ndarray  # the mean probability of being wrong
    doubtful_share: np.ndarray

    @classmethod
    def of(cls, group: np.ndarray, confidence: np.ndarray) -> Tally:
        return cls(np.bincount(group), means(group, 1 - confidence), doubtful_share(group, confidence))

    @property
    def errors(self) -> np.ndarray:
        """The expected number of wrong pixels."""
        return self.pixels * np.nan_to_num(self.error_rate)


def confusion(samples: Samples, scores: CheckScores) -> tuple[np.ndarray, np.ndarray]:
    """(given, looks like) shares of each class's pixels, and the mean probability that those labels are wrong."""
    classes = len(samples.classes)
    pair = samples.label.astype(np.int64) * classes + scores.looks_like
    counts = np.bincount(pair, minlength=classes**2).reshape(classes, classes)
    doubt = means(pair, 1 - scores.confidence, classes**2).reshape(classes, classes)
    return counts / counts.sum(axis=1, keepdims=True), doubt


def confused_pairs(shares: np.ndarray) -> list[tuple[int, int]]:
    """From the `confusion`: a class and another that much of it looks like, the most confused first."""
    pairs = [(one, other) for one, other in np.argwhere(shares.round(2) >= CONFUSED).tolist() if one != other]
    return sorted(pairs, key=lambda pair: -shares[pair])


def double_classes(samples: Samples, scores: CheckScores) -> dict[int, Split]:
    """The classes that fall into two distinct clusters. Doubtful pixels are left out, or errors would be one."""
    trusted = [rows[scores.confidence[rows] >= DOUBTFUL] for rows in members(samples.label)]
    tried = largest(samples.class_sizes, np.arange(len(trusted)), MAX_CLASSES_SPLIT).tolist()
    splits = {label: split_class(samples.spectra[trusted[label]]) for label in tried}
    return {label: split for label, split in splits.items() if split.distinct}


def lone_classes(samples: Samples) -> list[int]:
    """The classes that have one polygon and nothing else, so that it has no other to be compared with."""
    regions = Regions.of(samples)
    return np.flatnonzero((np.bincount(regions.label) == 1) & (samples.class_sizes > 1)).tolist()
