"""Pixels that are like no training label, so that their class on the map is a guess."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..evaluation.folds import Fold
from ..numerics.groups import stratified
from ..numerics.linalg import squared_distances
from ..numerics.projection import Projection, standardiser
from ..numerics.threads import blocks
from ..progress import SILENT, Progress
from ..samples import Samples

QUANTILE = 0.99
_REFERENCES, _MIN_CLASS_REFERENCES = 1_000, 20
_BLOCK_PIXELS = 512


@dataclass(frozen=True)
class Novelty:
    """By the distance to the nearest labelled pixel, in standardised bands."""

    standardise: Projection
    references: np.ndarray
    limit: float  # squared; held-out labels are this close to the other labels in `QUANTILE` of all cases

    @classmethod
    def fit(cls, samples: Samples, folds: Sequence[Fold], seed: int) -> Novelty:
        maximum = max(_REFERENCES // len(samples.classes), _MIN_CLASS_REFERENCES)
        rows = stratified(samples.label, maximum, np.random.default_rng(seed))
        standardise = standardiser(samples.spectra)
        points = standardise(samples.spectra)
        distances = []
        for fold in folds:
            trained = rows[fold.train[rows]]
            tested = fold.test & np.isin(samples.label, samples.label[trained])
            distances += [_nearest(points[tested], points[trained])] if tested.any() else []
        # With nothing to hold out, a pixel is new once it lies a whole deviation from every label in each band.
        limit = np.quantile(np.concatenate(distances), QUANTILE) if distances else points.shape[1]
        return cls(standardise, points[rows], max(float(limit), 1e-4 * points.shape[1]))

    def __call__(self, spectra: np.ndarray, progress: Progress = SILENT) -> np.ndarray:
        return _nearest(self.standardise(spectra), self.references, progress) > self.limit


def _nearest(points: np.ndarray, references: np.ndarray, progress: Progress = SILENT) -> np.ndarray:
    found = np.empty(len(points), np.float32)
    for block in progress.over(blocks(len(points), _BLOCK_PIXELS)):
        found[block] = squared_distances(references, points[block]).min(axis=0)
    return found
