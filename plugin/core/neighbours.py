"""The pixels that look most like each pixel, for the KNN measure."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from .progress import Progress
from .threads import blocks, in_threads

NEIGHBOURS = 10
_BLOCK_PIXELS = 1_024


def nearest_others(
    x: Callable[[slice | np.ndarray], np.ndarray], pixels: int, among: np.ndarray, progress: Progress
) -> np.ndarray:
    """(pixels, neighbours) row numbers. A pixel is not its own neighbour, even where others equal it."""
    from sklearn.neighbors import NearestNeighbors

    count = min(NEIGHBOURS, len(among) - 1)
    index = NearestNeighbors(n_neighbors=count + 1).fit(x(among))

    def search(block: slice) -> np.ndarray:
        found = among[index.kneighbors(x(block), return_distance=False)].astype(np.int32)
        itself = found == np.arange(block.start, block.stop)[:, None]
        return np.take_along_axis(found, np.argsort(itself, axis=1, kind="stable")[:, :count], axis=1)

    return np.concatenate(list(in_threads(search, blocks(pixels, _BLOCK_PIXELS), progress)))
