"""Two classes that are distinct in the imagery, but often carry each other's name.

The classifiers take such classes for overlapping ones. Only the gap between them shows that they are not.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...numerics.linalg import group_centres, scatter_within, squared_lengths, with_floor
from .ensemble import Ensemble
from .pixels import Pixels

_MIN_SHARE = 0.15  # of a cluster that has the other name; the error model finds rarer mistakes unaided
_MAX_PAIRS = 30
_MIN_GAP = 6  # deviations between the clusters' centres; one cluster that is cut in half gives under 3.5
_WIDE_GAP = 11  # if it is empty too, a third of that share is enough
_MAX_BETWEEN = 0.025  # the share of the pixels that lie near the middle of the gap
_MIN_SITES, _MIN_Z = 20, 2.5  # in each cluster; and how surely most of them have one name


@dataclass(frozen=True)
class Swap:
    classes: tuple[int, int]
    whiten: np.ndarray  # (components, axes) to a deviation of 1 within the clusters
    centres: np.ndarray  # (2, axes) of the cluster of each class
    counts: np.ndarray  # (2,) whether the pixels of that cluster that have the other name count as misnamed

    @classmethod
    def all_in(cls, ensemble: Ensemble) -> list[Swap]:
        references = ensemble.references
        scores = ensemble.imagery_stack.scores(ensemble.reference_votes.terms)
        looks_like, classes = scores.argmax(axis=1), scores.shape[1]
        shares = group_centres(references.label, np.eye(classes)[looks_like], ensemble.weight, classes)
        shares = np.triu(np.maximum(shares, shares.T), 1)
        pairs = sorted(map(tuple, np.argwhere(shares >= _MIN_SHARE / 4).tolist()), key=lambda pair: -shares[pair])
        found = []
        for pair in pairs[:_MAX_PAIRS]:
            rows = np.isin(references.label, pair) & np.isin(looks_like, pair)
            found.append(cls._between(pair, references[rows], looks_like[rows] == pair[1], ensemble.student.axes))
        return [each for each in found if each]

    @classmethod
    def _between(cls, pair: tuple[int, int], pixels: Pixels, second: np.ndarray, axes: np.ndarray) -> Swap | None:
        """`second` is a first guess at the pixels in the second class's cluster."""
        points, hold_out = (pixels.spectrum @ axes).astype(float), pixels.hold_out
        weight = 1 / np.bincount(hold_out)[hold_out]  # each polygon or site counts once
        for _ in range(3):
            cluster = second.astype(int)
            sites = np.bincount(cluster, weight, 2)
            if sites.min() < _MIN_SITES:
                return None
            within = with_floor(scatter_within(cluster, points, weight) / (sites.sum() - points.shape[1]), 0.01)
            whiten = np.linalg.cholesky(np.linalg.inv(within))
            centres = group_centres(cluster, points, weight, 2) @ whiten
            gap = np.linalg.norm(centres[1] - centres[0])
            along = (points @ whiten - centres.mean(axis=0)) @ (centres[1] - centres[0]) / (gap or 1)
            second = along > 0
        named = np.bincount(cluster, weight * (pixels.label == np.array(pair)[cluster]), 2)
        distinct = gap >= _MIN_GAP and np.average(np.abs(along) < gap / 5, weights=weight) <= _MAX_BETWEEN
        wide = gap >= _WIDE_GAP and np.abs(along).min() > gap / 6
        counts = named / sites <= 1 - _MIN_SHARE / (3 if wide else 1)
        if not (distinct and counts.any() and np.min((2 * named - sites) / sites**0.5) >= _MIN_Z):
            return None
        return cls(pair, axes @ whiten, centres, counts)

    def misnamed(self, pixels: Pixels) -> np.ndarray:
        """A mask of the pixels that have the name of one class, and lie within the cluster of the other."""
        rows, found = np.flatnonzero(np.isin(pixels.label, self.classes)), np.zeros(len(pixels), bool)
        points, given = pixels.spectrum[rows] @ self.whiten, (pixels.label[rows] == self.classes[1]).astype(int)
        to_own, to_other = (squared_lengths(points - self.centres[each]) for each in (given, 1 - given))
        found[rows] = (
            (to_other < to_own - _MIN_GAP**2 / 3) & (to_other < 3 * points.shape[1] + 6) & self.counts[1 - given]
        )
        return found
