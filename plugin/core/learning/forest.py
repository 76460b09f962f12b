"""A scikit-learn random forest, grown and read on our own threads, since its n_jobs can start a process."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..numerics.threads import in_threads
from ..progress import Progress

_TREES_PER_STEP = 8  # between two tests of which pixels are decided


@dataclass(frozen=True)
class Forest:
    """Pixel tables are (pixels, bands) float32."""

    trees: list[Any]
    shares: list[np.ndarray]  # for each tree, the (nodes, classes) share of each class

    @classmethod
    def of(cls, trees: list[Any]) -> Forest:
        """From the `tree_` of scikit-learn's classifiers."""
        counts = [tree.value[:, 0] for tree in trees]
        return cls(trees, [(own / own.sum(axis=1, keepdims=True)).astype(np.float32) for own in counts])

    @property
    def importance(self) -> np.ndarray:
        """Each column's share of the impurity that the splits remove."""
        total = sum(np.maximum(tree.compute_feature_importances(False), 0) for tree in self.trees)
        return total / (np.sum(total) or 1)

    def probabilities(self, x: np.ndarray) -> np.ndarray:
        """(classes, pixels)"""
        order, x = self.alike_together(x)
        total = np.empty((self.shares[0].shape[1], len(x)), np.float32)
        total[:, order] = self.add_votes(x, np.zeros(total.shape[::-1], np.float32), slice(None)).T
        return total / len(self.trees)

    def predict(self, x: np.ndarray) -> np.ndarray:
        """The likeliest class. A pixel leaves the count once the remaining trees cannot change its winner."""
        rows, x = self.alike_together(x)
        winner = np.empty(len(x), np.intp)
        total = np.zeros((len(x), self.shares[0].shape[1]), np.float32)
        start, end = 0, len(self.trees) // 2 + 2
        while len(rows):
            self.add_votes(x, total, slice(start, end))
            winner[rows] = total.argmax(axis=1)
            second, first = np.partition(total, -2, axis=1)[:, -2:].T
            unsettled = np.flatnonzero(first - second <= len(self.trees) - end + 1e-3)
            unsettled = unsettled if end < len(self.trees) else unsettled[:0]
            rows, x, total = rows[unsettled], x.take(unsettled, axis=0), total.take(unsettled, axis=0)
            start, end = end, end + _TREES_PER_STEP
        return winner

    def alike_together(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Sorts the pixels by their leaves, which avoids most of the processor's branch mispredictions."""
        x = np.ascontiguousarray(x)
        order = np.lexsort([tree.apply(x).astype(np.uint16) for tree in self.trees[:3]])
        return order, x.take(order, axis=0)

    def add_votes(self, x: np.ndarray, total: np.ndarray, which: slice) -> np.ndarray:
        for tree, shares in zip(self.trees[which], self.shares[which]):
            total += shares.take(tree.apply(x), axis=0)
        return total


def fit_forest(
    x: np.ndarray, label: np.ndarray, weight: np.ndarray, *, trees: int, depth: int, seed: int, progress: Progress
) -> Forest:
    from sklearn.ensemble import RandomForestClassifier

    def grow(own_seed: int) -> Any:
        alone = RandomForestClassifier(1, max_depth=depth, random_state=own_seed)
        return alone.fit(x, label, weight).estimators_[0].tree_

    return Forest.of(list(in_threads(grow, np.random.default_rng(seed).integers(2**31, size=trees).tolist(), progress)))
