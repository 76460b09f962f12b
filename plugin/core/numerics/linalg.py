"""Linear algebra on tables of pixels, with a matrix product that is fast in every QGIS.

Debian's and Ubuntu's QGIS programs load GSL's plain CBLAS before numpy's own, which makes `a @ b` slow inside them.
scipy calls BLAS by its Fortran names, which GSL does not replace. Elsewhere numpy is the better choice, since it lets
other threads run meanwhile. docs/architecture.md has the measurement.
"""

from __future__ import annotations

import ctypes
import sys

import numpy as np
from scipy import linalg, sparse, spatial
from scipy.sparse.csgraph import connected_components


def _gsl_serves_numpy() -> bool:
    if sys.platform != "linux":
        return False
    try:
        first, gsls = (ctypes.CDLL(library).cblas_sgemm for library in (None, "libgslcblas.so.0"))
    except (AttributeError, OSError):
        return False
    return ctypes.cast(first, ctypes.c_void_p).value == ctypes.cast(gsls, ctypes.c_void_p).value


def through_scipy(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    if not (a.size and b.size):
        return a @ b
    # Fortran's order is C's transpose, so (b' a')' needs no copy of either table.
    left, right = (table if table.flags.f_contiguous else table.T for table in (b, a))
    return linalg.get_blas_funcs("gemm", (a, b))(1, left, right, trans_a=left is b, trans_b=right is a).T


product = through_scipy if _gsl_serves_numpy() else np.matmul  # of two 2-D tables


def group_sums(group: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """(count, columns) totals of the (rows, columns) values."""
    rows = len(group)
    return sparse.csc_matrix((np.ones(rows, values.dtype), group, np.arange(rows + 1)), (count, rows)) @ values


def group_centres(group: np.ndarray, points: np.ndarray, weight: np.ndarray, count: int) -> np.ndarray:
    """(count, columns) weighted means; 0 for an empty group."""
    total = np.maximum(np.bincount(group, weight, count), 1e-12)
    return group_sums(group, points * weight[:, None], count) / total[:, None]


def in_group_columns(points: np.ndarray, group: np.ndarray, count: int) -> sparse.csr_matrix:
    """(rows, count x columns), with each row's values in its own group's columns.

    Times the groups' matrices, stacked, it takes every row through its own group's matrix in one product.
    """
    rows, columns = points.shape
    places = (group[:, None] * columns + np.arange(columns)).ravel()
    return sparse.csr_matrix((points.ravel(), places, np.arange(rows + 1) * columns), (rows, count * columns))


def scatter_within(group: np.ndarray, points: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """(columns, columns) weighted sum of squares about each group's own centre."""
    offset = points - group_centres(group, points, weight, group.max() + 1)[group]
    return (offset.T * weight) @ offset


def with_floor(covariance: np.ndarray, share: float) -> np.ndarray:
    """With a share of the mean variance added in every direction, so that it can be inverted."""
    return covariance + (share * np.trace(covariance) / len(covariance) + 1e-5) * np.eye(len(covariance))


def discriminant_axes(total: np.ndarray, within: np.ndarray, maximum: int) -> tuple[np.ndarray, np.ndarray]:
    """(columns, axes) on which `within` is 1 and `total` is greatest, and `total` on each."""
    variance, axes = linalg.eigh(total, within)
    return axes[:, ::-1][:, :maximum].astype(np.float32), variance[::-1][:maximum]


def squared_lengths(points: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i->...", points, points)


def squared_distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(points, others), by one matrix product. Rounding may leave a 0 slightly negative."""
    return product(distance_rows(points), distance_columns(others))


def distance_rows(points: np.ndarray) -> np.ndarray:
    """Times `distance_columns` of other points, it gives the squared distances."""
    return np.column_stack([points, squared_lengths(points), np.ones(len(points), points.dtype)])


def distance_columns(points: np.ndarray) -> np.ndarray:
    return np.vstack([-2 * points.T, np.ones(len(points), points.dtype), squared_lengths(points)])


def search_tree(points: np.ndarray) -> spatial.cKDTree:
    # With compact nodes, Debian's scipy 1.10 can abort the whole process on points that lie on a grid.
    return spatial.cKDTree(points, balanced_tree=False, compact_nodes=False)


def linked_groups(first: np.ndarray, second: np.ndarray, count: int) -> tuple[int, np.ndarray]:
    """How many groups these links join `count` items into, and the group of each item."""
    return connected_components(sparse.csr_matrix((np.ones(len(first), bool), (first, second)), (count, count)), False)


def softmax(scores: np.ndarray) -> np.ndarray:
    # The floor keeps float32 clear of subnormal numbers, which are many times slower.
    shares = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -40))
    return shares / shares.sum(axis=1, keepdims=True)


def log_odds(share: np.ndarray, floor: float = 0.02) -> np.ndarray:
    """Bounded by the floor, so that no one classifier's certainty can outweigh all the rest."""
    share = np.clip(share, 0, 1)
    return np.log((share + floor) / (1 - share + floor))


def own(table: np.ndarray, label: np.ndarray) -> np.ndarray:
    """From a (rows, classes) table, each row's value for its label."""
    return table[np.arange(len(label)), label]


def others_only(table: np.ndarray, label: np.ndarray, fill: float = -np.inf) -> np.ndarray:
    """A (rows, classes) table with each row's value for its label blanked out."""
    table = table.copy()
    table[np.arange(len(label)), label] = fill
    return table
