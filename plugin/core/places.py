"""A pixel's scene, row and column as one sortable number."""

from __future__ import annotations

import numpy as np

_BITS = 24
MOST_SIDE = 1 << _BITS


def place(row: np.ndarray, col: np.ndarray, scene: np.ndarray | int = 0) -> np.ndarray:
    """Sorts by scene, then row, then column. The next pixel in a row has the next number."""
    return (np.asarray(scene, np.int64) * MOST_SIDE + np.asarray(row, np.int64)) * MOST_SIDE + col


def row_and_col(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return ((places >> _BITS) & (MOST_SIDE - 1)).astype(np.int32), (places & (MOST_SIDE - 1)).astype(np.int32)
