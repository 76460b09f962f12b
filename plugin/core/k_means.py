"""Where EM starts from."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .products import product

_LLOYD_STEPS = 15


def k_means_starts(x: np.ndarray, weight: np.ndarray, ks: Sequence[int], rng: np.random.Generator) -> list[np.ndarray]:
    """For each k, a one-hot (k, pixels) table from a few steps of k-means, seeded as in k-means++."""
    seeds = np.empty((max(ks), x.shape[1]), x.dtype)
    distance = np.ones(len(x))
    for index in range(len(seeds)):
        chance = np.cumsum(weight * distance)
        seeds[index] = x[np.searchsorted(chance, rng.random() * chance[-1])]
        to_seed = np.square(x - seeds[index]).sum(axis=1)
        distance = np.minimum(distance, to_seed) if index else to_seed
    weighted = (np.column_stack([np.ones(len(x)), x]) * weight[:, None]).astype(x.dtype)
    starts = []
    for k in ks:
        centres = seeds[:k]
        for _ in range(_LLOYD_STEPS):
            nearness = product(centres, x.T) - np.square(centres).sum(axis=1, keepdims=True) / 2
            member = (nearness == nearness.max(axis=0)).astype(x.dtype)
            sums = product(member, weighted)
            centres = sums[:, 1:] / np.maximum(sums[:, :1], 1e-10)
        starts.append(member / member.sum(axis=0))
    return starts
