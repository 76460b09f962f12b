"""Classifiers that say what a pixel looks like without having seen the labels around it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache, reduce

import numpy as np
from scipy import linalg, optimize

from ...numerics.groups import (
    members,
    run_starts,
)
from ...numerics.linalg import (
    distance_columns,
    distance_rows,
    group_centres,
    group_sums,
    in_group_columns,
    others_only,
    own,
    product,
    softmax,
    squared_distances,
    squared_lengths,
)
from ...numerics.threads import blocks
from .pixels import BUFFER, Pixels

KERNELS = ("spectrum", "neighbourhood", "nearby", "position")
Share = list[np.ndarray]
_CHUNK = 128
_NONE = np.empty(0, int)
_CELLS = 2**16  # of a temporary table, so that it stays in the processor's cache
_PRIOR = 10  # polygons' worth of the covariance within polygons, in the covariance between them


class Kernels:
    """How alike pixels are to the references, in four ways. Each falls off exponentially with a distance."""

    def __init__(self, references: Pixels, spectrum_axes: np.ndarray, scale: np.ndarray, spacing: float) -> None:
        """`scale` is for the spectrum and the surroundings side by side. `spacing` is 0 without positions."""
        self._axes, self._scale, self._spacing = spectrum_axes, scale, spacing
        self._centre = np.hstack([references.spectrum, references.surroundings]).mean(axis=0)
        self._references = [distance_columns(each) for each in self._coordinates(references)]
        self._position = references.position

    def in_chunks(self, pixels: Pixels) -> Iterator[tuple[slice, np.ndarray]]:
        """(kernels, pixels, references) for a few pixels at a time. The table is written over for the next.

        Without positions, only the first two kernels are given.
        """
        points = [distance_rows(each) for each in self._coordinates(pixels)]
        tables = np.empty((len(KERNELS) if self._spacing else 2, _CHUNK, len(self._position)), np.float32)
        for chunk in blocks(len(pixels), _CHUNK):
            table = tables[:, : chunk.stop - chunk.start]
            for out, left, right in zip(table, points, self._references):
                _decay(product(left[chunk], right), out)
            if self._spacing:
                _decay(self._apart(pixels.position[chunk]), table[2])
                np.multiply(table[2], table[2], out=table[3])
                table[2] += 0.15
                table[2] *= table[1]
            yield chunk, table

    def _apart(self, position: np.ndarray) -> np.ndarray:
        """Squared distances, about a nearby origin, since float32 cannot square a mosaic's coordinates."""
        here, there = ((each - position[0]) / (2 * self._spacing) for each in (position, self._position))
        precision = np.float32 if np.abs(here).max() < 4 else np.float64
        squared = product(distance_rows(here.astype(precision)), distance_columns(there.astype(precision)))
        return np.minimum(squared, 200, out=squared)  # clear of subnormal numbers, which are slow

    def _coordinates(self, pixels: Pixels) -> tuple[np.ndarray, np.ndarray]:
        both = np.hstack([pixels.spectrum, pixels.surroundings])
        return pixels.spectrum @ self._axes, (both - self._centre) * self._scale


def _decay(squared: np.ndarray, out: np.ndarray) -> None:
    np.sqrt(np.abs(squared, out=squared), out=out)
    np.exp(np.negative(out, out=out), out=out)


