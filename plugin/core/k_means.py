"""Where EM starts from."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .products import product


def k_means_starts(
    x: np.ndarray, weight: np.ndarray, ks: Sequence[int], rng: np.random.Generator, draws: int = 1, steps: int = 15
) -> list[np.ndarray]:
    """One-hot (k, pixels) tables from k-means, seeded as in k-means++: `draws` for the first k, then for the next."""
    columns = np.vstack([np.ones(len(x), x.dtype), x.T])
    weighted = (columns * weight).astype(x.dtype).T
    seeds = _seeds(columns, weight, max(ks), draws, rng)
    starts: list[np.ndarray] = []
    for k in ks:
        centres = seeds[:, :k].reshape(draws * k, -1)
        for _ in range(steps):
            nearness = _nearness(centres, columns).reshape(draws, k, -1)
            member = (nearness == nearness.max(axis=1, keepdims=True)).astype(x.dtype)
            sums = product(member.reshape(draws * k, -1), weighted)
            centres = sums[:, 1:] / np.maximum(sums[:, :1], 1e-10)
        starts.extend(member / member.sum(axis=1, keepdims=True))
    return starts


def _seeds(columns: np.ndarray, weight: np.ndarray, count: int, draws: int, rng: np.random.Generator) -> np.ndarray:
    """(draws, count, bands) pixels, each the likelier the further it lies from those before it."""
    x = columns[1:].T
    seeds, length = np.empty((draws, count, x.shape[1]), x.dtype), np.square(columns[1:]).sum(axis=0)
    distance = np.ones((draws, len(x)))
    for index in range(count):
        chance = np.cumsum(weight * distance, axis=1)
        seeds[:, index] = x[(chance < rng.random((draws, 1)) * chance[:, -1:]).sum(axis=1)]
        to_seed = np.maximum(length - 2 * _nearness(seeds[:, index], columns), 0)
        distance = np.minimum(distance, to_seed) if index else to_seed
    return seeds


def _nearness(centres: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(centres, pixels): half of the pixel's squared length less its squared distance."""
    return product(np.column_stack([-np.square(centres).sum(axis=1) / 2, centres]), columns)
