"""A map's accuracy and its classes' areas from a reference sample, and the size of such a sample.

These are the stratified estimators of Olofsson et al. (2014), "Good practices for estimating area and assessing
accuracy of land change", Remote Sensing of Environment 148, 42-57. The strata are the map's classes.

The pixels of one polygon or line are not independent, so they are taken to be right or wrong together. Where every
observation is one pixel, the variances are the paper's, except in a stratum whose points all agree.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

Z_95 = 1.96
_MIN_OBSERVATIONS = 1.5  # effective ones in a stratum; fewer tell nothing of its variance
_WIDEST_DEVIATION = 0.5  # of a proportion
_USUAL_ACCURACY = 0.7  # the guess for a class that has no reference yet
_GUESS_WEIGHT = 4  # in observations


class Estimate(NamedTuple):
    """NaN where the sample does not tell."""

    value: np.ndarray
    margin: np.ndarray  # half of the 95% interval


@dataclass(frozen=True)
class Observations:
    """One row for each observation and each class that the map gives it. An observation is a point, line or polygon."""

    unit: np.ndarray  # which observation
    mapped: np.ndarray  # class index
    reference: np.ndarray  # class index
    pixels: np.ndarray
    weight: np.ndarray  # of each of those pixels, where they were drawn with unequal chances

    def only(self, rows: np.ndarray) -> Observations:
        return Observations(*(column[rows] for column in vars(self).values()))


@dataclass(frozen=True)
class Accuracy:
    """Tables are (mapped class, reference class). Areas are shares of the whole map."""

    mapped: np.ndarray  # (classes,)
    counts: np.ndarray  # in pixels
    proportions: np.ndarray  # in estimated area
    observations: np.ndarray  # (classes,) the effective number in each stratum
    overall: Estimate  # of the strata that have a reference
    users: Estimate
    producers: Estimate
    area: Estimate

    @property
    def unsampled(self) -> np.ndarray:
        """A mask of the classes that are on the map, but nowhere under the reference."""
        return (self.mapped > 0) & (self.observations == 0)


def estimate_accuracy(sample: Observations, mapped_area: np.ndarray, mapped_pixels: np.ndarray) -> Accuracy:
    """An unsampled class keeps its mapped area. It could be anything, so it widens the margins by all of that area."""
    classes, mapped = len(mapped_area), mapped_area / mapped_area.sum()
    counts, weighted = (
        np.bincount(sample.mapped * classes + sample.reference, each, classes**2).reshape(classes, classes)
        for each in (sample.pixels, sample.pixels * sample.weight)
    )
    total = weighted.sum(axis=1)
    rate = _ratio(weighted, total[:, None], 0)
    share = sparse.csr_matrix((sample.pixels * sample.weight / total[sample.mapped], (sample.unit, sample.mapped)))
    share.resize(share.shape[0], classes)
    # Between two strata: how far the same observations decide both. On the diagonal: 1 / the effective number.
    overlap = (share.T @ share).toarray()
    effective = _ratio(1, overlap.diagonal(), 0)
    extended = np.bincount(sample.unit, sample.pixels)[sample.unit] > 1
    covered = np.bincount(sample.mapped, sample.pixels * extended, classes)
    deviation = _deviations(rate, effective, covered > 0)
    deviation *= np.sqrt(np.clip(1 - _ratio(covered, mapped_pixels, 0), 0, 1))[:, None]  # what is covered is known

    def margin(spread: np.ndarray) -> np.ndarray:
        """Of the sum over the strata of their means, from (strata, columns) deviations."""
        return Z_95 * np.sqrt((spread * (overlap @ spread)).sum(axis=0))

    sampled = total > 0
    unknown = np.where(sampled, 0, mapped)
    proportions, spread = mapped[:, None] * rate, mapped[:, None] * deviation
    area, known = proportions.sum(axis=0), mapped[sampled].sum()
    producers = _ratio(proportions.diagonal(), np.where(unknown > 0, 0, area))
    leverage = np.where(np.eye(classes, dtype=bool), 1 - producers, producers)
    return Accuracy(
        mapped=mapped,
        counts=counts.astype(np.int64),
        proportions=proportions,
        observations=effective,
        overall=Estimate(proportions.trace() / known, margin(spread.diagonal()[:, None])[0] + unknown.sum()),
        users=Estimate(_ratio(weighted.diagonal(), total), Z_95 * _ratio(deviation.diagonal(), np.sqrt(effective))),
        producers=Estimate(producers, _ratio(margin(spread * leverage), area)),
        area=Estimate(area + unknown, margin(spread) + unknown.sum()),
    )


def sample_sizes(mapped_area: np.ndarray, margin: float, minimum: int, earlier: Accuracy | None = None) -> np.ndarray:
    """The points to draw in each class, so that the overall accuracy's 95% interval is about ± `margin`.

    The total is the paper's equation 13, shared out for the least variance. A rare class is raised to `minimum`.
    """
    users = np.full(len(mapped_area), _USUAL_ACCURACY)
    if earlier is not None:
        seen = earlier.observations
        users = (np.nan_to_num(earlier.users.value) * seen + users * _GUESS_WEIGHT) / (seen + _GUESS_WEIGHT)
    spread = mapped_area / mapped_area.sum() * np.sqrt(users * (1 - users))
    sizes = np.ceil(spread * spread.sum() * (Z_95 / margin) ** 2)
    return np.where(mapped_area > 0, np.maximum(sizes, minimum), 0).astype(np.int64)


def _deviations(rate: np.ndarray, effective: np.ndarray, has_extended: np.ndarray) -> np.ndarray:
    """Of one observation, for each cell of the error matrix."""
    number = effective[:, None]
    # A few polygons do not make a class certain, so one right and one wrong are added. Where all the labels agree,
    # the variance would be 0, and two of each are added, as by Agresti and Coull (1998).
    added = np.where(np.count_nonzero(rate, axis=1) == 1, 2, has_extended)[:, None]
    added = added * ((rate > 0) | np.eye(len(rate), dtype=bool))
    rate = _ratio(number * rate + added, number + 2 * added, 0)
    variance = rate * (1 - rate) * _ratio(number, number - 1, 0)
    return np.sqrt(np.where(number < _MIN_OBSERVATIONS, _WIDEST_DEVIATION**2 * (number > 0), variance))


def _ratio(above: np.ndarray | float, below: np.ndarray, otherwise: float = np.nan) -> np.ndarray:
    return np.where(below > 0, above / np.where(below > 0, below, 1), otherwise)