class KernelRidge:
    """Regression of the class indicators on the references, for each kernel. Any are held out in closed form."""

    RIDGE = 0.3

    def __init__(self, kernels: Kernels, references: Pixels, trust: np.ndarray, classes: int) -> None:
        self._kernels, self._references = kernels, references
        gram = np.concatenate([table.copy() for _, table in kernels.in_chunks(references)], axis=1)
        self._inverse = np.array([_inverse(each + np.diag(self.RIDGE / trust).astype(np.float32)) for each in gram])
        indicators = np.eye(classes, dtype=np.float32)[references.label]
        self._slopes = np.array([product(each, indicators) for each in self._inverse])
        regions, number = np.unique(references.site, return_inverse=True)
        self._of_region = dict(zip(regions.tolist(), members(number)))

    def votes(self, pixels: Pixels) -> tuple[np.ndarray, np.ndarray]:
        """(kernels, pixels, classes) with each pixel's block held out, and the same with its whole region held out."""
        kernels, _, classes = self._slopes.shape
        regions, region = np.unique(pixels.site, return_inverse=True)
        held = [self._of_region.get(each, _NONE) for each in regions.tolist()]
        only = np.array([each[0] if len(each) == 1 else -1 for each in held])[region]
        group = np.where(np.array([len(each) > 1 for each in held])[region], pixels.hold_out, -1)
        order = np.lexsort((only >= 0, group))
        pixels, region, only, group = pixels[order], region[order], only[order], group[order]

        @lru_cache(maxsize=1)
        def region_share(number: int) -> Share:
            return self._share(held[number])

        @lru_cache(maxsize=1)
        def block_share(number: int) -> Share:
            start, end = np.searchsorted(group, [number, number + 1])
            place, rows = pixels.position[start:end], held[region[start]]
            others = self._references.position[rows]
            outside = np.maximum(place.min(axis=0) - others, others - place.max(axis=0)).max(axis=1)
            return self._share(rows[outside <= BUFFER * pixels.step[start]])

        votes = np.empty((2, kernels, len(pixels), classes), np.float32)
        for chunk, table in self._kernels.in_chunks(pixels):
            both = np.array([[product(*pair) for pair in zip(table, self._slopes)]] * 2)
            if only[chunk].max() >= 0:  # as for points, which so need no loop
                one = only[chunk]
                pull = np.einsum("kpr,kpr->kp", table, self._inverse[:, one]) / self._inverse[:, one, one] * (one >= 0)
                both -= pull[..., None] * self._slopes[:, one]
            starts = np.flatnonzero(run_starts(group[chunk])).tolist()
            for start, end in zip(starts, [*starts[1:], table.shape[1]]):
                first = chunk.start + start
                if group[first] >= 0:
                    pull = _votes_of(region_share(region[first]), table[:, start:end])
                    both[1, :, start:end] -= pull
                    if pixels.block[first]:
                        pull = _votes_of(block_share(group[first]), table[:, start:end])
                    both[0, :, start:end] -= pull
            votes[:, :, order[chunk]] = both
        if kernels < len(KERNELS):
            votes = np.concatenate([votes, votes[:, 1:], 0 * votes[:, 1:]], axis=1)
        return votes[0], votes[1]

    def _share(self, held: np.ndarray) -> Share:
        """What these references add to the slopes of a fit that never saw them, as one factor or two."""
        rows = self._inverse[:, held]
        factors = [rows.transpose(0, 2, 1), np.linalg.solve(rows[:, :, held], self._slopes[:, held])]
        return factors if len(held) <= self._slopes.shape[2] else [np.array([product(*pair) for pair in zip(*factors)])]


def _votes_of(share: Share, table: np.ndarray) -> np.ndarray:
    return np.array([reduce(product, factors) for factors in zip(table, *share)])


def _inverse(matrix: np.ndarray) -> np.ndarray:
    factor = linalg.cholesky(matrix.T, overwrite_a=True, check_finite=False)
    upper = linalg.lapack.spotri(factor, overwrite_c=True)[0]
    upper[np.abs(upper) < 1e-12] = 0  # products with these would be subnormal
    return upper + upper.T - np.diag(np.diag(upper))


