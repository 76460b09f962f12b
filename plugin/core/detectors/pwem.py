"""Pair-wise expectation maximisation: a label is trusted as far as the pixels that cluster with it share it."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import chain, combinations

import numpy as np

from ..enums import Covariance, Kind
from ..errors import SecondOpinionError, require_whole_number
from ..messages import counted
from ..numerics.groups import at_most, largest, members
from ..numerics.linalg import product
from ..numerics.mixture import Mixture, Moments, Problem, Stacked, fit_mixtures, k_means_starts
from ..numerics.projection import principal_components, standardiser
from ..numerics.threads import PRODUCT_WORKERS, blocks, in_threads, one_blas_thread
from ..progress import SILENT, Progress
from ..samples import Samples
from ..scores import Scores, Suspect

_FIT_PIXELS = 1_500  # of each class in a pair; the rest are scored but do not shape its mixtures
_STARTS = 6
# A score is a mean over its class's pairs. With many pairs, that evens out fewer starts and smaller samples.
_MIN_STARTS, _MIN_FIT_PIXELS = 2, 500
_FIT_BUDGET = 1_000_000  # pairs times starts times a class's pixels in a fit
_FITS_A_MINUTE = 20_000  # roughly, on two cores
_PIXELS_PER_COLUMN = 10  # a typical pair needs this many for each band that it is clustered on
_MIN_PIXELS = 5
_LLOYD_STEPS = 3  # more would make the starts alike, and their mean no better than one
_BLOCK_VALUES = 1 << 20
_BATCH_VALUES, _MIN_BATCHES = 200_000, 16  # responsibilities that are fitted together

_Pair = tuple[int, int]


@dataclass(frozen=True)
class _Clustering:
    """One clustering of a pair, with the shares of one of its two classes."""

    mixture: Mixture
    share: np.ndarray  # P(this class | cluster)


@one_blas_thread()
def pwem(
    samples: Samples,
    *,
    k_range: tuple[int, int] = (2, 4),
    covariance: Covariance | str = Covariance.FULL,
    balanced: bool = True,
    max_bands: int = 12,
    starts: int | None = None,
    suspects: int = 100,
    seed: int = 0,
    progress: Progress = SILENT,
) -> Scores:
    """Score each label, and list the lowest `suspects` pixels that are not yet reviewed.

    `balanced` gives both classes of a pair the same total weight, in the fit and in each cluster's shares.
    `balanced=False` is the paper's literal formula, which gives lower scores to rare classes.
    Where EM ends depends on where it begins, so the score is the mean of `starts` runs. The paper makes one.
    By default there are six, and fewer where there are many large classes.
    """
    samples.require_two_classes()
    if not 2 <= k_range[0] <= k_range[1]:
        raise SecondOpinionError(
            f"The minimum number of clusters ({k_range[0]}) must be from 2 to the maximum ({k_range[1]})."
        )
    if starts is not None:
        require_whole_number("starts", starts)
    sizes = samples.class_sizes
    columns = min(max_bands, max(2, int(2 * np.median(sizes)) // _PIXELS_PER_COLUMN))
    x = _reduced(samples.spectra, columns, Covariance(covariance), progress)
    minimum = max(_MIN_PIXELS, x.shape[1] + 1)
    rows = {index: own for index, own in enumerate(members(samples.label)) if len(own) >= minimum}
    not_assessed = {
        name: f"it has {size} pixels, and PWEM needs {minimum}" if size < minimum else "no other class is large enough"
        for name, size in zip(samples.classes, sizes)
        if size < minimum or len(rows) < 2
    }
    confidence = np.full(len(samples), np.nan, np.float32)
    if len(rows) >= 2:
        model = _PairModels(x, Moments(x.shape[1], Covariance(covariance)), rows)
        clusterings = model.fit(range(k_range[0], k_range[1] + 1), starts, balanced, seed, progress.part(0, 0.7))
        model.score(clusterings, confidence, progress.part(0.7, 1))
    confidence[samples.confirmed] = 1
    lowest = largest(-confidence, np.flatnonzero(~samples.reviewed & ~np.isnan(confidence)), suspects)
    queue = [
        Suspect(np.array([row]), Kind.PIXEL, _reason(confidence[row]), float(1 - confidence[row])) for row in lowest
    ]
    return Scores(confidence, queue, not_assessed)


def _reason(confidence: float) -> str:
    return f"{confidence:.0%} of the pixels in its cluster have the same class."


def _reduced(spectra: np.ndarray, columns: int, covariance: Covariance, progress: Progress) -> np.ndarray:
    """Components also remove collinear bands. A diagonal covariance keeps the bands, if there are few enough."""
    bands = spectra.shape[1]
    if bands > columns:
        progress.info(f"Reduced {bands} bands to at most {columns} principal components.")
    elif covariance is Covariance.DIAGONAL:
        return standardiser(spectra)(spectra)
    return principal_components(spectra, columns).in_blocks(spectra)


class _PairModels:
    def __init__(self, x: np.ndarray, moments: Moments, rows: dict[int, np.ndarray]) -> None:
        self._x, self._moments, self._rows = x, moments, rows
        # EM runs on whitened columns, so that one ridge suits them all and float32 is enough.
        self._whiten = standardiser(x)

    def fit(
        self, ks: range, given_starts: int | None, balanced: bool, seed: int, progress: Progress
    ) -> dict[int, list[_Clustering]]:
        pairs = list(combinations(self._rows, 2))
        typical = np.median([min(len(own), _FIT_PIXELS) for own in self._rows.values()])
        affordable = round(float(_FIT_BUDGET / len(pairs) / typical))
        starts = given_starts or min(_STARTS, max(_MIN_STARTS, affordable))
        fit_pixels = _FIT_PIXELS if affordable >= _MIN_STARTS else _MIN_FIT_PIXELS
        if len(pairs) * starts >= _FITS_A_MINUTE:
            progress.warn(
                f"This run will be long: PWEM clusters each pair of classes, and {len(self._rows)} classes make "
                f"{len(pairs):,} pairs. Allow about {counted(round(len(pairs) * starts / _FITS_A_MINUTE), 'minute')}. "
                "Check labels is much faster with many classes."
            )

        def fitted(index: int) -> int:
            return min(len(self._rows[index]), fit_pixels)

        def class_weights(pair: _Pair) -> np.ndarray:
            return np.array([1 if balanced else len(self._rows[index]) for index in pair])

        def problem_of(pair: _Pair) -> Problem:
            rng, counts = np.random.default_rng([seed, *pair]), [fitted(index) for index in pair]
            x = self._x[np.concatenate([at_most(self._rows[index], fit_pixels, rng) for index in pair])]
            weight = np.repeat(class_weights(pair) / counts, counts)
            first = k_means_starts(x, weight, ks, rng, starts, _LLOYD_STEPS)
            pixels = sum(len(self._rows[index]) for index in pair)
            return Problem(self._moments(self._whiten(x)), weight, first, pixels, np.arange(len(first)) % starts)

        def fit_batch(batch: list[_Pair]) -> list[tuple[int, _Clustering]]:
            problems, found = [problem_of(pair) for pair in batch], []
            for pair, problem, fits in zip(batch, problems, fit_mixtures(self._moments, problems, progress=progress)):
                for start in range(starts):
                    best = min(fits[start::starts], key=lambda mixture: mixture.bic)
                    halves = np.split(best.responsibilities(problem.expanded), [fitted(pair[0])], axis=1)
                    mass = (
                        np.array([half.mean(axis=1, dtype=np.float64) for half in halves])
                        * class_weights(pair)[:, None]
                    )
                    found += [(index, _Clustering(best, share)) for index, share in zip(pair, mass / mass.sum(axis=0))]
            return found

        pairs.sort(key=lambda pair: sum(map(fitted, pair)))  # a batch is as wide as its widest pair
        size = max(
            1, min(_BATCH_VALUES // (starts * sum(ks) * sum(map(fitted, pairs[-1]))), len(pairs) // _MIN_BATCHES)
        )
        batches = [pairs[block] for block in blocks(len(pairs), size)]
        clusterings: dict[int, list[_Clustering]] = {index: [] for index in self._rows}
        for index, clustering in chain.from_iterable(in_threads(fit_batch, batches, progress, PRODUCT_WORKERS)):
            clusterings[index].append(clustering)
        return clusterings

    def score(self, clusterings: dict[int, list[_Clustering]], confidence: np.ndarray, progress: Progress) -> None:
        def score_block(task: tuple[Stacked, np.ndarray, np.ndarray]) -> None:
            mixtures, share, rows = task
            expanded = self._moments(self._whiten(self._x[rows]))
            confidence[rows] = np.clip(product(share, mixtures.responsibilities(expanded))[0], 0, 1)

        tasks = []
        for index, rows in self._rows.items():
            own = sorted(clusterings[index], key=lambda clustering: len(clustering.mixture))
            mixtures = Stacked.of([clustering.mixture for clustering in own])
            share = np.concatenate([clustering.share / len(own) for clustering in own], dtype=np.float32)[None]
            size = max(256, _BLOCK_VALUES // max(mixtures.coefficients.shape))
            tasks += [(mixtures, share, rows[block]) for block in blocks(len(rows), size)]
        list(in_threads(score_block, tasks, progress, PRODUCT_WORKERS))
