"""A pixel's scene, row and column as one sortable number."""

from __future__ import annotations

import numpy as np

MOST_SIDE = 1 << 24


def place(row: np.ndarray, col: np.ndarray, scene: np.ndarray | int = 0) -> np.ndarray:
    """Sorts by scene, then row, then column. The next pixel in a row has the next number."""
    return (np.asarray(scene, np.int64) * MOST_SIDE + row) * MOST_SIDE + col


def row_and_col(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (places // MOST_SIDE % MOST_SIDE).astype(np.int32), (places % MOST_SIDE).astype(np.int32)