class Student:
    """A heavy-tailed distribution for each class, fitted once without each fold."""

    FOLDS = 7
    PRIOR = 15  # pixels' worth of the pooled covariance in each class's own
    DEGREES = 5

    def __init__(self, references: Pixels, trust: np.ndarray, classes: int, axes: np.ndarray) -> None:
        """`axes` whiten the pooled covariance."""
        self.axes, columns, label = axes, axes.shape[1], references.label
        points, fold = references.spectrum @ axes, references.fold(self.FOLDS)
        self._fits = []
        for held in range(self.FOLDS):
            weight = trust * np.where(fold == held, 1e-4, 1)  # so that a class within one fold keeps its centre
            count, centres = np.bincount(label, weight, classes), group_centres(label, points, weight, classes)
            offset = (points - centres[label]) * np.sqrt(weight)[:, None]
            scatter = (in_group_columns(offset, label, classes).T @ offset).reshape(classes, columns, columns)
            covariance = (scatter + self.PRIOR * np.eye(columns)) / (count + self.PRIOR)[:, None, None]
            whiten = np.linalg.cholesky(np.linalg.inv(covariance))
            log_weight = np.log(count + 0.1) + np.log(np.einsum("cii->ci", whiten)).sum(axis=1)
            fit = np.hstack(list(whiten)), np.einsum("ci,cij->cj", centres, whiten).ravel(), log_weight
            self._fits.append([each.astype(np.float32) for each in fit])

    def scores_and_distances(self, spectrum: np.ndarray, fold: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(pixels, classes) log densities, and log squared Mahalanobis distances, about 0 for a typical member."""
        columns, points = self.axes.shape[1], spectrum @ self.axes
        distance = np.empty((len(points), len(self._fits[0][2])), np.float32)
        for (whiten, centres, _), rows in zip(self._fits, members(fold)):
            for chunk in blocks(len(rows), max(64, 4 * _CELLS // len(centres))):
                offset = product(points[rows[chunk]], whiten) - centres
                distance[rows[chunk]] = squared_lengths(offset.reshape(len(offset), -1, columns))
        log_weight = np.array([fit[2] for fit in self._fits])[fold]
        scores = log_weight - (columns + self.DEGREES) / 2 * np.log(self.DEGREES + distance)
        return scores / 2, np.log(distance / columns + 0.1)  # halved, since real classes are not as tidy


class Linear:
    """Multinomial logistic regression. It is too stiff to learn a wrong polygon, so nothing is held out."""

    def __init__(self, points: np.ndarray, label: np.ndarray, classes: int) -> None:
        design = np.column_stack([points, np.ones(len(points), np.float32)])
        # In these units the loss curves alike in all directions, and a few steps are enough.
        unit = 1 / np.sqrt(1 + 0.01 * (design**2).sum(axis=0))[:, None]
        observed = group_sums(label, design, classes).T

        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            slopes = (flat.reshape(-1, classes) * unit).astype(np.float32)
            votes = softmax(product(slopes.T, design.T).T)
            value = (slopes**2).sum() / 2 - np.sum(np.log(own(votes, label)), dtype=np.float64)
            return value, ((product(design.T, votes) - observed + slopes) * unit).ravel().astype(np.float64)

        best = optimize.minimize(
            loss, np.zeros(len(unit) * classes), jac=True, method="L-BFGS-B", options={"maxiter": 30}
        )
        self._slopes = (best.x.reshape(-1, classes) * unit).astype(np.float32)

    def scores(self, points: np.ndarray) -> np.ndarray:
        # Transposed twice, since numpy is slow to reduce along short rows.
        return product(self._slopes[:-1].T, points.T).T + self._slopes[-1]


def _reliability(size: np.ndarray) -> np.ndarray:
    """A polygon of a few pixels has a noisy mean. Beyond that, all polygons count alike."""
    return size / (size + 3)


class RegionDistances:
    """A polygon is left out of its class's centre and of the covariance, in closed form."""

    def __init__(self, means: np.ndarray, label: np.ndarray, size: np.ndarray, classes: int, prior: np.ndarray) -> None:
        weight = _reliability(size)
        self._count = np.bincount(label, weight, classes) + 1e-9
        centres = group_centres(label, means, weight, classes)
        offset = means - centres[label]
        self._whiten = np.linalg.inv(np.linalg.cholesky((offset.T * weight) @ offset + _PRIOR * prior)).T
        self._centres = centres @ self._whiten
        self._degrees = max(weight.sum() - classes * weight.mean(), 0) + _PRIOR

    def distances(
        self, means: np.ndarray, label: np.ndarray, size: np.ndarray, fitted: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Squared distances to the own class and to the nearest other; about 1 for a typical member."""
        points, reliability = means @ self._whiten, _reliability(size)
        left = self._count[label] - reliability * fitted
        stretch = np.where(left > 1e-6, self._count[label] / np.maximum(left, 1e-6), 0)
        offset = points - self._centres[label]
        pull = reliability * fitted * stretch
        shrink = np.maximum(1 - pull * squared_lengths(offset), 1e-3)
        along = (offset * points).sum(axis=1)[:, None] - offset @ self._centres.T
        distance = np.abs(squared_distances(points, self._centres)) + (pull / shrink)[:, None] * along**2
        to_own = own(distance, label) * stretch**2 / (1 / reliability + 1 / np.maximum(left, 1e-6))
        to_other = others_only(distance / (1 / reliability[:, None] + 1 / self._count), label, np.inf).min(axis=1)
        scale = self._degrees / points.shape[1]
        return to_own * scale, to_other * scale

    def pulls_away(self, points: np.ndarray, means: np.ndarray, label: np.ndarray) -> np.ndarray:
        """Whether each pixel lies at least halfway from its class to the mean of its polygon."""
        to_pixel, to_mean = (each @ self._whiten - self._centres[label] for each in (points, means))
        return np.einsum("ij,ij->i", to_pixel, to_mean) > squared_lengths(to_mean) / 2
