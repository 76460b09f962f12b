"""How far a polygon's mean spectrum lies from each class, measured by how much the polygons of a class differ."""

from __future__ import annotations

import numpy as np

from .arrays import group_centres, others_only, own, squared_distances, squared_lengths

_PRIOR = 10  # polygons' worth of the covariance within polygons, in the covariance between them


def _reliability(size: np.ndarray) -> np.ndarray:
    """A polygon of a few pixels has a noisy mean. Beyond that, all polygons count alike."""
    return size / (size + 3)


class Peers:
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
